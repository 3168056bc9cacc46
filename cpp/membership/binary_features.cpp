#include "membership/binary_features.hpp"

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

EIGEN_ALWAYS_INLINE P exp_of_minus_size(P x) { return exp_nonpositive(min(x, P{} - x)); }

struct Chances {
  P one, zero;
};

EIGEN_ALWAYS_INLINE Chances chances_of(P logit, P small) {
  const P greater = P::all(1) / (P::all(1) + small), lesser = small * greater;
  return {if_less(logit, P{}, lesser, greater), if_less(logit, P{}, greater, lesser)};
}

// At most log x and within 0.06 of it: the chords between powers of 2, read off the bits.
EIGEN_ALWAYS_INLINE P log_at_least(P x) {
  using Bits = typename packets::unpacket_traits<P::Native>::integer_packet;
  const auto shifted = packets::plogical_shift_right<12>(packets::preinterpret<Bits>(x.v));
  const P base = P::all(0x1p52);
  const P whole = P{packets::por(packets::preinterpret<P::Native>(shifted), base.v)} - base;
  return fma(whole, P::all(0x1p-40 * std::numbers::ln2), P::all(-1023 * std::numbers::ln2 - 1e-12));
}

// A flip of one or two features: each goes up by 1, 0 or −1 in each lane.
struct Flip {
  Index a, b;
  P up_a, up_b;
};

// One pack of rows, which fill the lanes.
class RowPack {
 public:
  explicit RowPack(const FeatureProblem& problem)
      : problem_(problem), cells_(problem.sums.count), has_(problem.effects.count) {
    for (Index i = 0; problem.precision == 0 && i < Index(has_.size() * cells_.size()); ++i) {
      const double odds = std::exp(std::clamp(problem.effects.data[i], -100.0, 100.0));
      odds_.push_back({odds, 1 / odds});
    }
  }

  void load(Index first, Index lanes, const std::int64_t* codes) {
    for (Index p = 0; p < problem_.sums.count; ++p)
      cells_[p] = {P::load(problem_.sums[p] + first, lanes),
                   P::load(problem_.counts[p] + first, lanes), P{}, P{}};
    for (Index k = 0; k < problem_.effects.count; ++k) {
      double bits[P::size] = {};
      for (Index a = 0; a < lanes; ++a) bits[a] = double(codes[a] >> k & 1);
      has_[k] = P::load(bits);
      if (less_bits(P{}, has_[k])) shift_means({k, k, has_[k], P{}});
    }
    if (problem_.precision > 0) return;
    for (Cell& cell : cells_) {
      const Chances found =
          chances_of(cell.mean, max(exp_of_minus_size(cell.mean), P::all(1e-200)));
      cell.mean = found.one, cell.rest = found.zero;
    }
  }

  // Flips a, and b if it is another, in the rows where that gains more than `bar`.
  void offer(Index a, Index b, P bar) {
    const P one = P::all(1);
    Flip flip{a, b, one - has_[a] - has_[a], a == b ? P{} : one - has_[b] - has_[b]};
    bar = bar - flip.up_a * P::all(problem_.log_odds[a]) - flip.up_b * P::all(problem_.log_odds[b]);
    const bool is_real = problem_.precision > 0;
    // Most flips are hopeless, which a bound shows with no logarithm.
    if (!is_real && !less_bits(bar, logistic_gain(flip, [](P x) { return log_at_least(x); })))
      return;
    const P gain = is_real ? gaussian_gain(flip) : logistic_gain(flip, [](P x) { return log(x); });
    if (!less_bits(bar, gain)) return;
    has_[a] += flip.up_a = if_less(bar, gain, flip.up_a, P{});
    has_[b] += flip.up_b = if_less(bar, gain, flip.up_b, P{});
    if (is_real) return shift_means(flip);
    for_cells(flip, [&](Index p, Cell& cell, P) LATENTX_INLINE {
      const P raised = cell.mean * odds_ratio(flip, p), scale = one / (raised + cell.rest);
      cell.mean = max(raised * scale, P::all(1e-200)),
      cell.rest = max(cell.rest * scale, P::all(1e-200));
    });
  }

  void store(Index lanes, std::int64_t* codes) const {
    std::fill_n(codes, lanes, 0);
    for (Index k = 0; k < problem_.effects.count; ++k) {
      const std::int64_t bits = less_bits(P{}, has_[k]);
      for (Index a = 0; a < lanes; ++a) codes[a] |= (bits >> a & 1) << k;
    }
  }

 private:
  // For binary data, `rest` is 1 − mean.
  struct Cell {
    P sum, count, mean, rest;
  };

