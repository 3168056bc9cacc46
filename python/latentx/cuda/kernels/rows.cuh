// A table of any layout. If it is ALIGNED, each row is whole vectors of 16 bytes.
#include "warp.cuh"

template <int N>
struct alignas(N * sizeof(T)) Vector {
  T values[N];
  INLINE T& operator[](int i) { return values[i]; }
  INLINE T operator[](int i) const { return values[i]; }
};

template <int N>
INLINE Vector<N> vector_at(const T* values) {
  return *reinterpret_cast<const Vector<N>*>(values);
}

struct Rows {
  const T* values;
  Index n, d, row_step, column_step;
  // Not 0 if each component has its own copy of the rows, with their holes filled.
  Index copy_step;

  // Past the end, it is the last row.
  INLINE const T* row(Index i) const { return values + min(i, n - 1) * row_step; }

  // N cells from column j on, with zeros past the end.
  template <int N>
  INLINE Vector<N> read(const T* row, int j) const {
    Vector<N> cells = {};
    if (ALIGNED) {
      if (j < int(d)) cells = vector_at<N>(row + j);
    } else {
      UNROLL for (int v = 0; v < N; ++v)
        if (j + v < int(d)) cells[v] = row[(j + v) * column_step];
    }
    return cells;
  }
};

// Of 32 rows, a quad reads four, and `quad_sums` then leaves each lane with one.
struct Tile {
  const T* rows[4];
  Index own;

  INLINE Tile(const Rows& X, Index first) : own(first + quad() + 8 * place()) {
    UNROLL for (int r = 0; r < 4; ++r)
      rows[r] = X.row(first + quad() + 8 * r);
  }
};

INLINE double weight_of(const double* weights, Index i) { return weights ? weights[i] : 1.0; }
