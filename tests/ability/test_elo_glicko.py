"""Elo, Glicko and Glicko-2 against their authors' figures."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from latentx import Elo, Glicko, Glicko2

PLAYERS = [*"abcd"], [1500, 1400, 1550, 1700], [200, 30, 100, 300]
GAMES = [("a", "b"), ("c", "a"), ("d", "a")]


@pytest.mark.usefixtures("each_backend")
def test_elo_bookkeeping():
    expected = [1524.311902, 1675.688098]
    assert_allclose(Elo().rate([1500, 1700]), expected)
    assert_allclose(Elo().rate([1700, 1500], [2, 1]), expected[::-1])
    assert_allclose(
        Elo.from_ratings("ab", [1500, 1700]).partial_fit([("a", "b")]).ratings_, expected
    )
    assert Elo().rate([1500, 1500], [0, 0]) == pytest.approx([1500, 1500])


def test_elo_scale_and_home_advantage():
    model = Elo.from_ratings([1, 2], [100, 0], scale=100, home_advantage=100)
    assert_allclose(model.win_probability([(1, 2)] * 3, home=[0, 1, -1]), [10 / 11, 100 / 101, 0.5])


def test_elos_deviation_is_the_spread_of_its_ratings(rng):
    leagues = np.arange(400).reshape(-1, 2)
    pairs = np.tile(np.arange(400), (300, 1))
    fit = Elo().fit(
        rng.permuted(pairs, axis=1).reshape(-1, 2), rng.integers(2, size=300 * len(leagues))
    )
    assert fit.ratings_.std() == pytest.approx(fit.ratings_std_.mean(), rel=0.1)


@pytest.mark.usefixtures("each_backend")
def test_glickmans_examples():
    first = Glicko.from_ratings(*PLAYERS, drift=0).partial_fit(GAMES, times=0)
    assert_allclose([first.ratings_[0], first.ratings_std_[0]], [1464.11, 151.40], atol=5e-3)
    second = Glicko2.from_ratings(*PLAYERS).partial_fit(GAMES, times=0)
    assert_allclose([second.ratings_[0], second.ratings_std_[0]], [1464.05, 151.52], atol=5e-3)
    assert second.volatilities_[0] == pytest.approx(0.059996, abs=5e-7)


def test_doubt_grows_with_idleness_up_to_a_newcomers():
    fit = Glicko2.from_ratings(["idle"], [1600], [50]).partial_fit([("a", "b")], times=[0])
    assert_allclose(
        [fit.ratings_[0], fit.ratings_std_[0], fit.volatilities_[0]], [1600, 51.07485, 0.06]
    )
    fit = Glicko.from_ratings(["idle"], [1600], [50]).partial_fit([("a", "b")] * 2, times=[3, 6])
    assert fit.ratings_std_[0] == pytest.approx((50**2 + 4 * 34.6**2) ** 0.5)
    assert fit.partial_fit([("a", "b")], times=[9999]).ratings_std_[0] == pytest.approx(350)


@pytest.mark.usefixtures("each_backend")
def test_a_run_of_upsets_leaves_a_finite_larger_volatility():
    model = Glicko2.from_ratings("ab", [3000, 1500], [50, 50]).partial_fit(
        [("b", "a")] * 200, times=0
    )
    assert 0.06 < model.volatilities_[0] < np.inf
    assert np.isfinite(model.ratings_).all()


@pytest.mark.parametrize(("model", "width"), [(Glicko, 2), (Glicko2, 3)])
def test_rate_is_one_game_of_partial_fit(model, width):
    before = np.array([[1500, 200, 0.05], [1700, 80, 0.07]])[:, :width]
    fit = model.from_ratings("ab", *before.T).partial_fit([("a", "b")], [0.5])
    after = [fit.ratings_, fit.ratings_std_, getattr(fit, "volatilities_", None)][:width]
    assert_allclose(model().rate(before.tolist(), [1, 1]), np.transpose(after))
    for bad in (before[:1], before * [1, 0, 1][:width], before * np.nan):
        with pytest.raises(ValueError, match="teams"):
            model().rate(bad)


def test_a_player_cannot_come_twice():
    with pytest.raises(ValueError, match="'a' more than once"):
        Elo.from_ratings(["b", "a", "a"], [1, 2, 3])
