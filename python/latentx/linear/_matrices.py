"""Covariance matrices that the caller supplies."""

from typing import Any

import numpy as np

from .._core import settings
from .._core.algebra import eigenpairs, inverse_or_zero
from .._core.backend import kernels
from .._core.types import Array


def check_covariance(name: str, value: Any, slack: float = 1e-6) -> Array:
    """A symmetric matrix whose correlations have no eigenvalue under −slack."""
    matrix = settings.check_numbers(name, value, (None, None))
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"{name} must be square, but has shape {matrix.shape}.")
    variances = matrix.diagonal()
    if variances.min() < 0 or matrix[variances == 0].any():
        j = int(np.flatnonzero((variances <= 0) & matrix.any(axis=1))[0])
        raise ValueError(f"{name} has the variance {variances[j]:g} in column {j}; it must be > 0.")
    scales = inverse_or_zero(np.sqrt(variances))
    correlations = scales[:, None] * matrix * scales
    if (gaps := np.abs(correlations - correlations.T)).max() > 1e-6:
        i, j = divmod(int(gaps.argmax()), len(matrix))
        raise ValueError(f"{name} is not symmetric: [{i}, {j}] differs from [{j}, {i}].")
    correlations = (correlations + correlations.T) / 2
    if kernels.precision_factors(correlations + slack * np.eye(len(matrix))) is None:
        raise ValueError(
            f"{name} is not positive semi-definite: its correlations have the eigenvalue "
            f"{eigenpairs(correlations).values[-1]:.3g}. Pairwise deletion or rounding can do "
            "that; fit the rows themselves, holes and all."
        )
    return (matrix + matrix.T) / 2
