"""Draws from a Gaussian mixture."""

import numpy as np

from ..._core.types import Array
from ..core.random import components_at, normals


def gaussian_sample(
    covariance_type: str,
    weights: Array,
    means: Array,
    covariances: Array,
    seed: int,
    n_samples: int,
) -> tuple[Array, Array]:
    """Rows x = μ_k + L_k z, with L_k L_kᵀ = Σ_k and z standard normal, and their components k."""
    means, covariances = np.asarray(means, np.float64), np.asarray(covariances, np.float64)
    labels = components_at(seed, weights, n_samples)
    X = normals(seed, n_samples * means.shape[1]).reshape(n_samples, -1)
    if covariance_type == "full":
        for k, factor in enumerate(np.linalg.cholesky(covariances)):
            X[labels == k] = X[labels == k] @ factor.T
    elif covariance_type == "tied":
        X = X @ np.linalg.cholesky(covariances).T
    else:
        X *= np.sqrt(covariances).reshape(len(means), -1)[labels]
    return X + means[labels], labels
