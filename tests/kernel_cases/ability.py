"""Cases of the kernels for abilities."""

from functools import cache
from itertools import product

import numpy as np

from latentx import reference
from support import with_holes

from .shared import case, layouts, weightings

#: persons, items, levels, patterns, and the share of the items that a pattern has
TESTS = [(1, 1, 2, 1, 1.0), (67, 5, 2, 1, 1.0), (1031, 19, 4, 40, 0.4), (20_011, 37, 2, 300, 0.2)]


@cache
def questionnaires():
    """The patterns, the answers, and the items' slopes and offsets."""
    rng, found = np.random.default_rng(0), []
    for n, width, n_levels, n_patterns, share in TESTS:
        asked = rng.random((n_patterns, width)) < share
        of_row = np.sort(rng.integers(n_patterns, size=n, dtype=np.int32))
        patterns = of_row, np.r_[0, asked.sum(axis=1).cumsum()], np.int32(asked.nonzero()[1])
        answers = rng.integers(n_levels, size=asked[of_row].sum(), dtype=np.uint8)
        found.append((patterns, answers, *rng.normal(size=(2, width, n_levels))))
    return found


@case("read_answers")
def _(dtype):
    for n, width, *_ in TESTS:
        X = with_holes(np.random.default_rng(n).integers(255, size=(n, width)).astype(dtype), 0.1)
        yield from ((rows,) for rows in layouts(X))
        yield from ((np.r_[X, np.full((1, width), bad, dtype)],) for bad in (0.5, -1, 255, np.inf))


@case("answer_totals")
def _(dtype):
    yield from (problem[:3] for problem in questionnaires())


@case("answer_counts")
def _(dtype):
    for patterns, answers, slopes, _ in questionnaires():
        yield from ((patterns, answers, w, *slopes.shape) for w in weightings(len(patterns[0])))


@case("grid_normalisers")
def curves(dtype):
    for *_, slopes, offsets in questionnaires():
        yield (
            slopes,
            np.where(np.arange(slopes.shape[1]) == 2, np.inf, offsets),
            np.linspace(-9, 9, 24),
        )


@case("grid_moments")
def _(dtype):
    yield from ((*own, np.random.default_rng(0).random((len(own[0]), 24))) for own in curves(dtype))


@case("ability_posteriors")
def _(dtype):
    grid = np.linspace(-5, 5, 40)
    for patterns, answers, slopes, offsets in questionnaires():
        logs = np.logaddexp.reduce(slopes[..., None] * grid - offsets[..., None], axis=1)
        totals = reference.answer_totals(patterns, answers, slopes)
        yield from (
            (patterns, totals, w, logs, grid, -(grid**2) / 2) for w in weightings(len(totals))
        )


@case("item_moments")
def _(dtype):
    for patterns, _, slopes, offsets in questionnaires():
        theta, lacking = (
            np.linspace(-4, 4, len(patterns[0])),
            np.where(offsets > 1, np.inf, offsets),
        )
        lacking[:, 0] = 0
        yield from ((patterns, theta, w, slopes, lacking) for w in weightings(len(theta)))


@case("conditional_counts")
def _(dtype):
    for patterns, answers, slopes, offsets in questionnaires():
        totals = reference.answer_totals(patterns, answers, np.indices(slopes.shape)[1]).astype(
            np.int32
        )
        chances = np.exp(offsets) / np.exp(offsets).sum(axis=1, keepdims=True)
        yield from ((patterns, totals, w, chances) for w in weightings(len(totals)))


def duels(sizes=((1, 2), (67, 30), (3001, 41))):
    """Games, and their players' standings."""
    rng = np.random.default_rng(0)
    for (n, n_players), has_home in product(sizes, [False, True]):
        first = rng.integers(n_players, size=n)
        players = np.int32(np.c_[first, (first + rng.integers(1, n_players, n)) % n_players])
        games = (
            players,
            rng.choice([0, 0.25, 0.5, 1, 1], n),
            rng.normal(size=n) if has_home else None,
        )
        standings = rng.random((n_players, 4)) * [3, 2, 0.1, np.nan] + 0.01
        standings[::2, 3] = -3
        yield games, standings


