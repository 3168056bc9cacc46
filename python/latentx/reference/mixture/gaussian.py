"""The passes of a Gaussian mixture over the data."""

import numpy as np

from ..._core.types import Array, GaussianModel, Moments
from ..core.rows import require_finite, weights_of
from .gaussian_density import log_joint
from .responsibilities import normalise


def gaussian_log_densities(X: Array, model: GaussianModel) -> Array:
    """log p(x), of shape (n,)."""
    with np.errstate(over="ignore"):
        return require_finite(normalise(log_joint(X, model))[0].astype(X.dtype))


def gaussian_responsibilities(X: Array, model: GaussianModel) -> Array:
    """p(k | x), of shape (n, K)."""
    return np.ascontiguousarray(normalise(log_joint(X, model))[1].T, dtype=X.dtype)


def gaussian_labels(X: Array, model: GaussianModel) -> Array:
    """The first most probable component of each row."""
    joint = log_joint(X, model)
    require_finite(joint.max(axis=0))
    return joint.argmax(axis=0).astype(np.int64)


def gaussian_log_likelihood(X: Array, sample_weight: Array | None, model: GaussianModel) -> float:
    """Σ w log p(x)."""
    return float(weights_of(X, sample_weight) @ normalise(log_joint(X, model))[0])


def gaussian_statistics(
    X: Array, sample_weight: Array | None, model: GaussianModel
) -> tuple[float, Moments]:
    """The E-step: Σ w log p(x), and the moments under the responsibilities."""
    log_densities, responsibilities = normalise(log_joint(X, model))
    moments = gaussian_moments(X, sample_weight, model[0], model[2], responsibilities.T)
    return float(weights_of(X, sample_weight) @ log_densities), moments


def gaussian_moments(
    X: Array, sample_weight: Array | None, covariance_type: str, centers: Array, memberships: Array
) -> Moments:
    """n_k = Σ r, μ_k = Σ r x / n_k and Σ_k = Σ r (x − μ_k)(x − μ_k)ᵀ / n_k, with r = w × share.

    `memberships` are labels (n,) or shares (n, K). `centers` (K, d) are points near the means;
    a component with no weight stays at its centre, with no variance.
    """
    means = np.asarray(centers, X.dtype).astype(np.float64)
    n_components, n_features = means.shape
    labelled = memberships.ndim == 1
    shares = memberships == np.arange(n_components)[:, None] if labelled else memberships.T
    shares = shares * weights_of(X, sample_weight)
    counts = shares.sum(axis=1)
    columns = np.ascontiguousarray(X.T, dtype=np.float64)

    matrices = covariance_type in ("full", "tied")
    covariances = np.zeros((n_components, n_features, n_features) if matrices else means.shape)
    for k in np.flatnonzero(counts):
        proportions = shares[k] / counts[k]
        # Residuals about a row of the component are exactly 0 where its rows are all equal.
        anchor = columns[:, proportions.argmax()]
        residuals = columns - anchor[:, None]
        shift = residuals @ proportions
        means[k] = anchor + shift
        residuals -= shift[:, None]
        if matrices:
            residuals *= np.sqrt(proportions)
            covariances[k] = residuals @ residuals.T
        else:
            covariances[k] = np.square(residuals, out=residuals) @ proportions

    if covariance_type == "tied":
        return counts, means, np.tensordot(counts / counts.sum(), covariances, axes=1)
    return (
        counts,
        means,
        covariances.mean(axis=1) if covariance_type == "spherical" else covariances,
    )
