"""PPCA's closed form, its solvers and its EM."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning

from latentx import PPCA
from support import factor_rows, with_holes


@pytest.mark.parametrize("solver", ["auto", "full", "truncated"])
@pytest.mark.parametrize(("n", "d", "k"), [(300, 7, 2), (50, 400, 3), (700, 500, 6)])
def test_the_closed_form_is_that_of_the_principal_components(n, d, k, solver):
    X = 1e-6 * factor_rows(n, d, 3) + 1
    fit, pca = PPCA(k, solver=solver).fit(X), PCA(svd_solver="full").fit(X)
    values = pca.explained_variance_ * (1 - 1 / n)
    noise = values[k:].sum() / (d - k)
    assert fit.noise_variance_ == pytest.approx(noise, rel=1e-8)
    assert_allclose(fit.explained_variance_ratio_, pca.explained_variance_ratio_[:k])
    assert_allclose(
        fit.components_, pca.components_[:k] * np.sqrt(values[:k, None] - noise), atol=1e-11
    )
    normal = stats.multivariate_normal(fit.mean_, fit.get_covariance())
    assert_allclose(fit.score_samples(X), normal.logpdf(X))
    assert fit.history_[-1] == pytest.approx(fit.score(X))


def test_with_holes_the_fit_is_the_direct_maximum(each_backend):
    X = with_holes(factor_rows(80, 4, 1), 0.25)

    def loss(p):
        covariance = np.outer(p[4:8], p[4:8]) + np.exp(p[8]) * np.eye(4)
        seen = ~np.isnan(X)
        matrices = np.where(seen[:, None] & seen[..., None], covariance, np.eye(4))
        residuals = np.nan_to_num(X - p[:4])[..., None]
        distances = (residuals * np.linalg.solve(matrices, residuals)).sum()
        return (
            distances + np.linalg.slogdet(matrices)[1].sum() + seen.sum() * np.log(2 * np.pi)
        ) / 2

    direct = optimize.minimize(loss, np.r_[np.zeros(4), np.ones(4), 0])
    assert 80 * PPCA(1).fit(X).score(X) == pytest.approx(-direct.fun, abs=1e-5)


@pytest.mark.parametrize(("n", "d", "holes"), [(500, 30, 0.5), (60, 600, 0.6)])
def test_a_matrix_of_low_rank_is_completed(n, d, holes, rng):
    X = rng.normal(size=(n, 3)) @ rng.normal(size=(3, d)) + 1e-3 * rng.normal(size=(n, d))
    fit = PPCA(3).fit(holed := with_holes(X, holes))
    assert fit.n_iter_ < 100
    assert np.sqrt(np.mean(np.square(fit.impute(holed) - X))) < 2e-3
    assert np.sqrt(np.mean(np.square(fit.inverse_transform(fit.transform(holed)) - X))) < 2e-3
    assert_allclose(np.triu(fit.components_ @ fit.components_.T, 1), 0, atol=1e-8)


@pytest.mark.parametrize("holes", [0, 0.1])
def test_all_the_components_give_the_free_gaussian(holes):
    X = factor_rows(4000, 5, 2)
    fit = PPCA().fit(with_holes(X, holes))
    assert_allclose(fit.get_covariance(), np.cov(X.T, bias=True), atol=0.06 if holes else 1e-12)


def test_weights_are_copies(rng):
    X, counts = factor_rows(60, 100, 2), rng.integers(0, 4, 60)
    weighted, repeated = PPCA(2).fit(X, sample_weight=counts), PPCA(2).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.components_, repeated.components_, atol=1e-6)
    assert weighted.bic(X, sample_weight=counts) == pytest.approx(
        repeated.bic(X.repeat(counts, axis=0))
    )


def test_bic_finds_the_planted_number():
    X = np.random.default_rng(1).normal(size=(500, 13)) @ np.r_[factor_rows(3, 10, 3), np.eye(10)]
    assert np.argmin([PPCA(k).fit(X).bic(X) for k in range(8)]) == 3


@pytest.mark.parametrize(
    "X", [np.tile(factor_rows(50, 2, 1), 3), factor_rows(3, 99, 1), np.ones((9, 4))]
)
def test_components_that_leave_no_noise_are_reported(X):
    with pytest.warns(ConvergenceWarning, match="leave no noise"):
        fit = PPCA(3).fit(X)
    assert np.isfinite(fit.score(X))
    assert_allclose(fit.inverse_transform(fit.transform(X)), X, atol=1e-6)
