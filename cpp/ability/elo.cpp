// Elo and Glicko. Each game depends on those before it, so there is one thread.
#include <utility>

#include "ability/contests.hpp"
#include "core/threads.hpp"

namespace latentx {
namespace {

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

double attenuation(double variance) {
  return 1 / std::sqrt(1 + 3 * variance / (std::numbers::pi * std::numbers::pi));
}

// The root of Glickman's f, in the log of the squared volatility, by Illinois steps in a bracket.
double next_volatility(double volatility, double variance, double v, double delta, double tau) {
  const double a = std::log(volatility * volatility), excess = delta * delta - variance - v;
  const auto f = [&](double x) {
    const double e = std::exp(x), total = variance + v + e;
    return e * (excess - e) / (2 * total * total) - (x - a) / (tau * tau);
  };
  // The first term is above −½, so f is positive at a − τ² / 2.
  double A = a, B = excess > 0 ? std::log(excess) : a - tau * tau / 2, fA = f(A), fB = f(B);
  for (int step = 0; step < 200 && std::abs(B - A) > 1e-12 && std::abs(fB) > 1e-14; ++step) {
    const double C = A + (A - B) * fA / (fB - fA), fC = f(C);
    if (fC * fB <= 0) {
      A = B, fA = fB;
    } else {
      fA /= 2;
    }
    B = C, fB = fC;
  }
  return std::exp(B / 2);
}

}  // namespace

void elo(const Pairs& games, double k, Standing* players, const Record& out) {
  for (Index g = 0; g < games.count; ++g) {
    if (g % 65536 == 0) checkpoint();
    Standing &a = players[games.players[2 * g]], &b = players[games.players[2 * g + 1]];
    const double p = logistic(a.rating - b.rating + (games.advantages ? games.advantages[g] : 0));
    const double change = k * (games.scores[g] - p), pull = k * p * (1 - p);
    out.forecasts[g] = p;
    out.after[4 * g] = a.rating += change;
    out.after[4 * g + 1] = a.variance = (1 - pull) * (1 - pull) * a.variance + k * pull;
    out.after[4 * g + 2] = b.rating -= change;
    out.after[4 * g + 3] = b.variance = (1 - pull) * (1 - pull) * b.variance + k * pull;
  }
}

void glicko(const Pairs& games, const double* periods, double tau, double most_variance,
            Index n_players, Standing* players, const Record& out) {
  struct Tally {
    double information = 0, surprise = 0;
    bool is_open = false;
  };
  std::vector<Tally> tallies(n_players);
  for (Index begin = 0, end = 0; begin < games.count; begin = end) {
    for (end = begin + 1; periods && end < games.count && periods[end] == periods[begin];) ++end;
    if (end / 4096 > begin / 4096) checkpoint();
    for (Index e = 2 * begin; e < 2 * end; ++e) {
      if (std::exchange(tallies[games.players[e]].is_open, true)) continue;
      // Glicko-2 adds this period's growth once it has the new volatility. A newcomer has none.
      Standing& player = players[games.players[e]];
      const double now = periods                     ? periods[begin]
                         : std::isnan(player.period) ? 0
                                                     : player.period + 1;
      const double idle =
          std::isnan(player.period) ? 0 : std::max(now - player.period - (tau > 0), 0.0);
      const double grown = player.variance + idle * player.volatility * player.volatility;
      player.variance = std::min(grown, std::max(most_variance, player.variance));
      player.period = now;
    }
    for (Index g = begin; g < end; ++g) {
      const std::int32_t* const pair = games.players + 2 * g;
      const Standing &a = players[pair[0]], &b = players[pair[1]];
      const double gap = a.rating - b.rating + (games.advantages ? games.advantages[g] : 0);
      out.forecasts[g] = logistic(attenuation(a.variance + b.variance) * gap);
      for (int side = 0; side < 2; ++side) {
        const double weight = attenuation((side ? a : b).variance), p = logistic(weight * gap);
        tallies[pair[side]].information += weight * weight * p * (1 - p);
        tallies[pair[side]].surprise += (side ? -weight : weight) * (games.scores[g] - p);
      }
    }
    for (Index e = 2 * begin; e < 2 * end; ++e) {
      Standing& player = players[games.players[e]];
      if (const Tally tally = std::exchange(tallies[games.players[e]], {}); tally.is_open) {
        if (tau > 0) {
          const double v = 1 / std::max(tally.information, 1e-50);
          const double found =
              next_volatility(player.volatility, player.variance, v, v * tally.surprise, tau);
          // Unbounded, a run of upsets feeds on itself until the ratings overflow.
          player.volatility = std::min(found, std::sqrt(most_variance));
          player.variance += player.volatility * player.volatility;
        }
        player.variance = 1 / (1 / player.variance + tally.information);
        player.rating += player.variance * tally.surprise;
      }
      out.after[2 * e] = player.rating, out.after[2 * e + 1] = player.variance;
    }
  }
}

}  // namespace latentx
