// The nearest centre of chosen rows, and a lower bound on its lead over the second nearest.
#pragma once

#include "mixture/kmeans_distances.hpp"

namespace latentx {

// One call's rows, and the results for each of them in the same order.
struct Query {
  explicit Query(Index batch) : rows(batch), labels(batch + 64), margins(batch + 64) {}

  void choose_all(Index n) { std::iota(rows.begin(), rows.begin() + (count = n), 0); }

  Index count = 0;
  std::vector<std::int32_t> rows, labels;
  Buffer<float> margins;
};

// A gap between two distances as a float32 that does not overstate it.
inline float margin_of(double gap) {
  return float(std::min(gap * (1 - 1e-6), double(std::numeric_limits<float>::max())));
}

// The two least of a stream of values, lane by lane, and the position of the first least.
template <class T>
struct TwoLeast {
  using P = Pack<T>;
  P least = P::all(std::numeric_limits<T>::infinity()), second = least, position{};

  EIGEN_ALWAYS_INLINE void offer(Index k, P value) {
    position = if_less(value, least, P::all(T(k)), position);
    second = min(second, max(least, value));
    least = min(least, value);
  }
};

template <class Matrix>
class Nearest;

// Dense rows are first ranked by float32 dot products, which costs a quarter of float64
// differences. The few whose winner is within that arithmetic's error bound are then ranked
// exactly, so the labels are always those of float64.
template <class T>
class Nearest<Dense<T>> {
  using F = Pack<float>;

 public:
  Nearest(const Dense<T>& X, const Points& points)
      : centers_(points.centers), K_(centers_.count), d_(centers_.width) {
    // Preparing the centres costs about as much as ranking a few dozen rows.
    if (X.rows >= 128 && K_ * d_ >= 32) prepare_screen();
  }

  class Worker {
   public:
    Worker(const Nearest& nearest, Index batch) : shared_(nearest), doubtful_(batch), at_(batch) {}

    void operator()(const Cursor<Dense<T>>& cursor, Query& query) {
      const Rows<T> rows = cursor.rows();
      if (shared_.screen_.empty()) return rank_exactly(rows, query);
      rank_roughly(rows, query);
      const float* const margins = query.margins.data();
      const auto unproved = [=](Index i) {
        return ~less_bits(F{}, F::load(margins + i)) & ((1u << F::size) - 1);
      };
      doubtful_.count = list_rows<float>(query.count, unproved, at_.data());
      for (Index m = 0; m < doubtful_.count; ++m) doubtful_.rows[m] = query.rows[at_[m]];
      rank_exactly(rows, doubtful_);
      for (Index m = 0; m < doubtful_.count; ++m) {
        query.labels[at_[m]] = doubtful_.labels[m];
        query.margins[at_[m]] = doubtful_.margins[m];
      }
    }

   private:
    void rank_roughly(const Rows<T> rows, Query& query) {
      const Nearest& s = shared_;
      const Index d = s.d_;
      const std::int32_t* const chosen = query.rows.data();
      const float* const norms = s.screen_norms_.data();
      // Rounding x and c, and summing d products, moves a squared distance D by at most
      // γ (|x| + |c|)² ≤ γ (8 |x|² + 2 D). The constant covers underflow.
      const float gamma = float(d + 8) * std::numeric_limits<float>::epsilon() / 2;
      for_strips<float>(query.count, [&]<int V>(Int<V>, Index first) {
        const Index count = std::min<Index>(V * F::size, query.count - first);
        load_rounded(rows, chosen + first, count, query.count - first);
        const Index next_end = std::min<Index>(first + 2 * V * F::size, query.count);
        Index next = first + count;
        const float* const strip = rough_.at(0);
        F norm[V] = {};
        for (Index j = 0; j < d; ++j) {
          LATENTX_UNROLL for (int v = 0; v < V; ++v) {
            const F x = F::load(strip + j * kStrip<float> + v * F::size);
            norm[v] = fma(x, x, norm[v]);
          }
        }
        TwoLeast<float> ranks[V];
        Lookahead none;
        const Index rows_per_centre = ceil_div(next_end - next, s.K_);
        sum_over_features<V>(strip, d, d, 0, s.K_, Product<float>{s.screen_.data()}, none,
                             [&](Index k, int v, F product) LATENTX_INLINE {
                               ranks[v].offer(k, product + F::all(norms[k]));
                               if (v > 0) return;
                               const Index end = std::min(next + rows_per_centre, next_end);
                               for (; next < end; ++next) prefetch_row(rows[chosen[next]], d);
                             });
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          const F slack = fma(norm[v], F::all(8 * gamma), F::all(1e-30f));
          const F upper = sqrt((ranks[v].least + norm[v] + slack) * F::all(1 + 4 * gamma));
          const F lower = sqrt((ranks[v].second + norm[v] - slack) * F::all(1 - 4 * gamma));
          // A NaN anywhere above fails the comparison, and sends the row to the exact ranking.
          const F gap = if_less(norm[v], F::all(1e30f), (lower - upper) * F::all(s.unit_), F{});
          if_less(F::all(1e37f), gap, F::all(1e37f), gap)
              .store(&query.margins[first + v * F::size]);
          float positions[F::size];
          ranks[v].position.store(positions);
          std::copy_n(positions, F::size, &query.labels[first + v * F::size]);
        }
      });
    }

