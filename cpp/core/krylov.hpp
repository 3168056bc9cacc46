// The leading eigenpairs of a symmetric positive semi-definite operator.
#pragma once

#include <functional>

#include "core/eigenvalues.hpp"

namespace latentx {

// Takes vectors as rows, and returns their images.
using Operator = std::function<Matrix(const Matrix&)>;

// By a block Krylov method with thick restarts. `start` holds up to k guesses as rows. It stops
// when |A v − θ v| <= tolerance √θ for each pair, or as near as rounding allows.
Eigenpairs krylov_eigenpairs(const Operator& apply, const Matrix& start, Index k, double tolerance);

// The same for a matrix, by whichever of that and a full decomposition costs less.
Eigenpairs leading_eigenpairs(const Matrix& matrix, const Matrix& start, Index k, double tolerance);

}  // namespace latentx
