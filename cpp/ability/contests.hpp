// The kernels of the contest models. Games come in the order in which they were played.
#pragma once

#include "ability/game.hpp"
#include "core/rows.hpp"

namespace latentx {

// Games of two players. `scores` are the first side's, and `advantages`, if any, are added to it.
struct Pairs {
  Index count;
  const std::int32_t* players;
  const double *scores, *advantages;
};

// Each player's rating and its variance, and for Glicko the volatility and the last period played
// in.
struct Standing {
  double rating, variance, volatility, period;
};

// What an online model leaves behind: each game's forecast, and each entry's rating and variance.
struct Record {
  double *forecasts, *after;
};

// On the logit scale. The variance follows the error of the rating, to first order.
void elo(const Pairs& games, double k, Standing* players, const Record& out);

// On the logit scale. Variance grows by volatility² in each period, up to `most_variance`. With tau
// above 0 it is Glicko-2, where the volatility is learned. With no periods, each game is one.
void glicko(const Pairs& games, const double* periods, double tau, double most_variance,
            Index n_players, Standing* players, const Record& out);

// Game g has teams [game_starts[g], game_starts[g + 1]), and team t the entries that team_starts
// says.
struct Games {
  Index count;
  const std::int64_t *game_starts, *team_starts;
  const std::int32_t* players;
  // `ranks` by team. `shares` by entry and `advantages` by game, for its first team, may be null.
  const double *ranks, *shares, *advantages;
};

// `drift` is added to a player's variance before each game.
void trueskill(const Games& games, Rules rules, double drift, Standing* players, const Record& out);

// The games' players are skills, each of one player at one time. A skill follows `previous`, an
// earlier one, with that much added variance; or with −1, the prior.
struct Skills {
  Index count;
  const std::int32_t* previous;
  const double* drifts;
  double prior_mean, prior_variance;
};

// Revises each entry's message (precision, precision × mean) in a sweep back and a sweep forth; or
// only forth, with `forecasts`. Writes each skill's mean and variance, and returns the log
// evidence.
double smooth_skills(const Games& games, Rules rules, const Skills& skills, double* messages,
                     double* posteriors, double* forecasts);

// The Bradley-Terry likelihood of η = θ_first − θ_second + advantage. With the logit link the
// chances of a win, a loss and a draw go as e^(η/2), e^(−η/2) and e^draw; `draw` may be −∞.
struct PairTerms {
  // (3, n_players) sums: the gradient, the information's diagonal, and its entries with `draw`.
  double* by_player;
  // Of each game in η: the information; then, if `slopes` is not null, the gradient and the entry
  // with `draw`.
  double *curvatures, *slopes, *crosses;
  double log_likelihood, draw_slope, draw_curvature;
};

void pair_terms(const Pairs& games, Weights weights, const double* theta, Index n_players,
                bool probit, double draw, PairTerms& out);

// Each player's group: the first of all those whom a chain of games joins to them.
void pair_groups(const std::int32_t* players, Index n_games, Index n_players, std::int32_t* groups);

// With u = curvature × (v_first − v_second + advantage): each player's Σ ±u, and u if it is wanted.
void pair_product(const Pairs& games, const double* curvatures, const double* v, Index n_players,
                  double* sums, double* by_game);

}  // namespace latentx
