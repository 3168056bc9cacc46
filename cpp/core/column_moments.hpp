#pragma once

#include "core/rows.hpp"

namespace latentx {

// The weighted mean and variance of each column. Infinity in a column, in a row of any weight,
// makes its variance not finite, and so does NaN in a sparse one. In a dense column NaN is left
// out, and counted in n_missing whatever its weight; the moments are NaN if that leaves no weight.
void column_moments(const Table& X, Weights weights, double* means, double* variances,
                    double* n_missing);

}  // namespace latentx
