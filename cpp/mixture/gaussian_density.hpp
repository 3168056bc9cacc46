// log π_k N(x | μ_k, Σ_k) on row tiles, for every covariance type.
#pragma once

#include "core/distances.hpp"
#include "core/parallel.hpp"
#include "core/whiten.hpp"
#include "mixture/gaussian.hpp"

namespace latentx {

template <class T>
class GaussianDensity {
  using P = Pack<T>;

 public:
  struct Scratch {
    Buffer<T> centred;
    Tile<T> whitened;
  };

  GaussianDensity(const GaussianParameters<T>& model, Index n_rows)
      : model_(model), K_(model.shape.n_components), d_(model.shape.n_features), offsets_(K_) {
    for (Index k = 0; k < K_; ++k) {
      const double extra = model.log_factors ? model.log_factors[k] : 0;
      offsets_[k] = T(std::log(double(model.weights[k])) + extra + log_determinant(k) -
                      0.5 * double(d_) * std::log(2 * std::numbers::pi));
    }
    // A few wide rows would not repay packing the factors, nor fill the lanes.
    const bool few = covariance() == Covariance::full && n_rows <= 4 && d_ >= 32;
    if (model.shape.has_matrices() && !few) pack_factors();
    if (covariance() == Covariance::tied) whiten_means();
  }

  Covariance covariance() const { return model_.shape.covariance; }
  Index n_components() const { return K_; }
  Index n_features() const { return d_; }
  const T* offsets() const { return offsets_.data(); }

  // The cost of one row and one component over the first `depth` features.
  double cost(Index depth) const {
    const double n = double(depth);
    if (is_by_component()) return n * (n + 5) / 2;
    return 2 * n + (covariance() == Covariance::tied ? n * n / double(2 * K_) : 0);
  }

  // The nearest depth, not above `wanted`, at which evaluate() can stop.
  Index stop_near(Index wanted) const {
    return model_.shape.has_matrices() ? whiten_stop(d_, wanted) : wanted;
  }

  // Writes the log joint densities of components [begin, end) to out[k - begin]. The squared
  // distance is summed over the first `depth` features, so a lesser depth gives an upper bound.
  void evaluate(const Tile<T>& tile, Index depth, Index begin, Index end, Scratch& scratch,
                Panel<T>& out) const {
    T* const cells = out[0];
    const Index stride = out.stride();
    const T* const offsets = offsets_.data();
    const T* const factors = model_.precisions_cholesky;
    const auto write = [=](Index k, Index row, P distance) LATENTX_INLINE {
      fma(distance, P::all(T(-0.5)), P::all(offsets[k])).store(cells + (k - begin) * stride + row);
    };
    switch (is_by_component() ? Covariance::full : covariance()) {
      case Covariance::full:
        if (packed_.empty()) return row_distances(tile, begin, end, write);
        return full_distances(tile, depth, begin, end, scratch, write);
      case Covariance::tied:
        whiten_tile(tile, depth, scratch);
        return sum_over_features(scratch.whitened, depth, d_, begin, end,
                                 SquaredDifference<T>{whitened_means_.data()}, write);
      case Covariance::diag:
        return sum_over_features(tile, depth, d_, begin, end,
                                 ScaledSquaredDifference<T>{model_.means, factors}, write);
      case Covariance::spherical:
        return sum_over_features(tile, depth, d_, begin, end, SquaredDifference<T>{model_.means},
                                 [=](Index k, Index row, P distance) LATENTX_INLINE {
                                   write(k, row, distance * P::all(factors[k] * factors[k]));
                                 });
    }
  }

 private:
  bool is_by_component() const { return model_.shape.has_matrices() && whitened_means_.empty(); }

  // Σ_j log U_jj, with one logarithm for as many factors as float64 can multiply.
  double log_determinant(Index k) const {
    const GaussianShape& shape = model_.shape;
    const T* U = model_.precisions_cholesky + k % shape.n_covariances() * shape.covariance_size();
    if (covariance() == Covariance::spherical) return double(d_) * std::log(double(*U));
    double sum = 0, product = 1;
    for (Index j = 0; j < d_; ++j) {
      product *= U[shape.diagonal(j)];
      if (!(product > 1e-100 && product < 1e100)) sum += std::log(std::exchange(product, 1.0));
    }
    return sum + std::log(product);
  }

