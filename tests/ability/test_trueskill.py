"""Both kinds of TrueSkill against the packages of those names, and on teams in every form."""

import itertools

import numpy as np
import pandas as pd
import polars as pl
import pytest
import trueskill
import trueskillthroughtime as peer
from numpy.testing import assert_allclose
from scipy.stats import multivariate_normal, norm
from sklearn.base import clone

from latentx import TrueSkill, TrueSkillThroughTime
from support import may_not_converge

NEW = (25, 25 / 3)
both = pytest.mark.parametrize("model", [TrueSkill(), TrueSkillThroughTime()], ids=repr)


def history(n, most_teams=4):
    """Games of teams, their ranks, and their shares. Only games of two teams are drawn."""
    rng, games, ranks, shares = np.random.default_rng(0), [], [], []
    for _ in range(n):
        sizes = rng.integers(1, 4, rng.integers(2, most_teams + 1))
        players = np.split(rng.permutation(15)[: sizes.sum()], sizes.cumsum()[:-1])
        games.append([[f"p{p:02}" for p in team] for team in players])
        is_draw = len(sizes) == 2 and rng.random() < 0.3
        ranks.append((rng.permutation(len(sizes)) * (not is_draw)).tolist())
        shares.append([rng.choice([0.5, 1], size).tolist() for size in sizes])
    return games, ranks, shares


