"""The training rows of a linear model."""

from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from .._core.algebra import inverse_or_zero
from .._core.inputs import effective_count, near_one, total_weight
from .._core.scale import column_spread
from .._core.scatter import Scatter
from .._core.types import Array, Names


class Rows:
    def __init__(
        self,
        X: Array,
        weights: Array | None,
        names: Names,
        *,
        allow_nan: bool = False,
        called: str = "X",
    ) -> None:
        self.X, self.names, self.weights = X, names, near_one(weights)
        self.total = total_weight(self.weights, len(X))
        #: The number of rows that the weights stand for, and the number that have any.
        self.count = effective_count(weights, len(X))
        self.n_distinct = len(X) if weights is None else int(np.count_nonzero(weights))
        self.mean, self.variances, self._n_missing = column_spread(
            X, self.weights, each=True, allow_nan=allow_nan, names=names, called=called
        )
        if self.n_distinct < 2:
            raise ValueError(f"{called} has 1 sample, but a variance needs at least 2 rows.")
        self.has_holes = bool(np.count_nonzero(self._n_missing))
        self.deviations = np.sqrt(self.variances)

    def scatter(self, n_solves: int = 1) -> Scatter:
        """With each column's mean in its holes."""
        X = self.X
        if self.has_holes:
            X = np.where(np.isnan(X), self.mean.astype(X.dtype), X)
        return Scatter(X, self.mean, self.weights, self.total, n_solves)

    def without_unweighted(self) -> Self:
        """The rows of positive weight. The others must count for no size, and overflow nothing."""
        if self.weights is None or self.n_distinct == len(self.X):
            return self
        kept, counted = copy(self), self.weights > 0
        kept.X, kept.weights = self.X[counted], self.weights[counted]
        return kept

    @cached_property
    def seen(self) -> Array:
        """The share of the weight that has each column."""
        if self.weights is None or not self.has_holes:
            return 1 - self._n_missing / len(self.X)
        return np.einsum("i,ij->j", self.weights, ~np.isnan(self.X)) / self.total

    def rounding(self) -> Array:
        """How far each stored column may be off, in its own deviations."""
        offsets = np.abs(self.mean) * inverse_or_zero(self.deviations)
        return np.minimum(2 * np.finfo(self.X.dtype).eps * (1 + offsets), 0.1)