  void pack_factors() {
    const Index n = model_.shape.n_covariances();
    packed_.resize(n * triangle(d_));
    parallel_for(Blocks(n, 1, 16.0 * double(triangle(d_))), [&] {
      return [&](Index k, Index) {
        pack_triangle(model_.precisions_cholesky + k * d_ * d_, d_, &packed_[k * triangle(d_)]);
      };
    });
  }

  // With one covariance, rows and means are whitened once and compared as plain points; unless
  // the means lie so far apart that those differences would cancel.
  void whiten_means() {
    const Rows<T> means{model_.means, K_, d_, d_};
    origin_ = middle_of(means);
    Tile<T> tile;
    Scratch scratch;
    tile.load(means, d_);
    whiten_tile(tile, d_, scratch);
    whitened_means_.resize(K_ * d_);
    for (Index k = 0; k < K_; ++k)
      for (Index j = 0; j < d_; ++j)
        whitened_means_[k * d_ + j] = scratch.whitened.at(k)[j * kStrip<T>];
    const auto is_far = [](T z) { return std::abs(z) * std::numeric_limits<T>::epsilon() > 3e-5; };
    if (std::ranges::any_of(whitened_means_, is_far)) whitened_means_.clear();
  }

  void whiten_tile(const Tile<T>& tile, Index depth, Scratch& scratch) const {
    scratch.centred.resize(d_ * kStrip<T>);
    scratch.whitened.reshape(tile.count(), depth);
    scratch.whitened.ahead = tile.ahead;
    for_strips<T>(tile.count(), [&]<int V>(Int<V>, Index row) {
      T* const out = scratch.whitened.at(row);
      whiten<V>(tile.at(row), depth, origin_.data(), packed_.data(), scratch.centred.data(),
                [=](Index j, int v, P z)
                    LATENTX_INLINE { z.store(out + j * kStrip<T> + v * P::size); });
    });
  }

  template <class Write>
  void full_distances(const Tile<T>& tile, Index depth, Index begin, Index end, Scratch& scratch,
                      const Write write) const {
    scratch.centred.resize(d_ * kStrip<T>);
    T* const centred = scratch.centred.data();
    for (Index k = begin; k < end; ++k) {
      if (depth > 100) checkpoint();
      const T* const mean = model_.means + k * d_;
      const T* const packed = &packed_[k % model_.shape.n_covariances() * triangle(d_)];
      for_strips<T>(tile.count(), [&]<int V>(Int<V>, Index row) LATENTX_INLINE {
        P distance[V] = {};
        whiten<V>(tile.at(row), depth, mean, packed, centred,
                  [&](Index, int v, P z) LATENTX_INLINE { distance[v] = fma(z, z, distance[v]); });
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          write(k, row + v * P::size, distance[v]);
      });
    }
  }

  template <class Write>
  void row_distances(const Tile<T>& tile, Index begin, Index end, const Write write) const {
    using Vector = Eigen::Matrix<T, Eigen::Dynamic, 1>;
    using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;
    Vector residual(d_), z(d_);
    for (Index k = begin; k < end; ++k) {
      // U by rows is Uᵀ by columns.
      const Eigen::Map<const Matrix> lower(model_.precisions_cholesky + k * d_ * d_, d_, d_);
      for (Index first = 0; first < tile.count(); first += P::size) {
        T distances[P::size] = {};
        for (Index i = 0; i < std::min<Index>(P::size, tile.count() - first); ++i) {
          for (Index j = 0; j < d_; ++j)
            residual[j] = tile.at(first + i)[j * kStrip<T>] - model_.means[k * d_ + j];
          z.noalias() = lower.template triangularView<Eigen::Lower>() * residual;
          distances[i] = z.squaredNorm();
        }
        write(k, first, P::load(distances));
      }
    }
  }

  GaussianParameters<T> model_;
  Index K_, d_;
  Buffer<T> offsets_;  // log π_k − ½ log |2π Σ_k|
  Buffer<T> packed_, origin_, whitened_means_;
};

}  // namespace latentx
