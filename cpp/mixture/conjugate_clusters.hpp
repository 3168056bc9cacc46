// Clusters under a conjugate prior. A family holds one row at a time, and can add it to a cluster,
// take it out, or give its predictive density there. Features fill the lanes.
#pragma once

#include <cmath>

#include "core/cholesky.hpp"
#include "core/gamma_functions.hpp"
#include "mixture/partitions.hpp"

namespace latentx {

// A log density, base + power × log(argument), so that several clusters can share one logarithm.
struct LogTerm {
  double base, power = 0, argument = 1;
};

class GaussianFamily {
  using P = Pack<double>;

 public:
  struct Cluster {
    Index size = 0;
    // Of the posterior. The last two follow from the scale matrix Ψ.
    Buffer<double> mean, scale, inverse;
    double log_determinant = 0;
  };

  explicit GaussianFamily(const GaussianRowsWithPrior& data)
      : data_(data),
        d_(data.rows.width),
        width_(round_up(d_, P::size)),
        offset_(width_),
        image_(width_),
        constants_(data.rows.count + P::size) {
    for (Index n = 0; n < data.rows.count + 1; n += P::size) {
      const P size = P::all(double(n)) + P::lane_numbers(), one = P::all(1), half = P::all(0.5);
      const P kappa = size + P::all(data.mean_precision);
      const P nu = size + P::all(data.degrees_of_freedom) + one, d = P::all(double(d_));
      (GammaFunctions(half * nu).log_gamma() - GammaFunctions(half * (nu - d)).log_gamma() +
       half * d * log(kappa / (P::all(std::numbers::pi) * (kappa + one))))
          .store(&constants_[n]);
    }
    sums_.assign(1, 0.0);
    for (Index n = 0; n < data.rows.count; ++n) sums_.push_back(sums_.back() + constants_[n]);
  }

  Index n_rows() const { return data_.rows.count; }
  void seek(Index i) { row_ = data_.rows[i]; }

  Cluster empty() const {
    Buffer<double> identity(d_ * width_);
    for (Index j = 0; j < d_; ++j) identity[j * width_ + j] = 1;
    return {0, Buffer<double>(width_), identity, identity};
  }

  // Student's t. If the row `is_member`, it is that of the cluster without it.
  EIGEN_ALWAYS_INLINE LogTerm predictive(const Cluster& c, bool is_member) {
    const double q = solve(c), kappa = kappa_of(c), nu = data_.degrees_of_freedom + double(c.size);
    const double base = constants_[c.size - is_member] - c.log_determinant / 2;
    if (is_member) return {base, (nu - 1) / 2, std::max(1 + q * gain(c, -1), 1e-300)};
    return {base, -(nu + 1) / 2, 1 + q * kappa / (kappa + 1)};
  }

  // Adds the row (+1) or takes it out (−1), by Sherman and Morrison's formula.
  void change(Cluster& c, int sign) {
    const double g = gain(c, sign), ratio = 1 + g * solve(c);
    add_outer(c.inverse, -g / ratio, image_);
    shift(c, sign);
    c.log_determinant += std::log(ratio);
    if (!(ratio > 1e-6 && ratio < 1e6)) refresh(c);
  }

  // As change(c, 1), but refresh() must follow.
  void count(Cluster& c) {
    find_offset(c);
    shift(c, 1);
  }

  void refresh(Cluster& c) {
    using Strided = Eigen::Map<Eigen::MatrixXd, 0, Eigen::OuterStride<>>;
    factor_ = Strided(c.scale.data(), d_, d_, Eigen::OuterStride<>(width_));
    if (!cholesky_in_place(factor_)) throw NotFinite();
    invert_lower(factor_, root_);
    std::fill(c.inverse.begin(), c.inverse.end(), 0.0);
    c.log_determinant = 0;
    for (Index i = 0; i < d_; ++i) {
      for (Index j = 0; j < d_; ++j) image_[j] = root_(i, j);
      add_outer(c.inverse, 1, image_);
      c.log_determinant += 2 * std::log(factor_(i, i));
    }
  }

  Cluster merged(const Cluster& a, const Cluster& b) {
    // Ψ + κ m mᵀ is I + Σ x xᵀ.
    Cluster c = a;
    c.size += b.size;
    for (Index i = 0; i < d_ * width_; ++i) c.scale[i] += b.scale[i] - (i / width_ == i % width_);
    for (Index j = 0; j < d_; ++j)
      c.mean[j] = (kappa_of(a) * a.mean[j] + kappa_of(b) * b.mean[j]) / kappa_of(c);
    for (const Cluster* part : {&a, &b}) {
      for (Index j = 0; j < d_; ++j) offset_[j] = part->mean[j] - c.mean[j];
      add_outer(c.scale, kappa_of(*part), offset_);
    }
    add_outer(c.scale, -data_.mean_precision, c.mean);
    refresh(c);
    return c;
  }

  double log_evidence(const Cluster& c) const {
    return sums_[c.size] - (data_.degrees_of_freedom + double(c.size)) / 2 * c.log_determinant;
  }

 private:
  double kappa_of(const Cluster& c) const { return data_.mean_precision + double(c.size); }

  // Ψ changes by this times δ δᵀ, for δ = x − m.
  double gain(const Cluster& c, int sign) const {
    return sign * kappa_of(c) / (data_.mean_precision + double(c.size + sign));
  }

  EIGEN_ALWAYS_INLINE void find_offset(const Cluster& c) {
    for_packs<double>(d_, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      (P::load(row_ + j, lanes) - P::load(&c.mean[j])).store(&offset_[j]);
    });
  }

