// Differences between 32 rows and GROUP points, taken directly. A lane reads CELLS at a time.
#include "rows.cuh"

// Calls visit(point, j, cells, coordinates) with this lane's cells of its quad's four rows, from
// column j on. The points have rows of `width` numbers; past the last of `count`, it is the last.
template <class Visit>
INLINE void for_differences(const Rows& X, const Tile& tile, const T* points, int count, int width,
                            Visit visit) {
  for (int j = CELLS * place(); j < width; j += 4 * CELLS) {
    Vector<CELLS> cells[4];
    UNROLL for (int r = 0; r < 4; ++r)
      cells[r] = X.read<CELLS>(tile.rows[r], j);
    UNROLL for (int c = 0; c < GROUP; ++c) {
      const int at = min(c, count - 1) * width + j;
      visit(c, at, cells, vector_at<CELLS>(points + at));
    }
  }
}
