"""Many short climbs of factor analysis, to tell which start leads highest."""

import numpy as np

from ..._core.types import Array

_LEAST_NOISE = 1e-4


def screen_factors(
    correlations: Array, loadings: Array, noise: Array, n_steps: int
) -> tuple[Array, Array]:
    """Parameter-expanded EM from loadings (d, k, starts) and noise (d, starts), with longer steps
    in ψ near a boundary. Returns the noise, and each mean log-likelihood less its constant.
    """
    L, psi = loadings.T, np.maximum(noise.T, _LEAST_NOISE)
    for step in range(n_steps + 1):
        weighted = L / psi[:, None]
        M = np.eye(L.shape[1]) + weighted @ L.swapaxes(1, 2)
        beta = np.linalg.solve(M, weighted)
        cross = beta @ correlations
        if step == n_steps:
            break
        own = 1 - (beta * L).sum(axis=1)
        L = np.linalg.solve(
            np.linalg.cholesky(cross @ beta.swapaxes(1, 2) + np.linalg.inv(M)), cross
        )
        plain = 1 - np.square(L).sum(axis=1)
        boosted = psi + (plain - psi) * np.maximum(1, 0.5 / np.square(own))
        psi = np.clip(boosted, np.minimum(plain, psi / 2), np.maximum(plain, 1.5 * psi))
        psi = np.maximum(psi, _LEAST_NOISE)
    deviances = (np.log(psi) + 1 / psi - (cross * weighted).sum(axis=1)).sum(axis=1)
    return psi.T.copy(), -(deviances + np.linalg.slogdet(M)[1]) / 2