  // Sets δ and Ψ⁻¹ δ, and returns their product.
  EIGEN_ALWAYS_INLINE double solve(const Cluster& c) {
    find_offset(c);
    P product{};
    for_groups<4>(0, width_, P::size, [&]<int V>(Int<V>, Index j) LATENTX_INLINE {
      P sums[V] = {};
      const double* row = &c.inverse[j];
      for (Index i = 0; i < d_; ++i, row += width_) {
        LATENTX_UNROLL for (int v = 0; v < V; ++v)
          sums[v] = fma(P::all(offset_[i]), P::load(row + v * P::size), sums[v]);
      }
      LATENTX_UNROLL for (int v = 0; v < V; ++v) {
        sums[v].store(&image_[j + v * P::size]);
        product = fma(sums[v], P::load(&offset_[j + v * P::size]), product);
      }
    });
    return std::max(product.sum(), 0.0);
  }

  void shift(Cluster& c, int sign) {
    add_outer(c.scale, gain(c, sign), offset_);
    c.size += sign;
    const P step = P::all(sign / kappa_of(c));
    for (Index j = 0; j < width_; j += P::size)
      fma(step, P::load(&offset_[j]), P::load(&c.mean[j])).store(&c.mean[j]);
  }

  void add_outer(Buffer<double>& matrix, double factor, const Buffer<double>& vector) const {
    const Index d = d_, width = width_;
    const double* const values = vector.data();
    for (Index j = 0; j < width; j += P::size) {
      const P part = P::all(factor) * P::load(values + j);
      double* cell = &matrix[j];
      for (Index i = 0; i < d; ++i, cell += width)
        fma(P::all(values[i]), part, P::load(cell)).store(cell);
    }
  }

  const GaussianRowsWithPrior data_;
  const Index d_, width_;
  const double* row_ = nullptr;
  Buffer<double> offset_, image_;
  // By size: the terms of the log predictive that depend on nothing else, and their sums.
  Buffer<double> constants_, sums_;
  Eigen::MatrixXd factor_, root_;
};

class BinaryFamily {
  using P = Pack<double>;

 public:
  struct Cluster {
    Index size = 0;
    // With the prior's.
    Buffer<double> ones, zeros;
  };

  explicit BinaryFamily(const BinaryRowsWithPrior& data)
      : rows_(data.rows),
        width_(round_up(rows_.width, P::size)),
        is_one_(width_),
        is_zero_(width_),
        prior_{0, Buffer<double>(width_, 1.0), Buffer<double>(width_, 1.0)} {
    std::copy_n(data.ones, rows_.width, prior_.ones.begin());
    std::copy_n(data.zeros, rows_.width, prior_.zeros.begin());
    log_beta_ = log_beta(prior_);
  }

  Index n_rows() const { return rows_.count; }
  Cluster empty() const { return prior_; }

  void seek(Index i) {
    for_packs<double>(rows_.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      const P x = first_lanes(P::convert(rows_[i] + j, lanes), lanes, P::all(2)), one = P::all(1);
      if_equal(x, one, one, P{}).store(&is_one_[j]);
      if_equal(x, P{}, one, P{}).store(&is_zero_[j]);
    });
  }

  EIGEN_ALWAYS_INLINE LogTerm predictive(const Cluster& c, bool is_member) const {
    // A product of this many counts stays in range.
    constexpr Index kRun = 16 * P::size;
    const P one = P::all(1), own = P::all(is_member);
    P logs{};
    for (Index first = 0; first < width_; first += kRun) {
      P matches = one, totals = one;
      for (Index j = first; j < std::min(first + kRun, width_); j += P::size) {
        const P x1 = P::load(&is_one_[j]), x0 = P::load(&is_zero_[j]), seen = x1 + x0;
        const P ones = P::load(&c.ones[j]), zeros = P::load(&c.zeros[j]);
        const P rest = one - fma(own, seen, seen);
        matches = matches * fma(x1, ones, fma(x0, zeros, rest));
        totals = totals * fma(seen, ones + zeros, rest);
      }
      logs += log(matches / totals);
    }
    return {logs.sum()};
  }

  void change(Cluster& c, int sign) const {
    c.size += sign;
    for (Index j = 0; j < width_; ++j) c.ones[j] += sign * is_one_[j];
    for (Index j = 0; j < width_; ++j) c.zeros[j] += sign * is_zero_[j];
  }

  void count(Cluster& c) const { change(c, 1); }
  void refresh(Cluster&) const {}

  Cluster merged(const Cluster& a, const Cluster& b) const {
    Cluster c = a;
    c.size += b.size;
    for (Index j = 0; j < width_; ++j) {
      c.ones[j] += b.ones[j] - prior_.ones[j];
      c.zeros[j] += b.zeros[j] - prior_.zeros[j];
    }
    return c;
  }

  double log_evidence(const Cluster& c) const { return log_beta(c) - log_beta_; }

 private:
  double log_beta(const Cluster& c) const {
    P sum{};
    for (Index j = 0; j < width_; j += P::size) {
      const P a = P::load(&c.ones[j]), b = P::load(&c.zeros[j]);
      sum += GammaFunctions(a).log_gamma() + GammaFunctions(b).log_gamma() -
             GammaFunctions(a + b).log_gamma();
    }
    return sum.sum();
  }

  const Rows<float> rows_;
  const Index width_;
  Buffer<double> is_one_, is_zero_;
  Cluster prior_;
  double log_beta_;
};

}  // namespace latentx
