// Vectorised exp and log.
#pragma once

#include <array>
#include <limits>
#include <numbers>

#include "core/simd.hpp"

namespace latentx {

// The least x whose exp(x) is safely a normal number.
template <class T>
inline constexpr T kLeastExponent =
    T(std::numeric_limits<T>::min_exponent) * std::numbers::ln2_v<T>;

// exp(x) for x <= 0, to about one unit in the last place, and 0 below kLeastExponent. With no
// overflow to handle and no division it is much cheaper than a general exp.
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> exp_nonpositive(Pack<T> x) {
  using P = Pack<T>;
  using Limits = std::numeric_limits<T>;
  using Bits = typename packets::unpacket_traits<typename P::Native>::integer_packet;
  constexpr int kDegree = sizeof(T) == 8 ? 12 : 7;
  constexpr int kMantissa = Limits::digits - 1;
  constexpr auto kTaylor = [] {
    std::array<double, kDegree + 1> c{1.0};
    for (int i = 1; i <= kDegree; ++i) c[i] = c[i - 1] / i;
    return c;
  }();

  // x = n ln 2 + r. Adding `shifter` rounds n to an integer and leaves its biased exponent in the
  // low bits. The leading part of ln 2 is short, so its product with n is exact.
  const P least = P::all(kLeastExponent<T>);
  const P clamped = max(x, least);
  const P shifter = P::all(T(1.5) * T(std::uint64_t(1) << kMantissa) + (Limits::max_exponent - 1));
  const P shifted = fma(clamped, P::all(std::numbers::log2e_v<T>), shifter);
  const P n = shifted - shifter;
  const P r = fma(n, P::all(T(2.1219444005469058277e-4)), fma(n, P::all(T(-0.693359375)), clamped));

  P series = P::all(T(kTaylor[kDegree]));
  LATENTX_UNROLL for (int i = kDegree - 1; i >= 0; --i) {
    series = fma(series, r, P::all(T(kTaylor[i])));
  }
  const P two_to_n{packets::preinterpret<typename P::Native>(
      packets::plogical_shift_left<kMantissa>(packets::preinterpret<Bits>(shifted.v)))};
  return if_less(x, least, P{}, series * two_to_n);
}

template <class T>
EIGEN_ALWAYS_INLINE Pack<T> log(Pack<T> x) {
  return {packets::plog(x.v)};
}

template <class T>
EIGEN_ALWAYS_INLINE Pack<T> log1p(Pack<T> x) {
  return {packets::generic_log1p(x.v)};
}

}  // namespace latentx
