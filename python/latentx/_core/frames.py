"""pandas and polars frames, through their own methods: neither library is a dependency."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .types import Array


def is_frame(X: Any) -> bool:
    return _is_pandas(X) or hasattr(type(X), "get_columns")


def _is_pandas(X: Any) -> bool:
    return hasattr(type(X), "isetitem")


def labels_of(frame: Any) -> list[Any]:
    return frame.columns.tolist() if _is_pandas(frame) else frame.columns


def _number_types(frame: Any) -> set[np.dtype[Any]]:
    """None at all, unless every column has one of NumPy's."""
    types = set(frame.dtypes.tolist()) if _is_pandas(frame) else set()
    return types if all(isinstance(t, np.dtype) and t.kind in "biuf" for t in types) else set()


def one_block(frame: Any) -> Array | None:
    """The frame's own array, if all its columns have one NumPy type of number."""
    return frame.to_numpy() if len(_number_types(frame)) == 1 else None


def float_block(frame: Any) -> Array | None:
    """In the type that scikit-learn would choose, if it has cells, all of NumPy's numbers."""
    if not (types := _number_types(frame)) or not len(frame):
        return None
    return frame.to_numpy(np.float32 if np.result_type(*types) == np.float32 else np.float64)


def columns_of(frame: Any) -> Iterator[tuple[Array, list[Any] | None, bool]]:
    """For each column: its numbers and None, or its codes (−1 for a hole) and what they stand for.

    The third item is whether its type is categorical.
    """
    return map(_from_pandas if _is_pandas(frame) else _from_polars, series_of(frame))


def series_of(frame: Any) -> list[Any]:
    return [series for _, series in frame.items()] if _is_pandas(frame) else frame.get_columns()


def _from_pandas(series: Any) -> tuple[Array, list[Any] | None, bool]:
    kind = series.dtype.kind
    if isinstance(series.dtype, np.dtype) and kind in "biufc":
        return series.to_numpy(), None, False
    if kind == "f":
        return series.to_numpy(np.float64, na_value=np.nan), None, False
    if series.dtype.name == "category":
        return series.array.codes, series.array.categories.tolist(), True
    codes, values = series.factorize()
    return codes, values.tolist(), False


def _from_polars(series: Any) -> tuple[Array, list[Any] | None, bool]:
    whole = series.dtype.is_integer() or str(series.dtype) == "Boolean"
    if series.dtype.is_float() or (whole and not series.has_nulls()):
        return series.to_numpy(), None, False
    declared = str(series.dtype).startswith(("Categorical", "Enum"))
    series = series.cast(str) if declared else series
    values = series.drop_nulls().unique()
    if not len(values):
        return np.full(len(series), np.nan), None, declared
    codes = series.replace_strict(values, np.arange(len(values)), default=-1)
    return codes.to_numpy(), values.to_list(), declared


def fill_holes(frame: Any, fills: Mapping[int, tuple[Array, Array]]) -> Any:
    """A copy in which each column of `fills` has the values at the rows of the mask.

    A column keeps its type if that can hold the values.
    """
    if _is_pandas(frame):
        frame = frame.copy()
        for j, (holes, values) in fills.items():
            frame.isetitem(j, _filled_pandas(frame.iloc[:, j], holes, values))
        return frame
    return frame.with_columns(
        [_filled_polars(frame.to_series(j), *fill) for j, fill in fills.items()]
    )


def _has_fractions(values: Array) -> bool:
    return values.dtype.kind == "f" and bool((values % 1).any())


def _filled_pandas(series: Any, holes: Array, values: Array) -> Any:
    if series.dtype.name == "category":
        known = set(series.cat.categories)
        series = series.cat.add_categories([v for v in dict.fromkeys(values) if v not in known])
    elif series.dtype.kind in "biu" and _has_fractions(values):
        series = series.astype("Float64")
    elif series.dtype.kind == "f" and values.dtype.kind not in "biuf":
        series = series.astype(object)
    elif series.dtype.kind in "biuf":
        values = values.astype(getattr(series.dtype, "numpy_dtype", series.dtype))
    series = series.copy()
    series.iloc[holes] = values
    return series


def _filled_polars(series: Any, holes: Array, values: Array) -> Any:
    cells = np.array(series.to_list(), dtype=object)
    cells[holes] = values.tolist()
    filled = type(series)(series.name, cells.tolist(), strict=False)
    if series.null_count() == len(series) or (
        _has_fractions(values) and not series.dtype.is_float()
    ):
        return filled
    same_type = filled.cast(series.dtype, strict=False)
    return filled if same_type.has_nulls() else same_type


def ordered_levels(X: Any) -> dict[int, list[Any]]:
    """The levels of each column of ordered categories, by its position."""
    types = dict(enumerate(X.dtypes if is_frame(X) else ()))
    return {
        j: list(dtype.categories)
        for j, dtype in types.items()
        if getattr(dtype, "ordered", False) or str(dtype).startswith("Enum")
    }


def with_ranks(X: Any, levels: Mapping[int, list[Any]]) -> Any:
    """A frame with each of those columns as the ranks of its values."""
    if not levels or not is_frame(X) or X.shape[1] <= max(levels):
        return X
    columns, ranked = series_of(X), {}
    for j, known in levels.items():
        ranks, values = {level: rank for rank, level in enumerate(known)}, columns[j]
        cells = values.dropna() if _is_pandas(X) else values.drop_nulls()
        if strange := set(cells.unique()) - ranks.keys():
            raise ValueError(
                f"Column {values.name!r} has {strange.pop()!r}, which the fit had not."
            )
        ranked[j] = np.array([ranks.get(value, np.nan) for value in values.to_list()], np.float64)
    if not _is_pandas(X):
        return X.with_columns([type(columns[j])(columns[j].name, v) for j, v in ranked.items()])
    X = X.copy()
    for j, values in ranked.items():
        X.isetitem(j, values)
    return X
