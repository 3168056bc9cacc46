// The small iterations of factor analysis.
#pragma once

#include "core/product.hpp"

namespace latentx {

// Solves (P∘P + diag(damping)) x = gradient, where P = I − Uᵀ U and U holds the retained
// eigenvectors as rows: P∘P is the information in the log noise variances. Where the damping is
// infinite, x is 0.
void scoring_step(const Matrix& U, const double* damping, const double* gradient, double* x);

// Short climbs from loadings (d, k, n_starts) and noise (d, n_starts), which is overwritten, to
// tell which start leads highest.
void screen_factors(const Matrix& R, Index k, Index n_starts, const double* loadings, Index n_steps,
                    double* noise, double* log_likelihoods);

struct Rotation {
  // The rotated loadings are Tᵀ A if T is orthogonal, and T⁻¹ A if only its columns have length 1.
  Matrix T;
  double criterion;
  bool converged;
};

// Minimises the oblimin criterion of loadings A (k, d) by gradient projection (Jennrich, 2001 and
// 2002). Among orthogonal rotations, gamma = 0 is quartimax and gamma = 1 is varimax.
Rotation rotate_factors(const Matrix& A, const Matrix& start, bool oblique, double gamma);

// For each pair of d columns of codes (d, n), the correlation of the normal pair that is likeliest
// to have been cut into them. Column j has the thresholds [starts[j], starts[j + 1]), from −∞ to ∞,
// and the code after its last level marks a hole. The result is NaN for a pair never seen together.
void polychoric(const std::uint8_t* codes, Index d, Index n, Weights weights,
                const double* thresholds, const std::int64_t* starts, double* correlations);

}  // namespace latentx
