// The M-step of factor analysers, with features in the SIMD lanes.
#include "core/lane_cholesky.hpp"
#include "core/parallel.hpp"
#include "mixture/low_rank.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Keeps the coefficients that the data says nothing about where they are.
constexpr double kDamping = 1e-12;

class Regression {
 public:
  Regression(const LowRankModel& model, const LowRankSums<const double>& sums, const bool* free,
             const LowRankUpdate& out)
      : model_(model),
        sums_(sums),
        free_(free),
        out_(out),
        q_(model.n_factors),
        d_(model.n_features),
        moments_(triangle(q_ + 1)),
        root_(triangle(q_ + 1)),
        coefficients_(q_ + 1),
        cross_(q_ + 1),
        step_(q_ + 1) {}

  // Features [j, j + lanes) of component k.
  void operator()(Index k, Index j, Index lanes) {
    const Index m = q_ + 1, at = k * d_ + j;
    const auto is_free = [&](Index a) { return free_[2 * k + (a == q_)]; };
    if (sums_.seen || k != factorised_) factorise(k, j, lanes, is_free);
    load_lanes(model_.loadings + k * q_ * d_ + j, d_, q_, coefficients_.data(), lanes);
    coefficients_[q_] = P{};
    load_lanes(sums_.cross + k * m * d_ + j, d_, m, cross_.data(), lanes);

    for (Index a = 0; a < m; ++a) step_[a] = is_free(a) ? cross_[a] - fitted(a) : P{};
    lane_forward(root_.data(), m, step_.data());
    lane_backward(root_.data(), m, step_.data());
    for (Index a = 0; a < m; ++a) coefficients_[a] += step_[a];

    P residual = P::load(sums_.squares + at, lanes);
    for (Index a = 0; a < m; ++a)
      residual = fma(coefficients_[a], fitted(a) - cross_[a] - cross_[a], residual);
    max(residual, P{}).store(out_.residuals + at, lanes);
    moments_.back().store(out_.counts + at, lanes);
    (P::load(model_.means + at, lanes) + coefficients_[q_]).store(out_.means + at, lanes);
    store_lanes(coefficients_.data(), q_, out_.loadings + k * q_ * d_ + j, d_, lanes);
  }

 private:
  // Entry a of the moments times the coefficients.
  P fitted(Index a) const {
    P sum = lane_dot(&moments_[triangle(a)], coefficients_.data(), a + 1);
    for (Index b = a + 1; b <= q_; ++b) sum = fma(moments_[triangle(b) + a], coefficients_[b], sum);
    return sum;
  }

  void factorise(Index k, Index j, Index lanes, auto is_free) {
    const Index m = q_ + 1;
    const double* const latent = sums_.latent + k * m * m;
    const P damping = P::all(kDamping * latent[m * m - 1] + 1e-100);
    for (Index a = 0, at = 0; a < m; ++a) {
      for (Index b = 0; b <= a; ++b, ++at) {
        moments_[at] = sums_.seen ? P::load(sums_.seen + (k * triangle(m) + at) * d_ + j, lanes)
                                  : P::all(latent[a * m + b]);
        root_[at] = a == b ? moments_[at] + damping : is_free(a) && is_free(b) ? moments_[at] : P{};
      }
    }
    lane_cholesky(root_.data(), m, damping);
    factorised_ = k;
  }

  const LowRankModel& model_;
  const LowRankSums<const double>& sums_;
  const bool* free_;
  const LowRankUpdate& out_;
  Index q_, d_, factorised_ = -1;
  Buffer<P> moments_, root_, coefficients_, cross_, step_;
};

}  // namespace

void low_rank_update(const LowRankModel& model, const LowRankSums<const double>& sums,
                     const bool* free, const LowRankUpdate& out) {
  const Index d = model.n_features, n_packs = ceil_div(d, P::size);
  const double m = double(model.n_factors + 1), cost = 8 * m * m * (8 + (sums.seen ? m / 3 : 0));
  parallel_for(Blocks(model.n_components * n_packs, 1, cost), [&] {
    return [&, regress = Regression(model, sums, free, out)](Index task, Index) mutable {
      const Index j = task % n_packs * P::size;
      regress(task / n_packs, j, std::min<Index>(P::size, d - j));
    };
  });
}

}  // namespace latentx
