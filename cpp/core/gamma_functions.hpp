// Vectorised digamma and log-gamma of numbers from 1e-100 to 1e25. Both move x up to z = x + 10,
// where Stirling's series is right to the last place.
#pragma once

#include "core/exp_log.hpp"

namespace latentx {

class GammaFunctions {
  using P = Pack<double>;

 public:
  EIGEN_ALWAYS_INLINE explicit GammaFunctions(P x) : z(x + P::all(10)) {
    // (x + i)(x + 9 − i) = y + i (9 − i), so the ten factors are five.
    const P y = x * (x + P::all(9));
    P slope = P::all(1);
    rising_ = y;
    LATENTX_UNROLL for (int i = 1; i < 5; ++i) {
      const P factor = y + P::all(i * (9 - i));
      slope = fma(slope, factor, rising_);
      rising_ = rising_ * factor;
    }
    const P both = P::all(1) / (rising_ * z);
    inverse_ = both * rising_;
    const P series =
        in_squares({1. / 12, -1. / 120, 1. / 252, -1. / 240, 1. / 132, -691. / 32760, 1. / 12});
    rest = P{} - fma(inverse_, fma(series, inverse_, P::all(0.5)),
                     slope * fma(x, P::all(2), P::all(9)) * (both * z));
  }

  EIGEN_ALWAYS_INLINE P digamma() const { return log(z) + rest; }

  EIGEN_ALWAYS_INLINE P log_gamma() const {
    const P series = in_squares(
        {1. / 12, -1. / 360, 1. / 1260, -1. / 1680, 1. / 1188, -691. / 360360, 1. / 156});
    return fma(z - P::all(0.5), log(z), fma(series, inverse_, P::all(0.91893853320467274) - z)) -
           log(rising_);
  }

  // ψ(x) = log z + rest, where the rest is negative and rises with x. So exp ψ needs no logarithm.
  P z, rest;

 private:
  EIGEN_ALWAYS_INLINE P in_squares(const double (&terms)[7]) const {
    P sum = P::all(terms[6]);
    LATENTX_UNROLL for (int i = 5; i >= 0; --i)
      sum = fma(sum, inverse_ * inverse_, P::all(terms[i]));
    return sum;
  }

  P rising_, inverse_;
};

// The standard library's lgamma writes a global, so threads must not call it.
inline double log_gamma(double x) {
  return GammaFunctions(Pack<double>::all(x)).log_gamma().first();
}
inline double digamma(double x) { return GammaFunctions(Pack<double>::all(x)).digamma().first(); }

}  // namespace latentx
