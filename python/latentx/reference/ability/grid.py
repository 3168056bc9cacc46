"""The items' curves on a grid of abilities."""

import numpy as np
from scipy.special import logsumexp, softmax

from ..._core.types import Array


def grid_normalisers(slopes: Array, offsets: Array, grid: Array) -> Array:
    """log Σ_k exp(a_k θ − d_k), for each item and node."""
    return logsumexp(slopes[:, :, None] * grid - offsets[:, :, None], axis=1)


def grid_moments(slopes: Array, offsets: Array, grid: Array, exposures: Array) -> Array:
    """For m = 0, 1, 2 and each item: Σ exposure θ^m p pᵀ over the nodes, with p the chances."""
    chances = softmax(slopes[:, :, None] * grid - offsets[:, :, None], axis=1)
    weights = exposures * grid ** np.arange(3)[:, None, None]
    return (chances * weights[:, :, None]) @ chances.swapaxes(1, 2)
