"""Rows under a conjugate prior: as the sampler of partitions takes them, and their posteriors."""

from typing import Any

import numpy as np
from scipy import linalg

from .._core import settings
from .._core.algebra import eigenpairs, product
from .._core.backend import kernels
from .._core.estimator import Estimator
from .._core.scale import column_spread
from .._core.types import Array, GaussianModel, Names
from .bernoulli import BernoulliMixture

#: Whitened rows beyond this leave the prior's scale in the rounding of a cluster's.
_FARTHEST = 1e6


class GaussianClusters:
    """Σ ~ inverse-Wishart(ν, Ψ) and μ ~ N(m, Σ / κ). The sampler's units make m = 0 and Ψ = I."""

    def __init__(self, estimator: Estimator, X: Array, names: Names) -> None:
        d = X.shape[1]
        settings.check_memory(4e3 * d * d, "The clusters' covariances", "Use fewer columns.")
        means, variances, _ = column_spread(X, None, each=True, names=names)
        self.kappa = estimator.mean_precision_prior
        given = estimator.degrees_of_freedom_prior
        self.nu = d + 2.0 if given is None else given
        settings.check_between("degrees_of_freedom_prior", self.nu, d - 1 + 1e-6, 1e8)
        given = estimator.mean_prior
        self.mean = means if given is None else settings.check_numbers("mean_prior", given, (d,))
        self.root = _root_of(estimator.covariance_prior, variances)
        self.whitened = kernels.project(
            X.astype(np.float64, copy=False), self.mean, linalg.inv(self.root).T, None
        )
        if np.abs(self.whitened).max() > _FARTHEST:
            raise ValueError(
                "X lies over a million of covariance_prior's deviations from mean_prior. "
                "Widen the one, or move the other."
            )
        self.rows = self.points = self.whitened
        self.log_jacobian = -len(X) * np.log(self.root.diagonal()).sum()
        if estimator.covariance_prior is None and estimator.mean_prior is None:
            # A direction without any spread would count heavily for large clusters.
            values, axes = eigenpairs(kernels.scatter([self.whitened], [None], None) / len(X))
            if (rank := max(np.count_nonzero(values > 1e-10), 1)) < d:
                self.rows = self.points = product(self.whitened, axes[:rank].T)
        self.prior = self.kappa, self.nu - d + self.rows.shape[1]

    def posterior(self, labels: Array, count: int) -> tuple[Array, ...]:
        """Of that many clusters, some perhaps empty: the means, Ψ / ν, ν and κ."""
        centers = np.zeros((count, len(self.mean)))
        sizes, means, spreads = kernels.gaussian_moments(
            self.whitened, None, "full", centers, labels
        )
        kappa, nu = self.kappa + sizes, self.nu + sizes
        outer = (self.kappa / kappa)[:, None, None] * means[:, :, None] * means[:, None]
        scales = np.eye(len(self.mean)) + sizes[:, None, None] * (spreads + outer)
        means = self.mean + product(means * (sizes / kappa)[:, None], self.root.T)
        return means, self.root @ scales @ self.root.T / nu[:, None, None], nu, kappa

    def predictive(self, weights: Array, posterior: tuple[Array, ...]) -> GaussianModel:
        """A mixture of Student's t."""
        means, covariances, nu, kappa = posterior
        degrees = nu - len(self.mean) + 1
        shapes = covariances * (nu * (kappa + 1) / (kappa * degrees))[:, None, None]
        floors = np.zeros(len(self.mean))
        factors = kernels.gaussian_factorize("full", means, shapes, floors, shapes.dtype)[1]
        return "full", weights, means, factors, None, degrees


def _root_of(given: Any, variances: Array) -> Array:
    d = len(variances)
    if given is None:
        return np.diag(np.sqrt(np.where(variances > 0, variances / 4, 1.0)))
    matrix = settings.check_numbers("covariance_prior", given, (d, d))
    try:
        if np.abs(matrix - matrix.T).max() <= 1e-8 * np.abs(matrix).max():
            return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        pass
    raise ValueError("covariance_prior must be symmetric and positive definite.")


class BinaryClusters:
    """Each column's probability ~ Beta(a, b). NaN is a hole."""

    log_jacobian = 0.0

    def __init__(self, estimator: Estimator, X: Array) -> None:
        self.rows = np.ascontiguousarray(X, np.float32)
        ones, seen = kernels.pool_rows(self.rows, np.zeros(len(X), np.int32), 1)
        means = (ones[0] + 0.5) / (seen[0] + 1)
        self.prior = 2 * means, 2 * (1 - means)
        if estimator.beta_prior is not None:
            a, b = settings.check_above("beta_prior", estimator.beta_prior, (2,), 1e-6)
            settings.check_between("The greater of beta_prior", max(a, b), 1e-6, 1e8)
            self.prior = np.full(X.shape[1], a), np.full(X.shape[1], b)
        self.points = np.where(np.isnan(self.rows), means.astype(np.float32), self.rows)

    def posterior(self, labels: Array, count: int) -> tuple[Array, ...]:
        """The means of that many clusters, some perhaps empty."""
        ones, seen = kernels.pool_rows(self.rows, labels, count)
        return ((ones + self.prior[0]) / (seen + self.prior[0] + self.prior[1]),)

    def predictive(self, weights: Array, posterior: tuple[Array, ...]) -> BernoulliMixture:
        return BernoulliMixture.from_parameters(weights, posterior[0])


def draw_students(model: GaussianModel, seed: int, n_samples: int) -> Array:
    _, weights, means, factors, _, degrees = model
    roots = np.linalg.inv(factors)
    shapes = roots.transpose(0, 2, 1) @ roots
    rows, labels = kernels.gaussian_sample("full", weights, 0 * means, shapes, seed, n_samples)
    own = np.asarray(degrees)[labels]
    stretch = np.sqrt(own / np.maximum(np.random.default_rng(seed).chisquare(own), 1e-200))
    return means[labels] + rows * stretch[:, None]
