"""Learn what faces are like from 20 people, and identify 20 others from one picture each.

python examples/faces.py faces.png faces.npz

The file holds the faces of AT&T Laboratories Cambridge: square images as the rows of `X`, and
`person`, from 0 to 39.
"""

import math
import sys

import numpy as np
from matplotlib.figure import Figure
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from latentx import PLDA


def main(picture: str, source: str) -> None:
    with np.load(source) as stored:
        X, person = stored["X"], stored["person"]
    known = person < 20
    first = np.isin(np.arange(len(X)), np.unique(person, return_index=True)[1])
    gallery, probes = ~known & first, ~known & ~first

    model = PLDA().fit(X[known], person[known])
    model.enrol(X[gallery], person[gallery], replace=True)
    print(f"PLDA identifies {model.score(X[probes], person[probes]):.1%}")
    for size in (20, 50, 100):
        Z = PCA(size, svd_solver="full").fit(X[known]).transform(X)
        nearest = KNeighborsClassifier(1).fit(Z[gallery], person[gallery])
        share = nearest.score(Z[probes], person[probes])
        print(f"the nearest neighbour on {size} principal components identifies {share:.1%}")

    figure, side = Figure(figsize=(9, 2.6), layout="constrained"), math.isqrt(X.shape[1])
    rows = {"between\npeople": model.components_, "within\npeople": model.within_components_}
    for axes, (name, factors) in zip(figure.subplots(2, 7), rows.items(), strict=True):
        for ax, factor in zip(axes, factors, strict=False):
            ax.imshow(factor.reshape(side, side), cmap="gray")
            ax.set(xticks=[], yticks=[])
        axes[0].set_ylabel(name)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
