"""Ratings grouped by user or by item, as the kernels take them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from .._core.types import Array


class Grouped(NamedTuple):
    starts: Array
    others: Array
    values: Array
    weights: Array | None

    @classmethod
    def of(
        cls, rows: Array, n_rows: int, others: Array, values: Array, weights: Array | None
    ) -> Self:
        """By SciPy's transposition, which is a stable counting sort and keeps repeated pairs."""
        each = np.arange(len(rows) + 1, dtype=np.min_scalar_type(-max(len(rows) + 1, 2**31)))

        def sort(array: Array) -> Any:
            return sparse.csr_array((array, rows, each), (len(rows), n_rows)).tocsc()

        starts, others = (done := sort(others)).indptr.astype(np.int64), done.data
        del done
        weights = None if weights is None else sort(weights.astype(values.dtype, copy=False)).data
        return cls(starts, others, sort(values).data, weights)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    def matrix(self, values: Array, n_others: int) -> Any:
        starts = self.starts.astype(np.int32) if len(values) < 2**31 else self.starts
        return sparse.csr_array((values, self.others, starts), (self.n_rows, n_others))

    def transposed(self, n_others: int) -> Self:
        """Grouped the other way, with each row's others in rising order."""
        weights = None if self.weights is None else self.matrix(self.weights, n_others).tocsc().data
        turned = self.matrix(self.values, n_others).tocsc()
        others = turned.indices.astype(np.int32, copy=False)
        return type(self)(turned.indptr.astype(np.int64), others, turned.data, weights)

    def summed(self, n_others: int) -> Self:
        """With the values of a repeated pair added. The arrays are reused."""
        matrix = self.matrix(self.values, n_others)
        matrix.sum_duplicates()
        return type(self)(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, None)

    def row_of_each(self) -> Array:
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), np.diff(self.starts))

    def take(self, rows: Array) -> Self:
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.r_[0, np.cumsum(lengths)]
        at = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return self._at(starts, at)

    def where(self, kept: Array) -> Self:
        return self._at(np.r_[0, np.cumsum(kept)][self.starts], kept)

    def totals(self, amounts: Array) -> Array:
        """Each row's sum of `amounts`, which has one for each rating."""
        sums, filled = np.zeros(self.n_rows), np.diff(self.starts) > 0
        sums[filled] = np.add.reduceat(amounts, self.starts[:-1][filled], dtype=np.float64)
        return sums

    def counts(self) -> Array:
        return (
            np.diff(self.starts).astype(np.float64)
            if self.weights is None
            else self.totals(self.weights)
        )

    def sums(self) -> Array:
        return self.totals(self.values if self.weights is None else self.values * self.weights)

    def _at(self, starts: Array, at: Array) -> Self:
        weights = None if self.weights is None else self.weights[at]
        return type(self)(starts, self.others[at], self.values[at], weights)


def by_user(
    users: Array, items: Array, values: Array, weights: Array | None, shape: tuple[int, int]
) -> Grouped:
    """With each user's items in rising order."""
    return Grouped.of(items, shape[1], users, values, weights).transposed(shape[0])


@contextmanager
def in_range() -> Iterator[None]:
    """Says what it means if a kernel, or a cast, meets a number that is too large."""
    try:
        with np.errstate(over="raise"):
            yield
    except OverflowError, FloatingPointError:
        raise ValueError(
            "The ratings, their weights or the features are too large or too small for their "
            "precision. Rescale them toward 1."
        ) from None
