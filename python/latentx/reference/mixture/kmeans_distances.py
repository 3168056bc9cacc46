"""Squared distances between rows and centres."""

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

from ..._core.types import Array, Table
from ..core.rows import require_finite


def squared_distances(X: Table, centers: Array) -> Array:
    """|x − c|² for every row and centre, of shape (n, K)."""
    centers = np.asarray(centers, np.float64)
    with np.errstate(invalid="ignore", over="ignore"):
        if sparse.issparse(X):
            rows, points = sparse.csr_array(X, dtype=np.float64), centers
            norms = rows.multiply(rows).sum(axis=1)
        else:
            origin = np.median(centers, axis=0)
            rows, points = X - origin, centers - origin
            norms = np.einsum("ij,ij->i", rows, rows)
        distances = rows @ (-2 * points.T)
        distances += np.square(points).sum(axis=1)
        distances += require_finite(norms)[:, None]
    # |x|² − 2 x·c + |c|² cancels near a centre, so those rows are measured directly.
    near = np.flatnonzero(distances.min(axis=1) < 1e-6 * norms)
    for part in np.array_split(near, 1 + len(near) * X.shape[1] // 2**22):
        distances[part] = cdist(dense_rows(X, part), centers, "sqeuclidean")
    return distances


def dense_rows(X: Table, rows: Array) -> Array:
    return X[rows].toarray() if sparse.issparse(X) else X[rows]
