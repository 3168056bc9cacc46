// Products on the tensor cores, to the accuracy of their type.
#include "tensor.cuh"

// A lane's N entries of a factor.
template <class V, int N>
struct alignas(16) Fragment {
  V values[N];
  INLINE void set(int i, V value) { values[i] = value; }
};

// A float is the sum of two numbers of 11 bits and a sign.
template <int N>
struct alignas(16) Fragment<float, N> {
  unsigned high[N], low[N];
  INLINE void set(int i, float value) {
    high[i] = (__float_as_uint(value) + 0x1000) & 0xffffe000;
    low[i] = __float_as_uint(value - __uint_as_float(high[i]));
  }
};

// A right factor, 8 × 8, in the order of the lanes.
template <class V>
using Block = Fragment<V, 2>[32];

// Its sums are cut, so that their error grows with the number of terms.
INLINE void add_cut_product(float (&c)[4], const Fragment<float, 4>& a,
                            const Fragment<float, 2>& b) {
  tensor_add(c, a.low, b.high);
  tensor_add(c, a.high, b.low);
  tensor_add(c, a.high, b.high);
}

INLINE void add_product(float (&c)[4], const Fragment<float, 4>& a, const Fragment<float, 2>& b) {
  float part[4] = {};
  add_cut_product(part, a, b);
  UNROLL for (int i = 0; i < 4; ++i)
    c[i] += part[i];
}

INLINE void add_product(double (&c)[4], const Fragment<double, 4>& a,
                        const Fragment<double, 2>& b) {
  tensor_add(c, a.values, b.values);
}
