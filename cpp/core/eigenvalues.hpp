// Symmetric eigenproblems. They are compiled once, being slow to compile.
#pragma once

#include "core/product.hpp"

namespace latentx {

// The greatest eigenvalue comes first, and the vectors are rows.
struct Eigenpairs {
  Eigen::VectorXd values;
  Matrix vectors;

  // Keeps k pairs, and makes the first of each vector's largest entries positive.
  void keep(Index k);
};

// Reads the lower triangle. Throws NotFinite if that is not finite.
Eigenpairs symmetric_eigenpairs(const Eigen::MatrixXd& matrix);

// Raises the eigenvalues below `floor` to it, in each of `count` symmetric d x d matrices.
void floor_eigenvalues(const double* matrices, Index count, Index d, double floor, double* out);

}  // namespace latentx
