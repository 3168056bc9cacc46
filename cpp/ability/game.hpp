// One game of TrueSkill: expectation propagation along the chain of teams in the order of their
// ranks.
#pragma once

#include <tuple>

#include "ability/normal.hpp"
#include "core/simd.hpp"

namespace latentx {

// Two teams of n players in all draw if their performances are within margin × √n.
struct Rules {
  double beta, margin;
};

class Game {
 public:
  struct Team {
    double rank, mean, variance = 0, size = 0;
    // The result moves the mean by slope × variance, and takes bend × variance² off the variance.
    double slope = 0, bend = 0;
  };

  explicit Game(Rules rules) : rules_(rules) {}

  void clear() { teams.clear(); }
  void add_team(double rank, double advantage) { teams.push_back({rank, advantage}); }
  // A player of the last team, who played that share of the game.
  void add_player(double mean, double variance, double share) {
    Team& team = teams.back();
    team.mean += share * mean;
    team.variance += share * share * (variance + rules_.beta * rules_.beta);
    team.size += 1;
  }

  // The chance that the first of two teams wins, with a draw for half; NaN if there are more.
  double forecast() const {
    if (teams.size() != 2) return std::numeric_limits<double>::quiet_NaN();
    const double gap = teams[0].mean - teams[1].mean, margin = margin_of(teams[0], teams[1]);
    const double scale = 1 / std::sqrt(teams[0].variance + teams[1].variance);
    return (normal_cdf((gap - margin) * scale) + normal_cdf((gap + margin) * scale)) / 2;
  }

  // Sets each team's slope and bend. Returns the log probability of the result, if it is wanted.
  template <bool kWithChance>
  double solve() {
    if (teams.size() > 2) return solve_chain();
    const bool swapped = teams[1].rank < teams[0].rank;
    Team &first = teams[swapped], &second = teams[!swapped];
    const double scale = 1 / std::sqrt(first.variance + second.variance);
    const Truncated result = compare<kWithChance>(first, second, first.mean - second.mean, scale);
    first.slope = result.shift * scale, second.slope = -first.slope;
    first.bend = second.bend = result.narrowing * scale * scale;
    return result.log_chance;
  }

  std::vector<Team> teams;

 private:
  // As exp(τ x − π x² / 2).
  struct Message {
    double pi = 0, tau = 0;
  };

  double margin_of(const Team& a, const Team& b) const {
    return rules_.margin * std::sqrt(a.size + b.size);
  }

  template <bool kWithChance>
  Truncated compare(const Team& a, const Team& b, double gap, double scale) const {
    const double margin = margin_of(a, b);
    return a.rank == b.rank ? within(gap * scale, margin * scale)
                            : above<kWithChance>((gap - margin) * scale);
  }

  double solve_chain() {
    // Tied teams go by their priors, so that the order in which they are listed cannot matter.
    const auto key = [&](Index t) {
      return std::tuple(teams[t].rank, -teams[t].mean, teams[t].variance, teams[t].size);
    };
    const Index n = Index(teams.size());
    order_.resize(n);
    for (Index t = 0; t < n; ++t) order_[t] = t;
    std::sort(order_.begin(), order_.end(), [&](Index a, Index b) { return key(a) < key(b); });
    // To each team's gap from its prior mean: from the comparison above it, and from that below.
    from_above_.assign(n, {}), from_below_.assign(n, {});

    double log_chance = 0, change = 0;
    const auto update = [&](Index e) {
      const Team &a = teams[order_[e]], &b = teams[order_[e + 1]];
      const double va = 1 / (1 / a.variance + from_above_[e].pi), ma = va * from_above_[e].tau;
      const double vb = 1 / (1 / b.variance + from_below_[e + 1].pi),
                   mb = vb * from_below_[e + 1].tau;
      const double scale = 1 / std::sqrt(va + vb);
      const Truncated result = compare<true>(a, b, a.mean - b.mean + ma - mb, scale);
      const double slope = result.shift * scale, bend = result.narrowing * scale * scale;
      const auto send = [&](Message& message, double m, double v, double pull) {
        const Message next{bend / (1 - v * bend), (pull + m * bend) / (1 - v * bend)};
        change = std::max({change, std::abs(next.pi - message.pi) / (next.pi + 1 / v),
                           std::abs(next.tau - message.tau) / std::sqrt(next.pi + 1 / v)});
        message = next;
      };
      send(from_below_[e], ma, va, slope);
      send(from_above_[e + 1], mb, vb, -slope);
      return result.log_chance;
    };
    for (int sweep = 0; sweep < 100 && (sweep == 0 || change > 1e-9); ++sweep) {
      change = 0;
      for (Index e = sweep > 0; e + 1 < n; ++e) log_chance += (sweep == 0) * update(e);
      for (Index e = n - 3; e >= 0; --e) update(e);
    }

    // Tied teams with identical priors get the mean of their updates.
    for (Index begin = 0, end = 0; begin < n; begin = end) {
      double slope = 0, bend = 0;
      for (; end < n && key(order_[end]) == key(order_[begin]); ++end) {
        const double pi = from_above_[end].pi + from_below_[end].pi;
        const double shrink = 1 / (1 + teams[order_[end]].variance * pi);
        slope += (from_above_[end].tau + from_below_[end].tau) * shrink, bend += pi * shrink;
      }
      for (Index e = begin; e < end; ++e) {
        teams[order_[e]].slope = slope / double(end - begin);
        teams[order_[e]].bend = bend / double(end - begin);
      }
    }
    return log_chance;
  }

  Rules rules_;
  std::vector<Index> order_;
  std::vector<Message> from_above_, from_below_;
};

}  // namespace latentx
