"""The Gaussians of an anomaly detector, and their fit to awkward rows."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit
from sklearn.exceptions import ConvergenceWarning

from .._core import em, settings
from .._core.algebra import inverse_or_zero, precision_root
from .._core.backend import kernels
from .._core.holes import gaussian_scores, whole_or_holed
from .._core.inputs import effective_count, near_one, total_weight
from .._core.scale import Spread, column_spread
from .._core.summary import Summary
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
    #: The mean part of each column in the squared distance: 1, or less if it is redundant.
    typical: Array

    def model(self) -> GaussianModel:
        return self.covariance_type, self.weights, self.means, self.factors, None, None

    def component(self, k: Any) -> Density:
        """With its weight, and so with less than all the mass."""
        parts = self.weights, self.means, self.covariances, self.factors
        weights, means, covariances, factors = (part[k : k + 1] for part in parts)
        return self._replace(weights=weights, means=means, covariances=covariances, factors=factors)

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
        scores[holed] = (
            np.logaddexp.reduce(at_modes) - np.einsum("ij,j->i", np.isnan(rows), self.typical) / 2
        )
        return scores

    def distances(self, X: Array) -> Array:
        """About each row's squared Mahalanobis distance from its own component."""
        own = 0 if len(self.weights) == 1 else self.scores(X, "labels")
        return np.maximum(2 * (self.peaks()[own] - self.completed_scores(X)), 0)


class Fitted(NamedTuple):
    density: Density
    #: The share by which correlations were shrunk toward 0.
    shrinkage: float
    #: The number of rows that the weights stand for, less an allowance for holes.
    n_rows: float
    #: Of one Gaussian: the rows' own covariance or variances.
    observed: Array | None = None

    @property
    def dimension(self) -> float:
        """The mean squared distance of the rows: the number of directions in which they vary."""
        return max(float(self.density.typical.sum()), 1)

    def is_thin(self) -> bool:
        """Whether there are too few rows for the parameters to count as known."""
        K, d = self.density.means.shape
        d = d if self.shrinkage else self.dimension
        enough = 100 * K * (d if self.density.covariance_type == "full" else math.sqrt(d))
        # Tables of just that size are common, and rounding must not decide for them.
        return self.n_rows < enough * (1 - 1e-6)


@dataclass
class DensityFit:
    covariance_type: str
    n_components: int
    shrinkage: float | str
    random_state: Any
    names: Names

    def __call__(self, X: Array, weights: Array | None, spread: Spread | None = None) -> Fitted:
        count, d, scaled = effective_count(weights, len(X)), X.shape[1], near_one(weights)
        means, variances, n_missing = spread or column_spread(
            X, scaled, each=True, allow_nan=True, names=self.names
        )
        floors = _floors(means, variances, X.dtype)
        if self.covariance_type == "full":
            settings.check_memory(64.0 * self.n_components * d * d, "Covariances", "Use 'diag'.")
        is_full, seen = self.covariance_type == "full", np.ones(d)
        if n_missing.any():
            seen = np.average(~np.isnan(X), 0, scaled)
        # A correlation needs both of its columns.
        n_rows = max(count * seen.mean() ** (1 + is_full), 2)
        if self.n_components > 1:
            return Fitted(self._mixed(X, weights, floors, n_rows), 0.0, n_rows)
        widening = _widening(count * seen, seen)
        if not is_full:
            return self._single(means, variances, None, floors, widening, n_rows)
        if n_missing.any():
            # With few complete rows the likelihood has no maximum, and EM would collapse.
            n_complete = count * np.average(kernels.hole_patterns(X) == 0, weights=scaled)
            prior = {"covariance_prior": "auto", "prior_strength": 1 + d * (1 - seen.mean())}
            options = prior if n_complete < _ENOUGH_ROWS * d else {}
            fit = self._mixture(
                X.astype(np.float64, copy=False), weights, floors * 1e-3, tol=1e-6, **options
            )
            means, covariance = fit.means_[0], fit.covariances_[0]
        else:
            covariance = kernels.scatter([X], [means], scaled) / total_weight(scaled, len(X))
        return self._single(means, variances, covariance, floors, widening, n_rows)

    def of_summary(self, summary: Summary, dtype: np.dtype[Any]) -> Fitted:
        means, variances, _ = summary.spread(slice(None), dtype, self.names)
        covariance = summary.covariance if self.covariance_type == "full" else None
        floors, n_rows = _floors(means, variances, dtype), max(summary.n_effective, 2)
        return self._single(means, variances, covariance, floors, np.ones(len(means)), n_rows)

    def _single(
        self,
        means: Array,
        variances: Array,
        covariance: Array | None,
        floors: Array,
        widening: Array,
        n_rows: float,
    ) -> Fitted:
        live, observed = variances > 0, covariance
        if covariance is None:
            spreads = np.where(live, variances * widening, floors)[None]
            density = Density("diag", np.ones(1), means[None], spreads, spreads**-0.5, 1.0 * live)
            return Fitted(density, 0.0, n_rows, variances)
        units = np.sqrt(np.where(live, covariance.diagonal(), floors))
        plain = covariance * np.outer(live / units, live / units)
        share = (
            _shrinkage(plain, n_rows) if isinstance(self.shrinkage, str) else float(self.shrinkage)
        )
        shrunk = (1 - share) * plain
        np.fill_diagonal(shrunk, np.where(live, widening, 1))
        covariance = kernels.floor_eigenvalues(shrunk, _FLOOR) * np.outer(units, units)
        factor = precision_root(covariance)
        typical = (kernels.factor_products(factor * units[:, None]) * plain).sum(axis=1)
        density = Density("full", np.ones(1), means[None], covariance[None], factor[None], typical)
        return Fitted(density, share, n_rows, observed)

    def _mixed(self, X: Array, weights: Array | None, floors: Array, n_rows: float) -> Density:
        is_full = self.covariance_type == "full"
        is_thin = n_rows < _ENOUGH_ROWS * self.n_components * (X.shape[1] if is_full else 2)
        fit = self._mixture(
            X, weights, floors, n_init=3, covariance_prior="auto" if is_thin else None
        )
        parts = fit.weights_, fit.means_, fit.covariances_, fit.precisions_cholesky_
        shares, means, covariances, factors = (part.astype(np.float64) for part in parts)
        # The rows do not vary by the part of a covariance that is its floor.
        precisions = np.square(factors).sum(axis=2) if is_full else np.square(factors)
        typical = np.maximum(1 - floors * (shares @ precisions), 0)
        return Density(self.covariance_type, shares, means, covariances, factors, typical)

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


def _widening(counts: Array, seen: Array) -> Array:
    """For a column that few rows have: what puts the normal's 1% tails at those of its t."""
    df = np.maximum(counts - 1, 1)
    return np.where(
        (counts < 30) & (seen < 0.5), np.square(stdtrit(df, 0.005) / 2.576) * (df + 2) / df, 1
    )


def _shrinkage(correlations: Array, n: float) -> float:
    """The sampling variance of the correlations, as a share of their squares."""
    d = float(correlations.trace())
    if n >= _ENOUGH_ROWS * d or d < 1.5:
        return 0.0
    squares = np.square(correlations[np.triu_indices(len(correlations), 1)])
    noise = (np.square(1 - squares).sum() - (len(squares) - d * (d - 1) / 2)) / max(n - 1, 1)
    # Strong correlations are surely real, but few rows still leave some directions unseen.
    return float(np.clip(noise / max(squares.sum(), 1e-300), 0.01 * d / (n + d), 1))
