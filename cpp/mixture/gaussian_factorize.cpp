// Between covariances, precisions and the precisions' Cholesky factors.
#include "core/cholesky.hpp"
#include "core/outer_products.hpp"
#include "core/parallel.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {
namespace {

using Vector = Eigen::Map<const Eigen::ArrayXd>;
using RowMajor = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

Blocks matrix_blocks(Index count, Index d) {
  return Blocks(count, 1, double(d) * double(d) * double(d + 200));
}

// A covariance has collapsed if the floor is this share of its variance in some direction.
constexpr double kFloorShare = 0.99;

// True if a variance is no more than the rounding of its mean would give.
bool is_rounding(double variance, double mean, double epsilon) {
  return !(variance > (epsilon * mean) * (epsilon * mean));
}

class MatrixFactorizer {
 public:
  MatrixFactorizer(const double* floors, Index d, double epsilon)
      : floors_(floors, d), singular_(std::pow(epsilon, 0.75)) {}

  // Returns true if the covariance has collapsed.
  bool factorize(const double* raw) {
    const Index d = floors_.size();
    covariance = Eigen::Map<const Eigen::MatrixXd>(raw, d, d);
    covariance.diagonal().array() += floors_;
    variances_ = covariance.diagonal();
    if (!variances_.allFinite()) throw NotFinite();
    if (!(variances_ > 0).all()) {
      inverse_factor.setZero(d, d);
      return true;
    }
    bool jittered = false;
    for (double jitter = 2 * singular_; !invert(); jitter *= 10) {
      if (jitter > 1) throw NotFinite();
      covariance.diagonal() = variances_ * (1 + jitter);
      jittered = true;
    }
    if (jittered) return true;
    // tr(floor Σ⁻¹) is at least the floor's largest share, and is already at hand.
    if ((floors_ * precisions_).sum() < kFloorShare) return false;
    trial_ = covariance;
    trial_.diagonal().array() -= floors_ / kFloorShare;
    return !cholesky_in_place(trial_);
  }

  Eigen::MatrixXd covariance, inverse_factor;

 private:
  // Fails if the other features explain one but for rounding: 1 / (Σ_jj Σ⁻¹_jj) is its share of
  // unexplained variance.
  bool invert() {
    trial_ = covariance;
    if (!cholesky_in_place(trial_)) return false;
    invert_lower(trial_, inverse_factor);
    precisions_ = inverse_factor.colwise().squaredNorm();
    return (precisions_ * variances_ * singular_ < 1).all();
  }

  Vector floors_;
  double singular_;
  Eigen::MatrixXd trial_;
  Eigen::ArrayXd variances_, precisions_;
};

}  // namespace

template <class T>
void gaussian_factorize(const GaussianShape& shape, const double* means,
                        const double* raw_covariances, const double* floors, T* covariances,
                        T* precisions_cholesky, bool* collapsed) {
  const Index d = shape.n_features, size = shape.covariance_size();
  const double epsilon = std::numeric_limits<T>::epsilon();
  if (shape.has_matrices()) {
    using Out = Eigen::Map<Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>>;
    parallel_for(matrix_blocks(shape.n_covariances(), d), [&] {
      return [&, matrix = MatrixFactorizer(floors, d, epsilon)](Index c, Index) mutable {
        collapsed[c] = matrix.factorize(raw_covariances + c * size);
        Out(covariances + c * size, d, d) = matrix.covariance.template cast<T>();
        // L⁻¹ stored by columns is U = L⁻ᵀ stored by rows.
        Out(precisions_cholesky + c * size, d, d) = matrix.inverse_factor.template cast<T>();
      };
    });
  } else {
    const double mean_floor = Vector(floors, d).mean();
    for (Index c = 0; c < shape.n_components; ++c) {
      collapsed[c] = false;
      for (Index j = 0; j < size; ++j) {
        const double floor = shape.covariance == Covariance::diag ? floors[j] : mean_floor;
        const double variance = raw_covariances[c * size + j] + floor;
        if (!std::isfinite(variance)) throw NotFinite();
        collapsed[c] |= floor >= kFloorShare * variance;
        covariances[c * size + j] = T(variance);
        precisions_cholesky[c * size + j] = variance > 0 ? T(1 / std::sqrt(variance)) : 0;
      }
    }
  }
  for (Index c = 0; c < shape.n_covariances(); ++c) {
    for (Index j = 0; j < d; ++j) {
      const double variance = raw_covariances[c * size + shape.diagonal(j)];
      collapsed[c] |= is_rounding(variance, means[c * d + j], epsilon);
    }
  }
}

template void gaussian_factorize(const GaussianShape&, const double*, const double*, const double*,
                                 float*, float*, bool*);
template void gaussian_factorize(const GaussianShape&, const double*, const double*, const double*,
                                 double*, double*, bool*);

// Reversing the order of the features turns an upper factor into a lower one.
bool precision_factors(const double* precisions, Index count, Index d, double* factors) {
  std::atomic<bool> valid{true};
  parallel_for(matrix_blocks(count, d), [&] {
    return [&](Index c, Index) {
      Eigen::MatrixXd matrix = Eigen::Map<const RowMajor>(precisions + c * d * d, d, d).reverse();
      const Eigen::VectorXd scales = matrix.diagonal().cwiseAbs().cwiseSqrt();
      const bool symmetric = ((matrix - matrix.transpose()).array().abs() <=
                              1e-5 * scales.lazyProduct(scales.transpose()).array())
                                 .all();
      if (!symmetric || !cholesky_in_place(matrix)) valid = false;
      matrix.triangularView<Eigen::StrictlyUpper>().setZero();
      Eigen::Map<RowMajor>(factors + c * d * d, d, d) = matrix.reverse();
    };
  });
  return valid;
}

void factor_products(const double* factors, Index count, Index d, double* precisions) {
  parallel_for(matrix_blocks(count, d), [&] {
    return [&, product = Eigen::MatrixXd()](Index c, Index) mutable {
      const Eigen::MatrixXd lower = Eigen::Map<const RowMajor>(factors + c * d * d, d, d).reverse();
      multiply_lower(lower, lower.transpose(), product);
      Eigen::Map<Eigen::MatrixXd>(precisions + c * d * d, d, d) = product.reverse();
      mirror_lower(precisions + c * d * d, d);
    };
  });
}

}  // namespace latentx
