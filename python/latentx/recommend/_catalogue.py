"""The items' vectors, laid out for ranking. They are ranked in float32, then scored in full."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from .._core import settings
from .._core.backend import kernels
from .._core.types import Array, SparseRows, Table

_PANEL = 64
#: Ranked beyond those asked for, in case float32 has swapped the last few.
_SPARE = 2
#: A dense table, or the rows of a sparse one with its width.
Stored = Array | tuple[SparseRows, int]


def stored(table: Table) -> Stored:
    if not sparse.issparse(table):
        return table
    return (table.indptr, table.indices, table.data), table.shape[1]


def restored(kept: Stored) -> Table:
    if not isinstance(kept, tuple):
        return kept
    return sparse.csr_array(kept[0][::-1], (len(kept[0][0]) - 1, kept[1]))


def catalogue_of(vectors: Table) -> Stored:
    """Panels of 64 items, feature by feature; or each sparse feature's list of items."""
    if sparse.issparse(vectors):
        return stored(sparse.csr_array(vectors.T, dtype=np.float32))
    n, width = vectors.shape
    padded = np.zeros((-(-n // _PANEL) * _PANEL, width), np.float32)
    padded[:n] = vectors
    return np.ascontiguousarray(padded.reshape(-1, _PANEL, width).swapaxes(1, 2))


def shortlists(
    queries: Table,
    catalogue: Stored | None,
    scales: Array | None,
    tiers: list[Array],
    seen: Any,
    n: int,
) -> Array:
    """A few more than n items for each query. The second tier of offsets, if there is one, is for
    the queries that the first leaves short. With no catalogue, the queries are the products.
    """
    settings.check_count("n", n, 1)
    size = min(int(n) + _SPARE, len(tiers[0]))
    settings.check_memory(40.0 * queries.shape[0] * size, "The lists", "Lower n, or ask for fewer.")
    if queries.shape[0] == 0:
        return np.empty((0, size), np.int32)
    best = _best_items(queries, catalogue, scales, tiers[0], seen, size)
    if len(tiers) > 1 and (last := best[:, min(n, size) - 1]).min() < 0:
        short = np.flatnonzero(last < 0)
        seen = seen[0][short], seen[1][short], seen[2]
        best[short] = _best_items(queries[short], catalogue, scales, tiers[1], seen, size)
    return best


def _best_items(
    queries: Table,
    catalogue: Stored | None,
    scales: Array | None,
    offsets: Array,
    seen: tuple[Array, Array, Array],
    n: int,
) -> Array:
    """See the kernel `top_items`."""
    if not isinstance(catalogue, tuple):
        return kernels.top_items(queries, catalogue, scales, offsets, seen, n)
    lists, (begins, ends, items), found = restored(catalogue), seen, []
    for rows in gen_batches(len(begins), 1 + 2**21 // len(offsets)):
        products = (queries[rows].astype(np.float32) @ lists).toarray()
        found.append(
            kernels.top_items(products, None, scales, offsets, (begins[rows], ends[rows], items), n)
        )
    return np.concatenate(found)


def paired_dots(first: Table, second: Table, rows: Array, columns: Array) -> Array:
    """first[rows[i]] · second[columns[i]]. If sparse, the second's rows should be the shorter."""
    if not len(rows):
        return np.zeros(0, first.dtype)
    if not sparse.issparse(first):
        return kernels.paired_dots(first, second, rows, columns)
    dots = np.zeros(len(rows))
    for block in gen_batches(len(rows), 1 + 2**21 * second.shape[0] // (second.nnz + 1)):
        cells = second[columns[block]].tocoo()
        if cells.nnz:
            mates: Any = first[rows[block][cells.row], cells.col]
            dots[block] = np.bincount(cells.row, cells.data * np.ravel(mates), cells.shape[0])
    return dots


def squared_lengths(table: Table) -> Array:
    if sparse.issparse(table):
        return np.asarray(table.multiply(table).sum(axis=1)).ravel()
    return np.einsum("ia,ia->i", table, table)
