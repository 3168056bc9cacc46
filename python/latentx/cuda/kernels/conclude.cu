// The ends of a pass.
#include "panel.cuh"

// For a panel that several warps have filled. A team's rows are one sector of memory.
KERNEL conclude_rows(Panel panel, Outputs out) {
  constexpr int kRows = 32 / sizeof(T);
  if (warp_index() * kRows >= panel.n_rows) return;
  out.add_total(conclude_row<32 / kRows>(panel, out, warp_index() * kRows + lane() % kRows));
}

// sums[j] = Σ_p parts[p][j], in a fixed order. A warp takes `width` values of j.
KERNEL add_parts(const double* parts, Index n_parts, Index size, Index width, double* sums) {
  const Index j = warp_index() * width + lane() % width;
  double sum = 0;
  if (j < size) {
#pragma unroll 8
    for (Index p = lane() / width; p < n_parts; p += 32 / width) sum += parts[p * size + j];
  }
  sum = lane_sum(sum, width);
  if (j < size && lane() < width) sums[j] = sum;
}

struct Moments {
  double *counts, *means, *covariances;
  // Set if a mean lies so far from its centre that the subtraction has spoilt a variance.
  double* is_imprecise;
};

// From each component's Σ r, Σ r e and Σ r e eᵀ, with e = x − centre, to moments about its mean. A
// thread makes one entry of a covariance, which pools `n_pooled` components.
KERNEL central_moments(const double* sums, const T* centers, Index K, Index d, Index is_matrix,
                     Index n_pooled, double lossy, Moments out) {
  const Index size = is_matrix ? d * d : d, c = thread_index() / size, at = thread_index() % size;
  if (c * n_pooled >= K) return;
  const Index row = is_matrix ? at / d : at, i = max(row, at % d), j = min(row, at % d);
  double total = 0, scatter = 0, removed = 0;
  for (Index k = c * n_pooled; k < (c + 1) * n_pooled; ++k) {
    const double* const own = sums + k * (1 + d + (is_matrix ? triangle(d) : d));
    const double count = own[0], shift = count > 0 ? own[1 + j] / count : 0;
    if (at == 0) out.counts[k] = count;
    if (i == j) out.means[k * d + j] = centers[k * d + j] + shift;
    if (!(count > 2.3e-308)) continue;
    total += count;
    scatter += own[1 + d + (is_matrix ? triangle(i) : 0) + j] - own[1 + i] * shift;
    removed += own[1 + i] * shift;
  }
  if (i == j && scatter < lossy * removed) *out.is_imprecise = 1;
  if (i == j && scatter < 0) scatter = 0;
  out.covariances[thread_index()] = total > 0 ? scatter / total : 0;
}
