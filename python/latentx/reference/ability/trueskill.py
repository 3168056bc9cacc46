"""TrueSkill, forward only and through time.

`games` are (game_starts, team_starts, players, ranks, shares, advantages): games are runs of teams,
and teams are runs of entries. An advantage is the first team's.
"""

from typing import Any

import numpy as np

from ..._core.types import Array
from .game import solve


def _entries(games: tuple[Any, ...], g: int) -> slice:
    return slice(*games[1][games[0][g : g + 2]])


def _play(
    games: tuple[Any, ...], g: int, means: Array, variances: Array, beta: float, margin: float
) -> tuple[Array, Array, float, float]:
    """Each entry's slope and bend, the log probability of the result, and the forecast."""
    game_starts, team_starts, _, ranks, shares, advantages = games
    sizes = np.diff(team_starts[game_starts[g] : game_starts[g + 1] + 1])
    teams = np.arange(len(sizes)).repeat(sizes)
    parts = np.ones(len(teams)) if shares is None else shares[_entries(games, g)]
    totals, spreads = (
        np.bincount(teams, parts * means),
        np.bincount(teams, parts**2 * (variances + beta**2)),
    )
    totals[0] += 0 if advantages is None else advantages[g]
    found = solve(ranks[game_starts[g] : game_starts[g + 1]], totals, spreads, sizes, margin)
    return parts * found.slopes[teams], parts**2 * found.bends[teams], *found[2:]


def trueskill(
    games: tuple[Any, ...], standings: Array, beta: float, margin: float, drift: float
) -> tuple[Array, Array, Array]:
    """With results as `elo`'s. `drift` is added to a player's variance before each game."""
    now, forecasts, after = (
        standings.copy(),
        np.empty(len(games[0]) - 1),
        np.empty((len(games[2]), 2)),
    )
    for g in range(len(forecasts)):
        players = games[2][entries := _entries(games, g)]
        means, variances = now[players, 0], now[players, 1] + drift
        slopes, bends, _, forecasts[g] = _play(games, g, means, variances, beta, margin)
        now[players, :2] = after[entries] = np.c_[
            means + variances * slopes, variances - variances**2 * bends
        ]
    return now, forecasts, after


def rate_game(
    teams: Any, ranks: Any, shares: Any, beta: float, margin: float, drift: float
) -> list[list[tuple[float, float]]]:
    """Each team's (mean, deviation) after one game. With no ranks, the teams are in their order."""
    starts = np.cumsum([0, *map(len, teams)])
    before = np.array([(mean, deviation**2) for team in teams for mean, deviation in team], float)
    places = np.arange(len(teams)) if ranks is None else np.array(ranks, float)
    parts = None if shares is None else np.concatenate(shares, dtype=float)
    game = np.array([0, len(teams)]), starts, np.arange(starts[-1]), places, parts, None
    after = trueskill(game, before, beta, margin, drift)[2] ** [1, 0.5]
    return [list(map(tuple, team.tolist())) for team in np.split(after, starts[1:-1])]


def _log_mass(natural: Array) -> float:
    return (natural[:, 1] ** 2 / natural[:, 0] - np.log(natural[:, 0])).sum() / 2


def smooth_skills(
    games: tuple[Any, ...],
    skills: tuple[Any, ...],
    messages: Array | None,
    beta: float,
    margin: float,
) -> tuple[Array, Array, Array, float]:
    """The games' players are `skills`, (previous, drifts, prior mean, prior variance): each follows
    an earlier one with that much more variance, or with −1 the prior.

    Revises each entry's message, (precision, precision × gap from the prior mean), in a sweep back
    and a sweep forth; with no messages, only forth. Returns them, each skill's mean and variance,
    the forecasts of a first sweep, and the log evidence.
    """
    (previous, drifts, mean, variance), n_games = skills, len(games[0]) - 1
    sent = np.zeros((len(games[2]), 2)) if messages is None else messages.copy()
    past, future, own = np.zeros((3, len(previous), 2))
    np.add.at(own, games[2], sent)
    following, forecasts = np.full(len(previous), -1), np.empty(n_games)
    following[previous[previous >= 0]] = np.flatnonzero(previous >= 0)

    def look_back(s: int) -> None:
        known = past[previous[s]] + own[previous[s]]
        past[s] = (1 / variance, 0) if previous[s] < 0 else known / (1 + known[0] * drifts[s])

    def look_ahead(s: int) -> None:
        if (after := following[s]) >= 0:
            future[s] = (known := future[after] + own[after]) / (1 + known[0] * drifts[after])

    def revise(g: int, look: Any) -> float:
        players = games[2][entries := _entries(games, g)]
        for s in players:
            look(s)
        cavities = past[players] + future[players] + own[players] - sent[entries]
        gaps, variances = cavities[:, 1] / cavities[:, 0], 1 / cavities[:, 0]
        slopes, bends, log_chance, forecasts[g] = _play(
            games, g, mean + gaps, variances, beta, margin
        )
        new = np.c_[bends, slopes + gaps * bends] / (1 - variances * bends)[:, None]
        own[players] += new - sent[entries]
        sent[entries] = new
        return log_chance + _log_mass(cavities) - _log_mass(cavities + new)

    for s in range(len(previous)):
        look_back(s)
    for g in reversed(range(0 if messages is None else n_games)):
        revise(g, look_ahead)
    log_evidence = sum(revise(g, look_back) for g in range(n_games))
    for s in reversed(range(len(previous))):
        look_ahead(s)
    precisions, pulls = (past + own + future).T
    return (
        sent,
        np.c_[mean + pulls / precisions, 1 / precisions],
        forecasts[: None if messages is None else 0],
        float(log_evidence + _log_mass(past + own) - _log_mass(past)),
    )


def unnest_teams(games: Any) -> tuple[Array, Array, Array]:
    """From lists or tuples of teams: game_starts, team_starts, and the entries.

    A team that is no list is one entry. The entries are int64 if all are Python's integers that
    fit, and otherwise objects.
    """
    teams = [team if isinstance(team, list) else [team] for game in games for team in game]
    entries = [entry for team in teams for entry in team]
    are_numbers = all(type(entry) is int and -(2**63) <= entry < 2**63 for entry in entries)
    return (
        np.cumsum([0, *map(len, games)], dtype=np.int64),
        np.cumsum([0, *map(len, teams)], dtype=np.int64),
        np.fromiter(entries, np.int64 if are_numbers else object, len(entries)),
    )