def long_table(games, ranks, shares):
    rows = [
        (f"game {g}", player, "abcd"[t], ranks[g][t], shares[g][t][place], g // 3)
        for g, game in enumerate(games)
        for t, team in enumerate(game)
        for place, player in enumerate(team)
    ]
    return pd.DataFrame(rows, columns=["game", "player", "team", "rank", "share", "time"])


@pytest.mark.usefixtures("each_backend")
def test_known_answers():
    rate = TrueSkill().rate
    assert_allclose(rate([[NEW], [NEW]]), [[(29.396, 7.171)], [(20.604, 7.171)]], atol=6e-4)
    assert_allclose(rate([[NEW], [NEW]], [0, 0])[0], [(25, 6.458)], atol=6e-4)
    assert_allclose(rate([[NEW] * 2] * 2)[0], [(28.108, 7.774)] * 2, atol=6e-4)
    four = [(33.207, 6.348), (27.401, 5.787), (22.599, 5.787), (16.793, 6.348)]
    assert_allclose(np.squeeze(rate([[NEW]] * 4)), four, atol=6e-4)
    assert TrueSkill.from_ratings([], []).match_quality("ab") == pytest.approx(0.4472, abs=5e-5)


@pytest.mark.usefixtures("each_backend")
def test_an_extreme_upset():
    after = TrueSkill(beta=1, tau=0, draw_probability=0).rate([[(0, 1)], [(100, 1)]])
    assert_allclose(np.squeeze(after), [(25.009992, 0.866083), (74.990008, 0.866083)], atol=6e-7)


def test_ties_do_not_depend_on_the_listing(rng):
    ranks = np.array([1, 2, 2, 2, 3, 4, 5])
    expected = np.squeeze(TrueSkill().rate([[NEW]] * 7, ranks))
    assert_allclose(expected[1:4], [expected[1]] * 3, rtol=1e-14)
    assert (np.diff(expected[[0, 1, 4, 5, 6], 0]) < 0).all()
    unequal = np.c_[rng.normal(25, 3, 7), rng.uniform(2, 8, 7)][:, None]
    for teams, order in itertools.product(
        [np.array([[NEW]] * 7), unequal], rng.permuted([range(7)] * 9, axis=1)
    ):
        shuffled = TrueSkill().rate(teams[order].tolist(), ranks[order])
        assert_allclose(
            shuffled, np.array(TrueSkill().rate(teams.tolist(), ranks))[order], rtol=1e-12
        )


def test_win_probabilities():
    model = TrueSkill.from_ratings("ab", [3, 1], [1, 1], beta=1, tau=0, draw_probability=0)
    assert_allclose(model.win_probability([("a", "b")]), 0.841345, atol=6e-7)
    assert_allclose(model.free_for_all("ab")[0], [0.841345, 0.158655], atol=6e-7)
    wins, draw = model.free_for_all(range(7))
    assert_allclose([*wins, draw], [1 / 7] * 7 + [0], atol=1e-12)


def test_a_free_for_all_against_simulation(rng):
    means, deviations = np.array([20, 26, 12, 14]), np.array([8, 1, 2, 0.5])
    model = TrueSkill.from_ratings("abcd", means, deviations, beta=1, tau=0, draw_probability=0.4)
    players = rng.normal(means, np.hypot(deviations, 1), (400_000, 4))
    teams, sizes = np.c_[players[:, :2], players[:, 2:].sum(axis=1)], np.array([1, 1, 2])
    leads = teams[:, :, None] - teams[:, None] - norm.ppf(0.7) * np.sqrt(sizes + sizes[:, None])
    expected = ((leads > 0).sum(axis=2) == 2).mean(axis=0)
    wins, draw = model.free_for_all(["a", "b", ["c", "d"]])
    assert_allclose([*wins, draw], [*expected, 1 - expected.sum()], atol=3e-3)


def test_the_trueskill_package_agrees():
    (games, ranks, shares), world, theirs = history(150), trueskill.TrueSkill(backend="scipy"), {}
    for game, places, parts in zip(games, ranks, shares, strict=True):
        groups = [[theirs.get(player, world.create_rating()) for player in team] for team in game]
        after = world.rate(groups, places, parts, min_delta=1e-10)
        ours = TrueSkill().rate([[tuple(r) for r in team] for team in groups], places, parts)
        assert_allclose(np.vstack(ours), [tuple(r) for team in after for r in team], atol=1e-7)
        theirs.update(zip(itertools.chain(*game), itertools.chain(*after), strict=True))
    fit = TrueSkill().fit(games, ranks, shares=shares)
    assert_allclose(
        np.c_[fit.ratings_, fit.ratings_std_], [tuple(theirs[p]) for p in fit.players_], atol=1e-7
    )
    fit.set_params(tau=0)
    for game, parts in zip(games[:20], shares, strict=False):
        expected = world.quality([[theirs[player] for player in team] for team in game], parts)
        assert fit.match_quality(game, shares=parts) == pytest.approx(expected, rel=1e-6)


def test_a_circle_of_wins_is_smoothed_away():
    fit = TrueSkillThroughTime(drift=0, tol=1e-6).fit([("a", "b"), ("b", "c"), ("c", "a")])
    assert_allclose(np.c_[fit.ratings_, fit.ratings_std_], [(0, 2.395)] * 3, atol=6e-4)


@pytest.mark.parametrize("is_timed", [True, False])
def test_the_trueskillthroughtime_package_agrees(is_timed):
    games, ranks, _ = history(40, 3)
    times = (np.arange(40) // 3 * 5).tolist() if is_timed else None
    # The package mixes up three teams unless they are listed in their order.
    listed = [
        [game[t] for t in np.argsort(places)] for game, places in zip(games, ranks, strict=True)
    ]
    results = [[-rank for rank in sorted(places)] for places in ranks]
    theirs = peer.History(listed, results, times or [], sigma=2.0, gamma=0.1, p_draw=0.2)
    theirs.convergence(1e-7, 300, verbose=False)
    model = TrueSkillThroughTime(sigma=2, drift=0.1, draw_probability=0.2, tol=1e-8)
    fit = model.fit(games, ranks, times=times)
    for player, curve in theirs.learning_curves().items():
        ours = fit.history(player)
        assert_allclose(np.c_[ours["rating"], ours["std"]], [tuple(s) for _, s in curve], atol=1e-5)


@pytest.mark.parametrize("sigma", [1, 0.5, 0.25])
def test_the_evidence_nears_the_exact_chance_of_the_results(sigma):
    """Skills are taken to be independent, which is an error of the order of sigma⁴."""
    pairs, times = np.array([(0, 1), (1, 2), (0, 2), (2, 0), (1, 0)]), np.array([0, 1, 1, 4, 6])
    fit = TrueSkillThroughTime(sigma=sigma, drift=sigma / 2).fit(pairs, times=times)
    signs, firsts = np.eye(3)[pairs[:, 0]] - np.eye(3)[pairs[:, 1]], np.array([0, 0, 1])
    walks = 1 + 0.25 * (np.minimum.outer(times, times)[..., None] - firsts)
    gaps = np.einsum("gp,hp,ghp->gh", signs, signs, sigma**2 * walks) + 2 * np.eye(5)
    assert fit.log_evidence_ == pytest.approx(
        multivariate_normal(cov=gaps, seed=0).logcdf(np.zeros(5)), abs=sigma**4 / 4
    )


@may_not_converge
def test_the_evidence_finds_a_planted_drift(rng):
    times, skills = np.arange(20_000) // 100, (0.1 * rng.normal(size=(200, 20))).cumsum(axis=0)
    pairs = rng.permuted(np.tile(np.arange(20), (20_000, 1)), axis=1)[:, :2]
    y = skills[times[:, None], pairs] @ [1, -1] > 2**0.5 * rng.normal(size=20_000)
    fits = [
        TrueSkillThroughTime(sigma=1, drift=s).fit(pairs, y, times=times) for s in (0.05, 0.1, 0.2)
    ]
    assert np.argmax([fit.log_evidence_ for fit in fits]) == 1
    curve = fits[1].history(0)
    truth = (skills - skills.mean(axis=1, keepdims=True))[curve["time"], 0]
    assert np.mean(np.abs(curve["rating"] - truth) < 2 * curve["std"]) > 0.9


@both
def test_a_long_table_in_any_order_equals_nested_lists(model, rng):
    games, ranks, shares = history(60)
    table, times = long_table(games, ranks, shares), np.arange(60) // 3
    expected = clone(model).fit(games, ranks, times=times, shares=shares)
    mixed = table.sample(frac=1, random_state=0).sort_values(
        "game", key=lambda s: s.str[5:].astype(int)
    )
    for frame in (table, mixed, pl.DataFrame(table.to_dict("list"))):
        fit = clone(model).fit(frame, times=frame["time"], shares=frame["share"])
        assert_allclose(fit.ratings_, expected.ratings_, atol=1e-9)
        assert fit.players_.tolist() == expected.players_.tolist()
    shuffled = table.assign(time=table.game.str[5:].astype(int)).sample(frac=1, random_state=0)
    ours = clone(model).fit(shuffled, times=shuffled["time"]).ratings_
    assert_allclose(ours, clone(model).fit(games, ranks, times=range(60)).ratings_, atol=1e-9)


@both
def test_short_forms(model):
    race = pd.DataFrame({"game": 1, "player": [*"bac"], "rank": [2, 1, 3]})
    assert_allclose(clone(model).fit(race).ratings_, clone(model).fit([["a", "b", "c"]]).ratings_)
    teams = [[["a", "b"], ["c"]], [["c"], "a"]]
    fit = clone(model).fit(teams, [0, 0.5], home=[1, -1])
    table = long_table([[["a", "b"], ["c"]], [["c"], ["a"]]], [[1, 0], [3, 3]], [[[1, 1]] * 2] * 2)
    other = clone(model).fit(table, home=[1, 1, 0, 0, 1])
    assert_allclose(other.ratings_, fit.ratings_)
    assert_allclose(fit.win_probability(table.drop(columns="rank")), fit.win_probability(teams))
    assert fit.score(table) == fit.score(teams, [0, 0.5])


@both
def test_bad_teams_are_named_by_their_row(model):
    good = [["a", "b"], ["c"]]
    for games, y, message in [
        ([good, [["a", "b"], ["b"]]], None, "In row 1, 'b' is in one game twice"),
        ([good, [["a", None], ["b"]]], None, "missing id in row 1"),
        ([good, [["a", "b"]]], None, "row 1 has fewer than two teams"),
        ([good, [["a"], []]], None, "row 1 has a team in which nobody played"),
        ([good, good], [[0, 1], [0, 1, 2]], "has not in row 1"),
        ([good, good], [[0, 1], [0, None]], "rank is None in row 1"),
        ([good, ["a", "b", "c"]], [1, 0], "Row 1 has over two teams"),
        ([good, good], [1, 0.3], "0.3 in row 1"),
    ]:
        with pytest.raises(ValueError, match=message):
            clone(model).fit(games, y)
    table = long_table([good] * 2, [[0, 1]] * 2, [[[1, 1]] * 2] * 2)
    for column, value, message in [
        ("player", "a", "In row 4, 'a' is in one game twice"),
        ("rank", 7, "In row 4, the rank is not that of its team"),
        ("time", 7, "In row 4, the time is not that of its game"),
        ("game", "other", "row 4 has fewer than two teams"),
        ("team", None, "missing id in row 4"),
        ("share", 2, "shares is 2 in row 4"),
    ]:
        bad = table.copy()
        bad.loc[4, column] = value
        with pytest.raises(ValueError, match=message):
            clone(model).fit(bad, times=bad["time"], shares=bad["share"])


@pytest.mark.parametrize(
    "arguments",
    [
        ([[NEW]],),
        ([[NEW], []],),
        ([NEW, NEW],),
        ([[NEW], [(1, 0)]],),
        ([[NEW], [(np.nan, 1)]],),
        ([[NEW], [NEW]], [1]),
        ([[NEW], [NEW]], None, [[1], [2]]),
    ],
)
def test_rate_refuses_what_is_no_game(arguments):
    with pytest.raises(ValueError, match="rate takes two or more teams"):
        TrueSkill().rate(*arguments)


@both
def test_two_players_take_ranks_too(model):
    ranked = clone(model).fit([["a", "b"], ["b", "c"]], [[2, 1], [3, 3]])
    assert_allclose(ranked.ratings_, clone(model).fit([["a", "b"], ["b", "c"]], [0, 0.5]).ratings_)


@pytest.mark.parametrize("seed", range(10))
def test_smoothing_settles_when_all_but_the_winner_tie(seed):
    rng = np.random.default_rng(seed)
    games = [rng.permutation(30)[:10].tolist() for _ in range(50)]
    assert TrueSkillThroughTime().fit(games, [[1] + [2] * 9] * 50).converged_
