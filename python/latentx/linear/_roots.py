"""A few rows that have the correlations of all the training rows, and can stand in for them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .._core import settings
from .._core.algebra import correlation_root, inverse_or_zero
from .._core.backend import kernels
from .._core.types import Array
from ._rows import Rows


def standardised_roots(*views: Rows) -> list[Array]:
    """One B for each view, with B_aᵀ B_b the correlations between views a and b."""
    first, scales = views[0], np.concatenate([inverse_or_zero(view.deviations) for view in views])
    n, d = len(first.X), len(scales)
    settings.check_memory(48.0 * min(n, d) * d, "The decomposition", "Use fewer columns.")
    scales /= np.sqrt(first.total)
    if n <= d:
        root = np.hstack([view.X - view.mean for view in views]) * scales
        if first.weights is not None:
            root *= np.sqrt(first.weights)[:, None]
    else:
        sums = kernels.scatter([view.X for view in views], [v.mean for v in views], first.weights)
        root = correlation_root(scales[:, None] * sums * scales)
    return np.split(root, np.cumsum([len(view.mean) for view in views[:-1]], dtype=int), axis=1)


class Basis(NamedTuple):
    """The singular value decomposition of a root, cut to its rank."""

    left: Array
    lengths: Array
    right: Array


def basis_of(root: Array, resolution: float) -> Basis:
    # LAPACK is much faster on the tall side.
    if root.shape[0] < root.shape[1]:
        right, lengths, left = (part.T for part in np.linalg.svd(root.T, full_matrices=False))
    else:
        left, lengths, right = np.linalg.svd(root, full_matrices=False)
    rank = np.count_nonzero(lengths > resolution * max(lengths[0], 1))
    return Basis(left[:, :rank], lengths[:rank], right[:rank])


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
