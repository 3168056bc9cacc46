"""Algebra on covariances in scikit-learn's four layouts, outside the iteration loop."""

import numpy as np

from .._core.backend import kernels
from .._core.types import Array, Moments

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")


def covariances_shape(covariance_type: str, n_components: int, n_features: int) -> tuple[int, ...]:
    return {
        "full": (n_components, n_features, n_features),
        "tied": (n_features, n_features),
        "diag": (n_components, n_features),
        "spherical": (n_components,),
    }[covariance_type]


def has_matrices(covariance_type: str) -> bool:
    return covariance_type in ("full", "tied")


def n_covariance_parameters(covariance_type: str, n_components: int, n_features: int) -> int:
    if not has_matrices(covariance_type):
        return n_components * (n_features if covariance_type == "diag" else 1)
    return (n_components if covariance_type == "full" else 1) * n_features * (n_features + 1) // 2


def variances_of(covariance_type: str, covariances: Array, shape: tuple[int, ...]) -> Array:
    """The diagonals, broadcast to `shape`, which is (n_components, n_features)."""
    if has_matrices(covariance_type):
        return np.broadcast_to(np.diagonal(covariances, axis1=-2, axis2=-1), shape)
    return np.broadcast_to(covariances.reshape(shape[0], -1), shape)


def precisions_of(covariance_type: str, factors: Array) -> Array:
    """U Uᵀ for each Cholesky factor U."""
    if not has_matrices(covariance_type):
        return factors**2
    return kernels.factor_products(factors).astype(factors.dtype, copy=False)


def factors_of_precisions(covariance_type: str, precisions: Array) -> Array:
    """The upper triangular U with U Uᵀ equal to each of the caller's precisions."""
    if not has_matrices(covariance_type):
        if not (precisions > 0).all():
            raise ValueError("precisions_init must be positive.")
        return np.sqrt(precisions)
    factors = kernels.precision_factors(precisions)
    if factors is None:
        raise ValueError("precisions_init must be symmetric and positive definite.")
    return factors


def covariances_of(covariance_type: str, factors: Array) -> Array:
    """(U Uᵀ)⁻¹ for each Cholesky factor U."""
    if not has_matrices(covariance_type):
        return factors**-2
    inverses = np.linalg.inv(factors)
    return inverses.swapaxes(-1, -2) @ inverses


def merge_moments(covariance_type: str, first: Moments, second: Moments) -> Moments:
    """The moments of two sets of rows together: Σ = a Σ₁ + b Σ₂ + a b δ δᵀ, for shares a and b."""
    counts = first[0] + second[0]
    b = np.divide(second[0], counts, out=np.zeros_like(counts), where=counts > 0)
    delta = second[1] - first[1]
    means = first[1] + b[:, None] * delta
    scaled = (b * (1 - b))[:, None] * delta
    if covariance_type == "tied":
        b = second[0].sum() / counts.sum()
        between = (counts[:, None] * scaled).T @ delta / counts.sum()
    elif covariance_type == "full":
        b, between = b[:, None, None], scaled[:, :, None] * delta[:, None, :]
    elif covariance_type == "diag":
        b, between = b[:, None], scaled * delta
    else:
        between = (scaled * delta).mean(axis=1)
    return counts, means, (1 - b) * first[2] + b * second[2] + between
