"""The factorisations against their equations, planted tastes and real ratings."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, sparse

from estimators import ratings
from latentx import CollaborativeFilter, collaborative_cost
from support import may_not_converge, with_holes

PAIRS, STARS = ratings()
EVERY = np.argwhere(np.ones((60, 40)))


def rmse(found, truth):
    return np.sqrt(np.mean(np.square(found - truth)))


def planted(n_users, n_items, k, share, noise, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=(n_users, k)) @ rng.normal(size=(k, n_items))
    pairs = rng.permutation(np.argwhere(rng.random(truth.shape) < share))
    y, n = truth[tuple(pairs.T)] + noise * rng.normal(size=len(pairs)), len(pairs) * 9 // 10
    return pairs[:n], y[:n], pairs[n:], y[n:]


def test_the_cost_is_the_courses_and_has_its_gradients(each_backend, rng):
    X, tastes, means = rng.normal(size=(5, 3)), rng.normal(size=(4, 3)), rng.normal(size=5)
    Y = with_holes(rng.normal(size=(4, 5)), 0.4)

    def cost(p):
        return collaborative_cost(
            p[:15].reshape(5, 3), p[15:].reshape(4, 3), Y, 1.5, item_means=means
        )

    point = np.r_[X.ravel(), tastes.ravel()]
    J, *gradients = cost(point)
    assert (
        pytest.approx((np.nansum((tastes @ X.T + means - Y) ** 2) + 1.5 * point @ point) / 2) == J
    )
    differences = optimize.approx_fprime(point, lambda p: cost(p)[0])
    assert_allclose(np.concatenate(gradients).ravel(), differences, atol=1e-5)


@pytest.mark.parametrize("solver", ["als", "lbfgs"])
def test_the_courses_model_is_the_minimum_of_its_cost(solver):
    R = np.full((60, 40), np.nan)
    R[tuple(PAIRS.T)] = STARS
    means, options = np.nanmean(R, axis=0), {"center": "item", "biases": False, "clip": False}
    fit = CollaborativeFilter(2, alpha=3, solver=solver, tol=1e-13, random_state=0, **options).fit(
        R
    )
    X, tastes = fit.item_factors_, fit.user_factors_
    assert_allclose(fit.predict(EVERY), (tastes @ X.T + means).ravel())
    assert_allclose(fit.predict([("nobody", item) for item in range(40)]), means)
    J, *gradients = collaborative_cost(X, tastes, R, 3, item_means=means)
    assert fit.history_[-1] == pytest.approx(J)
    assert np.abs(np.concatenate(gradients)).max() < 1e-4

    def cost(p):
        J, *parts = collaborative_cost(
            p[:80].reshape(40, 2), p[80:].reshape(60, 2), R, 3, item_means=means
        )
        return J, np.concatenate(parts).ravel()

    assert pytest.approx(optimize.minimize(cost, np.cos(np.arange(200) ** 2), jac=True).fun) == J


@pytest.mark.parametrize("alpha", ["auto", 2])
@pytest.mark.parametrize("center", ["global", "item", None])
def test_the_attributes_give_the_predictions_and_the_fallbacks(alpha, center):
    fit = CollaborativeFilter(4, alpha=alpha, center=center, clip=False, random_state=0).fit(
        PAIRS, STARS
    )
    mean, by_user, by_item = fit.global_mean_, fit.user_biases_, fit.item_biases_
    expected = mean + by_user[:, None] + by_item + fit.user_factors_ @ fit.item_factors_.T
    assert_allclose(fit.predict(EVERY), expected.ravel())
    assert_allclose(
        fit.predict([(3, -1), (-1, 5), (-1, -1)]), mean + np.r_[by_user[3], by_item[5], 0]
    )
    assert center is None or mean == pytest.approx(STARS.mean())


def test_implicit_feedback_solves_the_dense_weighted_problem(each_backend):
    R = sparse.coo_array((STARS, PAIRS.T)).toarray()
    fit = CollaborativeFilter(
        3, feedback="implicit", alpha=4, confidence=2, tol=1e-12, max_iter=9999, random_state=0
    )
    U, V, C = fit.fit(R).user_factors_, fit.item_factors_, 1 + 2 * R
    misses = U @ V.T - (R > 0)
    assert fit.history_[-1] == pytest.approx(
        ((C * misses**2).sum() + 4 * (U**2).sum() + 4 * (V**2).sum()) / 2
    )
    assert_allclose((C * misses) @ V + 4 * U, 0, atol=1e-3)
    assert_allclose((C * misses).T @ U + 4 * V, 0, atol=1e-3)


def test_a_rating_of_zero_is_an_observation(each_backend):
    for X, y in [
        ([("new", 0), ("new", 1)], [3, 0]),
        (sparse.csr_array(([3, 0], [0, 1], [0, 2])), None),
    ]:
        model = CollaborativeFilter.from_parameters([[1], [2]], alpha=1).fold_in(X, y)
        assert_allclose(model.user_factors_, [[0.5]])


@pytest.mark.parametrize("kind", ["csr", "csc", "coo"])
def test_a_count_that_is_stored_twice_is_its_sum(kind):
    twice = sparse.csr_array(([2.0, 3, 1, 4, 0], [1, 1, 0, 2, 1], [0, 2, 4, 5]), (3, 3)).asformat(
        kind
    )
    model = CollaborativeFilter(2, feedback="implicit", alpha=0.1, random_state=0)
    expected = model.fit(np.array([[0, 5, 0], [1, 0, 4], [0, 0, 0]])).user_factors_
    assert_allclose(model.fit(twice).user_factors_, expected)
    assert sorted(twice.data) == [0, 1, 2, 3, 4]
    with pytest.raises(ValueError, match="Counts must be from 0"):
        model.fit(-twice)


@pytest.mark.parametrize("feedback", ["explicit", "implicit"])
def test_a_matrix_with_more_cells_than_32_bits_can_count(feedback):
    fits = []
    for kind in (np.int32, np.int64):
        places = np.array([0, 5, 69_999], kind)
        R = sparse.coo_array((np.array([2**30, 2**30, 7]), (places, places)), (70_000, 70_000))
        fits.append(
            CollaborativeFilter(2, feedback=feedback, random_state=0)
            .fit(R)
            .predict(np.c_[places, places])
        )
    assert_array_equal(*fits)
    assert np.isfinite(fits).all()


@pytest.mark.parametrize(
    ("shape", "k", "share", "noise", "most"),
    [
        ((300, 200), 5, 0.3, 0.01, 0.012),
        ((300, 200), 8, 0.3, 1, 1.25),
        ((2000, 1000), 3, 0.01, 0.3, 0.55),
    ],
)
def test_the_default_finds_the_planted_rank_and_knows_its_errors(shape, k, share, noise, most):
    X, y, held, truth = planted(*shape, k, share, noise)
    fit = CollaborativeFilter(random_state=0).fit(X, y)
    found, deviations = fit.predict(held, return_std=True)
    assert fit.n_factors_ == k
    assert rmse(found, truth) < most
    # On thin ratings, a posterior of independent entries is somewhat too narrow.
    assert 0.95 < np.std((found - truth) / deviations) < (1.15 if share > 0.1 else 1.3)
    assert_allclose(fit.predict(held[:3], return_std=True)[1], deviations[:3])
    assert fit.predict([(-1, 0)], return_std=True)[1] > np.median(deviations)


def test_the_default_follows_the_units_of_the_ratings():
    plain, moved = (
        CollaborativeFilter(random_state=0).fit(PAIRS, y) for y in (STARS, 1e-6 * STARS + 1)
    )
    assert_allclose((moved.predict(EVERY) - 1) * 1e6, plain.predict(EVERY), atol=1e-4)


@pytest.mark.parametrize("y", [[4], [4, 4, 4], [0, 0, 0], [1, 5, 3]])
@pytest.mark.parametrize(
    "options", [{}, {"alpha": 0}, {"biases": False}, {"n_factors": 0}], ids=str
)
def test_a_handful_of_ratings_gives_finite_answers(y, options):
    X = [(0, 0), (0, 1), (1, 2)][: len(y)]
    found = (
        CollaborativeFilter(random_state=0, **options).fit(X, y).predict([(0, 2), (1, 0), (9, 9)])
    )
    assert (min(y) <= found).all()
    assert (found <= max(y)).all()


def test_one_lucky_rating_tops_neither_list():
    lucky = np.c_[np.arange(60), 100 + np.arange(60)]
    fit = CollaborativeFilter(random_state=0).fit(np.r_[PAIRS, lucky], np.r_[STARS, np.full(60, 5)])
    assert max(fit.recommend()[0].max(), fit.recommend("nobody")[0].max()) < 100
    assert fit.recommend("nobody", min_ratings=0)[0].max() >= 100
    assert len(fit.recommend("nobody", 70)[0]) == 70
    for metric in ("euclidean", "cosine"):
        assert fit.similar_items(metric=metric)[0].max() < 100
    assert fit.similar_items(100, min_ratings=0)[0].max() >= 100


def test_a_new_item_is_fitted_like_its_twin():
    fit = CollaborativeFilter(2, alpha=2, tol=1e-13, random_state=0).fit(PAIRS, STARS)
    before, own = fit.predict(EVERY), PAIRS[:, 1] == 7
    fit.fold_in([(user, "twin") for user in PAIRS[own, 0]], STARS[own])
    assert_array_equal(fit.predict(EVERY), before)
    assert_allclose(fit.item_factors_[-1], fit.item_factors_[7], atol=1e-5)
    assert fit.similar_items("twin", 1)[0].tolist() == [7]
    assert "twin" not in fit.recommend(PAIRS[own, 0][0], 41)[0]


@may_not_converge
@given(
    seed=st.integers(0, 10_000),
    share=st.sampled_from([0.1, 0.5]),
    options=st.sampled_from(
        [
            {},
            {"biases": False},
            {"center": "item"},
            {"alpha": 0.5},
            {"alpha": 1, "solver": "lbfgs"},
            {"feedback": "implicit"},
        ]
    ),
)
def test_no_sweep_makes_the_objective_worse(seed, share, options):
    X, y, _, _ = planted(40, 30, 2, share, 0.5, seed)
    fit = CollaborativeFilter(5, tol=0, max_iter=25, random_state=seed, **options).fit(X, np.abs(y))
    gains = np.diff(fit.history_) * (1 if fit.alpha_ is None else -1)
    assert gains.min(initial=0) > -1e-9


@pytest.fixture(scope="module")
def movielens(data_folder):
    table = pd.read_csv(data_folder / "movielens_small_ratings.csv.gz")
    held = table.index % 10 == 0
    return [(part.iloc[:, :2], part.iloc[:, 2]) for part in (table[~held], table[held])]


def test_the_default_beats_the_tuned_peers_on_movielens(movielens):
    train, (held, truth) = movielens
    fit = CollaborativeFilter(random_state=0).fit(*train)
    assert rmse(fit.predict(held), truth) < 0.841
    counts = train[0].iloc[:, 1].value_counts()
    assert counts[np.unique(fit.recommend()[0])].min() > 1
    assert counts[np.unique(fit.similar_items()[0])].min() > 1


def test_the_default_ridge_for_counts_is_about_the_best_on_movielens(movielens):
    train, held = movielens
    fit = CollaborativeFilter(feedback="implicit", random_state=0).fit(*train)
    others = [
        CollaborativeFilter(feedback="implicit", alpha=fit.alpha_ * by, random_state=0)
        for by in (0.2, 0.5, 2, 5)
    ]
    assert fit.score(*held) > 0.98 * max(other.fit(*train).score(*held) for other in others)


def test_ratings_that_are_mostly_five_stars_keep_their_noise(rng):
    X = rng.permutation(np.argwhere(rng.random((2000, 200)) < 0.05))
    liking = (
        rng.normal(size=2000)[X[:, 0]] + rng.normal(size=200)[X[:, 1]] + rng.normal(size=len(X))
    )
    y = np.clip(np.round(6 + 0.7 * liking), 1, 5)
    found, deviations = (
        CollaborativeFilter(random_state=0).fit(X[4000:], y[4000:]).predict(X[:4000], True)
    )
    biases = CollaborativeFilter(0, alpha=5).fit(X[4000:], y[4000:])
    # Biases and clipping are nearly the true model here.
    assert rmse(found, y[:4000]) < 1.05 * rmse(biases.predict(X[:4000]), y[:4000])
    assert np.std((found - y[:4000]) / deviations) < 1.3


def test_an_item_that_was_folded_in_follows_its_later_ratings():
    X, y = [(user, "new") for user in range(60)], np.r_[5, np.ones(59)]
    in_turn, at_once = (CollaborativeFilter(random_state=0).fit(PAIRS, STARS) for _ in range(2))
    in_turn.fold_in(X[:1], y[:1]).fold_in(X[1:], y[1:])
    assert_allclose(in_turn.predict(X), at_once.fold_in(X, y).predict(X))


def test_weights_that_are_proportions_mean_the_same_when_folded_in():
    own, fit = PAIRS[:, 0] == 7, CollaborativeFilter(random_state=0)
    fit.fit(PAIRS, STARS, sample_weight=1e-3).fold_in(
        PAIRS[own] + np.r_[99, 0], STARS[own], sample_weight=1e-3
    )
    assert_allclose(fit.recommend(106)[1], fit.recommend(7)[1], atol=0.02)


@pytest.mark.parametrize("biases", [True, False])
def test_no_centring_still_fits_ratings_far_from_zero(biases):
    y = 100 + 0.3 * STARS
    fit = CollaborativeFilter(center=None, biases=biases, clip=False, max_iter=5000, random_state=0)
    assert rmse(fit.fit(PAIRS, y).predict(PAIRS), y) < y.std()


def test_a_few_huge_counts_do_not_set_the_ridge(rng):
    R = rng.zipf(1.5, (50, 30)) * (rng.random((50, 30)) < 0.3)
    fit = CollaborativeFilter(feedback="implicit", confidence=1, random_state=0).fit(R)
    assert fit.predict(np.argwhere(R)).mean() > 0.4


def test_dates_and_tuples_are_ids():
    days = [datetime.date(2020, 1, day) for day in (1, 2)]
    fit = CollaborativeFilter(random_state=0).fit(pl.DataFrame({"u": [1, 2], "i": days}), [1, 2])
    assert fit.is_known([(1, days[0])]).all()
    assert (
        fit.fold_in([(("guest", 2), days[0])], [1]).recommend(("guest", 2))[0].tolist() == days[1:]
    )
    assert fit.recommend((1, 2), 1)[0].tolist() == [days[1:], days[:1]]
