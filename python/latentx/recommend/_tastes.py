"""Ridge regressions of ratings on given item features, dense or sparse."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.types import Array, Table
from ._catalogue import paired_dots, squared_lengths
from ._ratings import Grouped

#: A user's own intercept is shrunk as by at most this many ratings.
_INTERCEPT_RIDGE = 3.0
#: The choice of a ridge looks at about this many ratings.
_ENOUGH = 200_000


def with_intercept(features: Table, alpha: float, wanted: bool) -> Table:
    """With a last column whose size gives the intercept its own, weaker ridge."""
    column = np.full((features.shape[0], 1), wanted * np.sqrt(max(alpha / _INTERCEPT_RIDGE, 1)))
    if not sparse.issparse(features):
        return np.hstack([features, column], dtype=features.dtype)
    return sparse.csr_array(sparse.hstack([features, sparse.csr_array(column)], format="csr"))


def ridge(
    ratings: Grouped, design: Table, alpha: float, tolerance: float = 1e-11, start: Table = None
) -> Table:
    """Each row's coefficients. If the design is sparse, so are they, on the features met."""
    n, width = ratings.n_rows, design.shape[1]
    if not sparse.issparse(design):
        start = np.zeros((n, width), design.dtype) if start is None else start
        prior = np.full(width, alpha), None, None
        return kernels.half_step(
            ratings, start, (design, None, None), prior, None, 100 + 10 * width, tolerance
        )[0]
    if start is None:
        start = ratings.matrix(np.ones(len(ratings.values), bool), design.shape[0]) @ design.astype(
            bool
        )
        start.sort_indices()
        start = sparse.csr_array((np.zeros(start.nnz), start.indices, start.indptr), start.shape)
    own, others = ((table.indptr, table.indices, table.data) for table in (start, design))
    solved = kernels.sparse_half_step(ratings, own, others, width, alpha, tolerance)
    return sparse.csr_array((solved, start.indices, start.indptr), start.shape)


def common_taste(by_item: Grouped, design: Table, mean: float, alpha: float) -> Array:
    """One regression of every rating, less the mean, for which each item's mean rating serves."""
    counts, rated = by_item.counts(), np.flatnonzero(np.diff(by_item.starts)).astype(np.int32)
    means = by_item.sums()[rated] / counts[rated] - mean
    pooled = Grouped(np.array([0, len(rated)]), rated, means, counts[rated])
    found: Any = ridge(pooled, design.astype(np.float64, copy=False), alpha, 1e-13)
    return found.toarray()[0] if sparse.issparse(found) else found[0]


def best_ridge(
    ratings: Grouped, features: Table, intercept: bool, stream: np.random.RandomState
) -> float:
    """By the error on a fifth of the ratings. It starts strong, and is eased while that helps."""
    rated = np.flatnonzero(np.diff(ratings.starts))
    ratings = ratings.take(rated[:: 1 + len(ratings.values) // _ENOUGH])
    size = float(squared_lengths(features)[ratings.others].mean()) or 1.0
    held = stream.random_sample(len(ratings.values)) < 0.2
    if held.sum() < 5:
        return size
    train, test, tastes = ratings.where(~held), ratings.where(held), None
    best, least, n_worse = size, np.inf, 0
    for alpha in size * 3.0 ** np.arange(6, -13, -1):
        design = with_intercept(features, alpha, intercept)
        tastes = ridge(train, design, alpha, 1e-3, tastes)
        misses = paired_dots(tastes, design, test.row_of_each(), test.others) - test.values
        error = np.average(np.square(misses), weights=test.weights)
        best, least, n_worse = (alpha, error, 0) if error < least else (best, least, n_worse + 1)
        if n_worse == 2:
            break
    return float(best)
