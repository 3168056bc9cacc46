// Rows with NaN under diagonal or spherical covariances. Given the component, a missing value has
// that component's own mean and variance, so a mask in the lanes does all the work.
#pragma once

#include "core/distances.hpp"
#include "mixture/moment_sums.hpp"
#include "mixture/student_tails.hpp"

namespace latentx {

template <class T>
bool has_nan(const Tile<T>& tile) {
  for (Index i = 0; i < tile.count(); i += kLanes<T>) {
    std::uint32_t bits = 0;
    for (Index j = 0; j < tile.width(); ++j)
      bits |= nan_bits(Pack<T>::load(tile.at(i) + j * kStrip<T>));
    if (bits) return true;
  }
  return false;
}

template <class T>
class DiagonalHoles {
  using P = Pack<T>;

 public:
  DiagonalHoles(const GaussianParameters<T>& model, const T* offsets, const StudentTails<T>* tails)
      : K_(model.shape.n_components),
        d_(model.shape.n_features),
        means_(model.means),
        offsets_(offsets),
        tails_(tails),
        scales_(K_ * d_),
        refunds_(K_ * d_) {
    const bool spherical = model.shape.covariance == Covariance::spherical;
    for (Index at = 0; at < K_ * d_; ++at)
      scales_[at] = model.precisions_cholesky[spherical ? at / d_ : at];
    for_packs<T>(K_ * d_, [&](auto, Index at, Index lanes) {
      const P scale = P::load(&scales_[at], lanes) * P::all(T(0.3989422804014326779));
      (P::all(2) * log(scale)).store(&refunds_[at], lanes);
    });
  }

  void evaluate(const Tile<T>& tile, Panel<T>& panel) const {
    T* const cells = panel[0];
    const Index stride = panel.stride();
    const T *const means = means_, *const scales = scales_.data(), *const offsets = offsets_;
    const auto sum = [&](const T* refunds) {
      const auto term = [=](P x, Index at, P total) LATENTX_INLINE {
        const P z = (x - P::all(means[at])) * P::all(scales[at]);
        return total + if_nan(x, P::all(refunds[at]), z * z);
      };
      sum_over_features(tile, d_, d_, 0, K_, term, [=](Index k, Index i, P total) LATENTX_INLINE {
        fma(total, P::all(T(-0.5)), P::all(offsets[k])).store(cells + k * stride + i);
      });
    };
    if (!tails_) return sum(refunds_.data());

    // The tails need the distance alone.
    sum(Buffer<T>(K_ * d_).data());
    Buffer<T> n_missing(round_up(tile.count(), P::size));
    sum_over_features(
        tile, d_, d_, 0, 1, [](P x, Index, P total) { return total + if_nan(x, P::all(1), P{}); },
        [&](Index, Index i, P total) { total.store(&n_missing[i]); });
    tails_->apply(panel, tile.count(), n_missing.data());
    sum_over_features(
        tile, d_, d_, 0, K_,
        [&](P x, Index at, P total) { return total + if_nan(x, P::all(refunds_[at]), P{}); },
        [&](Index k, Index i, P total) {
          fma(total, P::all(T(-0.5)), P::load(panel[k] + i)).store(panel[k] + i);
        });
  }

  void accumulate(const Tile<T>& tile, const Panel<T>& r, const MomentSums<T>& layout,
                  double* sums) const {
    const Index count = tile.count();
    for (Index k = 0; k < K_; ++k) {
      const T* const shares = r[k];
      P total{};
      for (Index i = 0; i < count; i += P::size) total += P::load(shares + i);
      if (total.sum() == 0) continue;
      sums[layout.count(k)] += total.sum();
      for_groups<kManyRegisters ? 4 : 2>(0, d_, 1, [&]<int N>(Int<N>, Index first) {
        P centre[N], firsts[N] = {}, seconds[N] = {}, absent[N] = {};
        for (int a = 0; a < N; ++a) centre[a] = P::all(layout.centers[k][first + a]);
        for (Index i = 0; i < count; i += P::size) {
          const P share = P::load(shares + i);
          const T* const values = tile.at(i) + first * kStrip<T>;
          LATENTX_UNROLL for (int a = 0; a < N; ++a) {
            const P x = P::load(values + a * kStrip<T>);
            const P residual = if_nan(x, P{}, x - centre[a]), weighted = share * residual;
            firsts[a] += weighted;
            seconds[a] = fma(weighted, residual, seconds[a]);
            absent[a] = if_nan(x, absent[a] + share, absent[a]);
          }
        }
        for (int a = 0; a < N; ++a) {
          const Index j = first + a;
          const double mass = absent[a].sum(), deviation = 1 / double(scales_[k * d_ + j]);
          const double shift = double(means_[k * d_ + j]) - layout.centers[k][j];
          sums[layout.first(k) + j] += firsts[a].sum() + mass * shift;
          sums[layout.second(k) + j] +=
              seconds[a].sum() + mass * (shift * shift + deviation * deviation);
        }
      });
    }
  }

  // Fills the holes of the batch's rows in `out` with Σ_k r_k μ_k.
  void impute(const Batch<T>& batch, const Panel<T>& r, T* out) const {
    for (Index i = 0; i < batch.count(); ++i) {
      for_packs<T>(d_, [&](auto, Index j, auto lanes) LATENTX_INLINE {
        const P x = P::load(batch.rows()[i] + j, lanes);
        if (!nan_bits(x)) return;
        P mean{};
        for (Index k = 0; k < K_; ++k)
          mean = fma(P::all(r[k][i]), P::load(means_ + k * d_ + j, lanes), mean);
        if_nan(x, mean, x).store(out + i * d_ + j, lanes);
      });
    }
  }

 private:
  Index K_, d_;
  const T *means_, *offsets_;
  const StudentTails<T>* tails_;
  Buffer<T> scales_;
  // log(1 / 2πσ²): added to the distance, it takes a feature's normaliser out of the offset.
  Buffer<T> refunds_;
};

}  // namespace latentx
