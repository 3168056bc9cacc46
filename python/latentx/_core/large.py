"""How estimators take a large memory map or Dask input."""

from collections.abc import Callable
from copy import copy
from functools import wraps
from typing import Any, Concatenate, cast

import numpy as np
from scipy import sparse
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from .blocks import Blocks, Walk, float_type, is_dask, is_large
from .estimator import Estimator
from .inputs import check_columns, checked_csr, other_rows, record_labels, training_rows
from .types import Table
lazy from .dask_blocks import DaskBlocks, float_type_of, lazily


def _check_header(estimator: Estimator, X: Any, reset: bool) -> None:
    if X.ndim != 2:
        raise ValueError(f"Expected a 2D array, but X has {X.ndim} dimensions. Reshape it.")
    header = X._meta if hasattr(X, "columns") else np.empty((0, X.shape[1]))
    check_columns(estimator, header, reset=reset)
    if reset:
        record_labels(estimator, header)


def raw_blocks(estimator: Estimator, X: Any, *, reset: bool = True) -> Blocks:
    """Of large X. Records its width and its columns' names on the estimator, or checks them."""
    _check_header(estimator, X, reset)
    blocks = DaskBlocks(X) if is_dask(X) else Walk(X)
    if 0 in blocks.shape:
        other_rows(np.empty(blocks.shape), "X")
    return blocks


def as_floats(blocks: Blocks, called: str = "X", accept_sparse: bool = False) -> Blocks:
    return blocks.mapped(_floats, blocks.dtype, called, accept_sparse)


def _floats(block: Any, dtype: np.dtype[Any], called: str, accept_sparse: bool) -> Table:
    if accept_sparse and sparse.issparse(block):
        return checked_csr(block).astype(dtype, copy=False)
    return other_rows(block, called, column=True).astype(dtype, copy=False)


def training_source(estimator: Estimator, X: Any, *, accept_sparse: bool = False) -> Table:
    """As `training_rows`, but blocks of floats if X is large."""
    if is_large(X):
        return as_floats(raw_blocks(estimator, X), accept_sparse=accept_sparse)
    return training_rows(estimator, X, accept_sparse=accept_sparse)


def blockwise[E: Estimator, **P](
    dtype: Any = None, width: Callable[[Any], int | None] | None = None, is_x: bool = True
) -> Callable[[Callable[Concatenate[E, Any, P], Any]], Callable[Concatenate[E, Any, P], Any]]:
    """For a method that gives a value, or `width(self)` values, for each row of X.

    On Dask input it is lazy, and on a large memory map it runs a block at a time. The results are
    floats unless there is a `dtype`. The table has the columns of the fit if it `is_x`.
    """

    def decorate(
        method: Callable[Concatenate[E, Any, P], Any],
    ) -> Callable[Concatenate[E, Any, P], Any]:
        @wraps(method)
        def wrapped(self: E, /, X: Any, *args: P.args, **kwargs: P.kwargs) -> Any:
            if type(X) is np.ndarray or not is_large(X):
                return method(self, X, *args, **kwargs)
            check_is_fitted(self)
            if is_x:
                _check_header(self, X, reset=False)
            # A later fit must not change what a lazy result will be.
            shared = copy(self), method.__name__, args, kwargs
            if not is_dask(X):
                return Walk(X).each(_call, dtype or float_type([X.dtype]), *shared)
            if method.__name__.endswith("transform"):
                _check_plain_output(self)
            size, kind = width(self) if width else None, dtype or float_type_of(X)
            return lazily(_call, X, kind, () if size is None else (size,), *shared)

        return cast(Any, wrapped)

    return decorate


def _check_plain_output(estimator: Estimator) -> None:
    """scikit-learn would gather a lazy result to make a frame of it."""
    chosen = vars(estimator).get("_sklearn_output_config", {})
    if (kind := chosen.get("transform", get_config()["transform_output"])) != "default":
        raise ValueError(
            f"transform gives a lazy array for Dask input, but {kind} output is set. Call "
            "set_output(transform='default'), or pass X.compute()."
        )


def _call(block: Any, estimator: Estimator, name: str, args: Any, kwargs: Any) -> Any:
    return getattr(estimator, name)(block, *args, **kwargs)
