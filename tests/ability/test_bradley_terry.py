"""BradleyTerry against R, choix and plain optimisation."""

import math

import choix
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import log_ndtr, log_softmax

from estimators import season
from latentx import BradleyTerry

PAIRS, Y, _, HOME, _ = season()


def relative(fit, base):
    return dict(zip(fit.players_, fit.ratings_ - fit.ratings_[fit.players_ == base], strict=True))


def test_citations(read_csv):
    table = read_csv("citations").melt("cited").query("cited != variable")
    fit = BradleyTerry(alpha=0).fit(table[["cited", "variable"]], sample_weight=table["value"])
    assert_allclose(
        [*relative(fit, "Biometrika").values()], [0, -2.94907, -0.47957, 0.26895], atol=6e-6
    )
    errors = fit.standard_errors(relative_to="Biometrika").ratings
    assert_allclose(errors, [0, 0.10255, 0.06059, 0.07083], atol=6e-6)


def test_baseball(read_csv):
    table = read_csv("baseball")
    totals = table.home_wins + table.away_wins
    pairs, y = pd.concat([table[["home_team", "away_team"]]] * 2), np.repeat([1, 0], len(table))
    counts = np.r_[table.home_wins, table.away_wins]
    for home, expected in [(None, [1.58136, 1.43641]), (True, [1.61955, 1.47536])]:
        fit = BradleyTerry(alpha=0).fit(pairs, y, home=home, sample_weight=counts)
        found = relative(fit, "Baltimore")
        assert_allclose([found["Milwaukee"], found["Detroit"]], expected, atol=6e-6)
    assert_allclose(
        [fit.home_advantage_, fit.standard_errors().home_advantage], [0.30226, 0.13094], atol=6e-6
    )
    assert fit.n_games_.sum() == 2 * totals.sum()


def test_cows(read_csv):
    table = read_csv("cows_btl")
    with pytest.raises(ValueError, match="no maximum, because 59, 77 never lost"):
        BradleyTerry(alpha=0).fit(table[["winner", "loser"]], sample_weight=table.wins)
    fit = BradleyTerry(alpha=1).fit(table[["winner", "loser"]], sample_weight=table.wins)
    assert fit.leaderboard(10)["player"].tolist() == [59, 8, 48, 78, 39, 42, 77, 79, 98, 24]


def test_choix_agrees():
    games = np.where(Y[:, None] == 1, PAIRS, PAIRS[:, ::-1])[Y != 0.5]
    assert_allclose(
        BradleyTerry(alpha=0).fit(games).ratings_, choix.ilsr_pairwise(20, games), atol=1e-6
    )
    theirs = choix.opt_pairwise(20, games, alpha=0.5, tol=1e-10)
    assert_allclose(BradleyTerry(alpha=1).fit(games).ratings_, theirs, atol=1e-6)


def test_no_maximum():
    games = [("A", "B"), ("A", "B"), ("B", "C"), ("C", "B")]
    with pytest.raises(ValueError, match="because 'A' never lost"):
        BradleyTerry(alpha=0).fit(games)
    rough, exact = (BradleyTerry(tol=tol).fit(games).ratings_ for tol in (1e-6, 1e-12))
    assert_allclose(rough, exact, atol=1e-6)
    for y, home in [([1, 1, 1, 1], True), ([0.5] * 4, None)]:
        with pytest.raises(ValueError, match="no maximum: the covariates or the draws"):
            BradleyTerry(alpha=0).fit([("A", "B"), ("B", "A")] * 2, y, home=home)


def test_separate_leagues():
    fit = BradleyTerry(alpha=0).fit([*map(tuple, ["AB", "AB", "BA", "CD", "DC"])])
    assert_allclose(fit.ratings_, [math.log(2) / 2, -math.log(2) / 2, 0, 0], atol=1e-9)
    assert fit.groups_.tolist() == [0, 0, 1, 1]
    assert "not comparable" in str(fit.leaderboard())
    assert_allclose(fit.standard_errors(relative_to="B").ratings, [1.5**0.5, 0, np.inf, np.inf])
    with pytest.raises(ValueError, match="in row 1, so they are not comparable"):
        fit.win_probability([("A", "B"), ("A", "C")])


