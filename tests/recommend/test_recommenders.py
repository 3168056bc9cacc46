"""What every recommender promises: the forms of ratings, ids, serving and folding in."""

import copy
import pickle
import pickletools

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from threadpoolctl import threadpool_limits

import latentx
from estimators import FEATURES, RECOMMENDERS, ratings
from latentx import CollaborativeFilter, ranking_metrics
from support import assert_identical, may_not_converge

PAIRS, STARS = ratings()
EVERY = np.argwhere(np.ones((60, 40)))


@pytest.fixture(params=RECOMMENDERS, ids=["bayes", "als", "lbfgs", "implicit", "dense", "sparse"])
def model(request):
    return clone(request.param)


@pytest.fixture
def fitted(model):
    return model.fit(PAIRS, STARS)


def is_implicit(model):
    return getattr(model, "feedback", "") == "implicit"


def holed():
    R = np.full((60, 40), np.nan)
    R[tuple(PAIRS.T)] = STARS
    return R


def test_native_fit_equals_reference_fit(fitted):
    with latentx.backend("reference"):
        plain = clone(fitted).fit(PAIRS, STARS)
        expected, lists = plain.predict(EVERY), plain.recommend(n=3)
    assert_allclose(fitted.predict(EVERY), expected, atol=1e-6)
    assert_allclose(fitted.recommend(n=3)[1], lists[1], atol=1e-6)


