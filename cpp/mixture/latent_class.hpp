// The kernels of latent-class models: columns, discrete or continuous, that are independent given
// the class.
#pragma once

#include <optional>

#include "mixture/answers.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {

struct ClassTable {
  Index n_components, n_columns;
  const double* weights;
  // n_components x offsets[n_columns]: the probability of each level of each column.
  const double* probabilities;
  const std::int64_t* offsets;

  Index n_levels() const { return offsets[n_columns]; }
};

struct ContinuousColumns {
  GaussianRows<double> rows;
  GaussianParameters<double> model;
};

void class_scores(const Answers& answers, const ClassTable& table,
                  const std::optional<ContinuousColumns>& continuous, const Scores<double>& out);

// The E-step. Writes each class's weight, its weight at each level, and the moments of the
// continuous columns, and returns the log-likelihood. With null `out.counts`, only the last.
double class_statistics(const Answers& answers, Known known, const ClassTable& table,
                        const std::optional<ContinuousColumns>& continuous,
                        const GaussianMoments& out, double* level_counts);

// As those two, where a gate multiplies the classes' weights. `gate_sums` takes the gate's own.
void gated_class_scores(const Answers& answers, const ClassTable& table, const Factor<double>& gate,
                        const Scores<double>& out);
double gated_class_statistics(const Answers& answers, Weights weights, const ClassTable& table,
                              const Factor<double>& gate, double* counts, double* level_counts,
                              double* gate_sums);

// (count + α) / Σ (count + α) over each column's levels, or the probabilities of `table` where that
// is 0 / 0. Returns Σ log p over the result.
double class_update(const ClassTable& table, const double* level_counts, double alpha,
                    double* probabilities);

// The codes (n_samples x n_columns) of independent rows, and their classes, which are those that
// gaussian_sample() draws from the same seed.
void class_sample(const ClassTable& table, std::uint64_t seed, Index n_samples,
                  std::uint16_t* codes, std::int64_t* labels);

}  // namespace latentx
