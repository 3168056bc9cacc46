"""A report of the installation."""

lazy from importlib.metadata import version

from .backend import backend_name
from .extension import ISA, instruction_sets
from .threads import thread_count


def show_config() -> None:
    """Print the version, the instruction set, the number of threads and the backend."""
    facts = {
        "latentx": version("latentx"),
        "instruction set": f"{ISA} (this machine runs {', '.join(instruction_sets())})",
        "threads": thread_count(),
        "backend": backend_name(),
        **{name: version(name) for name in ("numpy", "scipy", "scikit-learn")},
    }
    for name, fact in facts.items():
        print(f"{name:<16} {fact}")
