// The kernels of the Gaussian mixture. Arrays are row-major, in scikit-learn's shapes.
#pragma once

#include "mixture/pass.hpp"

namespace latentx {

enum class Covariance { full, tied, diag, spherical };

struct GaussianShape {
  Covariance covariance;
  Index n_components, n_features;

  bool has_matrices() const {
    return covariance == Covariance::full || covariance == Covariance::tied;
  }
  // How many covariances there are, and how many values each holds.
  Index n_covariances() const { return covariance == Covariance::tied ? 1 : n_components; }
  Index covariance_size() const {
    if (has_matrices()) return n_features * n_features;
    return covariance == Covariance::diag ? n_features : 1;
  }
  // Where a covariance keeps the variance of feature j.
  Index diagonal(Index j) const {
    if (has_matrices()) return j * (n_features + 1);
    return covariance == Covariance::diag ? j : 0;
  }
};

// The precision of a component is U Uᵀ, with U upper triangular (or diagonal, or a number).
template <class T>
struct GaussianParameters {
  GaussianShape shape;
  const T *weights, *means, *precisions_cholesky;
  // If not null, these are added to the log weights.
  const double* log_factors = nullptr;
  // If not null, the components are Student's t with these degrees of freedom.
  const double* degrees = nullptr;
};

template <class T>
struct GaussianRows {
  Dense<T> values;
  // If so, NaN is a missing value; if not, it is an error.
  bool has_holes = false;
  // The rows' other columns, which are independent of these given the component; or null.
  const Factor<T>* others = nullptr;
};

// Each component's total weight, mean, and covariance about that mean, with no floor added.
struct GaussianMoments {
  double *counts, *means, *covariances;
};

template <class T>
void gaussian_scores(const GaussianRows<T>& X, const GaussianParameters<T>& model,
                     const Scores<T>& out);

// The E-step and the moments in one pass. Returns the total log-likelihood. A component that takes
// no weight keeps its mean. With null `out.counts`, only the log-likelihood is computed.
template <class T>
double gaussian_statistics(const GaussianRows<T>& X, Known known,
                           const GaussianParameters<T>& model, const GaussianMoments& out,
                           Buffer<double>* other_sums = nullptr);

// Replaces each NaN of `out`, a row-major copy of X, with its mean given the rest of its row.
template <class T>
void gaussian_impute(const Dense<T>& X, const GaussianParameters<T>& model, T* out);

// The moments under given memberships: one label a row, or else n_rows x n_components
// responsibilities. `centers` are points near the means.
template <class T>
void gaussian_moments(const Dense<T>& X, Weights weights, const GaussianShape& shape,
                      const T* centers, const std::int32_t* labels, const double* responsibilities,
                      const GaussianMoments& out);

// Adds floors[j] to each variance and factorises. A matrix that is singular at the precision of T
// gets relative jitter. collapsed[c] says that only the floor or the jitter holds covariance c up.
template <class T>
void gaussian_factorize(const GaussianShape& shape, const double* means,
                        const double* raw_covariances, const double* floors, T* covariances,
                        T* precisions_cholesky, bool* collapsed);

// The upper triangular U with U Uᵀ equal to each of `count` matrices. Returns false if one is not
// symmetric, to five digits, and positive definite.
bool precision_factors(const double* precisions, Index count, Index d, double* factors);

// U Uᵀ for each of `count` upper triangular U.
void factor_products(const double* factors, Index count, Index d, double* precisions);

void gaussian_sample(const GaussianShape& shape, const double* weights, const double* means,
                     const double* covariances, std::uint64_t seed, Index n_samples, double* X,
                     std::int64_t* labels);

}  // namespace latentx
