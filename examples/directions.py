"""
The directions of two sources
=============================

Two heavy-tailed sources are mixed along directions that are not at right angles. ICA finds those
directions, and PCA does not. ::

    python directions.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA

from latentx import ICA


def main(picture: str | None = None) -> None:
    mixing = np.array([[2.0, 0.4], [1.0, 1.5]])
    X = np.random.default_rng(0).standard_t(3, (3000, 2)) @ mixing
    truth = mixing / np.linalg.norm(mixing, axis=1, keepdims=True)
    found = {"ICA": ICA(random_state=0).fit(X).mixing_.T, "PCA": PCA().fit(X).components_}

    figure = plt.figure(figsize=(5, 5), layout="constrained")
    ax = figure.subplots()
    ax.plot(*X.T, ".", color="0.6", markersize=2)
    for (name, directions), colour in zip(found.items(), ["tab:red", "tab:blue"], strict=True):
        units = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        error = np.degrees(np.arccos(np.abs(units @ truth.T).max(axis=0))).max()
        print(f"{name} misses a source by {error:.1f} degrees")
        for unit, label in zip(units, [name, None], strict=True):
            ax.axline((0, 0), unit, color=colour, label=label)
    ax.set(xlim=(-15, 15), ylim=(-15, 15), aspect="equal")
    ax.legend()
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
