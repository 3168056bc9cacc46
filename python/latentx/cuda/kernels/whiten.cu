// Log densities under full covariances: |Uᵀ (x − μ)|², by triangular products in blocks of 8. A
// warp takes 32 rows, and SPAN blocks of U's columns at a time. If that is all of them and they
// are few, the rows are HELD in registers.
#include "gaussians.cuh"
#include "product.cuh"

// `holes` counts those of each row, and the panel then holds their terms of the log density.
KERNEL whiten(Rows X, Gaussians model, const int* holes, Panel panel, Index per_warp, Outputs out) {
  const Portion portion(panel, 32, per_warp);
  const Tile tile(X, portion.first_row);
  const int n_blocks = ONE_SPAN ? SPAN : model.width / 8;
  Vector<2> held[HELD ? SPAN : 1][4];

  for (int k = portion.begin; k < portion.end; ++k) {
    const auto read = [&](int block, Vector<2>(&cells)[4]) {
      UNROLL for (int r = 0; r < 4; ++r)
        cells[r] = X.read<2>(tile.rows[r] + k * X.copy_step, 8 * block + 2 * place());
    };
    if (HELD && (k == portion.begin || X.copy_step)) {
      UNROLL for (int block = 0; block < SPAN; ++block)
        read(block, held[block]);
    }
    const T* const mean = model.means + k * model.width + 2 * place();
    const auto* const U = static_cast<const Block<T>*>(model.factors) + k * model.factor_step;
    T squares[4] = {};

    // The span that is short, if there is one, comes first, where it wastes nothing.
    for (int first = (n_blocks - 1) % SPAN + 1 - SPAN; first < n_blocks; first += SPAN) {
      T whitened[SPAN][2][4] = {};
      const auto add_block = [&](int block, int from) {
        Vector<2>(&cells)[4] = held[HELD ? block : 0];
        if (!HELD) read(block, cells);
        const Vector<2> center = vector_at<2>(mean + 8 * block);
        Fragment<T, 4> residuals[2];
        UNROLL for (int e = 0; e < 8; ++e)
          residuals[e / 4].set(e % 4, cells[e / 4 * 2 + e % 2][e / 2 % 2] - center[e / 2 % 2]);
        UNROLL for (int s = 0; s < SPAN; ++s) {
          if (s < from) continue;
          const Fragment<T, 2> entries = U[block * n_blocks + first + s][lane()];
          add_product(whitened[s][0], residuals[0], entries);
          add_product(whitened[s][1], residuals[1], entries);
        }
      };
      if (!ONE_SPAN) {
#pragma unroll 2
        for (int block = 0; block < first; ++block) add_block(block, 0);
      }
      UNROLL for (int s = 0; s < SPAN; ++s) {
        if (first + s >= 0) add_block(ONE_SPAN ? s : first + s, s);
        UNROLL for (int e = 0; e < 8; ++e)
          squares[e / 2] += whitened[s][e / 4][e % 4] * whitened[s][e / 4][e % 4];
      }
    }
    const T distance = quad_sums(squares);
    if (tile.own < X.n) {
      T& cell = panel.at(k, tile.own);
      cell = holes ? cell + log_joint(model, k, X.d, holes[tile.own], distance)
                   : log_joint(model, k, X.d, 0, distance);
    }
  }
  if (portion.is_whole) out.add_total(conclude_row<1>(panel, out, tile.own));
}
