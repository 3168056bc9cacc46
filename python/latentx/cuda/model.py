"""A Gaussian mixture as the card's passes take it."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .._core.extension import native
from .._core.types import Array, GaussianModel
from .transfer import shaped

HALF_LOG_2PI = math.log(2 * math.pi) / 2


def lossy(dtype: Any) -> float:
    """A difference keeps three quarters of its digits if it is this share of its terms."""
    return 2.0 ** (-5.75 if dtype == np.float32 else -13)


@dataclass
class Model:
    """At the data's precision."""

    kind: str
    weights: Array
    means: Array
    #: Of shape (K, d, d), (1, d, d) if tied, or (K, d).
    factors: Array
    #: The log joint density at each mean.
    offsets: Array
    degrees: Array | None = None

    @property
    def is_matrix(self) -> bool:
        return self.factors.ndim == 3

    @cached_property
    def origin(self) -> Array:
        """The mixture's mean, which is exact in a constant column."""
        return self.means[0] + np.einsum("k,kj->j", self.weights, self.means - self.means[0])

    @cached_property
    def whitened(self) -> Array:
        """Uᵀ (μ − origin) for each component, unless the covariances are full."""
        centred = np.subtract(self.means, self.origin, dtype=np.float64)
        if self.is_matrix:
            return times(centred, np.triu(self.factors[0]))
        return centred * self.factors


def times(first: Array, second: Array) -> Array:
    """Not by BLAS, whose threads would spin on the cores that the update needs."""
    return native.project(first, None, second, None)


def checked(model: GaussianModel, X: Array) -> Model:
    kind, K, d = model[0], len(model[2]), X.shape[1]
    means = shaped(model[2], (K, d), "means_", X.dtype)
    weights = shaped(model[1], (K,), "weights_", X.dtype)
    shape = {"full": (K, d, d), "tied": (d, d), "diag": (K, d), "spherical": (K,)}[kind]
    factors = shaped(model[3], shape, "precisions_cholesky_", X.dtype)
    if kind in ("full", "tied"):
        factors = factors.reshape(-1, d, d)
    elif kind == "spherical":
        factors = factors[:, None].repeat(d, axis=1)
    diagonals = factors.diagonal(0, 1, 2) if factors.ndim == 3 else factors
    with np.errstate(divide="ignore", invalid="ignore"):
        offsets = np.log(weights, dtype=np.float64)
        offsets += np.log(diagonals, dtype=np.float64).sum(axis=1) - d * HALF_LOG_2PI
    if model[4] is not None:
        offsets += shaped(model[4], (K,), "log_factors")
    degrees = None if model[5] is None else shaped(model[5], (K,), "degrees_of_freedom_")
    return Model(kind, weights, means, factors, offsets, degrees)
