// Greedy k-means++, in one pass over the data for each centre. A row keeps the index of its nearest
// centre, and a batch the sum of its rows' potentials (weight × squared distance): a draw finds its
// batch from the sums, and measures that batch's rows again. Each row's distance is kept as well,
// unless the data is so long and narrow that this would outweigh it.
#include "mixture/kmeans_distances.hpp"

namespace latentx {
namespace {

template <class Matrix>
class Seeder {
  using S = typename AllDistances<Matrix>::Scalar;
  using P = Pack<double>;

 public:
  Seeder(const Matrix& X, Weights weights, Index n_clusters, Index n_trials)
      : X_(X),
        weights_(weights),
        n_trials_(n_trials),
        blocks_(X.rows, X.rows < 4096 ? 64 : kmeans_batch(X, 1),
                double(2 * n_trials + 32) * (X.values_per_row() + 4)),
        n_batches_(ceil_div(X.rows, blocks_.batch())),
        centers_(n_clusters * X.cols),
        points_(X, {centers_.data(), n_clusters, X.cols, X.cols}),
        trial_rows_((n_trials + 1) * X.cols),
        nearest_(X.rows),
        closest_(X.rows < 1 << 21 || X.values_per_row() * sizeof(S) >= 160 ? X.rows : 0),
        cumulative_(n_batches_),
        potentials_(n_trials * n_batches_),
        cursor_(X) {}

  Index choose_first(double uniform) {
    sum_batches([&](const Cursor<Matrix>&, Index row, Index) { return weights_[row]; });
    // The least step above the level makes the draw that of numpy.random.choice.
    const double level = std::nextafter(uniform * cumulative_.back(), cumulative_.back());
    const Index row = draw(level, [&](Index at, Index) { return weights_[at]; });
    adopt(row);
    sum_batches([&](const Cursor<Matrix>& cursor, Index at, Index i) {
      const double distance = cursor.squared_distance(i, points_, 0);
      if (!closest_.empty()) closest_[at] = distance;
      return weights_[at] * distance;
    });
    return first_ = row;
  }

  Index choose_next(const double* uniforms) {
    if (!std::isfinite(cumulative_.back())) throw NotFinite();
    // Every row is already a centre.
    if (cumulative_.back() == 0) return first_;

    std::vector<Index> candidates(n_trials_);
    for (Index t = 0; t < n_trials_; ++t) {
      candidates[t] = draw(uniforms[t] * cumulative_.back(), [&](Index row, Index i) {
        return weights_[row] * std::min(cursor_.squared_distance(i, points_, nearest_[row]),
                                        cursor_.squared_distance(i, points_, n_chosen_ - 1));
      });
      copy_row(candidates[t], &trial_rows_[t * X_.cols]);
    }
    try_candidates();

    Index best = 0;
    double least = std::numeric_limits<double>::infinity();
    for (Index t = 0; t < n_trials_; ++t) {
      const double total = std::accumulate(potentials_of(t), potentials_of(t) + n_batches_, 0.0);
      // Candidates that tie but for rounding go by their order.
      if (total < least * (1 - 1e-13)) least = total, best = t;
    }
    std::partial_sum(potentials_of(best), potentials_of(best) + n_batches_, cumulative_.begin());
    adopt(candidates[best]);
    return candidates[best];
  }

 private:
  double* potentials_of(Index trial) { return &potentials_[trial * n_batches_]; }

  void copy_row(Index row, double* out) {
    cursor_.seek(row, 1);
    cursor_.copy_row(0, out);
  }

  // The rows learn of the newest centre during the next pass, where it follows the candidates.
  void adopt(Index row) {
    double* const centre = &centers_[n_chosen_ * X_.cols];
    copy_row(row, centre);
    points_.refresh(n_chosen_++);
    std::copy_n(centre, X_.cols, &trial_rows_[n_trials_ * X_.cols]);
  }

