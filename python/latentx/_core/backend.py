"""The choice among the native kernels, their NumPy reference, and those for CUDA cards."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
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
    name : {"native", "reference", "cuda"}
        The compiled kernels, which are the default; their plain NumPy twins; or the kernels for an
        NVIDIA card, which host arrays are then sent to.
    """
    if name not in ("native", "reference", "cuda"):
        raise ValueError(f"The backend must be 'native', 'reference' or 'cuda', not {name!r}.")
    with cuda_entry().memory_errors_explained() if name == "cuda" else nullcontext():
        token = _chosen.set(name)
        try:
            yield
        finally:
            _chosen.reset(token)


def backend_name() -> str:
    return _chosen.get()


@cache
def cuda_entry() -> Any:
    """The module through which the cuda backend is entered, once it is known that it can run."""
    try:
        cupy = import_module("cupy")
    except ImportError as error:
        raise ImportError(
            f"The cuda backend needs CuPy, which did not load: {error}. Install latentx[cuda], or "
            "the build of CuPy for your CUDA version."
        ) from error
    try:
        cupy.cuda.runtime.getDeviceCount()
    except cupy.cuda.runtime.CUDARuntimeError as error:
        raise RuntimeError(
            f"The cuda backend found no NVIDIA card that it can use: {error}. Check the driver "
            "with nvidia-smi, and CUDA_VISIBLE_DEVICES."
        ) from error
    return import_module("latentx.cuda.entry")


def lacking(what: str) -> NotImplementedError:
    return NotImplementedError(
        f"The cuda backend lacks {what}. Use host arrays, outside `latentx.backend('cuda')`."
    )


@cache
def _load(name: str) -> Any:
    if name == "reference":
        return import_module("latentx.reference")
    thread_count()
    return import_module("latentx.cuda") if name == "cuda" else native


class _Kernels:
    def __getattribute__(self, name: str) -> Any:
        try:
            return getattr(_load(_chosen.get()), name)
        except AttributeError:
            if hasattr(native, name):
                raise lacking(f"the kernel {name}, which this call needs") from None
            raise


# `kernels.name` is that function of the backend in force.
if TYPE_CHECKING:
    from latentx import _native_baseline as kernels
else:
    kernels = _Kernels()

__all__ = ["backend", "backend_name", "cuda_entry", "kernels", "lacking"]
