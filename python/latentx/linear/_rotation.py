"""Rotations of factors toward a simple structure."""

import numpy as np

from .._core import em
from .._core.algebra import inverse_or_zero
from .._core.backend import kernels
from .._core.types import Array

ROTATIONS = ("varimax", "quartimax", "promax", "oblimin")
_PROMAX_POWER = 4


def rotate(loadings: Array, rotation: str, kaiser: bool) -> Array:
    """T with unit columns, such that T⁻¹ Λ is the pattern and Tᵀ T the factors' correlations."""
    sizes = np.abs(loadings * inverse_or_zero(np.linalg.norm(loadings, axis=0))).max(
        axis=1, initial=0
    )
    T, used = np.eye(len(loadings)), sizes > 1e-4
    if (k := int(used.sum())) < 2:
        return T
    plain = loadings[used] / np.abs(loadings).max()
    weighed = plain * inverse_or_zero(np.linalg.norm(plain, axis=0)) if kaiser else plain
    oblique, gamma = rotation == "oblimin", float(rotation in ("varimax", "promax"))
    best, least, converged = kernels.rotate_factors(weighed, np.eye(k), oblique, gamma)
    # The unrotated factors may be a saddle point, or lead to a poor minimum.
    draws = np.random.default_rng(0).normal(size=(8 if k * k * plain.shape[1] < 1e5 else 1, k, k))
    for start in np.linalg.qr(draws)[0]:
        found, criterion, settled = kernels.rotate_factors(weighed, start, oblique, gamma)
        if criterion < least - 1e-9 * (1 + abs(least)):
            best, least, converged = found, criterion, settled
    if not converged:
        em.warn(f"The {rotation} rotation did not converge. Lower n_components, or use kaiser.")
    T[np.ix_(used, used)] = _promax(best, plain) if rotation == "promax" else best
    if np.linalg.cond(T) > 1e5:
        raise ValueError(f"The {rotation} rotation merges some factors. Lower n_components.")
    return T


def _promax(varimax: Array, loadings: Array) -> Array:
    """The pattern nearest, in least squares, to a power of the varimax loadings."""
    simple = loadings.T @ varimax
    target = simple * np.abs(simple / np.abs(simple).max(axis=0)) ** (_PROMAX_POWER - 1)
    T = np.linalg.pinv(varimax @ np.linalg.lstsq(simple, target, rcond=None)[0]).T
    return T / np.linalg.norm(T, axis=0)
