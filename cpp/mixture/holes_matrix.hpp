// Rows with NaN under full or tied covariances. For each component in turn, the holes are filled
// with their conditional means and the kernels for complete rows do the rest. Adjacent rows with
// the same holes share one factorisation.
#pragma once

#include "mixture/conditionals.hpp"
#include "mixture/gaussian_density.hpp"
#include "mixture/moment_accumulator.hpp"
#include "mixture/student_tails.hpp"

namespace latentx {

// A copy of a batch, whose holes take the values of one component at a time.
template <class T>
class FilledBatch {
 public:
  // Lists the holes, and returns whether there are any.
  bool load(Batch<T>& batch) {
    batch_ = &batch;
    const Rows<T> rows = batch.rows();
    columns.resize(std::max<std::size_t>(columns.size(), rows.count * rows.width));
    starts.assign(rows.count + 1, 0);
    std::int32_t* next = columns.data();
    for (Index i = 0; i < rows.count; ++i) {
      const auto bits = [&](Index j) {
        return nan_bits(Pack<T>::load(rows[i] + j, std::min(kLanes<T>, rows.width - j)));
      };
      next += list_rows<T>(rows.width, bits, next);
      starts[i + 1] = next - columns.data();
    }
    tile_.reshape(0, 0);
    rows_.data = nullptr;
    return n_holes() > 0;
  }

  Index count() const { return batch_->count(); }
  Index n_holes() const { return starts.back(); }
  const T* given(Index i) const { return batch_->rows()[i]; }

  // The value of hole h is values[h * stride].
  void select(const T* values, Index stride) { values_ = values, stride_ = stride; }

  const Tile<T>& tile() {
    const Index n = count(), width = batch_->rows().width;
    if (tile_.width() == 0) {
      tile_.load(batch_->rows(), width);
      place(in_tile_, [&](Index i, Index j) { return tile_.at(i) - tile_.at(0) + j * kStrip<T>; });
    }
    patch(tile_.at(0), in_tile_);
    // The copies of the last row that fill up its pack.
    for (Index h = starts[n - 1]; h < starts[n]; ++h) {
      T* const cell = tile_.at(0) + in_tile_[h];
      std::fill_n(cell + 1, round_up(n, kLanes<T>) - n, *cell);
    }
    return tile_;
  }

  const Rows<T>& rows() {
    const Index n = count(), width = batch_->rows().width;
    if (!rows_.data) {
      copy_.resize(n * width);
      for (Index i = 0; i < n; ++i) std::copy_n(given(i), width, &copy_[i * width]);
      rows_ = {copy_.data(), n, width, width};
      place(in_rows_, [&](Index i, Index j) { return i * width + j; });
    }
    patch(copy_.data(), in_rows_);
    return rows_;
  }

  // Row i has its holes in columns[starts[i]], ..., columns[starts[i + 1] − 1].
  std::vector<Index> starts;
  std::vector<std::int32_t> columns;

 private:
  template <class Position>
  void place(std::vector<Index>& positions, Position position) const {
    positions.resize(n_holes());
    for (Index i = 0; i < count(); ++i)
      for (Index h = starts[i]; h < starts[i + 1]; ++h) positions[h] = position(i, columns[h]);
  }

  void patch(T* __restrict cells, const std::vector<Index>& positions) const {
    const T* value = values_;
    const Index stride = stride_;
    for (const Index position : positions) cells[position] = *value, value += stride;
  }

  Batch<T>* batch_ = nullptr;
  const T* values_ = nullptr;
  Index stride_ = 0;
  Tile<T> tile_;
  Rows<T> rows_;
  Buffer<T> copy_;
  std::vector<Index> in_tile_, in_rows_;
};

template <class T>
class MatrixHoles {
  using P = Pack<double>;

 public:
  MatrixHoles(const GaussianParameters<T>& model, const GaussianDensity<T>& density,
              const StudentTails<T>* tails)
      : K_(model.shape.n_components), lanes_(model), density_(density), tails_(tails) {}

  // A batch keeps a value for each hole and each component.
  Index longest_batch() const {
    return round_up((Index(1) << 21) / (lanes_.d * lanes_.n_packs * P::size) + 1, kStrip<T>);
  }

  class Worker {
   public:
    Worker(const MatrixHoles& model, Index batch)
        : model_(model),
          conditional_(model.lanes_),
          corrections_(model.lanes_.n_packs * P::size, batch),
          one_(1, batch),
          by_row_(batch) {}

    bool find_holes(Batch<T>& batch) { return batch_.load(batch); }

