// The half-step of a factorisation: a ridge regression for each row of ratings on the vectors of
// those that it is paired with. A row is a user and the others are items, or the reverse.
#pragma once

#include "core/rows.hpp"

namespace latentx {

// Row i has the entries [starts[i], starts[i + 1]). A pair may appear more than once.
template <class T>
struct Ratings {
  Index n_rows;
  const std::int64_t* starts;
  const std::int32_t* others;
  // `weights` is null if each counts once.
  const T *values, *weights;
};

// Row i minimises τ_i E[Σ w σ (y − xᵀ v)²] + Σ_a precision_a (x_a − mean_ia)², over its ratings y
// of vectors v. All but `others` and `precisions` may be null.
template <class T>
struct HalfStep {
  // The vectors v, and the variances of their entries.
  Rows<T> others;
  const T* other_variances;
  // τ for each row, and σ for each of the others.
  const T *row_scales, *other_scales;
  // Where a precision is infinite, that entry of x is held.
  const T *precisions, *means;
  // With this, Σ v vᵀ over all the others, the feedback is implicit: the sum is over every pair,
  // with y = 1 and w = 1 + its value for those that are listed, and y = 0 and w = 1 for the rest.
  const T* gram;
};

// When conjugate gradients stop: after so many steps, or with the residual cut by that factor.
struct Effort {
  Index n_steps;
  double tolerance;
};

// Improves `own` (n_rows, width) in place. `errors` gets each row's expected sum, without τ.
// `variances`, which is null unless the others have them, gets 1 / the diagonal of each Hessian.
template <class T>
void half_step(const Ratings<T>& ratings, const HalfStep<T>& problem, Effort effort, T* own,
               T* variances, double* errors);

// Each row's Σ w (xᵀ v − y) v, and Σ w (xᵀ v − y)².
void rating_gradients(const Ratings<double>& ratings, const Rows<double>& others, const double* own,
                      double* gradients, double* errors);

// As half_step with one precision and means of 0, where the vectors are sparse. `own` lists, for
// each row, the columns that its vectors use; `solution` has its start and gets its result.
void sparse_half_step(const Ratings<double>& ratings, const Sparse<double, std::int64_t>& others,
                      const Sparse<double, std::int64_t>& own, double precision, Effort effort,
                      double* solution);

// out[i] = first[rows[i]] · second[columns[i]]
template <class T>
void paired_dots(const Rows<T>& first, const Rows<T>& second, const std::int32_t* rows,
                 const std::int32_t* columns, Index n, T* out);

}  // namespace latentx
