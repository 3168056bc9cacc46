#include "recommend/top_items.hpp"

#include <bit>

#include "core/parallel.hpp"
#include "core/product.hpp"

namespace latentx {
namespace {

using P = Pack<float>;

// One query's best so far. Most scores are under the bar, and are never looked at singly.
class Leaders {
 public:
  void reset(Index n, const std::int32_t* seen, const std::int32_t* seen_end) {
    n_ = n, seen_ = seen, seen_end_ = seen_end;
    bar = -std::numeric_limits<float>::infinity();
    heap_.clear();
  }

  // Items must come in rising order.
  void offer(std::int32_t item, float score) {
    if (!(score > bar)) return;
    while (seen_ != seen_end_ && *seen_ < item) ++seen_;
    if (seen_ != seen_end_ && *seen_ == item) return;
    if (Index(heap_.size()) < n_) {
      heap_.push_back(key(item, score));
      if (Index(heap_.size()) < n_) return;
      std::make_heap(heap_.begin(), heap_.end());
    } else {
      replace_worst(key(item, score));
    }
    bar = std::bit_cast<float>(flipped(std::uint32_t(heap_[0] >> 32)));
  }

  void write(std::int32_t* out) {
    std::sort(heap_.begin(), heap_.end());
    for (Index i = 0; i < n_; ++i) out[i] = i < Index(heap_.size()) ? std::int32_t(heap_[i]) : -1;
  }

  float bar = 0;

 private:
  // The bits of a float as an integer that falls as it rises. It is its own inverse.
  static std::uint32_t flipped(std::uint32_t bits) { return bits >> 31 ? bits : bits ^ 0x7FFFFFFF; }

  // The better of two has the lower key.
  static std::uint64_t key(std::int32_t item, float score) {
    return std::uint64_t(flipped(std::bit_cast<std::uint32_t>(score + 0.0f))) << 32 |
           std::uint32_t(item);
  }

  void replace_worst(std::uint64_t entry) {
    Index at = 0;
    for (Index child = 1; child < n_; at = child, child = 2 * child + 1) {
      child += child + 1 < n_ && heap_[child + 1] > heap_[child];
      if (heap_[child] < entry) break;
      heap_[at] = heap_[child];
    }
    heap_[at] = entry;
  }

  Index n_ = 0;
  const std::int32_t *seen_ = nullptr, *seen_end_ = nullptr;
  std::vector<std::uint64_t> heap_;
};

// Offers items [first, first + count) to each query's leaders.
void select(const Rows<float> products, const Catalogue& catalogue, Index first, Leaders* leaders) {
  constexpr int kPacks = kPanelItems / P::size;
  const Index count = products.width;
  const auto lanes = [&](int v) { return std::clamp<Index>(count - v * P::size, 0, P::size); };
  P scales[kPacks], offsets[kPacks];
  LATENTX_UNROLL for (int v = 0; v < kPacks; ++v) {
    const Index at = first + std::min<Index>(v * P::size, count);
    scales[v] = catalogue.scales ? P::load(catalogue.scales + at, lanes(v)) : P::all(1);
    offsets[v] = P::load(catalogue.offsets + at, lanes(v));
  }
  const std::uint64_t present = ~std::uint64_t(0) >> (64 - count);
  for (Index i = 0; i < products.count; ++i) {
    const P bar = P::all(leaders[i].bar);
    float scores[kPanelItems];
    std::uint64_t above = 0;
    LATENTX_UNROLL for (int v = 0; v < kPacks; ++v) {
      const P score = fma(P::load(products[i] + v * P::size), scales[v], offsets[v]);
      score.store(scores + v * P::size);
      above |= std::uint64_t(less_bits(bar, score)) << (v * P::size);
    }
    for (above &= present; above; above &= above - 1) {
      const int j = std::countr_zero(above);
      leaders[i].offer(std::int32_t(first + j), scores[j]);
    }
  }
}

}  // namespace

void top_items(const Rows<float>& queries, const Catalogue& catalogue, const Seen& seen, Index n,
               std::int32_t* out) {
  const Index n_items = catalogue.n_items, width = queries.width;
  const Blocks blocks(queries.count, 48,
                      double(n_items) * double(catalogue.panels ? width / 2 + 4 : 4));
  parallel_for(blocks, [&] {
    return [&, leaders = std::vector<Leaders>(blocks.batch()),
            products = Buffer<float>(blocks.batch() * kPanelItems)](Index begin,
                                                                    Index count) mutable {
      for (Index i = 0; i < count; ++i)
        leaders[i].reset(n, seen.items + seen.begins[begin + i], seen.items + seen.ends[begin + i]);
      for (Index first = 0; first < n_items; first += kPanelItems) {
        if (first % 65536 == 65472) checkpoint();
        const Index size = std::min(kPanelItems, n_items - first);
        if (catalogue.panels) {
          multiply(queries.dense().block(begin, 0, count, width),
                   row_major(catalogue.panels + first * width, width, kPanelItems), products.data(),
                   kPanelItems);
        } else {
          for (Index i = 0; i < count; ++i)
            std::copy_n(queries[begin + i] + first, size, &products[i * kPanelItems]);
        }
        select({products.data(), count, size, kPanelItems}, catalogue, first, leaders.data());
      }
      for (Index i = 0; i < count; ++i) leaders[i].write(out + (begin + i) * n);
    };
  });
}

}  // namespace latentx
