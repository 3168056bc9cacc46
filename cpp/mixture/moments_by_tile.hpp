// Accumulates MomentSums with rows in the SIMD lanes. No lane is wasted on narrow data, but every
// row of the batch is visited, so this suits components that share many of them.
#pragma once

#include <utility>

#include "core/whiten.hpp"
#include "mixture/moment_sums.hpp"

namespace latentx {

template <class T>
class MomentsByTile {
  using P = Pack<T>;
  static constexpr int kBlock = kManyRegisters ? 4 : 3;

 public:
  MomentsByTile(const MomentSums<T>& layout, Index batch)
      : layout_(layout),
        d_(layout.shape.n_features),
        n_slots_(d_ + (layout.second_moments == SecondMoments::matrix ? triangle(d_) : d_)),
        residuals_(usable() && layout.second_moments == SecondMoments::matrix ? d_ : 0, batch),
        weighted_(kBlock, batch),
        touched_(layout.shape.n_components) {}

  // Each sum is kept as a whole pack until flush(), which must not outgrow the cache.
  bool usable() const {
    if (layout_.second_moments == SecondMoments::pooled) return false;
    if (layout_.second_moments == SecondMoments::matrix && d_ >= 32) return false;
    return layout_.shape.n_components * n_slots_ * Index(sizeof(P)) <= 8 << 20;
  }

  // In vector multiply-adds, for one component.
  double cost(Index count) const { return double(n_slots_ * (ceil_div(count, P::size) + 2)); }

  void add(const Tile<T>& tile, const Panel<T>& r, const std::vector<Index>& components) {
    slots_.resize(layout_.shape.n_components * n_slots_);
    for (const Index k : components) touched_[k] = true;
    if (layout_.second_moments == SecondMoments::matrix) {
      for (const Index k : components) add_matrix(tile, r[k], k);
    } else {
      // Features outside, so that their part of the tile stays in the nearest cache.
      for_groups<4>(0, d_, 1, [&]<int N>(Int<N>, Index first) {
        for (const Index k : components) add_block<N, false, false>(tile, r[k], k, first);
      });
    }
  }

  void flush(double* sums) {
    for (Index k = 0; k < layout_.shape.n_components; ++k) {
      if (!std::exchange(touched_[k], false)) continue;
      P* slot = &slots_[k * n_slots_];
      const auto take = [&] { return double(std::exchange(*slot++, P{}).sum()); };
      for (Index i = 0; i < d_; ++i) sums[layout_.first(k) + i] += take();
      double* const seconds = sums + layout_.second(k);
      for (Index i = 0; i < d_; ++i) {
        if (layout_.second_moments == SecondMoments::diagonal) {
          seconds[i] += take();
        } else {
          double* const row = seconds + layout_.bands.at(i, 0);
          for (Index j = 0; j <= i; ++j) row[j] += take();
        }
      }
    }
  }

 private:
  void add_matrix(const Tile<T>& tile, const T* r, Index k) {
    if (d_ <= kBlock) {
      return with_size<kBlock>(d_,
                               [&]<int N>(Int<N>) { add_block<N, true, false>(tile, r, k, 0); });
    }
    for (Index first = 0; first < d_; first += kBlock) {
      with_size<kBlock>(std::min<Index>(kBlock, d_ - first), [&]<int N>(Int<N>) {
        add_block<N, true, true>(tile, r, k, first);
        for (Index other = 0; other < first; other += kBlock)
          add_cross_block<N>(tile.count(), k, first, other);
      });
    }
  }

  // The sums within features [first, first + N). With Keep, their residuals are left for
  // add_cross_block().
  template <int N, bool Matrix, bool Keep>
  void add_block(const Tile<T>& tile, const T* r, Index k, Index first) {
    P centre[N], firsts[N] = {}, seconds[N][N] = {};
    LATENTX_UNROLL for (int a = 0; a < N; ++a)
      centre[a] = P::all(layout_.centers[k][first + a]);
    const Index count = tile.count(), stride = weighted_.stride();
    const Index strip_size = tile.width() * kStrip<T>;
    const T* strip = tile.at(0) + first * kStrip<T>;
    T* const kept_residuals = Keep ? residuals_[first] : nullptr;
    T* const kept_weighted = weighted_[0];
    for (Index row = 0; row < count; strip += strip_size) {
      for (int v = 0; v < kStripPacks && row < count; ++v, row += P::size) {
        const P weight = P::load(r + row);
        P residual[N];
        LATENTX_UNROLL for (int a = 0; a < N; ++a) {
          residual[a] = P::load(strip + a * kStrip<T> + v * P::size) - centre[a];
          const P weighted = weight * residual[a];
          firsts[a] += weighted;
          LATENTX_UNROLL for (int b = 0; b < N; ++b) {
            if (Matrix ? b <= a : b == a) seconds[a][b] = fma(weighted, residual[b], seconds[a][b]);
          }
          if constexpr (Keep) {
            residual[a].store(kept_residuals + a * stride + row);
            weighted.store(kept_weighted + a * stride + row);
          }
        }
      }
    }
    P* const slots = &slots_[k * n_slots_];
    LATENTX_UNROLL for (int a = 0; a < N; ++a) {
      slots[first + a] += firsts[a];
      if constexpr (Matrix) {
        LATENTX_UNROLL for (int b = 0; b < N; ++b) {
          if (b <= a) slots[d_ + triangle(first + a) + first + b] += seconds[a][b];
        }
      } else {
        slots[d_ + first + a] += seconds[a][a];
      }
    }
  }

  // The sums between features [first, first + N) and [other, other + kBlock).
  template <int N>
  void add_cross_block(Index count, Index k, Index first, Index other) {
    P seconds[N][kBlock] = {};
    const Index stride = weighted_.stride();
    const T* const weighted = weighted_[0];
    const T* const residuals = residuals_[other];
    for (Index row = 0; row < count; row += P::size) {
      P left[N];
      LATENTX_UNROLL for (int a = 0; a < N; ++a)
        left[a] = P::load(weighted + a * stride + row);
      LATENTX_UNROLL for (int b = 0; b < kBlock; ++b) {
        const P right = P::load(residuals + b * stride + row);
        LATENTX_UNROLL for (int a = 0; a < N; ++a) {
          seconds[a][b] = fma(left[a], right, seconds[a][b]);
        }
      }
    }
    P* const slots = &slots_[k * n_slots_ + d_ + other];
    LATENTX_UNROLL for (int a = 0; a < N; ++a) {
      LATENTX_UNROLL for (int b = 0; b < kBlock; ++b) {
        slots[triangle(first + a) + b] += seconds[a][b];
      }
    }
  }

  const MomentSums<T>& layout_;
  Index d_, n_slots_;
  Panel<T> residuals_, weighted_;
  Buffer<P> slots_;  // For each component, the first moments and then the second.
  std::vector<char> touched_;
};

}  // namespace latentx
