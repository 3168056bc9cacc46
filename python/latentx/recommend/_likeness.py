"""The items that are nearest to others."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._core.types import Array, Table
from ._catalogue import Stored, paired_dots, shortlists, squared_lengths

#: float32 cannot order distances whose squares are under this share of the vectors' own.
_FINEST = 0.004


@dataclass
class Likeness:
    """A score is a cosine, or minus a distance."""

    vectors_of: Callable[[Array], Table]
    #: The squared length of each item's vector.
    squares: Array
    is_cosine: bool

    def nearest(
        self, items: Array, catalogue: Stored, tiers: list[Array], n: int
    ) -> tuple[Array, Array]:
        """A few more than n others for each item, and their scores. `tiers` hold 0 and −∞."""
        queries = self.vectors_of(items)
        if self.is_cosine:
            scales = np.divide(
                1, np.sqrt(self.squares), 0 * self.squares, where=self.squares > 1e-60
            )
            best = shortlists(queries, catalogue, scales, tiers, _themselves(items), n)
            others = np.maximum(best, 0)
            return best, self._dots(queries, others) * scales[items, None] * scales[others]

        offsets = [tier - self.squares / 2 for tier in tiers]
        best = shortlists(queries, catalogue, None, offsets, _themselves(items), n)
        gaps = self._squared_gaps(queries, best)
        farthest = gaps.max(axis=1, where=best >= 0, initial=0)
        if len(
            close := np.flatnonzero((farthest > 0) & (farthest < _FINEST * self.squares[items]))
        ):
            best[close] = self._exactly(items[close], tiers, n)
            gaps[close] = self._squared_gaps(queries[close], best[close])
        return best, -np.sqrt(gaps)

    def _dots(self, queries: Table, others: Array) -> Array:
        """Of each query with its row of other items. No more than all the vectors are fetched."""
        places = np.arange(min(others.size, len(self.squares)), dtype=np.int32)
        fetched, columns = (
            (others.ravel(), places) if others.size == len(places) else (places, others.ravel())
        )
        rows = np.arange(len(others), dtype=np.int32).repeat(others.shape[1])
        return paired_dots(queries, self.vectors_of(fetched), rows, columns).reshape(others.shape)

    def _squared_gaps(self, queries: Table, best: Array) -> Array:
        gaps, size = np.empty(best.shape, self.squares.dtype), best.shape[1]
        for rows in gen_batches(len(best), 1 + 4096 // size) if len(best) else ():
            others = self.vectors_of(np.maximum(best[rows], 0).ravel())
            own = queries[np.arange(rows.start, rows.stop).repeat(size)]
            gaps[rows] = squared_lengths(others - own).reshape(-1, size)
        return gaps

    def _exactly(self, items: Array, tiers: list[Array], n: int) -> Array:
        table, found = self.vectors_of(np.arange(len(self.squares))).astype(np.float64), []
        if not sparse.issparse(table):
            table -= table.mean(axis=0)
        halves = squared_lengths(table) / 2
        for rows in gen_batches(len(items), 1 + 2**21 // len(halves)):
            dots = table[items[rows]] @ table.T
            scores = (
                (dots.toarray() if sparse.issparse(dots) else dots)
                - halves
                - halves[items[rows], None]
            )
            found.append(shortlists(scores, None, None, tiers, _themselves(items[rows]), n))
        return np.concatenate(found)


def _themselves(items: Array) -> tuple[Array, Array, Array]:
    return np.arange(len(items)), np.arange(1, len(items) + 1), items
