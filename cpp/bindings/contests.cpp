#include "ability/contests.hpp"

#include <span>

#include "bindings/module.hpp"

namespace latentx::bindings::contests {
namespace {

using namespace py::literals;

// The tuple (players, scores, advantages).
struct PairsInput {
  PairsInput(const py::tuple& games, Index n_players)
      : players(input<std::int32_t>(games[0], {kAny, 2}, "players")),
        n(players.shape(0)),
        scores(input<double>(games[1], {n}, "scores")),
        advantages(games[2], {n}, "advantages"),
        view{n, players.data(), scores.data(), advantages.data} {
    require_labels(players.data(), 2 * n, 0, n_players);
  }

  Array<std::int32_t> players;
  Index n;
  Array<double> scores;
  OptionalInput<double> advantages;
  Pairs view;
};

// The tuple (game_starts, team_starts, players, ranks, shares, advantages).
struct GamesInput {
  GamesInput(const py::tuple& games, Index n_players)
      : game_starts(starts_input(games[0], kAny, 2, INT32_MAX, "game_starts")),
        n(game_starts.size() - 1),
        team_starts(starts_input(games[1], game_starts.data()[n] + 1, 1, INT32_MAX, "team_starts")),
        players(
            input<std::int32_t>(games[2], {team_starts.data()[team_starts.size() - 1]}, "players")),
        ranks(input<double>(games[3], {team_starts.size() - 1}, "ranks")),
        shares(games[4], {players.size()}, "shares"),
        advantages(games[5], {n}, "advantages"),
        view{n,           game_starts.data(), team_starts.data(), players.data(), ranks.data(),
             shares.data, advantages.data} {
    require_labels(players.data(), players.size(), 0, n_players);
  }

