"""Origins, units, the order of rows and columns, and weights, wherever the model allows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from estimators import MODELS, answers_and_age, binary, codes, counts, dyads, mixed

#: Their columns are measurements. The binary features have no intercept.
MEASURED = [
    m for m in MODELS if m.data not in (binary, codes, mixed, counts, answers_and_age, dyads)
]
#: Their fit is the one maximum, whatever the start.
UNIQUE = [m for m in MEASURED if "random_state=0" not in str(m)]


def judgements(fitted, X):
    """What no choice of axes can change, with log densities measured from the first row's."""
    names = ["predict", "predict_proba", "score_samples"]
    found = {name: getattr(fitted, name)(X) for name in names if hasattr(fitted, name)}
    if "score_samples" in found:
        found["score_samples"] -= found["score_samples"][0]
    return list(found.values()) or [np.sort(np.abs(fitted.transform(X)))]


def assert_same_judgements(first, X, second, Y):
    for ours, theirs in zip(judgements(first, X), judgements(second, Y), strict=True):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("shift", "scale"), [(1e6, 1), (0, 2.0**-30), (0, 2.0**30)])
@pytest.mark.parametrize("model", MEASURED, ids=str)
def test_origins_and_units_change_no_judgement(model, shift, scale):
    X = model.data()
    moved = scale * X + shift
    assert_same_judgements(model.fit(moved), moved, model.fit(X), X)


@pytest.mark.parametrize("model", UNIQUE, ids=str)
def test_the_order_of_the_rows_changes_nothing(model, rng):
    X, order = model.data(), rng.permutation(300)
    y = model.targets(X)
    shuffled = model.make().fit(X[order], None if y is None else y[order])
    assert_same_judgements(shuffled, X, model.fit(X), X)


@pytest.mark.parametrize("model", [m for m in UNIQUE if "edges" not in str(m)], ids=str)
def test_the_order_of_the_columns_changes_nothing(model):
    X = model.data()
    assert_same_judgements(model.fit(X[:, ::-1]), X[:, ::-1], model.fit(X), X)


@pytest.mark.parametrize("model", UNIQUE, ids=str)
def test_weights_equal_repeated_rows(model, rng):
    X, weights = model.data(), rng.integers(0, 4, 300)
    y = model.targets(X)
    repeated = model.make().fit(X.repeat(weights, 0), None if y is None else y.repeat(weights, 0))
    assert_same_judgements(model.fit(X, sample_weight=weights), X, repeated, X)
