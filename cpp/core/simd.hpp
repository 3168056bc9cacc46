// Pack<T>: one SIMD register of T, over Eigen's packets, so that a kernel is written once for
// every instruction set. The few operations that Eigen does not map to one instruction are here.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

// Register blocks stay in registers only if their loops are unrolled and their lambdas inlined.
#if defined(__GNUC__)
#define LATENTX_UNROLL _Pragma("GCC unroll 32")
#define LATENTX_INLINE __attribute__((always_inline))
#define LATENTX_FLATTEN __attribute__((flatten))
#else
#define LATENTX_UNROLL
#define LATENTX_INLINE
#define LATENTX_FLATTEN
#endif

namespace latentx {

using Index = Eigen::Index;
namespace packets = Eigen::internal;

template <class T>
using Buffer = std::vector<T, Eigen::aligned_allocator<T>>;

template <int N>
using Int = std::integral_constant<int, N>;

// Register blocks are sized for 32 vector registers, or for 16.
#if defined(EIGEN_VECTORIZE_AVX512) || EIGEN_ARCH_ARM64
inline constexpr bool kManyRegisters = true;
#else
inline constexpr bool kManyRegisters = false;
#endif

constexpr Index ceil_div(Index n, Index step) { return (n + step - 1) / step; }
constexpr Index round_up(Index n, Index step) { return ceil_div(n, step) * step; }
constexpr Index triangle(Index n) { return n * (n + 1) / 2; }

// Calls f(Int<n>) for a run-time n in 1..Max, and does nothing for 0.
template <int Max, class F>
EIGEN_ALWAYS_INLINE void with_size(Index n, F&& f) {
  if (n == Max) return f(Int<Max>{});
  if constexpr (Max > 1) with_size<Max - 1>(n, f);
}

// Covers [begin, end) in units of `unit` by calls f(Int<size>, first): groups of Max units while
// they fit, then smaller powers of two. The last unit may reach past `end`.
template <int Max, class F>
EIGEN_ALWAYS_INLINE void for_groups(Index begin, Index end, Index unit, F&& f) {
  for (; begin + (Max - 1) * unit < end; begin += Max * unit) f(Int<Max>{}, begin);
  if constexpr (Max > 1) for_groups<(Max > 4 ? 4 : Max > 2 ? 2 : 1)>(begin, end, unit, f);
}

template <class T>
struct Pack {
  using Native = typename packets::packet_traits<T>::type;
  static constexpr int size = packets::packet_traits<T>::size;
  Native v;

  EIGEN_ALWAYS_INLINE static Pack all(T x) { return {packets::pset1<Native>(x)}; }
  EIGEN_ALWAYS_INLINE static Pack lane_numbers() { return {packets::plset<Native>(0)}; }
  EIGEN_ALWAYS_INLINE static Pack load(const T* p) { return {packets::ploadu<Native>(p)}; }
  EIGEN_ALWAYS_INLINE void store(T* p) const { packets::pstoreu(p, v); }

  // The first n lanes, for 0 <= n <= size; the others are zero and their memory is not touched.
  EIGEN_ALWAYS_INLINE static Pack load(const T* p, Index n) {
    if (n == size) return load(p);
#if defined(EIGEN_VECTORIZE_AVX512)
    return {packets::ploadu<Native>(p, (1u << n) - 1)};
#elif defined(EIGEN_VECTORIZE_AVX)
    return {packets::ploaduSegment<Native>(p, 0, n)};
#else
    T lanes[size];
    for (int i = 0; i < size; ++i) lanes[i] = i < n ? p[i] : T(0);
    return load(lanes);
#endif
  }

  EIGEN_ALWAYS_INLINE void store(T* p, Index n) const {
    if (n == size) return store(p);
#if defined(EIGEN_VECTORIZE_AVX512)
    packets::pstoreu(p, v, (1u << n) - 1);
#else
    T lanes[size];
    store(lanes);
    for (int i = 0; i < size - 1; ++i)
      if (i < n) p[i] = lanes[i];
#endif
  }

  // As load(p, n), from values of either precision.
  template <class From>
  EIGEN_ALWAYS_INLINE static Pack convert(const From* p, Index n) {
    using Source = Pack<From>;
    if constexpr (std::is_same_v<From, T>) {
      return load(p, n);
    } else {
      static_assert(sizeof(From) < sizeof(T));
#if defined(EIGEN_VECTORIZE_AVX)
      if (n == size) {
        using Half = typename packets::packet_traits<From>::half;
        return {packets::pcast<Half, Native>(packets::ploadu<Half>(p))};
      }
#endif
      return {packets::pcast<typename Source::Native, Native>(Source::load(p, n).v)};
    }
  }

  // Adds the lanes to as many float64 sums.
  EIGEN_ALWAYS_INLINE void add_to(double* sums) const {
    T lanes[size];
    store(lanes);
    LATENTX_UNROLL for (int i = 0; i < size; i += Pack<double>::size) {
      (Pack<double>::load(sums + i) + Pack<double>::convert(lanes + i, Pack<double>::size))
          .store(sums + i);
    }
  }

  EIGEN_ALWAYS_INLINE T sum() const { return packets::predux(v); }
  EIGEN_ALWAYS_INLINE T greatest() const { return packets::predux_max(v); }
  EIGEN_ALWAYS_INLINE T first() const { return packets::pfirst(v); }

