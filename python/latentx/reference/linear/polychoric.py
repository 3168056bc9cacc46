"""Correlations of normal variables that are seen only as ordered levels.

With ρ = sin θ, Φ₂(h, k; ρ) = Φ(h) Φ(k) + ∫ f from 0 to θ, where
f(t) = exp(−(h² + k² − 2 h k sin t) / (2 cos² t)) / 2π. So f is also the derivative in θ.
"""

from itertools import combinations

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr

from ..._core.types import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(48)
_WIDEST = np.arcsin(0.9999)


def polychoric(
    codes: Array, sample_weight: Array | None, thresholds: Array, starts: Array
) -> Array:
    """For each pair of rows of `codes`, the likeliest correlation; NaN if they never meet.

    Row j has the thresholds from starts[j] to starts[j + 1], which run from −∞ to ∞, and the code
    after its last level marks a hole.
    """
    cuts, correlations = np.split(thresholds, starts[1:-1]), np.eye(len(codes))
    for i, j in combinations(range(len(codes)), 2):
        h, k = cuts[i], cuts[j]
        cells = codes[i].astype(np.intp) * len(k) + codes[j]
        counts = np.bincount(cells, sample_weight, len(h) * len(k)).reshape(len(h), -1)[:-1, :-1]
        correlations[i, j] = correlations[j, i] = _likeliest(counts, h, k)
    return correlations


def _likeliest(counts: Array, h: Array, k: Array) -> float:
    def cells(angles: Array, weights: Array) -> Array:
        a, b = h[1:-1, None, None], k[1:-1, None]
        f = np.exp(-(a**2 + b**2 - 2 * a * b * np.sin(angles)) / (2 * np.cos(angles) ** 2))
        return np.diff(np.diff(np.pad(f @ weights, 1), axis=0)) / (2 * np.pi)

    def score(angle: float) -> float:
        chances = np.outer(np.diff(ndtr(h)), np.diff(ndtr(k)))
        chances += cells(angle * (1 + _NODES) / 2, angle * _WEIGHTS / 2)
        slopes = cells(np.array([angle]), np.ones(1)) / np.maximum(chances, 1e-14)
        # A chance lost in rounding: if the cell holds anyone, the correlation is too strong.
        return float((counts * np.where(chances < 1e-14, -1e3 * angle, slopes)).sum())

    if not counts.any():
        return np.nan
    bound = np.copysign(_WIDEST, score(0))
    return float(np.sin(bound if score(bound) * bound >= 0 else brentq(score, 0, bound)))
