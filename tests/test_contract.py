"""What every estimator promises. A model gets these tests by being listed in `estimators`."""

import copy
import pickle
import random

import joblib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import latentx
from estimators import (
    CONTESTS,
    GRAPH_MODELS,
    ITEM_MODELS,
    MODELS,
    RECOMMENDERS,
    codes,
    expected_failures,
    outputs,
)
from support import assert_identical, may_not_converge


@pytest.fixture(params=MODELS, ids=str)
def model(request):
    return request.param


def assert_same_outputs(first, X, second, Y, tolerance):
    for ours, theirs in zip(outputs(first, X), outputs(second, Y), strict=True):
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def test_every_public_estimator_is_listed():
    classes = {name for name in latentx.__all__ if isinstance(getattr(latentx, name), type)}
    listed = (
        [model.estimator for model in MODELS] + GRAPH_MODELS + RECOMMENDERS + CONTESTS + ITEM_MODELS
    )
    assert {type(estimator).__name__ for estimator in listed} == classes


@may_not_converge
@pytest.mark.filterwarnings("ignore:X has rank|.* rows are too few")
@parametrize_with_checks(
    [model.make().set_params(**model.for_checks) for model in MODELS] + GRAPH_MODELS,
    expected_failed_checks=expected_failures,
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_native_fit_equals_reference_fit(model):
    X = model.data()
    with latentx.backend("reference"):
        plain = model.fit(X)
        expected = outputs(plain, X)
    for ours, theirs in zip(outputs(model.fit(X), X), expected, strict=True):
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-8)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def misaligned(X):
    out = np.zeros(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    out[:] = X
    return out


FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda X: np.repeat(X[::-1], 2, axis=1)[::-1, ::2],
    "read-only": read_only,
    "misaligned": misaligned,
    "big-endian": lambda X: X.astype(">f8"),
    "int64": lambda X: X.astype(np.int64),
    "int8": lambda X: X.astype(np.int8),
    "float16": lambda X: X.astype(np.float16),
    "object": lambda X: X.astype(object),
    "list": lambda X: X.tolist(),
    "masked": np.ma.masked_invalid,
    "pandas": lambda X: pd.DataFrame(X).add_prefix("x"),
    "nullable": lambda X: pd.DataFrame(X).add_prefix("x").astype("Float64"),
    "polars": pl.DataFrame,
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_the_data_gives_the_same_result(model, form):
    X = model.data()
    held = FORMS[form](X)
    before = copy.deepcopy(held)
    assert_same_outputs(model.fit(held), held, model.fit(X), X, 1e-9)
    assert_array_equal(np.asarray(held), np.asarray(before))


def test_float32_stays_float32_and_mixes_with_float64(model):
    X = model.data()
    single, double = model.fit(X.astype(np.float32)), model.fit(X)
    results = outputs(single, X.astype(np.float32))
    assert {r.dtype for r in results if np.ndim(r) and r.dtype.kind == "f"} == {np.dtype("float32")}
    for fitted, rows in [(single, X), (double, X.astype(np.float32))]:
        assert_same_outputs(fitted, rows, double, X, 2e-3)


def test_a_model_mapped_read_only_predicts(model, tmp_path):
    X = model.data()
    fitted = model.fit(X)
    joblib.dump(fitted, tmp_path / "model")
    mapped = joblib.load(tmp_path / "model", mmap_mode="r")
    np.save(tmp_path / "X.npy", X)
    assert_same_outputs(mapped, np.load(tmp_path / "X.npy", mmap_mode="r"), fitted, X, 0)
    assert_identical(mapped, fitted)


def test_one_row_scores_as_it_does_among_others(model):
    X = model.data()
    fitted = model.fit(X)
    for alone, among in zip(outputs(fitted, X[5:6]), outputs(fitted, X), strict=True):
        if np.ndim(among):
            assert_allclose(alone, among[5:6], rtol=1e-12, atol=1e-12)


def test_a_second_fit_equals_a_fresh_one(model):
    X = model.data()
    used = model.fit(pd.DataFrame(X[::2, :-1]).add_prefix("x"))
    assert_identical(used.fit(X, model.targets(X)), model.fit(X))


def test_results_are_identical_on_any_number_of_threads(model):
    X = model.data(30_000)
    fits = []
    for count in (1, 2, 4):
        with threadpool_limits(count, "latentx"):
            fitted = model.fit(X)
            fits.append((fitted, outputs(fitted, X[:5000])))
    assert_identical(fits[0], fits[1])
    assert_identical(fits[0], fits[2])


def test_a_seeded_fit_leaves_the_global_random_states_alone(model):
    def states():
        return pickle.dumps((np.random.get_state(), random.getstate()))  # noqa: NPY002

    before = states()
    model.fit(model.data())
    assert states() == before


def test_pipelines_and_searches(model):
    X = model.data()
    pipeline = make_pipeline(FunctionTransformer(), model.make())
    name, values = model.grid
    search = GridSearchCV(
        pipeline, {f"{pipeline.steps[1][0]}__{name}": values}, cv=2, scoring=model.scoring
    )
    search.fit(X, model.targets(X))
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_an_unfitted_model_says_so(model):
    with pytest.raises(NotFittedError):
        outputs(clone(model.make()), model.data())


def spoiled(X, value):
    X = X.astype(type(value) if isinstance(value, float) else object)
    X[7, 1] = value
    return X


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: spoiled(X, np.inf), "infinity in row 7, column 1"),
        (lambda X: X[:0], "0 sample"),
        (lambda X: X[:, :0], "0 feature"),
        (lambda X: X[:, 0], "2D array"),
        (lambda X: X + 1j, "Complex"),
    ],
)
def test_bad_data_is_named_and_leaves_the_last_fit(model, spoil, message):
    X = model.data()
    fitted = model.fit(X)
    before = copy.deepcopy(fitted)
    with pytest.raises(ValueError, match=message):
        fitted.fit(spoil(X), model.targets(X))
    assert_identical(fitted, before)
    with pytest.raises(ValueError, match=message):
        outputs(fitted, spoil(X))


@pytest.mark.parametrize("model", [m for m in MODELS if m.data is not codes], ids=str)
def test_text_among_numbers_is_named(model):
    frame = pd.DataFrame(spoiled(model.data(), "n/a")).add_prefix("x")
    with pytest.raises(ValueError, match=r"row 7, column 'x1'.*'n/a'"):
        model.fit(frame)


def test_the_wrong_width_is_named(model):
    X = model.data()
    with pytest.raises(ValueError, match=rf"2 features, but \w+ is expecting {X.shape[1]}"):
        outputs(model.fit(X), X[:, :2])


def test_renamed_columns_are_refused(model):
    frame = pd.DataFrame(model.data()).add_prefix("x")
    with pytest.raises(ValueError, match="feature names should match"):
        outputs(model.fit(frame), frame.iloc[:, ::-1])


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (np.ones(3), "one weight for each row"),
        (np.r_[1, -1, np.ones(298)], r"sample_weight\[1\] is -1"),
        (np.zeros(300), "zero for every row"),
        (np.r_[np.nan, np.ones(299)], "sample_weight contains NaN"),
    ],
)
def test_bad_weights_are_named(model, weights, message):
    with pytest.raises(ValueError, match=message):
        model.fit(model.data(300), sample_weight=weights)


def test_every_parameter_is_checked_before_the_fit(model):
    for name in model.make().get_params(deep=False):
        with pytest.raises(ValueError, match=name):
            model.make().set_params(**{name: object()}).fit(X := model.data(), model.targets(X))
