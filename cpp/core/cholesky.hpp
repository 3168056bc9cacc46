// Small dense algebra on triangular factors. It is compiled once, being slow to compile.
#pragma once

#include <Eigen/Core>

namespace latentx {

// Overwrites the lower triangle of a symmetric matrix with L, where L Lᵀ is the matrix. Returns
// false if it is not positive definite.
bool cholesky_in_place(Eigen::MatrixXd& matrix);

// The inverse of the lower triangle of `lower`, with zeros above the diagonal.
void invert_lower(const Eigen::MatrixXd& lower, Eigen::MatrixXd& inverse);

// out = L · columns, with L the lower triangle of `lower`.
void multiply_lower(const Eigen::MatrixXd& lower, const Eigen::MatrixXd& columns,
                    Eigen::MatrixXd& out);

}  // namespace latentx
