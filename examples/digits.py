"""
Clusters of handwritten digits
==============================

A mixture of 20 Bernoulli products clusters binarised digits without their labels. Each image is one
cluster's chance of ink, under its number and its share (Barber, chapter 20). ::

    python digits.py [picture.png [mnist.npz]]

The images are the small ones that come with scikit-learn, unless a file holds square images as the
rows of ``X`` and their digits as ``y``; 5000 of those are used.
"""

import sys
import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_digits

from latentx import BernoulliMixture, plot


def main(picture: str | None = None, source: str | None = None) -> None:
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

    plot.components(mixture)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
