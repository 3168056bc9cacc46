"""Binarised handwritten digits in 20 clusters, drawn as images (Barber, chapter 20).

python examples/digits.py digits.png [mnist.npz]

The optional file holds square images as the rows of `X` and their digits as `y`; 5000 of them
are drawn. Without it, the images are the small ones that come with scikit-learn.
"""

import math
import sys
import time

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from latentx import BernoulliMixture


def main(picture: str, source: str | None = None) -> None:
    if source:
        with np.load(source) as stored:
            chosen = np.random.default_rng(0).permutation(len(stored["y"]))[:5000]
            images, digits = stored["X"][chosen], stored["y"][chosen]
    else:
        images, digits = load_digits(return_X_y=True)
    started = time.perf_counter()
    mixture = BernoulliMixture(20, binarize=images.max() / 2, random_state=0)
    clusters = mixture.fit_predict(images)
    seconds = time.perf_counter() - started
    votes = np.array([np.bincount(digits[clusters == k], minlength=10) for k in range(20)])
    print(f"{len(images)} images in 20 clusters, from {mixture.n_init} starts in {seconds:.1f} s")
    print(f"{votes.max(axis=1).sum() / len(images):.1%} show their cluster's commonest digit")

    figure, side = Figure(figsize=(10, 2.6), layout="constrained"), math.isqrt(images.shape[1])
    for ax, k in zip(figure.subplots(2, 10).flat, votes.argmax(axis=1).argsort(), strict=True):
        ax.imshow(mixture.means_[k].reshape(side, side), cmap="gray_r", vmin=0, vmax=1)
        ax.set(title=f"{mixture.weights_[k]:.1%}", xticks=[], yticks=[])
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["digits.png"])
