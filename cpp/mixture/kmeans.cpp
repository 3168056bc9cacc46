// The passes of Lloyd's algorithm, and those that use its result.
#include "mixture/kmeans.hpp"

#include "mixture/kmeans_ledger.hpp"
#include "mixture/kmeans_nearest.hpp"

namespace latentx {
namespace {

// The cost of measuring a row against `n_points`, with that of reading it.
template <class Matrix>
double row_cost(const Matrix& X, Index n_points) {
  return double(n_points + 16) * (X.values_per_row() + 8);
}

// Rows are ranked a strip at a time, so a batch need only bound the copy of a strided one.
template <class Matrix>
Index long_batch(const Matrix& X) {
  return std::clamp<Index>(round_up(Index(65536 / X.values_per_row()), 64), 256, 2048);
}

// Each thread calls make_worker(ledger, batch_size) once, then worker(cursor, page, first_row,
// n_rows) on each batch.
template <class Matrix, class MakeWorker>
Tally keep_ledger(const Matrix& X, const Points& points, double cost, const ClusterSums& out,
                  MakeWorker&& make_worker) {
  using Page = typename Ledger<Matrix>::Page;
  Ledger<Matrix> ledger(X, points, out);
  const Blocks blocks(X.rows, long_batch(X), cost, ledger.page_size());
  Tally total;
  parallel_reduce<Page>(
      blocks,
      [&] {
        return [&, cursor = Cursor<Matrix>(X), worker = make_worker(ledger, blocks.batch())](
                   Index block, Page& page) mutable {
          ledger.open(page);
          blocks.for_batches(block, [&](Index begin, Index count) {
            cursor.seek(begin, count);
            worker(cursor, page, begin, count);
          });
        };
      },
      [&](Page& page) {
        ledger.merge(page);
        total.inertia += std::exchange(page.tally.inertia, 0);
        total.n_rows += std::exchange(page.tally.n_rows, 0);
      });
  ledger.close();
  if (!std::isfinite(total.inertia)) throw NotFinite();
  return total;
}

// A row's margin shrinks by at most its own centre's drift plus the largest other, rounded up.
std::vector<float> margin_losses(const double* drifts, Index n_clusters) {
  const Index fastest = std::max_element(drifts, drifts + n_clusters) - drifts;
  double runner_up = 0;
  for (Index k = 0; k < n_clusters; ++k)
    if (k != fastest) runner_up = std::max(runner_up, drifts[k]);
  // Entry 0 is for label −1.
  std::vector<float> losses(n_clusters + 1, std::numeric_limits<float>::infinity());
  for (Index k = 0; k < n_clusters; ++k) {
    const double loss = drifts[k] + (k == fastest ? runner_up : drifts[fastest]);
    if (loss < 1e38) losses[k + 1] = float(loss * (1 + 1e-6)) + std::numeric_limits<float>::min();
  }
  return losses;
}

// Ages the margins of a batch, and chooses the rows whose label they no longer prove.
void choose_unproved(const std::int32_t* __restrict labels, float* __restrict margins, Index count,
                     const float* __restrict losses, Query& query) {
  using F = Pack<float>;
  for (Index i = 0; i < count; ++i) margins[i] = margins[i] * (1 - 2e-7f) - losses[labels[i] + 1];
  const auto unproved = [&](Index i) {
    const F margin = F::load(margins + i, std::min<Index>(F::size, count - i));
    return ~less_bits(F{}, margin) & ((1u << F::size) - 1);
  };
  query.count = list_rows<float>(count, unproved, query.rows.data());
}

// The rows of a batch that changed cluster.
struct Moves {
  explicit Moves(Index batch) : rows(batch), from(batch), to(batch), changed(batch + 64) {}

  // Stores a query's results, and lists the changes, with no branch that depends on a row.
  void record(const Query& query, std::int32_t* __restrict labels, float* __restrict margins) {
    const Index n = query.count;
    const std::int32_t* __restrict const at = query.rows.data();
    const std::int32_t* __restrict const found = query.labels.data();
    float* __restrict const flags = changed.data();
    for (Index m = 0; m < n; ++m) flags[m] = labels[at[m]] != found[m];
    const float* const leads = query.margins.data();
    for (Index m = 0; m < n && margins; ++m) margins[at[m]] = leads[m];
    count = list_rows<float>(
        n, [=](Index m) { return less_bits(Pack<float>{}, Pack<float>::load(flags + m)); },
        rows.data());
    for (Index c = 0; c < count; ++c) {
      to[c] = found[rows[c]];
      rows[c] = at[rows[c]];
      from[c] = std::exchange(labels[rows[c]], to[c]);
    }
  }

