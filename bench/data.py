"""Generated data, in the forms that people hold it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse


def clusters(n: int, d: int, k: int, apart: bool = False, dtype: str = "float64") -> np.ndarray:
    """k equally likely clusters, each with its own deviations near 1 and correlations.

    Whatever the width, two centres are about 4 deviations apart and two shapes differ about as
    much, so many rows are shared. With `apart`, centres have a deviation of 5 in every feature.
    """
    rng = np.random.default_rng(0)
    centers = rng.normal(size=(k, d)) * (5 if apart else 4 / np.sqrt(2 * d))
    labels = rng.integers(k, size=n)
    X = rng.standard_normal((n, d))
    for cluster in range(k):
        rows = labels == cluster
        shape = np.eye(d) + rng.normal(size=(d, d)) * (0.5 / d)
        X[rows] = X[rows] @ shape + centers[cluster]
    return X.astype(dtype, copy=False)


def answers(n: int, d: int, k: int, levels: int, apart: bool = False) -> np.ndarray:
    """Codes from k equally likely classes that, unless `apart`, overlap whatever the width."""
    rng = np.random.default_rng(0)
    concentration = 1.0 if apart else d / (3 * levels)
    cumulative = rng.dirichlet(np.full(levels, concentration), (k, d)).cumsum(axis=2)
    labels, X = rng.integers(k, size=n), rng.random((n, d))
    for cluster in range(k):
        X[labels == cluster] = (X[labels == cluster, :, None] > cumulative[cluster, :, :-1]).sum(
            axis=2
        )
    X[:levels] = np.arange(levels)[:, None]  # So that even a short table has every level.
    return X


def with_holes(X: np.ndarray, share: float) -> np.ndarray:
    return np.where(np.random.default_rng(2).random(X.shape) < share, np.nan, X) if share else X


def documents(n: int, d: int, k: int, length: int = 60) -> sparse.csr_array:
    """Rows of unit length, each with about `length` words from one of k long-tailed topics."""
    rng = np.random.default_rng(0)
    ranks = (d ** rng.random((n, length))).astype(int) - 1
    on_topic = rng.random((n, length)) < 0.5
    words = (ranks + on_topic * rng.integers(k, size=(n, 1)) * (d // k)) % d
    rows = np.repeat(np.arange(n, dtype=np.int32), length)
    X = sparse.csr_array((rng.random(n * length), (rows, words.ravel().astype(np.int32))), (n, d))
    X.data /= np.repeat(np.sqrt(X.multiply(X).sum(axis=1)), np.diff(X.indptr))
    return X


def held_as(X: np.ndarray, form: str) -> Any:
    if form == "frame":
        return pd.DataFrame(np.asfortranarray(X)).add_prefix("x")
    return X.astype(np.float32) if form == "float32" else X


def label(n: int, d: int, k: int) -> str:
    return f"{n}×{d} K={k}"


def factor_rows(n: int, d: int, k: int, missing: float = 0, seed: int = 0) -> np.ndarray:
    """k normal factors with normal loadings, and noise of deviations from 0.3 to 2."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    X *= rng.uniform(0.3, 2, d)
    X += rng.normal(size=(n, k)) @ rng.normal(size=(k, d))
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return X
