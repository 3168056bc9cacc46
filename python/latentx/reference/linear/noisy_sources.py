"""The variational posterior of sources that are seen through noise."""

import numpy as np

from ..._core.types import Array
from ..core.passes import centred
from ..core.rows import weights_of
from .sources import log_cosh


def noisy_sources(
    fields: Array,
    sample_weight: Array | None,
    couplings: Array,
    signs: Array,
    start: Array,
    n_sweeps: int,
) -> tuple[Array, Array, Array]:
    """Fits a Gaussian to exp(bᵀ s − ½ sᵀ J s) p(s), for each row b of `fields`.

    Returns the means, a lower bound on the log of each integral, and Σ w Cov(s). The bounds are
    −log cosh s >= −log cosh ξ − ½ (s² − ξ²) tanh(ξ) / ξ with ξ² = E[s²], for heavy tails; and
    log cosh s >= log cosh ξ + (s − ξ) tanh ξ with ξ = E[s], for flat sources.
    """
    b, heavy, identity = centred(fields, None), signs > 0, np.eye(len(signs))
    means, variances = np.asarray(start, np.float64), 0.0
    for _ in range(n_sweeps):
        xi = np.where(heavy, np.sqrt(means**2 + variances + 1e-8), means)
        t = np.tanh(xi)
        precisions = couplings + np.divide(t, xi, np.ones_like(t), where=heavy)[:, None] * identity
        covariances, linear = np.linalg.inv(precisions), b + t * ~heavy
        means = np.einsum("iab,ib->ia", covariances, linear)
        variances = np.einsum("iaa->ia", covariances)
    constants = np.where(
        heavy, (t * xi + np.log(2 / np.pi)) / 2 - log_cosh(xi), log_cosh(xi) - t * xi - 0.5
    )
    bounds = (constants + linear * means / 2).sum(axis=1) - np.linalg.slogdet(precisions)[1] / 2
    return means, bounds, np.tensordot(weights_of(fields, sample_weight), covariances, axes=1)
