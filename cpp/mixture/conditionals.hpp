// The law of a row's missing features M given the others O, with components in the SIMD lanes.
// With P the precision, its covariance is C = P_MM⁻¹ and its mean μ_M − C P_MO (x_O − μ_O).
// Only a matrix as small as M is factorised, and all of it is done in float64.
#pragma once

#include <utility>

#include "core/threads.hpp"
#include "core/whiten.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {

// The means and precisions of each pack of components. Spare lanes repeat the last component.
struct LanePrecisions {
  using P = Pack<double>;

  template <class T>
  explicit LanePrecisions(const GaussianParameters<T>& model)
      : d(model.shape.n_features),
        n_packs(ceil_div(model.shape.n_components, P::size)),
        shared(model.shape.covariance == Covariance::tied),
        means(n_packs * d * P::size),
        precisions((shared ? 1 : n_packs) * d * d * P::size) {
    const Index n = model.shape.n_covariances();
    const Buffer<double> factors(model.precisions_cholesky, model.precisions_cholesky + n * d * d);
    Buffer<double> products(factors.size());
    factor_products(factors.data(), n, d, products.data());
    const auto spread = [](const auto* from, Index count, Index size, Buffer<double>& to) {
      for (Index first = 0; first * size < Index(to.size()); first += P::size)
        for (Index at = 0; at < size; ++at)
          for (Index a = 0; a < P::size; ++a)
            to[first * size + at * P::size + a] = from[std::min(first + a, count - 1) * size + at];
    };
    spread(model.means, model.shape.n_components, d, means);
    spread(products.data(), n, d * d, precisions);
  }

  const double* mean(Index pack) const { return &means[pack * d * P::size]; }
  const double* row(Index pack, Index i) const {
    return &precisions[((shared ? 0 : pack) * d + i) * d * P::size];
  }

  Index d, n_packs;
  bool shared;
  Buffer<double> means, precisions;
};

class Conditional {
  using P = Pack<double>;

 public:
  explicit Conditional(const LanePrecisions& model) : model_(model), residuals_(model.d) {}

  // P_MM = L D Lᵀ, for one pack of components and m missing features.
  void factorize(Index pack, const std::int32_t* missing, Index m) {
    pack_ = pack, missing_ = missing, m_ = m;
    if (Index(work_.size()) < m) lower_.resize(triangle(m)), work_.resize(m);
    P* const scaled = work_.data();
    for (Index i = 0; i < m; ++i) {
      if (i % 64 == 63) checkpoint();
      const double* const given = model_.row(pack, missing[i]);
      P* const row = &lower_[triangle(i)];
      P pivot = P::load(given + missing[i] * P::size);
      for (Index j = 0; j < i; ++j) {
        const P* const above = &lower_[triangle(j)];
        scaled[j] = P::load(given + missing[j] * P::size) - dot(scaled, above, j);
        row[j] = scaled[j] * above[j];
        pivot = pivot - scaled[j] * row[j];
      }
      row[i] = P::all(1) / pivot;
    }
  }

  // log p(x_O) − log N(x with its holes at their means) = ½ log |2π C|.
  P correction() const {
    // Pivots are at most 1e290 and at least its inverse, so the product is checked at each step.
    P total = P::all(double(m_) * std::log(2 * std::numbers::pi)), product = P::all(1);
    const P low = P::all(1e-15), high = P::all(1e15);
    for (Index i = 0; i < m_; ++i) {
      if (less_bits(product, low) | less_bits(high, product))
        total += log(std::exchange(product, P::all(1)));
      product = product * lower_[triangle(i) + i];
    }
    return P::all(0.5) * (total + log(product));
  }

  // The conditional mean of each missing feature of x, valid until the next call.
  template <class T>
  const P* means(const T* x) {
    const Index d = model_.d;
    const double* const mean = model_.mean(pack_);
    P *const residuals = residuals_.data(), *const y = work_.data();
    for (Index j = 0; j < d; ++j) residuals[j] = P::all(x[j]) - P::load(mean + j * P::size);
    for (Index i = 0; i < m_; ++i) residuals[missing_[i]] = P{};
    for (Index i = 0; i < m_; ++i) {
      const P* const row = reinterpret_cast<const P*>(model_.row(pack_, missing_[i]));
      y[i] = dot(row, residuals, d) - dot(&lower_[triangle(i)], y, i);
    }
    for (Index i = 0; i < m_; ++i) y[i] = y[i] * lower_[triangle(i) + i];
    for (Index i = m_ - 1; i >= 0; --i) {
      const P* const row = &lower_[triangle(i)];
      const P shift = y[i];
      for (Index j = 0; j < i; ++j) y[j] = y[j] - row[j] * shift;
      y[i] = P::load(mean + missing_[i] * P::size) - shift;
    }
    return y;
  }

  // Calls take(i, j, C_ij) for j <= i, where C = L⁻ᵀ D⁻¹ L⁻¹.
  template <class Take>
  void for_covariances(Take&& take) {
    // Column j of L⁻¹, from its diagonal down, is stored at columns[j][j].
    if (Index(inverse_.size()) < m_ * m_) inverse_.resize(m_ * m_);
    for (Index j = 0; j < m_; ++j) {
      P* const column = &inverse_[j * m_];
      column[j] = P::all(1);
      for (Index i = j + 1; i < m_; ++i)
        column[i] = P{} - dot(&lower_[triangle(i) + j], column + j, i - j);
    }
    for (Index i = 0; i < m_; ++i) {
      if (i % 64 == 63) checkpoint();
      for (Index a = i; a < m_; ++a) work_[a] = inverse_[i * m_ + a] * lower_[triangle(a) + a];
      for (Index j = 0; j <= i; ++j) take(i, j, dot(&work_[i], &inverse_[j * m_ + i], m_ - i));
    }
  }

 private:
  EIGEN_ALWAYS_INLINE static P dot(const P* a, const P* b, Index n) {
    P sum{};
    Index i = 0;
    if (n >= 8) {
      P sums[4] = {};
      for (; i + 4 <= n; i += 4) {
        LATENTX_UNROLL for (int v = 0; v < 4; ++v)
          sums[v] = fma(a[i + v], b[i + v], sums[v]);
      }
      sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    }
    for (; i < n; ++i) sum = fma(a[i], b[i], sum);
    return sum;
  }

  const LanePrecisions& model_;
  Index pack_ = 0, m_ = 0;
  const std::int32_t* missing_ = nullptr;
  // The rows of L, with 1 / D on the diagonal.
  Buffer<P> lower_;
  Buffer<P> residuals_, work_, inverse_;
};

}  // namespace latentx
