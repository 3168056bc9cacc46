// Σ r, Σ r e and Σ r e eᵀ, or only its diagonal, with e = x − centre. A warp takes one component,
// one slice of the rows and one block of the matrix, and visits only the rows that have a share.
#include "features.cuh"
#include "panel.cuh"
#include "product.cuh"
#include "queue.cuh"

// Either a PANEL, or the rows' labels and weights; with no labels, one component has them all.
struct Shares {
  T* cells;
  const int* labels;
  const double* weights;
};

struct Job {
  const T* centers;
  Index n_components, per_slice;
  // With HOLES, a hole has these means and variances.
  const T *means, *variances;
  // By slice and component. Only one lane ever adds to a sum, so its atomics are in order.
  double* parts;
};

struct alignas(2 * sizeof(T)) Entry {
  T share;
  int row;
};

// Eight rows: two for each place.
template <int N>
struct Step {
  T shares[2], cells[N][2][OWNED];
};

template <bool IS_DIAGONAL>
INLINE void add_block(Rows X, const Shares& shares, const Job& job, Index k, int I, int J,
                      Queue<Entry>& queue, double* sums) {
  constexpr int N = IS_DIAGONAL ? 1 : 2;
  if (WIDTH <= kSide) I = 0;
  const int blocks[2] = {I, J}, d = WIDTH;
  T center[N][OWNED];
  UNROLL for (int e = 0; e < N * OWNED; ++e) {
    const int j = feature(blocks[e / OWNED], e % OWNED, quad());
    center[e / OWNED][e % OWNED] = j < d ? job.centers[k * d + j] : 0;
  }
  const Panel panel{shares.cells + 32 * k, job.n_components};
  X.values += k * X.copy_step;
  const auto read = [&](int first) {
    Step<N> step;
    UNROLL for (int h = 0; h < 2; ++h) {
      const Entry entry = queue[first + 2 * place() + h];
      step.shares[h] = entry.share;
      UNROLL for (int b = 0; b < N; ++b)
        read_features(X, X.real_row(entry.row), blocks[b], step.cells[b][h]);
    }
    return step;
  };

  double count = 0;
  while (queue.has_more()) {
    T firsts[OWNED] = {}, squares[OWNED] = {}, absent[OWNED] = {};
    T products[(OWNED + 1) / 2][OWNED][4] = {};
    int n_added = 0;
    for (; queue.has_more() && (sizeof(T) == 8 || n_added < kRun); n_added += queue.size()) {
      queue.refill(queue.size(), [&](int i, bool, Entry& entry) {
        const bool is_own = PANEL || !shares.labels || shares.labels[i] == k;
        entry = {PANEL ? *panel.row(i) : T(weight_of(shares.weights, i)), i};
        return is_own && entry.share != 0;
      });
      if (queue.size() == 0) continue;
      queue.pad({0, queue[0].row});

      Step<N> next = read(0);
#pragma unroll 2
      for (int first = 0; first < queue.size(); first += 8) {
        const Step<N> step = next;
        next = read(first + 8);
        if (IS_DIAGONAL) count += step.shares[0] + step.shares[1];
        Fragment<T, 4> left[(OWNED + 1) / 2];
        Fragment<T, 2> right[OWNED];
        UNROLL for (int e = 0; e < 2 * OWNED; ++e) {
          const int h = e / OWNED, v = e % OWNED;
          const bool is_hole = HOLES && isnan(step.cells[0][h][v]);
          const T residual = is_hole ? 0 : step.cells[0][h][v] - center[0][v];
          const T weighted = step.shares[h] * residual;
          if (IS_DIAGONAL) firsts[v] += weighted;
          if (is_hole) absent[v] += step.shares[h];
          squares[v] += weighted * residual;
          left[v / 2].set(v % 2 + 2 * h, weighted);
          right[v].set(h, step.cells[N - 1][h][v] - center[N - 1][v]);
        }
        UNROLL for (int e = 0; e < MATRIX * OWNED / 2 * OWNED; ++e) {
          const int m = e / OWNED, v = e % OWNED;
          if (!IS_DIAGONAL || v <= 2 * m + 1) add_product(products[m][v], left[m], right[v]);
        }
      }
    }
    if (n_added == 0) break;

    UNROLL for (int v = 0; v < IS_DIAGONAL * OWNED; ++v) {
      const int j = feature(I, v, quad());
      double first = lane_sum(firsts[v], 1, 4), second = MATRIX ? 0 : lane_sum(squares[v], 1, 4);
      const double missing = HOLES ? lane_sum(absent[v], 1, 4) : 0;
      if (place() != 0 || j >= d) continue;
      if (HOLES) {
        const double residual = double(job.means[k * d + j]) - center[0][v];
        first += missing * residual;
        second += missing * (residual * residual + job.variances[k * d + j]);
      }
      atomicAdd(&sums[1 + j], first);
      if (!MATRIX) atomicAdd(&sums[1 + d + j], second);
    }
    UNROLL for (int e = 0; e < MATRIX * 2 * OWNED * OWNED; ++e) {
      const int u = e / (2 * OWNED), v = e / 2 % OWNED;
      const int i = feature(I, u, quad()), j = feature(J, v, 2 * place() + e % 2);
      if (i < d && j < d && (!IS_DIAGONAL || v < u || (v == u && j <= i)))
        atomicAdd(&sums[1 + d + triangle(max(i, j)) + min(i, j)],
                  double(products[u / 2][v][u % 2 * 2 + e % 2]));
    }
  }
  count = lane_sum(count, 1, 4);
  if (IS_DIAGONAL && I == 0 && lane() == 0) sums[0] += count;
}

KERNEL moments(Rows X, Shares shares, Job job) {
  __shared__ Queue<Entry>::Storage storage;
  const Index K = job.n_components, side = (WIDTH + kSide - 1) / kSide;
  const Index n_blocks = MATRIX ? triangle(side) : side, k = warp_index() % K;
  const Index slice = warp_index() / K / n_blocks, begin = slice * job.per_slice;
  if (begin >= X.n) return;
  Queue<Entry> queue(storage, begin, min(begin + job.per_slice, X.n));
  double* const sums =
      job.parts + (slice * K + k) * (1 + WIDTH + (MATRIX ? triangle(WIDTH) : WIDTH));

  int I = 0, J = warp_index() / K % n_blocks;
  if (!MATRIX) I = J;
  while (J > I) J -= ++I;
  if (!MATRIX || WIDTH <= kSide || I == J) {
    add_block<true>(X, shares, job, k, I, J, queue, sums);
  } else {
    add_block<false>(X, shares, job, k, I, J, queue, sums);
  }
}
