"""The hard cases, and sizes at which the card's short cuts could show."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

import latentx
from latentx import BernoulliMixture, GaussianMixture, KernelDensity, KMeans
from support import COVARIANCE_TYPES, blobs, may_not_converge, with_holes


@pytest.fixture(autouse=True)
def cuda(cupy):
    with latentx.backend("cuda"):
        yield


def on_cpu(call, X, backend="native"):
    with latentx.backend(backend):
        return call(X)


@may_not_converge
@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize(("n", "d", "k"), [(3_000_000, 2, 5), (700_000, 16, 20), (50_000, 200, 3)])
def test_float32_keeps_its_accuracy(n, d, k, kind):
    X = blobs(n, d, k, 3 / d**0.5).astype(np.float32)
    step = GaussianMixture(k, covariance_type=kind, max_iter=1, warm_start=True, random_state=0)
    ours = on_cpu(clone(step).fit, X[:10_000])
    exact = on_cpu(clone(step).fit, X[:10_000])
    assert_allclose(ours.score_samples(X), on_cpu(exact.score_samples, X.astype(float)), rtol=2e-6)
    ours.fit(X), on_cpu(exact.fit, X.astype(float))
    for name in ("weights_", "means_", "covariances_"):
        wanted = getattr(exact, name)
        assert_allclose(getattr(ours, name), wanted, rtol=0, atol=2e-6 * np.abs(wanted).max())


@pytest.mark.parametrize("d", [2, 20])
@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize(("dtype", "gap"), [(np.float32, 1e5), (np.float64, 1e11)])
def test_clusters_far_apart_and_a_start_far_from_both(rng, dtype, gap, kind, d):
    X = (rng.normal(size=(2, 500, d)) + np.reshape([0, gap], (2, 1, 1))).astype(dtype)
    start = [np.full(d, -gap / 9), np.full(d, gap * 1.1)]
    fit = GaussianMixture(2, covariance_type=kind, means_init=start, init_params="k-means++")
    ours, theirs = fit.fit(X.reshape(-1, d)), on_cpu(clone(fit).fit, X.reshape(-1, d), "reference")
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-4)
    assert_allclose(
        ours.score_samples(X[0]), on_cpu(ours.score_samples, X[0], "reference"), rtol=1e-5
    )


@may_not_converge
@pytest.mark.parametrize("kind", ["full", "diag"])
def test_many_rows_with_holes(kind):
    X = with_holes(blobs(100_000, 20, 6, 1.0), 0.1)
    fit = GaussianMixture(6, covariance_type=kind, init_params="broad", max_iter=2, random_state=0)
    assert_allclose(fit.fit(X).covariances_, on_cpu(clone(fit).fit, X).covariances_, atol=1e-10)


def test_singular_covariances(rng):
    x = 1e6 * rng.normal(size=50)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        mixture = GaussianMixture(2, random_state=0).fit(X := np.c_[x, 3 * x, x + 1])
    assert np.isfinite(mixture.score_samples(X)).all()


@may_not_converge
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("n", "d", "k"), [(200_000, 2, 30), (100_000, 70, 300)])
def test_skipped_rows_change_no_label(n, d, k, dtype):
    X = (blobs(n, d, 10, 0.5) + 1000).astype(dtype)
    fit = KMeans(k, max_iter=25, tol=0, random_state=0).fit(X)
    assert_array_equal(fit.labels_, cdist(X, fit.cluster_centers_, "sqeuclidean").argmin(axis=1))
    if dtype == np.float64:
        assert_allclose(fit.history_, on_cpu(clone(fit).fit, X).history_, rtol=1e-10)


@pytest.mark.parametrize("scale", [1e-120, 1, 1e120])
def test_near_ties_are_settled_exactly(rng, scale):
    centers = scale * np.array([[0, 0], [2, 0], [2, 0], [1e6, 1e6]])
    X = scale * np.c_[1 + 1e-11 * rng.normal(size=999), rng.normal(size=999)]
    quantiser = KMeans(4, random_state=0).fit(X)
    quantiser.cluster_centers_ = centers
    assert_array_equal(quantiser.predict(X), X[:, 0] > scale)


def test_weights_are_copies():
    X, weights = np.c_[[0, 2, 10, 12, 900.0]], [1, 3, 1, 1, 0]
    fit = KMeans(2, random_state=0).fit(X, sample_weight=weights)
    assert_allclose([*sorted(fit.cluster_centers_[:, 0]), fit.inertia_], [1.5, 11, 5])
    assert_allclose(GaussianMixture().fit(X, sample_weight=weights).means_, [[14 / 3]])


def test_more_clusters_than_distinct_points():
    with pytest.warns(ConvergenceWarning, match="distinct"):
        fit = KMeans(5, random_state=0).fit(np.tile([[0.1], [0.7], [1.3]], (20, 1)))
    assert fit.inertia_ < 1e-25
    assert len(set(fit.labels_)) == 3


def test_long_products_do_not_underflow():
    mixture = BernoulliMixture.from_parameters([0.3, 0.7], np.full((2, 2000), 0.5))
    row = np.tile([[1.0, 0.0]], 1000)
    assert_allclose(mixture.score_samples(row), -1386.294361)
    assert_allclose(mixture.predict_proba(row), [[0.3, 0.7]])


@may_not_converge
def test_many_binary_rows(rng):
    X = rng.random((300_000, 90)) < rng.random((12, 90))[rng.integers(12, size=300_000)]
    fit = BernoulliMixture(12, n_init=3, max_iter=5, random_state=0)
    assert_allclose(fit.fit(X).means_, on_cpu(clone(fit).fit, X).means_, rtol=1e-9)


def test_the_tails_of_a_kernel_density(rng):
    assert_allclose(KernelDensity(bandwidth=0.1).fit([[0]]).score_samples([[50]]), -124998.616353)
    density, X = (
        KernelDensity(bandwidth=0.1).fit(rng.normal(size=(50_000, 2))),
        rng.normal(size=(500, 2)),
    )
    assert_allclose(density.score_samples(6 * X), on_cpu(density.score_samples, 6 * X), rtol=1e-12)


def test_known_answers(read_csv):
    X = read_csv("faithful").to_numpy()
    for kind, expected in zip(
        COVARIANCE_TYPES, [-1130.264, -1140.187, -1147.806, -1709.529], strict=True
    ):
        mixture = GaussianMixture(2, covariance_type=kind, tol=1e-9, random_state=0).fit(X)
        assert len(X) * mixture.score(X) == pytest.approx(expected, abs=1e-3)
