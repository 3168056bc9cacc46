"""Variational Bayes for a Gaussian mixture (Bishop, Pattern Recognition, section 10.2).

q(μ_k, Λ_k) is normal-Wishart, with mean m_k, mean precision β_k, ν_k degrees of freedom and
E[Λ_k] the inverse of the covariance. A tied Λ has its prior counted once for each component.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import digamma, gammaln

from .._core.backend import kernels
from .._core.em import Problem
from .._core.types import Array, GaussianModel, Moments
from . import _covariances
from ._gaussian_rows import GaussianRows
from ._held import Held


class Posterior(NamedTuple):
    #: Of one Dirichlet (1, K), or of each stick's Beta (K, 2).
    concentration: Array
    mean_precision: Array
    means: Array
    #: Of shape () if the covariance is tied.
    degrees: Array
    covariances: Array
    precisions_cholesky: Array


@dataclass(slots=True)
class Prior:
    has_sticks: bool
    concentration: float
    mean_precision: float
    mean: Array
    degrees: float
    #: The Wishart's inverse scale, in the layout of one covariance, and its log determinant.
    scale: Array
    log_determinant: float


def expected_logs(concentration: Array) -> Array:
    return digamma(concentration) - digamma(concentration.sum(axis=1, keepdims=True))


def log_weights_of(logs: Array, has_sticks: bool) -> Array:
    """From the logs of the Dirichlet's shares, or of each stick's part and remainder."""
    if not has_sticks:
        return logs[0]
    # A lone component takes the whole stick.
    return logs[:, 0] + np.cumsum(logs[:, 1]) - logs[:, 1] if len(logs) > 1 else np.zeros(1)


def mean_weights(concentration: Array, has_sticks: bool) -> Array:
    logs = np.log(concentration / concentration.sum(axis=1, keepdims=True))
    weights = np.exp(log_weights_of(logs, has_sticks))
    return weights / weights.sum()


def _halves(degrees: Array | float, n_features: int) -> Array:
    return (np.asarray(degrees, np.float64)[..., None] - np.arange(n_features)) / 2


def assignment_model(covariance_type: str, has_sticks: bool, q: Posterior) -> GaussianModel:
    """exp E[log π_k + log N(x | μ_k, Λ_k)], which is a multiple of N(x | m_k, E[Λ_k])."""
    n_components, d = q.means.shape
    shortfall = digamma(_halves(q.degrees, d)).sum(axis=-1) + d * np.log(2 / q.degrees)
    log_factors = log_weights_of(expected_logs(q.concentration), has_sticks)
    log_factors = log_factors + (shortfall - d / q.mean_precision) / 2
    return covariance_type, np.ones(n_components), q.means, q.precisions_cholesky, log_factors, None


def predictive_model(covariance_type: str, weights: Array, q: Posterior) -> GaussianModel:
    """Student's t with ν + 1 − d degrees of freedom, and scale (1 + 1/β) ν / (ν + 1 − d) × Σ."""
    n_components, d = q.means.shape
    degrees = np.broadcast_to(q.degrees + (1.0 - d), n_components)
    shrinkage = np.sqrt(degrees / ((1 + 1 / q.mean_precision) * q.degrees))
    kind = "full" if covariance_type == "tied" else covariance_type
    factors = _covariances.by_covariance(kind, shrinkage) * q.precisions_cholesky
    return kind, weights, q.means, factors, None, degrees


class VariationalUpdate:
    """The best q for some moments."""

    def __init__(
        self, kind: str, floors: Array, dtype: np.dtype[Any], prior: Prior, held: Held
    ) -> None:
        self.kind, self.d, self.dtype, self.prior, self.held = kind, len(floors), dtype, prior, held
        self.floors = _covariances.from_variances(kind, floors)
        self.copies = held.n_components if kind == "tied" else 1

    def posterior(self, moments: Moments, last: Posterior | None = None) -> Posterior:
        """The best q for these moments. With no `last`, nothing is held."""

        def kept(name: str, field: str, new: Array) -> Array:
            return new if last is None else self.held.keep(name, getattr(last, field), new)

        prior, kind, (counts, centers, _) = self.prior, self.kind, moments
        if prior.has_sticks:
            later = np.append(np.cumsum(counts[:0:-1])[::-1], 0)
            concentration = np.stack([1 + counts, prior.concentration + later], axis=1)
        else:
            concentration = prior.concentration + counts[None]
        precision = prior.mean_precision + counts
        pull = (prior.mean_precision / precision)[:, None] * (prior.mean - centers)
        means = kept("means", "means", centers + pull)
        scatters = _covariances.scatters_about(kind, self._floored(moments), means)
        scales = prior.scale + (scatters + self._offsets(means)) / self.copies
        sizes = _covariances.by_covariance(kind, counts) / self.copies
        covariances, factors, _ = self._factorize(means, scales / (prior.degrees + sizes))
        degrees = np.reshape(prior.degrees + sizes, () if kind == "tied" else -1)
        return Posterior(
            kept("weights", "concentration", concentration),
            kept("means", "mean_precision", precision),
            means,
            kept("covariances", "degrees", degrees),
            kept("covariances", "covariances", covariances),
            kept("covariances", "precisions_cholesky", factors),
        )

    def _floored(self, moments: Moments) -> Moments:
        return moments[0], moments[1], moments[2] + self.floors

    def _factorize(self, means: Array, covariances: Array) -> tuple[Array, Array, Array]:
        floors, dtype = np.zeros(self.d), self.dtype
        return kernels.gaussian_factorize(self.kind, means, covariances, floors, dtype)

    def _offsets(self, means: Array) -> Array:
        """β₀ (m_k − m₀)(m_k − m₀)ᵀ"""
        strengths = np.full(len(means), self.prior.mean_precision)
        return _covariances.outer_products(self.kind, strengths, means - self.prior.mean)


