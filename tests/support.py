"""Data and checks that several test files share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

ROOT = Path(__file__).parents[1]
COVARIANCE_TYPES = ["full", "tied", "diag", "spherical"]
STARTS = ["kmeans", "k-means++", "random", "random_from_data"]

#: For fits that are cut short, or whose components may collapse, on purpose.
may_not_converge = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(n, d, k, spread=3.0, seed=0):
    """k correlated clusters whose centres have deviation `spread`."""
    rng = np.random.default_rng(seed)
    centers = spread * rng.normal(size=(k, d))
    shapes = np.eye(d) + 0.4 * rng.normal(size=(k, d, d)) / np.sqrt(d)
    labels, X = rng.integers(k, size=n), rng.normal(size=(n, d))
    for cluster in range(k):
        X[labels == cluster] = X[labels == cluster] @ shapes[cluster] + centers[cluster]
    return X


def with_holes(X, share):
    """A copy with NaN in about that share of the cells; the first row stays whole."""
    holed = X.copy(order="K")
    holed[1:][np.random.default_rng(len(X)).random(X[1:].shape) < share] = np.nan
    return holed


def as_matrices(covariance_type, covariances, k, d):
    """Covariances of any layout as k full matrices."""
    if covariance_type in ("full", "tied"):
        return np.broadcast_to(covariances, (k, d, d))
    return np.reshape(covariances, (k, -1, 1)) * np.eye(d)


def fitted_state(estimator):
    return {name: value for name, value in vars(estimator).items() if "_" in (name[0], name[-1])}


def assert_identical(first, second):
    """Two estimators, or what they hold, agree to the last bit."""
    if hasattr(first, "get_params"):
        assert_identical(fitted_state(first), fitted_state(second))
    elif isinstance(first, dict):
        assert first.keys() == second.keys()
        for name in first:
            assert_identical(first[name], second[name])
    elif isinstance(first, (list, tuple)):
        for one, other in zip(first, second, strict=True):
            assert_identical(one, other)
    else:
        assert_array_equal(first, second, strict=True)


def run_python(code, *, prefix=(), check=True, **environment):
    """Run code in a new interpreter in which warnings are errors. A variable of None is unset."""
    merged = {**os.environ, "PYTHONPATH": str(ROOT / "tests"), **environment}
    done = subprocess.run(
        [*prefix, sys.executable, "-W", "error", "-c", textwrap.dedent(code)],
        env={name: value for name, value in merged.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def factor_rows(n, d, k, seed=0):
    """k factors, with loadings and noise deviations that are all about 1 in size."""
    rng = np.random.default_rng(seed)
    loadings = rng.choice([-1, 1], (k, d)) * rng.uniform(0.6, 1.4, (k, d))
    deviations = rng.uniform(0.5, 1, d)
    return rng.normal(size=(n, k + d)) @ np.r_[loadings, np.diag(deviations)]


def source_rows(n, k, seed=0):
    """Laplacian and uniform sources in turn, mixed; and the mixing matrix."""
    rng = np.random.default_rng(seed)
    sources = np.where(np.arange(k) % 2, rng.uniform(-2, 2, (n, k)), rng.laplace(size=(n, k)))
    mixing = 2 * np.eye(k) + rng.normal(size=(k, k)) / np.sqrt(k)
    return sources @ mixing.T, mixing


def topic_rows(n, n_words, k, length, seed=0, alpha=0.2):
    """Counts under topics that each favour words of their own; the topics; the proportions."""
    rng = np.random.default_rng(seed)
    topics = rng.gamma(2, size=(k, n_words)) * (0.01 + (np.arange(n_words) % k == np.c_[:k]))
    topics /= topics.sum(axis=1, keepdims=True)
    proportions = rng.dirichlet(np.broadcast_to(alpha, k), n)
    return rng.multinomial(length, proportions @ topics), topics, proportions


def feature_rows(n, m, k, l, noise=0.5, seed=0):  # noqa: E741
    """U W Vᵀ with noise, U, V, and the product itself."""
    rng = np.random.default_rng(seed)
    U, V = 1 * (rng.random((n, k)) < 0.4), 1 * (rng.random((m, l)) < 0.4)
    means = U @ (rng.normal(size=(k, l)) + 3 * np.eye(k, l)) @ V.T
    return means + noise * rng.normal(size=means.shape), U, V, means


def assert_frequencies(draws, exact, n_batches=40):
    """A chain's states have those probabilities, to 4.5 standard errors of batch means."""
    batches = np.array(
        [np.bincount(b, minlength=len(exact)) / len(b) for b in np.array_split(draws, n_batches)]
    )
    errors = np.maximum(
        batches.std(axis=0, ddof=1) / np.sqrt(n_batches),
        np.sqrt(exact / len(draws)) + 0.5 / len(draws),
    )
    assert (np.abs(batches.mean(axis=0) - exact) < 4.5 * errors).all()
    # Or a chain that hardly moves would pass.
    assert errors.max() < 0.01