  EIGEN_ALWAYS_INLINE friend Pack operator+(Pack a, Pack b) { return {packets::padd(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack operator-(Pack a, Pack b) { return {packets::psub(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack operator*(Pack a, Pack b) { return {packets::pmul(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack operator/(Pack a, Pack b) { return {packets::pdiv(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE Pack& operator+=(Pack b) { return *this = *this + b; }
  EIGEN_ALWAYS_INLINE friend Pack min(Pack a, Pack b) { return {packets::pmin(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack max(Pack a, Pack b) { return {packets::pmax(a.v, b.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack sqrt(Pack a) { return {packets::psqrt(a.v)}; }
  EIGEN_ALWAYS_INLINE friend Pack fma(Pack a, Pack b, Pack c) {
    return {packets::pmadd(a.v, b.v, c.v)};
  }

  // x where the condition holds and y elsewhere, lane by lane.
  EIGEN_ALWAYS_INLINE friend Pack if_less(Pack a, Pack b, Pack x, Pack y) {
    return blend(compare<true>(a, b), x, y);
  }
  EIGEN_ALWAYS_INLINE friend Pack if_equal(Pack a, Pack b, Pack x, Pack y) {
    return blend(compare<false>(a, b), x, y);
  }
  EIGEN_ALWAYS_INLINE friend Pack if_nan(Pack a, Pack x, Pack y) { return if_equal(a, a, y, x); }

  // x in the first n lanes, and y in the others.
  EIGEN_ALWAYS_INLINE friend Pack first_lanes(Pack x, Index n, Pack y) {
    return if_less(lane_numbers(), all(T(n)), x, y);
  }

  // Bit i is set where the condition holds in lane i.
  EIGEN_ALWAYS_INLINE friend std::uint32_t less_bits(Pack a, Pack b) {
    return bits(compare<true>(a, b));
  }
  EIGEN_ALWAYS_INLINE friend std::uint32_t nan_bits(Pack a) {
    return bits(compare<false>(a, a)) ^ ((1u << size) - 1);
  }

  // A mask of the lanes in which a < b, or a == b.
  template <bool kLess>
  EIGEN_ALWAYS_INLINE static auto compare(Pack a, Pack b) {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (sizeof(T) == 4) {
      return _mm512_cmp_ps_mask(a.v, b.v, kLess ? _CMP_LT_OQ : _CMP_EQ_OQ);
    } else {
      return _mm512_cmp_pd_mask(a.v, b.v, kLess ? _CMP_LT_OQ : _CMP_EQ_OQ);
    }
#else
    return kLess ? packets::pcmp_lt(a.v, b.v) : packets::pcmp_eq(a.v, b.v);
#endif
  }

  EIGEN_ALWAYS_INLINE static Pack blend(auto mask, Pack x, Pack y) {
#if defined(EIGEN_VECTORIZE_AVX512)
    if constexpr (sizeof(T) == 4) {
      return {_mm512_mask_blend_ps(mask, y.v, x.v)};
    } else {
      return {_mm512_mask_blend_pd(mask, y.v, x.v)};
    }
#else
    return {packets::pselect(mask, x.v, y.v)};
#endif
  }

  EIGEN_ALWAYS_INLINE static std::uint32_t bits(auto mask) {
#if defined(EIGEN_VECTORIZE_AVX512)
    return mask;
#elif defined(EIGEN_VECTORIZE_AVX)
    if constexpr (sizeof(T) == 4) {
      return _mm256_movemask_ps(mask);
    } else {
      return _mm256_movemask_pd(mask);
    }
#else
    // A lane that is set reads as NaN.
    T lanes[size];
    Pack{mask}.store(lanes);
    std::uint32_t set = 0;
    for (int i = 0; i < size; ++i) set |= std::uint32_t(lanes[i] != 0) << i;
    return set;
#endif
  }
};

template <class T>
inline constexpr Index kLanes = Pack<T>::size;

// Two packs of float64, rounded into one of float32.
EIGEN_ALWAYS_INLINE Pack<float> narrow(Pack<double> low, Pack<double> high) {
  return {packets::pcast<Pack<double>::Native, Pack<float>::Native>(low.v, high.v)};
}

template <class T>
EIGEN_ALWAYS_INLINE void transpose(Pack<T> (&square)[Pack<T>::size]) {
  packets::PacketBlock<typename Pack<T>::Native, Pack<T>::size> block;
  LATENTX_UNROLL for (int i = 0; i < Pack<T>::size; ++i)
    block.packet[i] = square[i].v;
  packets::ptranspose(block);
  LATENTX_UNROLL for (int i = 0; i < Pack<T>::size; ++i)
    square[i].v = block.packet[i];
}

// Lane i is the sum of pack i of the square at `values`.
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> sums_of(const T* values) {
  using P = Pack<T>;
  P square[P::size];
  LATENTX_UNROLL for (int i = 0; i < P::size; ++i)
    square[i] = P::load(values + i * P::size);
  transpose(square);
  LATENTX_UNROLL for (int half = P::size / 2; half > 0; half /= 2) {
    LATENTX_UNROLL for (int i = 0; i < half; ++i)
      square[i] += square[i + half];
  }
  return square[0];
}

// Covers a row of `width` values by calls f(Int<packs>, first, lanes), where `lanes` is how many
// values each pack holds: a compile-time constant, except in the one ragged pack at the end.
template <class T, int MaxPacks = 1, class F>
EIGEN_ALWAYS_INLINE void for_packs(Index width, F&& f) {
  const Index whole = width / kLanes<T> * kLanes<T>;
  for_groups<MaxPacks>(0, whole, kLanes<T>, [&](auto packs, Index first) LATENTX_INLINE {
    f(packs, first, Int<Pack<T>::size>{});
  });
  if (whole < width) f(Int<1>{}, whole, width - whole);
}

}  // namespace latentx
