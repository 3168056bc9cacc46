// Each row's nearest centre. The tensor cores rank SPAN blocks of 8 centres at a time in float32,
// by |c|² / 2 − x·c about a common origin. A row whose winner that does not prove is measured
// directly in float64.
#include "product.cuh"
#include "queue.cuh"
#include "rows.cuh"

constexpr int kBlocks = (WIDTH + 7) / 8;
// A rank is wrong by less than this share of |x|² + |c|².
constexpr float kDoubt = (6 * kBlocks + 8) * 0x1p-23f;

struct Centers {
  const double* points;
  Index count;
  // x and c are (row − origin) × scale. The origin has zeros up to a whole block.
  const T* origin;
  const double* scale;
  // −c, by block of centres and block of features; and the least that |c|² / 2 can be.
  Block<float>* blocks;
  float* halves;
  // The centres by feature.
  double* transposed;
};

// A warp takes 8 centres. Those past the last can never win.
KERNEL arrange_centers(Centers centers, Index n_padded) {
  constexpr int d = WIDTH;
  const Index k = 8 * warp_index() + quad();
  if (k >= n_padded) return;
  double norm = 0;
  for (Index block = 0; block < kBlocks; ++block) {
    Fragment<float, 2> entries;
    UNROLL for (int v = 0; v < 2; ++v) {
      const Index j = 8 * block + 2 * place() + v;
      double c = 0;
      if (k < centers.count && j < d) {
        centers.transposed[j * centers.count + k] = centers.points[k * d + j];
        c = (centers.points[k * d + j] - centers.origin[j]) * *centers.scale;
      }
      entries.set(v, -c);
      norm += c * c;
    }
    centers.blocks[warp_index() * kBlocks + block][lane()] = entries;
  }
  norm = lane_sum(norm, 1, 4);
  if (place() == 0) centers.halves[k] = k < centers.count ? norm * (0.5 - kDoubt) : infinity();
}

// The two least values so far, and whose the least is.
template <class V>
struct Ranking {
  V best = infinity(), second = infinity();
  int label = 0;

  INLINE void add(V value, int k) {
    second = fmin(second, fmax(best, value));
    if (value < best) label = k;
    best = fmin(best, value);
  }

  INLINE void merge_lanes(int end) {
    UNROLL for (int distance = 1; distance < end; distance *= 2) {
      const V other = across(best, distance);
      const int theirs = across(label, distance);
      second = fmin(second, across(second, distance));
      if (other == best) label = min(label, theirs);
      add(other, theirs);
    }
  }
};

// The whole warp measures one row.
INLINE Ranking<double> measure(const Rows& X, const Centers& centers, Index i) {
  Ranking<double> ranking;
  for (int k = lane(); k < centers.count; k += 32) {
    double sum = 0;
#pragma unroll 4
    for (int j = 0; j < WIDTH; ++j) {
      const double gap = X.cell(X.row(i), j) - centers.transposed[j * centers.count + k];
      sum += gap * gap;
    }
    ranking.add(sum, k);
  }
  ranking.merge_lanes(32);
  return ranking;
}

struct Labels {
  int* labels;
  // Or null: how much further a row's second centre is than its first, at least; and by label + 1,
  // the most that this can have shrunk. A row whose margin is still positive is not read.
  float* margins;
  const float* losses;
  double* failed;
};

KERNEL nearest(Rows X, Centers centers, Labels out, Index per_warp) {
  __shared__ Queue<int>::Storage storage;
  const Index begin = min(warp_index() * per_warp, X.n);
  Queue<int> queue(storage, begin, min(begin + per_warp, X.n));
  const T scale = *centers.scale;

  for (int used = 0; queue.has_more();) {
    queue.refill(used, [&](int i, bool is_real, int& row) {
      row = i;
      if (!out.margins || !is_real) return true;
      return !((out.margins[i] = __fsub_rd(out.margins[i], __ldg(out.losses + out.labels[i] + 1))) >
               0);
    });
    for (used = 0; used + (queue.has_more() ? 31 : 0) < queue.size(); used += 32) {
      const T* rows[4];
      UNROLL for (int r = 0; r < 4; ++r)
        rows[r] = X.row(queue[min(used + quad() + 8 * r, queue.size() - 1)]);
      Ranking<float> rankings[4];
      float norms[4];

#pragma unroll 1
      for (int first = 0; first < centers.count; first += 8 * SPAN) {
        float ranks[SPAN][2][4];
        UNROLL for (int e = 0; e < 8 * SPAN; ++e)
          ranks[e / 8][e / 4 % 2][e % 4] = centers.halves[first + e / 8 * 8 + 2 * place() + e % 2];
        UNROLL for (int r = 0; r < 4; ++r)
          norms[r] = 0;
        const Block<float>* const blocks = centers.blocks + Index(first / 8) * kBlocks;
#pragma unroll 2
        for (int block = 0; block < kBlocks; ++block) {
          const Vector<2> origin = vector_at<2>(centers.origin + 8 * block + 2 * place());
          Fragment<float, 4> cells[2];
          UNROLL for (int r = 0; r < 4; ++r) {
            const Vector<2> read = X.read<2, 8>(rows[r], 8 * block + 2 * place());
            UNROLL for (int v = 0; v < 2; ++v) {
              const float x = (read[v] - origin[v]) * scale;
              cells[r / 2].set(r % 2 + 2 * v, x);
              norms[r] += x * x;
            }
          }
          UNROLL for (int s = 0; s < SPAN; ++s) {
            const Fragment<float, 2> entries = blocks[s * kBlocks + block][lane()];
            add_cut_product(ranks[s][0], cells[0], entries);
            add_cut_product(ranks[s][1], cells[1], entries);
          }
        }
        // Labels count from this lane's first centre of the span, which makes them constants.
        UNROLL for (int e = 0; e < 8 * SPAN; ++e)
          rankings[e / 2 % 4].add(ranks[e / 8][e / 4 % 2][e % 4], e / 8 * 8 + e % 2);
        UNROLL for (int r = 0; r < 4; ++r)
          rankings[r].label -= 8 * SPAN;
      }

      Ranking<float> own;
      UNROLL for (int r = 0; r < 4; ++r) {
        rankings[r].label += round_up(centers.count, 8 * SPAN) + 2 * place();
        rankings[r].merge_lanes(4);
        if (r == place()) own = rankings[r];
      }
      const float norm = quad_sums(norms), slack = 4 * kDoubt * norm + 1e-30f;
      const float most = norm + 2 * own.best + 10 * kDoubt * centers.halves[own.label] + slack;
      const float least = norm + 2 * own.second - slack;
      double margin = (sqrtf(least) * (1 - 2e-7f) - sqrtf(most) * (1 + 2e-7f)) / double(scale);

      const int at = used + quad() + 8 * place(), row = queue[min(at, queue.size() - 1)];
      const bool is_real = at < queue.size();
      for (unsigned open = __ballot_sync(kWarp, is_real && !(least > most)); open;
           open &= open - 1) {
        const int asker = __ffs(open) - 1;
        const Ranking<double> exact = measure(X, centers, __shfl_sync(kWarp, row, asker));
        if (lane() != asker) continue;
        if (!isfinite(exact.best)) *out.failed = exact.best;
        own.label = exact.label;
        margin = 0;
      }
      if (is_real) out.labels[row] = own.label;
      if (is_real && out.margins) out.margins[row] = __double2float_rd(margin);
    }
  }
}
