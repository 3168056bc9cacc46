// The passes over the data.
#include "mixture/gaussian.hpp"

#include "mixture/gaussian_screen.hpp"
#include "mixture/moment_accumulator.hpp"

namespace latentx {
namespace {

template <class T>
constexpr T kEpsilon = std::numeric_limits<T>::epsilon();

// Terms this far below the largest change no sum of n_components of them.
template <class T>
Buffer<T> below_rounding(Index n_components) {
  return Buffer<T>(n_components, std::log(kEpsilon<T> / T(2 * n_components)));
}

// One pass for the moments about `centers`. Each thread calls make_source(batch_size) once; then
// source(batch, first_row, weights, panel) fills the panel with weight × responsibility and
// returns the batch's log-likelihood.
template <class T, class MakeSource>
std::pair<double, bool> accumulate(const Dense<T>& X, Weights weights, const GaussianShape& shape,
                                   const T* centers, Index batch_size, double row_cost,
                                   const GaussianMoments& out, MakeSource&& make_source) {
  const MomentSums<T> layout(shape, centers);
  const Index size = out.counts ? layout.size() : 1;
  // Flushing a sum that is kept as a whole pack costs several additions.
  const Blocks blocks(X.rows, batch_size, row_cost, shape.n_features < 32 ? 4 * size : size);
  const Index n = blocks.batch();
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, source = make_source(n), batch = Batch<T>(X), scales = BatchWeights<T>(weights, n),
            panel = Panel<T>(shape.n_components, n),
            accumulator = MomentAccumulator<T>(layout, n)](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        batch.seek(begin, count);
        sums[size - 1] += source(batch, begin, scales.read(begin, count), panel);
        if (out.counts) accumulator.add(batch, panel, sums);
      });
      accumulator.flush(sums);
    };
  });
  return {total.back(), !out.counts || layout.finish(total.data(), out)};
}

template <class T>
Buffer<T> rounded_means(const GaussianShape& shape, const GaussianMoments& moments) {
  return Buffer<T>(moments.means, moments.means + shape.n_components * shape.n_features);
}

}  // namespace

template <class T>
void gaussian_scores(const Dense<T>& X, const GaussianParameters<T>& model, const Scores<T>& out) {
  const Index K = model.shape.n_components;
  const GaussianScreen<T> screen(model, X,
                                 out.responsibilities ? Buffer<T>(K, kLeastExponent<T>)
                                 : out.log_densities  ? below_rounding<T>(K)
                                                      : Buffer<T>(K, T(-1)));
  const Blocks blocks(X.rows, screen.batch(), screen.row_cost());
  parallel_for(blocks, [&] {
    return [&, worker = typename GaussianScreen<T>::Worker(screen, blocks.batch()),
            batch = Batch<T>(X),
            panel = Panel<T>(K, blocks.batch())](Index begin, Index count) mutable {
      batch.seek(begin, count);
      worker.evaluate(batch, panel);
      write_scores(panel, begin, count, out);
    };
  });
}

template <class T>
double gaussian_statistics(const Dense<T>& X, Weights weights, const GaussianParameters<T>& model,
                           const GaussianMoments& out) {
  const GaussianShape& shape = model.shape;
  const Index K = shape.n_components;
  const auto pass = [&](const T* centers, T tolerance) {
    // Responsibilities below ε π_k add up to less than the rounding error of the count n π_k.
    Buffer<T> negligible(K), log_negligible(K);
    for (Index k = 0; k < K; ++k) {
      negligible[k] = std::max(tolerance * model.weights[k], std::numeric_limits<T>::min());
      log_negligible[k] = std::log(negligible[k]);
    }
    const GaussianScreen<T> screen(model, X, std::move(log_negligible));
    const double row_cost = (out.counts ? 2 : 1) * screen.row_cost();
    return accumulate(X, weights, shape, centers, screen.batch(), row_cost, out, [&](Index n) {
      return [&, worker = typename GaussianScreen<T>::Worker(screen, n)](
                 Batch<T>& batch, Index, const T* scales, Panel<T>& panel) mutable {
        worker.evaluate(batch, panel);
        return expectation(panel, batch.rows().count, scales, negligible.data());
      };
    });
  };

  const auto [log_likelihood, precise] = pass(model.means, kEpsilon<T> / 2);
  if (!out.counts) return log_likelihood;

  // A poor start can spoil both short cuts: a mean may land far from its centre, and a count may
  // fall so far below n π_k that the dropped responsibilities were all it had.
  double total = 0;
  bool starved = false;
  for (Index k = 0; k < K; ++k) total += out.counts[k];
  for (Index k = 0; k < K; ++k) starved |= out.counts[k] < 1e-4 * total * model.weights[k];
  const bool settled = starved ? pass(rounded_means<T>(shape, out).data(), 0).second : precise;
  if (!settled) pass(rounded_means<T>(shape, out).data(), starved ? 0 : kEpsilon<T> / 2);
  return log_likelihood;
}

template <class T>
void gaussian_moments(const Dense<T>& X, Weights weights, const GaussianShape& shape,
                      const T* centers, const std::int32_t* labels, const double* responsibilities,
                      const GaussianMoments& out) {
  const Index K = shape.n_components;
  const auto source = [&](Batch<T>& batch, Index begin, const T* scales, Panel<T>& panel) {
    const Index count = batch.rows().count;
    for (Index k = 0; k < K; ++k) std::fill_n(panel[k], round_up(count, kLanes<T>), T(0));
    for (Index i = 0; i < count; ++i) {
      if (labels) {
        panel[labels[begin + i]][i] = scales[i];
      } else {
        for (Index k = 0; k < K; ++k)
          panel[k][i] = T(responsibilities[(begin + i) * K + k]) * scales[i];
      }
    }
    return 0.0;
  };
  const double per_component = double(shape.covariance_size() / 2 + 8 * shape.n_features);
  const double row_cost = double(4 * K) + per_component * double(labels ? 1 : K);
  const auto pass = [&](const T* about) {
    const Index batch = shape.n_features < 32 ? 256 : 512;
    return accumulate(X, weights, shape, about, batch, row_cost, out,
                      [&](Index) { return source; });
  };
  if (!pass(centers).second) pass(rounded_means<T>(shape, out).data());
}

#define LATENTX_INSTANTIATE(T)                                                                    \
  template void gaussian_scores(const Dense<T>&, const GaussianParameters<T>&, const Scores<T>&); \
  template double gaussian_statistics(const Dense<T>&, Weights, const GaussianParameters<T>&,     \
                                      const GaussianMoments&);                                    \
  template void gaussian_moments(const Dense<T>&, Weights, const GaussianShape&, const T*,        \
                                 const std::int32_t*, const double*, const GaussianMoments&);
LATENTX_INSTANTIATE(float)
LATENTX_INSTANTIATE(double)

}  // namespace latentx
