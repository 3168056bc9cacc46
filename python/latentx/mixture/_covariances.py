"""Algebra on covariances in scikit-learn's four layouts, outside the iteration loop."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core import settings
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


def n_parameters(covariance_type: str, n_features: int, n_free: Sequence[int]) -> int:
    """From how many components have a free weight, a free mean and a free covariance."""
    d, (weights, means, spreads) = n_features, n_free
    each = {"diag": d, "spherical": 1}.get(covariance_type, d * (d + 1) // 2)
    spreads = min(spreads, 1) if covariance_type == "tied" else spreads
    return max(weights - 1, 0) + means * d + spreads * each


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


def factors_of_precisions(covariance_type: str, precisions: Array, name: str) -> Array:
    """The upper triangular U with U Uᵀ equal to each of the caller's matrices, if valid."""
    if not has_matrices(covariance_type):
        if not (precisions > 0).all():
            raise ValueError(f"{name} must be positive.")
        return np.sqrt(precisions)
    factors = kernels.precision_factors(precisions)
    if factors is None:
        raise ValueError(f"{name} must be symmetric and positive definite.")
    return factors


def factors_of_covariances(covariance_type: str, covariances: Array, name: str) -> Array:
    """The upper triangular U with U Uᵀ the inverse of each of the caller's covariances."""
    factors = factors_of_precisions(covariance_type, covariances, name)
    if not has_matrices(covariance_type):
        return 1 / factors
    return np.triu(np.linalg.inv(np.linalg.cholesky(covariances)).swapaxes(-1, -2)).copy()


def inverses_of(covariance_type: str, matrices: Array) -> Array:
    """The inverses of covariances or precisions that are known to be positive definite."""
    if not has_matrices(covariance_type):
        return 1 / matrices
    stack = matrices.reshape(-1, *matrices.shape[-2:])
    origins = np.zeros(stack.shape[:2])
    factors = kernels.gaussian_factorize("full", origins, stack, origins[0], origins.dtype)[1]
    return kernels.factor_products(factors).reshape(matrices.shape)


def check_one(name: str, covariance_type: str, value: Any, n_features: int) -> tuple[Array, float]:
    """The caller's covariance for one component, and its log determinant."""
    d = n_features
    shape = {"diag": (d,), "spherical": ()}.get(covariance_type, (d, d))
    covariance = settings.check_numbers(name, value, shape)
    factors = factors_of_precisions(covariance_type, covariance, name)
    return covariance, float(log_determinants(covariance_type, factors, d))


def units_of(covariance_type: str, units: Array) -> Array:
    """The units of a covariance's entries, from those of the columns."""
    squares = np.outer(units, units) if has_matrices(covariance_type) else units**2
    return squares.mean() / np.sqrt(len(units)) if covariance_type == "spherical" else squares


def of_columns(covariance_type: str, covariances: Array, columns: Array) -> Array:
    covariances = np.asarray(covariances, np.float64)
    if has_matrices(covariance_type):
        return covariances[..., columns[:, None], columns]
    return covariances[:, columns] if covariance_type == "diag" else covariances


def conditioned(
    covariance_type: str, covariances: Array, known: Array, rest: Array, residuals: Array
) -> tuple[Array | float, Array]:
    """Σ_RK Σ_KK⁻¹ (x_K − μ_K), and Σ_RR − Σ_RK Σ_KK⁻¹ Σ_KR, for each component."""
    if not has_matrices(covariance_type):
        return 0.0, of_columns(covariance_type, covariances, rest)
    m = len(known)
    lower = np.linalg.cholesky(of_columns(covariance_type, covariances, np.r_[known, rest]))
    shifts = lower[..., m:, :m] @ np.linalg.solve(lower[..., :m, :m], residuals[..., None])
    return shifts[..., 0], lower[..., m:, m:] @ lower[..., m:, m:].swapaxes(-1, -2)


def from_variances(covariance_type: str, variances: Array) -> Array:
    """Diagonal covariances with these variances (..., d), in the layout of one component each."""
    if has_matrices(covariance_type):
        return variances[..., None] * np.eye(variances.shape[-1])
    return variances if covariance_type == "diag" else variances.mean(axis=-1)


def by_covariance(covariance_type: str, values: Array) -> Array:
    """A number for each component, shaped to multiply the covariances; if tied, their sum."""
    if covariance_type == "tied":
        return values.sum()
    return values.reshape((-1, *{"full": (1, 1), "diag": (1,), "spherical": ()}[covariance_type]))


def outer_products(covariance_type: str, weights: Array, deltas: Array) -> Array:
    """w_k δ_k δ_kᵀ in the layout of the covariances; if tied, their sum."""
    scaled = weights[:, None] * deltas
    if has_matrices(covariance_type):
        return np.einsum("ki,kj->ij" if covariance_type == "tied" else "ki,kj->kij", scaled, deltas)
    return from_variances(covariance_type, scaled * deltas)


def scatters_about(covariance_type: str, moments: Moments, centers: Array) -> Array:
    """Σ r (x − c_k)(x − c_k)ᵀ in the layout of the covariances."""
    counts, means, spreads = moments
    within = by_covariance(covariance_type, counts) * spreads
    return within + outer_products(covariance_type, counts, means - centers)


def total_trace(covariance_type: str, precisions: Array, matrices: Array, n_features: int) -> float:
    """Σ tr(P M) over the precisions, where `matrices` broadcast against them."""
    return float((precisions * matrices).sum()) * (
        n_features if covariance_type == "spherical" else 1
    )


def log_determinants(covariance_type: str, factors: Array, n_features: int) -> Array:
    """log |U Uᵀ| for each Cholesky factor U."""
    diagonals = factors.diagonal(0, -2, -1) if has_matrices(covariance_type) else factors
    logs = 2 * np.log(diagonals, dtype=np.float64)
    return n_features * logs if covariance_type == "spherical" else logs.sum(axis=-1)


def floored(covariance_type: str, covariances: Array, least: float) -> Array:
    """With no eigenvalue below `least`."""
    if has_matrices(covariance_type):
        return kernels.floor_eigenvalues(covariances, least)
    return np.maximum(covariances, least)


def merge_moments(covariance_type: str, first: Moments, second: Moments) -> Moments:
    """The moments of two sets of rows together."""
    counts = first[0] + second[0]
    share = np.divide(second[0], counts, out=np.zeros_like(counts), where=counts > 0)
    means = first[1] + share[:, None] * (second[1] - first[1])
    scatters = sum(scatters_about(covariance_type, part, means) for part in (first, second))
    return counts, means, scatters / by_covariance(covariance_type, np.maximum(counts, 1e-300))


def blend_moments(
    covariance_type: str, first: Moments, second: Moments, factors: tuple[float, float]
) -> Moments:
    """As `merge_moments`, with the weights of each multiplied by its factor."""
    a, b = factors
    return merge_moments(covariance_type, (a * first[0], *first[1:]), (b * second[0], *second[1:]))


def overall_variances(covariance_type: str, moments: Moments) -> Array:
    """The variance of each column, over all the components."""
    counts, means, spreads = moments
    shares = counts / counts.sum()
    mean = np.einsum("k,kj", shares, means)
    variances = variances_of(covariance_type, spreads, means.shape) + np.square(means - mean)
    return np.einsum("k,kj", shares, variances)
