// The kernels of independent component analysis.
//
// A source of sign +1 has the heavy-tailed density 1 / (π cosh s). One of sign −1 has the flat one
// ½ N(s; 1, 1) + ½ N(s; −1, 1), which is N(s; 0, 1) cosh(s) / √e.
#pragma once

#include "core/centred.hpp"
#include "core/exp_log.hpp"
#include "core/product.hpp"

namespace latentx {

// tanh y, with log cosh y = size + log(factor), where the factor is from ½ to 1.
template <class T>
struct Hyperbolic {
  using P = Pack<T>;
  EIGEN_ALWAYS_INLINE explicit Hyperbolic(P y) : size{packets::pabs(y.v)} {
    factor = fma(exp_nonpositive(size * P::all(-2)), P::all(0.5), P::all(0.5));
    tanh = P{packets::pxor((P::all(1) / factor - P::all(1)).v, packets::pxor(y.v, size.v))};
  }
  P size, factor, tanh;
};

// g(y) is tanh y, y exp(−y²/2) or y³.
enum class Contrast { logcosh, exp, cube };

// With y = W x, the weighted sums of g(y) xᵀ (k, d); and for each source, those of g′(y), and, for
// the likelihood, of g′(y) y² and log cosh y (3, k). T is the precision of the arithmetic.
template <class T>
void source_statistics(const Centred& X, Weights weights, const Matrix& W, Contrast contrast,
                       bool with_likelihood, double* cross, double* moments);

// Σ_i log p(y_i) for each row.
void source_log_densities(const Centred& X, const Matrix& W, const double* signs, double* out);

// For each row b of B, fits a Gaussian q(s) to exp(bᵀ s − ½ sᵀ J s) p(s), starting from the row of
// `means`, which it overwrites. Writes a lower bound on the log of that function's integral, and
// Σ w Cov(s).
void noisy_sources(const Centred& B, Weights weights, const Matrix& J, const double* signs,
                   Index n_sweeps, double* means, double* bounds, double* covariance);

}  // namespace latentx
