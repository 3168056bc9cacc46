// Sums over the tree. A group of nearby rows walks it together, so that a leaf is read once for all
// of them, but each row skips by its own bound and gets the result that it would get alone.
#include "mixture/parzen.hpp"

#include <bit>

#include "core/exp_log.hpp"
#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
constexpr Index kLeaf = Tree<double>::kLeaf, kGroup = 16;
constexpr int kPacks = 8;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// A leaf near x: the end of the path that always takes the nearer box.
Index home_leaf(const Tree<const double>& tree, const double* x) {
  const auto gap = [&](const Node& node) {
    const double *const low = tree.boxes + 2 * tree.width * node.index, *high = low + tree.width;
    P sum{};
    for_packs<double>(tree.width, [&](auto, Index j, auto lanes) LATENTX_INLINE {
      const P value = P::load(x + j, lanes);
      const P out =
          max(max(P::load(low + j, lanes) - value, value - P::load(high + j, lanes)), P{});
      sum = fma(out, out, sum);
    });
    return sum.sum();
  };
  Node node{0, 0, tree.n_leaves};
  while (!node.is_leaf()) node = gap(node.right()) < gap(node.left()) ? node.right() : node.left();
  return node.begin;
}

template <Profile kProfile>
class Walk {
  // Such a profile is exp(−u), and its sums are kept as multiples of exp(−least u so far).
  static constexpr bool kUnbounded =
      kProfile == Profile::gaussian || kProfile == Profile::exponential;

 public:
  Walk(const Tree<const double>& tree, const ParzenQuery& query)
      : tree_(tree),
        query_(query),
        d_(tree.width),
        h_(query.bandwidth),
        rate_(kProfile == Profile::gaussian ? 0.5 / (h_ * h_) : 1 / h_),
        log_rtol_(std::log(std::max(query.rtol, std::numeric_limits<double>::epsilon() / 4))),
        rows_(d_ * kGroup) {}

  // For the rows (home leaf, index) of a group.
  void operator()(const Dense<double>& X, const std::pair<Index, Index>* group, Index count,
                  double* out) {
    for (Index q = 0; q < count; ++q) {
      const Index row = group[q].second;
      for (Index j = 0; j < d_; ++j) rows_[j * kGroup + q] = X(row, j);
      left_out_[q] = query_.left_out ? query_.left_out[row] : -1;
      reaches_[q] = kUnbounded ? reach(P::all(-query_.log_atols[row])).sum() / P::size : h_ * h_;
    }
    const Node root{0, 0, tree_.n_leaves};
    const std::uint32_t active = within_reach(root) & ((1u << count) - 1);
    restart();
    if (kUnbounded && tree_.n_leaves > 8) {
      // A row's home leaf bounds its sum from below, and so its reach from above.
      for (Index q = 0; q < count; ++q)
        if (active >> q & 1) add_leaf(group[q].first, q);
      shorten_reaches();
      restart();
    }
    visit(root, active);
    for (Index q = 0; q < kGroup; q += P::size) log_sums(q).store(sums_ + q);
    for (Index q = 0; q < count; ++q) out[group[q].second] = sums_[q];
  }

 private:
  void restart() {
    std::fill_n(sums_, kGroup, 0.0);
    std::fill_n(shifts_, kGroup, kUnbounded ? std::numeric_limits<double>::max() : 0);
  }

  P log_sums(Index q) const { return log(P::load(sums_ + q)) - P::load(shifts_ + q); }

  // The squared distance at which the profile falls to exp(−u).
  P reach(P u) const {
    u = max(u, P{}) * P::all(1 / rate_);
    return kProfile == Profile::gaussian ? u : u * u;
  }

  void shorten_reaches() {
    for (Index q = 0; q < kGroup; q += P::size) {
      // Far from the data, the rounding of u is more than the tolerance.
      const P u = (P::all(-log_rtol_) - log_sums(q)) * P::all(1 + 1e-12);
      min(P::load(reaches_ + q), reach(u)).store(reaches_ + q);
    }
  }

  std::uint32_t within_reach(const Node& node) const {
    const double *const low = tree_.boxes + 2 * d_ * node.index, *const high = low + d_;
    std::uint32_t bits = 0;
    for (Index q = 0; q < kGroup; q += P::size) {
      P gap{};
      for (Index j = 0; j < d_; ++j) {
        const P x = P::load(&rows_[j * kGroup + q]);
        const P out = max(max(P::all(low[j]) - x, x - P::all(high[j])), P{});
        gap = fma(out, out, gap);
      }
      bits |= less_bits(gap, P::load(reaches_ + q)) << q;
    }
    return bits;
  }

  void visit(const Node& node, std::uint32_t active) {
    if (!active) return;
    if (node.is_leaf()) {
      for (; active; active &= active - 1) add_leaf(node.begin, std::countr_zero(active));
      if (kUnbounded && node.begin % 8 == 7) shorten_reaches();
      if (node.begin % 64 == 63) checkpoint();
      return;
    }
    visit(node.left(), active & within_reach(node.left()));
    visit(node.right(), active & within_reach(node.right()));
  }

