// Independent draws from a Gaussian mixture: x = μ_k + L_k z, with L_k L_kᵀ = Σ_k.
#include "core/cholesky.hpp"
#include "core/parallel.hpp"
#include "core/random.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {
namespace {

// Up to this width a plain loop is faster than sorting the rows by component for a matrix product.
constexpr Index kNarrow = 8;

std::vector<Eigen::MatrixXd> factors_of(const GaussianShape& shape, const double* covariances) {
  const Index d = shape.n_features, size = shape.covariance_size();
  std::vector<Eigen::MatrixXd> factors(shape.n_covariances());
  const double cost = double(size) * double(shape.has_matrices() ? d : 16);
  parallel_for(Blocks(shape.n_covariances(), 1, cost), [&] {
    return [&](Index c, Index) {
      Eigen::MatrixXd& factor = factors[c];
      bool valid;
      if (shape.has_matrices()) {
        factor = Eigen::Map<const Eigen::MatrixXd>(covariances + c * size, d, d);
        valid = cholesky_in_place(factor);
      } else {
        factor.resize(d, 1);
        for (Index j = 0; j < d; ++j)
          factor(j) = std::sqrt(covariances[c * size + shape.diagonal(j)]);
        valid = factor.allFinite();
      }
      if (!valid)
        throw std::invalid_argument("covariance " + std::to_string(c) +
                                    " is not positive definite");
    };
  });
  return factors;
}

// Turns rows of standard normal numbers into draws, in place.
class Colourer {
 public:
  Colourer(const GaussianShape& shape, const double* means,
           const std::vector<Eigen::MatrixXd>& factors)
      : shape_(shape), d_(shape.n_features), means_(means), factors_(factors) {}

  void operator()(double* rows, const std::int64_t* labels, Index count) {
    if (shape_.has_matrices() && d_ > kNarrow) return by_component(rows, labels, count);
    for (Index i = 0; i < count; ++i) {
      double* const x = rows + i * d_;
      const double* const mean = means_ + labels[i] * d_;
      const double* const L = factors_[factor_of(labels[i])].data();
      if (shape_.has_matrices()) {
        for (Index a = d_ - 1; a >= 0; --a) {
          double sum = 0;
          for (Index b = 0; b <= a; ++b) sum += L[b * d_ + a] * x[b];
          x[a] = mean[a] + sum;
        }
      } else {
        for (Index j = 0; j < d_; ++j) x[j] = mean[j] + L[j] * x[j];
      }
    }
  }

 private:
  Index factor_of(Index label) const { return factors_.size() == 1 ? 0 : label; }

  void by_component(double* rows, const std::int64_t* labels, Index count) {
    members_.resize(factors_.size());
    for (Index i = 0; i < count; ++i) members_[factor_of(labels[i])].push_back(i);
    Eigen::Map<Eigen::MatrixXd> X(rows, d_, count);
    const Eigen::Map<const Eigen::MatrixXd> means(means_, d_, shape_.n_components);
    for (std::size_t c = 0; c < factors_.size(); ++c) {
      std::vector<Index>& members = members_[c];
      const Index n = Index(members.size());
      if (n == 0) continue;
      checkpoint();
      white_.resize(d_, n);
      for (Index m = 0; m < n; ++m) white_.col(m) = X.col(members[m]);
      multiply_lower(factors_[c], white_, coloured_);
      for (Index m = 0; m < n; ++m)
        X.col(members[m]) = coloured_.col(m) + means.col(labels[members[m]]);
      members.clear();
    }
  }

  GaussianShape shape_;
  Index d_;
  const double* means_;
  const std::vector<Eigen::MatrixXd>& factors_;
  std::vector<std::vector<Index>> members_;
  Eigen::MatrixXd white_, coloured_;
};

}  // namespace

void gaussian_sample(const GaussianShape& shape, const double* weights, const double* means,
                     const double* covariances, std::uint64_t seed, Index n_samples, double* X,
                     std::int64_t* labels) {
  const Index d = shape.n_features;
  const std::vector<Eigen::MatrixXd> factors = factors_of(shape, covariances);
  const ComponentDraws components(weights, shape.n_components, seed);

  const double row_cost = double(100 * (d + 1) + shape.covariance_size());
  parallel_for(Blocks(n_samples, 16 * kNormalGroup, row_cost), [&] {
    return [&, colour = Colourer(shape, means, factors)](Index begin, Index count) mutable {
      for (Index i = begin; i < begin + count; ++i) labels[i] = components.at(i);
      fill_normal(seed, begin * d, count * d, X + begin * d);
      colour(X + begin * d, labels + begin, count);
    };
  });
}

}  // namespace latentx
