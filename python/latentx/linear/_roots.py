"""A few rows that have the correlations of all the training rows, and can stand in for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from .._core import settings
from .._core.algebra import correlation_root, eigenpairs, inverse_or_zero, product
from .._core.backend import kernels
from .._core.types import Array
from ._rows import Rows, SummedRows


def standardised_roots(*views: Rows) -> list[Array]:
    """One B for each view, with B_aᵀ B_b the correlations between views a and b."""
    first, scales = views[0], np.concatenate([inverse_or_zero(view.deviations) for view in views])
    n, d = first.shape[0], len(scales)
    settings.check_memory(48.0 * min(n, d) * d, "The decomposition", "Use fewer columns.")
    if isinstance(first, SummedRows):
        root = correlation_root(scales[:, None] * first.summary.covariance * scales)
    elif n <= d:
        scales /= np.sqrt(first.total)
        root = _centred(views, slice(None)) * scales
        if first.weights is not None:
            root *= np.sqrt(first.weights)[:, None]
    else:
        scales /= np.sqrt(first.total)
        sums = kernels.scatter([view.X for view in views], [v.mean for v in views], first.weights)
        root = correlation_root(correlations := scales[:, None] * sums * scales)
        # The last row's size is the least deviation that a column has given the others.
        if len(root) < np.count_nonzero(scales) or 0 < np.abs(root[-1]).max() < 1e-4:
            root = _graded_root(views, scales, eigenpairs(correlations).vectors)
    return np.split(root, np.cumsum([len(view.mean) for view in views[:-1]], dtype=int), axis=1)


def _centred(views: Sequence[Rows], rows: slice) -> Array:
    return np.hstack([view.X[rows] - view.mean for view in views])


def _graded_root(views: Sequence[Rows], scales: Array, axes: Array) -> Array:
    """A covariance keeps half the digits of its rows. Along its own axes it is nearly diagonal, and
    a second pass gives the small variances all theirs.
    """
    (n, weights), sums = (len(views[0].X), views[0].weights), np.zeros(axes.shape)
    for rows in gen_batches(n, max(2**19 // len(axes), len(axes))):
        turned = product(_centred(views, rows), (axes * scales).T)
        sums += kernels.scatter([turned], [None], None if weights is None else weights[rows])
    lengths = np.sqrt(sums.diagonal())
    units = inverse_or_zero(lengths)
    return (correlation_root(units[:, None] * sums * units) * lengths) @ axes * (scales > 0)


class Basis(NamedTuple):
    """The singular value decomposition of a root, cut to its rank."""

    left: Array
    lengths: Array
    right: Array


def basis_of(root: Array, rounding: Array) -> Basis:
    """Without the directions that the columns' `rounding` could account for."""
    # LAPACK is much faster on the tall side.
    if root.shape[0] < root.shape[1]:
        right, lengths, left = (part.T for part in np.linalg.svd(root.T, full_matrices=False))
    else:
        left, lengths, right = np.linalg.svd(root, full_matrices=False)
    real = lengths > np.maximum(np.linalg.norm(right * rounding, axis=1), 1e-12 * lengths[0])
    return Basis(left[:, real], lengths[real], right[real])


def canonical_pairs(
    bases: Sequence[Basis], ridges: Sequence[float], k: int
) -> tuple[Array, list[Array]]:
    """Up to k correlations, with the ridges added to the variances; and each view's directions,
    as columns in the coordinates of its basis, which give variates of variance 1.
    """
    gains = [1 / np.sqrt(np.square(b.lengths) + r) for b, r in zip(bases, ridges, strict=True)]
    white = [b.left * (b.lengths * gain) for b, gain in zip(bases, gains, strict=True)]
    left, values, right = np.linalg.svd(white[0].T @ white[1], full_matrices=False)
    return values[:k], [gains[0][:, None] * left[:, :k], gains[1][:, None] * right[:k].T]
