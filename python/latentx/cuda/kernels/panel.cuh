// From log joint densities to what a pass is for: the step that every kind of mixture shares.
#include "warp.cuh"

// A number for each component and each row of a chunk, by tiles of 32 rows.
struct Panel {
  T* cells;
  Index n_components, n_rows;
  INLINE T* row(int i) const { return cells + (Index(i >> 5) * int(32 * n_components) + (i & 31)); }
  INLINE T& at(int k, int i) const { return row(i)[32 * k]; }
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

template <int N>
struct Several {
  T cells[N];
};

// Returns the row's term of the total. kTeam lanes, 32 / kTeam apart, share the row's components.
template <int kTeam>
INLINE double conclude_row(const Panel& panel, const Outputs& out, int i) {
  constexpr int kApart = 32 / kTeam;
  const bool is_real = i < panel.n_rows, leads = is_real && lane() < kApart;
  const Index K = panel.n_components;
  // Calls visit(k, value, cell). The loads come first, so that they need not wait for the stores.
  const auto for_cells = [&, end = is_real ? int(K) : 0](auto visit) {
    int k = lane() / kApart;
    T* cell = &panel.at(k, i);
    const auto take = [&](auto values) {
      constexpr int N = sizeof(values.cells) / sizeof(T);
      UNROLL for (int s = 0; s < N; ++s)
        values.cells[s] = cell[32 * kTeam * s];
      UNROLL for (int s = 0; s < N; ++s)
        visit(k + kTeam * s, values.cells[s], cell[32 * kTeam * s]);
      k += kTeam * N, cell += 32 * kTeam * N;
    };
#pragma unroll 1
    while (k + 7 * kTeam < end) take(Several<8>());
    if (k + 3 * kTeam < end) take(Several<4>());
#pragma unroll 1
    while (k < end) take(Several<1>());
  };

  T top = -infinity(), total = 0;
  int label = 0;
  if (out.goal == kDistances) {
    for_cells(
        [&](int k, T joint, T&) { total += 0 * (out.value(i * K + k) = sqrt(0 - 2 * joint)); });
    return total;
  }
  if (out.goal == kLabels) {
    for_cells([&](int k, T joint, T&) {
      if (joint > top) top = joint, label = k;
    });
    lane_maximum(top, label, kApart, 32);
    if (leads) static_cast<Index*>(out.values)[i] = label;
    return leads ? top : 0;
  }

  if (const int known = is_real && out.labels ? out.labels[i] : -1; known >= 0)
    for_cells([&](int k, T joint, T& cell) { cell = k == known ? joint : -infinity(); });
  for_cells([&](int, T joint, T&) { top = fmax(top, joint); });
  lane_maximum(top, label, kApart, 32);
  const bool keeps = out.goal != kLogDensities && out.goal != kLogLikelihood;
  for_cells([&](int, T joint, T& cell) {
    const T ratio = exponential(joint - top);
    if (keeps) cell = ratio;
    total += ratio;
  });
  total = lane_sum(total, kApart);
  const T log_density = top + log(total), inverse = 1 / total;
  const double weight = is_real && out.weights ? out.weights[i] : 1;
  if (out.goal == kShares) {
    for_cells([&, scale = T(weight)](int k, T ratio, T& cell) {
      cell = ratio * inverse < __ldg(out.negligible + k) ? 0 : ratio * inverse * scale;
    });
  } else if (out.goal == kResponsibilities) {
    for_cells([&](int k, T ratio, T&) { out.value(i * K + k) = ratio * inverse; });
  } else if (out.goal == kEntropies) {
    T entropy = 0;
    for_cells([&](int, T ratio, T&) {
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
  int first_row, begin, end;
  bool is_whole;

  INLINE Portion(const Panel& panel, int n_rows, Index n_components) {
    const int n_tiles = (panel.n_rows + n_rows - 1) / n_rows, warp = warp_index();
    first_row = warp % n_tiles * n_rows;
    begin = min(warp / n_tiles * n_components, panel.n_components);
    end = min(begin + n_components, panel.n_components);
    is_whole = begin == 0 && end == panel.n_components;
  }
};
