// Adds rows to clusters' sums, or takes them out, across threads and in a fixed order.
#pragma once

#include "mixture/kmeans_rows.hpp"

namespace latentx {

// post(cursor, page, i, k, weight) enters row i in a block's page and returns its squared distance
// to centre k; merge(page) moves a page into the totals; close() writes them out.
template <class Matrix>
class Ledger;

template <class T>
class Ledger<Dense<T>> {
  using P = Pack<double>;

 public:
  struct Page {
    Tally tally;
    Buffer<double> sums;  // For each cluster, its residuals; then the masses.
  };

  Ledger(const Dense<T>& X, const Points& points, const ClusterSums& out)
      : centers_(points.centers), out_(out), padded_(round_up(X.cols, P::size)) {}

  Index page_size() const { return centers_.count * (padded_ + 1); }
  void open(Page& page) const { page.sums.resize(page_size()); }

  EIGEN_ALWAYS_INLINE double post(const Cursor<Dense<T>>& cursor, Page& page, Index i, Index k,
                                  double weight) const {
    const T* const x = cursor.rows()[i];
    const double* const centre = centers_[k];
    double* const sums = page.sums.data() + k * padded_;
    page.sums[centers_.count * padded_ + k] += weight;
    P distance{};
    for_packs<double>(centers_.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      const P residual = P::convert(x + j, lanes) - P::load(centre + j, lanes);
      fma(residual, P::all(weight), P::load(sums + j)).store(sums + j);
      distance = fma(residual, residual, distance);
    });
    return distance.sum();
  }

  void merge(Page& page) { drain(page.sums, total_); }

  void close() {
    total_.resize(page_size());
    for (Index k = 0; k < centers_.count; ++k) {
      out_.masses[k] = total_[centers_.count * padded_ + k];
      std::copy_n(&total_[k * padded_], centers_.width, out_.residuals + k * centers_.width);
    }
  }

 private:
  Centers centers_;
  ClusterSums out_;
  Index padded_;
  Buffer<double> total_;
};

// Dense sums for every block would dwarf the sparse rows themselves, so a page only lists them.
template <class T, class I>
class Ledger<Sparse<T, I>> {
 public:
  struct Entry {
    Index row, cluster;
    double weight;
  };
  struct Page {
    Tally tally;
    std::vector<Entry> entries;
  };

  Ledger(const Sparse<T, I>& X, const Points& points, const ClusterSums& out)
      : X_(X), points_(points), out_(out) {
    std::fill_n(out.masses, points.centers.count, 0.0);
    std::fill_n(out.residuals, points.centers.count * X.cols, 0.0);
  }

  Index page_size() const { return 0; }
  void open(Page&) const {}

  double post(const Cursor<Sparse<T, I>>& cursor, Page& page, Index i, Index k,
              double weight) const {
    page.entries.push_back({cursor.begin() + i, k, weight});
    return cursor.squared_distance(i, points_, k);
  }

  void merge(Page& page) {
    for (const Entry& entry : page.entries) {
      double* const sums = out_.residuals + entry.cluster * X_.cols;
      out_.masses[entry.cluster] += entry.weight;
      X_.for_stored(entry.row, [&](Index j, double x) { sums[j] += entry.weight * x; });
    }
    page.entries.clear();
  }

  void close() {
    for (Index k = 0; k < points_.centers.count; ++k) {
      const double mass = out_.masses[k];
      if (mass == 0) continue;
      for (Index j = 0; j < X_.cols; ++j)
        out_.residuals[k * X_.cols + j] -= mass * points_.centers[k][j];
    }
  }

 private:
  Sparse<T, I> X_;
  const Points& points_;
  ClusterSums out_;
};

}  // namespace latentx
