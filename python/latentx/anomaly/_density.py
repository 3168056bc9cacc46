"""The Gaussians of an anomaly detector, and their fit to awkward rows."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .._core import em, settings
from .._core.algebra import inverse_or_zero
from .._core.backend import kernels
from .._core.holes import gaussian_scores, whole_or_holed
from .._core.inputs import effective_count, near_one, total_weight
from .._core.scale import column_spread
from .._core.types import Array, GaussianModel, Names
from ..mixture.gaussian import GaussianMixture

#: No mix of standardised columns has a variance under this.
_FLOOR = 1e-6
#: With fewer rows than this for each column, correlations are shrunk.
_ENOUGH_ROWS = 5


class Density(NamedTuple):
    covariance_type: str
    weights: Array
    means: Array
    covariances: Array
    #: U, with U Uᵀ the precision.
    factors: Array

    def model(self) -> GaussianModel:
        return self.covariance_type, self.weights, self.means, self.factors, None, None

    def component(self, k: Any) -> "Density":
        """With its weight, and so with less than all the mass."""
        return Density(self.covariance_type, *(part[k : k + 1] for part in self[1:]))

    def scores(self, X: Array, output: str = "log_densities", names: Names = None) -> Array:
        return whole_or_holed(gaussian_scores, X, self.model(), output, names=names)

    def peaks(self) -> Array:
        """Each component's log π_k N(μ_k; μ_k, Σ_k)."""
        roots = (
            self.factors if self.covariance_type == "diag" else np.einsum("kjj->kj", self.factors)
        )
        with np.errstate(divide="ignore"):
            return np.log(self.weights) + np.log(roots / math.sqrt(2 * math.pi)).sum(axis=1)

    def completed_scores(self, X: Array, names: Names = None) -> Array:
        """Log densities, where a row with holes gets that of a typical completion of it.

        The density of fewer values has other units, and could not meet the same threshold.
        """
        try:
            return kernels.gaussian_scores(X, False, self.model(), "log_densities")
        except OverflowError:
            scores, holed = self.scores(X, names=names), np.flatnonzero(kernels.hole_patterns(X))
        rows, used = X[holed], map(self.component, np.flatnonzero(self.weights))
        at_modes = [part.scores(kernels.gaussian_impute(rows, part.model())) for part in used]
        scores[holed] = np.logaddexp.reduce(at_modes) - np.isnan(rows).sum(axis=1) / 2
        return scores

    def distances(self, X: Array) -> Array:
        """About each row's squared Mahalanobis distance from its own component."""
        own = 0 if len(self.weights) == 1 else self.scores(X, "labels")
        return np.maximum(2 * (self.peaks()[own] - self.completed_scores(X)), 0)


class Fitted(NamedTuple):
    density: Density
    #: The mean squared distance of the rows: the number of directions in which they vary.
    dimension: float
    #: The share by which correlations were shrunk toward 0.
    shrinkage: float
    #: The number of rows that the weights stand for.
    n_rows: float


