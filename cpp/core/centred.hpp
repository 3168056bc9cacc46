// Rows of either precision, less a centre, in the precision that a kernel works in.
#pragma once

#include "core/rows.hpp"

namespace latentx {

struct Centred {
  std::variant<Dense<float>, Dense<double>> values;
  // Null for the origin.
  const double* center = nullptr;

  Index rows() const {
    return std::visit([](const auto& X) { return X.rows; }, values);
  }
  Index cols() const {
    return std::visit([](const auto& X) { return X.cols; }, values);
  }
  // Rows that fill about `n_values` of cache, in whole register blocks.
  Index batch(Index n_values) const { return std::clamp<Index>(n_values / cols() / 24, 1, 8) * 24; }
};

// One thread's reader. Rows of float64 cannot be read as float32.
template <class T>
class CentredReader {
 public:
  // NaN is let through if `has_holes`. Otherwise it throws NotFinite, as infinity always does.
  explicit CentredReader(const Centred& X, bool has_holes = false);

  // Writes whole packs, with zeros past the last column.
  void read(Index begin, Index count, T* out, Index stride);

  // Into the reader's own memory.
  Rows<T> read(Index begin, Index count);

 private:
  std::variant<RowReader<float>, RowReader<double>> reader_;
  bool has_holes_;
  Index width_;
  Buffer<T> center_, own_;
};

}  // namespace latentx