def test_weights_are_copies(rng):
    weights = rng.integers(0, 4, len(Y))
    ours = BradleyTerry().fit(PAIRS, Y, covariates=HOME * 3, sample_weight=weights)
    rows = np.arange(len(Y)).repeat(weights)
    theirs = BradleyTerry().fit(PAIRS[rows], Y[rows], covariates=HOME[rows] * 3)
    for name in ("ratings_", "ratings_std_", "coef_", "draw_odds_", "log_likelihood_", "n_games_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7)


@pytest.mark.parametrize("link", ["logit", "probit"])
def test_everything_at_once_against_plain_optimisation(link, rng):
    pairs, n = PAIRS[(PAIRS < 6).all(axis=1)].repeat(4, axis=0), 6
    y, home = rng.choice([0, 0.5, 1, 1], len(pairs)), rng.integers(-1, 2, len(pairs))
    shared, own = (
        rng.choice([-50.0, 50], (len(pairs), 1)),
        rng.choice([-1.0, 1], (len(pairs), 2, 2)),
    )

    def logs(x):
        sides = x[:n][pairs] + (x[n + 2 : -1].reshape(n, 2)[pairs] * own).sum(axis=2)
        gaps = sides @ [1, -1] + x[n] * home + x[n + 1] * shared[:, 0] / 50
        if link == "probit":
            return np.c_[log_ndtr(-gaps), (log_ndtr(-gaps) + log_ndtr(gaps)) / 2, log_ndtr(gaps)]
        return log_softmax(np.c_[-gaps / 2, np.full(len(y), x[-1]), gaps / 2], axis=1)

    def loss(x):
        return 0.15 * x @ x - logs(x)[np.arange(len(y)), np.int64(2 * y)].sum()

    x = minimize(loss, np.zeros(3 * n + 3), jac="3-point", options={"gtol": 1e-7}).x
    given = {"home": home, "covariates": shared, "team_covariates": own}
    fit = BradleyTerry(0.3, link=link).fit(pairs, y, **given)
    ours = np.r_[fit.ratings_, fit.home_advantage_, 50 * fit.coef_, fit.team_coef_.ravel()]
    assert_allclose(ours, x[:-1], atol=1e-6)
    assert fit.history_[-1] == pytest.approx(-loss(x))
    assert_allclose(
        fit.outcome_probabilities(pairs, **given)[:, 0], np.exp(logs(x)[:, 2]), atol=1e-6
    )

    steps = 1e-3 * np.eye(len(x))
    hessian = [
        [loss(x + a + b) - loss(x + a - b) - loss(x - a + b) + loss(x - a - b) for a in steps]
        for b in steps
    ]
    covariance, centring = np.linalg.inv(np.array(hessian) / 4e-6), np.eye(n) - 1 / n
    assert_allclose(
        fit.ratings_std_**2, np.diag(centring @ covariance[:n, :n] @ centring), rtol=1e-4
    )
    errors = fit.standard_errors()
    assert_allclose(
        np.r_[errors.home_advantage, 50 * errors.coef] ** 2,
        covariance.diagonal()[n : n + 2],
        rtol=1e-4,
    )
    with pytest.raises(ValueError, match="The fit had 1 covariates, but 0 are given"):
        fit.win_probability(pairs)


@pytest.mark.parametrize("alpha", [0, 0.1])
def test_errors_of_a_few_players_equal_those_of_all(alpha):
    pairs, y, _, home, _ = season(30_000, 400)
    fit = BradleyTerry(alpha).fit(pairs, y, home=home)
    for base in (None, 5):
        few, everyone = (
            fit.standard_errors([7, 3], relative_to=base),
            fit.standard_errors(relative_to=base),
        )
        assert_allclose(few.ratings, everyone.ratings[[7, 3]], rtol=1e-6)
        assert few.home_advantage == pytest.approx(everyone.home_advantage)


def test_many_players_fit_and_all_their_errors_are_refused():
    fit = BradleyTerry().fit(*season(400_000, 100_000)[:2])
    assert (fit.leaderboard(2)["std"] > 0).all()
    with pytest.raises(ValueError, match=r"leaderboard\(n\)"):
        fit.leaderboard()


def test_a_long_ladder_converges():
    rungs = np.c_[np.arange(300), np.arange(1, 301)]
    fit = BradleyTerry(alpha=0).fit(np.r_[rungs, rungs, rungs[:, ::-1]])
    assert_allclose(np.diff(fit.ratings_), -math.log(2), atol=1e-6)
