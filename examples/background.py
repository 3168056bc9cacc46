"""
A classifier far from its data
==============================

A classifier made of mixtures is sure of itself where it has seen nothing. A faint, broad background
component makes it fall back on the classes' shares there (Barber, chapter 20). ::

    python background.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from latentx import GaussianMixture, MixtureClassifier


def main(picture: str | None = None) -> None:
    rng = np.random.default_rng(0)
    centers = np.repeat([[-2, 0], [0, 2], [2, 0], [0, -2]], 50, axis=0)
    X, y = centers + 0.5 * rng.normal(size=(200, 2)), np.repeat([0, 1], 100)
    across, up = np.meshgrid(*[np.linspace(-12, 12, 300)] * 2)

    figure = plt.figure(figsize=(10, 4.4), layout="constrained")
    axes = figure.subplots(1, 2)
    for ax, title, weight in zip(axes, ["without", "with"], [0, 1e-4], strict=True):
        mixture = GaussianMixture(2, random_state=0)
        classifier = MixtureClassifier(mixture, background_weight=weight).fit(X, y)
        far = classifier.predict_proba([[40, -40]])[0, 1]
        accuracy = classifier.score(X, y)
        print(f"{title} the background: accuracy {accuracy:.2f}, p(red) at (40, -40) {far:.2f}")
        chances = classifier.predict_proba(np.c_[across.ravel(), up.ravel()])[:, 1]
        image = ax.pcolormesh(
            across, up, chances.reshape(up.shape), cmap="coolwarm", vmin=0, vmax=1
        )
        ax.scatter(*X.T, c=y, cmap="coolwarm", s=12, edgecolors="white", linewidths=0.4)
        ax.set(title=f"{title} the background", aspect="equal")
    figure.colorbar(image, ax=axes, label="p(red)")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
