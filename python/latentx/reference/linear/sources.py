"""The kernels of independent component analysis.

A source of sign +1 has the heavy-tailed density 1 / (π cosh s). One of sign −1 has the flat one
½ N(s; 1, 1) + ½ N(s; −1, 1), which is N(s; 0, 1) cosh(s) / √e.
"""

import numpy as np

from ..._core.types import Array
from ..core.passes import centred
from ..core.rows import weights_of


def log_cosh(y: Array) -> Array:
    return np.abs(y) + np.log1p(np.exp(-2 * np.abs(y))) - np.log(2)


def source_statistics(
    X: Array, center: Array | None, sample_weight: Array | None, unmixing: Array, contrast: str
) -> tuple[Array, Array]:
    """With e = x − center and y = W e, the weighted sums of g(y) eᵀ (k, d), and of g′(y) (3, k)[0].

    g is tanh y for "logcosh" and "likelihood", y exp(−y²/2) for "exp", and y³ for "cube". For
    "likelihood", the other two rows are the sums of g′(y) y² and log cosh y.
    """
    rows, weights = centred(X, center), weights_of(X, sample_weight)
    y, moments = unmixing @ rows.T, np.zeros((3, len(unmixing)))
    if contrast == "exp":
        bell = np.exp(-y * y / 2)
        g, slopes = y * bell, (1 - y * y) * bell
    elif contrast == "cube":
        g, slopes = y * y * y, 3 * y * y
    else:
        g = np.tanh(y)
        slopes = 1 - g * g
    moments[0] = slopes @ weights
    if contrast == "likelihood":
        moments[1:] = (slopes * y * y) @ weights, log_cosh(y) @ weights
    return (g * weights) @ rows, moments


def source_log_densities(X: Array, center: Array | None, unmixing: Array, signs: Array) -> Array:
    """Σ_i log p(y_i) for each row, where y = W (x − center)."""
    y, flat = centred(X, center) @ unmixing.T, signs < 0
    constants = np.where(flat, (np.log(2 * np.pi) + 1) / 2, np.log(np.pi))
    return -log_cosh(y) @ signs - np.square(y) @ (flat / 2) - constants.sum()
