"""Symmetric eigenproblems."""

import numpy as np

from ..._core.types import Array


def floor_eigenvalues(matrices: Array, floor: float) -> Array:
    """A symmetric matrix, or each of a stack, with the eigenvalues below `floor` raised to it."""
    matrices = matrices.astype(np.float64)
    try:
        # The least eigenvalues keep their digits in this inverse, however the columns are scaled.
        roots = np.linalg.inv(np.linalg.cholesky(matrices + floor * np.eye(matrices.shape[-1])))
        values, vectors = np.linalg.eigh(roots.swapaxes(-1, -2) @ roots)
        shortfalls = 2 * floor - 1 / np.maximum(values, np.finfo(np.float64).tiny)
    except np.linalg.LinAlgError:
        values, vectors = np.linalg.eigh(matrices)
        shortfalls = floor - values
    lifts = vectors * np.sqrt(np.maximum(shortfalls, 0))[..., None, :]
    return matrices + lifts @ lifts.swapaxes(-1, -2)
