"""Five factors in 25 personality items, gaps included.

python examples/personality.py personality.png bfi.csv

The file is the `bfi` data of the SAPA project (Revelle), from R's psych package: six-level answers
to five items for each of five traits, with the trait as the first letter of the item's name.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentx import FactorAnalysis


def main(picture: str, source: str) -> None:
    answers = pd.read_csv(source)
    model = FactorAnalysis(5, rotation="oblimin", correlation="polychoric").fit(answers)
    print(model.summary(), end="\n\n")
    strongest = np.abs(model.loadings_).argmax(axis=1)
    for factor in range(5):
        print(f"F{factor + 1}: {' '.join(answers.columns[strongest == factor])}")

    figure = Figure(figsize=(9, 2.6), layout="constrained")
    ax = figure.subplots()
    figure.colorbar(ax.imshow(model.loadings_.T, cmap="RdBu_r", vmin=-1, vmax=1), label="loading")
    ax.set_xticks(range(answers.shape[1]), answers.columns, parse_math=False)
    ax.set_yticks(range(5), [f"F{factor + 1}" for factor in range(5)])
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
