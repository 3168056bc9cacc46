"""Factor analysis reaches the maximum, on clean and awkward data."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn import decomposition
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning

from latentx import FactorAnalysis
from support import factor_rows, may_not_converge, with_holes

SOLVERS = ["lbfgs", "svd", "em"]


def exactly(covariance, n=100):
    """Rows with mean 0 and that covariance."""
    noise = np.random.default_rng(0).normal(size=(n, len(covariance)))
    return (
        np.sqrt(n) * np.linalg.qr(noise - noise.mean(axis=0))[0] @ np.linalg.cholesky(covariance).T
    )


def observed_log_likelihood(X, mean, covariance):
    total = 0
    for pattern in np.unique(seen := ~np.isnan(X), axis=0):
        if pattern.any():
            normal = stats.multivariate_normal(mean[pattern], covariance[np.ix_(pattern, pattern)])
            total += normal.logpdf(X[(seen == pattern).all(axis=1)][:, pattern]).sum()
    return total


def test_the_books_solver_takes_scikit_learns_steps(each_backend):
    X = 2 * factor_rows(300, 9, 3)
    theirs = decomposition.FactorAnalysis(3, svd_method="lapack", tol=1e-9).fit(X)
    ours = FactorAnalysis(3, solver="svd", noise_variance_init=np.ones(9), tol=1e-9).fit(X)
    assert_allclose(ours.loglike_[:10], theirs.loglike_[1:11], rtol=1e-10)
    signs = np.sign((ours.components_ * theirs.components_).sum(axis=1))
    assert_allclose(ours.components_ * signs[:, None], theirs.components_, atol=1e-5)
    assert_allclose(ours.transform(X) * signs, theirs.transform(X), atol=1e-4)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), atol=1e-4)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-4)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-5)


@may_not_converge
@pytest.mark.parametrize("k", [1, 2, 3, 4, None])
@pytest.mark.parametrize("load", [load_iris, load_wine, load_breast_cancer, load_digits])
def test_the_default_is_at_least_as_likely_as_scikit_learns(load, k):
    X = load().data[:600]
    ours = FactorAnalysis(k).fit(X)
    assert ours.converged_
    assert ours.score(X) >= decomposition.FactorAnalysis(k).fit(X).score(X) - 1e-6


@pytest.mark.parametrize(("n", "d"), [(400, 9), (60, 300), (900, 1000)])
def test_every_solver_reaches_a_stationary_point(n, d):
    X = factor_rows(n, d, 2)
    fits = [FactorAnalysis(2, solver=s, tol=1e-2 if s == "lbfgs" else 1e-8).fit(X) for s in SOLVERS]
    for fit in fits:
        precision = fit.get_precision()
        slope = precision @ (np.cov(X.T, bias=True) - fit.get_covariance()) @ precision
        assert np.abs(slope.diagonal()).max() < 1e-4
        assert np.abs(fit.components_ @ slope).max() < 1e-4
        assert fit.history_[-1] == pytest.approx(fit.score(X), abs=1e-9)
        assert_allclose(fit.components_, fits[0].components_, atol=1e-4)


def test_planted_parameters_are_recovered(rng):
    loadings, noise = rng.normal(size=(2, 8)), rng.uniform(0.2, 1, 8)
    X = rng.normal(size=(100_000, 2)) @ loadings + np.sqrt(noise) * rng.normal(size=(100_000, 8))
    for rows in (X, with_holes(X, 0.3)):
        fit = FactorAnalysis(2).fit(rows)
        assert_allclose(fit.noise_variance_, noise, atol=0.03)
        assert_allclose(fit.components_.T @ fit.components_, loadings.T @ loadings, atol=0.06)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("holes", [0, 0.1])
@pytest.mark.parametrize("factor", [1000, 1e-9])
def test_rescaling_a_column_rescales_its_parameters_and_nothing_else(solver, holes, factor, rng):
    X = rng.normal(size=(300, 1)) * [0.9, 0.8, 0.7, 0.6] + 0.5 * rng.normal(size=(300, 4))
    X, units = with_holes(X, holes), np.array([1, 1, 1, factor])
    plain, scaled = (FactorAnalysis(1, solver=solver).fit(rows) for rows in (X, X * units))
    assert_allclose(scaled.components_, plain.components_ * units, rtol=1e-7)
    assert_allclose(scaled.noise_variance_, plain.noise_variance_ * units**2, rtol=1e-7)
    shift = np.log(factor) * np.mean(~np.isnan(X[:, 3]))
    assert scaled.score(X * units) == pytest.approx(plain.score(X) - shift, abs=1e-9)


def test_a_heywood_case_is_reached_and_reported(each_backend):
    X = exactly([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]])
    with pytest.warns(ConvergenceWarning, match="column 'a' is at the boundary"):
        fit = FactorAnalysis(1).fit(pd.DataFrame(X, columns=list("abc")))
    assert fit.converged_
    assert fit.heywood_.tolist() == [True, False, False]
    assert_allclose(fit.components_, [[1, 0.8, 0.7]], atol=1e-5)
    assert_allclose(fit.noise_variance_, [0, 0.36, 0.51], atol=1e-4)
    assert fit.history_[-1] == pytest.approx(-3.409318, abs=1e-6)
    assert "Heywood" in repr(fit.summary())


def test_a_start_near_the_boundary_leaves_it():
    X = factor_rows(500, 6, 1)
    trapped = FactorAnalysis(1, noise_variance_init=[1e-7, 1, 1, 1, 1, 1]).fit(X)
    assert trapped.score(X) == pytest.approx(FactorAnalysis(1).fit(X).score(X), abs=1e-8)


@pytest.mark.parametrize("deviation", [1e-2, 1e-4])
def test_little_noise_is_measured_and_is_no_heywood_case(deviation, rng):
    X = rng.normal(size=(2000, 2)) @ rng.normal(size=(2, 12))
    fit = FactorAnalysis(2).fit(X + deviation * rng.normal(size=X.shape))
    assert_allclose(fit.noise_variance_, deviation**2, rtol=0.25)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("holes", [0, 0.1])
def test_constant_columns_change_nothing_else(solver, holes):
    X = with_holes(factor_rows(300, 7, 2), holes)
    padded = np.c_[np.zeros(300), X, np.full(300, 0.1)]
    plain, fit = (FactorAnalysis(2, solver=solver).fit(rows) for rows in (X, padded))
    assert_allclose(fit.components_[:, 1:-1], plain.components_, atol=1e-5)
    assert_array_equal(fit.components_[:, [0, -1]], 0)
    assert_allclose(fit.transform(padded), plain.transform(X), atol=1e-4)
    assert_allclose(fit.goodness_of_fit_, plain.goodness_of_fit_, atol=1e-3)
    assert np.abs(fit.sample(100)[:, -1] - 0.1).max() < 1e-5


def test_duplicated_columns_are_named():
    X = factor_rows(300, 7, 2)
    with pytest.warns(ConvergenceWarning, match="column 2, column 7.*duplicated"):
        fit = FactorAnalysis(2).fit(X := np.c_[X, 3 * X[:, 2]])
    assert fit.converged_
    assert fit.score(X) == pytest.approx(fit.history_[-1], abs=1e-4)
    assert fit.goodness_of_fit_ is None
    assert "singular" in repr(fit.summary())


def test_too_many_factors_fit_exactly_or_say_why():
    X = factor_rows(200, 5, 1)
    fit = FactorAnalysis().fit(X)
    assert_allclose(fit.get_covariance(), np.cov(X.T, bias=True), atol=1e-9)
    assert "no degrees of freedom" in repr(fit.summary())
    with pytest.warns(UserWarning, match="n_components=9 is more than X can have.*5 columns"):
        assert len(FactorAnalysis(9).fit(X).components_) == 5
    with pytest.warns(ConvergenceWarning, match="too few rows"):
        assert np.isfinite(FactorAnalysis().fit(X.T).score(X.T))


def test_no_factors_leave_independent_columns():
    X = factor_rows(200, 5, 1)
    fit = FactorAnalysis(0).fit(X)
    assert_allclose(fit.score_samples(X), stats.norm(X.mean(0), X.std(0)).logpdf(X).sum(axis=1))
    assert fit.transform(X).shape == (200, 0)
    assert_allclose(fit.goodness_of_fit_, fit.sphericity_)


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize(("n", "d"), [(200, 8), (40, 90)])
def test_weights_are_copies(n, d, holes, rng):
    X, counts = with_holes(factor_rows(n, d, 2), holes), rng.integers(0, 4, n)
    weighted = FactorAnalysis(2).fit(X, sample_weight=counts)
    repeated = FactorAnalysis(2).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.components_, repeated.components_, atol=1e-4)
    assert weighted.loglike_[-1] == pytest.approx(repeated.loglike_[-1])


def test_with_holes_the_fit_is_the_direct_maximum(each_backend):
    X = with_holes(factor_rows(120, 4, 1), 0.25)
    X[5] = np.nan

    def loss(p):
        return -observed_log_likelihood(X, p[:4], np.outer(p[4:8], p[4:8]) + np.diag(np.exp(p[8:])))

    direct = optimize.minimize(loss, np.r_[np.zeros(4), np.ones(4), np.zeros(4)])
    fit = FactorAnalysis(1).fit(X)
    assert fit.loglike_[-1] == pytest.approx(-direct.fun, abs=1e-6)
    assert fit.score_samples(X).sum() == pytest.approx(-direct.fun, abs=1e-6)
    assert_allclose(fit.noise_variance_, np.exp(direct.x[8:]), atol=1e-3)


def test_with_holes_a_heywood_case_is_reached():
    X = with_holes(exactly([[1, 0.8, 0.7], [0.8, 1, 0.4], [0.7, 0.4, 1]], 500), 0.1)
    with pytest.warns(ConvergenceWarning, match="Heywood"):
        fit = FactorAnalysis(1).fit(X)
    assert fit.converged_
    assert fit.uniquenesses_[0] < 1e-4


@pytest.mark.parametrize("rotation", [None, "promax"])
def test_scores_and_fills_follow_their_formulas(rotation):
    X = with_holes(factor_rows(300, 9, 2), 0.2)
    fit = FactorAnalysis(2, rotation=rotation).fit(X)
    L, phi, covariance = fit.components_, fit.factor_correlations_, fit.get_covariance()
    regression, filled = fit.transform(X), fit.impute(X)
    bartlett = fit.set_params(scores="bartlett").transform(X)
    for i, x in enumerate(X[:20] - fit.mean_):
        seen = ~np.isnan(x)
        solved = np.linalg.solve(covariance[np.ix_(seen, seen)], x[seen])
        assert_allclose(regression[i], phi @ L[:, seen] @ solved)
        assert_allclose(filled[i], fit.mean_ + covariance[:, seen] @ solved)
        roots = np.sqrt(fit.noise_variance_[seen])
        least_squares = np.linalg.lstsq((L[:, seen] / roots).T, x[seen] / roots, rcond=None)[0]
        assert_allclose(bartlett[i], least_squares)
    assert_allclose(fit.inverse_transform(regression)[np.isnan(X)], filled[np.isnan(X)])


def test_samples_have_the_models_moments():
    fit = FactorAnalysis(2, rotation="oblimin").fit(factor_rows(300, 7, 2) + 5)
    drawn = fit.sample(200_000)
    assert_allclose(drawn.mean(axis=0), fit.mean_, atol=0.02)
    assert_allclose(np.cov(drawn.T), fit.get_covariance(), atol=0.05)
    assert not np.array_equal(fit.sample(3), fit.sample(3, random_state=1))


def test_a_covariance_gives_the_fit_of_its_rows():
    frame = pd.DataFrame(factor_rows(300, 7, 2) + 1).add_prefix("q")
    rows = FactorAnalysis(2).fit(frame)
    matrix = FactorAnalysis(2).fit_covariance(frame.cov(ddof=0), 300, mean=frame.mean())
    assert_allclose(matrix.transform(frame), rows.transform(frame), atol=1e-9)
    reports = FactorAnalysis(2).fit_covariance(frame.corr(), 300).summary(), rows.summary()
    assert repr(reports[0]).splitlines()[1:] == repr(reports[1]).splitlines()[1:]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((3, 2)), "square"),
        ([[1, 0.5], [0, 1]], r"not symmetric: \[0, 1\]"),
        ([[1, 0], [0, -1]], "variance -1 in column 1"),
        ([[1, 0.9, 0], [0.9, 1, 0.9], [0, 0.9, 1]], "not positive semi-definite"),
        ([[1, np.nan], [np.nan, 1]], "NaN"),
    ],
)
def test_a_bad_covariance_is_named(matrix, message):
    with pytest.raises(ValueError, match=message):
        FactorAnalysis(1).fit_covariance(matrix, 100)


@may_not_converge
@given(
    seed=st.integers(0, 10_000),
    n=st.integers(8, 200),
    d=st.integers(2, 14),
    k=st.integers(1, 4),
    solver=st.sampled_from(SOLVERS),
    holes=st.sampled_from([0, 0, 0.15]),
)
def test_the_likelihood_never_falls_and_is_that_of_the_result(seed, n, d, k, solver, holes):
    X = with_holes(factor_rows(n, d, 2, seed), holes)
    fit = FactorAnalysis(min(k, d), solver=solver, max_iter=60).fit(X)
    assert np.diff(fit.history_).min(initial=0) > -1e-5
    assert fit.history_[-1] == pytest.approx(fit.score(X), abs=1e-4)