  // f(pool, cell, the change of its mean or logit)
  template <class F>
  EIGEN_ALWAYS_INLINE void for_cells(const Flip flip, F f) {
    const double *const first = problem_.effects[flip.a], *const second = problem_.effects[flip.b];
    Cell* const cells = cells_.data();
    for (Index p = 0, n = problem_.sums.count; p < n; ++p)
      f(p, cells[p], fma(flip.up_a, P::all(first[p]), flip.up_b * P::all(second[p])));
  }

  void shift_means(const Flip& flip) {
    for_cells(flip, [](Index, Cell& cell, P change) LATENTX_INLINE { cell.mean += change; });
  }

  P gaussian_gain(const Flip& flip) {
    P total{};
    for_cells(flip, [&](Index, Cell& cell, P change) LATENTX_INLINE {
      total += change * (cell.sum - cell.count * fma(P::all(0.5), change, cell.mean));
    });
    return total * P::all(problem_.precision);
  }

  EIGEN_ALWAYS_INLINE P odds_ratio(const Flip& flip, Index p) const {
    const auto factor = [&](Index k, P up) LATENTX_INLINE {
      const auto [more, less] = odds_[k * problem_.sums.count + p];
      return if_less(P{}, up, P::all(more), if_less(up, P{}, P::all(less), P::all(1)));
    };
    return factor(flip.a, flip.up_a) * factor(flip.b, flip.up_b);
  }

  template <class Log>
  P logistic_gain(const Flip flip, Log log_of) {
    P total{};
    for_cells(flip, [&](Index p, Cell& cell, P change) LATENTX_INLINE {
      total +=
          cell.sum * change - cell.count * log_of(fma(cell.mean, odds_ratio(flip, p), cell.rest));
    });
    return total;
  }

  const FeatureProblem problem_;
  Buffer<Cell> cells_;
  Buffer<P> has_;
  // exp(effect) and its inverse.
  std::vector<std::pair<double, double>> odds_;
};

// The same for every row, and chosen without regard to the rows' features.
std::vector<std::pair<Index, Index>> moves_of(const FeatureProblem& problem, Index n_pairs,
                                              Draws draws) {
  std::vector<std::pair<Index, Index>> moves, pairs;
  for (Index k = 0; k < problem.effects.count; ++k) {
    if (!std::isfinite(problem.log_odds[k])) continue;
    for (const auto& other : moves) pairs.emplace_back(other.first, k);
    moves.emplace_back(k, k);
  }
  for (Index i = 0, n = Index(pairs.size()); i < std::min(n_pairs, n); ++i) {
    std::swap(pairs[i], pairs[i + draws.below(n - i)]);
    moves.push_back(pairs[i]);
  }
  return moves;
}

}  // namespace

double logistic_cells(Index size, const double* sums, const double* counts, const double* logits,
                      double* slopes, double* curvatures) {
  const Blocks blocks(size, 1024, 60);
  return parallel_sum(blocks, 1, [&] {
    return [&](Index block, double* total) {
      blocks.for_batches(block, [&](Index begin, Index n) {
        P terms{};
        for_packs<double>(n, [&](auto, Index offset, auto lanes) LATENTX_INLINE {
          const Index i = begin + offset;
          const P sum = P::load(sums + i, lanes), count = P::load(counts + i, lanes);
          const P logit = P::load(logits + i, lanes), small = exp_of_minus_size(logit);
          terms += sum * logit - count * (max(logit, P{}) + log(P::all(1) + small));
          if (!slopes) return;
          const auto [one, zero] = chances_of(logit, small);
          (sum - count * one).store(slopes + i, lanes);
          (count * one * zero).store(curvatures + i, lanes);
        });
        *total += terms.sum();
      });
    };
  })[0];
}

void flip_features(const FeatureProblem& problem, Index n_pairs, Choice choice, std::uint64_t seed,
                   std::int64_t* codes) {
  const auto moves = moves_of(problem, n_pairs, Draws(bits_at(seed, 0)));
  const std::uint64_t stream = bits_at(seed, 1), n_moves = moves.size();
  const double cost = (problem.precision > 0 ? 10 : 30) * double(problem.sums.count + 8);
  parallel_for(Blocks(problem.sums.width, P::size, cost * double(n_moves + 2)), [&] {
    return [&, rows = RowPack(problem)](Index first, Index lanes) mutable {
      rows.load(first, lanes, codes + first);
      for (std::uint64_t m = 0; m < n_moves; ++m) {
        // Barker's rule, which for one feature is Gibbs sampling.
        double uniforms[P::size];
        for (Index a = 0; a < P::size; ++a)
          uniforms[a] = uniform_at(stream, m + (choice == Choice::draw) * n_moves * (first + a));
        const P u = P::load(uniforms);
        rows.offer(moves[m].first, moves[m].second,
                   choice == Choice::best ? P::all(1e-6) : log(u / (P::all(1) - u)));
      }
      rows.store(lanes, codes + first);
    };
  });
}

}  // namespace latentx
