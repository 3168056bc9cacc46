// Mixtures of factor analysers, x = μ_k + Λ_kᵀ z + noise with a diagonal covariance Ψ_k. Factor
// analysis and PPCA are the case of one component. Arrays are row-major, and all work is in
// float64.
#pragma once

#include "core/centred.hpp"
#include "mixture/pass.hpp"

namespace latentx {

struct LowRankModel {
  Index n_components, n_factors, n_features;
  // (K), (K, d), (K, q, d) and (K, d).
  const double *weights, *means, *loadings, *noise;
};

struct LowRankRows {
  Centred values;
  // If so, NaN is a missing value; if not, it is an error.
  bool has_holes;
};

// With r = weight × responsibility, u = (z, 1) and e = x − μ_k, which is 0 in a hole.
template <class Value>
struct LowRankSums {
  Value* latent;   // (K, q + 1, q + 1): Σ r E[u uᵀ]
  Value* cross;    // (K, q + 1, d): Σ r E[u] eᵀ
  Value* squares;  // (K, d): Σ r e²
  // (K, triangle(q + 1), d): `latent` over the rows in which a feature is seen. Null with no holes.
  Value* seen;
};

void low_rank_scores(const LowRankRows& X, const LowRankModel& model, const Scores<double>& out);

// The E-step. Returns the total log-likelihood.
double low_rank_statistics(const LowRankRows& X, Known known, const LowRankModel& model,
                           const LowRankSums<double>& out);

// Writes E[x | the rest of its row] in each hole of `out`, a row-major copy of X.
void low_rank_impute(const Centred& X, const LowRankModel& model,
                     std::variant<float*, double*> out);

// Each row's factors under the first component: (I + Λ Ψ⁻¹ Λᵀ)⁻¹ Λ Ψ⁻¹ e over what is seen.
void low_rank_factors(const LowRankRows& X, const LowRankModel& model, double* out);

struct LowRankUpdate {
  double *means, *loadings;
  // (K, d): each feature's expected sum of squared residuals, and the weight that it is over.
  double *residuals, *counts;
};

// The M-step: each feature's regression on (z, 1). `free` (K, 2) says whether a component's
// loadings, and its mean, may move.
void low_rank_update(const LowRankModel& model, const LowRankSums<const double>& sums,
                     const bool* free, const LowRankUpdate& out);

void low_rank_sample(const LowRankModel& model, std::uint64_t seed, Index n_samples, double* X,
                     std::int64_t* labels);

}  // namespace latentx
