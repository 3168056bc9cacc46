"""Gaussian mixtures on data with missing values, and their marginals and conditionals."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from latentx import BayesianGaussianMixture, GaussianMixture
from support import COVARIANCE_TYPES, as_matrices, blobs, with_holes

each_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def exact(kind, k=1, **options):
    return GaussianMixture(
        k, covariance_type=kind, reg_covar=0, tol=1e-13, max_iter=5000, random_state=0, **options
    )


def components(mixture):
    matrices = as_matrices(mixture.covariance_type, mixture.covariances_, *mixture.means_.shape)
    return list(zip(mixture.weights_, mixture.means_, matrices, strict=True))


def log_joint(mixture, x):
    o = ~np.isnan(x)
    return np.array(
        [
            np.log(w) + (multivariate_normal.logpdf(x[o], m[o], c[np.ix_(o, o)]) if o.any() else 0)
            for w, m, c in components(mixture)
        ]
    )


@each_type
@pytest.mark.parametrize("d", [4, 27])
def test_scores_and_imputations_are_those_of_the_marginals(kind, d, each_backend):
    X = blobs(900, d, 3, spread=0.7)
    mixture = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    holed = with_holes(X[:40], 0.3)
    holed[3] = np.nan
    joint = np.array([log_joint(mixture, x) for x in holed])
    assert_allclose(mixture.score_samples(holed), logsumexp(joint, axis=1), atol=1e-9)
    assert_allclose(mixture.predict_proba(holed), softmax(joint, axis=1), atol=1e-9)
    assert_allclose(mixture.score(holed), logsumexp(joint, axis=1).mean())
    for x, filled, shares in zip(holed, mixture.impute(holed), softmax(joint, axis=1), strict=True):
        o, M = ~np.isnan(x), np.isnan(x)
        given = [
            m[M] + c[np.ix_(M, o)] @ np.linalg.solve(c[np.ix_(o, o)], (x - m)[o])
            for _, m, c in components(mixture)
        ]
        assert_allclose(filled[M], shares @ given, atol=1e-9)
        assert_array_equal(filled[o], x[o])


def test_one_gaussian_with_a_monotone_pattern_has_andersons_closed_form(rng):
    X = rng.normal(size=(200, 2)) @ [[1, 0.8], [0, 0.6]]
    X[X[:, 0] > 0.3, 1] = np.nan
    x, y = X[~np.isnan(X[:, 1])].T
    slope, intercept = np.polyfit(x, y, 1)
    mean, variance, noise = X[:, 0].mean(), X[:, 0].var(), np.var(y - slope * x)
    mixture = exact("full").fit(X)
    assert_allclose(mixture.means_[0], [mean, intercept + slope * mean], atol=1e-5)
    expected = variance * np.outer([1, slope], [1, slope]) + np.diag([0, noise])
    assert_allclose(mixture.covariances_[0], expected, atol=1e-5)


def test_one_diagonal_gaussian_has_the_moments_of_the_observed_cells():
    X = with_holes(blobs(100, 3, 2), 0.4)
    mixture = exact("diag").fit(X)
    assert_allclose(mixture.means_[0], np.nanmean(X, axis=0), rtol=1e-5)
    assert_allclose(mixture.covariances_[0], np.nanvar(X, axis=0), rtol=1e-5)


@each_type
def test_the_fit_is_a_stationary_point_of_the_observed_likelihood(kind, rng):
    X = with_holes(blobs(300, 3, 2, spread=1.5), 0.25)
    fit = exact(kind, 2).fit(X)
    shift, stretch = rng.normal(size=fit.means_.shape), rng.normal(size=fit.covariances_.shape)
    if kind in ("full", "tied"):
        stretch = stretch + stretch.swapaxes(-1, -2)

    def score(step):
        parameters = (
            fit.weights_ + step * np.array([1, -1]),
            fit.means_ + step * shift,
            fit.covariances_ + step * stretch,
        )
        return GaussianMixture.from_parameters(*parameters, covariance_type=kind).score(X)

    assert abs(score(1e-5) - score(-1e-5)) / 2e-5 < 1e-4
    assert fit.lower_bound_ == pytest.approx(score(0))


@pytest.mark.parametrize("cls", [GaussianMixture, BayesianGaussianMixture])
@pytest.mark.parametrize("start", ["kmeans", "broad", "split"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_planted_clusters_are_found_with_a_third_missing(cls, start, dtype, rng):
    means = np.array([[0, 0, 0, 0], [6, 6, 0, 6], [0, 6, 6, -6]]) + 100
    X = with_holes(means.repeat(500, axis=0) + rng.normal(size=(1500, 4)), 1 / 3).astype(dtype)
    found = cls(3, init_params=start, n_init=3, max_iter=500, random_state=0).fit(X).means_
    assert np.abs(found[:, None] - means).max(axis=2).min(axis=0).max() < 0.25


def test_a_column_with_no_observed_value_is_named():
    frame = pd.DataFrame(blobs(30, 2, 1), columns=["a", "b"]).assign(b=np.nan)
    with pytest.raises(ValueError, match="no observed value in column 'b'"):
        GaussianMixture().fit(frame)


def test_frames_come_back_as_frames():
    X = with_holes(np.round(10 * blobs(50, 2, 1)), 0.2)
    mixture = GaussianMixture(random_state=0)
    expected = mixture.fit(X).impute(X)
    frame = pd.DataFrame(X, columns=["a", "b"], index=range(100, 150)).astype({"a": "Int64"})
    filled = mixture.fit(frame).impute(frame)
    assert filled.index.equals(frame.index)
    assert frame.isna().any(axis=None)
    assert_allclose(filled.to_numpy(float), expected)
    frame = pl.DataFrame(X).fill_nan(None).cast({"column_0": pl.Int32})
    assert_allclose(mixture.fit(frame).impute(frame).to_numpy(), expected)


@each_type
def test_a_marginal_times_a_conditional_is_the_joint_density(kind):
    frame = pd.DataFrame(blobs(400, 4, 3, spread=1), columns=list("abcd"))
    mixture = GaussianMixture(3, covariance_type=kind, random_state=0).fit(frame)
    row = frame.iloc[:1]
    marginal = mixture.marginal(["d", "b"])
    conditional = mixture.conditional({"d": row.d[0], 1: row.b[0]})
    assert list(conditional.feature_names_in_) == ["a", "c"]
    parts = marginal.score_samples(row[["d", "b"]]), conditional.score_samples(row[["a", "c"]])
    assert_allclose(sum(parts), mixture.score_samples(row))
    assert_allclose(parts[0], mixture.score_samples(row.assign(a=np.nan, c=np.nan)))
    assert conditional.sample(5)[0].shape == (5, 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.marginal(["z"]), "'z', which is neither"),
        (lambda m: m.marginal([2]), "2, which is neither"),
        (lambda m: m.marginal([0, 0]), "none twice"),
        (lambda m: m.marginal([]), "at least one"),
        (lambda m: m.conditional([1.0]), "map columns to values"),
        (lambda m: m.conditional({0: np.nan}), "NaN"),
        (lambda m: m.conditional({0: 1, 1: 2}), "every column"),
    ],
)
def test_bad_columns_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call(GaussianMixture().fit(blobs(20, 2, 1)))
