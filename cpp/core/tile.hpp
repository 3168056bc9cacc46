// Row tiles: a few rows, transposed so that the SIMD lanes hold different rows.
#pragma once

#include <bit>

#include "core/rows.hpp"

namespace latentx {

// A strip is the run of rows that one register block covers.
inline constexpr int kStripPacks = kManyRegisters ? 4 : 2;
template <class T>
inline constexpr Index kStrip = kStripPacks * kLanes<T>;

// Calls f(Int<packs>, first_row) on strips, and narrower ones at the end, that cover `count` rows.
template <class T, class F>
EIGEN_ALWAYS_INLINE void for_strips(Index count, F&& f) {
  for_groups<kStripPacks>(0, count, kLanes<T>, f);
}

// Stored strip by strip: feature j of the pack that starts at row i is at(i)[j * kStrip<T>].
// The last pack is filled up with copies of the last row.
template <class T>
class Tile {
 public:
  Index count() const { return count_; }
  Index width() const { return width_; }
  const T* at(Index row) const { return values_.data() + offset(row, width_); }
  T* at(Index row) { return values_.data() + offset(row, width_); }

  void reshape(Index count, Index width) {
    count_ = count;
    width_ = width;
    const std::size_t size = round_up(count, kStrip<T>) * width;
    if (values_.size() < size) values_.resize(size);
  }

  // fetch(i, j, lanes) gives the pack of row i that starts at feature j.
  template <class Fetch>
  LATENTX_FLATTEN void fill(Index count, Index width, Fetch fetch) {
    reshape(count, width);
    T* const values = values_.data();
    transpose_matrix<T>(count, width, fetch, [=](Index j, Index i, Pack<T> pack) LATENTX_INLINE {
      pack.store(values + offset(i, width) + j * kStrip<T>);
    });
  }

  // The first `width` features of every row.
  void load(const Rows<T> rows, Index width) {
    if (width <= kNarrow) return fill_narrow(rows.count, width, [=](Index i) { return rows[i]; });
    Lookahead first = ahead.take(0.4, rows.count * ceil_div(width, kLanes<T>));
    fill(rows.count, width, [=, &first](Index i, Index j, Index lanes) LATENTX_INLINE {
      first.step();
      return Pack<T>::load(rows[i] + j, lanes);
    });
  }

  template <class From>
  void gather(const Rows<From> rows, const std::int32_t* chosen, Index count) {
    if (rows.width <= kNarrow)
      return fill_narrow(count, rows.width, [=](Index i) { return rows[chosen[i]]; });
    fill(count, rows.width, [=](Index i, Index j, Index lanes) LATENTX_INLINE {
      return Pack<T>::convert(rows[chosen[i]] + j, lanes);
    });
  }

  // The rows that follow these, for the kernel that works on the tile to fetch.
  Lookahead ahead;

 private:
  // Up to this width, moving single values costs less than transposing mostly empty packs.
  static constexpr int kNarrow = 3;

  template <class RowAt>
  void fill_narrow(Index count, Index width, const RowAt row_at) {
    reshape(count, width);
    with_size<kNarrow>(width, [&]<int N>(Int<N>) {
      for (Index first = 0; first < count; first += kLanes<T>) {
        T* const pack = at(first);
        const auto copy = [&](Index last) LATENTX_INLINE {
          LATENTX_UNROLL for (Index lane = 0; lane < kLanes<T>; ++lane) {
            const auto* const row = row_at(first + std::min(lane, last));
            LATENTX_UNROLL for (int j = 0; j < N; ++j)
              pack[j * kStrip<T> + lane] = row[j];
          }
        };
        first + kLanes<T> <= count ? copy(kLanes<T> - 1) : copy(count - first - 1);
      }
    });
  }

  static Index offset(std::size_t row, Index width) {
    return row / kStrip<T> * kStrip<T> * width + row % kStrip<T>;
  }

  Buffer<T> values_;
  Index count_ = 0, width_ = 0;
};

// The rows in hand, with a tile that is made only when, and as far as, a kernel asks for it.
template <class T>
class Batch {
 public:
  explicit Batch(const Dense<T>& X) : reader_(X) {}

  void seek(Index begin, Index count) {
    rows_ = reader_.read(begin, count);
    tile_.reshape(0, 0);
    tile_.ahead = reader_.lookahead(begin + count, count);
  }
  Index count() const { return rows_.count; }
  const Rows<T>& rows() const { return rows_; }

  const Tile<T>& tile() { return tile(rows_.width); }
  const Tile<T>& tile(Index width) {
    if (tile_.width() < width) tile_.load(rows_, width);
    return tile_;
  }

 private:
  RowReader<T> reader_;
  Rows<T> rows_;
  Tile<T> tile_;
};

// One value for each of a batch's rows and each of a model's components; [k] is component k's.
template <class T>
class Panel {
 public:
  // The extra pack keeps the components out of each other's cache sets.
  Panel(Index n_components, Index n_rows)
      : n_components_(n_components),
        stride_(round_up(n_rows, kLanes<T>) + kLanes<T>),
        values_(n_components * stride_) {}

  Index n_components() const { return n_components_; }
  Index stride() const { return stride_; }
  T* operator[](Index k) { return values_.data() + k * stride_; }
  const T* operator[](Index k) const { return values_.data() + k * stride_; }

  void copy_to_rows(Index count, T* out) const {
    columns_to_rows(values_.data(), stride_, n_components_, count, out);
  }

  // Between the panel and one pack for each row, whose lanes hold the components from `first` on.
  // Lanes past the last component repeat it.
  void get_rows(Index first, Pack<T>* rows, Index count) const {
    transpose_matrix<T>(
        std::min(kLanes<T>, n_components_ - first), count,
        [&](Index k, Index i, Index)
            LATENTX_INLINE { return Pack<T>::load((*this)[first + k] + i); },
        [&](Index i, Index, Pack<T> values) LATENTX_INLINE { rows[i] = values; });
  }
  void set_from_rows(Index first, const Pack<T>* rows, Index count) {
    transpose_matrix<T>(
        count, std::min(kLanes<T>, n_components_ - first),
        [&](Index i, Index, Index) LATENTX_INLINE { return rows[i]; },
        [&](Index k, Index i, Pack<T> values)
            LATENTX_INLINE { values.store((*this)[first + k] + i); });
  }

 private:
  Index n_components_, stride_;
  Buffer<T> values_;
};

// Lists the rows below `count` whose bit is set in bits(i), which gives one bit for each lane of
// the pack that starts at row i. Returns how many there are.
template <class T, class Bits>
EIGEN_ALWAYS_INLINE Index list_rows(Index count, Bits&& bits, std::int32_t* chosen) {
  Index n_chosen = 0;
  for (Index first = 0; first < count; first += 64) {
    const Index n = std::min<Index>(64, count - first);
    std::uint64_t word = 0;
    for (Index i = 0; i < n; i += kLanes<T>) word |= std::uint64_t(bits(first + i)) << i;
    word &= ~std::uint64_t(0) >> (64 - n);
    for (; word; word &= word - 1)
      chosen[n_chosen++] = std::int32_t(first + std::countr_zero(word));
  }
  return n_chosen;
}

}  // namespace latentx
