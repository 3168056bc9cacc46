"""The training rows of a linear model."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np

from .._core.algebra import inverse_or_zero
from .._core.inputs import effective_count, near_one, total_weight
from .._core.scale import column_spread
from .._core.scatter import Scatter
from .._core.summary import WIDEST_KEPT, Summary, summary_with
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
        self.shape, self.dtype, self._given_weights = X.shape, X.dtype, weights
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

    def stream(self, mean: Array, covariance: Array | None) -> tuple[Any, ...] | None:
        """The summary that `partial_fit` can add to, if it is known and small."""
        if covariance is None or self.has_holes or len(mean) > WIDEST_KEPT:
            return None
        return tuple(summary_with(self._given_weights, self.n_distinct, mean, covariance))

    def without_unweighted(self) -> Self:
        """The rows of positive weight. The others must count for no size, and overflow nothing."""
        if self.weights is None or self.n_distinct == len(self.X):
            return self
        kept, counted = copy(self), self.weights > 0
        kept.X, kept.weights = self.X[counted], self.weights[counted]
        kept.shape = kept.X.shape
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
        return np.minimum(2 * np.finfo(self.dtype).eps * (1 + offsets), 0.1)


class SummedRows(Rows):
    """Some columns of complete rows, of which only the summary is in hand."""

    def __init__(
        self,
        summary: Summary,
        columns: slice,
        dtype: np.dtype[Any],
        names: Names,
        called: str = "X",
    ) -> None:
        self.summary, self.dtype, self.names, self.weights = summary, dtype, names, None
        self.mean, self.variances, self._n_missing = summary.spread(columns, dtype, names, called)
        self.count, self.n_distinct = summary.n_effective, summary.n_rows
        if self.n_distinct < 2:
            raise ValueError(f"{called} has 1 sample, but a variance needs at least 2 rows.")
        self.shape, self.has_holes = (summary.n_rows, len(self.mean)), False
        self.deviations, self.seen = np.sqrt(self.variances), np.ones(len(self.mean))

    def scatter(self, n_solves: int = 1) -> Scatter:
        return Scatter.of_matrix(self.summary.covariance, self.n_distinct)

    def stream(self, mean: Array, covariance: Array | None) -> tuple[Any, ...]:
        return tuple(self.summary)

    def rounding(self) -> Array:
        """A covariance keeps only half the digits of its rows."""
        return np.maximum(super().rounding(), 3e-7)
