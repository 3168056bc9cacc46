// The pass over the rows that every kind of mixture makes. A model is a product of factors, each of
// which describes some columns given the component; the pass adds their log densities, normalises,
// and hands the responsibilities back to them.
#pragma once

#include <memory>

#include "mixture/responsibilities.hpp"

namespace latentx {

template <class T>
class Factor {
 public:
  // One thread's scratch.
  struct Worker {
    virtual ~Worker() = default;
    // The first factor sets `panel` to log π_k p(x | k) for these rows; the others add to it.
    virtual void evaluate(Index begin, Index count, Panel<T>& panel) = 0;
    // Adds to the factor's n_sums sums, from weight × responsibility of the rows last evaluated.
    virtual void accumulate(const Panel<T>& r, double* sums) = 0;
    // Ends a block of rows.
    virtual void flush(double*) {}
  };

  virtual ~Factor() = default;
  virtual std::unique_ptr<Worker> worker(Index batch) const = 0;

  Index batch = 0, n_sums = 0;
  double row_cost = 0;
};

// What is known of the rows apart from their values.
struct Known {
  Weights weights;
  // Each row's component, or −1 if it is unknown; null if none is known.
  const std::int32_t* labels = nullptr;
};

template <class T>
struct Pass {
  struct Totals {
    // Σ w log p(x), with log p(x, k) for the rows that are labelled k.
    double log_likelihood;
    // Those of each factor in turn.
    Buffer<double> sums;
  };

  void score(const Scores<T>& out) const;

  // Responsibilities below negligible[k] count as 0. With no `negligible`, there are no sums.
  Totals totals(Known known, const Buffer<T>& negligible) const;

  Index n_rows, n_components;
  std::vector<const Factor<T>*> factors;
};

// Responsibilities below ε π_k add up to less than the rounding error of the count n π_k. That
// fails if the count then comes out far below n π_k, and the pass is repeated with `keep_all`.
template <class T, class W>
Buffer<T> negligible_shares(const W* weights, Index n_components, bool keep_all) {
  using Limits = std::numeric_limits<T>;
  Buffer<T> negligible(n_components, Limits::min());
  for (Index k = 0; k < n_components && !keep_all; ++k)
    negligible[k] = std::max(T(Limits::epsilon() / 2 * weights[k]), Limits::min());
  return negligible;
}

template <class W>
bool is_starved(const double* counts, const W* weights, Index n_components) {
  double total = 0;
  bool starved = false;
  for (Index k = 0; k < n_components; ++k) total += counts[k];
  for (Index k = 0; k < n_components; ++k) starved |= counts[k] < 1e-4 * total * weights[k];
  return starved;
}

}  // namespace latentx
