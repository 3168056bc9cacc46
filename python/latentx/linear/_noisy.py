"""Variational EM for x = μ + Aᵀ s + N(0, σ² I), with independent sources s."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .._core.algebra import product
from .._core.backend import kernels
from .._core.em import Problem
from .._core.types import Array
from ._rows import Rows

#: Rounds of tightening each row's bound. The number is fixed, so no row depends on another.
_SWEEPS = 12


class NoisyMixing(NamedTuple):
    #: A, of shape (k, d), for sources at the scale of their densities.
    mixing: Array
    noise: float


def infer_sources(
    X: Array, mean: Array, weights: Array | None, model: NoisyMixing, signs: Array
) -> tuple[Array, Array, Array]:
    """The sources' means, each row's bound on log p(x) − log N(x; μ, σ² I), and Σ w Cov(s)."""
    weighted = model.mixing / model.noise
    couplings = product(weighted, model.mixing.T)
    fields = kernels.project(X, mean, weighted.T, None)
    # From the answer for Gaussian sources of about the same variance.
    start = product(fields, np.linalg.inv(couplings + np.eye(len(signs)) / 2))
    return kernels.noisy_sources(fields, weights, couplings, signs, start, _SWEEPS)


@dataclass
class NoisyEM(Problem[NoisyMixing, tuple[Array, Array]]):
    rows: Rows
    signs: Array
    #: None if the noise is held.
    least_noise: float | None
    tol: float

    def __post_init__(self) -> None:
        self.X = self.rows.X.astype(np.float64, copy=False)

    def statistics(self, parameters: NoisyMixing) -> tuple[float, tuple[Array, Array]]:
        """With E[s xᵀ] and E[s sᵀ]."""
        rows, noise = self.rows, parameters.noise
        means, bounds, spread = infer_sources(
            self.X, rows.mean, rows.weights, parameters, self.signs
        )
        cross = kernels.cross_product(means, self.X, rows.mean, rows.weights)
        second = kernels.scatter([means], [None], rows.weights) + spread
        base = len(rows.mean) * math.log(2 * math.pi * noise) + rows.variances.sum() / noise
        bound = np.average(bounds, weights=rows.weights) - base / 2
        return float(bound), (cross / rows.total, second / rows.total)

    def update(self, parameters: NoisyMixing, statistics: tuple[Array, Array]) -> NoisyMixing:
        cross, second = statistics
        mixing = product(np.linalg.inv(second), cross)
        if self.least_noise is None:
            return NoisyMixing(mixing, parameters.noise)
        left = self.rows.variances.mean() - (mixing * cross).sum() / mixing.shape[1]
        return NoisyMixing(mixing, max(float(left), self.least_noise))

    def coordinates(self, parameters: NoisyMixing) -> Sequence[tuple[Array, Array | float]]:
        unit = math.sqrt(self.rows.variances.mean())
        return (parameters.mixing, unit), (np.log([parameters.noise]), 1.0)

    def at(self, coordinates: Sequence[Array], last: NoisyMixing) -> NoisyMixing | None:
        mixing, (log_noise,) = coordinates
        if self.least_noise is None:
            return NoisyMixing(mixing, last.noise)
        if abs(log_noise - math.log(last.noise)) > 3:
            return None
        return NoisyMixing(mixing, max(math.exp(log_noise), self.least_noise))