  Index count = 0;
  std::vector<std::int32_t> rows, from, to;
  std::vector<float> changed;
};

template <class Matrix>
Tally assign(const Matrix& X, Weights weights, const Centers& centers, std::int32_t* labels,
             Bounds bounds, const ClusterSums& out) {
  const Points points(X, centers);
  const Nearest<Matrix> nearest(X, points);
  const std::vector<float> losses =
      bounds.margins ? margin_losses(bounds.drifts, centers.count) : std::vector<float>();
  const double cost = row_cost(X, centers.count) / 2;
  return keep_ledger(X, points, cost, out, [&](const Ledger<Matrix>& ledger, Index batch) {
    return [&, rank = typename Nearest<Matrix>::Worker(nearest, batch), query = Query(batch),
            moves = Moves(batch)](Cursor<Matrix>& cursor, auto& page, Index begin,
                                  Index count) mutable {
      float* const margins = bounds.margins ? bounds.margins + begin : nullptr;
      if (margins) {
        choose_unproved(labels + begin, margins, count, losses.data(), query);
      } else {
        query.choose_all(count);
      }
      rank(cursor, query);
      moves.record(query, labels + begin, margins);
      const auto entries = [&, rows = moves.rows.data()](const std::int32_t* clusters,
                                                         double sign) {
        return [=](Index m) {
          return Entry{rows[m], clusters[m], clusters[m] < 0 ? 0 : sign * weights[begin + rows[m]]};
        };
      };
      ledger.post(cursor, page, moves.count, entries(moves.to.data(), 1));
      ledger.post(cursor, page, moves.count, entries(moves.from.data(), -1));
      for (Index m = 0; m < moves.count; ++m)
        page.tally.n_rows += weights[begin + moves.rows[m]] > 0;
    };
  });
}

template <class Matrix>
Tally totals(const Matrix& X, Weights weights, const Centers& centers, const std::int32_t* labels,
             const ClusterSums& out) {
  const Points points(X, centers);
  return keep_ledger(X, points, row_cost(X, 1), out, [&](const Ledger<Matrix>& ledger, Index) {
    return [&](Cursor<Matrix>& cursor, auto& page, Index begin, Index count) {
      ledger.post(cursor, page, count,
                  [=](Index i) { return Entry{i, labels[begin + i], weights[begin + i]}; });
      Index n_rows = 0;
      for (Index i = 0; i < count; ++i) n_rows += weights[begin + i] > 0;
      page.tally.n_rows += n_rows;
    };
  });
}

// Writes the nearest centres to `labels`, or, if that is null, returns the inertia.
template <class Matrix>
double predict(const Matrix& X, Weights weights, const Centers& centers, std::int32_t* labels) {
  const Points points(X, centers);
  const Nearest<Matrix> nearest(X, points);
  const Blocks blocks(X.rows, long_batch(X), row_cost(X, centers.count) / 2);
  const Buffer<double> inertia = parallel_sum(blocks, 1, [&] {
    return [&, rank = typename Nearest<Matrix>::Worker(nearest, blocks.batch()),
            cursor = Cursor<Matrix>(X),
            query = Query(blocks.batch())](Index block, double* total) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        cursor.seek(begin, count);
        query.choose_all(count);
        rank(cursor, query);
        if (labels) std::copy_n(query.labels.begin(), count, labels + begin);
        double sum = 0;
        for (Index i = 0; i < count && !labels; ++i)
          sum += weights[begin + i] * cursor.squared_distance(i, points, query.labels[i]);
        *total += sum;
      });
    };
  });
  if (!std::isfinite(inertia[0])) throw NotFinite();
  return inertia[0];
}

template <class Matrix>
void distances(const Matrix& X, const Centers& centers, typename Matrix::Scalar* out) {
  using S = typename AllDistances<Matrix>::Scalar;
  using P = Pack<S>;
  const Index K = centers.count;
  const Points points(X, centers);
  const AllDistances<Matrix> measure(X, points);
  const Blocks blocks(X.rows, kmeans_batch(X, 4 * K), 2 * row_cost(X, K));
  parallel_for(blocks, [&] {
    return [&, cursor = Cursor<Matrix>(X), panel = Panel<S>(K, blocks.batch()),
            unrounded = Buffer<S>()](Index begin, Index count) mutable {
      cursor.seek(begin, count);
      measure(cursor, panel);
      P check{};
      for (Index k = 0; k < K; ++k) {
        for (S* cell = panel[k]; cell < panel[k] + count; cell += P::size) {
          check += P::load(cell) * P{};
          sqrt(P::load(cell)).store(cell);
        }
      }
      if (!std::isfinite(check.sum())) throw NotFinite();
      if constexpr (std::is_same_v<S, typename Matrix::Scalar>) {
        panel.copy_to_rows(count, out + begin * K);
      } else {
        unrounded.resize(count * K);
        panel.copy_to_rows(count, unrounded.data());
        std::copy(unrounded.begin(), unrounded.end(), out + begin * K);
      }
    };
  });
}

