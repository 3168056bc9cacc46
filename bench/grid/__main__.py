"""python -m bench.grid [--match PATTERN] [--all] [--threads N] [--csv FILE]

LATENTX_ISA=x86-64-v3 runs the grid at that level.
"""

import argparse
import re
import warnings
from collections.abc import Iterator
from itertools import product

import pandas as pd
from threadpoolctl import threadpool_limits

import latentx

from .cells import DTYPES, FORMS, SHAPES, cells
from .recipes import RECIPES


def inputs(everything: bool) -> Iterator[tuple[str, bool, str, str]]:
    """All 64; or 16, in which each shape meets each form, each type and each size of model."""
    for (i, shape), (j, form) in product(enumerate(SHAPES), enumerate(FORMS)):
        for is_many, dtype in product((False, True), DTYPES):
            if everything or (is_many, dtype) == ((i + j) % 2, DTYPES[(i // 2 + j // 2 + i) % 2]):
                yield shape, is_many, dtype, form


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.grid", description=__doc__)
    parser.add_argument("--match", default="", help='against "Class variant shape dtype form"')
    parser.add_argument("--all", action="store_true", help="every combination; about an hour")
    parser.add_argument("--threads", type=int, help="for every library; default: all")
    parser.add_argument("--csv", help="write every cell to this file")
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    latentx.show_config()
    found = []
    for recipe, (shape, is_many, dtype, form) in product(RECIPES, inputs(options.all)):
        if re.search(options.match, f"{recipe.name} {recipe.variant} {shape} {dtype} {form}"):
            with threadpool_limits(options.threads):
                found.extend(cells(recipe, shape, is_many, dtype, form))
    table = pd.DataFrame(found).sort_values("ratio").set_index("name")
    table["ms"] = 1e3 * table.pop("seconds")
    if options.csv:
        table.to_csv(options.csv)
    for title, rows in [
        ("The lowest ratios to a peer", table[table.rival == "peer"]),
        ("The lowest ratios to the reference", table[table.rival == "reference"]),
        (
            "The most time outside the kernels",
            table.iloc[(-table.glue * table.ms).fillna(0).argsort()],
        ),
    ]:
        print(f"\n{title}\n{rows[:20].drop(columns='rival').round(2).to_string()}")
    print(f"\n{table.groupby('rival').ratio.describe().round(1)}")


if __name__ == "__main__":
    main()
