"""Rows with NaN in them, for the models that integrate missing values out."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .backend import kernels
from .diagnosis import on_rows
from .frames import fill_holes, is_frame
from .types import Array, GaussianModel, Names

#: Past this width, sorting new rows by their holes costs less than the factorisations it saves.
_SORTED_WIDTH = 24


def pattern_order(X: Array) -> Array:
    """The complete rows first, and then those with the same holes together."""
    return np.argsort(kernels.hole_patterns(X), kind="stable")


def whole_or_holed(kernel: Callable[..., Array], X: Array, *arguments: Any, names: Names) -> Array:
    """`kernel(X, has_holes, *arguments)`.

    Holes show as results that are not finite, so complete rows need no search.
    """
    try:
        return kernel(X, False, *arguments)
    except OverflowError:
        return on_rows(kernel, X, True, *arguments, allow_nan=True, names=names)


def gaussian_scores(X: Array, has_holes: bool, model: GaussianModel, output: str) -> Array:
    """The kernel, on the rows in the order that it reads fastest."""
    if not has_holes or X.shape[1] <= _SORTED_WIDTH or model[0] not in ("full", "tied"):
        return kernels.gaussian_scores(X, has_holes, model, output)
    order = pattern_order(X)
    scores = kernels.gaussian_scores(X.take(order, axis=0), True, model, output)
    scores[order] = scores.copy()
    return scores


def imputed(kernel: Callable[..., Array], given: Any, X: Array, model: Any, names: Names) -> Any:
    """`kernel(X, model)`, as a frame if X was `given` as one."""
    filled = on_rows(kernel, X, model, allow_nan=True, names=names)
    if not is_frame(given):
        return filled
    holes = np.isnan(X).T
    return fill_holes(given, {j: (at, filled[at, j]) for j, at in enumerate(holes) if at.any()})
