"""Cases of the Parzen kernels."""

from itertools import product

import numpy as np

from latentx import reference
from support import blobs

from .shared import SHAPES, case


@case("parzen_tree")
def clouds(dtype):
    for n, d, k, spread in SHAPES[:8]:
        yield blobs(n, d, k, spread).astype(dtype), np.random.default_rng(n).random(n) + 0.01


@case("parzen_log_sums")
def _(dtype):
    kernels = ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]
    for (X, weights), kernel, width in product(clouds(dtype), kernels, [0.05, 1.7]):
        tree, order = reference.parzen_tree(X, weights)
        exact, bandwidth = np.full(min(len(X), 101), -np.inf), width * np.sqrt(X.shape[1])
        yield 1.5 * X[:101] + 0.1, tree, kernel, bandwidth, 0.0, exact, None
        yield X[order[:101]], tree, kernel, bandwidth, 0.0, exact, np.arange(len(exact))
