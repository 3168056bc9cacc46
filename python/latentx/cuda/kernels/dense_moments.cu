// Σ r and Σ r y, and with two POWERS Σ r y² too, as one product, where y is the row less an origin.
// A warp takes 16 × BANDS components, a block of features and a slice of the rows.
#include "features.cuh"
#include "panel.cuh"
#include "product.cuh"

// `parts` is by slice and component. Only one lane ever adds to a sum, so its atomics are in order.
KERNEL dense_moments(Rows X, Panel panel, const T* origin, Index per_slice, double* parts) {
  const int K = panel.n_components, d = WIDTH;
  const Index n_blocks = (d + kSide - 1) / kSide, n_groups = (K + 16 * BANDS - 1) / (16 * BANDS);
  const int block = warp_index() % n_blocks,
            first = warp_index() / n_blocks % n_groups * 16 * BANDS;
  const Index slice = warp_index() / n_blocks / n_groups;
  if (slice * per_slice >= X.n) return;
  const int end = min((slice + 1) * per_slice, X.n);
  T center[OWNED];
  UNROLL for (int v = 0; v < OWNED; ++v)
    center[v] = origin[min(feature(block, v, quad()), d - 1)];

  // Eight rows: two neighbours for each place.
  struct Step {
    Vector<2> shares[2 * BANDS];
    T cells[2][OWNED];
  };
  const auto read = [&](int i) {
    Step step;
    UNROLL for (int c = 0; c < 2 * BANDS; ++c) {
      const T* const shares = &panel.at(min(first + quad() + 8 * c, K - 1), i);
      step.shares[c] = i + 1 < end ? vector_at<2>(shares) : Vector<2>{{i < end ? *shares : 0, 0}};
    }
    UNROLL for (int h = 0; h < 2; ++h)
      read_features(X, X.row(i + h), block, step.cells[h]);
    return step;
  };

  for (int start = slice * per_slice; start < end; start += kRun) {
    T counts[2 * BANDS] = {}, sums[POWERS][OWNED][BANDS][4] = {};
    Step next = read(start + 2 * place());
#pragma unroll 2
    for (int i = start; i < min(start + kRun, end); i += 8) {
      const Step step = next;
      next = read(i + 8 + 2 * place());
      Fragment<T, 4> shares[BANDS];
      UNROLL for (int e = 0; e < 4 * BANDS; ++e) {
        shares[e / 4].set(e / 2 % 2 + e % 2 * 2, step.shares[e / 2][e % 2]);
        counts[e / 2] += step.shares[e / 2][e % 2];
      }
      UNROLL for (int e = 0; e < POWERS * OWNED; ++e) {
        const int p = e / OWNED, v = e % OWNED;
        Fragment<T, 2> powers;
        UNROLL for (int h = 0; h < 2; ++h) {
          const T y = step.cells[h][v] - center[v];
          powers.set(h, p ? y * y : y);
        }
        UNROLL for (int band = 0; band < BANDS; ++band)
          add_product(sums[p][v][band], shares[band], powers);
      }
    }
    UNROLL for (int c = 0; c < 2 * BANDS; ++c) {
      const double count = lane_sum(double(counts[c]), 1, 4);
      const int k = first + quad() + 8 * c;
      if (k >= K) continue;
      double* const own = parts + (slice * K + k) * (1 + 2 * d);
      if (block == 0 && place() == 0) atomicAdd(own, count);
      UNROLL for (int e = 0; e < 2 * POWERS * OWNED; ++e) {
        const int p = e / 2 / OWNED, v = e / 2 % OWNED, j = feature(block, v, 2 * place() + e % 2);
        if (j < d) atomicAdd(own + 1 + p * d + j, double(sums[p][v][c / 2][c % 2 * 2 + e % 2]));
      }
    }
  }
}
