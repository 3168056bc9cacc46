"""The order in which the Gaussian kernels read rows with holes fastest."""

import numpy as np

from .backend import kernels
from .types import Array


def pattern_order(X: Array) -> Array:
    """The complete rows first, and then those with the same holes together."""
    return np.argsort(kernels.hole_patterns(X), kind="stable")
