"""Which features each row lacks."""

import numpy as np

from ..._core.types import Array

_PRIME = 65371


def hole_patterns(X: Array) -> Array:
    """0 for a complete row, and otherwise 1 + Σ 2^j over its holes j, modulo a prime."""
    holes = np.isnan(X)
    powers = np.array([pow(2, j, _PRIME) for j in range(X.shape[1])])
    return (holes @ powers % _PRIME + holes.any(axis=1)).astype(np.uint16)
