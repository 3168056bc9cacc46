"""Finds the cell at fault once the data is known to be bad. Nothing here runs on good data."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from .types import Names, Table

_BLOCK = 1 << 20


def explain_text(X: Any, called: str = "X") -> None:
    """Raise a ValueError that names a column of times, or the first text that is no number."""
    if sparse.issparse(X):
        return
    for name, dtype in zip(getattr(X, "columns", ()), getattr(X, "dtypes", ()), strict=False):
        if getattr(dtype, "kind", "") in ("M", "m"):
            raise ValueError(
                f"{called} has times in column {name!r}. Make them numbers, or drop that column."
            )
    try:
        cells = np.asarray(X)
    except TypeError, ValueError:
        return
    if cells.ndim != 2 or cells.dtype.kind not in "OSUT":
        return
    names = list(getattr(X, "columns", range(cells.shape[1])))
    for row, values in enumerate(cells):
        for name, value in zip(names, values.tolist(), strict=True):
            if isinstance(value, (str, bytes)) and not _is_number(value):
                raise ValueError(
                    f"{called} has text in row {row}, column {name!r}: could not convert string to "
                    f"float: {value[:40]!r}. Encode or drop that column."
                )


def _is_number(text: str | bytes) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def explain_not_finite(
    X: Table, *, allow_nan: bool = False, names: Names = None, called: str = "X"
) -> None:
    """Raise a ValueError that names the first infinity, or NaN, if X has any."""
    step = max(1, _BLOCK // X.shape[1]) if isinstance(X, np.ndarray) else X.shape[0]
    for first in range(0, X.shape[0], step):
        block = X[first : first + step]
        values = (block := block.tocoo()).data if sparse.issparse(block) else block
        bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
        rows, columns = (
            (block.row[bad], block.col[bad]) if sparse.issparse(block) else bad.nonzero()
        )
        if len(rows):
            row, column = first + rows[0], columns[0]
            what = "NaN" if np.isnan(X[row, column]) else "infinity"
            cure = (
                "Remove such values, or make them NaN"
                if allow_nan
                else "Remove or impute such values"
            )
            raise ValueError(
                f"{called} contains {what} in row {row}, {column_name(names, column)}. {cure}."
            ) from None


def column_name(names: Names, column: Any) -> str:
    return f"column {int(column) if names is None else names[column]!r}"


def unobserved_column(names: Names, column: Any) -> ValueError:
    return ValueError(
        f"X has no observed value in {column_name(names, column)}, so nothing can be learned "
        "about it. Drop that column."
    )


def on_rows[R](
    kernel: Callable[..., R],
    X: Table,
    *arguments: Any,
    allow_nan: bool = False,
    names: Names = None,
    called: str = "X",
) -> R:
    """Call `kernel(X, *arguments)`; if it meets a result that is not finite, say why."""
    try:
        return kernel(X, *arguments)
    except OverflowError:
        raise explain_overflow(X, allow_nan, names, called) from None


def explain_overflow(
    X: Table, allow_nan: bool, names: Names = None, called: str = "X"
) -> ValueError:
    explain_not_finite(X, allow_nan=allow_nan, names=names, called=called)
    reach = np.nanmax(np.abs(X.data if sparse.issparse(X) else X), initial=0)
    return ValueError(
        f"Squared distances overflow {X.dtype}: {called}, whose values reach {reach:.3g}, lies "
        "too far from the model's parameters. Rescale or remove the extreme rows."
    )
