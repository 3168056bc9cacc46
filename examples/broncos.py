"""Which broncos are hardest to ride, when each rider has tried only three of twenty.

python examples/broncos.py picture.png bronco.csv

The file has a row for each rider: 1 where they stayed on, 0 where they fell, and nothing for the
other broncos. It comes with Barber's toolbox for Bayesian Reasoning and Machine Learning.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentx import Rasch


def main(picture: str, file: str) -> None:
    model = Rasch().fit(pd.read_csv(file))
    order = np.argsort(model.difficulties_)
    print("The hardest:", *model.items_[order[:-4:-1]])
    print(model.summary())

    figure = Figure(figsize=(6, 5), layout="constrained")
    ax = figure.subplots()
    errors = 2 * model.difficulties_se_[order]
    ax.errorbar(model.difficulties_[order], model.items_[order], xerr=errors, fmt="o")
    ax.set(xlabel="difficulty, ± 2 standard errors")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
