"""Where a caller's CUDA arrays enter a method, and its results leave."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import cupy
import numpy as np

from .._core.backend import backend
from .._core.card import is_cuda
from .array import CardArray
from .transfer import resident

__all__ = ["call", "memory_errors_explained", "resident"]


@contextmanager
def memory_errors_explained() -> Iterator[None]:
    try:
        yield
    except cupy.cuda.memory.OutOfMemoryError as error:
        raise MemoryError(
            f"The card has too little free memory. {error} Free some, use fewer components, or "
            "pass a host array under `latentx.backend('cuda')`, which streams it."
        ) from None


def call(method: Callable[..., Any], estimator: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
    """On the card that holds X. An array comes back there, and of X's library."""
    with cupy.cuda.Device(X.__dlpack_device__()[1]), backend("cuda"):
        shared = {name: _shared(value) for name, value in kwargs.items()}
        result = method(estimator, _shared(X), *map(_shared, args), **shared)
        if not isinstance(result, (CardArray, np.ndarray)):
            return result
        cells = result.cells if isinstance(result, CardArray) else cupy.asarray(result)
        return cells if isinstance(X, cupy.ndarray) else _library_of(X).from_dlpack(cells)


def _shared(value: Any) -> Any:
    if not is_cuda(value):
        return value
    card, wanted = value.__dlpack_device__()[1], cupy.cuda.runtime.getDevice()
    if card != wanted:
        raise ValueError(f"X is on card {wanted}, but another argument is on card {card}. Move it.")
    # PyTorch will not share a tensor that is part of a gradient's graph.
    return CardArray(cupy.from_dlpack(value.detach() if hasattr(value, "detach") else value))


def _library_of(X: Any) -> Any:
    if hasattr(X, "__array_namespace__"):
        return X.__array_namespace__()
    base = next(kind for kind in reversed(type(X).__mro__) if hasattr(kind, "__dlpack__"))
    return import_module(base.__module__.partition(".")[0])
