#pragma once

#include "core/centred.hpp"

namespace latentx {

// With u = (x − centre) / scale, z = ((1 + |u|)^p − 1) / p with the sign of u, where p is the
// column's power if u >= 0 and 2 − that otherwise. Powers lie strictly between 0 and 2. Writes z,
// row-major, and each row's Σ log dz/dx. NaN stays NaN, and adds nothing. (1 + |u|)^p stops at
// e²⁰⁰, so that z can be squared.
void yeo_johnson(const Centred& X, const double* scales, const double* powers, double* Z,
                 double* log_jacobians);

}  // namespace latentx
