"""Greedy k-means++."""

import numpy as np

from ..._core.types import Array, Table
from ..core.rows import weights_of
from .kmeans_distances import dense_rows, squared_distances


def kmeans_seed(
    X: Table, sample_weight: Array | None, n_clusters: int, n_trials: int, uniforms: Array
) -> Array:
    """The rows that become the first centres.

    `uniforms[0]` draws the first by weight. Each further `n_trials` draw candidates by weight ×
    squared distance to the nearest centre, and the one that leaves the least inertia is kept.
    """
    weights = weights_of(X, sample_weight)
    cumulative = np.cumsum(weights)
    chosen = np.full(n_clusters, np.searchsorted(cumulative, uniforms[0] * cumulative[-1], "right"))
    closest = squared_distances(X, dense_rows(X, chosen[:1]))[:, 0]
    for k, draws in enumerate(uniforms[1:].reshape(-1, n_trials), start=1):
        cumulative = np.cumsum(weights * closest)
        if cumulative[-1] == 0:
            break
        candidates = np.searchsorted(cumulative, np.maximum(draws * cumulative[-1], 5e-324))
        trials = np.minimum(closest[:, None], squared_distances(X, dense_rows(X, candidates)))
        inertias = weights @ trials
        best = np.argmax(inertias <= inertias.min() * (1 + 1e-13))
        chosen[k], closest = candidates[best], trials[:, best]
    return chosen.astype(np.int64)
