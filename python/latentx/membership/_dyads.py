"""A matrix whose rows and columns have binary features, held as the bits of one code each.

Side 0 is the rows, and side 1 the columns.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.types import Array, Table


def bits_of(codes: Array, n_features: int) -> Array:
    return (codes[:, None] >> np.arange(n_features) & 1).astype(np.float64)


class Groups(NamedTuple):
    """The members of one side, by their codes."""

    codes: Array
    members: Array
    sizes: Array


def groups_of(codes: Array) -> Groups:
    if (top := int(codes.max())) > 4 * len(codes):
        distinct, members, sizes = np.unique(codes, return_inverse=True, return_counts=True)
        return Groups(distinct, members.astype(np.int32), sizes)
    sizes, ranks = np.bincount(codes), np.empty(top + 1, np.int32)
    distinct = sizes.nonzero()[0]
    ranks[distinct] = np.arange(len(distinct))
    return Groups(distinct, ranks[codes], sizes[distinct])


class Pool(NamedTuple):
    """Of the values that are not NaN."""

    sums: Array
    counts: Array

    def by(self, groups: Groups) -> Pool:
        """From groups × members to the groups of those members × the first groups."""
        return Pool(*(kernels.pool_rows(t.T, groups.members, len(groups.codes))[0] for t in self))


class Dyads:
    def __init__(self, X: Table) -> None:
        self.X, self.shape = X, X.shape
        if sparse.issparse(X):
            self._cells = X.tocoo()
            self._holes = np.isnan(self._cells.data)
            self._values = np.where(self._holes, 0, self._cells.data).astype(np.float64)

    def pool(self, side: int, others: Groups) -> Pool:
        """For each group of the other side, and each member of this one."""
        n_groups, n = len(others.codes), self.shape[side]
        if not sparse.issparse(self.X):
            return Pool(*kernels.pool_rows(self.X if side else self.X.T, others.members, n_groups))
        places = self._cells.row, self._cells.col
        cells = (others.members * np.intp(n))[places[1 - side]] + places[side]
        sums = np.bincount(cells, self._values, n_groups * n).reshape(n_groups, n)
        holes = np.bincount(cells[self._holes], minlength=n_groups * n).reshape(n_groups, n)
        return Pool(sums.astype(np.float64, copy=False), 1.0 * others.sizes[:, None] - holes)

    def moments(self) -> tuple[float, float, float]:
        """The number of values, their mean, and their sum of squares."""
        sums, counts = self.pool(1, groups_of(np.zeros(self.shape[0], np.int64)))
        values, squares = self._values if sparse.issparse(self.X) else self.X, 0.0
        for block in np.array_split(values, values.size // 2**20 + 1):
            squares += np.nansum(np.square(block, dtype=np.float64))
        return counts.sum(), sums.sum() / max(counts.sum(), 1), squares


def holes_of(X: Table) -> tuple[Array, Array]:
    """The rows and the columns of the NaN, row by row."""
    if not sparse.issparse(X):
        return np.divmod(np.flatnonzero(np.isnan(X)), X.shape[1])
    places = np.flatnonzero(np.isnan(X.data))
    return np.searchsorted(X.indptr, places, side="right") - 1, X.indices[places]
