#pragma once

#include "core/rows.hpp"

namespace latentx {

// The weighted mean and variance of each column. NaN or infinity in a column, in a row of any
// weight, makes its variance not finite.
void column_moments(const Table& X, Weights weights, double* means, double* variances);

}  // namespace latentx
