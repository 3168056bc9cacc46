// Parameter-expanded EM on a correlation matrix R, with one start in each SIMD lane. With
// M = I + Λ Ψ⁻¹ Λᵀ, β = M⁻¹ Λ Ψ⁻¹, C = β R and L Lᵀ = C βᵀ + M⁻¹, a step is Λ ← L⁻¹ C and
// Ψ ← I − diag(Λᵀ Λ).
#include "core/lane_cholesky.hpp"
#include "core/parallel.hpp"
#include "linear/factors.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
constexpr double kLeastNoise = 1e-4;

// Each feature's k values are adjacent.
struct Climbers {
  Climbers(const Matrix& R, Index k)
      : R(R),
        k(k),
        d(R.rows()),
        loadings(d * k),
        noise(d),
        beta(d * k),
        cross(d * k),
        M(triangle(k)),
        scratch(k * k) {}

  // Sets β, C and the factor of M.
  void expect() {
    std::fill(M.begin(), M.end(), P{});
    for (Index j = 0; j < d; ++j) {
      const P precision = P::all(1) / noise[j];
      for (Index a = 0; a < k; ++a) beta[j * k + a] = loadings[j * k + a] * precision;
      add_outer(&beta[j * k], &loadings[j * k]);
    }
    for (Index a = 0; a < k; ++a) M[triangle(a) + a] += P::all(1);
    lane_cholesky(M.data(), k, P::all(1));
    for (Index j = 0; j < d; ++j) lane_forward(M.data(), k, &beta[j * k]);
    for (Index j = 0; j < d; ++j) lane_backward(M.data(), k, &beta[j * k]);
    const auto values = [](Buffer<P>& packs) { return reinterpret_cast<double*>(packs.data()); };
    multiply(view(R), row_major<double>(values(beta), d, k * P::size), values(cross), k * P::size);
  }

  void maximise() {
    const P one = P::all(1), half = P::all(0.5);
    lane_inverse(M.data(), k, scratch.data());
    for (Index j = 0; j < d; ++j) add_outer(&cross[j * k], &beta[j * k]);
    lane_cholesky(M.data(), k, P::all(1e-100));
    for (Index j = 0; j < d; ++j) lane_forward(M.data(), k, &cross[j * k]);
    for (Index j = 0; j < d; ++j) {
      // EM moves ψ by only own² of the scoring step, and so would crawl toward a boundary.
      const P own = one - lane_dot(&beta[j * k], &loadings[j * k], k), old = noise[j];
      const P plain = one - lane_dot(&cross[j * k], &cross[j * k], k);
      const P boosted = fma(plain - old, max(one, half / (own * own)), old);
      noise[j] = max(min(max(boosted, min(plain, half * old)), max(plain, old + half * old)),
                     P::all(kLeastNoise));
    }
    loadings.swap(cross);
  }

  // Of a row, less the constant. It follows expect().
  P log_likelihood() const {
    P deviance = lane_log_determinant(M.data(), k);
    for (Index j = 0; j < d; ++j)
      deviance +=
          log(noise[j]) + (P::all(1) - lane_dot(&cross[j * k], &loadings[j * k], k)) / noise[j];
    return deviance * P::all(-0.5);
  }

  void add_outer(const P* left, const P* right) {
    P* entry = M.data();
    for (Index a = 0; a < k; ++a)
      for (Index b = 0; b <= a; ++b, ++entry) *entry = fma(left[a], right[b], *entry);
  }

  const Matrix& R;
  Index k, d;
  Buffer<P> loadings, noise, beta, cross, M, scratch;
};

}  // namespace

void screen_factors(const Matrix& R, Index k, Index n_starts, const double* loadings, Index n_steps,
                    double* noise, double* log_likelihoods) {
  const Index d = R.rows();
  parallel_for(Blocks(n_starts, P::size, double(n_steps * d * (k + 2) * (d + 8 * k))), [&] {
    return [&, climbers = Climbers(R, k)](Index first, Index count) mutable {
      load_lanes(loadings + first, n_starts, d * k, climbers.loadings.data(), count);
      load_lanes(noise + first, n_starts, d, climbers.noise.data(), count);
      for (P& variance : climbers.noise) variance = max(variance, P::all(kLeastNoise));
      for (Index step = 0; step <= n_steps; ++step) {
        checkpoint();
        if (step > 0) climbers.maximise();
        climbers.expect();
      }
      climbers.log_likelihood().store(log_likelihoods + first, count);
      store_lanes(climbers.noise.data(), d, noise + first, n_starts, count);
    };
  });
}

}  // namespace latentx
