#include "mixture/answers.hpp"

#include <unordered_set>

#include "core/parallel.hpp"
#include "core/tile.hpp"

namespace latentx {
namespace {

// Up to this many levels, a pack of rows is compared with each; beyond, each row is searched for.
constexpr Index kFewLevels = 24;

template <class T>
Blocks cell_blocks(const Dense<T>& X) {
  const Index batch = std::clamp<Index>(round_up(4096 / X.cols, 64), 64, 512);
  return Blocks(X.rows, batch, 24.0 * double(X.cols), 8 * X.cols);
}

template <class T>
struct ColumnSurvey {
  void add(const Tile<T>& tile, Index j) {
    using P = Pack<T>;
    for (Index i = 0; i < tile.count(); i += P::size) {
      const T* const cells = tile.at(i) + j * kStrip<T>;
      const P x = P::load(cells);
      P unseen = if_nan(x, P{}, P::all(1));
      has_holes |= nan_bits(x) != 0;
      for (const T level : few) unseen = if_equal(x, P::all(level), P{}, unseen);
      for (std::uint32_t bits = less_bits(P{}, unseen); bits; bits &= bits - 1)
        insert(cells[std::countr_zero(bits)] + T(0));  // −0 is 0.
    }
  }

  void insert(T value) {
    if (Index(few.size()) == kFewLevels) {
      many.insert(value);
    } else if (std::find(few.begin(), few.end(), value) == few.end()) {
      few.push_back(value);
    }
  }

  // `many` may repeat the last few of `few`, so this can be too low, but never too high.
  Index size() const { return Index(std::max(few.size(), many.size())); }

  std::vector<T> few;
  std::unordered_set<T> many;
  bool has_holes = false;
};

}  // namespace

template <class T>
Survey survey_levels(const Dense<T>& X, Index most_levels) {
  using Columns = std::vector<ColumnSurvey<T>>;
  Survey out{std::vector<std::vector<double>>(X.cols), std::vector<char>(X.cols)};
  std::mutex mutex;
  std::atomic<Index> next{0};
  std::atomic<bool> too_varied{false};
  const Blocks blocks = cell_blocks(X);
  // A union needs no order, so each thread keeps one survey for all its blocks.
  run_team(blocks.team_size(), [&] {
    Columns columns(X.cols);
    Batch<T> batch(X);
    for (Index block; !too_varied && (block = next++) < blocks.count();) {
      blocks.for_batches(block, [&](Index begin, Index count) {
        if (too_varied) return;
        batch.seek(begin, count);
        const Tile<T>& tile = batch.tile();
        for (Index j = 0; j < X.cols; ++j) {
          columns[j].add(tile, j);
          if (columns[j].size() > most_levels) too_varied = true;
        }
      });
    }
    const std::lock_guard lock(mutex);
    for (Index j = 0; j < X.cols; ++j) {
      out.levels[j].insert(out.levels[j].end(), columns[j].few.begin(), columns[j].few.end());
      out.levels[j].insert(out.levels[j].end(), columns[j].many.begin(), columns[j].many.end());
      out.has_holes[j] |= columns[j].has_holes;
    }
  });
  for (std::vector<double>& levels : out.levels) {
    std::sort(levels.begin(), levels.end());
    levels.erase(std::unique(levels.begin(), levels.end()), levels.end());
    out.too_varied |= Index(levels.size()) > most_levels;
  }
  return out;
}

template <class T>
Index pack_answers(const Dense<T>& X, const Levels& levels, const Grouping& grouping, bool lenient,
                   std::variant<std::uint8_t*, std::uint16_t*> out) {
  using P = Pack<T>;
  constexpr int V = kStripPacks;
  // A level that T cannot hold matches nothing.
  Buffer<T> values(levels.values, levels.values + levels.offsets[X.cols]);
  for (std::size_t at = 0; at < values.size(); ++at)
    if (values[at] != levels.values[at]) values[at] = std::numeric_limits<T>::quiet_NaN();

  const auto code_strip = [&](const T* cells, Index j, P(&codes)[V]) LATENTX_INLINE {
    const Index first = levels.offsets[j], n = levels.offsets[j + 1] - first;
    const T unknown = T(lenient ? n : n + 1);
    P x[V];
    for (int v = 0; v < V; ++v) x[v] = P::load(cells + v * P::size), codes[v] = P::all(unknown);
    if (n <= kFewLevels) {
      P rank{};
      for (Index l = 0; l < n; ++l, rank += P::all(1))
        for (int v = 0; v < V; ++v)
          codes[v] = if_equal(x[v], P::all(values[first + l]), rank, codes[v]);
    } else {
      T found[kStrip<T>];
      for (Index i = 0; i < kStrip<T>; ++i) {
        const double* level = levels.values + first;
        for (Index left = n; left > 1; left -= left / 2)
          level += Index(level[left / 2] <= cells[i]) * (left / 2);
        found[i] = *level == cells[i] ? T(level - levels.values - first) : unknown;
      }
      for (int v = 0; v < V; ++v) codes[v] = P::load(found + v * P::size);
    }
    for (int v = 0; v < V; ++v) codes[v] = if_nan(x[v], P::all(T(n)), codes[v]);
  };

  constexpr Index kNone = std::numeric_limits<Index>::max();
  std::atomic<Index> first_bad{kNone};
  const auto report = [&](Index cell) {
    for (Index known = first_bad; cell < known && !first_bad.compare_exchange_weak(known, cell);) {
    }
  };
  parallel_for(cell_blocks(X), [&] {
    return [&, batch = Batch<T>(X)](Index begin, Index count) mutable {
      if (first_bad < begin * X.cols) return;
      batch.seek(begin, count);
      const Tile<T>& tile = batch.tile();
      for (Index row = 0; row < count; row += kStrip<T>) {
        const Index n = std::min(kStrip<T>, count - row);
        for (Index g = 0; g < grouping.n_groups; ++g) {
          P total[V] = {}, codes[V];
          for (Index j = grouping.starts[g + 1] - 1; j >= grouping.starts[g]; --j) {
            code_strip(tile.at(row) + j * kStrip<T>, j, codes);
            const P radix = P::all(T(grouping.radices[j]));
            std::uint64_t bad = 0;
            for (int v = 0; v < V; ++v) {
              bad |= std::uint64_t(less_bits(radix - P::all(1), codes[v])) << v * P::size;
              total[v] = fma(total[v], radix, codes[v]);
            }
            if (const Index i = std::countr_zero(bad); i < n)
              report((begin + row + i) * X.cols + j);
          }
          T numbers[kStrip<T>];
          for (int v = 0; v < V; ++v) total[v].store(numbers + v * P::size);
          std::visit(
              [&]<class Code>(Code* all) {
                Code narrow[kStrip<T>];
                for (Index i = 0; i < kStrip<T>; ++i) narrow[i] = Code(std::int32_t(numbers[i]));
                std::copy_n(narrow, n, all + g * X.rows + begin + row);
              },
              out);
        }
      }
    };
  });
  return first_bad == kNone ? -1 : Index(first_bad);
}

#define LATENTX_INSTANTIATE(T)                                                       \
  template Survey survey_levels(const Dense<T>&, Index);                             \
  template Index pack_answers(const Dense<T>&, const Levels&, const Grouping&, bool, \
                              std::variant<std::uint8_t*, std::uint16_t*>);
LATENTX_INSTANTIATE(float)
LATENTX_INSTANTIATE(double)

}  // namespace latentx
