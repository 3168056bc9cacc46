// Symmetric eigenproblems. They are compiled once, being slow to compile.
#pragma once

#include "core/simd.hpp"

namespace latentx {

// Raises the eigenvalues below `floor` to it, in each of `count` symmetric d x d matrices.
void floor_eigenvalues(const double* matrices, Index count, Index d, double floor, double* out);

}  // namespace latentx
