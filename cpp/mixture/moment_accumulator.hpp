// Adds a batch's share of MomentSums, each component by whichever method costs less for it.
#pragma once

#include "mixture/moments_by_row.hpp"
#include "mixture/moments_by_tile.hpp"

namespace latentx {

template <class T>
class MomentAccumulator {
  using P = Pack<T>;

 public:
  MomentAccumulator(const MomentSums<T>& layout, Index batch)
      : layout_(layout), by_tile_(layout, batch), by_row_(layout, batch) {}

  // For components [begin, end). `r` holds weight × responsibility, with zeros that fill up the
  // last pack.
  template <class AnyBatch>
  void add(AnyBatch& batch, const Panel<T>& r, Index begin, Index end, double* sums) {
    const Index count = batch.count();
    crowded_.clear();
    thin_.clear();
    for (Index k = begin; k < end; ++k) {
      P total{};
      Index n_shared = 0;
      for (Index i = 0; i < count; i += P::size) {
        const P shares = P::load(r[k] + i);
        total += shares;
        n_shared += std::popcount(less_bits(P{}, shares));
      }
      if (n_shared == 0) continue;
      sums[layout_.count(k)] += total.sum();
      const bool crowded = by_tile_.usable() && by_tile_.cost(count) < by_row_.cost(n_shared);
      (crowded ? crowded_ : thin_).push_back(k);
    }
    if (!crowded_.empty()) by_tile_.add(batch.tile(), r, crowded_);
    if (!thin_.empty()) by_row_.add(batch.rows(), r, thin_, sums);
  }

  // Must end every block.
  void flush(double* sums) { by_tile_.flush(sums); }

 private:
  const MomentSums<T>& layout_;
  MomentsByTile<T> by_tile_;
  MomentsByRow<T> by_row_;
  std::vector<Index> crowded_, thin_;
};

}  // namespace latentx
