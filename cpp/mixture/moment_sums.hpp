// The additive sums behind a Gaussian mixture's M-step, taken about a centre c_k near each mean:
// Σ r, Σ r (x − c_k) and Σ r (x − c_k)(x − c_k)ᵀ, where r is weight × responsibility.
#pragma once

#include "core/outer_products.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {

// Which second moments are kept. Narrow tied models keep each component's matrix, which is cheap,
// and pool them at the end.
enum class SecondMoments { diagonal, matrix, pooled };

template <class T>
class MomentSums {
 public:
  // Pooling needs every component to see the same rows, which filled holes are not.
  MomentSums(const GaussianShape& shape, const T* centers, bool may_pool)
      : shape(shape),
        second_moments(!shape.has_matrices() ? SecondMoments::diagonal
                       : may_pool && shape.covariance == Covariance::tied && shape.n_features > 8
                           ? SecondMoments::pooled
                           : SecondMoments::matrix),
        centers{centers, shape.n_components, shape.n_features, shape.n_features},
        bands(shape.n_features),
        origin(second_moments == SecondMoments::pooled ? middle_of(this->centers) : Buffer<T>()),
        padded_(round_up(shape.n_features, kLanes<T>)),
        per_component_(padded_ + (second_moments == SecondMoments::diagonal ? padded_
                                  : second_moments == SecondMoments::matrix ? bands.size()
                                                                            : 0)) {}

  // Positions in the flat array of sums.
  Index first(Index k) const { return k * per_component_; }
  Index second(Index k) const { return first(k) + padded_; }
  Index pooled() const { return first(shape.n_components); }
  Index count(Index k) const {
    return pooled() + (second_moments == SecondMoments::pooled ? bands.size() : 0) + k;
  }
  // Whole packs, so that the sums that follow these are aligned.
  Index size() const { return round_up(count(shape.n_components), kLanes<double>); }

  // Writes the moments about the means. Returns false if a mean lies so many deviations from its
  // centre that the subtraction has cost the variances much of their precision.
  bool finish(const double* sums, const GaussianMoments& out) const {
    const Index K = shape.n_components, d = shape.n_features;
    const double lossy = std::pow(double(std::numeric_limits<T>::epsilon()), 0.25);
    std::fill_n(out.covariances, shape.n_covariances() * shape.covariance_size(), 0.0);
    std::vector<double> shift(d), removed(shape.n_covariances() * d);
    double total = 0;
    for (Index k = 0; k < K; ++k) total += out.counts[k] = sums[count(k)];

    for (Index k = 0; k < K; ++k) {
      const double n = out.counts[k];
      for (Index j = 0; j < d; ++j) {
        shift[j] = n > 0 ? sums[first(k) + j] / n : 0;
        out.means[k * d + j] = centers[k][j] + shift[j];
      }
      if (!(n > std::numeric_limits<double>::min())) continue;
      const Index c = k % shape.n_covariances();
      const double share = 1 / (shape.covariance == Covariance::tied ? total : n);
      add_covariance(sums, k, shift.data(), share, out.covariances + c * shape.covariance_size());
      for (Index j = 0; j < d; ++j) removed[c * d + j] += n * share * shift[j] * shift[j];
    }

    bool precise = true;
    for (Index c = 0; c < shape.n_covariances(); ++c) {
      double* const covariance = out.covariances + c * shape.covariance_size();
      if (shape.has_matrices()) complete_matrix(sums, total, covariance);
      for (Index j = 0; j < d; ++j) {
        double& variance = covariance[shape.diagonal(j)];
        precise &= variance >= lossy * removed[c * d + j];
        variance = std::max(variance, 0.0);
      }
    }
    return precise;
  }

  const GaussianShape shape;
  const SecondMoments second_moments;
  const Rows<T> centers;
  const LowerBands<T> bands;
  // With e = Σ_k r_k (x − c_k), pooled sums hold Σ e (x − origin)ᵀ: one product for each row, not
  // for each row and component, and no cancellation between squares of distant means.
  const Buffer<T> origin;

 private:
  // Adds component k's scatter about its mean, times `share`; of a matrix, the lower triangle.
  void add_covariance(const double* sums, Index k, const double* shift, double share,
                      double* covariance) const {
    const Index d = shape.n_features;
    const double* const firsts = sums + first(k);
    const double* const seconds = sums + second(k);
    for (Index i = 0; i < d; ++i) {
      const double first_i = firsts[i];
      if (second_moments == SecondMoments::diagonal) {
        const double part = shape.covariance == Covariance::spherical ? share / double(d) : share;
        covariance[shape.diagonal(i)] += part * (seconds[i] - first_i * shift[i]);
      } else if (second_moments == SecondMoments::matrix) {
        const double* const row = seconds + bands.at(i, 0);
        for (Index j = 0; j <= i; ++j)
          covariance[i * d + j] += (row[j] - first_i * shift[j]) * share;
      } else {
        for (Index j = 0; j <= i; ++j) {
          const double mean = double(centers[k][j]) - origin[j] + shift[j];
          covariance[i * d + j] -= first_i * mean * share;
        }
      }
    }
  }

  void complete_matrix(const double* sums, double total, double* covariance) const {
    const Index d = shape.n_features;
    if (second_moments == SecondMoments::pooled) {
      for (Index i = 0; i < d; ++i)
        for (Index j = 0; j <= i; ++j)
          covariance[i * d + j] += sums[pooled() + bands.at(i, j)] / total;
    }
    mirror_lower(covariance, d);
  }

  Index padded_, per_component_;
};

}  // namespace latentx
