"""Symmetric eigenproblems."""

import numpy as np

from ..._core.types import Array


def floor_eigenvalues(matrices: Array, floor: float) -> Array:
    """A symmetric matrix, or each of a stack, with the eigenvalues below `floor` raised to it."""
    values, vectors = np.linalg.eigh(matrices.astype(np.float64))
    lifts = vectors * np.sqrt(np.maximum(floor - values, 0))[..., None, :]
    return matrices + lifts @ lifts.swapaxes(-1, -2)
