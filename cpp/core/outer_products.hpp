// Sums of outer products, Σ_r a_r b_rᵀ, of which only the lower triangle is wanted.
#pragma once

#include "core/simd.hpp"

namespace latentx {

// The triangle is stored as bands of kBand rows, each as wide as its last row needs, in whole
// packs.
template <class T>
class LowerBands {
 public:
  static constexpr int kBand = kManyRegisters ? 8 : 4;

  explicit LowerBands(Index width) : width_(width), starts_{0} {
    for (Index i = 0; i < width; i += kBand) starts_.push_back(starts_.back() + kBand * length(i));
  }

  Index size() const { return starts_.back(); }
  Index at(Index i, Index j) const { return starts_[i / kBand] + i % kBand * length(i) + j; }

  // The least stride for the rows that add() reads; the extra pack spreads them over the cache
  // sets.
  Index row_stride() const { return length(width_ - 1) + kLanes<T>; }

  void add(const T* a, const T* b, Index n_rows, Index stride, double* sums) const {
    using P = Pack<T>;
    for (Index i = 0; i < width_; i += kBand) {
      const Index band_length = length(i);
      double* const band = sums + starts_[i / kBand];
      for_groups<3>(0, band_length, kLanes<T>, [&]<int V>(Int<V>, Index j) LATENTX_INLINE {
        P block[kBand][V] = {};
        const T* left = a + i;
        const T* right = b + j;
        for (Index r = 0; r < n_rows; ++r, left += stride, right += stride) {
          P x[V];
          LATENTX_UNROLL for (int v = 0; v < V; ++v)
            x[v] = P::load(right + v * kLanes<T>);
          LATENTX_UNROLL for (int m = 0; m < kBand; ++m) {
            const P y = P::all(left[m]);
            LATENTX_UNROLL for (int v = 0; v < V; ++v)
              block[m][v] = fma(x[v], y, block[m][v]);
          }
        }
        LATENTX_UNROLL for (int m = 0; m < kBand; ++m) {
          LATENTX_UNROLL for (int v = 0; v < V; ++v) {
            block[m][v].add_to(band + m * band_length + j + v * kLanes<T>);
          }
        }
      });
    }
  }

 private:
  static Index length(Index i) { return round_up((i / kBand + 1) * kBand, kLanes<T>); }

  Index width_;
  std::vector<Index> starts_;
};

// Copies the lower triangle of a row-major square matrix to the upper, in cache-sized blocks.
template <class T>
void mirror_lower(T* matrix, Index width) {
  constexpr Index kBlock = 8;
  for (Index first = 0; first < width; first += kBlock)
    for (Index j = 0; j < std::min(first + kBlock, width); ++j)
      for (Index i = std::max(first, j + 1); i < std::min(first + kBlock, width); ++i)
        matrix[j * width + i] = matrix[i * width + j];
}

}  // namespace latentx
