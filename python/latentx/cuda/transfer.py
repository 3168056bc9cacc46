"""Moves parameters, results and chunks of rows between the host and the card."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cupy
import cupyx
import numpy as np

from .._core.types import Array
from .array import CardArray
from .launch import Kernel, ceil_div, kernel, round_up

#: The bytes that a pass may spend on its chunk of rows, and on sums that are kept apart.
CHUNK_BYTES, PARTS_BYTES = 48e6, 20e6
#: The kernels number a chunk's rows in 32 bits.
_MOST_ROWS = 2**28


class Parameters:
    """Small arrays that go up in one copy. Each is an attribute, which holds its address."""

    def __init__(self, **arrays: tuple[Any, Any]) -> None:
        """Each is (values or None, the type that they have on the card)."""
        places, size = [], 0
        for name, (values, dtype) in arrays.items():
            setattr(self, name, None)
            if values is not None:
                places.append((name, values, dtype, size))
                size += round_up(values.size * np.dtype(dtype).itemsize, 256)
        self._staged, self._stored = cupyx.empty_pinned(size, np.uint8), cupy.empty(size, np.uint8)
        for name, values, dtype, start in places:
            np.ndarray(values.shape, dtype, self._staged, start)[...] = values
            setattr(self, name, self._stored.data.ptr + start)
        self._stored.set(self._staged, cupy.cuda.get_current_stream())

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(name)


def download(array: Any) -> Array:
    """In pinned memory, which a forked process does not inherit: copy what is to be kept."""
    order = "C" if array.flags.c_contiguous else "F"
    return array.get(out=cupyx.empty_pinned(array.shape, array.dtype, order))


def shaped(values: Any, shape: tuple[int, ...], name: str, dtype: Any = np.float64) -> Array:
    """A kernel would read past the end of a fitted attribute that has been replaced."""
    array = np.asarray(values, dtype)
    if array.shape != shape or not array.size:
        raise ValueError(f"{name} has shape {array.shape}, but must have {shape}.")
    return array


def padded(rows: Array, width: int) -> Array:
    if rows.shape[-1] == width:
        return rows
    wider = np.zeros((*rows.shape[:-1], width), rows.dtype)
    wider[..., : rows.shape[-1]] = rows
    return wider


def require_finite(value: Any) -> float:
    if not np.isfinite(value):
        raise OverflowError("a row gave a result that is not finite")
    return float(value)


def empty_beside(X: Any, shape: tuple[int, ...], dtype: Any) -> Any:
    return (
        CardArray(cupy.empty(shape, dtype)) if isinstance(X, CardArray) else np.empty(shape, dtype)
    )


class Rows(NamedTuple):
    """A chunk of a table. Its fields are those of the kernels' struct."""

    cells: Any
    n: int
    row_step: int
    column_step: int
    copy_step: int = 0

    def kernel(self, file: str, name: str, **constants: int) -> Kernel:
        """Compiled for rows of this type, width and layout."""
        cells, d = self.cells, self.cells.shape[-1]
        is_plain = self.row_step == d and self.column_step == 1 and cells.data.ptr % 16 == 0
        return kernel(file, name, cells.dtype, WIDTH=d, PLAIN=is_plain, **constants)


def rows_of(cells: Any) -> Rows:
    size = cells.itemsize
    return Rows(cells, len(cells), cells.strides[0] // size, cells.strides[1] // size)


class Chunks:
    """Equal runs of rows of some arrays, each on the card. None stays None.

    The kernels write the `outputs`, and both read and write the `updated`. `workspace` is the bytes
    that a pass needs for each row of a chunk.
    """

    def __init__(
        self,
        inputs: Sequence[Any],
        *,
        updated: Sequence[Any] = (),
        outputs: Sequence[Any] = (),
        workspace: float = 0,
        multiple: int = 64,
        most: int = _MOST_ROWS,
    ) -> None:
        self._arrays = [
            a.cells if isinstance(a, CardArray) else a for a in (*inputs, *updated, *outputs)
        ]
        self._n_inputs, self._n_read = len(inputs), len(inputs) + len(updated)
        self.n_rows = n = inputs[0].shape[0]
        if any(len(a) != n for a in self._arrays if a is not None):
            raise ValueError("The arrays do not have the same number of rows.")
        streamed = sum(a.nbytes for a in self._arrays if isinstance(a, np.ndarray))
        most = min(int(CHUNK_BYTES / (workspace + 3 * streamed / n + 1e-3)), most)
        self.size = round_up(ceil_div(n, ceil_div(n, max(most, 1))), multiple)

    def __iter__(self) -> Iterator[list[Any]]:
        """The number of the chunk's first row, and then its part of each array."""
        for first in range(0, self.n_rows, self.size):
            parts = [a if a is None else a[first : first + self.size] for a in self._arrays]
            pieces = [
                part
                if not isinstance(part, np.ndarray)
                else _uploaded(part)
                if place < self._n_read
                else cupy.empty(part.shape, part.dtype, "F" if _is_by_columns(part) else "C")
                for place, part in enumerate(parts)
            ]
            # The kernels read a vector as if it had no gaps.
            yield [
                first,
                *(
                    cupy.ascontiguousarray(p) if p is not None and p.ndim == 1 else p
                    for p in pieces
                ),
            ]
            for part, piece in list(zip(parts, pieces, strict=True))[self._n_inputs :]:
                if isinstance(part, np.ndarray):
                    part[...] = download(piece)


def _is_by_columns(part: Array) -> bool:
    return part.ndim == 2 and abs(part.strides[0]) < abs(part.strides[1])


def _uploaded(part: Array) -> Any:
    piece = (
        cupy.ascontiguousarray(cupy.asarray(part.T).T)
        if _is_by_columns(part)
        else cupy.asarray(part)
    )
    # The host has staged this chunk while the card worked on the last; it must get no further.
    cupy.cuda.get_current_stream().synchronize()
    return piece


def resident(array: Array) -> Any:
    """A copy on the card, or the array itself if that would leave a fit too little room."""
    try:
        cupy.empty(int(1.1 * array.nbytes + CHUNK_BYTES + 2 * PARTS_BYTES), np.uint8)
    except cupy.cuda.memory.OutOfMemoryError:
        return array
    copy = cupy.empty(array.shape, array.dtype)
    for _, source, target in Chunks([array, copy], multiple=1):
        target[...] = source
    return CardArray(copy)
