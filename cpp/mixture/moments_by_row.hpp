// Accumulates MomentSums with features in the SIMD lanes, visiting only the rows in which a
// component has a share. This suits wide data, and components that hold few rows.
#pragma once

#include "core/threads.hpp"
#include "mixture/moment_sums.hpp"

namespace latentx {

template <class T>
class MomentsByRow {
  using P = Pack<T>;
  // Rows in one sum of outer products: enough to outweigh adding the result to memory.
  static constexpr Index kChunk = 128;

 public:
  MomentsByRow(const MomentSums<T>& layout, Index batch)
      : layout_(layout),
        d_(layout.shape.n_features),
        stride_(layout.bands.row_stride()),
        batch_(batch),
        chosen_(batch),
        factors_(round_up(batch, P::size)) {}

  // In vector multiply-adds, for a component that has a share in `count` rows.
  double cost(Index count) const {
    const Index packs = ceil_div(d_, P::size);
    const Index products =
        layout_.second_moments == SecondMoments::matrix ? layout_.bands.size() / P::size : 0;
    return double((count + 2) * (12 + 3 * packs + products) + 100);
  }

  void add(const Rows<T>& rows, const Panel<T>& r, const std::vector<Index>& components,
           double* sums) {
    const bool pooled = layout_.second_moments == SecondMoments::pooled;
    if (pooled) mixed_.assign(batch_ * stride_, T(0));
    if (layout_.shape.has_matrices()) residuals_.resize(std::min(kChunk, batch_) * stride_);
    for (const Index k : components) {
      const T* const shares = r[k];
      const Index n = list_rows<T>(
          rows.count, [=](Index i) { return less_bits(P{}, P::load(shares + i)); }, chosen_.data());
      for (Index i = 0; i < n; ++i) factors_[i] = shares[chosen_[i]];
      if (layout_.second_moments == SecondMoments::diagonal) {
        sweep<SecondMoments::diagonal>(rows, k, 0, n, sums);
      } else if (pooled) {
        sweep<SecondMoments::pooled>(rows, k, 0, n, sums);
      } else {
        add_matrix(rows, k, n, sums);
      }
    }
    if (pooled) add_pooled(rows, sums);
  }

 private:
  // Residuals are scaled by √r, so that one copy of them serves as both sides of the product.
  void add_matrix(const Rows<T>& rows, Index k, Index n, double* sums) {
    for (Index i = 0; i < n; i += P::size) sqrt(P::load(&factors_[i])).store(&factors_[i]);
    const Index chunk = ceil_div(n, ceil_div(n, kChunk));
    for (Index done = 0; done < n; done += chunk) {
      if (d_ > 100) checkpoint();
      const Index end = std::min(done + chunk, n);
      sweep<SecondMoments::matrix>(rows, k, done, end, sums);
      layout_.bands.add(residuals_.data(), residuals_.data(), end - done, stride_,
                        sums + layout_.second(k));
    }
  }

  void add_pooled(const Rows<T>& rows, double* sums) {
    for (Index done = 0; done < rows.count; done += kChunk) {
      const Index n = std::min(kChunk, rows.count - done);
      for (Index i = 0; i < n; ++i) {
        for_packs<T>(d_, [&](auto, Index j, auto lanes) LATENTX_INLINE {
          (P::load(rows[done + i] + j, lanes) - P::load(&layout_.origin[j], lanes))
              .store(&residuals_[i * stride_ + j]);
        });
      }
      layout_.bands.add(&mixed_[done * stride_], residuals_.data(), n, stride_,
                        sums + layout_.pooled());
    }
  }

  // Adds the first moments of chosen rows [begin, end), and does their part of the second.
  template <SecondMoments Kind>
  void sweep(const Rows<T> rows, Index k, Index begin, Index end, double* sums) {
    const std::int32_t* const chosen = chosen_.data();
    const T* const factors = factors_.data();
    T* const out = Kind == SecondMoments::pooled ? mixed_.data() : residuals_.data();
    const Index stride = stride_;
    for_packs<T, 4>(d_, [&]<int V>(Int<V>, Index j, auto lanes) LATENTX_INLINE {
      P centre[V], firsts[V] = {}, seconds[V] = {};
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        centre[v] = P::load(layout_.centers[k] + j + v * P::size, lanes);
      }
      for (Index i = begin; i < end; ++i) {
        const P factor = P::all(factors[i]);
        const Index row = chosen[i];
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          const Index column = j + v * P::size;
          const P residual = P::load(rows[row] + column, lanes) - centre[v];
          const P scaled = factor * residual;
          if constexpr (Kind == SecondMoments::matrix) {
            firsts[v] = fma(factor, scaled, firsts[v]);
            scaled.store(out + (i - begin) * stride + column);
          } else if constexpr (Kind == SecondMoments::pooled) {
            firsts[v] += scaled;
            (P::load(out + row * stride + column) + scaled).store(out + row * stride + column);
          } else {
            firsts[v] += scaled;
            seconds[v] = fma(scaled, residual, seconds[v]);
          }
        }
      }
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        firsts[v].add_to(sums + layout_.first(k) + j + v * P::size);
        if constexpr (Kind == SecondMoments::diagonal)
          seconds[v].add_to(sums + layout_.second(k) + j + v * P::size);
      }
    });
  }

  const MomentSums<T>& layout_;
  Index d_, stride_, batch_;
  std::vector<std::int32_t> chosen_;
  Buffer<T> factors_, residuals_;
  Buffer<T> mixed_;  // Each row's Σ_k r_k (x − c_k).
};

}  // namespace latentx
