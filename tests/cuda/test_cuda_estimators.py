"""On the card, the estimators give what they give on the CPU."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import latentx
from latentx import (
    BayesianGaussianMixture,
    BernoulliMixture,
    GaussianAnomalyDetector,
    GaussianMixture,
    KernelDensity,
    KMeans,
)
from support import (
    COVARIANCE_TYPES,
    assert_identical,
    blobs,
    fitted_state,
    may_not_converge,
    with_holes,
)

pytestmark = may_not_converge

BRIEF = {"max_iter": 4, "tol": 0, "random_state": 0}
METHODS = ["predict", "predict_proba", "score_samples", "transform", "decision_function", "score"]
N = 601
LABELS = {"labels": np.where(np.arange(N) % 7, -1, np.arange(N) % 3)}


def binary(d):
    return (blobs(N, d, 3, 1.0) > 0) * 1.0


def problems():
    """The estimator, its rows, and more arguments of `fit`."""
    narrow, wide = blobs(N, 3, 3, 2.0), blobs(N, 12, 3, 1.0)
    for kind in COVARIANCE_TYPES:
        for mixture in (GaussianMixture, BayesianGaussianMixture):
            yield mixture(3, covariance_type=kind, **BRIEF), wide, {}
        yield GaussianMixture(3, covariance_type=kind, **BRIEF), narrow, LABELS
        yield GaussianMixture(3, covariance_type=kind, **BRIEF), with_holes(narrow, 0.1), {}
    for start in ["k-means++", "random", "random_from_data", "broad", "split"]:
        yield GaussianMixture(3, init_params=start, **BRIEF), narrow, {}
    yield GaussianMixture(3, accelerate=True, n_init=2, **BRIEF), with_holes(wide, 0.05), LABELS
    yield KMeans(5, random_state=0), wide, {}
    yield KMeans(20, init="random", n_init=3, random_state=0), narrow, {}
    yield KMeans(4, init=np.r_[narrow[:3], [[99, 99, 99]]]), narrow, {}
    yield KMeans(3, init=lambda X, k, random_state: X[:k], n_init=1), narrow, {}
    yield BernoulliMixture(3, n_init=3, **BRIEF), binary(30), {}
    yield BernoulliMixture(3, n_init=3, **BRIEF), binary(5), {}
    yield BernoulliMixture(3, n_init=3, **BRIEF), with_holes(binary(30), 0.1), LABELS
    yield BernoulliMixture(3, n_init=1, binarize=0.2, alpha=0, **BRIEF), with_holes(wide, 0.1), {}
    yield KernelDensity(bandwidth="scott", per_feature=True), wide, {}
    yield KernelDensity(bandwidth="loo"), narrow[:201], {}
    yield KernelDensity(kernel="cosine", bandwidth=2.0, bounds=(0, None)), np.abs(narrow), {}
    for kind in ("diag", "full"):
        for X in (narrow, wide[:99], with_holes(narrow, 0.1)):
            yield GaussianAnomalyDetector(kind, random_state=0), X, {}
        yield GaussianAnomalyDetector(kind, n_components=2, random_state=0), narrow, {}
    skewed = np.exp(narrow / 3)
    yield GaussianAnomalyDetector(robust=True, random_state=0), with_holes(narrow, 0.1), {}
    yield (
        GaussianAnomalyDetector("full", gaussianize=True, random_state=0),
        with_holes(skewed, 0.1),
        {},
    )
    yield GaussianAnomalyDetector(robust=True, gaussianize=True), skewed[:99], {}


PROBLEMS = [pytest.param(*p, id=f"{type(p[0]).__name__}-{i}") for i, p in enumerate(problems())]


def assert_near(ours, theirs, dtype, where):
    tolerance = 1e-7 if dtype == np.float64 else 2e-3
    assert np.asarray(ours).dtype == np.asarray(theirs).dtype, where
    if np.asarray(theirs).dtype.kind == "f":
        assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance, err_msg=where)
    else:
        assert_array_equal(ours, theirs, err_msg=where)


def assert_same_fit(ours, theirs, dtype):
    assert fitted_state(ours).keys() == fitted_state(theirs).keys()
    assert b"cupy" not in pickle.dumps(fitted_state(ours))
    for name, value in fitted_state(theirs).items():
        if name[0] != "_":
            assert type(getattr(ours, name)) is type(value), name
            assert_near(getattr(ours, name), value, dtype, name)


@pytest.mark.parametrize(("dtype", "weighted"), [(np.float64, True), (np.float32, False)])
@pytest.mark.parametrize(("estimator", "X", "more"), PROBLEMS)
def test_arrays_on_the_card(cupy, estimator, X, more, dtype, weighted):
    X = X.astype(dtype)
    if weighted:
        more = {**more, "sample_weight": np.random.default_rng(0).integers(0, 4, len(X)) / 2}
    expected = clone(estimator).fit(X, **more)
    rows, moved = cupy.asarray(X), {name: cupy.asarray(value) for name, value in more.items()}
    fitted = clone(estimator).fit(rows, **moved)
    assert_same_fit(fitted, expected, dtype)
    assert_identical(clone(estimator).fit(rows, **moved), fitted)

    for name in filter(lambda name: hasattr(fitted, name), [*METHODS, "bic", "icl"]):
        found, wanted = getattr(fitted, name)(rows), getattr(fitted, name)(X)
        assert isinstance(found, cupy.ndarray if np.ndim(wanted) else float), name
        assert_near(found.get() if np.ndim(wanted) else found, wanted, dtype, name)
    assert_array_equal(rows.get(), X)


@pytest.mark.parametrize("fits_on_card", [True, False])
@pytest.mark.parametrize(("estimator", "X", "more"), PROBLEMS)
def test_host_arrays(cupy, monkeypatch, estimator, X, more, fits_on_card):
    X, more = np.asfortranarray(X), {**more, "sample_weight": 1 + np.arange(len(X)) % 3}
    expected = clone(estimator).fit(X, **more)
    names = [name for name in METHODS if hasattr(expected, name)]
    with latentx.backend("cuda"):
        if not fits_on_card:
            monkeypatch.setattr("latentx.cuda.entry.resident", lambda array: array)
            monkeypatch.setattr("latentx.cuda.transfer.CHUNK_BYTES", 5e4)
        fitted = clone(estimator).fit(X, **more)
        results = [getattr(fitted, name)(X) for name in names]
    assert_same_fit(fitted, expected, np.float64)
    for name, found in zip(names, results, strict=True):
        wanted = getattr(expected, name)(X)
        assert type(found) is type(wanted), name
        assert_near(found, wanted, np.float64, name)
