"""
Samples of handwritten sevens
=============================

Two 5-factor models are fitted to 100 sevens. Factor analysis gives each pixel its own noise, so the
blank border stays blank. PPCA spreads one noise over them all (Barber, chapter 21). ::

    python sevens.py [picture.png [mnist.npz]]

The images are the small ones that come with scikit-learn, unless a file holds square images as the
rows of ``X`` and their digits as ``y``.
"""

import sys
import warnings

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from latentx import PPCA, FactorAnalysis, plot


def main(picture: str | None = None, source: str | None = None) -> None:
    if source:
        with np.load(source) as stored:
            images, digits = stored["X"], stored["y"]
    else:
        images, digits = load_digits(return_X_y=True)
    sevens = images[digits == 7][:100] / images.max()
    border = np.ptp(sevens, axis=0) == 0

    # Pixels that only one image touches are multiples of each other, and so have no noise.
    warnings.filterwarnings("ignore", ".*Heywood")
    rows = {"data": sevens}
    for name, model in [("factor analysis", FactorAnalysis(5)), ("PPCA", PPCA(5))]:
        rows[name] = model.fit(sevens).sample(100, random_state=0)
        print(f"{name}: the {border.sum()} blank pixels vary by {rows[name][:, border].std():.4f}")

    figure = plt.figure(figsize=(10, 3.4), layout="constrained")
    for ax, (name, shown) in zip(figure.subplots(3), rows.items(), strict=True):
        plot.components(shown[:10].clip(0, 1), per_row=10, ax=ax).set_ylabel(name, fontsize=9)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
