"""The covariance of some rows, and its leading eigenpairs by whichever way costs least."""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from . import settings
from .backend import kernels
from .types import Array

#: From this size on, LAPACK's full decomposition is faster than Eigen's.
_LARGE = 160
#: About how many passes over the rows a solve without the matrix takes.
_PASSES = 8


class Axes(NamedTuple):
    #: The greatest comes first.
    values: Array
    #: One in each row.
    vectors: Array


def eigenpairs(
    matrix: Array,
    k: int | None = None,
    scales: Array | None = None,
    start: Array | None = None,
    tolerance: float = 0.0,
) -> Axes:
    """The k leading pairs of D matrix D, with D = diag(scales); by default, all of the matrix."""
    d = len(matrix)
    k, scales = d if k is None else k, np.ones(d) if scales is None else scales
    if k == 0:
        return Axes(np.empty(0), np.empty((0, d)))
    if d < _LARGE or 8 * k + 32 < d:
        guesses = np.empty((0, d)) if start is None else start
        return Axes(*kernels.leading_eigenpairs(matrix, scales, k, guesses, tolerance))
    values, vectors = linalg.eigh(
        (scales[:, None] * matrix * scales).T, overwrite_a=True, driver="evd"
    )
    return Axes(values[::-1][:k], vectors.T[::-1][:k])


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
    def of_matrix(cls, matrix: Array) -> Self:
        self = cls(np.empty((0, len(matrix))), None, None, 1.0)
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
            return kernels.project(self.matrix, None, vector[:, None], None)[:, 0]
        along = kernels.project(self.X, self.center, vector[:, None], None)
        return kernels.cross_product(along, self.X, self.center, self.weights)[0] / self.total


def correlation_root(correlations: Array) -> Array:
    """B with Bᵀ B the matrix, and a row for each direction that is more than rounding."""
    factor, pivots, rank, _ = linalg.lapack.dpstrf(correlations, tol=4e-15)
    root = np.zeros((max(rank, 1), len(correlations)))
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root


def inverse_or_zero(values: Array) -> Array:
    return np.divide(1, values, np.zeros(np.shape(values)), where=values > 0)


def positive_peaks(vectors: Array) -> Array:
    """For each row, the sign that makes the first of its largest entries positive."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(vectors[np.arange(len(vectors)), first] < 0, -1.0, 1.0)
