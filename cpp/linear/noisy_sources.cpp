// Each source's log density is bounded below by c + t s − ½ λ s², which makes the posterior
// Gaussian:
//   heavy tails: −log cosh s >= −log cosh ξ − ½ λ (s² − ξ²), with λ = tanh(ξ) / ξ, best at ξ² =
//   E[s²]; flat: log cosh s >= log cosh ξ + t (s − ξ), with t = tanh ξ, best at ξ = E[s].
#include "core/lane_cholesky.hpp"
#include "core/parallel.hpp"
#include "core/tile.hpp"
#include "linear/sources.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// One row in each lane.
class Posterior {
 public:
  Posterior(const Matrix& J, const double* signs)
      : fields(J.rows()),
        means(J.rows()),
        covariance(triangle(J.rows())),
        J_(J),
        signs_(signs),
        k_(J.rows()),
        scratch_(k_ * k_) {}

  // Returns the bound.
  P fit(Index n_sweeps) {
    std::fill(covariance.begin(), covariance.end(), P{});
    for (Index sweep = 1; sweep < n_sweeps; ++sweep) improve<false>();
    return improve<true>();
  }

  Buffer<P> fields, means, covariance;

 private:
  template <bool kWithBound>
  P improve() {
    const P half = P::all(0.5);
    P bound{};
    for (Index a = 0; a < k_; ++a) {
      P* const row = &covariance[triangle(a)];
      const bool heavy = signs_[a] > 0;
      const P xi = heavy ? sqrt(fma(means[a], means[a], row[a]) + P::all(1e-8)) : means[a];
      const Hyperbolic<double> h(xi);
      for (Index b = 0; b <= a; ++b) row[b] = P::all(J_(a, b));
      row[a] += heavy ? h.tanh / xi : P::all(1);
      means[a] = heavy ? fields[a] : fields[a] + h.tanh;
      if constexpr (kWithBound) {
        // With the √(2π) that integrating over this source brings.
        const P log_cosh = h.size + log(h.factor);
        bound += heavy ? half * (h.tanh * xi + P::all(std::log(2 / std::numbers::pi))) - log_cosh
                       : log_cosh - h.tanh * xi - half;
      }
    }
    lane_cholesky(covariance.data(), k_, P::all(1e-100));
    lane_forward(covariance.data(), k_, means.data());
    if constexpr (kWithBound) {
      bound += half * (lane_dot(means.data(), means.data(), k_) -
                       lane_log_determinant(covariance.data(), k_));
    }
    lane_backward(covariance.data(), k_, means.data());
    lane_inverse(covariance.data(), k_, scratch_.data());
    return bound;
  }

  const Matrix& J_;
  const double* signs_;
  Index k_;
  Buffer<P> scratch_;
};

}  // namespace

void noisy_sources(const Centred& B, Weights weights, const Matrix& J, const double* signs,
                   Index n_sweeps, double* means, double* bounds, double* covariance) {
  const Index k = J.rows();
  const Blocks blocks(B.rows(), P::size, double(n_sweeps * k * (k * k + 100)), triangle(k));
  const Buffer<double> total = parallel_sum(blocks, triangle(k), [&] {
    return [&, reader = CentredReader<double>(B), posterior = Posterior(J, signs),
            spreads = Buffer<P>(triangle(k))](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        const auto to_lanes = [&](const Rows<double>& rows, P* packs) {
          transpose_matrix<double>(
              count, k, [&](Index i, Index a, Index lanes) { return P::load(rows[i] + a, lanes); },
              [&](Index a, Index, P values) { packs[a] = values; });
        };
        to_lanes(reader.read(begin, count), posterior.fields.data());
        to_lanes({means + begin * k, count, k, k}, posterior.means.data());
        posterior.fit(n_sweeps).store(bounds + begin, count);
        columns_to_rows(reinterpret_cast<const double*>(posterior.means.data()), P::size, k, count,
                        means + begin * k);
        double shares[P::size] = {};
        for (Index i = 0; i < count; ++i) shares[i] = weights[begin + i];
        for (Index at = 0; at < triangle(k); ++at)
          spreads[at] = fma(posterior.covariance[at], P::load(shares), spreads[at]);
      });
      for (Index at = 0; at < triangle(k); ++at) sums[at] += std::exchange(spreads[at], P{}).sum();
    };
  });
  for (Index a = 0; a < k; ++a)
    for (Index b = 0; b <= a; ++b)
      covariance[a * k + b] = covariance[b * k + a] = total[triangle(a) + b];
}

}  // namespace latentx
