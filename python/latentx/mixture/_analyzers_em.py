"""The start of a mixture of factor analysers, and its EM with some parameters held."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._core.backend import kernels
from .._core.low_rank import LowRank, LowRankEM, loadings_of
from .._core.scatter import Scatter
from .._core.types import Array, LowRankSums
from ._gaussian_rows import GaussianRows
from ._gaussian_starts import starting_moments
from ._held import Held

#: What `fixed` can name, in the order of `LowRank`.
HELD = ("weights", "means", "components", "noise_variance")
#: The start looks at about this many rows of each component.
_ENOUGH_ROWS = 1000


@dataclass(kw_only=True)
class AnalyzersEM(LowRankEM):
    held: Held

    def free(self, n_components: int) -> Array:
        everyone, free = np.ones(n_components, bool), self.held.free()
        return np.c_[free.get("components", everyone), free.get("means", everyone)]

    def update(self, parameters: LowRank, statistics: LowRankSums) -> LowRank:
        found = super().update(parameters, statistics)
        weights = self.held.weights(parameters.weights, found.weights)
        return self._kept(parameters, found._replace(weights=weights))

    def at(self, coordinates: Sequence[Array], last: LowRank) -> LowRank | None:
        found = super().at(coordinates, last)
        return found and self._kept(last, found)

    def start(self, rows: GaussianRows, n_factors: int, stream: np.random.RandomState) -> LowRank:
        """The principal components of each cluster of k-means."""
        n_components, (n, d) = self.held.n_components, rows.X.shape
        counts, means, variances = starting_moments(rows, n_components, "kmeans", stream)
        X, shares = rows.X, np.ones(n) if rows.weights is None else rows.weights
        variances = np.maximum(variances, np.maximum(self.floors, 1e-4 * rows.variances))
        if rows.has_holes:
            model = "diag", np.ones(n_components), means, variances**-0.5, None, None
            labels = kernels.gaussian_scores(X, True, model, "labels")
        else:
            labels = kernels.kmeans_predict(X, means)
        if rows.labels is not None:
            labels = np.where(rows.labels < 0, labels, rows.labels)
        scaled = np.tile(variances.mean(axis=1)[:, None], d) if self.isotropic else variances
        loadings, noise = np.empty((n_components, n_factors, d)), np.empty((n_components, d))
        for k, mean in enumerate(means):
            own = np.flatnonzero((labels == k) & (shares > 0))
            own = own[:: 1 + len(own) // _ENOUGH_ROWS] if len(own) else np.flatnonzero(shares)[:50]
            scatter = Scatter(np.nan_to_num(X[own] - mean), None, shares[own], shares[own].sum())
            axes = scatter.axes(n_factors, (rows.variances > 0) / np.sqrt(scaled[k]), None, 0.03)
            left = max((d - axes.values.sum()) / max(d - n_factors, 1), 0.01)
            noise[k] = scaled[k] * min(left, 1)
            axes = axes._replace(values=axes.values / min(left, 1))
            loadings[k] = loadings_of(axes, noise[k], 0.01)
        weights = np.maximum(counts / counts.sum(), 1e-10)
        noise[:] = weights @ noise if self.shared else noise
        return LowRank(weights / weights.sum(), means, loadings, self.floored(loadings, noise))

    def _kept(self, old: LowRank, new: LowRank) -> LowRank:
        return new._replace(noise=self.held.keep("noise_variance", old.noise, new.noise))
