"""Yeo and Johnson's power transform."""

import numpy as np

from ..._core.types import Array
from ..core.rows import require_finite


def yeo_johnson(X: Array, origins: Array, scales: Array, powers: Array) -> tuple[Array, Array]:
    """z for each cell, and each row's Σ log dz/dx. NaN stays NaN, and adds nothing.

    With u = (x − origin) / scale, z = ((1 + |u|)^p − 1) / p with the sign of u, where p is the
    column's power if u >= 0 and 2 − that otherwise. Powers lie strictly between 0 and 2.
    (1 + |u|)^p stops at e²⁰⁰, so that z can be squared.
    """
    u = (X - np.asarray(origins, np.float64)) / scales
    require_finite(u[~np.isnan(u)])
    p, sizes = np.where(u < 0, 2 - powers, powers), np.log1p(np.abs(u))
    return np.sign(u) * np.expm1(np.minimum(p * sizes, 200)) / p, np.nansum(
        (p - 1) * sizes - np.log(scales), axis=1
    )
