// Squared distances from every row of a batch to each of several points.
#pragma once

#include "core/distances.hpp"
#include "mixture/kmeans_rows.hpp"

namespace latentx {

template <class Matrix>
class AllDistances;

template <class T>
class AllDistances<Dense<T>> {
 public:
  using Scalar = T;

  AllDistances(const Dense<T>&, const Points& points)
      : count_(points.centers.count),
        width_(points.centers.width),
        points_(points.centers.data, points.centers.data + count_ * width_) {}

  void operator()(Cursor<Dense<T>>& cursor, Panel<T>& out) const {
    T* const cells = out[0];
    const Index stride = out.stride();
    sum_over_features(cursor.tile(), width_, width_, 0, count_,
                      SquaredDifference<T>{points_.data()},
                      [=](Index k, Index row, Pack<T> distance)
                          LATENTX_INLINE { distance.store(cells + k * stride + row); });
  }

 private:
  Index count_, width_;
  Buffer<T> points_;
};

// |x|² − 2 x·c + |c|², with the points in the SIMD lanes, so that the cost follows the stored
// cells.
template <class T, class I>
class AllDistances<Sparse<T, I>> {
  using P = Pack<double>;

 public:
  using Scalar = double;

  AllDistances(const Sparse<T, I>& X, const Points& points)
      : points_(points), padded_(round_up(points.centers.count, P::size)), norms_(padded_) {
    const Centers centers = points.centers;
    std::copy(points.norms.begin(), points.norms.end(), norms_.begin());
    // A few rows touch too few features to repay transposing them all.
    if (4 * Index(X.starts[X.rows]) < X.cols) return;
    by_feature_.resize(centers.width * padded_);
    parallel_for(Blocks(centers.width, 512, 32.0 * double(padded_)), [&] {
      return [&](Index first, Index count) {
        transpose_matrix<double>(
            centers.count, count,
            [&](Index k, Index j, Index lanes)
                LATENTX_INLINE { return P::load(centers[k] + first + j, lanes); },
            [&](Index j, Index k, P pack)
                LATENTX_INLINE { pack.store(&by_feature_[(first + j) * padded_ + k]); });
      };
    });
  }

  Index padded_count() const { return padded_; }

  // Writes the distances to `out`, which has room for padded_count(). Returns |x|².
  double of_row(const Cursor<Sparse<T, I>>& cursor, Index i, double* out) const {
    double norm = 0;
    cursor.for_stored(i, [&](Index, double x) { norm += x * x; });
    if (!std::isfinite(norm)) throw NotFinite();
    if (by_feature_.empty()) {
      for (Index k = 0; k < points_.centers.count; ++k)
        out[k] = cursor.squared_distance(i, points_, k);
      return norm;
    }
    for_groups<8>(0, padded_, P::size, [&]<int V>(Int<V>, Index k) LATENTX_INLINE {
      P products[V] = {};
      cursor.for_stored(i, [&](Index j, double x) LATENTX_INLINE {
        const double* const column = &by_feature_[j * padded_ + k];
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          products[v] = fma(P::all(x), P::load(column + v * P::size), products[v]);
        }
      });
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        const P both = P::all(norm) + P::load(&norms_[k + v * P::size]);
        fma(products[v], P::all(-2), both).store(out + k + v * P::size);
      }
    });
    return norm;
  }

  void operator()(Cursor<Sparse<T, I>>& cursor, Panel<double>& out) const {
    Buffer<double> distances(padded_);
    for (Index i = 0; i < cursor.count(); ++i) {
      const double norm = of_row(cursor, i, distances.data());
      for (Index k = 0; k < points_.centers.count; ++k) {
        // Near a point the expansion cancels, and the direct sum is used.
        const bool near = distances[k] < 1e-6 * norm;
        out[k][i] = near ? cursor.squared_distance(i, points_, k) : distances[k];
      }
    }
  }

 private:
  const Points& points_;
  Index padded_;
  Buffer<double> norms_, by_feature_;
};

}  // namespace latentx
