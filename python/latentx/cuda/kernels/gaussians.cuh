// From a squared distance to a log joint density.
#include "panel.cuh"
#include "rows.cuh"

struct Gaussians {
  // Both have rows of `width` numbers, with zeros past the last feature.
  const T* means;
  const void* factors;
  Index width;
  // 0 if the components share their factor.
  Index factor_step;
  // The log joint density at each mean.
  const T* offsets;
  // For Student's t, or null: the degrees of freedom, and a constant for each number of holes.
  const double *degrees, *tails;
};

__device__ __noinline__ T student(const double* degrees, const double* tails, int k, int d,
                                  int n_holes, double distance) {
  return tails[Index(k) * (d + 1) + n_holes] -
         (degrees[k] + (d - n_holes)) / 2 * log1p(distance / degrees[k]);
}

INLINE T log_joint(const Gaussians& model, int k, int d, int n_holes, T distance) {
  if (!model.degrees) return model.offsets[k] - distance / 2;
  return model.offsets[k] + student(model.degrees, model.tails, k, d, n_holes, distance);
}
