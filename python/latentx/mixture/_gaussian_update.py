"""The M-step of Gaussian components, with the cures for collapse."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.em import warn
from .._core.types import Array, Moments
from . import _covariances
from ._held import Held


class Gaussians(NamedTuple):
    weights: Array
    means: Array
    covariances: Array
    precisions_cholesky: Array
    #: For each covariance, whether only the floor holds it up; None if it was not estimated.
    collapsed: Array | None = None


@dataclass(slots=True)
class CovariancePrior:
    """As if each covariance had seen `strength` more rows, with covariance `mode`.

    It is the Wishart prior, or the Gamma prior of a variance, log p(P) = ½ strength (log |P| −
    tr(mode P)) + a constant, which is chosen to make it 0 at the mode.
    """

    covariance_type: str
    mode: Array
    strength: float
    log_determinant: float

    def log_density(self, factors: Array, n_features: int) -> float:
        kind = self.covariance_type
        logs = _covariances.log_determinants(kind, factors, n_features) + self.log_determinant
        precisions = _covariances.precisions_of(kind, factors.astype(np.float64))
        trace = _covariances.total_trace(kind, precisions, self.mode, n_features)
        return self.strength / 2 * (float((logs + n_features).sum()) - trace)


@dataclass(slots=True)
class GaussianUpdate:
    covariance_type: str
    floors: Array
    dtype: np.dtype[Any]
    held: Held
    min_eigenvalue: float = 0.0
    prior: CovariancePrior | None = None
    #: The name under which `held` knows the covariances.
    spreads_name: str = "covariances"

    def __call__(self, last: Gaussians | None, moments: Moments) -> Gaussians:
        """The best parameters for these moments. With no `last`, nothing is held."""
        counts, means, spreads = moments
        kind = self.covariance_type
        moved = last is not None and "means" in self.held
        if last is not None and moved:
            means = self.held.keep("means", last.means, means)
        if moved or self.prior:
            scatters = _covariances.scatters_about(kind, moments, means)
            sizes = _covariances.by_covariance(kind, counts)
            if self.prior:
                scatters += self.prior.strength * self.prior.mode
                sizes = sizes + self.prior.strength
            spreads = scatters / np.maximum(sizes, 1e-300)
        return self._factorized(last, counts, means, spreads, self.floors)

    def coordinates(self, at: Gaussians, units: Array) -> list[tuple[Array, Array | float]]:
        spread_units = _covariances.units_of(self.covariance_type, units)
        return [(at.weights, 1.0), (at.means, units), (at.covariances, spread_units)]

    def at(self, coordinates: Sequence[Array], last: Gaussians) -> Gaussians | None:
        """None unless the covariances are clearly positive definite."""
        weights, means, spreads = coordinates
        try:
            weights = np.maximum(weights, last.weights / 10)
            found = self._factorized(last, weights, means, spreads, 0 * self.floors)
        except OverflowError:
            return None
        assert found.collapsed is not None
        return None if found.collapsed.any() else found

    def _factorized(
        self, last: Gaussians | None, counts: Array, means: Array, spreads: Array, floors: Array
    ) -> Gaussians:
        if self.min_eigenvalue:
            spreads = _covariances.floored(self.covariance_type, spreads, self.min_eigenvalue)
        covariances, factors, collapsed = kernels.gaussian_factorize(
            self.covariance_type, means, spreads, floors, self.dtype
        )
        if last is None or not self.held.masks:
            return Gaussians(counts / counts.sum(), means, covariances, factors, collapsed)
        name, held = self.spreads_name, self.held
        return Gaussians(
            held.weights(last.weights, counts),
            means,
            held.keep(name, last.covariances, covariances),
            held.keep(name, last.precisions_cholesky, factors),
            held.keep(name, np.zeros_like(collapsed), collapsed),
        )


def describe_collapse(covariance_type: str, collapsed: Array) -> str:
    indices = np.flatnonzero(collapsed).tolist()
    listed = ", ".join(map(str, indices[:10])) + (", ..." if len(indices) > 10 else "")
    subject = f"Component{'s' * (len(indices) > 1)} {listed}"
    if covariance_type == "tied":
        subject = "The tied covariance"
    return (
        f"{subject} collapsed: the rows have no spread in some direction (repeated or too few "
        "rows, or constant or dependent columns)"
    )


def report_collapse(covariance_type: str, fitted: Gaussians) -> Array:
    """Whether each component has collapsed; warns if any has."""
    flags = np.zeros(len(fitted.weights), dtype=bool)
    if fitted.collapsed is not None and np.count_nonzero(fitted.collapsed):
        flags |= fitted.collapsed
        warn(
            f"{describe_collapse(covariance_type, fitted.collapsed)}, so only the variance floor "
            "bounds the likelihood. See collapsed_; use fewer components or columns."
        )
    return flags


def require_spread(covariance_type: str, floors: Array, parameters: Gaussians) -> Gaussians:
    """With no floor, a collapsed component has no density."""
    if floors[0] == 0 and parameters.collapsed is not None and parameters.collapsed.any():
        raise ValueError(
            f"{describe_collapse(covariance_type, parameters.collapsed)}, and reg_covar=0 sets no "
            "floor. Raise reg_covar, or use fewer components."
        )
    return parameters
