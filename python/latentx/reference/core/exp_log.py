"""Elementwise exp and log."""

import numpy as np

from ..._core.types import Array


def exp_nonpositive(values: Array) -> Array:
    """exp of values up to 0, and 0 where that would be within a factor of 2 of subnormal."""
    results = np.exp(values.astype(np.float64))
    return np.where(results < 2 * np.finfo(values.dtype).tiny, 0, results).astype(values.dtype)


def log(values: Array) -> Array:
    """The natural logarithm."""
    return np.log(values.astype(np.float64)).astype(values.dtype)
