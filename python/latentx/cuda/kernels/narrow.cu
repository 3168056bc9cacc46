// The whole pass of a small Gaussian mixture, in registers. TEAM neighbouring lanes share a row of
// WIDTH features, and each has OWNED components. With SUMS, it adds up moments about the means.
#include "gaussians.cuh"

constexpr int kSeconds = MATRIX ? WIDTH * (WIDTH + 1) / 2 : WIDTH, kSums = 1 + WIDTH + kSeconds;
constexpr int kRows = 32 / TEAM;
// A lane adds this many terms in T.
constexpr int kRun = 256;

// Calls visit(at, i, j) for the lower triangle, or for the diagonal.
template <class Visit>
INLINE void for_entries(Visit visit) {
  UNROLL for (int i = 0; i < WIDTH; ++i) {
    UNROLL for (int j = 0; j < WIDTH; ++j)
      if (MATRIX ? j <= i : j == i) visit(MATRIX ? triangle(i) + j : i, i, j);
  }
}

KERNEL narrow_pass(Rows X, Gaussians model, Index K, Index per_warp, Outputs out, double* parts) {
  if (warp_index() * per_warp >= X.n) return;
  const int begin = warp_index() * per_warp, end = min(begin + per_warp, X.n);
  const int first = lane() % TEAM * OWNED;
  T mean[OWNED][WIDTH], factor[OWNED][kSeconds], offset[OWNED], negligible[OWNED];
  UNROLL for (int c = 0; c < OWNED; ++c) {
    const Index k = min(Index(first + c), K - 1);
    const T* const U = static_cast<const T*>(model.factors) + k * model.factor_step;
    offset[c] = first + c < K ? model.offsets[k] : -infinity();
    negligible[c] = SUMS ? out.negligible[k] : 0;
    UNROLL for (int j = 0; j < WIDTH; ++j)
      mean[c][j] = model.means[k * WIDTH + j];
    for_entries([&](int at, int i, int j) { factor[c][at] = U[MATRIX ? j * WIDTH + i : i]; });
  }

  T next[WIDTH];
  const auto read = [&](int i) {
    const T* const row = X.row(i);
    UNROLL for (int j = 0; j < WIDTH; ++j)
      next[j] = X.cell(row, j);
  };
  read(begin + lane() / TEAM);
  double log_likelihood = 0;
  for (int start = begin; start < end; start += kRun * kRows) {
    T sums[OWNED][kSums] = {};
    for (int i = start + lane() / TEAM; i - lane() / TEAM < min(start + kRun * kRows, end);
         i += kRows) {
      const bool is_real = i < end, leads = is_real && first == 0;
      const double weight = is_real ? weight_of(out.weights, i) : 0;
      const int known = is_real && out.labels ? out.labels[i] : -1;
      T residual[OWNED][WIDTH], joint[OWNED], top = -infinity(), total = 0;
      int label = 0;
      UNROLL for (int c = 0; c < OWNED; ++c) {
        T whitened[WIDTH] = {}, distance = 0;
        UNROLL for (int j = 0; j < WIDTH; ++j)
          residual[c][j] = next[j] - mean[c][j];
        for_entries([&](int at, int i, int j) { whitened[i] += factor[c][at] * residual[c][j]; });
        UNROLL for (int j = 0; j < WIDTH; ++j)
          distance += whitened[j] * whitened[j];
        joint[c] = known < 0 || known == first + c ? offset[c] - distance / 2 : -infinity();
        if (joint[c] > top) top = joint[c], label = first + c;
      }
      read(i + kRows);
      if (SUMS) label = 0;
      lane_maximum(top, label, 1, TEAM);
      if (!SUMS && out.goal == kLabels) {
        if (leads) static_cast<Index*>(out.values)[i] = label, log_likelihood += top;
        continue;
      }
      UNROLL for (int c = 0; c < OWNED; ++c)
        total += joint[c] = exponential(joint[c] - top);
      total = lane_sum(total, 1, TEAM);
      const T log_density = top + log(total), inverse = 1 / total;
      if (leads) log_likelihood += weight * log_density;

      T entropy = 0;
      UNROLL for (int c = 0; c < OWNED; ++c) {
        const T r = joint[c] * inverse;
        if (SUMS) {
          const T share = r < negligible[c] ? 0 : r * T(weight);
          sums[c][0] += share;
          UNROLL for (int j = 0; j < WIDTH; ++j)
            sums[c][1 + j] += share * residual[c][j];
          for_entries([&](int at, int i, int j) {
            sums[c][1 + WIDTH + at] += share * residual[c][i] * residual[c][j];
          });
        } else if (out.goal == kResponsibilities) {
          if (is_real && first + c < K) out.value(i * K + first + c) = r;
        } else if (out.goal == kEntropies && r > 0) {
          entropy -= r * log(r);
        }
      }
      if (!SUMS && out.goal == kEntropies) entropy = lane_sum(entropy, 1, TEAM);
      if (!SUMS && leads && (out.goal == kEntropies || out.goal == kLogDensities))
        out.value(i) = out.goal == kEntropies ? entropy : log_density;
    }
    UNROLL for (int e = 0; e < SUMS * OWNED * kSums; ++e) {
      const T sum = lane_sum(sums[e / kSums][e % kSums], TEAM);
      if (lane() / TEAM == e % kRows && first + e / kSums < K)
        atomicAdd(&parts[(warp_index() * K + first) * kSums + e], double(sum));
    }
  }
  out.add_total(log_likelihood);
}
