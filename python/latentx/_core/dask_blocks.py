"""The blocks of a Dask array or frame, which stay on their workers. Results are added in a tree."""

from collections.abc import Callable, Sequence
from copy import copy
from itertools import pairwise
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from dask.base import get_scheduler

from .backend import backend, backend_name
from .blocks import Blocks, ByBlock, attempt, combine, float_type, is_dask, outcome
from .extension import native
from .threads import thread_count
from .types import Array

_BRANCHES = 8


class _Task:
    """Opaque to Dask, which would search the arguments for keys and rebuild the tuples."""

    def __init__(self, function: Callable[..., Any], *shared: Any) -> None:
        self.function, self.shared, self.backend = function, shared, backend_name()

    def __call__(self, place: int | str, *parts: Any) -> Any:
        # Dask already runs a task on every core. The default count must be set before it is masked.
        thread_count()
        native.work_alone(True)
        try:
            with backend(self.backend):
                return attempt(self.function, place, *parts, *self.shared)
        finally:
            native.work_alone(False)


def _run(task: _Task, place: int | str, *parts: Any) -> Any:
    return task(place, *parts)


def _run_or_raise(
    task: _Task, place: int | str, block: Any, dtype: Any, tail: tuple[int, ...]
) -> Array:
    if block.shape[0] == 0:
        return np.empty((0, *tail), dtype)
    return np.asarray(outcome(task(place, block)), dtype)


def _node(value: Any) -> Any:
    return dask.delayed(value, traverse=False)


def _length(block: Any) -> int:
    return block.shape[0]


def is_frame(X: Any) -> bool:
    return hasattr(X, "npartitions") and not isinstance(X, da.Array)


def float_type_of(X: Any) -> np.dtype[Any]:
    return float_type(X.dtypes if hasattr(X, "columns") else [X.dtype])


def _parts_of(X: Any) -> tuple[list[Any], Sequence[float]]:
    """Whole rows, and how many each part has, or NaN."""
    if is_frame(X):
        parts = X.to_delayed()
        return parts, [np.nan] * len(parts)
    if X.ndim == 2 and np.isnan(X.shape[1]):
        raise ValueError(
            "The Dask array has an unknown number of columns. Call compute_chunk_sizes."
        )
    X = X.rechunk({1: -1}) if X.ndim == 2 else X
    return X.to_delayed().ravel().tolist(), X.chunks[0]


def lazily(
    function: Callable[..., Array], X: Any, dtype: Any, tail: tuple[int, ...], *shared: Any
) -> Any:
    """A Dask array of the function's rows. Nothing is computed."""
    parts, lengths = _parts_of(X)
    firsts = np.r_[0, np.cumsum(lengths)]
    places = [f"partition {i}" if np.isnan(first) else int(first) for i, first in enumerate(firsts)]
    return _assembled(_node(_Task(function, *shared)), places, parts, lengths, dtype, tail)


def _assembled(
    task: Any,
    places: Sequence[Any],
    parts: Sequence[Any],
    lengths: Any,
    dtype: Any,
    tail: tuple[int, ...],
) -> Any:
    pieces = [
        da.from_delayed(
            dask.delayed(_run_or_raise)(task, place, part, dtype, tail), (length, *tail), dtype
        )
        for place, part, length in zip(places, parts, lengths, strict=False)
    ]
    return da.concatenate(pieces)


def _kept(parts: Sequence[Any]) -> list[Any]:
    """On a cluster, which can spill them to disk. Dask's local schedulers make them again."""
    is_cluster = hasattr(getattr(get_scheduler(), "__self__", None), "scheduler_info")
    return list(dask.persist(*parts) if is_cluster else parts)


class DaskBlocks(Blocks):
    def __init__(self, X: Any) -> None:
        parts, lengths = _parts_of(X)
        parts = _kept(parts)
        if np.isnan(lengths).any():
            lengths = dask.compute(*map(dask.delayed(_length), parts))
        self._parts = [part for part, length in zip(parts, lengths, strict=True) if length]
        self.starts = np.unique(np.r_[0, np.cumsum(lengths)]).astype(np.int64)
        self.shape, self.dtype = (
            (int(self.starts[-1]), X.shape[1] if X.ndim == 2 else 1),
            float_type_of(X),
        )
        # Weights and labels are sent once. Each is kept here so that its id stays its own.
        self._sent: dict[int, tuple[Any, list[Any]]] = {}

    def reduce[R](
        self,
        function: Callable[..., R | None],
        merge: Callable[[R, R], R],
        *shared: Any,
        rows: Sequence[Any] = (),
    ) -> R:
        results = self._results(function, shared, rows)
        while len(results) > 1:
            groups = (results[i : i + _BRANCHES] for i in range(0, len(results), _BRANCHES))
            results = [dask.delayed(combine)(merge, *group) for group in groups]
        return outcome(results[0].compute())

    def mapped(self, function: Callable[..., Any], *shared: Any, rows: Sequence[Any] = ()) -> Self:
        result = copy(self)
        result._parts = _kept(self._results(function, shared, rows))
        return result

    def each(self, function: Callable[..., Array], dtype: Any, *shared: Any) -> Any:
        task, lengths = _node(_Task(function, *shared)), np.diff(self.starts).tolist()
        return _assembled(task, self.starts.tolist(), self._parts, lengths, dtype, ())

    def beside(self, other: Any) -> Self:
        if is_frame(other):
            other = other.to_dask_array(lengths=True)
        elif not is_dask(other):
            other = da.from_array(np.asarray(other), -1, name=False)
        elif np.isnan(other.shape[0]):
            other = other.copy().compute_chunk_sizes()
        if len(other) != len(self):
            return type(self)(other)
        return type(self)(other.rechunk({0: tuple(np.diff(self.starts).tolist())}))

    def whole(self, need: str) -> Any:
        raise ValueError(
            f"A fit to Dask input cannot have {need}, which needs all the rows at once. Leave that "
            "out, or fit to X.compute() or to a sample."
        )

    def _results(
        self, function: Callable[..., Any], shared: Sequence[Any], rows: Sequence[Any]
    ) -> list[Any]:
        task, columns = _node(_Task(function, *shared)), map(self._cut, rows)
        parts = zip(self.starts[:-1].tolist(), self._parts, *columns, strict=True)
        return [dask.delayed(_run)(task, *own) for own in parts]

    def _cut(self, values: Any) -> Sequence[Any]:
        if values is None:
            return [None] * len(self._parts)
        if isinstance(values, DaskBlocks):
            return values._parts
        if isinstance(values, ByBlock):
            return list(map(_node, values.values))
        if id(values) not in self._sent:
            pieces = [
                dask.delayed(np.asarray)(values[first:end]) for first, end in pairwise(self.starts)
            ]
            self._sent[id(values)] = values, _kept(pieces)
        return self._sent[id(values)][1]
