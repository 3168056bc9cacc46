// Gamma-distributed numbers of scale 1, many at a time.
#pragma once

#include <cmath>

#include "core/random.hpp"
#include "core/tile.hpp"

namespace latentx {

// One thread's scratch. Draws below about 1e-300 are raised to that.
class GammaDraws {
  using P = Pack<double>;

 public:
  // Queues a draw that finish() will add to *target.
  void add(double shape, double* target) { shapes_.push_back(shape), targets_.push_back(target); }

  // Marsaglia and Tsang (2000), in rounds over those still rejected. A shape a below 1 is drawn as
  // Gamma(a + 1) U^(1/a).
  void finish(std::uint64_t seed) {
    for (std::uint64_t round = 0; !shapes_.empty(); round += 2) {
      const Index n = Index(shapes_.size()), padded = round_up(n, P::size);
      shapes_.resize(padded, 1.0), first_.resize(padded), second_.resize(padded);
      fill_normal(bits_at(seed, round), 0, padded, first_.data());
      const std::uint64_t stream = bits_at(seed, round + 1);
      for (Index i = 0; i < padded; ++i) second_[i] = uniform_at(stream, i);
      for (Index i = 0; i < padded; i += P::size) {
        const P a = P::load(&shapes_[i]), x = P::load(&first_[i]), one = P::all(1);
        const P d = if_less(a, one, a + one, a) - P::all(1. / 3);
        const P root = max(one + x / sqrt(P::all(9) * d), P::all(1e-50)), v = root * root * root;
        const P bar = fma(P::all(0.5) * x, x, d * (one - v + log(v)));
        if_less(log(P::load(&second_[i])), bar, d * v, P{}).store(&first_[i]);
      }
      Index left = 0;
      for (Index i = 0; i < n; ++i) {
        if (first_[i] == 0) {
          shapes_[left] = shapes_[i], targets_[left++] = targets_[i];
        } else {
          *targets_[i] +=
              first_[i] * (shapes_[i] < 1 ? root_of(uniform_at(stream, ~i), shapes_[i]) : 1);
        }
      }
      shapes_.resize(left), targets_.resize(left);
    }
  }

  // Fills `out` with draws of one shape, some of which wait for finish().
  void fill(double shape, std::uint64_t seed, Index count, double* out) {
    if (shape > 0.5) {
      for (Index i = 0; i < count; ++i) out[i] = 0, add(shape, out + i);
      return;
    }
    // Ahrens and Dieter (1974): with u uniform on (0, 1 + a/e), nearly always x = u^(1/a).
    const double reach = 1 + shape / std::numbers::e;
    const Index padded = round_up(count, P::size);
    first_.resize(padded), second_.resize(padded);
    double *const first = first_.data(), *const second = second_.data();
    for (Index i = 0; i < padded; ++i) {
      const std::uint64_t bits = bits_at(seed, i);
      first[i] = reach * as_uniform(bits), second[i] = as_uniform(std::rotl(bits, 32));
    }
    doubtful_.resize(padded);
    const Index n_doubtful = list_rows<double>(
        count,
        [&](Index i) LATENTX_INLINE {
          const P power = min(log(P::load(first + i)) * P::all(1 / shape), P{});
          const P x = exp_nonpositive(max(power, P::all(kLeastLog)));
          x.store(out + i, std::min(kLanes<double>, count - i));
          return less_bits(P::all(1) - x, P::load(second + i));
        },
        doubtful_.data());
    for (Index at = 0; at < n_doubtful; ++at) {
      const Index i = doubtful_[at];
      const bool in_tail = first[i] > 1;
      if (in_tail) out[i] = -std::log((reach - first[i]) / shape);
      if (second[i] > (in_tail ? std::pow(out[i], shape - 1) : std::exp(-out[i])))
        out[i] = 0, add(shape, out + i);
    }
  }

 private:
  static constexpr double kLeastLog = -690;

  static double root_of(double uniform, double shape) {
    return std::exp(std::max(std::log(uniform) / shape, kLeastLog));
  }

  Buffer<double> shapes_, first_, second_;
  std::vector<double*> targets_;
  std::vector<std::int32_t> doubtful_;
};

}  // namespace latentx
