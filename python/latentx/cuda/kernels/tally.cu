// The sums behind k-means, in float64. A warp takes a slice of the rows, kClusters clusters and
// LANES features, and each lane keeps its own sums in shared memory.
#include "queue.cuh"
#include "rows.cuh"

constexpr int kClusters = 16, kRows = 32 / LANES, kAtOnce = 8;

struct Job {
  const double *weights, *centers;
  Index n_clusters;
  // With `previous`, the sums are the changes from those labels, where −1 is no cluster.
  const int *labels, *previous;
  Index per_slice;
  // By slice: each cluster's Σ w and Σ w (x − c); and each warp's rows and Σ w |x − c|².
  double* parts;
  double (*totals)[2];
};

// A row, and the clusters of this warp that it joins and leaves, or −1.
struct alignas(8) Move {
  int row;
  short to, from;
};

KERNEL tally(Rows X, Job job) {
  __shared__ Queue<Move>::Storage storage;
  __shared__ double all_sums[WARPS][kClusters][32 + kRows];
  const Index n_blocks = (WIDTH + LANES - 1) / LANES;
  const Index n_groups = (job.n_clusters + kClusters - 1) / kClusters;
  const Index slice = warp_index() / n_blocks / n_groups, begin = slice * job.per_slice;
  if (begin >= X.n) return;
  const int first = warp_index() / n_blocks % n_groups * kClusters;
  const int j = warp_index() % n_blocks * LANES + lane() % LANES, mass = 32 + lane() / LANES;
  const bool weighs = j == 0, is_real = j < WIDTH;
  auto& sums = all_sums[threadIdx.x / 32];
  for (int c = 0; c < kClusters; ++c) {
    sums[c][lane()] = 0;
    if (weighs) sums[c][mass] = 0;
  }

  Queue<Move> queue(storage, begin, min(begin + job.per_slice, X.n));
  double inertia = 0;
  int n_rows = 0;
  while (queue.has_more()) {
    queue.refill(queue.size(), [&](int i, bool, Move& move) {
      const auto own = [&](int k) { return unsigned(k - first) < kClusters ? k - first : -1; };
      move = {i, short(own(job.labels[i])), short(job.previous ? own(job.previous[i]) : -1)};
      return move.to != move.from;
    });
    for (int at = lane() / LANES; at < queue.size() && is_real; at += kAtOnce * kRows) {
      Move moves[kAtOnce];
      T cells[kAtOnce];
      double weights[kAtOnce];
      UNROLL for (int s = 0; s < kAtOnce; ++s) {
        moves[s] = queue[min(at + s * kRows, queue.size() - 1)];
        cells[s] = X.cell(X.real_row(moves[s].row), j);
        weights[s] = weight_of(job.weights, moves[s].row);
      }
      const auto add = [&](int c, double x, double weight) {
        const double residual = x - job.centers[(first + c) * WIDTH + j];
        sums[c][lane()] += weight * residual;
        if (weighs) sums[c][mass] += weight;
        inertia += weight * residual * residual;
      };
      UNROLL for (int s = 0; s < kAtOnce; ++s) {
        if (at + s * kRows >= queue.size()) break;
        n_rows += weighs && moves[s].to >= 0 && weights[s] > 0;
        if (moves[s].to >= 0) add(moves[s].to, cells[s], weights[s]);
        if (moves[s].from >= 0) add(moves[s].from, cells[s], -weights[s]);
      }
    }
  }

  for (int c = 0; c < kClusters && first + c < job.n_clusters; ++c) {
    double* const part = job.parts + (slice * job.n_clusters + first + c) * (1 + WIDTH);
    const double sum = lane_sum(sums[c][lane()], LANES);
    const double weight = lane_sum(weighs ? sums[c][mass] : 0, LANES);
    if (lane() < LANES && is_real) atomicAdd(&part[1 + j], sum);
    if (lane() == 0 && weighs) atomicAdd(part, weight);
  }
  const double totals[2] = {double(lane_sum(n_rows)), lane_sum(inertia)};
  if (lane() < 2) job.totals[warp_index()][lane()] += lane() ? totals[1] : totals[0];
}
