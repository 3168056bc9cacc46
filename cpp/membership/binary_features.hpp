// The kernels of binary matrix factorisation. Columns with the same features have the same mean in
// a row, so they are pooled: a cell stands for a count of values and their sum.
#pragma once

#include "core/exp_log.hpp"
#include "core/rows.hpp"

namespace latentx {

// Returns Σ [sum η − count log(1 + exp η)]. Writes its slopes and −curvatures, unless null.
double logistic_cells(Index size, const double* sums, const double* counts, const double* logits,
                      double* slopes, double* curvatures);

struct FeatureProblem {
  // n_pools x n_rows
  Rows<double> sums, counts;
  // n_features x n_pools: what each feature adds to a row's means, or logits.
  Rows<double> effects;
  // Of the prior. A feature with −∞ is left as it is.
  const double* log_odds;
  // Of Gaussian noise; 0 for binary data.
  double precision;
};

enum class Choice {
  // Each row has random numbers of its own.
  draw,
  // All have the same, so that a row's result does not depend on the others.
  draw_alike,
  best
};

// Offers each row a flip of each feature, and then of that many pairs. Bit k is feature k.
void flip_features(const FeatureProblem& problem, Index n_pairs, Choice choice, std::uint64_t seed,
                   std::int64_t* codes);

}  // namespace latentx
