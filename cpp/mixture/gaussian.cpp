// The passes over the data.
#include "mixture/gaussian.hpp"

#include "mixture/gaussian_factor.hpp"

namespace latentx {
namespace {

// Terms this far below the largest change no sum of n_components of them.
template <class T>
Buffer<T> below_rounding(Index n_components) {
  return Buffer<T>(n_components, std::log(std::numeric_limits<T>::epsilon() / T(2 * n_components)));
}

template <class T>
Buffer<T> rounded_means(const GaussianShape& shape, const GaussianMoments& moments) {
  return Buffer<T>(moments.means, moments.means + shape.n_components * shape.n_features);
}

template <class T>
Pass<T> pass_of(const GaussianRows<T>& X, Index n_components, const Factor<T>& own) {
  Pass<T> pass{X.values.rows, n_components, {&own}};
  if (X.others) pass.factors.push_back(X.others);
  return pass;
}

}  // namespace

template <class T>
void gaussian_scores(const GaussianRows<T>& X, const GaussianParameters<T>& model,
                     const Scores<T>& out) {
  const Index K = model.shape.n_components;
  const GaussianFactor<T> factor(X, model,
                                 X.others            ? Buffer<T>()
                                 : out.labels        ? Buffer<T>(K, T(-1))
                                 : out.log_densities ? below_rounding<T>(K)
                                                     : Buffer<T>(K, kLeastExponent<T>),
                                 nullptr);
  pass_of(X, K, factor).score(out);
}

template <class T>
double gaussian_statistics(const GaussianRows<T>& X, Known known,
                           const GaussianParameters<T>& model, const GaussianMoments& out,
                           Buffer<double>* other_sums) {
  const GaussianShape& shape = model.shape;
  const Index K = shape.n_components;
  // A label or another factor could favour a component that these columns have ruled out.
  const bool screened = !known.labels && !X.others;
  if (!out.counts) {
    const GaussianFactor<T> factor(X, model, screened ? below_rounding<T>(K) : Buffer<T>(),
                                   nullptr);
    return pass_of(X, K, factor).totals(known, {}).log_likelihood;
  }

  const auto pass = [&](const T* centers, bool keep_all) {
    const Buffer<T> negligible = negligible_shares<T>(model.weights, K, keep_all);
    Buffer<T> log_negligible(screened ? K : 0);
    for (Index k = 0; k < K && screened; ++k) log_negligible[k] = std::log(negligible[k]);
    const MomentSums<T> layout(shape, centers, !X.has_holes);
    const GaussianFactor<T> factor(X, model, std::move(log_negligible), &layout);
    const auto [log_likelihood, sums] = pass_of(X, K, factor).totals(known, negligible);
    if (other_sums) other_sums->assign(sums.begin() + layout.size(), sums.end());
    return std::pair(log_likelihood, layout.finish(sums.data(), out));
  };

  // A poor start can spoil both short cuts: a mean may land far from its centre, and the dropped
  // responsibilities may have been all that a component had.
  const auto [log_likelihood, precise] = pass(model.means, false);
  // A variational model's prior outweighs any count that small.
  const bool starved = !model.log_factors && is_starved(out.counts, model.weights, K);
  const bool settled = starved ? pass(rounded_means<T>(shape, out).data(), true).second : precise;
  if (!settled) pass(rounded_means<T>(shape, out).data(), starved);
  return log_likelihood;
}

template <class T>
void gaussian_impute(const Dense<T>& X, const GaussianParameters<T>& model, T* out) {
  const Index K = model.shape.n_components;
  const GaussianFactor<T> factor({X, true}, model, below_rounding<T>(K), nullptr, out);
  Pass<T>{X.rows, K, {&factor}}.totals({}, negligible_shares<T>(model.weights, K, true));
}

template <class T>
void gaussian_moments(const Dense<T>& X, Weights weights, const GaussianShape& shape,
                      const T* centers, const std::int32_t* labels, const double* responsibilities,
                      const GaussianMoments& out) {
  const Index K = shape.n_components;
  const auto fill = [&](Index begin, Index count, const T* scales, Panel<T>& panel) {
    for (Index k = 0; k < K; ++k) std::fill_n(panel[k], round_up(count, kLanes<T>), T(0));
    for (Index i = 0; i < count; ++i) {
      if (labels) {
        panel[labels[begin + i]][i] = scales[i];
      } else {
        for (Index k = 0; k < K; ++k)
          panel[k][i] = T(responsibilities[(begin + i) * K + k]) * scales[i];
      }
    }
  };
  const double per_component = double(shape.covariance_size() / 2 + 8 * shape.n_features);
  const double row_cost = double(4 * K) + per_component * double(labels ? 1 : K);
  const auto pass = [&](const T* about) {
    const MomentSums<T> layout(shape, about, true);
    const Blocks blocks(X.rows, shape.n_features < 32 ? 256 : 512, row_cost, 2 * layout.size());
    const Index n = blocks.batch();
    const Buffer<double> total = parallel_sum(blocks, layout.size(), [&] {
      return [&, batch = Batch<T>(X), scales = BatchWeights<T>(weights, n), panel = Panel<T>(K, n),
              accumulator = MomentAccumulator<T>(layout, n)](Index block, double* sums) mutable {
        blocks.for_batches(block, [&](Index begin, Index count) {
          batch.seek(begin, count);
          fill(begin, count, scales.read(begin, count), panel);
          accumulator.add(batch, panel, 0, K, sums);
        });
        accumulator.flush(sums);
      };
    });
    return layout.finish(total.data(), out);
  };
  if (!pass(centers)) pass(rounded_means<T>(shape, out).data());
}

#define LATENTX_INSTANTIATE(T)                                                                     \
  template void gaussian_scores(const GaussianRows<T>&, const GaussianParameters<T>&,              \
                                const Scores<T>&);                                                 \
  template double gaussian_statistics(const GaussianRows<T>&, Known, const GaussianParameters<T>&, \
                                      const GaussianMoments&, Buffer<double>*);                    \
  template void gaussian_impute(const Dense<T>&, const GaussianParameters<T>&, T*);                \
  template void gaussian_moments(const Dense<T>&, Weights, const GaussianShape&, const T*,         \
                                 const std::int32_t*, const double*, const GaussianMoments&);
LATENTX_INSTANTIATE(float)
LATENTX_INSTANTIATE(double)

}  // namespace latentx
