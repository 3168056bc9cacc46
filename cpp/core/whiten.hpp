// z = Uᵀ (x − mean) for every row of a tile, with U upper triangular.
#pragma once

#include "core/tile.hpp"

namespace latentx {

// Outputs are made in blocks of kWhitenBlock; the first block takes the remainder.
inline constexpr int kWhitenBlock = 4;

// The number of leading outputs, at most `wanted`, at which whiten() can stop.
constexpr Index whiten_stop(Index width, Index wanted) {
  return std::max<Index>(0, width - round_up(width - wanted, kWhitenBlock));
}

// Copies the upper triangle of row-major U in the order in which whiten() reads it.
template <class T>
void pack_triangle(const T* U, Index width, T* packed) {
  Index first = width % kWhitenBlock;
  for (Index i = 0; i < first; ++i)
    for (Index j = i; j < first; ++j) *packed++ = U[i * width + j];
  for (; first < width; first += kWhitenBlock) {
    for (Index i = 0; i < first; ++i, packed += kWhitenBlock)
      std::copy_n(U + i * width + first, kWhitenBlock, packed);
    for (Index i = first; i < first + kWhitenBlock; ++i)
      for (Index j = i; j < first + kWhitenBlock; ++j) *packed++ = U[i * width + j];
  }
}

// Calls take(j, pack_index, z_j) for the first `depth` outputs of a strip of V packs, where depth
// comes from whiten_stop(). `centred` is scratch for depth * kStrip<T> values.
template <int V, class T, class Take>
EIGEN_ALWAYS_INLINE void whiten(const T* strip, Index depth, const T* mean, const T* packed,
                                T* centred, Take&& take) {
  using P = Pack<T>;
  Index first = 0;
  const auto block = [&]<int J>(Int<J>) LATENTX_INLINE {
    P z[J][V] = {}, x[V];
    const auto add_feature = [&](int from) LATENTX_INLINE {
      LATENTX_UNROLL for (int j = 0; j < J; ++j) {
        if (j < from) continue;
        const P u = P::all(*packed++);
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          z[j][v] = fma(x[v], u, z[j][v]);
      }
    };
    for (Index i = 0; i < first; ++i) {
      LATENTX_UNROLL for (int v = 0; v < V; ++v) { x[v] = P::load(centred + (i * V + v) * kLanes<T>); }
      add_feature(0);
    }
    // The block's own features are centred as they are first met.
    LATENTX_UNROLL for (int j = 0; j < J; ++j) {
      const Index i = first + j;
      const P centre = P::all(mean[i]);
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        x[v] = P::load(strip + i * kStrip<T> + v * kLanes<T>) - centre;
        x[v].store(centred + (i * V + v) * kLanes<T>);
      }
      add_feature(j);
    }
    LATENTX_UNROLL for (int j = 0; j < J; ++j) {
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        take(first + j, v, z[j][v]);
    }
    first += J;
  };
  with_size<kWhitenBlock - 1>(depth % kWhitenBlock, block);
  while (first < depth) block(Int<kWhitenBlock>{});
}

}  // namespace latentx
