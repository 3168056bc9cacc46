"""
A leaderboard with unbeaten players
===================================

Among a hundred fighting cows, some have never lost, so the Bradley-Terry likelihood has no maximum.
A prior gives every cow a finite rating, and an interval. ::

    python cows.py [fights.csv [picture.png]]

The fights are simulated, unless a file has the columns winner, loser and wins. Such fights come
with Barber's toolbox for Bayesian Reasoning and Machine Learning.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from latentx import BradleyTerry, plot


def simulated() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    strengths, first = rng.normal(0, 1.5, 100), rng.integers(100, size=1000)
    pairs = np.c_[first, (first + rng.integers(1, 100, 1000)) % 100]
    won = strengths[pairs] @ [1, -1] > rng.logistic(size=1000)
    ordered = np.where(won[:, None], pairs, pairs[:, ::-1])
    return pd.DataFrame(ordered, columns=["winner", "loser"]).assign(wins=1)


def main(file: str | None = None, picture: str | None = None) -> None:
    fights = pd.read_csv(file) if file else simulated()
    pairs, counts = fights[["winner", "loser"]], fights["wins"]
    try:
        BradleyTerry(alpha=0).fit(pairs, sample_weight=counts)
    except ValueError as error:
        print(error)
    model = BradleyTerry(alpha=1).fit(pairs, sample_weight=counts)
    print(model.leaderboard(10))

    plot.leaderboard(model).set_ylabel("cow")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
