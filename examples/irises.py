"""
Choosing a Gaussian mixture
===========================

BIC chooses the number of components and their covariance type for Fisher's irises. The chosen
mixture is then drawn in two of its four columns. ::

    python irises.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
from sklearn.datasets import load_iris

from latentx import GaussianMixture, plot, select_n_components


def main(picture: str | None = None) -> None:
    flowers = load_iris(as_frame=True).data
    best, table = select_n_components(
        GaussianMixture(random_state=0),
        flowers,
        range(1, 6),
        covariance_types=["full", "tied", "diag"],
    )
    print(table)

    _, axes = plt.subplots(2, 2, figsize=(11, 7.5), layout="constrained")
    columns = ["sepal width (cm)", "petal length (cm)"]
    plot.selection(table, ax=axes[0, 0])
    plot.profiles(best, ax=axes[0, 1])
    plot.ellipses(best, flowers, columns=columns, ax=axes[1, 0])
    plot.density(best, flowers, columns=columns, ax=axes[1, 1])
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
