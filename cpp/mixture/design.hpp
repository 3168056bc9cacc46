// A batch of rows as the design of linear models, with the rows in the lanes.
#pragma once

#include <optional>

#include "core/centred.hpp"
#include "core/product.hpp"
#include "core/tile.hpp"

namespace latentx {

// The columns of X, then ones, then the columns of Y. Either table may be missing.
struct Design {
  std::optional<Centred> X, Y = std::nullopt;

  Index ones() const { return X ? X->cols() : 0; }
  Index width() const { return ones() + 1 + (Y ? Y->cols() : 0); }
  Index batch() const { return width() <= 256 ? 256 : 128; }
};

class DesignPanel {
  using P = Pack<double>;

 public:
  DesignPanel(const Design& design, Index batch)
      : ones_(design.ones()), columns_(design.width(), batch) {
    if (design.X) readers_[0].emplace(*design.X);
    if (design.Y) readers_[1].emplace(*design.Y);
    std::fill_n(columns_[ones_], columns_.stride(), 1.0);
  }

  // The last pack is filled up with copies of the last row.
  void load(Index begin, Index count) {
    padded_ = round_up(count, P::size);
    for (const int side : {0, 1}) {
      if (!readers_[side]) continue;
      const Rows<double> rows = readers_[side]->read(begin, count);
      transpose_matrix<double>(
          count, rows.width,
          [=](Index i, Index j, Index lanes) LATENTX_INLINE { return P::load(rows[i] + j, lanes); },
          [out = columns_[side * (ones_ + 1)], stride = columns_.stride()](Index j, Index i, P pack)
              LATENTX_INLINE { pack.store(out + j * stride + i); });
    }
  }

  Index padded() const { return padded_; }

  // out[m] = maps[m] · row.
  void apply(const double* maps, Panel<double>& out) const {
    const Index width = columns_.n_components();
    multiply(row_major(maps, out.n_components(), width),
             row_major(columns_[0], width, padded_, columns_.stride()), out[0], out.stride());
  }

  // sums[m] += Σ weights[m] × row.
  void add_rows(const Panel<double>& weights, double* sums) const {
    const Index width = columns_.n_components();
    add_products(weights, weights.n_components(), ones_, width, sums, width);
  }

  // sums[m] += the lower triangle of Σ weights[m] × row rowᵀ, for the first `count` weights.
  void add_squares(const Panel<double>& weights, Index count, double* sums) const {
    const Index width = columns_.n_components();
    for (Index a = 0; a < width; ++a)
      add_products(weights, count, a, a + 1, sums + triangle(a), triangle(width));
  }

 private:
  // sums[m × stride + b] += Σ weights[m] × column a × column b, for b below `end`.
  void add_products(const Panel<double>& weights, Index count, Index a, Index end, double* sums,
                    Index stride) const;

  const Index ones_;
  Panel<double> columns_;
  std::optional<CentredReader<double>> readers_[2];
  Index padded_ = 0;
};

}  // namespace latentx
