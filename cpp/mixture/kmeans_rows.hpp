// What k-means does with one row at a time, for dense and for sparse data.
#pragma once

#include <numeric>

#include "core/parallel.hpp"
#include "core/tile.hpp"
#include "mixture/kmeans.hpp"

namespace latentx {

inline double squared_norm(const double* point, Index width) {
  return Eigen::Map<const Eigen::VectorXd>(point, width).squaredNorm();
}

// Points to measure rows against. Sparse rows need their squared norms.
struct Points {
  template <class Matrix>
  Points(const Matrix&, const Centers& centers) : centers(centers) {
    if constexpr (!requires { &Matrix::col_stride; }) {
      norms.resize(centers.count);
      for (Index k = 0; k < centers.count; ++k) refresh(k);
    }
  }
  void refresh(Index k) {
    if (!norms.empty()) norms[k] = squared_norm(centers[k], centers.width);
  }

  Centers centers;
  std::vector<double> norms;
};

// A thread's place in the data. After seek(), rows are numbered from the start of the batch.
template <class Matrix>
class Cursor;

template <class T>
class Cursor<Dense<T>> : public Batch<T> {
  using P = Pack<double>;

 public:
  using Batch<T>::Batch;

  EIGEN_ALWAYS_INLINE double squared_distance(Index i, const Points& points, Index k) const {
    const T* const x = this->rows()[i];
    const double* const centre = points.centers[k];
    const Index width = points.centers.width;
    if (width <= 3) {
      double sum = 0;
      for (int j = 0; j < 3; ++j)
        if (j < width) sum += (x[j] - centre[j]) * (x[j] - centre[j]);
      return sum;
    }
    P sum{};
    for_packs<double>(width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      const P residual = P::convert(x + j, lanes) - P::load(centre + j, lanes);
      sum = fma(residual, residual, sum);
    });
    return sum.sum();
  }

  void copy_row(Index i, double* out) const {
    std::copy_n(this->rows()[i], this->rows().width, out);
  }
};

template <class T, class I>
class Cursor<Sparse<T, I>> {
 public:
  explicit Cursor(const Sparse<T, I>& X) : X_(X) {}

  void seek(Index begin, Index count) { begin_ = begin, count_ = count; }
  Index begin() const { return begin_; }
  Index count() const { return count_; }

  template <class F>
  EIGEN_ALWAYS_INLINE void for_stored(Index i, F&& f) const {
    X_.for_stored(begin_ + i, f);
  }

  double squared_distance(Index i, const Points& points, Index k) const {
    const double* const centre = points.centers[k];
    double stored = 0, covered = 0;
    for_stored(i, [&](Index j, double x) {
      stored += (x - centre[j]) * (x - centre[j]);
      covered += centre[j] * centre[j];
    });
    // The centre's squares over the row's empty cells; the difference may be only rounding.
    const double rest = points.norms[k] - covered;
    return stored + (rest > 1e-14 * covered ? rest : 0);
  }

  void copy_row(Index i, double* out) const {
    std::fill_n(out, X_.cols, 0.0);
    for_stored(i, [&](Index j, double x) { out[j] = x; });
  }

 private:
  Sparse<T, I> X_;
  Index begin_ = 0, count_ = 0;
};

// Rows in a batch: few enough that they stay in cache between a kernel's steps.
template <class Matrix>
Index kmeans_batch(const Matrix& X, Index n_points) {
  constexpr Index kLeast = std::max<Index>(kStrip<typename Matrix::Scalar>, 32);
  const double per_row = std::max(X.values_per_row(), double(n_points) / 4);
  return std::clamp(round_up(Index(2048 / per_row), kLeast), kLeast, Index(512));
}

}  // namespace latentx
