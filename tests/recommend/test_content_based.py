"""The content-based recommender against scikit-learn's ridge regression."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.linear_model import Ridge

from estimators import FEATURES, ratings
from latentx import ContentBasedRecommender

PAIRS, STARS = ratings()
EVERY = np.argwhere(np.ones((60, 40)))
each_form = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


@each_form
@pytest.mark.parametrize("shrink_to", ["common", "zero"])
def test_each_user_has_a_ridge_regression(form, shrink_to, each_backend):
    options = {"alpha": 0.7, "shrink_to": shrink_to, "fit_intercept": False, "scale": False}
    fit = ContentBasedRecommender(form(FEATURES), **options).fit(PAIRS, STARS)
    rows, ridge = FEATURES[PAIRS[:, 1]], Ridge(0.7, fit_intercept=False)
    common = ridge.fit(rows, STARS).coef_ * (shrink_to == "common")
    assert_allclose(fit.coef_, common, atol=1e-9)
    for user, found in enumerate(sparse.csr_array(fit.user_coef_).toarray()):
        own = PAIRS[:, 0] == user
        assert_allclose(
            found, ridge.fit(rows[own], STARS[own] - rows[own] @ common).coef_, atol=1e-9
        )


def test_a_rating_of_zero_is_an_observation():
    model = ContentBasedRecommender(
        [[1], [2]], alpha=1, shrink_to="zero", fit_intercept=False, scale=False
    )
    assert_allclose(model.fit([(0, 0), (0, 1)], [3, 0]).user_coef_, [[0.5]])


@each_form
def test_units_and_constant_features_change_nothing(form):
    plain = ContentBasedRecommender(np.c_[FEATURES, 1 + np.arange(40)], clip=False).fit(
        PAIRS, STARS
    )
    F = np.c_[FEATURES * [1, 1e-9, 1, 1e7, 1, 1], 1980 + np.arange(40), np.full(40, 0.1)]
    fit = ContentBasedRecommender(form(F), clip=False).fit(PAIRS, STARS)
    assert_allclose(fit.predict(EVERY), plain.predict(EVERY), atol=1e-7)
    by_hand = (fit.coef_ + fit.user_coef_) @ F.T + (fit.intercept_ + fit.user_intercepts_)[:, None]
    assert_allclose(fit.predict(EVERY), np.ravel(by_hand), atol=1e-7)


@pytest.mark.parametrize(("spread", "noise"), [(1, 0.05), (0.3, 1), (0, 1)])
def test_the_chosen_ridge_is_about_the_best_for_items_that_nobody_has_rated(spread, noise, rng):
    F = rng.normal(size=(300, 8))
    truth = (rng.normal(size=8) + spread * rng.normal(size=(400, 8))) @ F.T + 3
    X, unrated = (
        np.argwhere(rng.random((400, 200)) < 0.1),
        np.argwhere(np.ones((400, 100))) + np.r_[0, 200],
    )
    y = truth[tuple(X.T)] + noise * rng.normal(size=len(X))

    def error(alpha):
        found = ContentBasedRecommender(F, alpha=alpha, clip=False).fit(X, y).predict(unrated)
        return np.hypot(noise, np.std(found - truth[tuple(unrated.T)]))

    assert error("auto") < 1.05 * min(map(error, np.logspace(-5, 3, 9)))


def test_wide_sparse_features_stay_sparse(rng):
    F = sparse.csr_array((np.ones(200), (np.arange(200) // 5, rng.integers(2_000_000, size=200))))
    fit = ContentBasedRecommender(F, alpha=1).fit(PAIRS, STARS)
    assert fit.user_coef_.nnz <= 5 * len(STARS)
    assert fit.score(PAIRS, STARS) > 0.9


def test_items_are_named_by_a_frames_index_and_can_be_added():
    frame = pd.DataFrame(
        FEATURES, index=[f"film {item}" for item in range(40)], columns=list("abcdef")
    )
    fit = ContentBasedRecommender(frame).fit(
        [(user, f"film {item}") for user, item in PAIRS], STARS
    )
    fit.add_items(frame.iloc[[3]].set_axis(["remake"]))
    assert fit.predict([(0, "remake")]) == pytest.approx(fit.predict([(0, "film 3")]))
    assert fit.similar_items("remake", 1)[1].tolist() == [0]
    for call, message in [
        (lambda: fit.add_items(frame.iloc[:1]), "'film 0' is known already"),
        (lambda: fit.add_items(frame.iloc[:1, ::-1], ["x"]), "columns of the fit"),
        (lambda: fit.fold_in([(0, "x")], [1]), "'x', which has no row of item_features"),
        (lambda: fit.fit([(0, "x")], [1]), "'x', which has no row of item_features"),
        (
            lambda: ContentBasedRecommender(frame.assign(c=np.nan)).fit(PAIRS, STARS),
            "NaN in row 0, column 'c'",
        ),
        (
            lambda: ContentBasedRecommender(FEATURES, item_ids=[1] * 40).fit(PAIRS, STARS),
            "id 1 more than once",
        ),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@each_form
def test_neighbours_are_exact_among_features_with_a_large_offset(form, rng):
    places = np.r_[51.5, -0.1] + 1e-3 * rng.normal(size=(300, 2))
    fit = ContentBasedRecommender(form(places), scale=False).fit([(0, 0), (0, 1)], [1, 5])
    assert (fit.similar_items(n=5)[0] == cdist(places, places).argsort()[:, 1:6]).all()


def test_added_items_are_numbered_on_from_the_highest():
    fit = ContentBasedRecommender(FEATURES, item_ids=np.arange(1, 41)).fit(PAIRS + 1, STARS)
    assert fit.add_items(FEATURES[:2]).items_[-2:].tolist() == [41, 42]