template <class Matrix>
std::vector<std::int64_t> farthest(const Matrix& X, Weights weights, const Centers& centers,
                                   const std::int32_t* labels, Index n_wanted) {
  using Ranking = std::vector<std::pair<double, Index>>;  // −distance², row
  const auto shorten = [&](Ranking& ranking) {
    const Index n = std::min(n_wanted, Index(ranking.size()));
    std::partial_sort(ranking.begin(), ranking.begin() + n, ranking.end());
    ranking.resize(n);
  };
  // A row nearer than this is its centre, but for the rounding of a mean.
  std::vector<double> apart(centers.count);
  for (Index k = 0; k < centers.count; ++k) apart[k] = 1e-28 * squared_norm(centers[k], X.cols);

  const Points points(X, centers);
  const Blocks blocks(X.rows, long_batch(X), row_cost(X, 1));
  Ranking best;
  parallel_reduce<Ranking>(
      blocks,
      [&] {
        return [&, cursor = Cursor<Matrix>(X)](Index block, Ranking& ranking) mutable {
          blocks.for_batches(block, [&](Index begin, Index count) {
            cursor.seek(begin, count);
            for (Index row = begin; row < begin + count; ++row) {
              const double distance = cursor.squared_distance(row - begin, points, labels[row]);
              if (weights[row] > 0 && distance > apart[labels[row]])
                ranking.emplace_back(-distance, row);
            }
            shorten(ranking);
          });
        };
      },
      [&](Ranking& ranking) {
        best.insert(best.end(), ranking.begin(), ranking.end());
        ranking.clear();
        shorten(best);
      });
  std::vector<std::int64_t> rows;
  for (const auto& entry : best) rows.push_back(entry.second);
  return rows;
}

}  // namespace

Tally kmeans_assign(const Table& X, Weights weights, const Centers& centers, std::int32_t* labels,
                    Bounds bounds, const ClusterSums& out) {
  return std::visit([&](auto& M) { return assign(M, weights, centers, labels, bounds, out); }, X);
}

Tally kmeans_totals(const Table& X, Weights weights, const Centers& centers,
                    const std::int32_t* labels, const ClusterSums& out) {
  return std::visit([&](auto& M) { return totals(M, weights, centers, labels, out); }, X);
}

Movement kmeans_update(const Centers& centers, const double* masses, const double* residuals,
                       double* moved, double* drifts) {
  const Index d = centers.width;
  Movement total;
  for (Index k = 0; k < centers.count; ++k) {
    const Eigen::Map<const Eigen::VectorXd> from(centers[k], d), residual(residuals + k * d, d);
    Eigen::Map<Eigen::VectorXd> to(moved + k * d, d);
    to = from + residual / (masses[k] > 0 ? masses[k] : std::numeric_limits<double>::infinity());
    const double squared_shift = (to - from).squaredNorm();
    drifts[k] = std::sqrt(squared_shift);
    total.squared_shift += squared_shift;
    total.gain += masses[k] * squared_shift;
  }
  return total;
}

void kmeans_predict(const Table& X, const Centers& centers, std::int32_t* labels) {
  std::visit([&](auto& M) { predict(M, {}, centers, labels); }, X);
}

double kmeans_inertia(const Table& X, Weights weights, const Centers& centers) {
  return std::visit([&](auto& M) { return predict(M, weights, centers, nullptr); }, X);
}

void kmeans_distances(const Table& X, const Centers& centers, std::variant<float*, double*> out) {
  std::visit(
      [&]<class Matrix>(const Matrix& M) {
        distances(M, centers, std::get<typename Matrix::Scalar*>(out));
      },
      X);
}

std::vector<std::int64_t> kmeans_farthest(const Table& X, Weights weights, const Centers& centers,
                                          const std::int32_t* labels, Index count) {
  return std::visit([&](auto& M) { return farthest(M, weights, centers, labels, count); }, X);
}

}  // namespace latentx
