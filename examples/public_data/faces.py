"""
New faces from one picture each
===============================

PLDA learns how faces vary from 20 people, and identifies 20 others from one picture of each. ::

    python faces.py picture.png faces.npz

It needs the faces of AT&T Laboratories Cambridge, which scikit-learn downloads::

    faces = sklearn.datasets.fetch_olivetti_faces()
    numpy.savez("faces.npz", X=faces.data, person=faces.target)
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier

from latentx import PLDA, plot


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

    figure = plt.figure(figsize=(9, 2.8), layout="constrained")
    rows = {"between people": model.components_, "within people": model.within_components_}
    for ax, (name, factors) in zip(figure.subplots(2), rows.items(), strict=True):
        units = factors[:7] / np.abs(factors[:7]).max(axis=1, keepdims=True)
        plot.components(units, per_row=7, cmap="gray", ax=ax).set_ylabel(name)
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        main(*sys.argv[1:])
    else:
        print(__doc__)
