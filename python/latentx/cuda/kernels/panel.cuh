// From log joint densities to what a pass is for: the step that every kind of mixture shares.
#include "warp.cuh"

// A number for each component and each row of a chunk.
struct Panel {
  T* cells;
  Index step, n_components, n_rows;
  INLINE T& at(Index k, Index i) const { return cells[k * step + i]; }
};

enum Goal : Index {
  kLogDensities,
  kResponsibilities,
  kLabels,
  kEntropies,
  kDistances,
  kLogLikelihood,
  // Also leaves weight × responsibility in the panel.
  kShares,
};

struct Outputs {
  Goal goal;
  void* values;
  const double* weights;
  const int* labels;
  // For each component, the responsibility below which a share is 0.
  const T* negligible;
  // Each warp adds its rows' Σ weight × log p(x). It is NaN if any result is not finite.
  double* totals;

  INLINE T& value(Index i) const { return static_cast<T*>(values)[i]; }
  INLINE void add_total(double total) const {
    total = lane_sum(total);
    if (lane() == 0) totals[warp_index()] += total;
  }
};

// The first greatest of some lanes' values, and where it is.
INLINE void lane_maximum(T& top, int& label, int first, int end) {
  UNROLL for (int distance = first; distance < end; distance *= 2) {
    const T other = across(top, distance);
    const int theirs = across(label, distance);
    if (other > top || (other == top && theirs < label)) top = other, label = theirs;
  }
}

// Returns the row's term of the total. kTeam lanes, 32 / kTeam apart, share the row's components.
template <int kTeam>
INLINE double conclude_row(const Panel& panel, const Outputs& out, Index i) {
  constexpr int kApart = 32 / kTeam;
  const bool is_real = i < panel.n_rows, leads = is_real && lane() < kApart;
  const int K = panel.n_components;
  int begin = lane() / kApart, end = is_real ? K : 0;
  const int known = is_real && out.labels ? out.labels[i] : -1;
  const auto for_cells = [&](auto visit) {
    // The loads are apart from the stores, so that they need not wait for them.
    for (int first = begin; first < end; first += 8 * kTeam) {
      T cells[8];
      UNROLL for (int s = 0; s < 8; ++s)
        if (first + s * kTeam < end) cells[s] = panel.at(first + s * kTeam, i);
      UNROLL for (int s = 0; s < 8; ++s)
        if (first + s * kTeam < end) visit(first + s * kTeam, cells[s]);
    }
  };

  T top = -infinity(), total = 0;
  if (out.goal == kDistances) {
    for_cells([&](int k, T cell) { total += 0 * (out.value(i * K + k) = sqrt(0 - 2 * cell)); });
    return total;
  }
  int label = 0;
  for_cells([&](int k, T cell) {
    if (cell > top && (known < 0 || known == k)) top = cell, label = k;
  });
  lane_maximum(top, label, kApart, 32);
  if (out.goal == kLabels) {
    if (leads) static_cast<Index*>(out.values)[i] = label;
    return leads ? top : 0;
  }

  const bool keeps = out.goal != kLogDensities && out.goal != kLogLikelihood;
  for_cells([&](int k, T cell) {
    const T ratio = known < 0 || known == k ? exponential(cell - top) : 0;
    if (keeps) panel.at(k, i) = ratio;
    total += ratio;
  });
  total = lane_sum(total, kApart);
  const T log_density = top + log(total), inverse = 1 / total;
  const double weight = is_real && out.weights ? out.weights[i] : 1;
  if (out.goal == kShares) {
    for_cells([&](int k, T ratio) {
      panel.at(k, i) = ratio * inverse < out.negligible[k] ? 0 : ratio * inverse * T(weight);
    });
  } else if (out.goal == kResponsibilities) {
    for_cells([&](int k, T ratio) { out.value(i * K + k) = ratio * inverse; });
  } else if (out.goal == kEntropies) {
    T entropy = 0;
    for_cells([&](int, T ratio) {
      if (const T r = ratio * inverse; r > 0) entropy -= r * log(r);
    });
    entropy = lane_sum(entropy, kApart);
    if (leads) out.value(i) = entropy;
  } else if (out.goal == kLogDensities && leads) {
    out.value(i) = log_density;
  }
  return leads ? weight * log_density : 0;
}

// A warp's part of a chunk: some rows, and all the components or, if rows are few, some of them.
struct Portion {
  Index first_row;
  int begin, end;
  bool is_whole;

  INLINE Portion(const Panel& panel, int n_rows, Index n_components) {
    const Index n_tiles = (panel.n_rows + n_rows - 1) / n_rows;
    first_row = warp_index() % n_tiles * n_rows;
    begin = min(warp_index() / n_tiles * n_components, panel.n_components);
    end = min(begin + n_components, panel.n_components);
    is_whole = begin == 0 && end == panel.n_components;
  }
};
