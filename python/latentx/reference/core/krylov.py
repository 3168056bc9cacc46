"""Leading eigenpairs. The twins solve exactly, and so need no start and no tolerance."""

import numpy as np

from ..._core.types import Array
from .passes import weighted
from .rows import require_finite


def leading_eigenpairs(
    matrix: Array, scales: Array, k: int, start: Array, tolerance: float
) -> tuple[Array, Array]:
    """The k greatest eigenvalues of D matrix D, with D = diag(scales), and their vectors as rows.

    The first of each vector's largest entries is positive.
    """
    values, vectors = np.linalg.eigh(require_finite(scales[:, None] * matrix * scales))
    return values[::-1][:k].copy(), _signed(vectors.T[::-1][:k])


def leading_axes(
    X: Array,
    center: Array | None,
    sample_weight: Array | None,
    scales: Array,
    k: int,
    start: Array,
    tolerance: float,
) -> tuple[Array, Array]:
    """`leading_eigenpairs` of Σ w (x − center)(x − center)ᵀ."""
    rows = weighted(X, center, sample_weight)
    if k <= len(rows) < rows.shape[1]:
        _, lengths, vectors = np.linalg.svd(rows * scales, full_matrices=False)
        return np.square(lengths[:k]), _signed(vectors[:k])
    return leading_eigenpairs(rows.T @ rows, scales, k, start, tolerance)


def _signed(vectors: Array) -> Array:
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return vectors * np.sign(vectors[np.arange(len(vectors)), first])[:, None]
