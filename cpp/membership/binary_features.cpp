#include "membership/binary_features.hpp"

#include "core/parallel.hpp"
#include "core/random.hpp"

namespace latentx {
namespace {

using P = Pack<double>;

EIGEN_ALWAYS_INLINE P exp_of_minus_size(P x) { return exp_nonpositive(min(x, P{} - x)); }

EIGEN_ALWAYS_INLINE P logistic_term(P sum, P count, P logit, P small) {
  return sum * logit - count * (max(logit, P{}) + log(P::all(1) + small));
}

// One pack of rows, which fill the lanes.
class RowPack {
 public:
  explicit RowPack(const FeatureProblem& problem)
      : problem_(problem),
        n_pools_(problem.sums.count),
        cells_(n_pools_),
        has_(problem.effects.count) {}

  void load(Index first, Index lanes, const std::int64_t* codes) {
    for (Index p = 0; p < n_pools_; ++p)
      cells_[p] = {P::load(problem_.sums[p] + first, lanes),
                   P::load(problem_.counts[p] + first, lanes), P{}};
    for (Index k = 0; k < problem_.effects.count; ++k) {
      double bits[P::size] = {};
      for (Index a = 0; a < lanes; ++a) bits[a] = double(codes[a] >> k & 1);
      has_[k] = P::load(bits);
      if (less_bits(P{}, has_[k])) move(k, has_[k], k, P{});
    }
    current_ = problem_.precision > 0 ? P{} : logistic(0, P{}, 0, P{});
  }

  // Flips a, and b if it is another, in the rows where that gains more than `bar`.
  void offer(Index a, Index b, P bar) {
    const P up_a = P::all(1) - has_[a] - has_[a],
            up_b = a == b ? P{} : P::all(1) - has_[b] - has_[b];
    const P next = problem_.precision > 0 ? current_ + gaussian_gain(a, up_a, b, up_b)
                                          : logistic(a, up_a, b, up_b);
    const P gain =
        next - current_ + up_a * P::all(problem_.log_odds[a]) + up_b * P::all(problem_.log_odds[b]);
    if (!less_bits(bar, gain)) return;
    const P taken = if_less(bar, gain, P::all(1), P{});
    move(a, taken * up_a, b, taken * up_b);
    has_[a] += taken * up_a, has_[b] += taken * up_b;
    if (problem_.precision == 0) current_ = if_less(bar, gain, next, current_);
  }

  void store(Index lanes, std::int64_t* codes) const {
    std::fill_n(codes, lanes, 0);
    for (Index k = 0; k < problem_.effects.count; ++k) {
      const std::int64_t bits = less_bits(P{}, has_[k]);
      for (Index a = 0; a < lanes; ++a) codes[a] |= (bits >> a & 1) << k;
    }
  }

 private:
  struct Cell {
    P sum, count, mean;
  };

  template <class F>
  EIGEN_ALWAYS_INLINE void for_cells(Index a, P up_a, Index b, P up_b, F f) {
    const double *const first = problem_.effects[a], *const second = problem_.effects[b];
    Cell* const cells = cells_.data();
    for (Index p = 0, n = n_pools_; p < n; ++p)
      f(cells[p], fma(up_a, P::all(first[p]), up_b * P::all(second[p])));
  }

  void move(Index a, P up_a, Index b, P up_b) {
    for_cells(a, up_a, b, up_b, [](Cell& cell, P change) LATENTX_INLINE { cell.mean += change; });
  }

  P gaussian_gain(Index a, P up_a, Index b, P up_b) {
    P total{};
    for_cells(a, up_a, b, up_b, [&](Cell& cell, P change) LATENTX_INLINE {
      total += change * (cell.sum - cell.count * fma(P::all(0.5), change, cell.mean));
    });
    return total * P::all(problem_.precision);
  }

  P logistic(Index a, P up_a, Index b, P up_b) {
    P total{};
    for_cells(a, up_a, b, up_b, [&](Cell& cell, P change) LATENTX_INLINE {
      const P logit = cell.mean + change;
      total += logistic_term(cell.sum, cell.count, logit, exp_of_minus_size(logit));
    });
    return total;
  }

  const FeatureProblem problem_;
  const Index n_pools_;
  Buffer<Cell> cells_;
  Buffer<P> has_;
  P current_{};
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
          terms += logistic_term(sum, count, logit, small);
          if (!slopes) return;
          const P greater = P::all(1) / (P::all(1) + small), lesser = small * greater;
          (sum - count * if_less(logit, P{}, lesser, greater)).store(slopes + i, lanes);
          (count * lesser * greater).store(curvatures + i, lanes);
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
  const double cost = (problem.precision > 0 ? 8 : 50) * double(problem.sums.count + 8);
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
