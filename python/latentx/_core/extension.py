"""Loads the extension module that suits this processor."""

import os
from importlib import import_module
from types import ModuleType


def _import(name: str) -> ModuleType:
    try:
        return import_module(f"latentx.{name}")
    except ImportError as error:
        raise ImportError(
            f"latentx cannot load its compiled module {name}: {error}. Install it again, with "
            "`pip install .` in its source folder."
        ) from error


def instruction_sets() -> list[str]:
    """The instruction sets that this machine can run, the fastest last."""
    return _import("_cpu").instruction_sets()


def load(isa: str) -> ModuleType:
    """The extension module for an instruction set."""
    if isa not in instruction_sets():
        raise ImportError(
            f"LATENTX_ISA is {isa!r}, but this machine runs only {', '.join(instruction_sets())}."
        )
    return _import("_native_" + isa.replace("-", "_"))


ISA = os.environ.get("LATENTX_ISA") or instruction_sets()[-1]
native = load(ISA)
