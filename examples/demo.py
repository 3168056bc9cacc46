"""
The colours of a photograph
===========================

One Gaussian mixture is fitted three ways: by latentx, by its NumPy reference and by scikit-learn.
They choose the same component for each pixel, and differ in how long they take. ::

    python demo.py [picture.png]

With no file to save, it takes a quarter of the pixels, for a quick look.
The photograph comes with scikit-learn. It is by danielbuechele on Flickr, under CC BY 2.0.
"""

import sys
import time
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import sklearn.mixture
from sklearn.datasets import load_sample_image

import latentx

N_COMPONENTS = 6

photograph = load_sample_image("china.jpg")
if len(sys.argv) == 1:
    photograph = photograph[::2, ::2]
# Whole numbers repeat, so each value is spread over the interval that was rounded to it.
pixels = photograph.reshape(-1, 3) + np.random.default_rng(0).random((photograph.size // 3, 3))


def timed_fit(mixture_class: type) -> tuple[Any, float]:
    mixture_class(2, random_state=0).fit(pixels[::100])  # Loads the libraries.
    started = time.perf_counter()
    mixture = mixture_class(N_COMPONENTS, random_state=0).fit(pixels)
    return mixture, time.perf_counter() - started


fits = {"latentx": timed_fit(latentx.GaussianMixture)}
with latentx.backend("reference"):
    fits["NumPy reference"] = timed_fit(latentx.GaussianMixture)
fits["scikit-learn"] = timed_fit(sklearn.mixture.GaussianMixture)
mixture, seconds = fits["latentx"]
labels = mixture.predict(pixels)

print(f"{N_COMPONENTS} Gaussians for the colours of {len(pixels):,} pixels\n")
print("share   red green  blue")
for k in np.argsort(-mixture.weights_):
    print(f"{mixture.weights_[k]:5.1%}", *(f"{value:5.0f}" for value in mixture.means_[k]))
print(f"\n{'':16}{'seconds':>8}{'ratio':>7}{'iterations':>12}{'log-likelihood':>16}")
for name, (fitted, elapsed) in fits.items():
    timing = f"{elapsed:8.3f}{elapsed / seconds:6.1f}×"
    print(f"{name:16}{timing}{fitted.n_iter_:12}{fitted.score(pixels):16.6f}")
agreement = np.mean(labels == fits["scikit-learn"][0].predict(pixels))
print(f"\nlatentx and scikit-learn choose the same component for {agreement:.2%} of the pixels.")

colours = mixture.means_ / 256
figure = plt.figure(figsize=(14, 3.8), layout="constrained")
original, painted, cloud = figure.subplots(1, 3, width_ratios=[3, 3, 2.2])
original.imshow(photograph)
original.set(title="The photograph (danielbuechele, CC BY 2.0)", xticks=[], yticks=[])
painted.imshow(colours[labels].reshape(photograph.shape))
painted.set(title="Each pixel in its component's mean colour", xticks=[], yticks=[])
cloud.scatter(*pixels[::40, [0, 2]].T, c=pixels[::40] / 256, s=4, linewidths=0)
latentx.plot.ellipses(mixture, columns=[0, 2], ax=cloud)
cloud.set(title="The components, at two deviations", xlabel="red", ylabel="blue", facecolor="0.9")
if len(sys.argv) > 1:
    figure.savefig(sys.argv[1], dpi=110)
    print(f"Saved {sys.argv[1]}")
else:
    plt.show()
