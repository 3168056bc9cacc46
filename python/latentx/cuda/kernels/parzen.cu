// Parzen's sums over the leaves of a k-d tree, for the PROFILE with that number. A warp takes
// kQueries rows. Its lanes test 32 boxes at a time, and then share the 64 points of each leaf that
// is within reach of any of the rows.
#include "rows.cuh"

enum Profile { kGaussian, kExponential, kTophat, kEpanechnikov, kLinear, kCosine };
constexpr bool kIsBounded = PROFILE > kExponential;
// Narrow rows are held in registers.
constexpr int kQueries = 4, kHeld = WIDTH <= 8 ? WIDTH : 0;

struct alignas(16) Two {
  double values[2];
};

struct Tree {
  // By leaf and feature; by leaf; and by feature and leaf, the lowest and the highest.
  const Two (*points)[32], (*weights)[32];
  Two* boxes;
  Index n_leaves;
};

// Places past the last point are at infinity.
KERNEL leaf_boxes(Tree tree) {
  constexpr int d = WIDTH;
  const Index leaf = warp_index() / d;
  if (leaf >= tree.n_leaves) return;
  const Two own = tree.points[warp_index()][lane()];
  double low = fmin(own.values[0], own.values[1]), high = -infinity();
  for (const double x : own.values)
    if (!isinf(x)) high = fmax(high, x);
  for (int distance = 1; distance < 32; distance *= 2)
    low = fmin(low, across(low, distance)), high = fmax(high, across(high, distance));
  if (lane() == 0) tree.boxes[warp_index() % d * tree.n_leaves + leaf] = {{low, high}};
}

// Σ w profile(r), which is `scaled` × exp(−shift) so that far tails do not underflow.
struct Sum {
  double scaled = 0, shift = kIsBounded ? 0 : 1e308;

  INLINE void add(const double (&squares)[2], const Two& weights, double inverse) {
    double u[2];
    UNROLL for (int v = 0; v < 2; ++v)
      u[v] =
          PROFILE == kGaussian ? squares[v] * (inverse / 2) * inverse : sqrt(squares[v]) * inverse;
    if (double least = fmin(u[0], u[1]); !kIsBounded && __any_sync(kWarp, least < shift - 30)) {
      for (int distance = 1; distance < 32; distance *= 2)
        least = fmin(least, across(least, distance));
      scaled *= exp(least - shift);
      shift = least;
    }
    UNROLL for (int v = 0; v < 2; ++v) {
      const double r = u[v];
      scaled += weights.values[v] * (!kIsBounded                ? exp(shift - r)
                                     : !(r < 1)                 ? 0
                                     : PROFILE == kTophat       ? 1
                                     : PROFILE == kEpanechnikov ? 1 - r * r
                                     : PROFILE == kLinear       ? 1 - r
                                                                : sinpi((1 - r) / 2));
    }
  }

  INLINE double logarithm() const { return log(lane_sum(scaled)) - shift; }
};

