"""Rows under a conjugate prior: as the sampler of partitions takes them, and their posteriors."""

from typing import Any

import numpy as np

from .._core import settings
from .._core.algebra import eigenpairs, inverse_of, inverse_or_zero, product
from .._core.backend import kernels
from .._core.estimator import Estimator
from .._core.scale import column_spread, tamed
from .._core.types import Array, GaussianModel, Names
from .bernoulli import BernoulliMixture

#: Whitened rows beyond this leave the prior's scale in the rounding of a cluster's.
_FARTHEST = 1e6
#: As a share of the first Ψ. Repeated values would otherwise draw it to 0.
_LEAST_SCALE = 0.01


class GaussianClusters:
    """Σ ~ inverse-Wishart(ν, Ψ) and μ ~ N(m, Σ / κ). The sampler's units make m = 0 and Ψ = I."""

    def __init__(self, estimator: Estimator, X: Array, names: Names) -> None:
        self.X, d = X.astype(np.float64, copy=False), X.shape[1]
        settings.check_memory(4e3 * d * d, "The clusters' covariances", "Use fewer columns.")
        spread = column_spread(X, None, each=True, names=names)
        means, variances, _ = tamed(X, None, spread)
        self.kappa, given = estimator.mean_precision_prior, estimator.mean_prior
        self.mean = means if given is None else settings.check_numbers("mean_prior", given, (d,))
        self.learns_scale, self.axes = estimator.covariance_prior is None, np.eye(d)
        deviations = np.sqrt(
            np.where(variances > 0, np.maximum(variances, 1e-10 * len(X) * spread.variances), 1)
        )
        if self.learns_scale and given is None:
            # A direction without any spread would count heavily for large clusters.
            squares = kernels.scatter([self.X], [spread.means], None) / len(X)
            values, axes = eigenpairs(squares, None, inverse_or_zero(np.sqrt(spread.variances)))
            if (rank := max(np.count_nonzero(values > 1e-12), 1)) < d:
                self.axes = axes[:rank].T
        rank, given = self.axes.shape[1], estimator.degrees_of_freedom_prior
        self.nu = d + 1.0 + 2 * rank if given is None else given
        settings.check_between("degrees_of_freedom_prior", self.nu, d - 1 + 1e-6, 1e8)
        self.prior = self.kappa, self.nu - d + rank
        if self.learns_scale:
            self.first_root = np.diag(
                deviations * np.sqrt(max(self.nu - d - 1, 1) * min(rank / 16, 0.5))
            )
        else:
            self.first_root = _root_of(estimator.covariance_prior, d)
        self._rescale(np.eye(rank))
        if np.abs(self.whitened).max() > _FARTHEST:
            raise ValueError(
                "X lies over a million of covariance_prior's deviations from mean_prior. "
                "Widen the one, or move the other."
            )
        self.points = self.rows

    def adapt(self, labels: Array, count: int) -> None:
        """Steps of EM toward the Ψ under which those clusters are likeliest."""
        if not self.learns_scale:
            return
        sizes, _, sums = self._sums(self.rows, labels, count)
        scale, nu = np.eye(len(self.shape)), self.prior[1]
        for _ in range(3):
            inverses = np.array([inverse_of(scale + own) for own in sums])
            scale = inverse_of(np.einsum("k,kij", nu + sizes, inverses) / (count * nu))
        scale = product(product(self.shape, scale), self.shape.T)
        self._rescale(np.linalg.cholesky(scale + _LEAST_SCALE * np.eye(len(scale))))

    def _rescale(self, shape: Array) -> None:
        """Within the axes, Ψ becomes shape shapeᵀ in the units of the first."""
        self.shape, rank, d = shape, len(shape), len(self.mean)
        whole = np.eye(d) + product(product(self.axes, shape - np.eye(rank)), self.axes.T)
        self.root = product(self.first_root, whole)
        whitener = np.linalg.inv(whole) @ np.linalg.inv(self.first_root)
        self.whitened = kernels.project(self.X, self.mean, whitener.T, None)
        self.rows = self.whitened if rank == d else product(self.whitened, self.axes)
        self.log_jacobian = (
            -len(self.X) * np.log(np.r_[shape.diagonal(), self.first_root.diagonal()]).sum()
        )

    def _sums(self, rows: Array, labels: Array, count: int) -> tuple[Array, Array, Array]:
        """Each cluster's size, its posterior mean, and what it adds to Ψ."""
        centers = np.zeros((count, rows.shape[1]))
        sizes, means, spreads = kernels.gaussian_moments(rows, None, "full", centers, labels)
        shrinkage = self.kappa / (self.kappa + sizes)
        outer = shrinkage[:, None, None] * means[:, :, None] * means[:, None]
        return sizes, means * (1 - shrinkage)[:, None], sizes[:, None, None] * (spreads + outer)

    def posterior(self, labels: Array, count: int) -> tuple[Array, ...]:
        """Of that many clusters, some perhaps empty: the means, Ψ / ν, ν and κ."""
        sizes, means, sums = self._sums(self.whitened, labels, count)
        scales, nu = self.root @ (np.eye(len(self.mean)) + sums) @ self.root.T, self.nu + sizes
        means = self.mean + product(means, self.root.T)
        return means, scales / nu[:, None, None], nu, self.kappa + sizes

    def predictive(self, weights: Array, posterior: tuple[Array, ...]) -> GaussianModel:
        """A mixture of Student's t."""
        means, covariances, nu, kappa = posterior
        degrees = nu - len(self.mean) + 1
        shapes = covariances * (nu * (kappa + 1) / (kappa * degrees))[:, None, None]
        floors = np.zeros(len(self.mean))
        factors = kernels.gaussian_factorize("full", means, shapes, floors, shapes.dtype)[1]
        return "full", weights, means, factors, None, degrees


def _root_of(given: Any, d: int) -> Array:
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
