"""
How many components are used
============================

With the prior Dirichlet(2 / K) on the weights of K components, 50 points use about seven, however
large K is. The limit is the Dirichlet process. ::

    python polya.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from latentx import polya_partitions


def main(picture: str | None = None) -> None:
    figure = plt.figure(figsize=(6, 3.5), layout="constrained")
    ax = figure.subplots()
    for k in (50, 100, 1000):
        used = polya_partitions(50, 2.0, k, n_draws=200_000, random_state=0).max(axis=1) + 1
        print(f"K = {k}: {used.mean():.3f} clusters")
        ax.plot(np.bincount(used) / len(used), "o-", label=f"K = {k}")
    ax.set(xlabel="clusters in use", ylabel="probability", xticks=range(0, 19, 2))
    ax.legend()
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
