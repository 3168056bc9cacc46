"""Each Gaussian's law of a row's missing features M, given its observed features O."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._core.types import Array


class Conditionals(NamedTuple):
    #: (x_O − μ_O)ᵀ Σ_OO⁻¹ (x_O − μ_O), of shape (K, n)
    distances: Array
    #: log |Σ_OO|, of shape (K, n)
    log_determinants: Array
    #: E[x | x_O, k], of shape (K, n, d)
    means: Array
    #: From shares (K, n) to Σ_i share × Cov[x | x_O, k], as (K, d, d) or as diagonals (K, d).
    total_covariances: Callable[[Array], Array]


def conditionals(X: Array, means: Array, factors: Array) -> Conditionals:
    """μ_M + Σ_MO Σ_OO⁻¹ (x_O − μ_O) and Σ_MM − Σ_MO Σ_OO⁻¹ Σ_OM, for each pattern of holes."""
    holes = np.isnan(X)
    filled = np.where(holes, means[:, None], X)
    if factors.ndim == 2:
        distances = np.einsum("kij,kj->ki", np.square(filled - means[:, None]), factors**2)
        log_determinants = -2 * np.log(factors) @ ~holes.T
        return Conditionals(distances, log_determinants, filled, lambda r: r @ holes / factors**2)

    inverses = np.linalg.inv(factors)
    covariances = inverses.swapaxes(1, 2) @ inverses
    distances, log_determinants = np.empty((2, len(means), len(X)))
    order = np.lexsort(np.packbits(holes, axis=1).T)
    changes = 1 + np.flatnonzero((holes[order[1:]] != holes[order[:-1]]).any(axis=1))
    patterns = []
    for rows in np.split(order, changes):
        M, o = np.flatnonzero(holes[rows[0]]), np.flatnonzero(~holes[rows[0]])
        lower = np.linalg.cholesky(covariances[:, o[:, None], o])
        residuals = (X[rows][:, o] - means[:, None, o]).swapaxes(1, 2)
        solved = np.linalg.solve(
            lower, np.concatenate([residuals, covariances[:, o[:, None], M]], 2)
        )
        whitened, gains = solved[:, :, : len(rows)], solved[:, :, len(rows) :]
        distances[:, rows] = np.square(whitened).sum(axis=1)
        log_determinants[:, rows] = 2 * np.log(np.diagonal(lower, 0, 1, 2)).sum(1, keepdims=True)
        filled[:, rows[:, None], M] += whitened.swapaxes(1, 2) @ gains
        patterns.append((rows, M, covariances[:, M[:, None], M] - gains.swapaxes(1, 2) @ gains))

    def total_covariances(shares: Array) -> Array:
        total = np.zeros_like(covariances)
        for rows, M, covariance in patterns:
            total[:, M[:, None], M] += shares[:, rows].sum(axis=1)[:, None, None] * covariance
        return total

    return Conditionals(distances, log_determinants, filled, total_covariances)
