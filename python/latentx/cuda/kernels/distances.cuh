// Differences between 32 rows and GROUP points, taken directly. A lane reads CELLS at a time.
#include "rows.cuh"

// The length of a point, with the zeros that pad it.
constexpr int kLength = round_up(WIDTH, 4 * CELLS);

// Calls visit(point, at, cells, coordinates) with this lane's cells of its quad's four rows. Past
// the last of `count` points, it is the last.
template <class Visit>
INLINE void for_differences(const Rows& X, const Tile& tile, const T* points, int count,
                            Visit visit) {
#pragma unroll 1
  for (int first = 0; first < kLength; first += 4 * CELLS) {
    const int j = first + CELLS * place();
    Vector<CELLS> cells[4];
    UNROLL for (int r = 0; r < 4; ++r)
      cells[r] = X.read<CELLS, 4 * CELLS>(tile.rows[r], j);
    UNROLL for (int c = 0; c < GROUP; ++c) {
      const int at = min(c, count - 1) * kLength + j;
      visit(c, at, cells, vector_at<CELLS>(points + at));
    }
  }
}
