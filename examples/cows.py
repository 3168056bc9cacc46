"""The best of a hundred fighting cows, of whom two have never lost.

python examples/cows.py cows_btl.csv

The file has the columns winner, loser and wins. Its fights come with Barber's toolbox for Bayesian
Reasoning and Machine Learning.
"""

import sys

import pandas as pd

from latentx import BradleyTerry


def main(file: str) -> None:
    fights = pd.read_csv(file)
    pairs, counts = fights[["winner", "loser"]], fights["wins"]
    try:
        BradleyTerry(alpha=0).fit(pairs, sample_weight=counts)
    except ValueError as error:
        print(error)
    print(BradleyTerry(alpha=1).fit(pairs, sample_weight=counts).leaderboard(10))


if __name__ == "__main__":
    main(*sys.argv[1:])
