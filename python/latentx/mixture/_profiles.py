"""The radial kernels of a Parzen density: their volumes, and draws from them."""

import math

import numpy as np
from scipy.special import gammainc, gammaln

from .._core.types import Array

KERNELS = ("gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine")


def log_volume(kernel: str, d: int) -> float:
    """log ∫ profile(|x|) dx over d dimensions."""
    if kernel == "gaussian":
        return d / 2 * math.log(2 * math.pi)
    ball = d / 2 * math.log(math.pi) - math.lgamma(d / 2 + 1)
    if kernel == "exponential":
        return ball + math.lgamma(d + 1)
    # The mean over the ball, where E[r^m] = d / (d + m). The cosine's series has terms to spare.
    m = np.arange(0, 40, 2)
    cosine = (
        (-1.0) ** (m // 2) * np.exp(m * math.log(math.pi / 2) - gammaln(m + 1)) * d / (d + m)
    ).sum()
    means = {"tophat": 1, "epanechnikov": 2 / (d + 2), "linear": 1 / (d + 1), "cosine": cosine}
    return ball + math.log(means[kernel])


def draw_offsets(kernel: str, n: int, d: int, stream: np.random.RandomState) -> Array:
    """Draws from the kernel of bandwidth 1: a normal vector's direction, times a radius."""
    normals = stream.normal(size=(n, d))
    if kernel == "gaussian":
        return normals
    squares = np.einsum("ij,ij->i", normals, normals)
    if kernel == "tophat":
        radii = gammainc(d / 2, squares / 2) ** (1 / d)
    elif kernel == "exponential":
        radii = stream.standard_gamma(d, n)
    elif kernel == "linear":
        radii = stream.beta(d, 2, n)
    else:
        radii, left = np.empty(n), np.arange(n)
        # The cosine is from π/4 to 1 times Epanechnikov's profile, so few draws are rejected.
        while len(left):
            r = radii[left] = np.sqrt(stream.beta(d / 2, 2, len(left)))
            rejected = stream.random_sample(len(left)) * (1 - r**2) > np.cos(np.pi / 2 * r)
            left = left[rejected & (kernel == "cosine")]
    return normals * (radii / np.sqrt(squares))[:, None]