@case("elo")
def _(dtype):
    yield from ((games, standings, 0.2) for games, standings in duels())


@case("glicko")
def _(dtype):
    for (games, standings), tau in product(duels(), [0.0, 0.5]):
        periods = np.arange(len(games[1])) ** 2 // 9000 * 1.0
        yield from ((games, standings, when, tau, 1.5) for when in (None, periods))


@case("pair_terms")
def _(dtype):
    for games, standings in duels([(1, 2), (67, 30), (100_003, 41)]):
        for weights, (probit, draw) in product(
            weightings(len(games[1])), [(0, -np.inf), (0, 0.3), (1, -np.inf)]
        ):
            yield games, weights, 5 * standings[:, 0], bool(probit), draw


@case("pair_product")
def _(dtype):
    yield from ((games, standings[:, 0]) for games, standings in duels([(1, 2), (300_003, 41)]))


@case("pair_groups")
def _(dtype):
    yield from ((games[0], len(own)) for games, own in duels([(1, 2), (67, 130), (3001, 41)]))


@case("first_repeat")
def _(dtype):
    starts = np.array([0, 2, 2, 5])
    yield from ((starts, np.int32(labels), 3) for labels in ([0, 1, 1, 0, 2], [0, 1, 2, 1, 2]))


@case("unnest_teams")
def _(dtype):
    for last in (7, -(2**63), 2**63, True, "seven", (7, 8), [], None):
        yield ([[[1, 2], [3]], (4, [5, 6000], last), []],)
    yield ([],)


def matches():
    """Games of up to `most` teams, and their players' standings."""
    rng = np.random.default_rng(0)
    for n, most, is_rich in [(1, 2, False), (131, 2, False), (131, 2, True), (67, 5, True)]:
        n_teams = rng.integers(2, most + 1, n)
        game_starts, sizes = np.r_[0, n_teams.cumsum()], rng.integers(1, 4, n_teams.sum())
        team_starts = np.r_[0, sizes.cumsum()]
        players = np.concatenate(
            [rng.permutation(30)[:k] for k in np.diff(team_starts[game_starts])]
        )
        extras = (
            (rng.uniform(0.1, 1, len(players)), rng.normal(size=n)) if is_rich else (None, None)
        )
        games = (
            game_starts,
            team_starts,
            np.int32(players),
            1.0 * rng.integers(4, size=len(sizes)),
            *extras,
        )
        yield games, rng.random((30, 4)) * 3 + 0.2


@case("trueskill")
def _(dtype):
    yield from ((*match, 0.7, margin, 0.01) for match, margin in product(matches(), [0.0, 0.2]))


@case("rate_game")
def _(dtype):
    teams = [[(25, 8), (30.5, 1)], [(20, 3)], [(20, 3)]]
    yield teams[:2], None, None, 4.0, 0.5, 0.01
    yield teams, [2, 1, 1], [[1, 0.5], [1], [1]], 4.0, 0.5, 0.0
    yield [[(0, 1)], [(100, 1)]], [0, 1], None, 1.0, 0.0, 0.0
    yield [[(0, 1)], [(100, 1)]], [0, 0], None, 1.0, 0.1, 0.0


@case("smooth_skills")
def _(dtype):
    for games, _ in matches():
        # Each player has three skills, one after another.
        game_of = np.arange(len(games[0]) - 1).repeat(np.diff(games[1][games[0]]))
        games = *games[:2], np.int32(3 * games[2] + 3 * game_of // len(games[0])), *games[3:]
        skills = (
            np.int32(np.where(np.arange(90) % 3, np.arange(90) - 1, -1)),
            np.full(90, 0.1),
            1.0,
            4.0,
        )
        yield games, skills, None, 0.7, 0.2
        yield games, skills, reference.smooth_skills(games, skills, None, 0.7, 0.2)[0], 0.7, 0.2
