"""The passes of Lloyd's algorithm, and those that use its result."""

import numpy as np
from scipy import sparse

from ..._core.types import Array, Table, Tally
from ..core.rows import require_finite, weights_of
from .kmeans_distances import squared_distances


def kmeans_predict(X: Table, centers: Array) -> Array:
    """The nearest centre of each row; of equally near ones, the first."""
    return squared_distances(X, centers).argmin(axis=1).astype(np.int32)


def kmeans_inertia(X: Table, sample_weight: Array | None, centers: Array) -> float:
    """Σ w |x − c|², with c the nearest centre."""
    return float(weights_of(X, sample_weight) @ squared_distances(X, centers).min(axis=1))


def kmeans_distances(X: Table, centers: Array) -> Array:
    """Euclidean distances, of shape (n, K)."""
    with np.errstate(over="ignore"):
        return require_finite(np.sqrt(squared_distances(X, centers)).astype(X.dtype))


def kmeans_totals(X: Table, sample_weight: Array | None, centers: Array, labels: Array) -> Tally:
    """The rows of positive weight, Σ w |x − c|², and each cluster's Σ w and Σ w (x − c)."""
    weights, centers = weights_of(X, sample_weight), np.asarray(centers, np.float64)
    shares = sparse.csr_array(
        (weights, (labels, np.arange(len(labels)))), (len(centers), len(labels))
    )
    masses = shares.sum(axis=1)
    if sparse.issparse(X):
        residuals = (shares @ X).toarray() - masses[:, None] * centers
    else:
        residuals = shares @ (X - centers[labels])
    inertia = float(weights @ _to_own_center(X, centers, labels))
    return int(np.count_nonzero(weights)), inertia, masses, residuals


def kmeans_assign(
    X: Table,
    sample_weight: Array | None,
    centers: Array,
    labels: Array,
    margins: Array | None,
    drifts: Array,
) -> Tally:
    """Set `labels` to the nearest centres, and return the changes that this makes to the totals.

    A label of −1 is no cluster. `margins` and `drifts` only let the native kernel skip rows.
    """
    nearest, weights = kmeans_predict(X, centers), weights_of(X, sample_weight)
    joined = np.flatnonzero(nearest != labels)
    left = joined[labels[joined] >= 0]
    n_rows, inertia, masses, residuals = kmeans_totals(
        X[joined], weights[joined], centers, nearest[joined]
    )
    lost = kmeans_totals(X[left], weights[left], centers, labels[left])
    labels[:] = nearest
    return n_rows, inertia - lost[1], masses - lost[2], residuals - lost[3]


def kmeans_update(
    centers: Array, masses: Array, residuals: Array
) -> tuple[Array, Array, float, float]:
    """c + Σ w (x − c) / Σ w; how far each moved; the total squared shift; the fall in inertia."""
    moved = centers + residuals / np.where(masses > 0, masses, np.inf)[:, None]
    shifts = np.square(moved - centers).sum(axis=1)
    return moved, np.sqrt(shifts), float(shifts.sum()), float(masses @ shifts)


def kmeans_farthest(
    X: Table, sample_weight: Array | None, centers: Array, labels: Array, count: int
) -> Array:
    """Up to `count` rows of positive weight that lie apart from their centres, farthest first."""
    distances = _to_own_center(X, centers, labels)
    rounding = 1e-28 * np.square(centers).sum(axis=1)[labels]
    apart = np.flatnonzero((weights_of(X, sample_weight) > 0) & (distances > rounding))
    return apart[np.argsort(-distances[apart], kind="stable")[:count]].astype(np.int64)


def _to_own_center(X: Table, centers: Array, labels: Array) -> Array:
    if sparse.issparse(X):
        return squared_distances(X, centers)[np.arange(len(labels)), labels]
    residuals = X - centers[labels]
    return np.einsum("ij,ij->i", residuals, residuals)
