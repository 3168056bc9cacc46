"""How many of K components 50 points use, when the weights have the prior Dirichlet(2 / K).

python examples/polya.py picture.png
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from latentx import polya_partitions


def main(picture: str) -> None:
    figure = Figure(figsize=(6, 3.5), layout="constrained")
    ax = figure.subplots()
    for k in (50, 100, 1000):
        used = polya_partitions(50, 2.0, k, n_draws=200_000, random_state=0).max(axis=1) + 1
        print(f"K = {k}: {used.mean():.3f} clusters")
        ax.plot(np.bincount(used) / len(used), "o-", label=f"K = {k}")
    ax.set(xlabel="clusters in use", ylabel="probability", xticks=range(0, 19, 2))
    ax.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
