"""A table whose columns may hold numbers, text or any other hashable values."""

from collections.abc import Mapping
from copy import copy
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_array
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from . import frames
from .diagnosis import column_name
from .estimator import Estimator
from .inputs import check_columns, column_labels, record_labels
from .types import Array, Names


def is_missing(value: Any) -> bool:
    try:
        return value is None or bool(value != value)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself.
        return True


def is_number(value: Any) -> bool:
    return isinstance(value, (Real, Decimal, np.bool_))


def bad_cell(row: Any, names: Names, column: Any, value: Any, reason: str) -> ValueError:
    place = f"row {row}, {column_name(names, column)}"
    if isinstance(value, (float, np.floating)) and np.isinf(value):
        return ValueError(f"X contains infinity in {place}. Remove such values, or make them NaN.")
    shown = repr(value)[:60].removesuffix(".0")
    return ValueError(f"X has a value in {place} that cannot be used, {shown}: {reason}")


def class_labels(classifier: Estimator, y: Any) -> Array:
    y = validate_data(classifier, y=y)
    if y.dtype == object and any(map(is_missing, y)):
        raise ValueError("y has a missing label. Drop those rows.")
    check_classification_targets(y)
    return y


class Column(NamedTuple):
    #: Numbers, with NaN for holes; or positions in `labels`, with −1 for holes.
    values: Array
    labels: list[Any] | None = None
    #: Whether its type says that it is categorical.
    is_declared: bool = False

    def holes(self) -> Array:
        return np.isnan(self.values) if self.labels is None else self.values < 0

    def labelled(self) -> Column:
        """With labels, all of which occur."""
        if self.labels is None:
            distinct, codes = np.unique(self.values, return_inverse=True)
            return _without_missing(codes, distinct.tolist())
        used = np.flatnonzero(np.bincount(self.values + np.intp(1))[1:])
        ranks = np.full(len(self.labels) + 1, -1)
        ranks[used] = np.arange(len(used))
        return self._replace(values=ranks[self.values], labels=[self.labels[i] for i in used])

    def as_numbers(self) -> Array | None:
        """None if any of its labels is no number."""
        if self.labels is None:
            return self.values
        if not all(map(is_number, self.labels)):
            return None
        return np.array([*self.labels, np.nan], np.float64)[self.values]


def _without_missing(codes: Array, labels: list[Any]) -> Column:
    present = np.array([not is_missing(label) for label in labels])
    if present.all():
        return Column(codes, labels)
    ranks = np.where(present, np.cumsum(present) - 1, -1)
    return Column(ranks[codes], [labels[i] for i in np.flatnonzero(present)])


def _of_objects(objects: Array) -> Column:
    values = objects.tolist()
    try:
        positions = {value: i for i, value in enumerate(dict.fromkeys(values))}
    except TypeError as error:
        raise TypeError(
            f"Each cell of the X argument must be a string or a number: {error}."
        ) from None
    codes = np.fromiter(map(positions.__getitem__, values), np.intp, len(values))
    return _without_missing(codes, list(positions))


def as_table(X: Any) -> Any:
    """A frame as it is, and anything else as a two-dimensional array."""
    if frames.is_frame(X):
        if 0 in X.shape:
            check_array(np.empty(X.shape))
        return X
    if np.ma.is_masked(X):
        return X.astype(
            np.result_type(X.dtype, np.float32) if X.dtype.kind in "biuf" else object
        ).filled(np.nan)
    if isinstance(X, (list, tuple)) and np.asarray(X).dtype.kind in "SU":
        X = np.array(X, dtype=object)  # Or numbers and NaN beside text would become text.
    return check_array(X, dtype=None, ensure_all_finite=False)


class Cells:
    """X, read as a `block` of numbers of one type if it is one, and else column by column."""

    def __init__(self, estimator: Estimator, X: Any, *, reset: bool) -> None:
        state = vars(estimator)
        is_plain = type(X) is np.ndarray and X.ndim == 2 and X.size > 0 and X.dtype.kind in "biuf"
        if (
            reset
            or not is_plain
            or "feature_names_in_" in state
            or X.shape[1] != state.get("n_features_in_")
        ):
            if not reset and "n_features_in_" not in state:
                check_is_fitted(estimator)
            X = X if is_plain else as_table(X)
            check_columns(estimator, X, reset=reset)
        if reset:
            record_labels(estimator, X)
        self.source, self.shape = X, X.shape
        self.names: Names = column_labels(estimator)
        self.block: Array | None = None
        self._columns: list[Column] = []
        self._row_numbers: Array | None = None
        if not frames.is_frame(X):
            if X.dtype.kind in "biuf":
                self.block = X
            else:
                self._columns = [_of_objects(objects) for objects in X.T]
        elif (block := frames.one_block(X)) is not None:
            self.block = block
        else:
            self._columns = [Column(*parts) for parts in frames.columns_of(X)]
            if any(column.values.dtype.kind == "c" for column in self._columns):
                raise ValueError("Complex data not supported.")

    def column(self, j: int) -> Column:
        return self._columns[j] if self.block is None else Column(self.block[:, j])

    def take(self, rows: Array) -> Self:
        """Some of the rows, which messages go on naming by their places in X."""
        part = copy(self)
        part.block = None if self.block is None else self.block[rows]
        part._columns = [column._replace(values=column.values[rows]) for column in self._columns]
        part.shape, part._row_numbers = (len(rows), self.shape[1]), rows
        return part

    def refuse(self, row: int, j: int, reason: str) -> ValueError:
        """An error that names a cell and its value."""
        values, labels, _ = self.column(j)
        value = values[row].item() if labels is None else labels[values[row]]
        number = row if self._row_numbers is None else self._row_numbers[row]
        return bad_cell(number, self.names, j, value, reason)

    def numbers(self, columns: Array, reason: str) -> Array:
        """Those columns in float64. Text is refused, for that reason, and so is infinity."""
        out = np.empty((self.shape[0], len(columns)), order="F")
        for place, j in enumerate(columns):
            column = self.column(j)
            if (numbers := column.as_numbers()) is None:
                column = column.labelled()
                if (numbers := column.as_numbers()) is None:
                    is_text = np.array(
                        [*(not is_number(label) for label in column.labels or ()), False]
                    )
                    raise self.refuse(int(is_text[column.values].argmax()), j, reason)
            out[:, place] = numbers
        if np.isinf(out).any():
            row, place = np.argwhere(np.isinf(out))[0].tolist()
            raise self.refuse(row, columns[place], "")
        return out

    def filled(self, fills: Mapping[int, tuple[Array, Array]]) -> Any:
        """A copy of X, in which each column of `fills` has the values at the rows of the mask."""
        if frames.is_frame(self.source):
            return frames.fill_holes(self.source, fills)
        has_text = any(values.dtype.kind not in "biuf" for _, values in fills.values())
        out = np.array(self.source, dtype=object if has_text else None)
        for j, (holes, values) in fills.items():
            out[holes, j] = values
        return out
