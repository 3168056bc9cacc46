"""An array on the card that the estimators can treat as a NumPy array."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import cupy
import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from .._core.backend import lacking
from .._core.card import OnCard
from .._core.types import Array

#: Few of CuPy's ufuncs have `reduce`.
_REDUCTIONS = {"fmin": "nanmin", "fmax": "nanmax"}


class CardArray(OnCard, NDArrayOperatorsMixin):
    """Operators and NumPy's functions run on the card, and take host arrays up to it.

    Scalars come back as NumPy's. A vector also comes back when NumPy asks for it, as an index or a
    mask of a host array. A table never does, so no pass over the rows can move to the CPU unseen.
    """

    __slots__ = ("cells",)

    def __init__(self, cells: Any) -> None:
        self.cells = cells

    def to_host(self) -> Array:
        return self.cells.get()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if self.cells.ndim > 1:
            raise lacking("this method or option")
        return np.asarray(self.to_host(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **kwargs: Any) -> Any:
        (out,) = kwargs.pop("out", (None,))
        name = ufunc.__name__
        if method == "reduce":
            name, kwargs = _REDUCTIONS[name], {"axis": 0, **kwargs}
        result = _call(getattr(cupy, name), *args, **kwargs)
        if out is None:
            return result
        out[...] = result
        return out

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        return _call(getattr(cupy, function.__name__), *args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        found = getattr(self.cells, name)
        return partial(_call, found) if callable(found) else _wrapped(found)

    def __getitem__(self, index: Any) -> Any:
        return _call(self.cells.__getitem__, index)

    def __setitem__(self, index: Any, values: Any) -> None:
        _call(self.cells.__setitem__, index, values)

    def __len__(self) -> int:
        return len(self.cells)

    def __bool__(self) -> bool:
        return bool(self.cells)

    def __iter__(self) -> Iterator[Any]:
        return map(_wrapped, self.cells)


def _call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    return _wrapped(function(*_bare(args), **{name: _bare(v) for name, v in kwargs.items()}))


def _bare(value: Any) -> Any:
    if isinstance(value, CardArray):
        return value.cells
    if isinstance(value, np.ndarray):
        return cupy.asarray(value)
    return type(value)(map(_bare, value)) if type(value) in (list, tuple) else value


def _wrapped(value: Any) -> Any:
    if isinstance(value, cupy.ndarray):
        return CardArray(value) if value.ndim else value.get()[()]
    return type(value)(map(_wrapped, value)) if type(value) in (list, tuple) else value
