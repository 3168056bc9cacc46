// Views of the caller's data. Nothing here owns or writes it.
#pragma once

#include <stdexcept>
#include <variant>

#include "core/prefetch.hpp"

namespace latentx {

// A dense matrix of any layout; strides count values, not bytes.
template <class T>
struct Dense {
  using Scalar = T;
  const T* data;
  Index rows, cols, row_stride, col_stride;

  T operator()(Index i, Index j) const { return data[i * row_stride + j * col_stride]; }
  double values_per_row() const { return double(cols); }

  Dense transposed() const { return {data, cols, rows, col_stride, row_stride}; }
  Dense block(Index i, Index j, Index height, Index width) const {
    return {data + i * row_stride + j * col_stride, height, width, row_stride, col_stride};
  }
};

// Compressed sparse rows, with no cell stored twice.
template <class T, class I>
struct Sparse {
  using Scalar = T;
  const T* values;
  const I* columns;
  const I* starts;
  Index rows, cols;

  template <class F>
  EIGEN_ALWAYS_INLINE void for_stored(Index i, F&& f) const {
    for (Index at = starts[i], end = starts[i + 1]; at < end; ++at)
      f(Index(columns[at]), double(values[at]));
  }
  // Whether the rows follow each other, each with columns that are in range and rising.
  bool is_canonical() const {
    bool ordered = starts[0] == 0;
    for (Index i = 0; i < rows; ++i) ordered &= starts[i] <= starts[i + 1];
    if (!ordered) return false;
    const Index n_stored = starts[rows];
    I least = 0, most = 0;
    for (Index at = 0; at < n_stored; ++at)
      least = std::min(least, columns[at]), most = std::max(most, columns[at]);
    // A column may fail to rise only where a row starts.
    I n_falls = 0;
    for (Index at = 1; at < n_stored; ++at) n_falls += columns[at] <= columns[at - 1];
    for (Index i = 1; i < rows; ++i) {
      const Index at = starts[i];
      if (at > 0 && at < starts[i + 1]) n_falls -= columns[at] <= columns[at - 1];
    }
    return least >= 0 && most < cols && n_falls == 0;
  }

  double values_per_row() const { return 1.0 + double(starts[rows]) / double(rows); }
};

using Table = std::variant<Dense<float>, Dense<double>, Sparse<float, std::int32_t>,
                           Sparse<float, std::int64_t>, Sparse<double, std::int32_t>,
                           Sparse<double, std::int64_t>>;

// Sample weights; a null pointer means that every row counts once.
struct Weights {
  const double* values = nullptr;
  double operator[](Index i) const { return values ? values[i] : 1.0; }
};

// Kernels find NaN and infinity through their results, which spares a pass over the data.
struct NotFinite : std::overflow_error {
  NotFinite() : std::overflow_error("a row gave a result that is not finite") {}
};

// Rows whose values are adjacent in memory.
template <class T>
struct Rows {
  const T* data = nullptr;
  Index count = 0, width = 0, stride = 0;

  const T* operator[](Index i) const { return data + i * stride; }
  Dense<T> dense() const { return {data, count, width, stride, 1}; }
};

// Transposes a height x width matrix. fetch(i, j, lanes) gives the pack that starts at (i, j), and
// put(j, i, pack) takes the one that starts at (j, i) of the result. Lanes past `height` repeat
// the last row.
template <class T, class Fetch, class Put>
EIGEN_ALWAYS_INLINE void transpose_matrix(Index height, Index width, Fetch&& fetch, Put&& put) {
  constexpr int W = Pack<T>::size;
  for (Index i = 0; i < height; i += W) {
    for_packs<T>(width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      Pack<T> square[W];
      LATENTX_UNROLL for (int a = 0; a < W; ++a) {
        square[a] = fetch(std::min(i + a, height - 1), j, lanes);
      }
      transpose(square);
      LATENTX_UNROLL for (int a = 0; a < W; ++a) {
        if (a < lanes) put(j + a, i, square[a]);
      }
    });
  }
}

// out[i * n_columns + j] = columns[j * stride + i] for the first `count` values of each column.
template <class T>
void columns_to_rows(const T* columns, Index stride, Index n_columns, Index count, T* out) {
  transpose_matrix<T>(
      n_columns, count,
      [&](Index j, Index i, Index lanes)
          LATENTX_INLINE { return Pack<T>::load(columns + j * stride + i, lanes); },
      [&](Index i, Index j, Pack<T> values) LATENTX_INLINE {
        values.store(out + i * n_columns + j, std::min(kLanes<T>, n_columns - j));
      });
}

// Gives any range of a Dense as Rows: in place if its layout allows, else through a small copy.
template <class T>
class RowReader {
 public:
  explicit RowReader(const Dense<T>& X) : X_(X) {}

  Rows<T> read(Index begin, Index count) {
    const T* first = X_.data + begin * X_.row_stride;
    if (X_.col_stride == 1 || X_.cols == 1) return {first, count, X_.cols, X_.row_stride};
    copy_.resize(count * X_.cols);
    if (X_.row_stride == 1) {
      columns_to_rows(first, X_.col_stride, X_.cols, count, copy_.data());
    } else {
      for (Index i = 0; i < count; ++i)
        for (Index j = 0; j < X_.cols; ++j) copy_[i * X_.cols + j] = X_(begin + i, j);
    }
    return {copy_.data(), count, X_.cols, X_.cols};
  }

  // The `count` rows from `begin`, if they are one stretch of memory.
  Lookahead lookahead(Index begin, Index count) const {
    if (X_.col_stride != 1 || X_.row_stride != X_.cols) return {};
    return {X_.data + begin * X_.cols, std::min(count, X_.rows - begin) * X_.cols};
  }

 private:
  Dense<T> X_;
  Buffer<T> copy_;
};

// A point amid `points` that a few far ones do not move: the median of up to nine, by feature.
template <class T>
Buffer<T> middle_of(const Rows<T>& points) {
  const Index count = std::min<Index>(points.count, 9);
  Buffer<T> middle(points.width);
  for (Index j = 0; j < points.width; ++j) {
    T values[9];
    for (Index k = 0; k < count; ++k) values[k] = points[k * (points.count / count)][j];
    std::nth_element(values, values + count / 2, values + count);
    middle[j] = values[count / 2];
  }
  return middle;
}

}  // namespace latentx