  void add_leaf(Index leaf, Index q) {
    P total{};
    for (Index first = 0; first < kLeaf; first += kPacks * P::size) {
      const double* points = tree_.points + leaf * d_ * kLeaf + first;
      P u[kPacks] = {};
      for (Index j = 0; j < d_; ++j, points += kLeaf) {
        const P x = P::all(rows_[j * kGroup + q]);
        LATENTX_UNROLL for (int v = 0; v < kPacks; ++v) {
          const P difference = P::load(points + v * P::size) - x;
          u[v] = fma(difference, difference, u[v]);
        }
      }
      const Index own = left_out_[q] - leaf * kLeaf - first;
      if (own >= 0 && own < kPacks * P::size) {
        double extra[kPacks * P::size] = {};
        extra[own] = kInfinity;
        LATENTX_UNROLL for (int v = 0; v < kPacks; ++v)
          u[v] += P::load(extra + v * P::size);
      }
      const double* const weights = tree_.weights + leaf * kLeaf + first;
      if constexpr (kUnbounded) {
        P least = P::all(kInfinity);
        LATENTX_UNROLL for (int v = 0; v < kPacks; ++v) {
          u[v] = (kProfile == Profile::gaussian ? u[v] : sqrt(u[v])) * P::all(rate_);
          least = min(least, u[v]);
        }
        if (less_bits(least, P::all(shifts_[q]))) {
          const double shift = packets::predux_min(least.v);
          const P shrink = exp_nonpositive(P::all(shift - std::exchange(shifts_[q], shift)));
          total = total * shrink;
          sums_[q] *= packets::pfirst(shrink.v);
        }
        LATENTX_UNROLL for (int v = 0; v < kPacks; ++v)
          u[v] = exp_nonpositive(P::all(shifts_[q]) - u[v]);
      } else {
        LATENTX_UNROLL for (int v = 0; v < kPacks; ++v)
          u[v] = bounded_profile(u[v]);
      }
      LATENTX_UNROLL for (int v = 0; v < kPacks; ++v)
        total = fma(u[v], P::load(weights + v * P::size), total);
    }
    sums_[q] += total.sum();
  }

  EIGEN_ALWAYS_INLINE P bounded_profile(P squared) const {
    const P edge = P::all(h_ * h_), one = P::all(1);
    if constexpr (kProfile == Profile::tophat) {
      return if_less(squared, edge, one, P{});
    } else if constexpr (kProfile == Profile::linear) {
      return max((P::all(h_) - sqrt(squared)) * P::all(rate_), P{});
    } else {
      const P parabola = max((edge - squared) * P::all(rate_ * rate_), P{});
      if constexpr (kProfile == Profile::epanechnikov) return parabola;
      // cos(π r / 2) / (1 − r²) is a power series in r², whose terms are the tails of the cosine's.
      constexpr auto kSeries = [] {
        std::array<double, 14> c{1.0};
        for (int i = 1; i < 14; ++i)
          c[i] = -c[i - 1] * std::numbers::pi * std::numbers::pi / (8 * i * (2 * i - 1));
        std::array<double, 11> tails{};
        for (int i = 0; i < 11; ++i)
          for (int later = 13; later > i; --later) tails[i] -= c[later];
        return tails;
      }();
      P ratio{};
      LATENTX_UNROLL for (int i = 10; i >= 0; --i)
        ratio = fma(ratio, one - parabola, P::all(kSeries[i]));
      return parabola * ratio;
    }
  }

  const Tree<const double>& tree_;
  const ParzenQuery& query_;
  Index d_;
  double h_, rate_, log_rtol_;
  Buffer<double> rows_;  // By feature.
  double sums_[kGroup], shifts_[kGroup], reaches_[kGroup] = {};
  Index left_out_[kGroup];
};

}  // namespace

void parzen_log_sums(const Dense<double>& X, const Tree<const double>& tree,
                     const ParzenQuery& query, double* out) {
  const bool branched = tree.n_leaves > 8;
  std::vector<std::pair<Index, Index>> rows(X.rows);
  parallel_for(Blocks(X.rows, 256, double(X.cols + 16) * (branched ? 200 : 4)), [&] {
    return [&](Index begin, Index count) {
      for (Index i = begin; i < begin + count; ++i) {
        const double* const x = X.data + i * X.cols;
        if (!std::all_of(x, x + X.cols, [](double value) { return std::isfinite(value); }))
          throw NotFinite();
        rows[i] = {branched ? home_leaf(tree, x) : 0, i};
      }
    };
  });
  if (branched) std::sort(rows.begin(), rows.end());

  const double row_cost = double(tree.n_leaves * kLeaf * (2 * X.cols + 20));
  with_size<6>(Index(query.profile) + 1, [&]<int N>(Int<N>) {
    parallel_for(Blocks(X.rows, kGroup, row_cost), [&] {
      return [&, walk = Walk<Profile(N - 1)>(tree, query)](Index begin, Index count) mutable {
        walk(X, &rows[begin], count, out);
      };
    });
  });
}

}  // namespace latentx
