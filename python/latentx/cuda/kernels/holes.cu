// The law of a row's holes M under a Gaussian of precision P: their covariance is P_MM⁻¹, and their
// mean is μ_M − P_MM⁻¹ P_MO (x_O − μ_O). A thread takes one component and one row at a time.
#include "panel.cuh"
#include "rows.cuh"

// Writes each row's number of holes, and its pattern, where those are not null.
KERNEL survey_holes(Rows X, int* counts, unsigned short* patterns, int* most) {
  constexpr unsigned kPrime = 65371;
  const T* const row = X.row(thread_index());
  unsigned count = 0, pattern = 0;
  for (Index j = WIDTH - 1; j >= 0; --j) {
    const bool is_hole = isnan(X.cell(row, j));
    count += is_hole;
    pattern = (2 * pattern + is_hole) % kPrime;
  }
  if (counts && thread_index() < X.n) counts[thread_index()] = count;
  if (patterns && thread_index() < X.n) patterns[thread_index()] = pattern + (count > 0);
  count = __reduce_max_sync(kWarp, count);
  if (most && lane() == 0 && count > 0) atomicMax(most, int(count));
}

struct Conditioning {
  const T* means;
  const double* precisions;
  // 0 if the components share their precision.
  Index precision_step;
  // Each thread has most (most + 5) / 2 numbers, interleaved with those of the others.
  double* scratch;
  Index n_threads, most;
};

class Holes {
 public:
  // Factorises P_MM = L Lᵀ, and keeps the inverses of L's diagonal in its place.
  INLINE Holes(const Rows& X, const Conditioning& job, Index k, Index i)
      : P(job.precisions + k * job.precision_step), job_(job) {
    for (int j = 0; j < WIDTH; ++j)
      if (isnan(X.cell(X.row(i), j))) cell(job.most + count++) = j;
    for (int a = 0; a < count; ++a) {
      for (int b = 0; b <= a; ++b) {
        double sum = P[column(a) * WIDTH + column(b)];
        for (int c = 0; c < b; ++c) sum -= lower(a, c) * lower(b, c);
        // Rounding can take a pivot to 0 where the other features all but determine this one.
        lower(a, b) =
            b < a ? sum * lower(b, b) : rsqrt(max(sum, 1e-16 * P[column(a) * (WIDTH + 1)]));
      }
    }
  }

  INLINE Index column(int a) const { return cell(job_.most + a); }
  INLINE double& lower(int a, int b) const { return cell(2 * job_.most + triangle(a) + b); }
  INLINE double& vector(int a) const { return cell(a); }

  // vector ← P_MM⁻¹ vector, in the entries from `first` on, where those before it are 0.
  INLINE void solve(int first) const {
    for (int a = first; a < count; ++a) {
      double sum = vector(a);
      for (int b = first; b < a; ++b) sum -= lower(a, b) * vector(b);
      vector(a) = sum * lower(a, a);
    }
    for (int a = count - 1; a >= first; --a) {
      double sum = vector(a);
      for (int b = a + 1; b < count; ++b) sum -= lower(b, a) * vector(b);
      vector(a) = sum * lower(a, a);
    }
  }

  const double* const P;
  int count = 0;

 private:
  INLINE double& cell(Index at) const { return job_.scratch[at * job_.n_threads + thread_index()]; }

  const Conditioning& job_;
};

// Writes each component's copy of the rows, and puts the holes' terms of its log density in the
// panel.
KERNEL fill_holes(Rows X, Conditioning job, Rows copies, Panel panel) {
  if (thread_index() >= job.n_threads) return;
  for (Index at = thread_index(); at < panel.n_components * X.n; at += job.n_threads) {
    const Index k = at / X.n, i = at % X.n;
    const Holes holes(X, job, k, i);
    const T *const row = X.row(i), *const mean = job.means + k * WIDTH;
    double term = holes.count * 0.918938533204672742;  // ½ log 2π
    for (int a = 0; a < holes.count; ++a) {
      const double* const precisions = holes.P + holes.column(a) * WIDTH;
      double pull = 0;
      for (int j = 0; j < WIDTH; ++j)
        if (const double x = X.cell(row, j); !isnan(x)) pull += precisions[j] * (mean[j] - x);
      holes.vector(a) = pull;
      term += log(holes.lower(a, a));
    }
    holes.solve(0);
    T* const copy = const_cast<T*>(copies.values) + i * WIDTH + k * copies.copy_step;
    for (int j = 0, a = 0; j < WIDTH; ++j) {
      const T x = X.cell(row, j);
      copy[j] = isnan(x) ? mean[j] + holes.vector(a++) : x;
    }
    panel.at(k, i) = term;
  }
}

// Adds Σ share × P_MM⁻¹ to lower triangles. Whole numbers add up the same in any order, so a term
// goes in as term × units[i] × units[j], and a second word takes 30 bits of its fraction.
KERNEL add_hole_covariances(Rows X, Conditioning job, Panel panel, const double* units,
                          unsigned long long (*sums)[2]) {
  constexpr int kRun = 8;
  const Index n_runs = (X.n + kRun - 1) / kRun;
  if (thread_index() >= job.n_threads) return;
  for (Index at = thread_index(); at < panel.n_components * n_runs; at += job.n_threads) {
    const Index k = at / n_runs, end = min(at % n_runs * kRun + kRun, X.n);
    double share = 0;
    for (Index i = at % n_runs * kRun; i < end; ++i) {
      share += panel.at(k, i);
      bool is_repeated = i + 1 < end;
      for (Index j = 0; j < WIDTH && is_repeated && share > 0; ++j)
        is_repeated = isnan(X.cell(X.row(i), j)) == isnan(X.cell(X.row(i + 1), j));
      if (is_repeated || !(share > 0)) continue;

      const Holes holes(X, job, k, i);
      for (int b = 0; b < holes.count; ++b) {
        for (int a = b; a < holes.count; ++a) holes.vector(a) = a == b;
        holes.solve(b);
        for (int a = b; a < holes.count; ++a) {
          const Index row = holes.column(a), column = holes.column(b);
          const double term =
              holes.vector(a) * units[k * WIDTH + row] * units[k * WIDTH + column] * share;
          unsigned long long* const sum = sums[k * triangle(WIDTH) + triangle(row) + column];
          atomicAdd(sum, static_cast<unsigned long long>(llrint(term)));
          atomicAdd(sum + 1, static_cast<unsigned long long>(llrint((term - rint(term)) * 0x1p30)));
        }
      }
      share = 0;
    }
  }
}

// X with Σ_k share × E[x | k] in its holes. `expected` has each component's copy of the rows, or
// its mean for every row.
KERNEL impute(Rows X, Rows expected, Panel panel, T* out) {
  const Index i = thread_index() / WIDTH, j = thread_index() % WIDTH;
  if (i >= X.n) return;
  double value = X.cell(X.row(i), j);
  if (isnan(value)) {
    value = 0;
    for (Index k = 0; k < panel.n_components; ++k)
      value += panel.at(k, i) * expected.values[k * expected.copy_step + i * expected.row_step + j];
  }
  out[thread_index()] = value;
}
