// Adds rows to clusters' sums, or takes them out, across threads and in a fixed order.
#pragma once

#include "mixture/kmeans_rows.hpp"

namespace latentx {

// A row joining cluster k, or leaving it with a negative weight.
struct Entry {
  Index row, cluster;
  double weight;
};

// post(cursor, page, n, entry) enters entry(0), ..., entry(n − 1), rows of the cursor's batch, in
// a block's page. merge(page) moves a page into the totals, and close() writes them out.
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

  template <class EntryAt>
  void post(const Cursor<Dense<T>>& cursor, Page& page, Index n, const EntryAt entry_at) const {
    const Rows<T> rows = cursor.rows();
    const Centers centers = centers_;
    const Index padded = padded_;
    double* const residuals = page.sums.data();
    double* const masses = residuals + centers.count * padded;
    P inertia{};
    for (Index m = 0; m < n; ++m) {
      const Entry entry = entry_at(m);
      if (entry.weight == 0) continue;
      const T* const x = rows[entry.row];
      const double* const centre = centers[entry.cluster];
      double* const sums = residuals + entry.cluster * padded;
      const P weight = P::all(entry.weight);
      masses[entry.cluster] += entry.weight;
      P distance{};
      for_packs<double>(centers.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
        const P residual = P::convert(x + j, lanes) - P::load(centre + j, lanes);
        fma(residual, weight, P::load(sums + j)).store(sums + j);
        distance = fma(residual, residual, distance);
      });
      inertia = fma(weight, distance, inertia);
    }
    page.tally.inertia += inertia.sum();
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

  template <class EntryAt>
  void post(const Cursor<Sparse<T, I>>& cursor, Page& page, Index n, const EntryAt entry_at) const {
    for (Index m = 0; m < n; ++m) {
      const auto [row, cluster, weight] = entry_at(m);
      if (weight == 0) continue;
      page.entries.push_back({cursor.begin() + row, cluster, weight});
      page.tally.inertia += weight * cursor.squared_distance(row, points_, cluster);
    }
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
