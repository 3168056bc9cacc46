// TrueSkill, forward only and through time.
#include <utility>

#include "ability/contests.hpp"
#include "core/threads.hpp"

namespace latentx {
namespace {

struct Belief {
  double mean, variance;
};

// Calls f(team of the game, entry, share) on each entry of game g.
template <class F>
void for_entries(const Games& games, Index g, F&& f) {
  const Index first = games.game_starts[g];
  for (Index t = first; t < games.game_starts[g + 1]; ++t)
    for (Index e = games.team_starts[t]; e < games.team_starts[t + 1]; ++e)
      f(t - first, e, games.shares ? games.shares[e] : 1.0);
}

template <class BeliefOf>
void set_up(const Games& games, Index g, Game& game, BeliefOf&& belief_of) {
  game.clear();
  for_entries(games, g, [&](Index team, Index e, double share) {
    if (team == Index(game.teams.size())) {
      const double advantage = team == 0 && games.advantages ? games.advantages[g] : 0;
      game.add_team(games.ranks[games.game_starts[g] + team], advantage);
    }
    const Belief belief = belief_of(e);
    game.add_player(belief.mean, belief.variance, share);
  });
}

// As exp(τ x − π x² / 2).
struct Natural {
  double pi = 0, tau = 0;

  Natural operator+(Natural b) const { return {pi + b.pi, tau + b.tau}; }
  Natural operator-(Natural b) const { return {pi - b.pi, tau - b.tau}; }
  Natural blurred(double variance) const {
    return {pi / (1 + pi * variance), tau / (1 + pi * variance)};
  }
  Belief belief() const { return {tau / pi, 1 / pi}; }
  double log_mass() const { return (tau * tau / pi - std::log(pi)) / 2; }
};

}  // namespace

void trueskill(const Games& games, Rules rules, double drift, Standing* players,
               const Record& out) {
  Game game(rules);
  for (Index g = 0; g < games.count; ++g) {
    if (g % 1024 == 0) checkpoint();
    set_up(games, g, game, [&](Index e) {
      Standing& player = players[games.players[e]];
      return Belief{player.rating, player.variance += drift};
    });
    out.forecasts[g] = game.forecast();
    game.solve<false>();
    for_entries(games, g, [&](Index team, Index e, double share) {
      Standing& player = players[games.players[e]];
      const double reach = share * player.variance;
      out.after[2 * e] = player.rating += reach * game.teams[team].slope;
      out.after[2 * e + 1] = player.variance -= reach * reach * game.teams[team].bend;
    });
  }
}

double smooth_skills(const Games& games, Rules rules, const Skills& skills, double* messages,
                     double* posteriors, double* forecasts) {
  // From the past, from the future, and from the games of its own time. Means are about the
  // prior's.
  struct Skill {
    Natural past, future, own;
    std::int32_t next = -1;
  };
  std::vector<Skill> all(skills.count);
  Natural* const sent = reinterpret_cast<Natural*>(messages);
  const Index n_entries = games.team_starts[games.game_starts[games.count]];
  for (Index e = 0; e < n_entries; ++e)
    all[games.players[e]].own = all[games.players[e]].own + sent[e];
  const auto look_back = [&](Index s) {
    const Index before = skills.previous[s];
    all[s].past = before < 0 ? Natural{1 / skills.prior_variance, 0}
                             : (all[before].past + all[before].own).blurred(skills.drifts[s]);
  };
  const auto look_ahead = [&](Index s) {
    if (const Index after = all[s].next; after >= 0)
      all[s].future = (all[after].future + all[after].own).blurred(skills.drifts[after]);
  };
  for (Index s = 0; s < skills.count; ++s) {
    if (skills.previous[s] >= 0) all[skills.previous[s]].next = std::int32_t(s);
    look_back(s);
  }

  Game game(rules);
  double log_evidence = 0;
  const auto cavity = [&](Index e) {
    const Skill& skill = all[games.players[e]];
    return skill.past + skill.future + skill.own - sent[e];
  };
  const auto revise = [&]<bool kForth>(Index g, std::bool_constant<kForth>) {
    if (g % 1024 == 0) checkpoint();
    set_up(games, g, game, [&](Index e) {
      kForth ? look_back(games.players[e]) : look_ahead(games.players[e]);
      const Belief belief = cavity(e).belief();
      return Belief{belief.mean + skills.prior_mean, belief.variance};
    });
    if (forecasts) forecasts[g] = game.forecast();
    log_evidence += game.solve<kForth>() * kForth;
    for_entries(games, g, [&](Index team, Index e, double share) {
      const Natural before = cavity(e);
      const auto [mean, variance] = before.belief();
      const double bend = share * share * game.teams[team].bend, gain = 1 / (1 - variance * bend);
      const Natural next{bend * gain, (share * game.teams[team].slope + mean * bend) * gain};
      Natural& own = all[games.players[e]].own;
      own = own + next - std::exchange(sent[e], next);
      if (kForth) log_evidence += before.log_mass() - (before + next).log_mass();
    });
  };
  for (Index g = games.count - 1; g >= 0 && !forecasts; --g) revise(g, std::false_type{});
  for (Index g = 0; g < games.count; ++g) revise(g, std::true_type{});

  for (Index s = skills.count - 1; s >= 0; --s) {
    look_ahead(s);
    const Natural filtered = all[s].past + all[s].own;
    log_evidence += filtered.log_mass() - all[s].past.log_mass();
    const Belief belief = (filtered + all[s].future).belief();
    posteriors[2 * s] = belief.mean + skills.prior_mean, posteriors[2 * s + 1] = belief.variance;
  }
  return log_evidence;
}

}  // namespace latentx
