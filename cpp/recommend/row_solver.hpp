// What the dense and the sparse half-step share: the order of the rows, and conjugate gradients.
#pragma once

#include "core/parallel.hpp"
#include "recommend/half_step.hpp"

namespace latentx {

// Calls worker(row) on each row. Runs of rows cost about the same, and those that one long row
// makes dearer go first, so that no thread is left alone with one at the end.
template <class T, class MakeWorker>
void for_rows(const Ratings<T>& ratings, double entry_cost, double row_cost,
              MakeWorker make_worker) {
  constexpr double kRunCost = 1e6;
  struct Run {
    double cost;
    Index begin, end;
  };
  std::vector<Run> runs;
  double total = 0;
  for (Index begin = 0, end = 0; begin < ratings.n_rows; begin = end) {
    double cost = 0;
    for (; end < ratings.n_rows && cost < kRunCost; ++end)
      cost += entry_cost * double(ratings.starts[end + 1] - ratings.starts[end]) + row_cost;
    runs.push_back({cost, begin, end});
    total += cost;
  }
  std::stable_partition(runs.begin(), runs.end(), [](Run run) { return run.cost > 8 * kRunCost; });
  std::atomic<std::size_t> next{0};
  run_team(total > 4 * kRunCost ? std::max(thread_count(), 1) : 1, [&] {
    auto worker = make_worker();
    for (std::size_t at; (at = next++) < runs.size();) {
      checkpoint();
      for (Index row = runs[at].begin; row < runs[at].end; ++row) worker(row);
    }
  });
}

// Preconditioned conjugate gradients on vectors of whole packs.
template <class T>
struct ConjugateGradients {
  using P = Pack<T>;

  void resize(Index n_packs) {
    for (Buffer<P>* vector : {&x, &residual, &inverse_diagonal, &direction_, &image_})
      vector->assign(n_packs, P{});
  }

  // From x and its residual b − A x, where apply(v, out) sets out = A v. Entries whose inverse
  // diagonal is 0 are held. Returns how much xᵀ A x − 2 bᵀ x fell.
  template <class Apply>
  double solve(Effort effort, Apply&& apply) {
    const Index n = Index(x.size());
    P sum{};
    for (Index j = 0; j < n; ++j) {
      direction_[j] = residual[j] * inverse_diagonal[j];
      sum = fma(direction_[j], residual[j], sum);
    }
    double size = sum.sum(), fall = 0;
    const double factor = std::max<double>(effort.tolerance, std::numeric_limits<T>::epsilon());
    const double enough = std::max(size * factor * factor, 1e4 * std::numeric_limits<T>::min());
    for (Index step = 0; step < effort.n_steps && size > enough; ++step) {
      if (step % 16 == 15) checkpoint();
      apply(direction_.data(), image_.data());
      sum = P{};
      for (Index j = 0; j < n; ++j) sum = fma(direction_[j], image_[j], sum);
      const double curvature = sum.sum();
      if (!(curvature > 0)) break;
      const P length = P::all(T(size / curvature));
      fall += size * size / curvature;
      sum = P{};
      for (Index j = 0; j < n; ++j) {
        x[j] = fma(length, direction_[j], x[j]);
        residual[j] = residual[j] - length * image_[j];
        sum = fma(residual[j] * inverse_diagonal[j], residual[j], sum);
      }
      const double before = std::exchange(size, sum.sum());
      const P kept = P::all(T(size / before));
      for (Index j = 0; j < n; ++j)
        direction_[j] = fma(kept, direction_[j], residual[j] * inverse_diagonal[j]);
    }
    return fall;
  }

  Buffer<P> x, residual, inverse_diagonal;

 private:
  Buffer<P> direction_, image_;
};

}  // namespace latentx
