"""Times one estimator's methods on one input, beside its peer or else the reference."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, nullcontext
from functools import partial
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.utils import get_tags

import latentx
from latentx._core.extension import native

from .recipes import Recipe

#: Rows, columns, and few and many components.
SHAPES = {
    "tiny": (80, 4, (2, 3)),
    "medium": (3000, 20, (2, 12)),
    "tall": (60_000, 8, (2, 7)),
    "wide": (600, 200, (2, 8)),
}
DTYPES = ("float64", "float32")
FORMS = {
    "array": np.asarray,
    "fortran": np.asfortranarray,
    "frame": lambda X: pd.DataFrame(np.asfortranarray(X)).add_prefix("x"),
    "sparse": sparse.csr_array,
}
#: Those that compare each row with each get this many.
_MOST_PAIRED = 1000


class Cell(NamedTuple):
    name: str
    seconds: float
    #: The rival's time over ours, or NaN if there is none.
    ratio: float
    rival: str
    #: The share of our time that is spent outside the kernels.
    glue: float


def timed(call: Callable[[], Any], enough: float) -> tuple[Any, float]:
    """The result, and the least time of some runs. Only a long call is run just once."""
    times: list[float] = []
    while sum(times) < enough and len(times) < 7:
        started = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - started)
    return result, min(times)


def glue_of(call: Callable[[], Any]) -> float:
    inside = []

    def counted(kernel: Callable[..., Any], *arguments: Any) -> Any:
        started = time.perf_counter()
        try:
            return kernel(*arguments)
        finally:
            inside.append(time.perf_counter() - started)

    with ExitStack() as stack:
        for name, kernel in inspect.getmembers(native, inspect.isbuiltin):
            stack.enter_context(patch.object(native, name, partial(counted, kernel)))
        total = timed(call, 1e-9)[1]
    return 1 - sum(inside) / total


def arguments_of(fitted: Any, X: Any, y: Any) -> Iterator[tuple[str, tuple[Any, ...]]]:
    """Each public method that reads rows or needs nothing, and what to give it."""
    some = X[:_MOST_PAIRED]
    values = {"X": X, "X_test": X, "y": y, "A": some, "B": some, "pairs": X}
    if hasattr(fitted, "edge_probability"):
        values["pairs"] = np.transpose(X.nonzero())
    for name, method in inspect.getmembers(type(fitted), inspect.isfunction):
        if name.startswith(("_", "get_", "set_", "fit", "partial_fit", "enrol", "select", "fold")):
            continue
        _, *others = inspect.signature(method).parameters.values()
        needed = [p.name for p in others if p.default is p.empty and p.kind != p.VAR_KEYWORD]
        if name == "standard_errors" and not fitted.converged_:
            continue
        if name == "evaluate":
            yield name, (np.c_[(ids := np.asarray(X))[:, 0], ids[::-1, 1]], y)
        elif name == "score" and y is not None:
            yield name, (X, y)
        elif name == "inverse_transform":
            yield name, (fitted.transform(X),)
        elif name == "sample" and not needed:
            yield name, (X.shape[0],)
        elif hasattr(fitted, name) and set(needed) <= set(values):
            yield name, tuple(values[key] for key in needed)


def cells(recipe: Recipe, shape: str, is_many: bool, dtype: str, form: str) -> Iterator[Cell]:
    """None if the estimator does not take that form."""
    n, d, sizes = SHAPES[shape]
    ours, (X, y) = recipe.make(k := sizes[is_many]), recipe.training(n, d, k)
    are_ids = X.dtype.kind == "i"
    if form == "sparse" and (are_ids or not get_tags(ours).input_tags.sparse):
        return
    if not sparse.issparse(X):
        X = FORMS[form](X if are_ids else X.astype(dtype))
    y = y.astype(dtype) if y is not None and y.dtype.kind == "f" else y
    is_peer = recipe.rival not in (None, "reference")
    rival = recipe.make_peer(k) if is_peer else recipe.make(k)
    label = " ".join(filter(None, [recipe.name, recipe.variant, shape, f"K={k}", dtype, form]))

    def cell(name: str, arguments: tuple[Any, ...], other: Any) -> Cell:
        call, theirs = partial(getattr(ours, name), *arguments), np.nan
        result, seconds = timed(call, 0.03)
        if recipe.rival and hasattr(other, name):
            with nullcontext() if is_peer else latentx.backend("reference"):
                expected, theirs = timed(partial(getattr(other, name), *arguments), 0.03)
            if name == "score" and not is_peer:
                assert_allclose(result, expected, rtol=1e-3, atol=1e-3, err_msg=label)
            elif name == "score" and recipe.name not in ("CCA", "BayesianGaussianMixture"):
                # Those two differ from scikit-learn's on purpose.
                assert result >= expected - 0.02 * (abs(expected) + 1), label
            # BLAS's threads spin for a while, on the cores that the next call needs.
            time.sleep(0.02 * (theirs > 1e-3))
            seconds = min(seconds, timed(call, 0.02)[1])
        glue = glue_of(call) if seconds > 2e-3 else np.nan
        return Cell(
            f"{label}: {name}", seconds, theirs / seconds, "peer" if is_peer else "reference", glue
        )

    yield cell("fit", (X, y), rival)
    for name, arguments in arguments_of(ours, X, y):
        yield cell(name, arguments, rival if is_peer else ours)
