// Small symmetric positive definite systems, one in each SIMD lane. A matrix is its lower triangle,
// row by row, and a vector is an array of packs.
#pragma once

#include "core/exp_log.hpp"

namespace latentx {

// Two chains, so that one's latency hides behind the other.
template <class T>
EIGEN_ALWAYS_INLINE Pack<T> lane_dot(const Pack<T>* a, const Pack<T>* b, Index n) {
  Pack<T> even{}, odd{};
  for (Index i = 0; i + 1 < n; i += 2)
    even = fma(a[i], b[i], even), odd = fma(a[i + 1], b[i + 1], odd);
  return n % 2 ? fma(a[n - 1], b[n - 1], even + odd) : even + odd;
}

// Overwrites M with L, where L Lᵀ = M, holding 1 / L_ii on the diagonal. Pivots that rounding has
// taken below `least` are raised to it.
template <class T>
void lane_cholesky(Pack<T>* M, Index n, Pack<T> least) {
  using P = Pack<T>;
  // By columns, whose entries do not wait for each other.
  for (Index j = 0; j < n; ++j) {
    P* const pivot_row = M + triangle(j);
    const P pivot = max(pivot_row[j] - lane_dot(pivot_row, pivot_row, j), least);
    const P inverse = pivot_row[j] = P::all(1) / sqrt(pivot);
    for (Index i = j + 1; i < n; ++i) {
      P* const row = M + triangle(i);
      row[j] = (row[j] - lane_dot(row, pivot_row, j)) * inverse;
    }
  }
}

// log |M|, from its factor.
template <class T>
Pack<T> lane_log_determinant(const Pack<T>* L, Index n) {
  Pack<T> sum{};
  for (Index first = 0; first < n; first += 4) {
    Pack<T> product = Pack<T>::all(1);
    for (Index i = first; i < std::min(first + 4, n); ++i) product = product * L[triangle(i) + i];
    sum += log(product);
  }
  return sum * Pack<T>::all(-2);
}

// b ← L⁻¹ b
template <class T>
void lane_forward(const Pack<T>* L, Index n, Pack<T>* b) {
  for (Index i = 0; i < n; ++i)
    b[i] = (b[i] - lane_dot(L + triangle(i), b, i)) * L[triangle(i) + i];
}

// b ← L⁻ᵀ b
template <class T>
void lane_backward(const Pack<T>* L, Index n, Pack<T>* b) {
  for (Index i = n - 1; i >= 0; --i) {
    const Pack<T>* const row = L + triangle(i);
    const Pack<T> solved = b[i] = b[i] * row[i];
    for (Index j = 0; j < i; ++j) b[j] = b[j] - row[j] * solved;
  }
}

// Overwrites the factor with M⁻¹. `scratch` holds n × n packs.
template <class T>
void lane_inverse(Pack<T>* L, Index n, Pack<T>* scratch) {
  // Row j of the scratch is column j of L⁻¹, from its diagonal on.
  for (Index i = 0; i < n; ++i) {
    const Pack<T>* const row = L + triangle(i);
    const Pack<T> negated = Pack<T>{} - row[i];
    for (Index j = 0; j < i; ++j)
      scratch[j * n + i] = lane_dot(row + j, scratch + j * n + j, i - j) * negated;
    scratch[i * n + i] = row[i];
  }
  for (Index i = 0; i < n; ++i)
    for (Index j = 0; j <= i; ++j)
      L[triangle(i) + j] = lane_dot(scratch + i * n + i, scratch + j * n + i, n - i);
}

// Between packs and `n` rows of values that lie `stride` apart.
template <class T>
void load_lanes(const T* values, Index stride, Index n, Pack<T>* packs, Index lanes = kLanes<T>) {
  for (Index i = 0; i < n; ++i) packs[i] = Pack<T>::load(values + i * stride, lanes);
}

template <class T>
void store_lanes(const Pack<T>* packs, Index n, T* values, Index stride, Index lanes = kLanes<T>) {
  for (Index i = 0; i < n; ++i) packs[i].store(values + i * stride, lanes);
}

}  // namespace latentx
