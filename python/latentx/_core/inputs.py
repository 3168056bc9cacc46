"""Checks of the data, the sample weights and the known labels."""

from collections.abc import Hashable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted, validate_data

from .backend import kernels
from .blocks import is_dask
from .diagnosis import explain_text
from .estimator import Estimator
from .frames import float_block, is_frame, labels_of
from .types import Array, Names, Table

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


def _is_plain(X: Any, accept_sparse: bool) -> bool:
    """Whether X can skip `validate_data`, which costs more than scoring a row."""
    if type(X) is np.ndarray:
        return X.ndim == 2 and X.dtype in _FLOATS and X.size > 0
    if not accept_sparse or type(X) not in (sparse.csr_array, sparse.csr_matrix):
        return False
    whole = len(X.indptr) == X.shape[0] + 1 and X.indptr[-1] == len(X.indices) == len(X.data)
    return (
        X.ndim == 2
        and X.dtype in _FLOATS
        and 0 not in X.shape
        and whole
        and kernels.is_canonical(X)
    )


def training_rows(estimator: Estimator, X: Any, *, accept_sparse: bool = False) -> Table:
    """X as the kernels take it; records its width and its columns' names on the estimator.

    NaN and infinity are left for the kernels to find, which saves a pass over the data.
    """
    record_labels(estimator, X)
    if not _is_plain(X, accept_sparse):
        return _convert(estimator, X, reset=True, accept_sparse=accept_sparse)
    estimator.n_features_in_ = X.shape[1]
    estimator.__dict__.pop("feature_names_in_", None)
    return X


def new_rows(estimator: Estimator, X: Any, *, accept_sparse: bool = False) -> Table:
    """X as the kernels take it, for a fitted estimator."""
    state = vars(estimator)
    same_width = _is_plain(X, accept_sparse) and X.shape[1] == state.get("n_features_in_")
    if same_width and "feature_names_in_" not in state:
        return X
    if "n_features_in_" not in state:
        check_is_fitted(estimator)
    return _convert(estimator, X, reset=False, accept_sparse=accept_sparse)


def check_columns(estimator: Estimator, X: Any, *, reset: bool) -> None:
    """Record the width and the names of a table, or check them.

    scikit-learn takes far longer over a frame, so it gets only those that need a message.
    """
    if is_frame(X):
        labels, state = labels_of(X), vars(estimator)
        if reset and set(map(type, labels)) == {str} and len(set(labels)) == len(labels):
            estimator.feature_names_in_ = np.array(labels, object)
            estimator.n_features_in_ = len(labels)
            return
        if (
            not reset
            and "feature_names_in_" in state
            and list(state["feature_names_in_"]) == labels
        ):
            return
    validate_data(estimator, X, reset=reset, skip_check_array=True)


def _convert(estimator: Estimator, X: Any, *, reset: bool, accept_sparse: bool) -> Table:
    if is_frame(X) and (block := float_block(X)) is not None:
        check_columns(estimator, X, reset=reset)
        return block
    if accept_sparse and sparse.issparse(X) and X.ndim == 2:
        X = checked_csr(X)
    elif np.ma.is_masked(X):
        X = X.astype(np.result_type(X.dtype, np.float32)).filled(np.nan)
    try:
        return validate_data(
            estimator,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            accept_sparse=accept_sparse,
            ensure_all_finite=False,
        )
    except TypeError, ValueError:
        explain_text(X)
        raise


def checked_sparse(X: Any) -> Any:
    """With indices that are in range. The caller's arrays are not written."""
    try:
        if X.format == "coo":
            X = sparse.coo_array((X.data, (X.row, X.col)), shape=X.shape)
        elif X.format in ("csr", "csc", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape)
            X.check_format(full_check=True)
            if np.any(X.indptr[1:] < X.indptr[:-1]):
                raise ValueError("indptr must not decrease")
    except ValueError as error:
        raise ValueError(f"X is a corrupt sparse matrix: {error}.") from error
    return X


def checked_csr(X: Any) -> Any:
    """As `checked_sparse`, in CSR with no cell stored twice."""
    X = checked_sparse(X)
    if X.dtype.kind in "biu":
        # Before repeated cells are added, so that small integers cannot overflow.
        X = X.astype(np.float64)
    X = X.tocsr()
    if not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X


def check_enough_rows(X: Table, name: str, needed: int) -> None:
    if X.shape[0] < needed:
        raise ValueError(
            f"X has too few rows: n_samples={X.shape[0]} should be >= {name}={needed}. "
            f"Lower {name}, or give more rows."
        )


