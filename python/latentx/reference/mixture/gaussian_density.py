"""The log density of each Gaussian."""

import numpy as np

from ..._core.types import Array, GaussianModel


def log_joint(X: Array, model: GaussianModel) -> Array:
    """log π_k − ½ d log 2π + Σ_j log U_jj − ½ |Uᵀ (x − μ_k)|², of shape (K, n)."""
    covariance_type = model[0]
    # The model is held at the data's precision.
    weights, means, factors = (np.asarray(part, X.dtype).astype(np.float64) for part in model[1:])
    n_components, n_features = means.shape
    columns = np.ascontiguousarray(X.T, dtype=np.float64)
    if covariance_type == "tied":
        factors = np.broadcast_to(factors, (n_components, n_features, n_features))
    elif covariance_type == "spherical":
        factors = np.broadcast_to(factors[:, None], (n_components, n_features))

    out = np.empty((n_components, len(X)))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        for k, (mean, factor) in enumerate(zip(means, factors, strict=True)):
            residuals = columns - mean[:, None]
            if factor.ndim == 2:
                whitened, diagonal = factor.T @ residuals, np.diagonal(factor)
                distances = np.einsum("ji,ji->i", whitened, whitened)
            else:
                distances, diagonal = factor**2 @ np.square(residuals, out=residuals), factor
            out[k] = np.log(weights[k]) + np.log(diagonal).sum() - distances / 2
    return out - n_features * np.log(2 * np.pi) / 2
