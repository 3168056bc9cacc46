"""A factorisation's vectors and priors, and the half-step that every solver and fold-in takes.

With explicit ratings a user's vector is (tastes, bias, 1) and an item's is (features, 1, offset),
so that a prediction is their product. The offset holds the mean rating too.
"""

from dataclasses import dataclass

import numpy as np

from .._core.backend import kernels
from .._core.types import Array
from ._base import ITEMS, USERS
from ._ratings import Grouped

#: Steps of conjugate gradients in a sweep, each from where the last one ended.
SWEEP_STEPS = 3
#: A user's noise is the common one as if by this many ratings.
NOISE_STRENGTH = 10.0


@dataclass(slots=True)
class Side:
    """The users, or the items."""

    vectors: Array
    #: Of each column's prior; infinite if it is held.
    precisions: Array
    #: The prior mean of each row, or None for 0.
    means: Array | None = None
    #: Of the posterior of each entry; and each user's noise precision.
    variances: Array | None = None
    scales: Array | None = None

    def solve(
        self, ratings: Grouped, other: Side, gram: Array | None = None, exact: bool = False
    ) -> Array:
        """Refits the rows to their ratings, and returns each one's expected squared error."""
        self.vectors, self.variances, errors = kernels.half_step(
            ratings,
            self.vectors,
            (other.vectors, other.variances, other.scales),
            (self.precisions, self.means, self.scales),
            gram,
            100 + 10 * len(self.precisions) if exact else SWEEP_STEPS,
            1e-12,
        )
        return errors

    def gram(self) -> Array:
        return kernels.scatter([self.vectors], [None], None)

    def penalty(self) -> float:
        """Σ precision × (entry − its prior mean)²"""
        free = np.isfinite(self.precisions)
        gaps = self.vectors if self.means is None else self.vectors - self.means
        return float(
            (
                np.einsum("ia,ia->a", gaps, gaps, dtype=np.float64)[free] * self.precisions[free]
            ).sum()
        )


def resting(
    side: int, n: int, k: int, offsets: Array | float, dtype: np.dtype[np.floating]
) -> Array:
    """The vectors of explicit ratings with no factors and no biases."""
    vectors = np.zeros((n, k + 2), dtype)
    vectors[:, k + (side == USERS)] = 1
    if side == ITEMS:
        vectors[:, k + 1] = offsets
    return vectors


def with_biases(side: int, factors: Array, bias: float) -> Array:
    """The precisions of the factors, and then of the bias and the held 1, in that side's order."""
    return np.r_[factors, (bias, np.inf) if side == USERS else (np.inf, bias)]


def noise_precisions(counts: Array, errors: Array, common: float, least: float) -> Array:
    """Without a least variance, users who always give one rating would outweigh all the others."""
    return np.minimum((NOISE_STRENGTH + counts) / (NOISE_STRENGTH * common + errors), 1 / least)
