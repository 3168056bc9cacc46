"""Rows that are never one array: a source of blocks, over which results are added up."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import copy
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
lazy import pandas as pd

from .types import Array

#: A memory map with more values than this is read in blocks of the second size.
LARGE, BLOCK = 2**25, 2**21
#: Starts come from this many rows at most, or values.
_SAMPLE_ROWS, _SAMPLE_VALUES = 100_000, 2**22


class Failure(NamedTuple):
    """It travels as a result, so that the first block's is raised whichever ends first."""

    error: Exception


def attempt[R](function: Callable[..., R], place: int | str, *arguments: Any) -> R | Failure:
    """On a block that starts at that row, or that has that name."""
    if failures := [argument for argument in arguments if isinstance(argument, Failure)]:
        return failures[0]
    try:
        return function(*arguments)
    except (OverflowError, ValueError) as error:

        def renumbered(match: re.Match[str]) -> str:
            row = int(match[1])
            return (
                f"in row {row} of {place}," if isinstance(place, str) else f"in row {row + place},"
            )

        kind = OverflowError if isinstance(error, OverflowError) else ValueError
        return Failure(kind(re.sub(r"in row (\d+),", renumbered, str(error), count=1)))


def combine[R](merge: Callable[[R, R], R], *results: Any) -> Any:
    """A block that has nothing to add gives None."""
    if failures := [result for result in results if isinstance(result, Failure)]:
        return failures[0]
    kept = [result for result in results if result is not None]
    return reduce(merge, kept) if kept else None


def outcome[R](result: R | Failure) -> R:
    if isinstance(result, Failure):
        raise result.error
    return result


def add(first: Any, second: Any) -> Any:
    """Numbers, arrays or lists, or tuples of them."""
    return (
        tuple(map(add, first, second, strict=True)) if isinstance(first, tuple) else first + second
    )


class Blocks(ABC):
    """A function on them is called as `function(block, *its part of each of rows, *shared)`.

    Each of `rows` is None, an array with an entry for each row, or other blocks cut alike.
    """

    #: Where each block starts, and the last ends. None is empty.
    starts: Array
    shape: tuple[int, int]
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return self.shape[0]

    @abstractmethod
    def reduce[R](
        self,
        function: Callable[..., R | None],
        merge: Callable[[R, R], R],
        *shared: Any,
        rows: Sequence[Any] = (),
    ) -> R:
        """The results, merged in the order of the blocks."""

    @abstractmethod
    def mapped(self, function: Callable[..., Any], *shared: Any, rows: Sequence[Any] = ()) -> Self:
        """Blocks that are the results."""

    @abstractmethod
    def each(self, function: Callable[..., Array], dtype: Any, *shared: Any) -> Any:
        """One value for each row."""

    @abstractmethod
    def beside(self, other: Any) -> Self:
        """Another table of the same rows, cut alike."""

    @abstractmethod
    def whole(self, need: str) -> Any:
        """The table itself, for a fit that has that need, if it is on this machine."""

    def take(self, rows: Array) -> Any:
        """Some rising rows, in memory."""
        parts = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        own = ByBlock([part - first for part, first in zip(parts, self.starts, strict=False)])
        return _stacked(self.reduce(_taken, add, rows=[own]))

    def sampled_rows(
        self,
        stream: np.random.RandomState,
        least: int,
        weights: Array | None,
        labels: Array | None = None,
    ) -> Array:
        """All the rows if they are few; or else some with weight, and some with labels."""
        count = max(min(_SAMPLE_ROWS, _SAMPLE_VALUES // self.shape[1]), least)
        if len(self) <= count:
            return np.arange(len(self))
        kinds = [None if weights is None else np.flatnonzero(weights)]
        kinds += [] if labels is None else [np.flatnonzero(labels >= 0)]
        drawn = []
        for among in kinds:
            n = len(self) if among is None else len(among)
            places = np.arange(n) if n <= count else stream.randint(n, size=count, dtype=np.int64)
            drawn.append(places if among is None else among[places])
        return np.unique(np.concatenate(drawn))


class ByBlock(NamedTuple):
    """Among `rows`: a value for each block."""

    values: Sequence[Any]


def _taken(block: Any, rows: Array) -> list[Any] | None:
    return [block.iloc[rows] if hasattr(block, "iloc") else block[rows]] if len(rows) else None


def _stacked(parts: list[Any]) -> Any:
    if hasattr(parts[0], "iloc"):
        return pd.concat(parts)
    return sparse.vstack(parts, "csr") if sparse.issparse(parts[0]) else np.concatenate(parts)


class Walk(Blocks):
    """The blocks of a memory map. Nothing that is made from one is kept."""

    def __init__(self, X: Array, starts: Array | None = None) -> None:
        self.X, self.shape, self.dtype = X, (len(X), X.size // len(X)), float_type([X.dtype])
        step = max(BLOCK // self.shape[1], 1)
        self.starts = np.r_[0 : len(X) : step, len(X)] if starts is None else starts
        self._stages: list[tuple[Callable[..., Any], tuple[Any, ...], Sequence[Any]]] = []

    def reduce[R](
        self,
        function: Callable[..., R | None],
        merge: Callable[[R, R], R],
        *shared: Any,
        rows: Sequence[Any] = (),
    ) -> R:
        total: Any = None
        for result in self.mapped(function, *shared, rows=rows).blocks():
            total = combine(merge, total, result)
        return total

    def mapped(self, function: Callable[..., Any], *shared: Any, rows: Sequence[Any] = ()) -> Self:
        result = copy(self)
        result._stages = [*self._stages, (function, shared, rows)]
        return result

    def each(self, function: Callable[..., Array], dtype: Any, *shared: Any) -> Array:
        out = None
        for first, values in zip(
            self.starts, self.mapped(function, *shared).blocks(), strict=False
        ):
            values = np.asarray(values)
            out = np.empty((len(self), *values.shape[1:]), dtype) if out is None else out
            out[first : first + len(values)] = values
        assert out is not None
        return out

    def beside(self, other: Any) -> Self:
        return type(self)(np.asarray(other), self.starts)

    def whole(self, need: str) -> Array:
        return self.X

    def blocks(self) -> Iterator[Any]:
        return (self._block(index) for index in range(len(self.starts) - 1))

    def _block(self, index: int) -> Any:
        first, end = self.starts[index : index + 2].tolist()

        def part(values: Any) -> Any:
            if isinstance(values, Walk):
                return values._block(index)
            return (
                values.values[index]
                if isinstance(values, ByBlock)
                else None
                if values is None
                else values[first:end]
            )

        block = np.asarray(self.X[first:end])
        for function, shared, rows in self._stages:
            block = outcome(attempt(function, first, block, *map(part, rows), *shared))
        return block


def float_type(types: Any) -> np.dtype[Any]:
    return np.dtype(np.float32 if all(dtype == np.float32 for dtype in types) else np.float64)


def is_dask(X: Any) -> bool:
    return hasattr(type(X), "__dask_graph__")


def is_large(X: Any) -> bool:
    """Whether X is read in blocks."""
    return X.ndim == 2 and X.size > LARGE if isinstance(X, np.memmap) else is_dask(X)
