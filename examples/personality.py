"""
Five factors in a questionnaire
===============================

There are five six-level items for each of five traits, and some answers are missing. Parallel
analysis counts the factors, and an oblique rotation gives each trait its own. ::

    python personality.py [picture.png [bfi.csv]]

The answers are simulated, unless a file has the columns A1 to A5, and likewise for C, E, N and O.
The SAPA project's answers (Revelle) do, and are ``bfi`` in R's psych package.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from latentx import FactorAnalysis, parallel_analysis, plot

ITEMS = [f"{trait}{item}" for trait in "ACENO" for item in range(1, 6)]


def simulated() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    traits = rng.multivariate_normal(np.zeros(5), 0.75 * np.eye(5) + 0.25, 1000)
    # Some items are worded the other way round.
    slopes = rng.uniform(0.6, 1.3, 25) * rng.choice([1, 1, -1], 25)
    leanings = traits.repeat(5, axis=1) * slopes + rng.normal(size=(1000, 25))
    answers = pd.DataFrame(1 + np.digitize(leanings, [-2, -1, 0, 1, 2]), columns=ITEMS)
    return answers.mask(rng.random(answers.shape) < 0.01)


def main(picture: str | None = None, source: str | None = None) -> None:
    answers = pd.read_csv(source)[ITEMS] if source else simulated()
    model = FactorAnalysis(5, rotation="oblimin", correlation="polychoric").fit(answers)
    print(model.summary(), end="\n\n")
    strongest = np.abs(model.loadings_).argmax(axis=1)
    for factor in range(5):
        print(f"F{factor + 1}: {' '.join(answers.columns[strongest == factor])}")

    _, (left, right) = plt.subplots(1, 2, figsize=(11, 5.5), layout="constrained")
    plot.scree(parallel_analysis(answers, n_draws=20), ax=left)
    plot.loadings(model, ax=right)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
