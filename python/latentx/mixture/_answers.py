"""From discrete columns to the codes that the latent-class kernels read, and back."""

import math
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.cells import Cells, Column
from .._core.types import Array, Table
from ._codebook import Codebook, as_floats, row_blocks

#: Any more codes, and a group's table leaves the nearest cache.
_GROUP_CODES = 128


class Answers(NamedTuple):
    """The `ClassRows` of the kernels."""

    radices: Array
    starts: Array
    cells: Array
    measurements: Array | None = None
    has_holes: bool = False

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1 if self.cells.ndim == 1 else self.cells.shape[1]

    def take(self, rows: Array) -> Answers:
        measurements = None if self.measurements is None else self.measurements[rows]
        if self.cells.ndim == 2:
            return self._replace(cells=self.cells.take(rows, axis=1), measurements=measurements)
        lengths = self.starts[rows + 1] - self.starts[rows]
        starts = np.append(0, lengths.cumsum())
        places = np.arange(starts[-1]) + np.repeat(self.starts[rows] - starts[:-1], lengths)
        return self._replace(starts=starts, cells=self.cells[places], measurements=measurements)

    def digits(self) -> Array:
        """The rank of each cell's level, or its column's number of levels for a hole."""
        digits = np.zeros((self.n_rows, len(self.radices)), np.intp)
        if self.cells.ndim == 1:
            columns, values = np.divmod(self.cells, self.radices[0])
            digits[np.repeat(np.arange(self.n_rows), np.diff(self.starts)), columns] = values
            return digits
        for codes, (first, end) in zip(self.cells, pairwise(self.starts), strict=True):
            digits[:, first:end].T[...] = np.unravel_index(codes, self.radices[first:end], "F")
        return digits

    def merged(self, weights: Array | None) -> tuple[Answers, Array | None]:
        """Each pattern once, with its total weight, if there are few enough to count by address."""
        few = np.log(self.radices).sum() < math.log(2 * self.n_rows + 1024)
        if not few or self.measurements is not None or self.cells.ndim == 1:
            return self, weights
        sizes = [int(self.radices[first:end].prod()) for first, end in pairwise(self.starts)]
        totals = np.bincount(np.ravel_multi_index(tuple(self.cells), sizes), weights)
        patterns = np.flatnonzero(totals)
        cells = np.array(np.unravel_index(patterns, sizes), self.cells.dtype)
        return self._replace(cells=cells), totals[patterns].astype(np.float64)


def encode(
    cells: Cells,
    codebook: Codebook,
    explain: Callable[[int], str],
    lenient: bool = False,
    threshold: float | None = None,
) -> Answers:
    """A value that is no level is a hole if `lenient`, and else an error that `explain` ends.

    With a `threshold`, numbers above it count as 1 and the others as 0.
    """
    n_rows, sizes = cells.shape[0], codebook.offsets[1:] - codebook.offsets[:-1]
    if len(sizes) == 0:
        return Answers(sizes, codebook.offsets, np.empty((0, n_rows), np.uint8))
    blocks = _Numbers(cells, codebook, threshold)
    # Without a digit for holes, more columns fit in a group.
    for radices in [sizes, sizes + 1] if n_rows > 64 else [sizes + 1]:
        starts, parts = _groups(radices, min(n_rows // 8, _GROUP_CODES)), []
        for first, block in blocks:
            codes, bad = kernels.pack_answers(
                block, codebook.levels, codebook.offsets, radices, starts, lenient
            )
            if codes is None:
                row, place = divmod(first * len(sizes) + bad, len(sizes))
                break
            parts.append(codes)
        else:
            return Answers(radices, starts, parts[0] if len(parts) == 1 else np.hstack(parts))
    raise cells.refuse(row, codebook.columns[place], explain(place))


def _groups(radices: Array, capacity: int) -> Array:
    """Where each run of columns starts whose radices multiply to at most `capacity`."""
    if capacity < 4:
        return np.arange(len(radices) + 1)
    starts, size = [], capacity + 1
    for j, radix in enumerate(radices.tolist()):
        size *= radix
        if size > capacity:
            starts.append(j)
            size = radix
    return np.array([*starts, len(radices)])


class _Numbers:
    """The discrete columns as blocks of floats, each with the number of its first row."""

    def __init__(self, cells: Cells, codebook: Codebook, threshold: float | None) -> None:
        self.n_rows, self.positions, self.threshold = cells.shape[0], codebook.columns, threshold
        self.block = None if np.count_nonzero(codebook.is_ranked) else cells.block
        if self.block is None:
            self.columns = [
                self._read(cells.column(j), codebook, place)
                for place, j in enumerate(codebook.columns)
            ]

    def _read(self, column: Column, codebook: Codebook, place: int) -> tuple[Array, Array | None]:
        """The column's values, and the number for each if they are codes; ∞ is no level."""
        if column.labels is None and not codebook.is_ranked[place]:
            return column.values, None
        if self.threshold is not None and (numbers := column.as_numbers()) is not None:
            return numbers, None
        values, labels, _ = column.labelled() if column.labels is None else column
        levels = codebook.levels[codebook.offsets[place] : codebook.offsets[place + 1]]
        known = dict(zip(codebook.categories[place].tolist(), levels.tolist(), strict=True))
        return values, np.array([*(known.get(label, np.inf) for label in labels or ()), np.nan])

    def __iter__(self) -> Iterator[tuple[int, Array]]:
        block: Table = self.block
        width = len(self.positions)
        is_whole = block is not None and block.shape[1] == width
        if (
            isinstance(block, np.ndarray)
            and is_whole
            and self.threshold is None
            and block.dtype in (np.float64, np.float32)
        ):
            yield 0, block
            return
        for rows in row_blocks(self.n_rows, width):
            if block is None:
                numbers = np.empty((width, len(range(self.n_rows)[rows]))).T
                for out, (values, lookup) in zip(numbers.T, self.columns, strict=True):
                    out[:] = values[rows] if lookup is None else lookup[values[rows]]
            elif sparse.issparse(block):
                numbers = block[rows].toarray()
            else:
                numbers = block[rows] if is_whole else block[rows, self.positions]
            yield rows.start, as_floats(binarized(numbers, self.threshold))


def binarized(numbers: Array, threshold: float | None) -> Array:
    if threshold is None:
        return numbers
    above = numbers > np.float64(threshold)
    if numbers.dtype.kind != "f" or (finite := np.isfinite(numbers)).all():
        return above
    return np.where(finite, above, numbers)


def decode(codebook: Codebook, ranks: Array, measurements: Array, continuous: Array) -> Any:
    """A table of levels and measurements: of numbers if it can be, and else of objects."""
    types = {levels.dtype for levels in codebook.categories} | (
        {measurements.dtype} if len(continuous) else set()
    )
    dtype = np.result_type(*types)
    if len(types) > 1 and np.count_nonzero(codebook.is_ranked):
        dtype = np.dtype(object)
    levels = np.concatenate([np.empty(0, dtype), *codebook.categories], dtype=dtype)
    answers = levels[ranks + codebook.offsets[:-1]]
    if not len(continuous):
        return answers
    table = np.empty((len(ranks), len(codebook.columns) + len(continuous)), dtype)
    table[:, codebook.columns], table[:, continuous] = answers, measurements
    return table
