#include "core/column_moments.hpp"

#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Sums are taken about a value of each column, so a large offset costs no precision.
template <class T>
void moments_of(const Dense<T>& X, Weights weights, double* means, double* variances,
                double* n_missing) {
  for (Index j = 0; j < X.cols; ++j) {
    Index anchor = 0;
    while (anchor < X.rows && (weights[anchor] == 0 || std::isnan(X(anchor, j)))) ++anchor;
    means[j] = anchor < X.rows ? X(anchor, j) : 0;
  }

  const Index padded = round_up(X.cols, P::size), size = 4 * padded;
  const Index batch = std::clamp<Index>(4096 / X.cols, 16, 512);
  const Blocks blocks(X.rows, batch, 16.0 * double(padded), size);
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, reader = RowReader<T>(X)](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        const Rows<T> rows = reader.read(begin, count);
        constexpr int kPacks = kManyRegisters ? 4 : 2;
        for_packs<double, kPacks>(X.cols, [&]<int V>(Int<V>, Index j, auto lanes) LATENTX_INLINE {
          P centre[V], mass[V] = {}, first[V] = {}, second[V] = {}, holes[V] = {};
          for (int v = 0; v < V; ++v) centre[v] = P::load(means + j + v * P::size, lanes);
          for (Index i = 0; i < count; ++i) {
            const P weight = P::all(weights[begin + i]);
            LATENTX_UNROLL for (int v = 0; v < V; ++v) {
              const P x = P::convert(rows[i] + j + v * P::size, lanes);
              const P residual = if_nan(x, P{}, x - centre[v]), weighted = residual * weight;
              mass[v] = if_nan(x, mass[v], mass[v] + weight);
              holes[v] = if_nan(x, holes[v] + P::all(1), holes[v]);
              first[v] += weighted;
              second[v] = fma(weighted, residual, second[v]);
            }
          }
          for (int v = 0; v < V; ++v) {
            double* const own = sums + j + v * P::size;
            mass[v].add_to(own);
            first[v].add_to(own + padded);
            second[v].add_to(own + 2 * padded);
            holes[v].add_to(own + 3 * padded);
          }
        });
      });
    };
  });
  for (Index j = 0; j < X.cols; ++j) {
    const double shift = total[padded + j] / total[j];
    means[j] += shift;
    variances[j] = std::max(total[2 * padded + j] / total[j] - shift * shift, 0.0);
    n_missing[j] = total[3 * padded + j];
  }
}

template <class T, class I>
void moments_of(const Sparse<T, I>& X, Weights weights, double* means, double* variances,
                double* n_missing) {
  std::fill_n(n_missing, X.cols, 0.0);
  std::fill_n(means, X.cols, 0.0);
  std::fill_n(variances, X.cols, 0.0);
  std::vector<double> stored(X.cols);
  double mass = 0;
  const auto for_cells = [&](auto&& f) {
    for (Index i = 0; i < X.rows; ++i) {
      if (i % 1024 == 0) checkpoint();
      X.for_stored(i, [&, weight = weights[i]](Index j, double x) { f(j, x, weight); });
    }
  };
  for (Index i = 0; i < X.rows; ++i) mass += weights[i];
  for_cells([&](Index j, double x, double weight) {
    means[j] += weight * x;
    stored[j] += weight;
  });
  for (Index j = 0; j < X.cols; ++j) means[j] /= mass;
  for_cells([&](Index j, double x, double weight) {
    variances[j] += weight * (x - means[j]) * (x - means[j]);
  });
  for (Index j = 0; j < X.cols; ++j)
    variances[j] = (variances[j] + (mass - stored[j]) * means[j] * means[j]) / mass;
}

}  // namespace

void column_moments(const Table& X, Weights weights, double* means, double* variances,
                    double* n_missing) {
  std::visit([&](const auto& table) { moments_of(table, weights, means, variances, n_missing); },
             X);
}

}  // namespace latentx
