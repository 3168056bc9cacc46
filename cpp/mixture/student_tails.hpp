// Turns Gaussian log densities into those of Student's t with the same centres and scale matrices.
// For o observed features, ν degrees of freedom and a squared distance δ, −δ/2 becomes
// log Γ((ν + o)/2) − log Γ(ν/2) − (o/2) log(ν/2) − ((ν + o)/2) log(1 + δ/ν).
#pragma once

#include "core/gamma_functions.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {

// log Γ(h + o) − log Γ(h) − o log h. For a large h those terms cancel, and Stirling's series
// serves.
inline double log_rise(double h, double o) {
  if (h < 1e4) return log_gamma(h + o) - log_gamma(h) - o * std::log(h);
  return (h + o - 0.5) * std::log1p(o / h) - o - o / (12 * h * (h + o));
}

template <class T>
class StudentTails {
  using P = Pack<T>;

 public:
  // offsets[k] is the Gaussian log joint density at component k's mean.
  StudentTails(const GaussianParameters<T>& model, const T* offsets, bool has_holes)
      : d_(model.shape.n_features),
        n_cases_(has_holes ? d_ + 1 : 1),
        degrees_(model.degrees),
        offsets_(offsets),
        constants_(model.shape.n_components * n_cases_) {
    for (Index k = 0; k < model.shape.n_components; ++k) {
      for (Index n_missing = 0; n_missing < n_cases_; ++n_missing) {
        const double o = double(d_ - n_missing) / 2;
        constants_[k * n_cases_ + n_missing] = T(log_rise(degrees_[k] / 2, o));
      }
    }
  }

  // n_missing has a count for each row, up to the end of the last pack, or is null.
  void apply(Panel<T>& panel, Index count, const T* n_missing) const {
    for (Index k = 0; k < panel.n_components(); ++k) {
      // A component of no weight stays impossible.
      if (std::isinf(offsets_[k])) continue;
      const T* const constants = &constants_[k * n_cases_];
      const P offset = P::all(offsets_[k]), rate = P::all(T(2 / degrees_[k]));
      const P whole = P::all(T(-(degrees_[k] + double(d_)) / 2));
      for (Index i = 0; i < count; i += P::size) {
        P constant = P::all(constants[0]), power = whole;
        if (n_missing) {
          T lanes[P::size];
          for (Index a = 0; a < P::size; ++a) lanes[a] = constants[Index(n_missing[i + a])];
          constant = P::load(lanes);
          power = fma(P::load(n_missing + i), P::all(T(0.5)), whole);
        }
        const P excess = log1p((offset - P::load(panel[k] + i)) * rate);
        fma(power, excess, offset + constant).store(panel[k] + i);
      }
    }
  }

 private:
  Index d_, n_cases_;
  const double* degrees_;
  const T* offsets_;
  Buffer<T> constants_;
};

}  // namespace latentx
