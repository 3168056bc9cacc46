#include "mixture/design.hpp"

#include "core/threads.hpp"

namespace latentx {

void DesignPanel::add_products(const Panel<double>& weights, Index count, Index a, Index end,
                               double* sums, Index stride) const {
  checkpoint();
  const double* const column = columns_[a];
  const Index left_stride = weights.stride(), right_stride = columns_.stride(), padded = padded_;
  constexpr Index kMost = kManyRegisters ? 4 : 2;
  const auto add_blocks = [&]<int M>(Int<M>, Index m) LATENTX_INLINE {
    for_groups<5>(0, end, 1, [&]<int B>(Int<B>, Index b) LATENTX_INLINE {
      P block[M * B] = {};
      const double *const left = weights[m], *const right = columns_[b];
      for (Index i = 0; i < padded; i += P::size) {
        P scaled[M];
        LATENTX_UNROLL for (int u = 0; u < M; ++u)
          scaled[u] = P::load(left + u * left_stride + i) * P::load(column + i);
        LATENTX_UNROLL for (int v = 0; v < B; ++v) {
          const P x = P::load(right + v * right_stride + i);
          LATENTX_UNROLL for (int u = 0; u < M; ++u)
            block[u * B + v] = fma(scaled[u], x, block[u * B + v]);
        }
      }
      LATENTX_UNROLL for (int at = 0; at < M * B; ++at)
        sums[(m + at / B) * stride + b + at % B] += block[at].sum();
    });
  };
  for (Index m = 0; m < count; m += kMost)
    with_size<kMost>(std::min(kMost, count - m),
                     [&](auto size) LATENTX_INLINE { add_blocks(size, m); });
}

}  // namespace latentx
