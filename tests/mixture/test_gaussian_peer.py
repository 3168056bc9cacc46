"""GaussianMixture against scikit-learn, SciPy and mclust."""

import inspect

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp
from scipy.stats import kstest, multivariate_normal
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture as Peer

from latentx import GaussianMixture
from support import COVARIANCE_TYPES, STARTS, as_matrices, blobs, fitted_state, may_not_converge

each_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)
PARAMETERS = ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]


def assert_same_fit(ours, theirs, X):
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, theirs.converged_)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    for name in PARAMETERS:
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-6, atol=1e-6)
    for method in ["predict_proba", "score_samples", "score", "aic", "bic"]:
        assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), rtol=1e-6, atol=1e-6)


def test_every_parameter_method_and_attribute_is_there():
    ours, theirs = (inspect.signature(cls).parameters for cls in (GaussianMixture, Peer))
    assert [name for name in ours if name in theirs] == list(theirs)
    assert [name for name in theirs if ours[name].default != theirs[name].default] == ["reg_covar"]
    X = blobs(50, 2, 2)
    public = {name for name in dir(Peer().fit(X)) if not name.startswith("_")}
    assert public <= set(dir(GaussianMixture().fit(X)))


@each_type
@pytest.mark.parametrize("shape", [(500, 1, 3), (1001, 5, 4), (3001, 20, 5)])
@pytest.mark.parametrize("seed", range(3))
def test_the_default_fit_is_that_of_scikit_learn(kind, shape, seed):
    X = 2 * blobs(*shape, spread=1.5, seed=seed)
    options = {"covariance_type": kind, "random_state": seed}
    assert_same_fit(*(cls(shape[2], **options).fit(X) for cls in (GaussianMixture, Peer)), X)


@each_type
def test_the_restart_that_is_kept_is_that_of_scikit_learn(kind, rng):
    X = 9 * rng.random((500, 4))
    options = {"covariance_type": kind, "random_state": 0, "n_init": 5}
    assert_same_fit(*(cls(5, **options).fit(X) for cls in (GaussianMixture, Peer)), X)


@may_not_converge
@each_type
@pytest.mark.parametrize("start", STARTS)
def test_every_start_is_that_of_scikit_learn(kind, start):
    X = load_iris().data
    options = {"init_params": start, "reg_covar": 1e-4, "tol": 0, "max_iter": 7, "random_state": 1}
    ours, theirs = (
        cls(3, covariance_type=kind, **options).fit(X) for cls in (GaussianMixture, Peer)
    )
    if kind == "tied" and start in ("k-means++", "random_from_data"):
        # scikit-learn starts from the data's second moments about the origin, and stalls.
        assert ours.score(X) > theirs.score(X) + 0.1
    else:
        assert_same_fit(ours, theirs, X)


@each_type
@pytest.mark.parametrize("given", ["w", "m", "p", "wm", "mp", "wmp"])
def test_supplied_parts_of_the_start(kind, given):
    X = blobs(400, 3, 3)
    known = Peer(3, covariance_type=kind, random_state=5).fit(X[:60])
    parts = {"w": "weights", "m": "means", "p": "precisions"}
    options = {f"{parts[part]}_init": getattr(known, f"{parts[part]}_") for part in given}
    options.update(covariance_type=kind, reg_covar=1e-3, random_state=0)
    assert_same_fit(GaussianMixture(3, **options).fit(X), Peer(3, **options).fit(X), X)


@may_not_converge
@each_type
def test_warm_starts(kind):
    X = blobs(400, 3, 3, spread=1)
    options = {"covariance_type": kind, "max_iter": 2, "warm_start": True, "reg_covar": 1e-6}
    ours, theirs = (cls(3, random_state=0, **options) for cls in (GaussianMixture, Peer))
    for _ in range(12):
        assert_same_fit(ours.fit(X), theirs.fit(X), X)


@each_type
def test_a_mixture_built_from_the_attributes_of_scikit_learn(kind):
    X = blobs(200, 3, 2)
    theirs = Peer(2, covariance_type=kind, random_state=0).fit(X)
    ours = GaussianMixture(2, covariance_type=kind)
    vars(ours).update(fitted_state(theirs))
    assert_same_fit(ours, theirs, X)


@each_type
def test_densities_are_those_of_scipy_even_far_away(kind, each_backend):
    X = blobs(300, 4, 3)
    fitted = GaussianMixture(3, covariance_type=kind, random_state=0).fit(X)
    rows = np.r_[X, 1e4 * X[:5]]
    parts = zip(fitted.means_, as_matrices(kind, fitted.covariances_, 3, 4), strict=True)
    joint = np.log(fitted.weights_) + np.transpose(
        [multivariate_normal(*p).logpdf(rows) for p in parts]
    )
    assert_allclose(fitted.score_samples(rows), logsumexp(joint, axis=1), rtol=1e-11)


@each_type
@pytest.mark.parametrize("d", [2, 11])
def test_samples_follow_the_fitted_law(kind, d):
    fitted = GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs(600, d, 3))
    X, labels = fitted.sample(60_000)
    assert_allclose(np.bincount(labels) / len(X), fitted.weights_, atol=0.01)
    for k, covariance in enumerate(as_matrices(kind, fitted.covariances_, 3, d)):
        white = np.linalg.solve(
            np.linalg.cholesky(covariance), (X[labels == k] - fitted.means_[k]).T
        )
        assert_allclose(np.cov(white), np.eye(d), atol=0.05)
        assert kstest(white.ravel(), "norm").pvalue > 1e-4


@pytest.mark.parametrize(
    ("kind", "log_likelihood"),
    [("full", -1130.264), ("tied", -1140.187), ("diag", -1147.806), ("spherical", -1709.529)],
)
def test_old_faithful(read_csv, kind, log_likelihood):
    X = read_csv("faithful")[["eruptions", "waiting"]]
    default = GaussianMixture(2, covariance_type=kind, random_state=0)
    assert default.fit(X).score(X) == pytest.approx(log_likelihood / len(X), abs=1e-3)
    converged = default.set_params(tol=1e-12, reg_covar=0, max_iter=1000).fit(X)
    assert converged.score(X) * len(X) == pytest.approx(log_likelihood, abs=5e-4)
    if kind == "full":
        order = np.argsort(-converged.weights_)
        assert_allclose(converged.weights_[order], [0.6441, 0.3559], atol=5e-5)
        assert_allclose(converged.means_[order, 0], [4.2897, 2.0364], atol=5e-5)
        assert_allclose(converged.means_[order, 1], [79.968, 54.479], atol=5e-4)


def test_old_faithful_has_three_tied_components_by_bic(read_csv):
    X = read_csv("faithful")[["eruptions", "waiting"]]
    options = {"tol": 1e-9, "max_iter": 10_000, "n_init": 3, "reg_covar": 0, "random_state": 0}
    fits = [
        GaussianMixture(k, covariance_type=kind, **options).fit(X)
        for k in range(1, 5)
        for kind in COVARIANCE_TYPES
    ]
    best = min(fits, key=lambda fitted: fitted.bic(X))
    assert (best.n_components, best.covariance_type) == (3, "tied")
    assert best.score(X) * len(X) == pytest.approx(-1126.316, abs=5e-4)
    assert best.bic(X) == pytest.approx(2314.296, abs=5e-4)
