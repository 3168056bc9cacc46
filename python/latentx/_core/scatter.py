"""The covariance of some rows, and its leading eigenpairs by whichever way costs least."""

from functools import cached_property
from typing import Self

import numpy as np

from . import settings
from .algebra import Axes, eigenpairs, product
from .backend import kernels
from .types import Array

#: About how many passes over the rows a solve without the matrix takes.
_PASSES = 8


class Scatter:
    """S = Σ w (x − center)(x − center)ᵀ / total.

    `n_solves` is how many times the caller expects to ask for axes, each at new scales.
    """

    def __init__(
        self,
        X: Array,
        center: Array | None,
        weights: Array | None,
        total: float,
        n_solves: int = 1,
    ) -> None:
        self.X, self.center, self.weights, self.total = X, center, weights, total
        self.n_solves = n_solves

    @classmethod
    def of_matrix(cls, matrix: Array, n_rows: int = 0) -> Self:
        self = cls(np.broadcast_to(np.nan, (n_rows, len(matrix))), None, None, 1.0)
        self.matrix = matrix
        return self

    @cached_property
    def matrix(self) -> Array:
        settings.check_memory(32.0 * self.X.shape[1] ** 2, "The covariance", "Use fewer columns.")
        matrix = kernels.scatter([self.X], [self.center], self.weights)
        matrix /= self.total
        return matrix

    def method(self, k: int) -> str:
        """Through the "covariance", the rows' "gram" matrix, or "passes" over the rows."""
        n, d = self.X.shape
        # A side of this length costs as much to square as the passes of one solve.
        even = 4 * _PASSES * max(k + 2, 8)
        if "matrix" in vars(self) or d <= max(k, 64):
            return "covariance"
        if n < d:
            return "gram" if k <= n <= even else "passes"
        # Passes need no memory, which decides unless the matrix is small beside the rows.
        affordable = d <= max(800, n / 60, even)
        return "covariance" if affordable and d <= even * self.n_solves else "passes"

    def axes(
        self,
        k: int,
        scales: Array,
        start: Array | None = None,
        tolerance: float = 1e-10,
        method: str | None = None,
    ) -> Axes:
        """The k leading pairs of D S D, each with a residual under tolerance × √value."""
        method, d = method or self.method(k), len(scales)
        if k == 0:
            return Axes(np.empty(0), np.empty((0, d)))
        if method == "covariance":
            return eigenpairs(self.matrix, k, scales, start, tolerance)
        rows, scales = (self.X, self.center, self.weights), scales / np.sqrt(self.total)
        if method == "passes":
            guesses = np.empty((0, d)) if start is None else start
            return Axes(*kernels.leading_axes(*rows, scales, k, guesses, tolerance))
        values, left = eigenpairs(kernels.gram(*rows, scales), k, tolerance=tolerance)
        roots = None if self.weights is None else np.sqrt(self.weights)
        vectors = kernels.cross_product(left.T, self.X, self.center, roots) * scales
        # Past the rank, what is left is rounding.
        real = values > 1e-15 * values[0]
        vectors *= np.divide(1, np.linalg.norm(vectors, axis=1), np.zeros(k), where=real)[:, None]
        return Axes(values * real, vectors)

    def times(self, vector: Array) -> Array:
        """S vector, through the matrix if that has been formed."""
        if "matrix" in vars(self):
            return product(self.matrix, vector[:, None])[:, 0]
        return (
            kernels.times_scatter(vector[None], self.X, self.center, self.weights)[0] / self.total
        )