// Terms are skipped if they add up to less than exp(log_rtol) of the sum, or than exp(log_atol).
KERNEL parzen(Rows X, Tree tree, double bandwidth, double log_total, double log_rtol,
            const double* log_atols, const Index* left_out, double* out, int* failed) {
  const Index first = warp_index() * kQueries;
  if (first >= X.n) return;
  constexpr int d = WIDTH;
  const T* rows[kQueries];
  double held[kQueries][kHeld ? kHeld : 1];
  Index skipped[kQueries];
  UNROLL for (int q = 0; q < kQueries; ++q) {
    rows[q] = X.row(first + q);
    skipped[q] = left_out ? left_out[min(first + q, X.n - 1)] : -1;
    UNROLL for (int j = 0; j < kHeld; ++j)
      held[q][j] = X.cell(rows[q], j);
    for (int j = lane(); j < d; j += 32)
      if (!isfinite(X.cell(rows[q], j))) *failed = 1;
  }
  const auto for_features = [&](auto load, auto visit) {
#pragma unroll(kHeld ? kHeld : 4)
    for (int j = 0; j < d; ++j) {
      const Two pair = load(j);
      UNROLL for (int q = 0; q < kQueries; ++q)
        visit(q, kHeld ? held[q][j] : double(X.cell(rows[q], j)), pair.values);
    }
  };
  const auto measure_box = [&](Index leaf, double (&squares)[kQueries]) {
    for_features(
        [&](int j) { return tree.boxes[j * tree.n_leaves + min(leaf, tree.n_leaves - 1)]; },
        [&](int q, double x, const double (&ends)[2]) {
          const double gap = x < ends[0] ? x - ends[0] : x > ends[1] ? x - ends[1] : 0;
          squares[q] += gap * gap;
        });
  };
  const double inverse = 1 / bandwidth;
  // `wanted` has a bit for each row.
  const auto add_leaf = [&](Index leaf, unsigned wanted, Sum(&sums)[kQueries]) {
    double squares[kQueries][2] = {};
    for_features([&](int j) { return tree.points[leaf * d + j][lane()]; },
                 [&](int q, double x, const double (&points)[2]) {
                   UNROLL for (int v = 0; v < 2; ++v)
                     squares[q][v] += (x - points[v]) * (x - points[v]);
                 });
    const Two weights = tree.weights[leaf][lane()];
    UNROLL for (int q = 0; q < kQueries; ++q) {
      UNROLL for (int v = 0; v < 2; ++v)
        if (64 * leaf + 2 * lane() + v == skipped[q]) squares[q][v] = infinity();
      if (wanted >> q & 1) sums[q].add(squares[q], weights, inverse);
    }
  };

  // The nearest leaf bounds a row's sum from below, and so the squared distance that can matter.
  double reach[kQueries];
  Sum bounds[kQueries], sums[kQueries];
  Index nearest[kQueries] = {};
  UNROLL for (int q = 0; q < kQueries; ++q)
    reach[q] = kIsBounded ? bandwidth * bandwidth * (1 + 1e-15) : infinity();
  if (!kIsBounded) {
    for (Index leaf = lane(); leaf < tree.n_leaves; leaf += 32) {
      double squares[kQueries] = {};
      measure_box(leaf, squares);
      UNROLL for (int q = 0; q < kQueries; ++q)
        if (squares[q] < reach[q]) reach[q] = squares[q], nearest[q] = leaf;
    }
    UNROLL for (int q = 0; q < kQueries; ++q) {
      double least = reach[q];
      for (int distance = 1; distance < 32; distance *= 2)
        least = fmin(least, across(least, distance));
      const int finder = __ffs(__ballot_sync(kWarp, reach[q] == least)) - 1;
      add_leaf(__shfl_sync(kWarp, nearest[q], finder), 1 << q, bounds);
      const double floor =
          fmax(bounds[q].logarithm() + log_rtol, log_atols[min(first + q, X.n - 1)]);
      const double u = fmax(log_total - floor, 0.0) * (1 + 1e-12);
      reach[q] = (PROFILE == kGaussian ? 2 * u : u * u) * bandwidth * bandwidth;
    }
  }

  for (Index start = 0; start < tree.n_leaves; start += 32) {
    double squares[kQueries] = {};
    measure_box(start + lane(), squares);
    unsigned wanted = 0;
    UNROLL for (int q = 0; q < kQueries; ++q)
      wanted |= (start + lane() < tree.n_leaves && squares[q] <= reach[q]) << q;
    for (unsigned open = __ballot_sync(kWarp, wanted); open; open &= open - 1) {
      const int at = __ffs(open) - 1;
      add_leaf(start + at, __shfl_sync(kWarp, wanted, at), sums);
    }
  }
  UNROLL for (int q = 0; q < kQueries; ++q) {
    const double logarithm = sums[q].logarithm();
    if (lane() == 0 && first + q < X.n) out[first + q] = logarithm;
  }
}