  template <class Potential>
  void sum_batches(Potential potential) {
    parallel_for(blocks_, [&] {
      return [&, cursor = Cursor<Matrix>(X_)](Index begin, Index count) mutable {
        cursor.seek(begin, count);
        double sum = 0;
        for (Index i = 0; i < count; ++i) sum += potential(cursor, begin + i, i);
        cumulative_[begin / blocks_.batch()] = sum;
      };
    });
    std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  }

  // The first row of positive potential at which the running total reaches `level`.
  template <class Potential>
  Index draw(double level, Potential potential) {
    level = std::max(level, std::numeric_limits<double>::denorm_min());
    const auto found = std::lower_bound(cumulative_.begin(), cumulative_.end() - 1, level);
    const Index begin = (found - cumulative_.begin()) * blocks_.batch();
    const Index count = std::min(blocks_.batch(), X_.rows - begin);
    double total = begin == 0 ? 0 : found[-1];
    cursor_.seek(begin, count);
    Index row = first_;
    for (Index i = 0; i < count && total < level; ++i) {
      const double step = potential(begin + i, i);
      total += step;
      if (step > 0) row = begin + i;
    }
    return row;
  }

  void try_candidates() {
    const Points trials(X_, {trial_rows_.data(), n_trials_ + 1, X_.cols, X_.cols});
    const AllDistances<Matrix> measure(X_, trials);
    const std::int32_t newest = std::int32_t(n_chosen_ - 1);
    const Index batch = blocks_.batch();
    parallel_for(blocks_, [&] {
      return [&, cursor = Cursor<Matrix>(X_), panel = Panel<S>(n_trials_ + 1, batch),
              measured = Buffer<double>(batch)](Index begin, Index count) mutable {
        cursor.seek(begin, count);
        std::int32_t* const nearest = &nearest_[begin];
        double* const least = closest_.empty() ? measured.data() : &closest_[begin];
        for (Index i = 0; i < count && closest_.empty(); ++i)
          least[i] = cursor.squared_distance(i, points_, nearest[i]);
        measure(cursor, panel);
        for_packs<double>(count, [&](auto, Index i, auto lanes) LATENTX_INLINE {
          const P old = P::load(least + i, lanes), fresh = P::convert(panel[n_trials_] + i, lanes);
          for (std::uint32_t bits = less_bits(fresh, old); bits; bits &= bits - 1)
            nearest[i + std::countr_zero(bits)] = newest;
          min(old, fresh).store(least + i, lanes);
        });
        for (Index t = 0; t < n_trials_; ++t)
          potentials_of(t)[begin / batch] = potential_with(panel[t], least, begin, count);
      };
    });
  }

  double potential_with(const S* to_candidate, const double* closest, Index begin,
                        Index count) const {
    P sum{};
    const double* const weights = weights_.values;
    for_packs<double>(count, [&](auto, Index i, auto lanes) LATENTX_INLINE {
      const P distance = min(P::convert(to_candidate + i, lanes), P::load(closest + i, lanes));
      sum += weights ? distance * P::load(weights + begin + i, lanes) : distance;
    });
    return sum.sum();
  }

  const Matrix& X_;
  Weights weights_;
  Index n_trials_;
  Blocks blocks_;
  Index n_batches_, n_chosen_ = 0, first_ = 0;
  Buffer<double> centers_;
  Points points_;
  Buffer<double> trial_rows_;
  std::vector<std::int32_t> nearest_;
  std::vector<double> closest_, cumulative_, potentials_;
  Cursor<Matrix> cursor_;
};

}  // namespace

void kmeans_seed(const Table& X, Weights weights, const double* uniforms, Index n_clusters,
                 Index n_trials, std::int64_t* chosen) {
  std::visit(
      [&](const auto& matrix) {
        Seeder seeder(matrix, weights, n_clusters, n_trials);
        chosen[0] = seeder.choose_first(uniforms[0]);
        for (Index k = 1; k < n_clusters; ++k)
          chosen[k] = seeder.choose_next(uniforms + 1 + (k - 1) * n_trials);
      },
      X);
}

}  // namespace latentx