    // (x − origin) / unit, subtracted in the data's precision and then rounded.
    void load_rounded(const Rows<T> rows, const std::int32_t* chosen, Index count, Index n_left) {
      using P = Pack<T>;
      const T* const origin = shared_.origin_.data();
      const P scale = P::all(1 / T(shared_.unit_));
      rough_.fill(count, rows.width, [=](Index i, Index j, Index lanes) LATENTX_INLINE {
        const T* const x = rows[chosen[i]];
        // The ranking fetches only the start of each row, so the rest of a long one is asked for
        // here.
        if (j * Index(sizeof(T)) >= kRowStart && i + F::size < n_left) {
          const T* const later = rows[chosen[i + F::size]] + j;
          for (Index at = 0; at < F::size; at += kCacheLine / sizeof(T))
            prefetch_line(reinterpret_cast<const char*>(later + at));
        }
        const auto part = [&](Index at, Index n) LATENTX_INLINE {
          return (P::load(x + at, n) - P::load(origin + at)) * scale;
        };
        if constexpr (std::is_same_v<T, float>) {
          return part(j, lanes);
        } else {
          const Index low = std::min<Index>(lanes, P::size);
          return narrow(part(j, low), part(j + P::size, lanes - low));
        }
      });
    }

    void rank_exactly(const Rows<T> rows, Query& query) {
      using P = Pack<double>;
      const Nearest& s = shared_;
      for_strips<double>(query.count, [&]<int V>(Int<V>, Index first) {
        const Index count = std::min<Index>(V * P::size, query.count - first);
        exact_.gather(rows, &query.rows[first], count);
        TwoLeast<double> ranks[V];
        Lookahead none;
        sum_over_features<V>(
            exact_.at(0), s.d_, s.d_, 0, s.K_, SquaredDifference<double>{s.centers_.data}, none,
            [&](Index k, int v, P distance) LATENTX_INLINE { ranks[v].offer(k, distance); });
        P check{};
        double positions[V * P::size], gaps[V * P::size];
        LATENTX_UNROLL for (int v = 0; v < V; ++v) {
          check = fma(ranks[v].least, P{}, check);
          ranks[v].position.store(positions + v * P::size);
          (sqrt(ranks[v].second) * P::all(1 - 1e-12) - sqrt(ranks[v].least))
              .store(gaps + v * P::size);
        }
        if (!std::isfinite(check.sum())) throw NotFinite();
        std::copy_n(positions, V * P::size, &query.labels[first]);
        std::transform(gaps, gaps + V * P::size, &query.margins[first], margin_of);
      });
    }

    const Nearest& shared_;
    Tile<float> rough_;
    Tile<double> exact_;
    Query doubtful_;
    std::vector<std::int32_t> at_;
  };

 private:
  void prepare_screen() {
    const Buffer<double> middle = middle_of(centers_);
    origin_.assign(round_up(d_, F::size), T(0));
    std::copy(middle.begin(), middle.end(), origin_.begin());
    double reach = 0;
    for (Index k = 0; k < K_; ++k)
      for (Index j = 0; j < d_; ++j) reach = std::max(reach, std::abs(centers_[k][j] - origin_[j]));
    if (!(reach > 1e-30 && reach < 1e30)) return;
    unit_ = std::ldexp(1.0f, std::ilogb(reach));  // A power of two, so that scaling is exact.
    screen_.resize(K_ * d_);
    screen_norms_.resize(K_);
    const double scale = 1 / double(unit_);
    for (Index k = 0; k < K_; ++k) {
      for (Index j = 0; j < d_; ++j)
        screen_[k * d_ + j] = float(-2 * (centers_[k][j] - origin_[j]) * scale);
      screen_norms_[k] = Eigen::Map<Eigen::VectorXf>(&screen_[k * d_], d_).squaredNorm() / 4;
    }
  }

  Centers centers_;
  Index K_, d_;
  Buffer<T> origin_;
  float unit_ = 1;
  Buffer<float> screen_, screen_norms_;  // −2 c and |c|², with c = (centre − origin) / unit.
};

template <class T, class I>
class Nearest<Sparse<T, I>> {
  using P = Pack<double>;

 public:
  Nearest(const Sparse<T, I>& X, const Points& points) : points_(points), distances_(X, points) {}

  class Worker {
   public:
    Worker(const Nearest& nearest, Index)
        : shared_(nearest), distances_(nearest.distances_.padded_count()) {}

    void operator()(const Cursor<Sparse<T, I>>& cursor, Query& query) {
      for (Index m = 0; m < query.count; ++m) {
        const double norm = shared_.distances_.of_row(cursor, query.rows[m], distances_.data());
        double least = std::numeric_limits<double>::infinity(), second = least;
        std::int32_t label = 0;
        for (Index k = 0; k < shared_.points_.centers.count; ++k) {
          const double distance = distances_[k];
          label = distance < least ? std::int32_t(k) : label;
          second = std::min(second, std::max(least, distance));
          least = std::min(least, distance);
        }
        if (!std::isfinite(least)) throw NotFinite();
        const double slack = 1e-12 * (norm + least);
        query.labels[m] = label;
        query.margins[m] =
            margin_of(std::sqrt(std::max(second - slack, 0.0)) - std::sqrt(least + slack));
      }
    }

   private:
    const Nearest& shared_;
    Buffer<double> distances_;
  };

 private:
  const Points& points_;
  AllDistances<Sparse<T, I>> distances_;
};

}  // namespace latentx
