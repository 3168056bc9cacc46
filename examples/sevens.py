"""Samples from 5-factor models of 100 handwritten sevens (Barber, chapter 21).

python examples/sevens.py sevens.png [mnist.npz]

Factor analysis gives each pixel its own noise, so the blank border stays blank. PPCA spreads one
noise over them all. The optional file holds square images as the rows of `X` and their digits as
`y`; without it, the images are the small ones that come with scikit-learn.
"""

import math
import sys
import warnings

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from latentx import PPCA, FactorAnalysis


def main(picture: str, source: str | None = None) -> None:
    if source:
        with np.load(source) as stored:
            images, digits = stored["X"], stored["y"]
    else:
        images, digits = load_digits(return_X_y=True)
    sevens = images[digits == 7][:100] / images.max()
    border, side = np.ptp(sevens, axis=0) == 0, math.isqrt(sevens.shape[1])

    # Pixels that only one image touches are multiples of each other, and so have no noise.
    warnings.filterwarnings("ignore", ".*Heywood")
    rows = {"data": sevens}
    for name, model in [("factor analysis", FactorAnalysis(5)), ("PPCA", PPCA(5))]:
        rows[name] = model.fit(sevens).sample(100, random_state=0)
        print(f"{name}: the {border.sum()} blank pixels vary by {rows[name][:, border].std():.4f}")

    figure = Figure(figsize=(10, 3.4), layout="constrained")
    for axes, (name, shown) in zip(figure.subplots(3, 10), rows.items(), strict=True):
        for ax, image in zip(axes, shown, strict=False):
            ax.imshow(image.reshape(side, side), cmap="gray_r", vmin=0, vmax=1)
            ax.set(xticks=[], yticks=[])
        axes[0].set_ylabel(name, fontsize=9)
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["sevens.png"])