@dataclass
class DensityFit:
    covariance_type: str
    n_components: int
    shrinkage: float | str
    random_state: Any
    names: Names

    def __call__(self, X: Array, weights: Array | None) -> Fitted:
        count, d, scaled = effective_count(weights, len(X)), X.shape[1], near_one(weights)
        means, variances, n_missing = column_spread(
            X, scaled, each=True, allow_nan=True, names=self.names
        )
        floors, live = _floors(means, variances, X.dtype), variances > 0
        if self.covariance_type == "full":
            settings.check_memory(64.0 * self.n_components * d * d, "Covariances", "Use 'diag'.")
        if self.n_components > 1:
            is_thin = count < _ENOUGH_ROWS * self.n_components * (
                d if self.covariance_type == "full" else 2
            )
            fit = self._mixture(
                X, weights, floors, n_init=3, covariance_prior="auto" if is_thin else None
            )
            parts = fit.weights_, fit.means_, fit.covariances_, fit.precisions_cholesky_
            density = Density(self.covariance_type, *(part.astype(np.float64) for part in parts))
            return Fitted(density, float(live.sum()), 0.0, count)
        if self.covariance_type == "diag":
            spreads = np.where(live, variances, floors)[None]
            return Fitted(
                Density("diag", np.ones(1), means[None], spreads, spreads**-0.5),
                float(live.sum()),
                0.0,
                count,
            )

        if n_missing.any():
            fit = self._mixture(X.astype(np.float64, copy=False), weights, floors * 1e-3, tol=1e-6)
            means, covariance = fit.means_[0], fit.covariances_[0]
        else:
            covariance = kernels.scatter([X], [means], scaled) / total_weight(scaled, len(X))
        units = np.sqrt(np.where(live, covariance.diagonal(), floors))
        plain = covariance * np.outer(live / units, live / units)
        share = (
            _shrinkage(plain, count) if isinstance(self.shrinkage, str) else float(self.shrinkage)
        )
        shrunk = (1 - share) * plain
        np.fill_diagonal(shrunk, 1)
        covariance = kernels.floor_eigenvalues(shrunk, _FLOOR) * np.outer(units, units)
        factors = kernels.gaussian_factorize(
            "full", means[None], covariance[None], np.zeros(d), covariance.dtype
        )[1]
        dimension = (kernels.factor_products(factors[0] * units[:, None]) * plain).sum()
        density = Density("full", np.ones(1), means[None], covariance[None], factors)
        return Fitted(density, float(dimension), share, count)

    def _mixture(
        self, X: Array, weights: Array | None, floors: Array, **options: Any
    ) -> GaussianMixture:
        """On standardised columns, so that its start does not depend on their units."""
        _, variances, _ = kernels.column_moments(X, near_one(weights))
        units = np.sqrt(variances + floors)
        mixture = GaussianMixture(
            self.n_components,
            covariance_type=self.covariance_type,
            reg_covar=floors / np.square(units),
            max_iter=1000,
            accelerate=True,
            random_state=self.random_state,
            **options,
        )
        # Constant and dependent columns collapse every component, and are no fault here.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            mixture.fit(X * inverse_or_zero(units), sample_weight=weights)
        if not mixture.converged_:
            em.warn("The detector's EM did not converge. Use fewer components, or 'diag'.")
        is_full = self.covariance_type == "full"
        mixture.means_ = mixture.means_ * units
        mixture.covariances_ = mixture.covariances_ * units * (units[:, None] if is_full else units)
        mixture.precisions_cholesky_ = mixture.precisions_cholesky_ / (
            units[:, None] if is_full else units
        )
        return mixture


def _floors(means: Array, variances: Array, dtype: np.dtype[Any]) -> Array:
    """A constant column shows no scale, and so takes the finest that there is any sign of."""
    finest = variances.min(where=variances > 0, initial=1.0)
    scales = np.minimum(
        np.where(np.abs(means) > 1e-7 * math.sqrt(finest), np.square(means), 1), finest
    )
    rounding = np.square(16 * float(np.finfo(dtype).eps) * means)
    return np.where(variances > 0, _FLOOR * variances, np.maximum(_FLOOR * scales, rounding))


def _shrinkage(correlations: Array, n: float) -> float:
    """The sampling variance of the correlations, as a share of their squares."""
    d = float(correlations.trace())
    if n >= _ENOUGH_ROWS * d or d < 1.5:
        return 0.0
    squares = np.square(correlations[np.triu_indices(len(correlations), 1)])
    noise = (np.square(1 - squares).sum() - (len(squares) - d * (d - 1) / 2)) / max(n - 1, 1)
    # Strong correlations are surely real, but few rows still leave some directions unseen.
    return float(np.clip(noise / max(squares.sum(), 1e-300), 0.01 * d / (n + d), 1))