def check_weights(sample_weight: Any, n_rows: int) -> Array | None:
    """Sample weights in float64, or None if every row counts once."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, (int, float, np.number)):
        sample_weight = np.full(n_rows, sample_weight)
    weights = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, order="C", input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight has shape {weights.shape}, but X has {n_rows} rows. "
            "Give one weight for each row."
        )
    if weights.min() < 0:
        row = weights.argmin()
        raise ValueError(f"sample_weight[{row}] is {weights[row]}; weights must not be negative.")
    heaviest = weights.max()
    if heaviest == 0:
        raise ValueError("sample_weight is zero for every row; at least one must be positive.")
    if not 1e-100 < heaviest < 1e100:
        raise ValueError(f"The largest sample_weight is {heaviest}; rescale the weights toward 1.")
    return weights


def whole_weights(weights: Array | None) -> Array | None:
    """As numbers of copies, for a sampler, which gives each copy a state of its own."""
    if weights is None:
        return None
    if (fractions := weights % 1 > 0).any():
        row = fractions.argmax()
        raise ValueError(
            f"sample_weight[{row}] is {weights[row]}, but sampling needs whole numbers."
        )
    if weights.sum() >= 2**31:
        raise ValueError(
            "sample_weight adds up to 2**31 or more, which is too many rows to sample."
        )
    return weights.astype(np.intp)


def check_labels(labels: Any, n_rows: int, n_components: int) -> Array | None:
    """Each row's known component, with −1 for NaN too; or None if none is known."""
    if labels is None:
        return None
    wanted = f"labels must be whole numbers from 0 to {n_components - 1}, or -1 for unknown"
    try:
        values = np.asarray(labels, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{wanted}: {error}") from error
    if values.shape != (n_rows,):
        raise ValueError(
            f"labels has shape {values.shape}, but X has {n_rows} rows. Give one for each row."
        )
    values = np.where(np.isnan(values), -1, values)
    if (bad := (values < -1) | (values >= n_components) | (values != values.round())).any():
        raise ValueError(f"{wanted}, but labels[{bad.argmax()}] is {values[bad][0]:g}.")
    return values.astype(np.int32) if values.max() >= 0 else None


def feature_names(estimator: Estimator) -> Names:
    return vars(estimator).get("feature_names_in_")


def record_labels(estimator: Estimator, X: Any) -> None:
    """Keep a frame's labels unless they are strings, which scikit-learn keeps, or positions."""
    estimator.__dict__.pop("_labels", None)
    if is_frame(X):
        labels = labels_of(X)
        if labels != list(range(len(labels))) and not all(
            issubclass(kind, str) for kind in set(map(type, labels))
        ):
            estimator._labels = labels


def column_labels(estimator: Estimator) -> Names:
    return vars(estimator).get("_labels", feature_names(estimator))


def column_indices(estimator: Estimator, columns: Any, name: str) -> Array:
    """The positions of one or several different columns, given by label or by position.

    Where the labels are not strings, there is no telling the two apart, and only labels count.
    """
    labels, width = column_labels(estimator), estimator.n_features_in_
    places = {} if "_labels" in vars(estimator) else {j: j % width for j in range(-width, width)}
    places.update({label: j for j, label in enumerate(() if labels is None else labels)})
    found = []
    for column in columns if np.iterable(columns) and not isinstance(columns, str) else [columns]:
        if (
            isinstance(column, (bool, np.bool_))
            or not isinstance(column, Hashable)
            or column not in places
        ):
            wanted = (
                "the label of no column"
                if "_labels" in vars(estimator)
                else f"neither a column's name nor a position from 0 to {width - 1}"
            )
            raise ValueError(f"{name} has {column!r}, which is {wanted}.")
        found.append(places[column])
    if not found or len(set(found)) < len(found):
        raise ValueError(f"{name} must give at least one column, and none twice.")
    return np.array(found)


def total_weight(weights: Array | None, n_rows: int) -> float:
    return float(n_rows if weights is None else weights.sum())


def effective_count(weights: Array | None, n_rows: int) -> float:
    """Counts are copies. Weights that are only proportions count as (Σw)² / Σw² rows, if more."""
    if weights is None:
        return float(n_rows)
    return float(max(total := weights.sum(), 1 / np.square(weights / total).sum()))


def near_one(weights: Array | None) -> Array | None:
    """The same proportions at a size that float32 sums can hold; usual weights are not copied."""
    if weights is None or 1e-3 < (heaviest := weights.max()) < 1e3:
        return weights
    return weights / heaviest


def weighted_mean(values: Array, sample_weight: Any) -> tuple[float, float]:
    """With the number of rows. One of no weight has no effect, even if its value is −∞."""
    if is_dask(values) and np.isnan(values.shape[0]):
        values.compute_chunk_sizes()  # type: ignore[attr-defined]
    if not len(values):
        other_rows(np.empty((0, 1)), "X")
    weights = check_weights(sample_weight, len(values))
    if weights is None:
        return float(values.mean(dtype=np.float64)), float(len(values))
    total = float((np.where(weights > 0, values, 0) * weights).sum())
    return total / float(weights.sum()), effective_count(weights, len(values))


def other_rows(values: Any, called: str, width: int | None = None, column: bool = False) -> Array:
    """A table that is not the estimator's X. With `column`, a vector counts as one column."""
    if is_frame(values) and (block := float_block(values)) is not None:
        values = block
    elif not _is_plain(values, False):
        if np.ma.is_masked(values):
            values = values.astype(np.result_type(values.dtype, np.float32)).filled(np.nan)
        try:
            values = check_array(
                values, dtype=list(_FLOATS), ensure_2d=not column, ensure_all_finite=False
            )
        except TypeError, ValueError:
            explain_text(values, called)
            raise
        values = values.reshape(len(values), -1)
    if width is not None and values.shape[1] != width:
        raise ValueError(f"{called} has {values.shape[1]} columns, but the model needs {width}.")
    return values
