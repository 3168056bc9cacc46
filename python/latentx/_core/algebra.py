"""Small dense algebra for the steps between passes."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from .backend import kernels
from .types import Array

#: From this size on, LAPACK's full decomposition beats Eigen's, spinning threads and all.
_LARGE = 300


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
    values, vectors = np.linalg.eigh(scales[:, None] * matrix * scales)
    return Axes(values[::-1][:k], vectors.T[::-1][:k])


def correlation_root(correlations: Array) -> Array:
    """B with Bᵀ B the matrix, and a row for each direction that is more than rounding."""
    factor, pivots, rank, _ = linalg.lapack.dpstrf(correlations, tol=4e-15)
    root = np.zeros((max(rank, 1), len(correlations)))
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root


def dot(first: Array, second: Array) -> float:
    """On long vectors BLAS starts threads, which would spin on the kernels' cores."""
    if first.size <= 4096:
        return float(np.vdot(first, second))
    return float(np.einsum("i,i", first.ravel(), second.ravel()))


def product(first: Array, second: Array) -> Array:
    """Not by BLAS, whose threads would spin on the cores that the next pass needs."""
    if first.size == 0:
        return np.zeros((len(first), second.shape[1]), first.dtype)
    return kernels.project(first, None, second, None)


def precision_root(covariance: Array) -> Array:
    """The upper triangular U with U Uᵀ the inverse. One that is singular gets jitter."""
    zeros = np.zeros(len(covariance))
    return kernels.gaussian_factorize(
        "full", zeros[None], covariance[None], zeros, covariance.dtype
    )[1][0]


def inverse_of(matrix: Array) -> Array:
    """Of a positive definite matrix, with no call to BLAS."""
    return kernels.factor_products(precision_root(matrix))


def inverse_or_zero(values: Array) -> Array:
    return np.divide(1, values, np.zeros(np.shape(values)), where=values > 0)


def positive_peaks(vectors: Array) -> Array:
    """For each row, the sign that makes the first of its largest entries positive."""
    sizes = np.abs(vectors)
    first = (sizes >= (1 - 1e-6) * sizes.max(axis=1, keepdims=True)).argmax(axis=1)
    return np.where(vectors[np.arange(len(vectors)), first] < 0, -1.0, 1.0)
