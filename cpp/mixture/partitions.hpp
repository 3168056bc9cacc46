// Sampling the partition of a mixture whose weights and components are integrated out.
#pragma once

#include <variant>

#include "core/rows.hpp"

namespace latentx {

// Weights ~ Dirichlet(α / K), or its limit, the Dirichlet process, if `most` is 0.
struct Urn {
  double concentration;
  Index most;
};

// Rows in the units in which the normal-inverse-Wishart prior has mean 0 and scale I.
struct GaussianRowsWithPrior {
  Rows<double> rows;
  double mean_precision, degrees_of_freedom;
};

// Rows of 0, 1 and NaN, and each column's prior counts.
struct BinaryRowsWithPrior {
  Rows<float> rows;
  const double *ones, *zeros;
};

using RowsWithPrior = std::variant<GaussianRowsWithPrior, BinaryRowsWithPrior>;

// That many proposals to split or merge, and then a Gibbs sweep if `with_gibbs`. Labels lie below
// the number of rows, and come back numbered in order of appearance. Returns log p(X | partition).
double partition_sweep(const RowsWithPrior& data, Urn urn, Index n_proposals, bool with_gibbs,
                       std::uint64_t seed, std::int32_t* labels);

// Moves one row at a time while that lowers the mean variation of information between `labels` and
// the draws. Returns that loss, less a term that depends on the draws alone.
double summary_partition(const Rows<std::int32_t>& draws, std::int32_t* labels);

}  // namespace latentx
