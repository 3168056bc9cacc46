// Skips the densities that cannot matter. A squared distance only grows as features are added, so
// the first few bound the density from above; where that bound is already negligible beside the
// row's likeliest component, the other features are never read.
#pragma once

#include "mixture/gaussian_density.hpp"

namespace latentx {

template <class T>
class GaussianScreen {
  using P = Pack<T>;

 public:
  // Component k may be skipped where its log joint is more than −log_negligible[k] below the best.
  // With no `log_negligible`, none is.
  GaussianScreen(const GaussianParameters<T>& model, const Dense<T>& X, Buffer<T> log_negligible)
      : density_(model, X.rows),
        K_(model.shape.n_components),
        d_(X.cols),
        log_negligible_(std::move(log_negligible)),
        depth_(d_),
        row_cost_(double(K_) * density_.cost(d_)) {
    const bool could_pay =
        X.rows >= 64 * kTrialRows && K_ > 2 && d_ >= 16 && !log_negligible_.empty();
    if (could_pay && density_.covariance() != Covariance::tied) choose_depth(X);
  }

  const GaussianDensity<T>& density() const { return density_; }

  // Includes the transposition.
  double row_cost() const { return row_cost_ + kGatherCost * double(d_); }

  // Rows are sorted by component within a batch, so wide matrices want long batches.
  Index batch() const {
    const bool long_rows = density_.covariance() == Covariance::full && d_ >= 32;
    const Index wanted = long_rows || depth_ < d_ ? 512 : Index(1024 / sizeof(T));
    return std::clamp(round_up((Index(1) << 19) / std::max(K_, d_), kStrip<T>), kStrip<T>, wanted);
  }

  class Worker {
   public:
    Worker(const GaussianScreen& screen, Index batch)
        : screen_(screen), exact_(1, batch), best_(1, batch), guesses_(1, batch), chosen_(batch) {}

    // Fills `panel` with log joint densities, and −∞ for those that are skipped.
    void evaluate(Batch<T>& batch, Panel<T>& panel) {
      const GaussianScreen& s = screen_;
      s.density_.evaluate(batch.tile(s.depth_), s.depth_, 0, s.K_, scratch_, panel);
      if (s.depth_ < s.d_) refine(batch, panel);
    }

   private:
    void refine(Batch<T>& batch, Panel<T>& panel) {
      const Index count = batch.rows().count, padded = round_up(count, P::size);
      const P never = P::all(-std::numeric_limits<T>::infinity());
      T* const best = best_[0];
      T* const guesses = guesses_[0];

      // The component with the highest bound is evaluated first, to give the others a bar to pass.
      labels_.resize(count);
      most_probable(panel, count, labels_.data());
      for (Index i = 0; i < count; ++i) guesses[i] = T(labels_[i]);
      const auto guessed = [&](Index k, Index i) {
        const P miss = P::load(guesses + i) - P::all(T(k));
        return less_bits(miss * miss, P::all(T(0.5)));
      };
      for (Index k = 0; k < screen_.K_; ++k) {
        const Index n = list_rows<T>(count, [&](Index i) { return guessed(k, i); }, chosen_.data());
        evaluate_chosen(batch, k, n, best);
      }
      if (!std::all_of(best, best + count, [](T x) { return x == x; })) throw NotFinite();

      for (Index k = 0; k < screen_.K_; ++k) {
        T* const cells = panel[k];
        const P margin = P::all(screen_.log_negligible_[k]);
        const auto survives = [&](Index i) {
          return less_bits(P::load(best + i) + margin, P::load(cells + i)) & ~guessed(k, i);
        };
        const Index n = list_rows<T>(count, survives, chosen_.data());
        for (Index i = 0; i < padded; i += P::size) never.store(cells + i);
        evaluate_chosen(batch, k, n, cells);
      }
      for (Index i = 0; i < count; ++i) panel[labels_[i]][i] = best[i];
      std::fill(panel[0] + count, panel[0] + padded, T(0));
    }

    void evaluate_chosen(Batch<T>& batch, Index k, Index n, T* out) {
      for (Index done = 0; done < n; done += kStrip<T>) {
        const Index count = std::min(kStrip<T>, n - done);
        gathered_.gather(batch.rows(), chosen_.data() + done, count);
        screen_.density_.evaluate(gathered_, screen_.d_, k, k + 1, scratch_, exact_);
        for (Index i = 0; i < count; ++i) out[chosen_[done + i]] = exact_[0][i];
      }
    }

    const GaussianScreen& screen_;
    typename GaussianDensity<T>::Scratch scratch_;
    Tile<T> gathered_;
    Panel<T> exact_, best_, guesses_;
    std::vector<std::int32_t> chosen_;
    std::vector<std::int64_t> labels_;
  };

 private:
  static constexpr Index kTrialRows = 16;
  static constexpr double kGatherCost = 6;

  // Tries a few depths on a few rows, and keeps the cheapest, if any clearly beats no screening.
  void choose_depth(const Dense<T>& X) {
    Buffer<T> rows(kTrialRows * d_);
    for (Index i = 0; i < kTrialRows; ++i)
      for (Index j = 0; j < d_; ++j) rows[i * d_ + j] = X(i * (X.rows / kTrialRows), j);
    Tile<T> tile;
    tile.load({rows.data(), kTrialRows, d_, d_}, d_);
    typename GaussianDensity<T>::Scratch scratch;
    Panel<T> panel(K_, kTrialRows);

    density_.evaluate(tile, d_, 0, K_, scratch, panel);
    T best[kTrialRows];
    std::copy_n(panel[0], kTrialRows, best);
    for (Index k = 1; k < K_; ++k)
      for (Index i = 0; i < kTrialRows; ++i) best[i] = std::max(best[i], panel[k][i]);

    const double K = double(K_), exact_cost = density_.cost(d_) + kGatherCost * double(d_) + 100;
    double to_beat = 0.8 * row_cost_;
    for (const Index wanted : {d_ / 2, d_ / 3, d_ / 4, d_ / 8, d_ / 16}) {
      const Index depth = density_.stop_near(wanted);
      if (depth < 2) break;
      density_.evaluate(tile, depth, 0, K_, scratch, panel);
      double survivors = 0;
      for (Index k = 0; k < K_; ++k)
        for (Index i = 0; i < kTrialRows; ++i)
          survivors += !(panel[k][i] <= best[i] + log_negligible_[k]);
      // Each component's last pack of survivors is partly empty.
      survivors = survivors / kTrialRows + K * double(P::size) / 512;
      const double cost = K * (density_.cost(depth) + 10) + survivors * exact_cost;
      if (survivors * exact_cost > to_beat) break;
      if (cost < to_beat) row_cost_ = to_beat = cost, depth_ = depth;
    }
  }

  GaussianDensity<T> density_;
  Index K_, d_;
  Buffer<T> log_negligible_;
  Index depth_;
  double row_cost_;
};

}  // namespace latentx
