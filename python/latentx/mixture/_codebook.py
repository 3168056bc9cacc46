"""The levels of discrete columns, which are fixed when a model is fitted."""

from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.cells import Cells, Column, is_missing, is_number
from .._core.diagnosis import column_name, unobserved_column
from .._core.estimator import Estimator
from .._core.inputs import column_indices
from .._core.types import Array

MOST_LEVELS = 65_535
BINARY = np.array([0, 1])
_EXACT = 2**53


class Codebook(NamedTuple):
    #: The positions of the discrete columns, and the levels of each.
    columns: Array
    categories: list[Array]
    #: What the kernels see of the levels, in one list: their own values, or else their ranks.
    levels: Array
    offsets: Array
    is_ranked: Array


def codebook_of(columns: Array, categories: list[Array]) -> Codebook:
    is_ranked = np.array([not _is_plain(values) for values in categories], dtype=bool)
    levels = [
        np.arange(len(v)) if ranked else v for v, ranked in zip(categories, is_ranked, strict=True)
    ]
    offsets = np.cumsum([0, *map(len, categories)], dtype=np.int64)
    return Codebook(
        columns, categories, np.concatenate([[], *levels], dtype=np.float64), offsets, is_ranked
    )


def binary_codebook(width: int) -> Codebook:
    levels, offsets = np.tile([0.0, 1.0], width), np.arange(0, 2 * width + 1, 2, dtype=np.int64)
    return Codebook(np.arange(width), [BINARY] * width, levels, offsets, np.zeros(width, bool))


def _is_plain(values: Array) -> bool:
    """Whether these are rising numbers that float64 tells apart."""
    if values.dtype.kind not in "biuf" or not (values[1:] > values[:-1]).all():
        return False
    return values.dtype.kind == "f" or -_EXACT < int(values[0]) <= int(values[-1]) < _EXACT


def _as_array(values: Sequence[Any]) -> Array:
    if all(map(is_number, values)):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def by_column(estimator: Estimator, name: str, given: Any) -> dict[int, Any]:
    """A setting that is "auto", a list with an entry or None for each column, or a mapping."""
    if isinstance(given, Mapping):
        columns = column_indices(estimator, list(given), name).tolist() if given else []
        return dict(zip(columns, given.values(), strict=True))
    if isinstance(given, str) and given == "auto":
        return {}
    if not isinstance(given, (list, tuple, np.ndarray)) or len(given) != estimator.n_features_in_:
        raise ValueError(
            f"{name} must be 'auto', a dict by column, or a list with an entry for each of the "
            f"{estimator.n_features_in_} columns."
        )
    return {j: entry for j, entry in enumerate(given) if entry is not None}


def check_levels(given: Any, column: str) -> Array:
    """The caller's levels for one column, in the caller's order."""
    try:
        values = given.tolist() if hasattr(given, "tolist") else list(given)
        valid = not isinstance(given, str) and 0 < len(set(values)) == len(values) <= MOST_LEVELS
    except TypeError:
        valid = False
    if not valid or any(map(is_missing, values)):
        raise ValueError(
            f"categories must list from 1 to {MOST_LEVELS} different values for {column}, "
            "and no NaN."
        )
    return _as_array(values)


def learn_levels(cells: Any, columns: Array, given: Mapping[int, Any]) -> list[Array]:
    """The sorted distinct values of each column, unless its levels are given."""
    found = None
    if not isinstance(cells, Cells):
        found = cells.levels() if len(given) < len(columns) else None
    elif cells.block is not None and not given and len(columns) == cells.shape[1]:
        found = _survey(cells.block)
    categories = []
    for place, j in enumerate(columns):
        if j in given:
            categories.append(check_levels(given[j], column_name(cells.names, j)))
            continue
        levels = found[place] if found else _levels_of(cells.column(j))
        if len(levels) == 0:
            raise unobserved_column(cells.names, j)
        if len(levels) > MOST_LEVELS:
            raise ValueError(
                f"X has {len(levels)} different values in {column_name(cells.names, j)}, but a "
                f"categorical column may have {MOST_LEVELS}. Drop it, or treat it as continuous."
            )
        categories.append(_finite(cells, j, levels))
    return categories


def levels_in(cells: Cells) -> list[Array]:
    """Those of every column of one block."""
    found = None if cells.block is None else _survey(cells.block)
    return [
        _finite(cells, j, found[j] if found else _levels_of(cells.column(j)))
        for j in range(cells.shape[1])
    ]


def united(first: list[Array], second: list[Array]) -> list[Array]:
    """The levels of two blocks, up to one too many."""
    return [
        _in_order([*dict.fromkeys(a.tolist() + b.tolist())])[: MOST_LEVELS + 1]
        if object in (a.dtype, b.dtype) or not (len(a) and len(b))
        else np.union1d(a, b)[: MOST_LEVELS + 1]
        for a, b in zip(first, second, strict=True)
    ]


def _finite(cells: Cells, j: int, levels: Array) -> Array:
    if levels.dtype.kind == "f" and np.isinf(levels).any():
        cells.numbers(np.array([j]), "")
    return levels


def row_blocks(n_rows: int, width: int) -> list[slice]:
    """Small enough that converting one to floats takes little memory."""
    step = max(256, 2**20 // max(width, 1))
    return [slice(first, first + step) for first in range(0, n_rows, step)]


def as_floats(block: Array) -> Array:
    if block.dtype in (np.float64, np.float32):
        return block
    return block.astype(np.float32 if block.dtype.itemsize <= 2 else np.float64)


def _survey(block: Array) -> list[Array] | None:
    """None if there are too many levels, or integers too large for the kernel."""
    is_float = block.dtype in (np.float64, np.float32)
    surveys: list[tuple[Array, Array]] = []
    for rows in [slice(None)] if is_float else row_blocks(*block.shape):
        survey = kernels.survey_levels(as_floats(block[rows]), MOST_LEVELS)
        if survey is None or (block.dtype.kind in "iu" and np.abs(survey[0]).max() >= _EXACT):
            return None
        if not surveys or not all(map(np.array_equal, survey[:2], surveys[-1], strict=True)):
            surveys.append(survey[:2])
    dtype = block.dtype.newbyteorder("=")
    by_block = [np.split(levels.astype(dtype), offsets[1:-1]) for levels, offsets in surveys]
    return [reduce(np.union1d, parts) for parts in zip(*by_block, strict=True)]


def _levels_of(column: Column) -> Array:
    if column.labels is None and (found := _survey(column.values[:, None])):
        return found[0]
    return _in_order(column.labelled().labels or [])


def _in_order(labels: list[Any]) -> Array:
    try:
        return _as_array(sorted(labels))
    except TypeError:
        return _as_array(sorted(labels, key=lambda label: (type(label).__name__, repr(label))))
