"""The half-step of a factorisation: a ridge regression for each row of ratings."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._core.types import Array, Ratings, RowPrior, SparseRows, Vectors
from ..core.rows import require_finite


def paired_dots(first: Array, second: Array, rows: Array, columns: Array) -> Array:
    """first[rows[i]] · second[columns[i]] for each i."""
    dots, step = np.empty(len(rows), first.dtype), 4096  # Blocks that stay in cache.
    for at in range(0, len(rows), step):
        a, b = first[rows[at : at + step]], second[columns[at : at + step]]
        dots[at : at + step] = np.einsum("ia,ia->i", a, b, dtype=np.float64)
    return dots


class _Pairs:
    def __init__(self, ratings: Ratings, others: Array) -> None:
        self.starts, self.columns, self.values, weights = ratings
        self.rows = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        self.weights = np.ones(len(self.rows)) if weights is None else weights.astype(np.float64)
        self.others = others.astype(np.float64)

    def dots(self, own: Array) -> Array:
        return paired_dots(own, self.others, self.rows, self.columns)

    def sums(self, amounts: Array, table: Array) -> Array:
        """Each row's Σ amount × the other's row of `table`."""
        shape = len(self.starts) - 1, len(table)
        return sparse.csr_array((amounts, self.columns, self.starts), shape) @ table

    def totals(self, amounts: Array) -> Array:
        return np.bincount(self.rows, amounts, len(self.starts) - 1)


def rating_gradients(ratings: Ratings, own: Array, others: Array) -> tuple[Array, Array]:
    """Each row's Σ w (xᵀ v − y) v and Σ w (xᵀ v − y)², over its ratings y of vectors v."""
    pairs = _Pairs(ratings, others)
    misses = pairs.dots(own.astype(np.float64)) - pairs.values
    return pairs.sums(pairs.weights * misses, pairs.others), pairs.totals(pairs.weights * misses**2)


def half_step(
    ratings: Ratings,
    own: Array,
    others: Vectors,
    prior: RowPrior,
    gram: Array | None,
    n_steps: int,
    tolerance: float,
) -> tuple[Array, Array | None, Array]:
    """Row i lowers τ_i E[Σ w σ (y − xᵀ v)²] + Σ_a precision_a (x_a − mean_ia)², starting from
    `own`.

    It takes `n_steps` of conjugate gradients, or fewer if the residual falls by `tolerance`.
    Returns the rows; 1 / the diagonal of each Hessian, if the others have variances; and each row's
    expected sum, without τ.

    With `gram`, Σ v vᵀ over all the others, the feedback is implicit: the sum is over every pair,
    with y = 1 and w = 1 + its value for those that are listed, and y = 0 and w = 1 for the rest.
    """
    pairs, (precisions, means, row_scales) = _Pairs(ratings, others[0]), prior
    V, x, free = pairs.others, own.astype(np.float64), np.isfinite(precisions)
    w, y = (pairs.weights, pairs.values) if gram is None else (pairs.values, np.ones(1))
    w = w.astype(np.float64) * (1 if others[2] is None else others[2][pairs.columns])
    zeros, listed = (np.zeros((len(free),) * 2), 0) if gram is None else (gram, 1)
    tau = 1 if row_scales is None else row_scales[:, None].astype(np.float64)
    squares, held = pairs.sums(w, V * V), np.where(free, precisions, 0) / tau
    blurs = 0 * x if others[1] is None else pairs.sums(w, others[1].astype(np.float64))

    def apply(p: Array) -> Array:
        return pairs.sums(w * pairs.dots(p), V) + (held + blurs) * p + p @ zeros

    targets = pairs.sums(w * y + listed, V) + (0 if means is None else held * means)
    diagonal = squares + held + blurs + zeros.diagonal()
    inverse = np.divide(free, diagonal, 0 * x, where=diagonal > 1e-30)
    x = _conjugate_gradients(apply, x, targets - apply(x), inverse, n_steps, tolerance)

    dots, variances = pairs.dots(x), None if others[1] is None else inverse / tau
    errors = pairs.totals(w * (y - dots) ** 2 + listed * (1 - 2 * dots))
    errors += ((blurs * x + x @ zeros) * x).sum(axis=1)
    if variances is not None:
        errors += (variances * (squares + blurs)).sum(axis=1)
        variances = variances.astype(own.dtype)
    return x.astype(own.dtype), variances, require_finite(errors)


def _conjugate_gradients(
    apply: Callable[[Array], Array],
    x: Array,
    residual: Array,
    inverse: Array,
    n_steps: int,
    tolerance: float,
) -> Array:
    """On every row at once."""
    direction = inverse * residual
    size = (direction * residual).sum(axis=1, keepdims=True)
    enough = np.maximum(size * max(tolerance, 2.3e-16) ** 2, 1e-300)
    for _ in range(n_steps):
        if not (going := size > enough).any():
            break
        image = apply(direction)
        curvature = (direction * image).sum(axis=1, keepdims=True)
        length = np.divide(size, curvature, 0 * size, where=going & (curvature > 0))
        x, residual = x + length * direction, residual - length * image
        before, size = size, (inverse * residual**2).sum(axis=1, keepdims=True)
        direction = inverse * residual + np.divide(size, before, 0 * size, where=going) * direction
    return x


def sparse_half_step(
    ratings: Ratings,
    own: SparseRows,
    others: SparseRows,
    n_columns: int,
    precision: float,
    tolerance: float,
) -> Array:
    """The values of `own` that minimise Σ w (y − xᵀ v)² + precision |x|², where the v are sparse.

    `own` lists, for each row, the columns that its vectors use. The twin solves exactly.
    """
    (starts, columns, values, weights), solved = ratings, np.zeros(len(own[2]))
    V = sparse.csr_array(others[::-1], (len(others[0]) - 1, n_columns))
    roots = np.ones(len(values)) if weights is None else np.sqrt(weights)
    for (begin, end), (first, last) in zip(pairwise(starts), pairwise(own[0]), strict=True):
        A = V[columns[begin:end]][:, own[1][first:last]].toarray() * roots[begin:end, None]
        y = values[begin:end] * roots[begin:end]
        if len(A) < A.shape[1]:
            solved[first:last] = np.linalg.solve(A @ A.T + precision * np.eye(len(A)), y) @ A
        else:
            solved[first:last] = np.linalg.solve(A.T @ A + precision * np.eye(A.shape[1]), y @ A)
    return solved