FORMS = {
    "shuffled": lambda: (PAIRS[::-1], STARS[::-1]),
    "lists": lambda: ([tuple(pair) for pair in PAIRS.tolist()], STARS.tolist()),
    "floats": lambda: (np.asfortranarray(PAIRS, float), STARS.astype(np.int8)),
    "pandas": lambda: (
        pd.DataFrame(PAIRS, columns=["u", "i"]).astype({"u": "Int64", "i": "category"}),
        pd.Series(STARS, dtype="Float64"),
    ),
    "polars": lambda: (pl.DataFrame(PAIRS), pl.Series(STARS)),
    "with NaN": lambda: (EVERY, holed().ravel()),
    "holed": lambda: (holed(), None),
    "masked": lambda: (np.ma.masked_invalid(holed()), None),
    "pivot": lambda: (pd.DataFrame(holed()), None),
    **{
        kind: lambda kind=kind: (sparse.coo_array((STARS, PAIRS.T)).asformat(kind), None)
        for kind in ["coo", "csr", "csc", "dok"]
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_ratings_gives_the_same_fit(fitted, form):
    X, y = FORMS[form]()
    before = pickle.dumps((X, y)) if form not in ("pandas", "pivot", "polars") else None
    assert_allclose(clone(fitted).fit(X, y).predict(EVERY), fitted.predict(EVERY), atol=1e-6)
    assert before in (None, pickle.dumps((X, y)))


def test_float32_ratings_are_fitted_in_float32(fitted):
    single = clone(fitted).fit(PAIRS, STARS.astype(np.float32))
    assert_allclose(single.predict(EVERY), fitted.predict(EVERY), atol=0.02)
    if not sparse.issparse(getattr(fitted, "item_features", None)):
        assert single.predict(EVERY).dtype == single.recommend(0)[1].dtype == np.float32


@may_not_converge
def test_weights_are_copies(model, rng):
    counts = rng.integers(0, 3, len(STARS))
    model.set_params(
        **({"max_iter": 30} if isinstance(model, CollaborativeFilter) else {"alpha": 2})
    )
    weighted = clone(model).fit(PAIRS, STARS, sample_weight=counts)
    repeated = model.fit(PAIRS.repeat(counts, axis=0), STARS.repeat(counts))
    assert_allclose(weighted.predict(EVERY), repeated.predict(EVERY), atol=1e-5)


def test_state_is_whole_fresh_and_the_same_on_any_threads(model, tmp_path):
    X, y = ratings(5000)
    with threadpool_limits(1, "latentx"):
        fresh = clone(model).fit(X, y)
        lists = fresh.recommend()
    model.fit(PAIRS, STARS).fold_in([("new", 3)], [4])
    with threadpool_limits(3, "latentx"):
        assert_identical((model.fit(X, y), model.recommend()), (fresh, lists))
    joblib.dump(model, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    assert_identical((mapped.recommend(), mapped.similar_items()), (lists, fresh.similar_items()))
    assert_identical(mapped.fold_in([(-1, 3)], [4]), fresh.fold_in([(-1, 3)], [4]))
    stored = pickletools.genops(pickle.dumps(model, protocol=3))
    names = {name for opcode, name, _ in stored if opcode.name == "GLOBAL"}
    assert all(name.startswith(("latentx ", "numpy", "scipy.sparse")) for name in names), names


@pytest.mark.parametrize(
    "options",
    [{}, {"include_seen": True}, {"candidates": range(3, 99, 2), "exclude": [5, 7]}],
    ids=str,
)
def test_lists_are_the_best_of_predict(model, options):
    fit = model.set_params(clip=False).fit(PAIRS, STARS)
    scores = fit.predict(EVERY).reshape(60, 40)
    scores[~np.isnan(holed()) & (not options.get("include_seen"))] = -np.inf
    if "exclude" in options:
        scores[:, ::2] = scores[:, [1, 5, 7]] = -np.inf
    ids, found = fit.recommend(n=4, **options)
    assert_allclose(found, -np.sort(-scores)[:, :4], rtol=1e-12)
    assert_allclose(found, np.take_along_axis(scores, ids, axis=1), rtol=1e-12)
    assert_identical(fit.recommend(9, 4, **options), (ids[9], found[9]))


def test_predictions_stay_in_range_and_lists_keep_their_order(model):
    y = np.where(STARS > 3, 5.0, 1.0)
    clipped, free = clone(model).fit(PAIRS, y), model.set_params(clip=False).fit(PAIRS, y)
    ids, scores = clipped.recommend()
    assert_array_equal(ids, free.recommend()[0])
    assert_array_equal(
        scores.ravel(), clipped.predict(np.c_[np.arange(60).repeat(10), ids.ravel()])
    )
    if not is_implicit(model):
        assert free.predict(EVERY).min() < 1 == clipped.predict(EVERY).min()


def test_seen_items_never_fill_a_list(model):
    model.set_params(
        **({} if isinstance(model, CollaborativeFilter) else {"item_features": np.eye(4)})
    )
    fit = model.fit(
        [(0, 0), (0, 1), (0, 2), *((1, item) for item in range(4))], [1, 2, 3, 4, 5, 3, 1]
    )
    assert fit.recommend(0, 3)[0].tolist() == [3]
    assert fit.recommend(0, 3)[1] == fit.predict([(0, 3)])
    assert [len(part) for part in fit.recommend(1, 3)] == [0, 0]
    ids, scores = fit.recommend([0, 1], 3)
    assert ids.tolist() == [[3, None, None], [None] * 3]
    assert np.isnan(scores).tolist() == [[False, True, True], [True] * 3]
    assert fit.recommend([], 3)[0].shape == (0, 3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_similar_items_are_the_nearest_also_after_more_arrive(fitted, metric):
    is_filter = isinstance(fitted, CollaborativeFilter)
    fitted.similar_items(0)
    if is_filter:
        vectors = fitted.fold_in([(user, 40) for user in range(20)], STARS[:20]).item_factors_
    else:
        vectors = np.r_[FEATURES, FEATURES[:1] + 0.5] / np.ptp(FEATURES, axis=0)
        fitted.add_items(FEATURES[:1] + 0.5)
    gaps = np.nan_to_num(cdist(vectors, vectors, metric), nan=1) + np.diag(np.full(41, np.inf))
    ids, scores = fitted.similar_items(n=5, metric=metric)
    assert_allclose(
        scores if metric == "euclidean" else 1 - scores, np.sort(gaps)[:, :5], atol=1e-12
    )
    assert_allclose(np.take_along_axis(gaps, ids, axis=1), np.sort(gaps)[:, :5], atol=1e-12)
    for asked in (3, [7, 3], []):
        found = fitted.similar_items(asked, 5, metric=metric)[1]
        assert_allclose(found, scores[asked], atol=1e-12, strict=True)
    with pytest.raises(ValueError, match="item 99 is unknown"):
        fitted.similar_items([0, 99])


def test_folding_in_changes_nobody_else_and_finds_the_same_taste(model):
    tight = {"tol": 1e-9, "max_iter": 9999} if isinstance(model, CollaborativeFilter) else {}
    fit = model.set_params(**tight).fit(PAIRS, STARS)
    before, own = fit.predict(EVERY), PAIRS[:, 0] == 7
    twin = [("twin", item) for item in PAIRS[own, 1]]
    fit.fold_in(twin[:3], STARS[own][:3]).fold_in(twin[3:], STARS[own][3:])
    assert_array_equal(fit.predict(EVERY), before)
    assert_array_equal(fit.recommend("twin")[0], fit.recommend(7)[0])
    assert_allclose(fit.recommend("twin")[1], fit.recommend(7)[1], atol=2e-3)


def test_ids_come_back_as_given_and_unknown_ones_are_told(fitted):
    users, items = np.r_[7, 10**12, 100:158], np.array([f"film {item:02}" for item in range(40)])
    named = clone(fitted).set_params(
        **({} if isinstance(fitted, CollaborativeFilter) else {"item_ids": items})
    )
    named.fit(list(zip(users[PAIRS[:, 0]], items[PAIRS[:, 1]], strict=True)), STARS)
    assert len(pickle.dumps(named)) < 200_000
    assert set(named.recommend(10**12, 40)[0]) == set(items[np.isnan(holed()[1])])
    asked = [(7, "film 03"), (7, "never seen"), (8, "film 03")]
    assert named.is_known(asked).tolist() == [[True, True], [True, False], [False, True]]
    assert np.isfinite(named.predict(asked)).all()
    with pytest.raises(ValueError, match="'7', which is unknown, but 7 is known"):
        named.recommend("7")


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (PAIRS, np.r_[STARS[:-1], np.inf], "inf for user 59 and item"),
        (PAIRS, STARS * np.nan, "no ratings"),
        (PAIRS, STARS[1:], "inconsistent lengths"),
        (PAIRS, ["good"] * len(STARS), "y has text|could not convert"),
        (PAIRS, None, "Two columns and no y are ambiguous"),
        (np.c_[PAIRS, STARS], STARS, "rows of two ids"),
        (pd.DataFrame({"userId": [1], "item": [2], "stars": [3]}), None, "column of users"),
        (np.c_[PAIRS, STARS], None, "column of users"),
        (sparse.bsr_array(np.eye(4)), None, "padding"),
        ([(1, 2), (None, 3)], [1, 2], "missing id in row 1"),
        ([(1, 2), ([1], 3)], [1, 2], "hashable"),
    ],
)
def test_bad_ratings_are_named_and_leave_the_last_fit(fitted, X, y, message):
    before = copy.deepcopy(fitted)
    for method in (fitted.fit, fitted.fold_in)[: 1 + ("no ratings" not in message)]:
        with pytest.raises(ValueError, match=message):
            method(X, y)
    assert_identical(fitted, before)


def test_settings_and_the_order_of_columns_are_checked(model):
    with pytest.raises(NotFittedError):
        model.recommend(0)
    for name in model.get_params():
        with pytest.raises(ValueError, match=name):
            clone(model).set_params(**{name: object()}).fit(PAIRS, STARS)
    frame = pd.DataFrame(PAIRS, columns=["user", "item"])
    with pytest.raises(ValueError, match="user first"):
        model.fit(frame, STARS).predict(frame[["item", "user"]])


def test_cross_validation_and_searches(model):
    folds = KFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(model, {"alpha": [3, 1e4]}, cv=folds).fit(PAIRS, STARS)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()
    if isinstance(model, CollaborativeFilter) and not is_implicit(model):
        errors = cross_val_score(
            model, PAIRS, STARS, cv=folds, scoring="neg_root_mean_squared_error"
        )
        assert -errors.mean() < 0.85 * STARS.std()
        assert search.best_params_ == {"alpha": 3}


def test_evaluate_is_the_metrics_of_the_lists(model):
    held = np.arange(len(STARS)) % 4 == 0
    fit = model.fit(PAIRS[~held], STARS[~held])
    X, y = np.r_[PAIRS[held], PAIRS[1:3], [[99, 1], [5, 99]]], np.r_[STARS[held], 5, 5, 5, 5]
    new = np.r_[STARS[held] >= 4, False, False, True, True]
    users = np.unique(X[:, 0])
    relevant = [X[new & (X[:, 0] == user), 1] for user in users]
    expected = ranking_metrics(fit.recommend(users, 5)[0], relevant, 5)
    assert_allclose(fit.evaluate(X, y, k=5, min_rating=4), expected)


def test_ranking_metrics_of_short_lists():
    assert_allclose(ranking_metrics([5, 3, 8, 9], [3], k=4), [0.25, 1, 0.630930], atol=5e-7)
    assert ranking_metrics([5], [0], k=4) == ranking_metrics([[5, None]], [{0}], k=4) == (0, 0, 0)
    assert ranking_metrics([[(1, "a"), (1, "a")], []], [[(1, "a")], []], k=2) == (0.5, 1, 1)


def test_ranking_metrics_pair_users_by_key_and_refuse_other_shapes():
    assert ranking_metrics({0: [1, 2], 1: [3, 4]}, pd.Series({1: {3}, 0: {9}}), 2).recall == 0.5
    assert ranking_metrics([(1, 2, 3), (4, 5, 6)], [(1,), (4,)], 10**30).ndcg == 1
    for lists in [([1, 2], [[1]]), ([[1], None], [[1], [2]]), (pd.DataFrame([[1]]), [[1]])]:
        with pytest.raises(ValueError, match="one such list for each user"):
            ranking_metrics(*lists)


def test_candidates_and_exclusions_are_lists_of_ids(fitted):
    padded = fitted.recommend([0], 40)[0][0]
    assert len(fitted.recommend(0, exclude=padded)[0]) == 0
    for options in [{"candidates": np.arange(40) < 9}, {"exclude": {0: [1]}}]:
        with pytest.raises(ValueError, match="one list of item ids"):
            fitted.recommend(0, **options)


@given(seed=st.integers(0, 10_000), k=st.integers(1, 12))
def test_ndcg_is_scikit_learns(seed, k):
    scores, wanted = np.random.default_rng(seed).random((2, 5, 9))
    wanted = wanted >= np.minimum(wanted.max(axis=1, keepdims=True), 0.7)
    found = ranking_metrics(np.argsort(-scores), list(map(np.flatnonzero, wanted)), k)
    assert found.ndcg == pytest.approx(ndcg_score(wanted, scores, k=k))
