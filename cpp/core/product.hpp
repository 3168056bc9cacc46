// Matrix products. One register-blocked routine serves every layout, and needs no packing for the
// thin products that dominate latent-variable models, which is where Eigen's is slow.
#pragma once

#include "core/rows.hpp"

namespace latentx {

// C = A B, or C += A B. The rows of C lie `stride` values apart.
template <class T>
void multiply(const Dense<T>& A, const Dense<T>& B, T* C, Index stride, bool add = false);

template <class T>
Dense<T> row_major(const T* data, Index rows, Index cols, Index stride) {
  return {data, rows, cols, stride, 1};
}

template <class T>
Dense<T> row_major(const T* data, Index rows, Index cols) {
  return {data, rows, cols, cols, 1};
}

// For the algebra between passes.
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

inline Dense<double> view(const Matrix& m) { return row_major(m.data(), m.rows(), m.cols()); }

inline Matrix copy_of(const double* data, Index rows, Index cols) {
  return Eigen::Map<const Matrix>(data, rows, cols);
}

inline void copy_to(const Matrix& m, double* out) { std::copy_n(m.data(), m.size(), out); }

// A B, on several threads if it is large. Not for use inside a parallel loop.
Matrix product(const Dense<double>& A, const Dense<double>& B);

}  // namespace latentx
