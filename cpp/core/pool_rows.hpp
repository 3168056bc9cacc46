// Sums of rows by group.
#pragma once

#include "core/rows.hpp"

namespace latentx {

// For each group of rows and each column: the sum of the values that are not NaN, and their count.
template <class T>
void pool_rows(const Dense<T>& X, const std::int32_t* groups, Index n_groups, double* sums,
               double* counts);

}  // namespace latentx
