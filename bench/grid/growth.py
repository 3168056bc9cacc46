"""python -m bench.grid.growth [PATTERN]

Each estimator's fit at 2e5 and at 2e6 rows: how its time grows, and the memory that it adds.
"""

import re
import sys
import time
import warnings
from typing import Any

from scipy import sparse
from threadpoolctl import threadpool_limits

from ..harness import with_added_memory
from .recipes import RECIPES, Recipe

ROWS, COLUMNS, COMPONENTS = (200_000, 2_000_000), 16, 7


def measure(recipe: Recipe, n: int) -> tuple[float, float, float, Any]:
    """The processor's seconds, the input's megabytes, those that are added, and the iterations."""
    X, y = recipe.training(n, COLUMNS, COMPONENTS)
    model, started = recipe.make(COMPONENTS), time.process_time()
    added = with_added_memory(lambda: model.fit(X, y))[1]
    size = (X.data if sparse.issparse(X) else X).nbytes / 2**20
    return time.process_time() - started, size, added, getattr(model, "n_iter_", "")


def main() -> None:
    warnings.simplefilter("ignore")
    print(f"{'':40}{'input MB':>9}{'added MB':>9}{'seconds':>9}{'growth':>8}  iterations")
    for recipe in RECIPES:
        if re.search("".join(sys.argv[1:]), name := f"{recipe.name} {recipe.variant}"):
            with threadpool_limits(1):
                small, (seconds, size, added, n_iter) = (measure(recipe, n) for n in ROWS)
            # Some recipes cap their rows.
            if size > 5 * small[1]:
                figures = f"{size:9.0f}{added:9.0f}{seconds:9.2f}{seconds / small[0]:8.1f}"
                print(f"{name:40}{figures}  {small[3]}, {n_iter}", flush=True)


if __name__ == "__main__":
    main()
