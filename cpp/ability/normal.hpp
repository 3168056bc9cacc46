// A standard normal variable that is known to lie in a range, right far into the tails.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace latentx {

inline constexpr double kLogRootTwoPi = 0.9189385332046728;

inline double normal_cdf(double t) { return 0.5 * std::erfc(-t / std::numbers::sqrt2); }

// The mean is `shift`, the variance is 1 − `narrowing`, and the range has that log probability.
struct Truncated {
  double shift, narrowing, log_chance;
};

// Above −t.
template <bool kWithChance = true>
Truncated above(double t) {
  if (t > -20) {
    const double chance = normal_cdf(t), v = std::exp(-t * t / 2 - kLogRootTwoPi) / chance;
    return {v, v * (v + t),
            !kWithChance ? 0
            : t < 5      ? std::log(chance)
                         : std::log1p(-normal_cdf(-t))};
  }
  // Laplace's continued fraction for φ / Φ, less its first term.
  double excess = 0;
  for (int n = 12; n > 0; --n) excess = n / (excess - t);
  const double v = excess - t;
  return {v, v * excess, -t * t / 2 - kLogRootTwoPi - std::log(v)};
}

// Within `margin` of −t.
inline Truncated within(double t, double margin) {
  const double size = std::abs(t), high = std::min(margin - size, 30.0), low = -margin - size;
  if (margin * (1 + size) < 1e-4)
    return {-t, 1 - margin * margin / 3, std::log(2 * margin + 1e-300) - t * t / 2 - kLogRootTwoPi};
  // In units of the density at the nearer end.
  const double ratio = std::exp(-2 * margin * size);
  const double mass = 1 / above<false>(high).shift - ratio / above<false>(low).shift;
  const double v = (ratio - 1) / mass;
  return {t < 0 ? -v : v, std::min(v * v + (high - ratio * low) / mass, 1.0),
          std::log(mass) - high * high / 2 - kLogRootTwoPi};
}

}  // namespace latentx
