// Sums over features between every row of a tile and each of several points.
#pragma once

#include "core/tile.hpp"

namespace latentx {

// The terms of the sums. `at` is the position of a point's feature in its row-major array.
template <class T>
struct Product {
  const T* points;
  EIGEN_ALWAYS_INLINE Pack<T> operator()(Pack<T> x, Index at, Pack<T> sum) const {
    return fma(x, Pack<T>::all(points[at]), sum);
  }
};

// Subtracting before squaring keeps the precision of data that lies far from the origin.
template <class T>
struct SquaredDifference {
  const T* points;
  EIGEN_ALWAYS_INLINE Pack<T> operator()(Pack<T> x, Index at, Pack<T> sum) const {
    const Pack<T> z = x - Pack<T>::all(points[at]);
    return fma(z, z, sum);
  }
};

template <class T>
struct ScaledSquaredDifference {
  const T* points;
  const T* scales;
  EIGEN_ALWAYS_INLINE Pack<T> operator()(Pack<T> x, Index at, Pack<T> sum) const {
    const Pack<T> z = (x - Pack<T>::all(points[at])) * Pack<T>::all(scales[at]);
    return fma(z, z, sum);
  }
};

// For points [begin, end) of `width` features, in order, sums `term` over the first `depth`
// features of a strip of V packs, and calls take(point, pack_index, sum).
template <int V, class T, class Term, class Take>
EIGEN_ALWAYS_INLINE void sum_over_features(const T* strip, Index depth, Index width, Index begin,
                                           Index end, const Term term, Lookahead& ahead,
                                           Take&& take) {
  Index k = begin;
  const auto group = [&]<int C>(Int<C>) LATENTX_INLINE {
    Pack<T> sums[C][V] = {};
    for (Index j = 0; j < depth; ++j) {
      ahead.step();
      Pack<T> x[V];
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        x[v] = Pack<T>::load(strip + j * kStrip<T> + v * kLanes<T>);
      }
      LATENTX_UNROLL for (int c = 0; c < C; ++c) {
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          sums[c][v] = term(x[v], (k + c) * width + j, sums[c][v]);
        }
      }
    }
    LATENTX_UNROLL for (int c = 0; c < C; ++c) {
      LATENTX_UNROLL for (int v = 0; v < V; ++v)
        take(k + c, v, sums[c][v]);
    }
  };
  for (; k + 4 <= end; k += 4) group(Int<4>{});
  with_size<3>(end - k, group);
}

// The same over a whole tile: take(point, first_row, sum).
template <class T, class Term, class Take>
void sum_over_features(const Tile<T>& tile, Index depth, Index width, Index begin, Index end,
                       const Term term, const Take take) {
  const Index n_groups = ceil_div(tile.count(), kStrip<T>) * ceil_div(end - begin, 4);
  Lookahead ahead = Lookahead(tile.ahead).take(1, n_groups * depth);
  for_strips<T>(tile.count(), [&]<int V>(Int<V>, Index row) LATENTX_INLINE {
    sum_over_features<V>(tile.at(row), depth, width, begin, end, term, ahead,
                         [&](Index k, int v, Pack<T> sum)
                             LATENTX_INLINE { take(k, row + v * kLanes<T>, sum); });
  });
}

}  // namespace latentx
