"""BayesianGaussianMixture, against scikit-learn and closed forms."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.special import logsumexp, multigammaln
from scipy.stats import multivariate_t
from sklearn.mixture import BayesianGaussianMixture as Peer

from latentx import BayesianGaussianMixture
from support import COVARIANCE_TYPES, STARTS, as_matrices, blobs, may_not_converge, with_holes

each_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)


def assert_same_fit(X, **options):
    ours, theirs = (cls(**options).fit(X) for cls in (BayesianGaussianMixture, Peer))
    for name in {name for name in vars(theirs) if name.endswith("_")} - {
        "lower_bound_",
        "lower_bounds_",
    }:
        assert_allclose(
            getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-6, err_msg=name
        )
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)


def test_every_parameter_and_method_is_there():
    ours, theirs = (inspect.signature(cls).parameters for cls in (BayesianGaussianMixture, Peer))
    assert [name for name in theirs if ours[name].default != theirs[name].default] == ["reg_covar"]
    assert {name for name in dir(Peer) if name[0] != "_"} <= set(dir(BayesianGaussianMixture))


@each_type
@pytest.mark.parametrize("weights", ["dirichlet_process", "dirichlet_distribution"])
@pytest.mark.parametrize("start", STARTS)
@may_not_converge
def test_the_same_seed_gives_scikit_learns_fit(kind, weights, start):
    # From a start other than k-means, a tied fit leaves twin components, and ours goes on.
    start = "kmeans" if kind == "tied" else start
    options = {
        "covariance_type": kind,
        "weight_concentration_prior_type": weights,
        "init_params": start,
    }
    assert_same_fit(blobs(500, 3, 3), n_components=4, max_iter=300, random_state=1, **options)


@each_type
def test_given_priors_give_scikit_learns_fit(kind):
    scale = {"diag": [1.0, 2.0], "spherical": 1.5}.get(kind, [[2.0, 0.5], [0.5, 1.0]])
    assert_same_fit(
        blobs(200, 2, 3),
        n_components=3,
        covariance_type=kind,
        n_init=3,
        max_iter=500,
        weight_concentration_prior=4.0,
        mean_precision_prior=0.2,
        mean_prior=[1.0, -1.0],
        degrees_of_freedom_prior=6.0,
        covariance_prior=scale,
        random_state=0,
    )


@pytest.mark.parametrize("weights", ["dirichlet_process", "dirichlet_distribution"])
@each_type
def test_the_density_and_the_bound_are_normalised(kind, weights, each_backend):
    mixture = BayesianGaussianMixture(
        covariance_type=kind,
        weight_concentration_prior_type=weights,
        mean_prior=[0],
        mean_precision_prior=1,
        degrees_of_freedom_prior=1,
        covariance_prior={"diag": [1], "spherical": 1}.get(kind, [[1]]),
    ).fit([[-1], [0], [1]])
    assert mixture.score([[0]]) == pytest.approx(-0.948560, abs=1e-6)
    assert mixture.lower_bound_ == pytest.approx(-5.179832, abs=1e-6)
    assert quad(lambda x: np.exp(mixture.score([[x]])), -np.inf, np.inf)[0] == pytest.approx(1)


def log_evidence(X, mean, scale, degrees):
    """Of rows from one Gaussian under a normal-Wishart prior of mean precision 1."""
    (n, d), shift = X.shape, X.mean(axis=0) - mean
    posterior = scale + n * np.cov(X.T, bias=True) + n / (n + 1) * np.outer(shift, shift)
    gammas = multigammaln((degrees + n) / 2, d) - multigammaln(degrees / 2, d)
    logs = degrees * np.linalg.slogdet(scale)[1] - (degrees + n) * np.linalg.slogdet(posterior)[1]
    return gammas + (logs - n * d * np.log(np.pi) - d * np.log(n + 1)) / 2


def test_with_known_labels_the_bound_is_the_log_evidence():
    X, labels = blobs(7, 2, 1), np.array([0, 0, 1, 0, 1, 1, 1])
    options = {
        "weight_concentration_prior": 1.0,
        "mean_prior": [0, 0],
        "covariance_prior": np.eye(2),
        "reg_covar": 0,
    }
    mixture = BayesianGaussianMixture(
        2, weight_concentration_prior_type="dirichlet_distribution", **options
    ).fit(X, labels=labels)
    of_labels = np.log(6 * 24 / 40320)  # 3! 4! / 8!
    expected = of_labels + sum(log_evidence(X[labels == k], 0, np.eye(2), 2) for k in (0, 1))
    assert mixture.lower_bound_ == pytest.approx(expected)


@each_type
def test_the_predictive_density_is_a_mixture_of_students_t(kind):
    X = blobs(60, 3, 2)
    fit = BayesianGaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    nu, beta = np.broadcast_to(fit.degrees_of_freedom_, 2), fit.mean_precision_
    scales = ((1 + beta) / beta * nu / (nu - 2))[:, None, None] * as_matrices(
        kind, fit.covariances_, 2, 3
    )
    for x in with_holes(3 * X[:10], 0.2):
        o = ~np.isnan(x)
        logs = [
            multivariate_t.logpdf(x[o], fit.means_[k, o], scales[k][np.ix_(o, o)], nu[k] - 2)
            for k in (0, 1)
        ]
        assert fit.score([x]) == pytest.approx(logsumexp(logs, b=fit.weights_))


@each_type
def test_the_defaults_follow_the_units(kind):
    X = blobs(200, 2, 2, spread=6)
    one, other = (
        BayesianGaussianMixture(2, covariance_type=kind, random_state=0).fit(s * X)
        for s in (1, 1e-5)
    )
    assert_allclose(
        other.score_samples(1e-5 * X) + 2 * np.log(1e-5), one.score_samples(X), atol=1e-3
    )


@each_type
@may_not_converge
def test_singular_data_gives_finite_scores(kind, rng):
    x = 1e6 * rng.normal(size=50)
    X = np.c_[x, 3 * x, x + 1, np.ones(50)]
    assert np.isfinite(
        BayesianGaussianMixture(2, covariance_type=kind, random_state=0).fit(X).score(X)
    )


@pytest.mark.parametrize("start", [*STARTS, "broad", "split"])
@each_type
def test_no_start_stops_at_the_symmetric_point(start, kind, rng):
    X = (np.repeat([-5.0, 5.0], 1000) + rng.normal(size=2000))[:, None]
    mixture = BayesianGaussianMixture(
        2, covariance_type=kind, init_params=start, max_iter=5000, random_state=0
    )
    assert_allclose(np.sort(mixture.fit(X).means_[:, 0]), [-5, 5], atol=0.15)


def test_a_large_float32_fit_converges():
    assert (
        BayesianGaussianMixture(4, random_state=0)
        .fit(blobs(50_000, 8, 4).astype(np.float32))
        .converged_
    )


def test_the_predictive_density_tends_to_the_gaussians(each_backend):
    X = blobs(100, 4, 2)
    fit = BayesianGaussianMixture(2, max_iter=0, random_state=0).fit(X, sample_weight=1e15)
    assert fit.score(X) == pytest.approx(fit.marginal(range(4)).score(X), abs=1e-9)
