#include "core/column_moments.hpp"

#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

// Sums are taken about a row of the data, so a large offset costs no precision.
template <class T>
void moments_of(const Dense<T>& X, Weights weights, double* means, double* variances) {
  Index anchor = 0;
  while (anchor + 1 < X.rows && weights[anchor] == 0) ++anchor;
  for (Index j = 0; j < X.cols; ++j) means[j] = X(anchor, j);

  const Index padded = round_up(X.cols, P::size), size = 2 * padded + 1;
  const Index batch = std::clamp<Index>(4096 / X.cols, 16, 512);
  const Blocks blocks(X.rows, batch, 16.0 * double(padded), size);
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, reader = RowReader<T>(X)](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        const Rows<T> rows = reader.read(begin, count);
        for_packs<double, 4>(X.cols, [&]<int V>(Int<V>, Index j, auto lanes) LATENTX_INLINE {
          P centre[V], first[V] = {}, second[V] = {};
          double mass = 0;
          for (int v = 0; v < V; ++v) centre[v] = P::load(means + j + v * P::size, lanes);
          for (Index i = 0; i < count; ++i) {
            const double weight = weights[begin + i];
            mass += weight;
            LATENTX_UNROLL for (int v = 0; v < V; ++v) {
              const P residual = P::convert(rows[i] + j + v * P::size, lanes) - centre[v];
              const P weighted = residual * P::all(weight);
              first[v] += weighted;
              second[v] = fma(weighted, residual, second[v]);
            }
          }
          for (int v = 0; v < V; ++v) {
            first[v].add_to(sums + j + v * P::size);
            second[v].add_to(sums + padded + j + v * P::size);
          }
          if (j == 0) sums[size - 1] += mass;
        });
      });
    };
  });
  for (Index j = 0; j < X.cols; ++j) {
    const double shift = total[j] / total.back();
    means[j] += shift;
    variances[j] = std::max(total[padded + j] / total.back() - shift * shift, 0.0);
  }
}

template <class T, class I>
void moments_of(const Sparse<T, I>& X, Weights weights, double* means, double* variances) {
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

void column_moments(const Table& X, Weights weights, double* means, double* variances) {
  std::visit([&](const auto& table) { moments_of(table, weights, means, variances); }, X);
}

}  // namespace latentx
