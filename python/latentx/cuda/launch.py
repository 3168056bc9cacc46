"""Compiles the files in `kernels` on first use, and launches what they define."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import cupy
import numpy as np

#: In a block.
WARPS = 4
C_TYPES = dict(
    zip(
        "?bBhHiIlLqQfd",
        [
            "bool",
            "signed char",
            "unsigned char",
            "short",
            "unsigned short",
            "int",
            "unsigned",
            "long",
            "unsigned long",
            "long long",
            "unsigned long long",
            "float",
            "double",
        ],
        strict=True,
    )
)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int) -> int:
    return ceil_div(count, multiple) * multiple


def lanes_for(count: int) -> int:
    """The least power of two that holds so many things, up to a whole warp."""
    return min(1 << (count - 1).bit_length(), 32)


class Kernel:
    def __init__(self, function: Any) -> None:
        self._function, card = function, cupy.cuda.Device().attributes
        blocks = min(
            card["MaxThreadsPerMultiProcessor"] // (32 * WARPS),
            card["MaxRegistersPerMultiprocessor"] // (32 * WARPS * round_up(function.num_regs, 8)),
            card["MaxSharedMemoryPerMultiprocessor"] // (function.shared_size_bytes + 1024),
        )
        #: How many of its warps the card runs at once.
        self.wave: int = card["MultiProcessorCount"] * blocks * WARPS

    def warps(self, count: int, *arguments: Any) -> None:
        """An argument has 8 bytes. A tuple is a struct of such integers and pointers."""
        blocks = ceil_div(count, WARPS)
        self._function((blocks,), (32 * WARPS,), tuple(map(_argument, arguments)))

    def threads(self, count: int, *arguments: Any) -> None:
        self.warps(ceil_div(count, 32), *arguments)


def _word(value: Any) -> int:
    return 0 if value is None else value.data.ptr if isinstance(value, cupy.ndarray) else int(value)


def _argument(value: Any) -> Any:
    if isinstance(value, tuple):
        return np.array(list(map(_word, value)), np.int64).view(f"V{8 * len(value)}")
    return value if isinstance(value, float) else _word(value)


def kernel(file: str, name: str, dtype: Any = np.float64, **constants: int | str) -> Kernel:
    """`dtype` is the file's T, and `constants` are its other names in capitals."""
    return _kernel(cupy.cuda.runtime.getDevice(), file, name, dtype, *constants.items())


@cache
def _kernel(card: int, file: str, name: str, dtype: Any, *constants: tuple[str, Any]) -> Kernel:
    capability = cupy.cuda.Device().compute_capability
    if int(capability) < 80:
        raise RuntimeError(
            "The cuda backend needs a card of compute capability 8.0 or later, but this one has "
            f"{capability[:-1]}.{capability[-1]}."
        )
    known = {"REAL": C_TYPES[np.dtype(dtype).char], "WARPS": WARPS, **dict(constants)}
    defines = "".join(
        f"#define {key} {v if isinstance(v, str) else int(v)}\n" for key, v in known.items()
    )
    # CuPy keeps compiled code on disk under its text, which must therefore include the headers.
    module = cupy.RawModule(
        code=defines + _source(f"{file}.cu", set()),
        options=("--std=c++17", "--device-as-default-execution-space"),
    )
    return Kernel(module.get_function(name))


def _source(file: str, included: set[str]) -> str:
    if file in included:
        return ""
    included.add(file)
    text = files(__package__).joinpath("kernels", file).read_text("utf-8")
    # A comment may hold any letter, but CuPy writes the code out in the locale's encoding.
    code = re.sub(r"//.*", "", text)
    return re.sub(r'#include "(.+)"', lambda found: _source(found[1], included), code)
