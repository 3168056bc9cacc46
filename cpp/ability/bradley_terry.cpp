// The passes over the games that Newton's method and its conjugate gradients make.
#include <numeric>

#include "ability/contests.hpp"
#include "core/exp_log.hpp"
#include "core/parallel.hpp"

namespace latentx {
namespace {

using P = Pack<double>;
constexpr Index kBatch = 512;

double gap_of(const Pairs& games, Index g, const double* theta) {
  const double gap = theta[games.players[2 * g]] - theta[games.players[2 * g + 1]];
  return games.advantages ? gap + games.advantages[g] : gap;
}

// A batch's terms, each for a weight of 1. `slopes` comes in holding η.
struct Terms {
  double logs[kBatch], slopes[kBatch], curvatures[kBatch], crosses[kBatch], draws[kBatch];

  void logit(const double* scores, Index count, double draw) {
    const P one = P::all(1), half = P::all(0.5), odds = P::all(std::exp(draw));
    for (Index i = 0; i < count; i += P::size) {
      const Index lanes = std::min<Index>(P::size, count - i);
      const P eta = P::load(slopes + i, lanes), y = P::load(scores + i, lanes),
              size = max(eta, P{} - eta);
      // Over the chance of the likelier side's win.
      const P root = exp_nonpositive(size * P::all(-0.5)), total = one + root * (root + odds);
      const P share = one / total, tie = odds * root * share,
              margin = (one - root * root) * share * half;
      const P lead = if_less(eta, P{}, P{} - margin, margin);
      ((y - half) * eta - half * size - log(total)).store(logs + i);
      (y - half - lead).store(slopes + i);
      (root * share * share * (root + P::all(0.25) * odds * (one + root * root)))
          .store(curvatures + i);
      (P{} - lead * tie).store(crosses + i);
      tie.store(draws + i);
    }
  }

  void probit(const double* scores, Index count) {
    for (Index i = 0; i < count; ++i) {
      const double y = scores[i], eta = slopes[i];
      const Truncated win = y > 0 ? above(eta) : Truncated{},
                      loss = y < 1 ? above(-eta) : Truncated{};
      logs[i] = y * win.log_chance + (1 - y) * loss.log_chance;
      slopes[i] = y * win.shift - (1 - y) * loss.shift;
      curvatures[i] = y * win.narrowing + (1 - y) * loss.narrowing;
      crosses[i] = draws[i] = 0;
    }
  }
};

}  // namespace

void pair_terms(const Pairs& games, Weights weights, const double* theta, Index n_players,
                bool probit, double draw, PairTerms& out) {
  const Index size = 3 * n_players + 3;
  const bool has_draws = std::isfinite(draw);
  const Blocks blocks(games.count, kBatch, 150, size / 2);
  const Buffer<double> total = parallel_sum(blocks, size, [&] {
    return [&, terms = Terms()](Index block, double* sums) mutable {
      blocks.for_batches(block, [&](Index begin, Index count) {
        for (Index i = 0; i < count; ++i) terms.slopes[i] = gap_of(games, begin + i, theta);
        const double* const scores = games.scores + begin;
        probit ? terms.probit(scores, count) : terms.logit(scores, count, draw);
        double log_likelihood = 0;
        for (Index i = 0, g = begin; i < count; ++i, ++g) {
          const double w = weights[g], slope = w * terms.slopes[i], cross = w * terms.crosses[i];
          const double curvature = out.curvatures[g] = w * terms.curvatures[i];
          double *const a = sums + 3 * Index(games.players[2 * g]),
                        *const b = sums + 3 * Index(games.players[2 * g + 1]);
          a[0] += slope, a[1] += curvature, b[0] -= slope, b[1] += curvature;
          log_likelihood += w * terms.logs[i];
          if (out.slopes) out.slopes[g] = slope, out.crosses[g] = cross;
          if (!has_draws) continue;
          const double drawn = scores[i] == 0.5, chance = terms.draws[i];
          a[2] += cross, b[2] -= cross;
          log_likelihood += w * drawn * draw;
          sums[size - 2] += w * (drawn - chance), sums[size - 1] += w * chance * (1 - chance);
        }
        sums[size - 3] += log_likelihood;
      });
    };
  });
  for (Index p = 0; p < n_players; ++p)
    for (int kind = 0; kind < 3; ++kind) out.by_player[kind * n_players + p] = total[3 * p + kind];
  out.log_likelihood = total[size - 3], out.draw_slope = total[size - 2];
  out.draw_curvature = total[size - 1];
}

void pair_groups(const std::int32_t* players, Index n_games, Index n_players,
                 std::int32_t* groups) {
  std::iota(groups, groups + n_players, 0);
  const auto root = [&](std::int32_t p) {
    while (groups[p] != p) p = groups[p] = groups[groups[p]];
    return p;
  };
  for (Index g = 0, n_groups = n_players; g < n_games && n_groups > 1; ++g) {
    const std::int32_t a = root(players[2 * g]), b = root(players[2 * g + 1]);
    if (a != b) groups[std::max(a, b)] = std::min(a, b), --n_groups;
  }
  for (Index p = 0; p < n_players; ++p) groups[p] = groups[groups[p]];
}

void pair_product(const Pairs& games, const double* curvatures, const double* v, Index n_players,
                  double* sums, double* by_game) {
  const Blocks blocks(games.count, 8 * kBatch, 50, n_players);
  const Buffer<double> total = parallel_sum(blocks, n_players, [&] {
    return [&](Index block, double* own) {
      blocks.for_batches(block, [&](Index begin, Index count) {
        for (Index g = begin; g < begin + count; ++g) {
          const double amount = curvatures[g] * gap_of(games, g, v);
          own[games.players[2 * g]] += amount, own[games.players[2 * g + 1]] -= amount;
          if (by_game) by_game[g] = amount;
        }
      });
    };
  });
  std::copy(total.begin(), total.end(), sums);
}

}  // namespace latentx
