// The passes over centred rows that linear models are built from. Arrays are row-major.
#pragma once

#include "core/centred.hpp"
#include "core/product.hpp"

namespace latentx {

// out = X · matrix + offset, where `offset` may be null.
template <class T>
void project(const Centred& X, const Dense<T>& matrix, const T* offset, T* out);

// Σ w z xᵀ, for one row z of `left` for each row x.
Matrix cross_product(const Dense<double>& left, const Centred& X, Weights weights);

// V Σ w x xᵀ, in one pass and without that sum.
Matrix times_scatter(const Matrix& V, const Centred& X, Weights weights);

// Σ w x xᵀ, where x is a row of each table in turn.
void scatter(const std::vector<Centred>& tables, Weights weights, double* out);

// B Bᵀ, where B_ij = √w_i x_ij scales_j.
void gram(const Centred& X, Weights weights, const double* scales, double* out);

}  // namespace latentx
