"""What the estimators know of arrays on a CUDA card. Nothing here needs CuPy for a host array."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import numpy as np

from .backend import backend_name, cuda_entry, lacking
from .types import Array

#: DLPack's device types for CUDA's own memory, and for its managed memory.
_CUDA_MEMORY = (2, 13)


class OnCard:
    """The base of the cuda backend's arrays, which have the interface of NumPy's."""

    __slots__ = ()

    def to_host(self) -> Array:
        raise NotImplementedError

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...


def is_cuda(value: Any) -> bool:
    """Whether it is a caller's array on a card, from any library."""
    return (
        hasattr(type(value), "__dlpack_device__") and value.__dlpack_device__()[0] in _CUDA_MEMORY
    )


def on_host(array: Any) -> Any:
    return array.to_host() if isinstance(array, OnCard) else array


def resident(array: Any) -> Any:
    """For an array that many passes will read: under the cuda backend, on the card if it fits."""
    if backend_name() != "cuda" or type(array) is not np.ndarray:
        return array
    return cuda_entry().resident(array)


def filled_beside(X: Any, value: Any, dtype: Any) -> Array:
    """A vector with that value for each row, where the rows are."""
    like: Any = X if isinstance(X, OnCard) else None
    vector = np.empty(X.shape[0], dtype, like=like)
    vector.fill(value)
    return vector


def runs_on_cuda[C: type](*methods: str) -> Callable[[C], C]:
    """Marks an estimator as one for the cuda backend. These methods then take X on a card."""

    def mark(cls: C) -> C:
        cls._runs_on_cuda = True  # type: ignore[attr-defined]
        for name in methods:
            setattr(cls, name, _taking_cuda(getattr(cls, name)))
        return cls

    return mark


def _taking_cuda(method: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(method)
    def call(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if type(X) is np.ndarray or not is_cuda(X):
            return method(self, X, *args, **kwargs)
        return cuda_entry().call(method, self, X, *args, **kwargs)

    return call


def refuse_cuda(X: Any, estimator: Any) -> None:
    """For a reader of host data."""
    if is_cuda(X):
        raise lacking(f"this method of {type(estimator).__name__}, and X is on a card")