    void evaluate(Panel<T>& panel) {
      const Index count = batch_.count(), padded = round_up(count, kLanes<T>);
      fill_holes();
      for (Index k = 0; k < model_.K_; ++k) {
        select(k);
        model_.density_.evaluate(batch_.tile(), model_.lanes_.d, k, k + 1, scratch_, one_);
        std::copy_n(one_[0], padded, panel[k]);
      }
      if (model_.tails_) {
        std::fill_n(one_[0], padded, T(0));
        for (Index i = 0; i < count; ++i) one_[0][i] = T(batch_.starts[i + 1] - batch_.starts[i]);
        model_.tails_->apply(panel, count, one_[0]);
      }
      for (Index k = 0; k < model_.K_; ++k)
        for (Index i = 0; i < count; ++i) panel[k][i] += T(corrections_[k][i]);
    }

    void accumulate(const Panel<T>& r, const MomentSums<T>& layout,
                    MomentAccumulator<T>& accumulator, double* sums) {
      for (Index k = 0; k < model_.K_; ++k) {
        select(k);
        accumulator.add(batch_, r, k, k + 1, sums);
      }
      // E[x xᵀ] also holds the conditional covariance of the holes.
      for (Index first = 0; first < model_.K_; first += P::size) {
        const Index n = std::min<Index>(P::size, model_.K_ - first);
        for (const auto& [begin, end] : runs_) {
          double masses[P::size] = {};
          for (Index i = begin; i < end; ++i)
            for (Index a = 0; a < n; ++a) masses[a] += r[first + a][i];
          const P mass = P::load(masses);
          if (!less_bits(P{}, mass)) continue;
          const std::int32_t* const missing = factorize(first / P::size, begin);
          conditional_.for_covariances([&](Index i, Index j, P covariance) {
            (mass * covariance).store(masses);
            const Index at = layout.bands.at(missing[i], missing[j]);
            for (Index a = 0; a < n; ++a) sums[layout.second(first + a) + at] += masses[a];
          });
        }
      }
    }

    // Fills the holes of the batch's rows in `out` with Σ_k r_k E[x | k].
    void impute(const Panel<T>& r, T* out) const {
      for (Index i = 0; i < batch_.count(); ++i) {
        for (Index h = batch_.starts[i]; h < batch_.starts[i + 1]; ++h) {
          double mean = 0;
          for (Index k = 0; k < model_.K_; ++k) mean += double(r[k][i]) * fills_of(k)[h * P::size];
          out[i * model_.lanes_.d + batch_.columns[h]] = T(mean);
        }
      }
    }

   private:
    const T* fills_of(Index k) const {
      return &fills_[k / P::size * P::size * batch_.n_holes() + k % P::size];
    }
    void select(Index k) { batch_.select(fills_of(k), P::size); }

    const std::int32_t* factorize(Index pack, Index row) {
      const std::int32_t* const missing = &batch_.columns[batch_.starts[row]];
      conditional_.factorize(pack, missing, batch_.starts[row + 1] - batch_.starts[row]);
      return missing;
    }

    void find_runs() {
      const auto holes = [&](Index i) { return batch_.columns.begin() + batch_.starts[i]; };
      runs_.clear();
      for (Index begin = 0, end = 0; begin < batch_.count(); begin = end) {
        for (++end; end < batch_.count(); ++end)
          if (!std::equal(holes(begin), holes(begin + 1), holes(end), holes(end + 1))) break;
        if (holes(begin) != holes(begin + 1)) runs_.emplace_back(begin, end);
      }
    }

    void fill_holes() {
      find_runs();
      const Index n_holes = batch_.n_holes(), size = model_.lanes_.n_packs * n_holes * P::size;
      if (Index(fills_.size()) < size) fills_.resize(size);
      for (Index pack = 0; pack < model_.lanes_.n_packs; ++pack) {
        std::fill(by_row_.begin(), by_row_.end(), P{});
        T* fill = &fills_[pack * n_holes * P::size];
        for (const auto& [begin, end] : runs_) {
          factorize(pack, begin);
          std::fill(&by_row_[begin], by_row_.data() + end, conditional_.correction());
          const Index m = batch_.starts[begin + 1] - batch_.starts[begin];
          for (Index i = begin; i < end; ++i) {
            const P* const means = conditional_.means(batch_.given(i));
            fill = std::copy_n(reinterpret_cast<const double*>(means), m * P::size, fill);
          }
        }
        corrections_.set_from_rows(pack * P::size, by_row_.data(), batch_.count());
      }
    }

    const MatrixHoles& model_;
    FilledBatch<T> batch_;
    Conditional conditional_;
    typename GaussianDensity<T>::Scratch scratch_;
    std::vector<std::pair<Index, Index>> runs_;
    Buffer<T> fills_;  // By pack of components, by hole, by lane.
    Panel<double> corrections_;
    Panel<T> one_;
    Buffer<P> by_row_;
  };

 private:
  Index K_;
  LanePrecisions lanes_;
  const GaussianDensity<T>& density_;
  const StudentTails<T>* tails_;
};

}  // namespace latentx
