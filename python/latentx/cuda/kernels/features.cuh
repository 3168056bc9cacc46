// Sums over rows, by blocks of 8 × OWNED features: OWNED for each quad, whose places are rows.
#include "rows.cuh"

constexpr int kSide = 8 * OWNED, kCells = OWNED % 4 == 0 && sizeof(T) == 4 ? 4 : OWNED % 2 ? 1 : 2;
// A float32 sum takes about this many rows.
constexpr int kRun = 4096;

// A quad's v-th feature. Neighbouring quads read neighbouring vectors.
INLINE int feature(int block, int v, int quad) {
  return block * kSide + v / kCells * 8 * kCells + quad * kCells + v % kCells;
}

INLINE void read_features(const Rows& X, const T* row, int block, T (&cells)[OWNED]) {
  UNROLL for (int first = 0; first < OWNED; first += kCells) {
    const Vector<kCells> read = X.read<kCells, kSide>(row, feature(block, first, quad()));
    UNROLL for (int v = 0; v < kCells; ++v)
      cells[first + v] = read[v];
  }
}
