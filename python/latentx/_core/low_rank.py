"""EM for factor analysers: a mixture of them, or one with holes in its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import settings
from .algebra import Axes, eigenpairs, positive_peaks
from .backend import kernels
from .diagnosis import on_rows
from .em import Problem
from .inputs import total_weight
from .types import Array, LowRankSums

#: The least noise, as a share of its column's variance. Below it, densities lose their digits.
LEAST_NOISE = 1e-10
#: The same for one noise that serves all columns, as a share of their mean variance.
LEAST_SHARED_NOISE = 1e-12


class LowRank(NamedTuple):
    weights: Array
    means: Array
    loadings: Array
    noise: Array


def single(mean: Array, loadings: Array, noise: Array | float) -> LowRank:
    """The model of one component."""
    mean = np.asarray(mean)
    noise = np.asarray(noise) if np.ndim(noise) else np.full(mean.shape, noise)
    return LowRank(np.ones(1), mean[None], np.asarray(loadings)[None], noise[None])


def loadings_of(axes: Axes, noise: Array | float, least: float = 0.0) -> Array:
    """The likeliest Λ = √(θ − 1) U Ψ^½, from the axes of Ψ^−½ S Ψ^−½. EM cannot leave Λ = 0."""
    return np.sqrt(np.maximum(axes.values - 1, least))[:, None] * axes.vectors * np.sqrt(noise)


def canonical(loadings: Array, noise: Array | float) -> Array:
    """The rotation that makes Λ Ψ⁻¹ Λᵀ diagonal, with the strongest factor first."""
    whitened = loadings / np.sqrt(noise)
    turn = eigenpairs(whitened @ whitened.T).vectors
    return (turn * positive_peaks(turn @ whitened)[:, None]) @ loadings


@dataclass
class LowRankEM(Problem[LowRank, LowRankSums]):
    """Parameter-expanded EM (Liu, Rubin and Wu, 1998): each step also fits the factors' mean and
    covariance, and folds them into the model. Plain EM all but stalls when the noise is small.
    """

    X: Array
    has_holes: bool
    weights: Array | None
    #: For each column, the least noise, and a positive deviation.
    floors: Array
    units: Array
    tol: float
    labels: Array | None = None
    shared: bool = False
    isotropic: bool = False

    @property
    def _pooled(self) -> tuple[int, ...]:
        """Of components and columns, the axes along which the noise is the same."""
        return (0,) * self.shared + (1,) * self.isotropic

    def check_size(self, n_components: int, n_factors: int, name: str) -> None:
        per_feature = (n_factors + 1.0) * (n_factors / 2 + 1 if self.has_holes else 1)
        settings.check_memory(
            64 * n_components * per_feature * self.X.shape[1],
            f"EM with {n_factors} factors",
            f"Lower {name}.",
        )

    def statistics(self, parameters: LowRank) -> tuple[float, LowRankSums]:
        rows = self.X, self.has_holes, self.weights, self.labels
        total, sums = on_rows(kernels.low_rank_statistics, *rows, parameters, allow_nan=True)
        return total / total_weight(self.weights, len(self.X)), sums

    def update(self, parameters: LowRank, statistics: LowRankSums) -> LowRank:
        latent, free = statistics[0], self.free(len(parameters.weights))
        means, loadings, residuals, seen = kernels.low_rank_update(parameters, statistics, free)
        counts = latent[:, -1, -1]
        expands = free.all(axis=1) & (counts > 1e-12 * counts.sum())
        moments = latent[expands] / counts[expands, None, None]
        center = moments[:, -1:, :-1]
        roots = np.linalg.cholesky(moments[:, :-1, :-1] - center.swapaxes(1, 2) * center)
        means[expands] += np.einsum("kq,kqd->kd", center[:, 0], loadings[expands])
        loadings[expands] = np.einsum("kqa,kqd->kad", roots, loadings[expands])

        residuals, seen = (part.sum(axis=self._pooled, keepdims=True) for part in (residuals, seen))
        noise = np.divide(residuals, seen, parameters.noise.copy(), where=seen > 1e-100)
        # A floor that rose with the loadings would lower the likelihood.
        noise = np.minimum(self.floored(loadings, noise), np.maximum(noise, parameters.noise))
        return LowRank(counts / counts.sum(), means, loadings, noise)

    def free(self, n_components: int) -> Array:
        """Whether each component's loadings, and its mean, may move."""
        return np.ones((n_components, 2), bool)

    def least_noise(self, loadings: Array) -> Array:
        common = np.einsum("kqd,kqd->kd", loadings, loadings)
        if self.isotropic:
            least = np.maximum(self.floors, LEAST_SHARED_NOISE * common.mean(axis=1, keepdims=True))
        else:
            least = np.maximum(self.floors, LEAST_NOISE * common)
        return least.max(axis=self._pooled, keepdims=True)

    def floored(self, loadings: Array, noise: Array) -> Array:
        return np.maximum(noise, self.least_noise(loadings))

    def coordinates(self, parameters: LowRank) -> Sequence[tuple[Array, Array | float]]:
        weights, means, loadings, noise = parameters
        return (weights, 1.0), (means, self.units), (loadings, self.units), (np.log(noise), 4.0)

    def at(self, coordinates: Sequence[Array], last: LowRank) -> LowRank | None:
        weights, means, loadings, logs = coordinates
        if (weights < 0.1 * last.weights).any() or np.abs(logs - np.log(last.noise)).max() > 3:
            return None
        return LowRank(weights, means, loadings, self.floored(loadings, np.exp(logs)))
