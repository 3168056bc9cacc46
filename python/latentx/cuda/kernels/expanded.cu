// Log densities as one product: Σ_j a_kj y_j, and with two POWERS Σ_j b_kj y_j² too, where y is the
// row less an origin. A warp takes 32 rows, and SPAN blocks of 8 components at a time.
#include "panel.cuh"
#include "product.cuh"
#include "rows.cuh"

struct Terms {
  // The origin and the terms have zeros up to a whole block of features.
  const T* origin;
  // By block of components, block of features and power.
  const Vector<2> (*blocks)[POWERS][32];
  const T* offsets;
  // Or null: for each row, a term that all components share.
  const T* shared;
};

KERNEL expanded(Rows X, Terms terms, Panel panel, Index per_warp, Outputs out) {
  const Portion portion(panel, 32, per_warp);
  const Tile tile(X, portion.first_row);
  constexpr int n_blocks = (WIDTH + 7) / 8;
  for (int first = portion.begin; first < portion.end; first += 8 * SPAN) {
    T sums[SPAN][2][4] = {};
#pragma unroll 2
    for (int block = 0; block < n_blocks; ++block) {
      const Vector<2> origin = vector_at<2>(terms.origin + 8 * block + 2 * place());
      Fragment<T, 4> powers[POWERS][2];
      UNROLL for (int r = 0; r < 4; ++r) {
        const Vector<2> cells = X.read<2, 8>(tile.rows[r], 8 * block + 2 * place());
        UNROLL for (int e = 0; e < 2 * POWERS; ++e) {
          const T y = cells[e % 2] - origin[e % 2];
          powers[e / 2][r / 2].set(r % 2 + e % 2 * 2, e / 2 ? y * y : y);
        }
      }
      UNROLL for (int e = 0; e < POWERS * SPAN; ++e) {
        const int p = e / SPAN, s = e % SPAN;
        const Vector<2> read = terms.blocks[Index(first / 8 + s) * n_blocks + block][p][lane()];
        Fragment<T, 2> entries;
        entries.set(0, read[0]);
        entries.set(1, read[1]);
        add_product(sums[s][0], powers[p][0], entries);
        add_product(sums[s][1], powers[p][1], entries);
      }
    }
    UNROLL for (int r = 0; r < 4; ++r) {
      const int i = portion.first_row + quad() + 8 * r;
      if (i >= X.n) continue;
      const T shared = terms.shared ? terms.shared[i] : 0;
      UNROLL for (int e = 0; e < 2 * SPAN; ++e) {
        const int k = first + e / 2 * 8 + 2 * place() + e % 2;
        if (k < portion.end)
          panel.at(k, i) = sums[e / 2][r / 2][r % 2 * 2 + e % 2] + shared + terms.offsets[k];
      }
    }
  }
  if (!portion.is_whole) return;
  __syncwarp();
  out.add_total(conclude_row<1>(panel, out, portion.first_row + lane()));
}
