// What every kernel shares. A warp does one task, and never waits for another. REAL and the other
// names in capitals are set when a file is compiled.

using Index = long long;
using T = REAL;

#define KERNEL extern "C" __global__ void __launch_bounds__(32 * WARPS)
#define INLINE __device__ __forceinline__
#define UNROLL _Pragma("unroll")

constexpr unsigned kWarp = 0xffffffff;

INLINE double infinity() { return __longlong_as_double(0x7ff0000000000000); }
INLINE Index thread_index() { return Index(blockIdx.x) * 32 * WARPS + threadIdx.x; }
INLINE Index warp_index() { return thread_index() / 32; }
INLINE int lane() { return threadIdx.x % 32; }

// The tensor cores see a warp as 8 quads of 4 lanes.
INLINE int quad() { return lane() / 4; }
INLINE int place() { return lane() % 4; }

template <class V>
INLINE V across(V value, int distance) {
  return __shfl_xor_sync(kWarp, value, distance);
}

// The sum over the lanes whose numbers differ only in the bits from `first` up to `end`.
template <class V>
INLINE V lane_sum(V value, int first = 1, int end = 32) {
  UNROLL for (int distance = first; distance < end; distance *= 2)
    value += across(value, distance);
  return value;
}

// The lane at place p gets its quad's sum of values[p].
template <class V>
INLINE V quad_sums(const V (&values)[4]) {
  const bool odd = place() & 1, late = place() & 2;
  const V low = (odd ? values[1] : values[0]) + across(odd ? values[0] : values[1], 1);
  const V high = (odd ? values[3] : values[2]) + across(odd ? values[2] : values[3], 1);
  return (late ? high : low) + across(late ? low : high, 2);
}

// The rounding of the product is no more than that of the exponent itself.
INLINE float exponential(float x) { return __expf(x); }
INLINE double exponential(double x) { return exp(x); }

INLINE Index triangle(Index i) { return i * (i + 1) / 2; }
