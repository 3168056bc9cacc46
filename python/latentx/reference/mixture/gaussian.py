"""The passes of a Gaussian mixture over the data."""

from collections.abc import Iterable
from itertools import repeat

import numpy as np

from ..._core.types import Array, GaussianModel, Moments
from ..core.rows import weights_of
from .gaussian_density import log_joint
from .holes import Conditionals
from .responsibilities import normalise, scores_of


def gaussian_scores(X: Array, has_holes: bool, model: GaussianModel, output: str) -> Array:
    """Each row's log density, responsibilities, their entropy, or its likeliest component."""
    return scores_of(log_joint(X, has_holes, model)[0], output, X.dtype)


def gaussian_log_likelihood(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> float:
    """Σ w log p(x), with log p(x, k) for the rows that are labelled k."""
    log_densities, _ = normalise(log_joint(X, has_holes, model)[0], labels)
    return float(weights_of(X, sample_weight) @ log_densities)


def gaussian_statistics(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> tuple[float, Moments]:
    """The E-step: the log-likelihood, and the expected moments under the responsibilities."""
    joint, given = log_joint(X, has_holes, model)
    log_densities, responsibilities = normalise(joint, labels)
    weights = weights_of(X, sample_weight)
    moments = expected_moments(X, given, model[0], model[2], responsibilities * weights)
    return float(weights @ log_densities), moments


def gaussian_impute(X: Array, model: GaussianModel) -> Array:
    """X with Σ_k p(k | x_O) E[x | x_O, k] in its holes."""
    joint, given = log_joint(X, True, model)
    assert given is not None
    expected = np.einsum("ki,kij->ij", normalise(joint)[1], given.means)
    return np.where(np.isnan(X), expected, X).astype(X.dtype)


def gaussian_moments(
    X: Array, sample_weight: Array | None, covariance_type: str, centers: Array, memberships: Array
) -> Moments:
    """n_k = Σ r, μ_k = Σ r x / n_k and Σ_k = Σ r (x − μ_k)(x − μ_k)ᵀ / n_k, with r = w × share.

    `memberships` are labels (n,) or shares (n, K). `centers` (K, d) are points near the means;
    a component with no weight stays at its centre, with no variance.
    """
    labelled = memberships.ndim == 1
    shares = memberships == np.arange(len(centers))[:, None] if labelled else memberships.T
    return expected_moments(
        X, None, covariance_type, centers, shares * weights_of(X, sample_weight)
    )


def expected_moments(
    X: Array, given: Conditionals | None, covariance_type: str, centers: Array, shares: Array
) -> Moments:
    means, counts = np.asarray(centers, X.dtype).astype(np.float64), shares.sum(axis=1)
    n_components, n_features = means.shape
    seen: Iterable[Array] = (
        given.means.swapaxes(1, 2) if given else repeat(np.ascontiguousarray(X.T, np.float64))
    )
    matrices = covariance_type in ("full", "tied")
    covariances = np.zeros((n_components, n_features, n_features) if matrices else means.shape)
    proportions = shares / np.where(counts > 0, counts, 1)[:, None]
    for k, columns in zip(range(n_components), seen, strict=False):
        if counts[k] == 0:
            continue
        # Residuals about a row of the component are exactly 0 where its rows are all equal.
        anchor = columns[:, proportions[k].argmax()]
        residuals = columns - anchor[:, None]
        shift = residuals @ proportions[k]
        means[k] = anchor + shift
        residuals -= shift[:, None]
        if matrices:
            residuals *= np.sqrt(proportions[k])
            covariances[k] = residuals @ residuals.T
        else:
            covariances[k] = np.square(residuals, out=residuals) @ proportions[k]
    if given:
        covariances += given.total_covariances(proportions)

    if covariance_type == "tied":
        return counts, means, np.tensordot(counts / counts.sum(), covariances, axes=1)
    return (
        counts,
        means,
        covariances.mean(axis=1) if covariance_type == "spherical" else covariances,
    )
