// Greedy k-means++. The GROUP points of a step are the last step's winner, and the candidates.
#include "distances.cuh"

constexpr int kTrials = GROUP - 1;

struct Seeding {
  // For the rows at hand: the number of the first, their weights, and their squared distances to
  // the nearest centre before the last.
  Index first_row;
  const double* weights;
  T* closest;
  Index per_tile, n_tiles;
  // The inertia that each candidate would leave in each tile of the rows, and in all.
  double (*inertias)[kTrials];
  const double* totals;
};

struct Step {
  T* points;
  // The row of each candidate.
  Index* rows;
};

// The squared distances from this lane's row of a tile to `count` points.
INLINE void measure(const Rows& X, const Tile& tile, const T* points, int count,
                    T (&distances)[GROUP]) {
  T squares[GROUP][4] = {};
  for_differences(X, tile, points, count,
                  [&](int c, int, const Vector<CELLS>(&cells)[4], Vector<CELLS> point) {
                    UNROLL for (int e = 0; e < 4 * CELLS; ++e) {
                      const T gap = cells[e / CELLS][e % CELLS] - point[e % CELLS];
                      squares[c][e / CELLS] += gap * gap;
                    }
                  });
  UNROLL for (int c = 0; c < GROUP; ++c)
    distances[c] = quad_sums(squares[c]);
}

KERNEL try_candidates(Rows X, Seeding job, Step step) {
  const Index begin = warp_index() * job.per_tile, end = min(begin + job.per_tile, X.n);
  if (begin >= end) return;
  double inertias[kTrials] = {};
  for (Index first = begin; first < end; first += 32) {
    const Tile tile(X, first);
    const Index i = min(Index(tile.own), end - 1);
    const double weight = tile.own < end ? weight_of(job.weights, i) : 0;
    T closest = tile.own < end ? job.closest[i] : 0, distances[GROUP];
    measure(X, tile, step.points, GROUP, distances);
    if (distances[0] < closest) job.closest[i] = closest = distances[0];
    UNROLL for (int c = 0; c < kTrials; ++c)
      inertias[c] += weight * fmin(closest, distances[1 + c]);
  }
  UNROLL for (int c = 0; c < kTrials; ++c) {
    const double sum = lane_sum(inertias[c]);
    if (lane() == 0) job.inertias[(job.first_row + begin) / job.per_tile][c] = sum;
  }
}

// Walks along masses, 32 at a time, to the one in which their running sum reaches a target. If
// rounding leaves the sum short, it is the last that has any mass.
struct Walk {
  double target;
  Index found = -1;
  // What is left of the target within the mass that was found.
  double rest = 0;

  INLINE bool reaches(Index first, double mass) {
    double sum = mass;
    for (int distance = 1; distance < 32; distance *= 2) {
      const double before = __shfl_up_sync(kWarp, sum, distance);
      if (lane() >= distance) sum += before;
    }
    const unsigned real = __ballot_sync(kWarp, mass > 0);
    const unsigned past = real & __ballot_sync(kWarp, sum >= target);
    if (real) {
      const int at = past ? __ffs(past) - 1 : 31 - __clz(real);
      found = first + at;
      rest = target - __shfl_sync(kWarp, sum - mass, at);
    }
    target -= __shfl_sync(kWarp, sum, 31);
    return past;
  }
};

// Records the winner of a step. Each warp then draws one of the next candidates, if its row is at
// hand. With nothing left to draw, the candidates are the first centre.
KERNEL draw_candidates(Rows X, Seeding job, Step last, Step next, const double* uniforms,
                     Index* chosen, Index k) {
  const int trial = warp_index();
  if (trial >= kTrials) return;
  double least = infinity();
  for (int c = 0; c < kTrials; ++c) least = fmin(least, job.totals[c]);
  int best = 0;
  while (best < kTrials - 1 && !(job.totals[best] <= least * (1 + 1e-13))) ++best;
  const T* const winner = last.points + (1 + best) * kLength;
  if (trial == 0 && lane() == 0 && k >= 0) chosen[k] = last.rows[best];
  for (Index j = lane(); j < kLength && trial == 0; j += 32) next.points[j] = winner[j];
  if (!uniforms) return;

  const Index per_lane = (job.n_tiles + 31) / 32;
  double mass = 0;
#pragma unroll 16
  for (Index t = lane() * per_lane; t < min((lane() + 1) * per_lane, job.n_tiles); ++t)
    mass += job.inertias[t][best];
  Walk lanes{uniforms[trial] * job.totals[best]};
  lanes.reaches(0, mass);
  T* const candidate = next.points + (1 + trial) * kLength;
  if (lanes.found < 0) {
    for (Index j = lane(); j < kLength; j += 32) candidate[j] = winner[j];
    if (lane() == 0) next.rows[trial] = k > 0 ? chosen[0] : last.rows[best];
    return;
  }
  Walk tiles{lanes.rest};
  const Index last_tile = min((lanes.found + 1) * per_lane, job.n_tiles);
  for (Index t = lanes.found * per_lane; t < last_tile; t += 32)
    if (tiles.reaches(t, t + lane() < last_tile ? job.inertias[t + lane()][best] : 0)) break;

  const Index begin = tiles.found * job.per_tile - job.first_row;
  if (begin < 0 || begin >= X.n) return;
  Walk rows{tiles.rest};
  for (Index first = begin; first < min(begin + job.per_tile, X.n); first += 32) {
    T distances[GROUP];
    measure(X, Tile(X, first), winner, 1, distances);
    const T distance = __shfl_sync(kWarp, distances[0], lane() % 8 * 4 + lane() / 8);
    const Index i = first + lane();
    if (rows.reaches(first,
                     i < X.n ? weight_of(job.weights, i) * fmin(job.closest[i], distance) : 0))
      break;
  }
  const Index row = max(rows.found, begin);
  for (Index j = lane(); j < kLength; j += 32) candidate[j] = j < WIDTH ? X.cell(X.row(row), j) : 0;
  if (lane() == 0) next.rows[trial] = job.first_row + row;
}