  Array<std::int64_t> game_starts;
  Index n;
  Array<std::int64_t> team_starts;
  Array<std::int32_t> players;
  Array<double> ranks;
  OptionalInput<double> shares, advantages;
  Games view;
};

// Runs kernel(standings, record) on a copy of the standings.
template <class Kernel>
py::tuple run_online(py::handle standings, Index n_games, Index n_entries, Kernel kernel) {
  const Array<double> before = input<double>(standings, {kAny, 4}, "standings");
  Array<double> now(Shape{before.shape(0), 4}, before.data()), forecasts(n_games),
      after(Shape{n_entries, 2});
  const Record record{forecasts.mutable_data(), after.mutable_data()};
  run_released([&, out = now.mutable_data()] { kernel(reinterpret_cast<Standing*>(out), record); });
  return py::make_tuple(now, forecasts, after);
}

py::tuple bind_elo(const py::tuple& games, py::handle standings, double k) {
  const PairsInput pairs(games, py::len(standings));
  return run_online(standings, pairs.n, 2 * pairs.n,
                    [&](Standing* players, Record out) { elo(pairs.view, k, players, out); });
}

py::tuple bind_glicko(const py::tuple& games, py::handle standings, py::handle periods, double tau,
                      double most_variance) {
  const Index n_players = py::len(standings);
  const PairsInput pairs(games, n_players);
  const OptionalInput<double> when(periods, {pairs.n}, "periods");
  return run_online(standings, pairs.n, 2 * pairs.n, [&](Standing* players, Record out) {
    glicko(pairs.view, when.data, tau, most_variance, n_players, players, out);
  });
}

py::tuple bind_trueskill(const py::tuple& games, py::handle standings, double beta, double margin,
                         double drift) {
  const GamesInput given(games, py::len(standings));
  return run_online(standings, given.n, given.players.size(), [&](Standing* players, Record out) {
    trueskill(given.view, {beta, margin}, drift, players, out);
  });
}

// One game from Python's own lists, since making arrays would cost more than the game.
py::list rate(const py::sequence& teams, py::handle ranks, py::handle shares, double beta,
              double margin, double drift) {
  const auto number = [](py::handle value) {
    const double found = PyFloat_AsDouble(value.ptr());
    if (found == -1 && PyErr_Occurred()) throw py::error_already_set();
    if (!(std::abs(found) < 1e100)) throw py::value_error("a number is not finite");
    return found;
  };
  const auto require = [](bool holds, const char* fault) {
    if (!holds) throw py::value_error(fault);
  };
  const py::ssize_t n = py::len(teams);
  require(n > 1 && (ranks.is_none() || py::ssize_t(py::len(ranks)) == n),
          "the teams or ranks are too few");
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> players;
  std::vector<double> places, parts;
  std::vector<Standing> standings;
  for (py::ssize_t t = 0; t < n; ++t) {
    places.push_back(ranks.is_none()
                         ? double(t)
                         : number(py::sequence(py::reinterpret_borrow<py::object>(ranks))[t]));
    double total = 0;
    for (py::handle member : teams[t]) {
      const py::tuple rating(py::reinterpret_borrow<py::object>(member));
      require(rating.size() == 2 && number(rating[1]) > 0,
              "a rating is not a mean and a deviation above 0");
      const py::int_ place(py::ssize_t(players.size()) - starts.back());
      parts.push_back(shares.is_none() ? 1 : number(py::object(shares[py::int_(t)][place])));
      require(parts.back() >= 0 && parts.back() <= 1, "a share is not from 0 to 1");
      total += parts.back();
      players.push_back(std::int32_t(players.size()));
      standings.push_back({number(rating[0]), std::pow(number(rating[1]), 2), 0, 0});
    }
    require(total > 1e-50, "a team has nobody who played");
    starts.push_back(Index(players.size()));
  }
  const std::int64_t game_starts[] = {0, n};
  std::vector<double> record(2 * players.size() + 1);
  trueskill({1, game_starts, starts.data(), players.data(), places.data(), parts.data(), nullptr},
            {beta, margin}, drift, standings.data(), {&record.back(), record.data()});
  py::list rated(n);
  for (py::ssize_t t = 0; t < n; ++t) {
    py::list team(starts[t + 1] - starts[t]);
    for (Index e = starts[t]; e < starts[t + 1]; ++e)
      team[e - starts[t]] = py::make_tuple(standings[e].rating, std::sqrt(standings[e].variance));
    rated[t] = team;
  }
  return rated;
}

py::tuple smooth(const py::tuple& games, const py::tuple& skills, py::handle messages, double beta,
                 double margin) {
  const auto previous = input<std::int32_t>(skills[0], {kAny}, "previous");
  const Index n = previous.size();
  for (Index s = 0; s < n; ++s)
    if (previous.data()[s] >= s) throw py::value_error("a skill follows a later one");
  const auto drifts = input<double>(skills[1], {n}, "drifts");
  const Skills chain{n, previous.data(), drifts.data(), skills[2].cast<double>(),
                     skills[3].cast<double>()};
  const GamesInput given(games, n);
  const Shape shape{given.players.size(), 2};
  const OptionalInput<double> last(messages, shape, "messages");
  Array<double> sent(shape, last.data), posteriors(Shape{n, 2}), forecasts(last.data ? 0 : given.n);
  double* const out[] = {sent.mutable_data(), posteriors.mutable_data(), forecasts.mutable_data()};
  if (!last.data) std::fill_n(out[0], sent.size(), 0.0);
  double found;
  run_released([&] {
    found = smooth_skills(given.view, {beta, margin}, chain, out[0], out[1],
                          last.data ? nullptr : out[2]);
  });
  return py::make_tuple(sent, posteriors, forecasts, found);
}

py::tuple terms(const py::tuple& games, py::handle sample_weight, py::handle theta, bool probit,
                double draw) {
  const Array<double> ratings = input<double>(theta, {kAny}, "theta");
  const Index n_players = ratings.size();
  const PairsInput pairs(games, n_players);
  const WeightsInput weights(sample_weight, pairs.n);
  const bool is_full = pairs.view.advantages;
  Array<double> by_player(Shape{3, n_players}), by_game(Shape{is_full ? 3 : 1, pairs.n});
  double* const each = by_game.mutable_data();
  PairTerms out{by_player.mutable_data(),
                each,
                is_full ? each + pairs.n : nullptr,
                is_full ? each + 2 * pairs.n : nullptr,
                0,
                0,
                0};
  run_released(
      [&] { pair_terms(pairs.view, weights.view, ratings.data(), n_players, probit, draw, out); });
  return py::make_tuple(out.log_likelihood, by_player, by_game, out.draw_slope, out.draw_curvature);
}

py::tuple times(const py::tuple& games, py::handle v) {
  const Array<double> vector = input<double>(v, {kAny}, "v");
  const Index n_players = vector.size();
  const PairsInput pairs(games, n_players);
  Array<double> sums(n_players), by_game(pairs.view.advantages ? pairs.n : 0);
  double* const each = pairs.view.advantages ? by_game.mutable_data() : nullptr;
  run_released([&, out = sums.mutable_data()] {
    pair_product(pairs.view, pairs.view.scores, vector.data(), n_players, out, each);
  });
  return py::make_tuple(sums, by_game);
}

py::array groups(py::handle players, Index n_players) {
  const auto pairs = input<std::int32_t>(players, {kAny, 2}, "players");
  require_labels(pairs.data(), pairs.size(), 0, n_players);
  Array<std::int32_t> found(n_players);
  run_released([&, out = found.mutable_data()] {
    pair_groups(pairs.data(), pairs.size() / 2, n_players, out);
  });
  return found;
}

Index first_repeat(py::handle starts, py::handle labels, Index n_labels) {
  const auto bounds = starts_input(starts, kAny, 0, INT32_MAX, "starts");
  const std::int64_t* const at = bounds.data();
  const auto values = input<std::int32_t>(labels, {at[bounds.size() - 1]}, "labels");
  require_labels(values.data(), values.size(), 0, n_labels);
  std::vector<Index> last_run(n_labels, -1);
  for (Index run = 0, n_runs = bounds.size() - 1; run < n_runs; ++run)
    for (Index e = at[run]; e < at[run + 1]; ++e)
      if (std::exchange(last_run[values.data()[e]], run) == run) return e;
  return -1;
}

// No Python code runs in here, so the lists cannot change while their items are borrowed.
py::tuple unnest_teams(py::handle games) {
  const auto items_of = [](PyObject* sequence) {
    if (!PyList_Check(sequence) && !PyTuple_Check(sequence))
      throw py::type_error("a game must be a list or a tuple");
    return std::span(PySequence_Fast_ITEMS(sequence), PySequence_Fast_GET_SIZE(sequence));
  };
  std::vector<std::int64_t> game_starts{0}, team_starts{0}, numbers;
  std::vector<py::object> objects;
  const auto walk = [&](auto&& take) {
    std::int64_t count = 0;
    game_starts.resize(1), team_starts.resize(1);
    for (PyObject* game : items_of(games.ptr())) {
      for (PyObject*& team : items_of(game)) {
        for (PyObject* entry : PyList_Check(team) ? items_of(team) : std::span(&team, 1))
          if (++count; !take(entry)) return false;
        team_starts.push_back(count);
      }
      game_starts.push_back(std::int64_t(team_starts.size()) - 1);
    }
    return true;
  };
  const bool are_numbers = walk([&](PyObject* entry) {
    int overflows = !PyLong_CheckExact(entry);
    if (!overflows) numbers.push_back(PyLong_AsLongLongAndOverflow(entry, &overflows));
    return !overflows;
  });
  if (!are_numbers)
    walk([&](PyObject* entry) {
      objects.push_back(py::reinterpret_borrow<py::object>(entry));
      return true;
    });
  const auto array_of = [](const std::vector<std::int64_t>& values) {
    return Array<std::int64_t>(values.size(), values.data());
  };
  py::array entries = array_of(numbers);
  if (!are_numbers) {
    py::array_t<py::object> cells(py::ssize_t(objects.size()));
    std::ranges::move(objects, cells.mutable_data());
    entries = cells;
  }
  return py::make_tuple(array_of(game_starts), array_of(team_starts), entries);
}

}  // namespace

void bind(py::module_& module) {
  module.def("elo", bind_elo, "games"_a, "standings"_a, "k"_a);
  module.def("glicko", bind_glicko, "games"_a, "standings"_a, "periods"_a, "tau"_a,
             "most_variance"_a);
  module.def("trueskill", bind_trueskill, "games"_a, "standings"_a, "beta"_a, "margin"_a,
             "drift"_a);
  module.def("rate_game", rate, "teams"_a, "ranks"_a, "shares"_a, "beta"_a, "margin"_a, "drift"_a);
  module.def("smooth_skills", smooth, "games"_a, "skills"_a, "messages"_a, "beta"_a, "margin"_a);
  module.def("pair_terms", terms, "games"_a, "sample_weight"_a, "theta"_a, "probit"_a, "draw"_a);
  module.def("pair_groups", groups, "players"_a, "n_players"_a);
  module.def("first_repeat", first_repeat, "starts"_a, "labels"_a, "n_labels"_a);
  module.def("unnest_teams", unnest_teams, "games"_a);
  module.def("pair_product", times, "games"_a, "v"_a);
}

}  // namespace latentx::bindings::contests
