"""The cures for collapse and for poor starts of a Gaussian mixture."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import wishart

from latentx import GaussianMixture
from support import COVARIANCE_TYPES, as_matrices, blobs

each_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def cloud_with_copies():
    return np.r_[blobs(100, 2, 1), np.full((10, 2), 20.0)]


@each_type
def test_no_eigenvalue_is_below_the_floor(kind):
    X = cloud_with_copies() * [1, 0.1]
    mixture = GaussianMixture(
        2, covariance_type=kind, min_eigenvalue=0.3, reg_covar=0, random_state=0
    ).fit(X)
    assert np.linalg.eigvalsh(as_matrices(kind, mixture.covariances_, 2, 2)).min() == pytest.approx(
        0.3
    )
    assert not mixture.collapsed_.any()


def test_the_floor_leaves_the_other_eigenvalues_and_the_axes(rng):
    X = rng.normal(size=(200, 3)) * [3, 2, 0.01] @ np.linalg.qr(rng.normal(size=(3, 3)))[0]
    values, axes = np.linalg.eigh(np.cov(X.T, bias=True))
    mixture = GaussianMixture(min_eigenvalue=0.5, reg_covar=0).fit(X)
    assert_allclose(mixture.covariances_[0], axes * np.maximum(values, 0.5) @ axes.T)


@each_type
def test_the_prior_counts_as_rows_with_its_covariance(kind):
    X = blobs(20, 2, 1)
    mixture = GaussianMixture(
        covariance_type=kind, covariance_prior=3.0, prior_strength=5, reg_covar=0
    ).fit(X)
    plain = GaussianMixture(covariance_type=kind, reg_covar=0).fit(X)
    ours, theirs = (as_matrices(kind, fit.covariances_, 1, 2)[0] for fit in (mixture, plain))
    assert_allclose(ours, (20 * theirs + 5 * 3 * np.eye(2)) / 25)


def test_the_objective_adds_the_log_of_a_wishart_density():
    X, mode = blobs(40, 2, 2), np.array([[2.0, 0.5], [0.5, 1.0]])
    mixture = GaussianMixture(2, covariance_prior=mode, prior_strength=4, random_state=0).fit(X)
    prior = wishart(4 + 2 + 1, np.linalg.inv(4 * mode))
    log_prior = sum(
        prior.logpdf(p) - prior.logpdf(np.linalg.inv(mode)) for p in mixture.precisions_
    )
    assert mixture.history_[-1] == pytest.approx(mixture.score(X) + log_prior / 40)
    assert mixture.lower_bound_ == pytest.approx(mixture.score(X))


def test_the_automatic_prior_stops_collapse_in_any_units():
    X, units = cloud_with_copies(), np.array([1e-5, 1e3])
    one, other = (
        GaussianMixture(2, covariance_prior="auto", reg_covar=0, init_params="split", tol=1e-9).fit(
            rows
        )
        for rows in (X, X * units)
    )
    assert not one.collapsed_.any()
    assert_allclose(other.covariances_, one.covariances_ * np.outer(units, units), rtol=1e-3)


def test_the_broad_start_has_the_variances_of_the_data():
    X = blobs(100, 3, 2)
    start = GaussianMixture(2, init_params="broad", max_iter=0, reg_covar=0, random_state=0).fit(X)
    assert_allclose(start.covariances_, [np.diag(X.var(axis=0))] * 2)


@each_type
def test_splitting_finds_every_cluster_of_a_grid_with_no_luck(kind, rng):
    means = 8.0 * np.indices((3, 3)).reshape(2, -1).T @ [[1, 0.2], [0, 1.3]]
    X = means.repeat(60, axis=0) + rng.normal(size=(540, 2))
    found = GaussianMixture(9, covariance_type=kind, init_params="split").fit(X).means_
    assert np.abs(found[:, None] - means).max(axis=2).min(axis=0).max() < 0.5


@pytest.mark.parametrize("start", ["broad", "split"])
@each_type
def test_no_start_stops_at_the_symmetric_point(start, kind, rng):
    X = (np.repeat([-5.0, 5.0], 1000) + rng.normal(size=2000))[:, None]
    for seed in range(5):
        mixture = GaussianMixture(
            2, covariance_type=kind, init_params=start, random_state=seed
        ).fit(X)
        assert_allclose(np.sort(mixture.means_[:, 0]), [-5, 5], atol=0.15)


def test_a_variance_is_taken_about_a_fixed_mean():
    mixture = GaussianMixture(means_init=[[0.0]], fixed="means", reg_covar=0).fit([[1.0], [3.0]])
    assert mixture.means_[0, 0] == 0
    assert mixture.covariances_[0, 0, 0] == pytest.approx(5)
    assert mixture.n_parameters_ == 1


def test_given_parameters_score_with_no_fit():
    mixture = GaussianMixture.from_parameters([1], [[0, 0]], [np.linalg.inv([[2, 1], [1, 3]])])
    assert mixture.score([[1, -1]]) == pytest.approx(-2.533158, abs=1e-6)


@pytest.mark.parametrize("column", [0, 3])
def test_the_floor_holds_when_one_column_is_far_larger(column, each_backend):
    X = blobs(300, 4, 3, spread=1) * np.where(np.arange(4) == column, 1e9, 1)
    mixture = GaussianMixture(
        3, min_eigenvalue=0.8, reg_covar=0, tol=1e-6, max_iter=1000, random_state=0
    ).fit(X)
    assert np.diff(mixture.history_).min() > -1e-12
    assert np.linalg.eigvalsh(mixture.precisions_).max() == pytest.approx(1 / 0.8)
