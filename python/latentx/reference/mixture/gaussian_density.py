"""The log density of each Gaussian."""

import numpy as np
from scipy.special import betaln, gammaln

from ..._core.types import Array, GaussianModel
from .holes import Conditionals, conditionals


def rounded_like(X: Array, model: GaussianModel) -> tuple[Array, Array, Array]:
    """The weights, the means and one factor for each component, held at the data's precision."""
    weights, means, factors = (np.asarray(part, X.dtype).astype(np.float64) for part in model[1:4])
    n_components, n_features = means.shape
    if model[0] == "tied":
        factors = np.broadcast_to(factors, (n_components, n_features, n_features))
    elif model[0] == "spherical":
        factors = np.broadcast_to(factors[:, None], (n_components, n_features))
    return weights, means, factors


def log_joint(X: Array, has_holes: bool, model: GaussianModel) -> tuple[Array, Conditionals | None]:
    """log π_k + log p(observed x | k), of shape (K, n), and the law of the holes if X has any."""
    weights, means, factors = rounded_like(X, model)
    log_factors, degrees = model[4:]
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        given = conditionals(X, means, factors) if has_holes else None
        distances, log_determinants = given[:2] if given else _complete(X, means, factors)
        half_width = ((~np.isnan(X)).sum(axis=1) if has_holes else X.shape[1]) / 2
        if degrees is None:
            shapes = -distances / 2 - half_width * np.log(2 * np.pi)
        else:
            nu = degrees[:, None]
            # log Γ(ν/2 + o) − log Γ(ν/2), in a form whose terms do not cancel
            rises = np.where(half_width > 0, gammaln(half_width) - betaln(nu / 2, half_width), 0)
            shapes = rises - half_width * np.log(nu * np.pi)
            shapes = shapes - (nu / 2 + half_width) * np.log1p(distances / nu)
        log_weights = np.log(weights) + (0 if log_factors is None else log_factors)
        return log_weights[:, None] - log_determinants / 2 + shapes, given


def _complete(X: Array, means: Array, factors: Array) -> tuple[Array, Array]:
    """|Uᵀ (x − μ_k)|² (K, n), and log |Σ_k| = −2 Σ_j log U_jj (K, 1)."""
    columns = np.ascontiguousarray(X.T, dtype=np.float64)
    distances = np.empty((len(means), len(X)))
    for k, (mean, factor) in enumerate(zip(means, factors, strict=True)):
        residuals = columns - mean[:, None]
        if factor.ndim == 2:
            whitened = factor.T @ residuals
            distances[k] = np.einsum("ji,ji->i", whitened, whitened)
        else:
            distances[k] = factor**2 @ np.square(residuals, out=residuals)
    diagonals = factors if factors.ndim == 2 else np.diagonal(factors, axis1=1, axis2=2)
    return distances, -2 * np.log(diagonals).sum(axis=1, keepdims=True)
