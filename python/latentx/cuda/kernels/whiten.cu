// Log densities under full covariances: |Uᵀ (x − μ)|², by triangular products in blocks of 8. A
// warp takes 32 rows, and at most SPAN blocks of U's columns at a time.
#include "gaussians.cuh"
#include "product.cuh"

constexpr int kBlocks = (WIDTH + 7) / 8, kSpan = kBlocks < SPAN ? kBlocks : SPAN;
// Whether the rows stay in registers for all the components.
constexpr bool kIsHeld = kBlocks == kSpan && kBlocks * sizeof(T) <= 24 && !HOLES;

// With HOLES, `holes` counts those of each row, and the panel has their terms of the log density.
KERNEL whiten(Rows X, Gaussians model, const int* holes, Panel panel, Index per_warp, Outputs out) {
  const Portion portion(panel, 32, per_warp);
  const Tile tile(X, portion.first_row);
  const auto read = [&](int k, int block, Vector<2>(&cells)[4]) {
    UNROLL for (int r = 0; r < 4; ++r)
      cells[r] =
          X.read<2, 8>(tile.rows[r] + (HOLES ? k * X.copy_step : 0), 8 * block + 2 * place());
  };
  Vector<2> held[kIsHeld ? kSpan : 1][4];
  UNROLL for (int block = 0; block < kIsHeld * kSpan; ++block)
    read(0, block, held[block]);

  T* cell = &panel.at(portion.begin, tile.own);
  const T* mean = model.means + Index(portion.begin) * 8 * kBlocks + 2 * place();
  const auto* U = static_cast<const Fragment<T, 2>*>(model.factors) + lane();
  U += 32 * model.factor_step * portion.begin;
  for (int k = portion.begin; k < portion.end; ++k) {
    T squares[4] = {};
    // The span that is short, if there is one, comes first, where it wastes nothing.
#pragma unroll 1
    for (int first = (kBlocks - 1) % kSpan + 1 - kSpan; first < kBlocks; first += kSpan) {
      T whitened[kSpan][2][4] = {};
      const auto add_block = [&](int block, int from) {
        Vector<2>(&cells)[4] = held[kIsHeld ? block : 0];
        if (!kIsHeld) read(k, block, cells);
        const Vector<2> center = vector_at<2>(mean + 8 * block);
        Fragment<T, 4> residuals[2];
        UNROLL for (int e = 0; e < 8; ++e)
          residuals[e / 4].set(e % 4, cells[e / 4 * 2 + e % 2][e / 2 % 2] - center[e / 2 % 2]);
        UNROLL for (int s = 0; s < kSpan; ++s) {
          if (s < from) continue;
          const Fragment<T, 2> entries = U[32 * (block * kBlocks + first + s)];
          add_product(whitened[s][0], residuals[0], entries);
          add_product(whitened[s][1], residuals[1], entries);
        }
      };
#pragma unroll 2
      for (int block = 0; block < first && kBlocks > kSpan; ++block) add_block(block, 0);
      UNROLL for (int s = 0; s < kSpan; ++s) {
        if (kBlocks % kSpan == 0 || first + s >= 0) add_block(kBlocks == kSpan ? s : first + s, s);
        UNROLL for (int e = 0; e < 8; ++e)
          squares[e / 2] += whitened[s][e / 4][e % 4] * whitened[s][e / 4][e % 4];
      }
    }
    const T distance = quad_sums(squares);
    if (tile.own < X.n)
      *cell = log_joint(model, k, HOLES ? holes[tile.own] : 0, distance) + (HOLES ? *cell : 0);
    cell += 32, mean += 8 * kBlocks, U += 32 * model.factor_step;
  }
  if (portion.is_whole) out.add_total(conclude_row<1>(panel, out, tile.own));
}
