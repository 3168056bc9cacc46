"""
Hard broncos and good riders
============================

Each of 500 riders has tried only three of twenty broncos. The Rasch model puts the riders'
abilities and the broncos' difficulties on one scale. ::

    python broncos.py [picture.png [bronco.csv]]

The rides are simulated, unless a file has a row for each rider: 1 where they stayed on, 0 where
they fell, and nothing for the other broncos. Such rides come with Barber's toolbox for Bayesian
Reasoning and Machine Learning.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from latentx import Rasch, plot


def simulated() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    leads = rng.normal(0, 1.5, (500, 1)) - np.linspace(-2, 2, 20)
    tried = rng.random(leads.shape).argsort(axis=1) < 3
    rides = np.where(tried, leads > rng.logistic(size=leads.shape), np.nan)
    return pd.DataFrame(rides, columns=[f"bronco {j + 1}" for j in range(20)])


def main(picture: str | None = None, file: str | None = None) -> None:
    model = Rasch().fit(pd.read_csv(file) if file else simulated())
    order = np.argsort(model.difficulties_)
    print("The hardest:", ", ".join(model.items_[order[:-4:-1]]))
    print(model.summary())

    _, (left, right) = plt.subplots(1, 2, figsize=(12, 5.5), layout="constrained")
    plot.person_item_map(model, ax=left)
    plot.item_curves(model, model.items_[order[[0, len(order) // 2, -1]]], ax=right)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