class VariationalEM(VariationalUpdate, Problem[Posterior, Posterior]):
    """The objective is the bound after an update, which `statistics` therefore makes."""

    def __init__(self, rows: GaussianRows, prior: Prior, held: Held, tol: float) -> None:
        super().__init__(rows.covariance_type, rows.floors, rows.X.dtype, prior, held)
        self.rows, self._last = rows, (np.empty(0), np.empty(0))
        # The bound is a total, so in float32 its rounding error can be above any usual `tol`.
        self.tol = tol and max(tol, float(np.finfo(rows.X.dtype).eps) * rows.total * self.d)

    def statistics(self, parameters: Posterior) -> tuple[float, Posterior]:
        model = self._model(parameters)
        log_normaliser, moments = self.rows.statistics(model)
        entropy = log_normaliser - self._expected_log_joint(model, moments)
        updated = self.posterior(moments, parameters)
        expected = self._expected_log_joint(self._model(updated), self._floored(moments))
        return entropy + expected - self._divergence(updated), updated

    def update(self, parameters: Posterior, statistics: Posterior) -> Posterior:
        return statistics

    def bound(self, q: Posterior) -> float:
        """The lower bound on the log evidence, with the best responsibilities for `q`."""
        return self.rows.log_likelihood(self._model(q)) - self._divergence(q)

    def coordinates(self, parameters: Posterior) -> Sequence[tuple[Array, Array | float]]:
        total, units = self.rows.total, self.rows.units
        sizes = total, total, units, total, _covariances.units_of(self.kind, units)
        return list(zip(parameters[:5], sizes, strict=True))

    def at(self, coordinates: Sequence[Array], last: Posterior) -> Posterior | None:
        concentration, precision, means, degrees, spreads = coordinates
        if min(concentration.min(), precision.min(), degrees.min() + 1 - self.d) <= 0:
            return None
        try:
            covariances, factors, collapsed = self._factorize(means, spreads)
        except OverflowError:
            return None
        if collapsed.any():
            return None
        covariances = self.held.keep("covariances", last.covariances, covariances)
        factors = self.held.keep("covariances", last.precisions_cholesky, factors)
        return Posterior(concentration, precision, means, degrees, covariances, factors)

    def _model(self, q: Posterior) -> GaussianModel:
        return assignment_model(self.kind, self.prior.has_sticks, q)

    def _trace(self, factors: Array, matrices: Array) -> float:
        # Three traces in a row are of the same precisions.
        if self._last[0] is not factors:
            self._last = factors, _covariances.precisions_of(self.kind, np.asarray(factors, float))
        return _covariances.total_trace(self.kind, self._last[1], matrices, self.d)

    def _expected_log_joint(self, model: GaussianModel, moments: Moments) -> float:
        _, _, means, factors, log_factors, _ = model
        logs = _covariances.log_determinants(self.kind, factors, self.d)
        constants = np.asarray(log_factors) + (logs - self.d * math.log(2 * math.pi)) / 2
        scatters = _covariances.scatters_about(self.kind, moments, means.astype(self.rows.X.dtype))
        return float((moments[0] * constants).sum()) - self._trace(factors, scatters) / 2

    def _divergence(self, q: Posterior) -> float:
        """KL(q ‖ prior)"""
        prior, d, nu = self.prior, self.d, q.degrees
        ratios = prior.mean_precision / q.mean_precision
        of_means = d / 2 * (ratios - 1 - np.log(ratios)).sum()

        log_scales = _covariances.log_determinants(self.kind, q.precisions_cholesky, d)
        log_scales = log_scales - d * np.log(nu)
        halves = _halves(nu, d)
        of_precisions = (
            (nu - prior.degrees) / 2 * digamma(halves).sum(axis=-1)
            - prior.degrees / 2 * (log_scales + prior.log_determinant)
            - nu * d / 2
            + gammaln(_halves(prior.degrees, d)).sum()
            - gammaln(halves).sum(axis=-1)
        )
        matrices = self.copies * prior.scale + self._offsets(q.means)
        traces = self._trace(q.precisions_cholesky, matrices) / 2
        return float(self._of_weights(q) + of_means + self.copies * of_precisions.sum() + traces)

    def _of_weights(self, q: Posterior) -> float:
        if len(q.means) == 1:
            return 0.0
        alpha, given = q.concentration, np.full(q.concentration.shape, self.prior.concentration)
        if self.prior.has_sticks:
            given[:, 0] = 1

        def log_beta(a: Array) -> float:
            return gammaln(a).sum() - gammaln(a.sum(axis=1)).sum()

        return log_beta(given) - log_beta(alpha) + ((alpha - given) * expected_logs(alpha)).sum()
