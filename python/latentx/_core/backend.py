"""The choice between the native kernels and their NumPy reference."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .extension import native
from .threads import thread_count

_chosen: ContextVar[str] = ContextVar("latentx_backend", default="native")


@contextmanager
def backend(name: str) -> Iterator[None]:
    """Run the estimators inside a `with` block on another backend.

    The choice holds in the current thread only, and a model fitted on one backend works on any.

    Parameters
    ----------
    name : {"native", "reference"}
        The compiled kernels, which are the default, or their plain NumPy twins.
    """
    if name not in ("native", "reference"):
        raise ValueError(f"The backend must be 'native' or 'reference', not {name!r}.")
    token = _chosen.set(name)
    try:
        yield
    finally:
        _chosen.reset(token)


def backend_name() -> str:
    return _chosen.get()


@cache
def _load(name: str) -> Any:
    if name == "reference":
        return import_module("latentx.reference")
    thread_count()
    return native


class _Kernels:
    def __getattribute__(self, name: str) -> Any:
        return getattr(_load(_chosen.get()), name)


# `kernels.name` is that function of the backend in force.
if TYPE_CHECKING:
    from latentx import _native_baseline as kernels
else:
    kernels = _Kernels()

__all__ = ["backend", "backend_name", "kernels"]
