// A table of WIDTH columns, in any layout. One that is PLAIN has its cells in order from an address
// that suits vectors.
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

constexpr int round_up(int count, int multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

struct Rows {
  const T* values;
  Index n, row_step, column_step;
  // Not 0 if each component has its own copy of the rows, with their holes filled.
  Index copy_step;

  INLINE const T* real_row(int i) const { return values + i * (PLAIN ? WIDTH : row_step); }
  // Past the end, it is the last row.
  INLINE const T* row(int i) const { return real_row(min(i, int(n) - 1)); }
  INLINE T cell(const T* row, int j) const { return row[PLAIN ? j : j * column_step]; }

  // N cells from column j on, in a block of kBlock columns. Those past the end are 0.
  template <int N, int kBlock>
  INLINE Vector<N> read(const T* row, int j) const {
    if (PLAIN && WIDTH % N == 0)
      return WIDTH % kBlock == 0 || j < WIDTH ? vector_at<N>(row + j) : Vector<N>{};
    Vector<N> cells;
    UNROLL for (int v = 0; v < N; ++v)
      cells[v] = WIDTH % kBlock == 0 || j + v < WIDTH ? cell(row, j + v) : 0;
    return cells;
  }
};

// Of 32 rows, a quad reads four, and `quad_sums` then leaves each lane with one.
struct Tile {
  const T* rows[4];
  int own;

  INLINE Tile(const Rows& X, int first) : own(first + quad() + 8 * place()) {
    UNROLL for (int r = 0; r < 4; ++r)
      rows[r] = X.row(first + quad() + 8 * r);
  }
};

INLINE double weight_of(const double* weights, Index i) { return weights ? weights[i] : 1.0; }
