// From a squared distance to a log joint density.
#include "panel.cuh"
#include "rows.cuh"

struct Gaussians {
  // Their rows may be padded with zeros.
  const T* means;
  const void* factors;
  // 0 if the components share their factor.
  Index factor_step;
  // The log joint density at each mean.
  const T* offsets;
  // For STUDENT's t: the degrees of freedom, and a constant for each number of holes.
  const double *degrees, *tails;
};

INLINE T log_joint(const Gaussians& model, int k, int n_holes, T distance) {
  if (!STUDENT) return __ldg(model.offsets + k) - distance / 2;
  const double degrees = model.degrees[k];
  return model.offsets[k] + model.tails[Index(k) * (WIDTH + 1) + n_holes] -
         (degrees + (WIDTH - n_holes)) / 2 * log1p(T(distance / degrees));
}
