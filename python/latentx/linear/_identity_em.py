"""EM for the latent identity model, on the people's means and the scatter about them.

Only h is hidden. Given it, μ and F are a regression, and W takes one step of factor analysis on the
expected residuals. The step also fits the mean and covariance of h and folds them into μ and F,
without which EM crawls where people are well apart.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp

from .._core import em, settings
from .._core.algebra import Axes, correlation_root, inverse_of, inverse_or_zero, product
from .._core.backend import kernels
from .._core.low_rank import loadings_of
from .._core.scatter import Scatter
from .._core.types import Array
from ._factor_fit import noise_floors
from ._identity import Identity
from ._rows import Rows


class Clusters(NamedTuple):
    weights: Array
    models: list[Identity]


class People:
    """Each person's count and mean, and weighted rows that have the scatter about those means."""

    def __init__(self, rows: Rows, codes: Array, counts: Array, by_person: bool) -> None:
        (n, d), X = rows.X.shape, rows.X
        # The kernels' weights are near 1, and the model's are the caller's own.
        self.counts, self.total = counts, counts.sum()
        centers = np.tile(rows.mean, (len(counts), 1))
        _, _, masses, residuals = kernels.kmeans_totals(X, rows.weights, centers, codes)
        self.means = centers + residuals / masses[:, None]
        self.codes = codes if by_person else None
        if by_person or n <= d:
            self.residuals = X - self.means[codes]
            shares = np.ones(n) if rows.weights is None else rows.weights
            self.weights = shares * (self.total / rows.total)
        else:
            scales = inverse_or_zero(rows.deviations)
            between = Scatter(self.means, rows.mean, counts, self.total).matrix
            root = correlation_root(scales[:, None] * (rows.scatter().matrix - between) * scales)
            self.residuals = root * (np.sqrt(len(root)) * rows.deviations)
            self.weights = np.full(len(root), self.total / len(root))
        self.variances = self.weights @ np.square(self.residuals) / self.total


class IdentityEM(em.Problem[Clusters, tuple[Array, list[Array]]]):
    def __init__(
        self, rows: Rows, people: People, n_within: int, least_share: float, tol: float
    ) -> None:
        """No direction's variance within people is under `least_share` of its columns'."""
        self.people, self.tol = people, tol
        self.n_within = n_within = min(n_within, *rows.X.shape)
        self.live = rows.variances > 0
        least = np.maximum(least_share * people.variances, 1e-6 * rows.variances) * self.live
        self.floors = np.maximum(least, noise_floors(rows.mean, rows.variances, rows.X.dtype))
        #: If so, G alone can fit the scatter, and Ψ stays at its floor.
        self.is_full = n_within == min(rows.X.shape)
        settings.check_memory(64.0 * n_within * len(rows.mean), "G", "Lower n_within_components.")

    def start(self, shares: Array, n_between: int) -> Clusters:
        """Linear discriminant analysis of each cluster, given its (K, people) shares."""
        people, models = self.people, []
        for r in shares:
            weights = r * people.counts
            mean = np.einsum("i,ij->j", weights, people.means) / weights.sum()
            scatter = Scatter(people.residuals, None, self._row_weights(r), weights.sum())
            noise = self.floors if self.is_full else np.maximum(people.variances / 2, self.floors)
            axes = self._axes(scatter, noise, None)

            def power(rows: Array, exponent: float, axes: Axes = axes) -> Array:
                gains = np.maximum(axes.values, 1) ** exponent - 1
                return rows + product(product(rows, axes.vectors.T) * gains, axes.vectors)

            white = power((people.means - mean) / np.sqrt(noise) * self.live, -0.5)
            values, vectors = Scatter(white, None, r, r.sum()).axes(
                n_between, np.ones(len(mean)), tolerance=1e-6
            )
            between = power(np.sqrt(np.maximum(values, 0))[:, None] * vectors, 0.5) * np.sqrt(noise)
            models.append(Identity.of(mean, between, loadings_of(axes, noise), noise))
        return Clusters(shares.mean(axis=1), models)

    def statistics(self, parameters: Clusters) -> tuple[float, tuple[Array, list[Array]]]:
        """With each person's responsibilities and, in each cluster, field."""
        people, logs, fields, unshared = self.people, [], [], 0.0
        for model in parameters.models:
            fields.append(model.fields(people.means) * people.counts[:, None])
            at_means, at_center, about_means = (
                kernels.low_rank_scores(rows, False, spread, "log_densities")
                for rows, spread in [
                    (people.means, model.spread()),
                    (model.mean[None], model.spread()),
                    (people.residuals, model._replace(mean=0 * model.mean).spread()),
                ]
            )
            logs.append(people.counts * (at_means - at_center))
            logs[-1] += model.evidence(fields[-1], people.counts)
            if people.codes is None:
                unshared = (people.weights * about_means).sum()
            else:
                logs[-1] += np.bincount(people.codes, people.weights * about_means, len(logs[-1]))
        with np.errstate(divide="ignore"):
            joint = np.log(parameters.weights)[:, None] + logs
        totals = logsumexp(joint, axis=0) if len(joint) > 1 else joint[0]
        return (totals.sum() + unshared) / people.total, (np.exp(joint - totals), fields)

    def has_converged(self, parameters: Clusters, change: float) -> bool:
        """A fall can only be rounding, and so ends the climb too."""
        return self.tol > 0 and change < self.tol

    def update(self, parameters: Clusters, statistics: tuple[Array, list[Array]]) -> Clusters:
        shares, fields = statistics
        models = [
            self._updated(model, r, s) if r.sum() > 1e-6 else model
            for model, r, s in zip(parameters.models, shares, fields, strict=True)
        ]
        return Clusters(shares.mean(axis=1), models)

    def _updated(self, model: Identity, r: Array, fields: Array) -> Identity:
        people, f = self.people, len(model.ratios)
        spreads = 1 / (1 + people.counts[:, None] * model.ratios)
        h, weights = fields * spreads, r * people.counts

        def moments(w: Array) -> tuple[Array, Array, Array]:
            """Of h: its mean, its covariance, and the part of that within its posteriors."""
            center, blur = (np.einsum("i,ia->a", w, part) / w.sum() for part in (h, spreads))
            return center, kernels.scatter([h], [center], w) / w.sum() + np.diag(blur), blur

        center, covariance, blur = moments(weights)
        total, mean = weights.sum(), np.einsum("i,ij->j", weights, people.means) / weights.sum()
        cross = kernels.cross_product(h - center, people.means, mean, weights) / total
        between = product(inverse_of(covariance), cross)

        rows = np.r_[
            people.residuals,
            people.means - kernels.project(h, center, between, mean),
            np.sqrt(blur)[:, None] * between,
        ]
        row_weights = np.r_[self._row_weights(r), weights, np.full(f, total)]
        axes = self._axes(Scatter(rows, None, row_weights, total), model.noise, model)
        within, noise = loadings_of(axes, model.noise), model.noise
        if not self.is_full:
            variances = np.einsum("i,ij,ij->j", row_weights, rows, rows) / total
            noise = np.maximum(variances - np.square(within).sum(axis=0), self.floors)

        prior_mean, prior_covariance, _ = moments(r)
        mean = mean + np.einsum("a,aj->j", prior_mean - center, between)
        if (root := kernels.precision_factors(prior_covariance)) is not None:
            between = product(root.T, between)
        return Identity.of(mean, between, within, noise)

    def _row_weights(self, r: Array) -> Array:
        people = self.people
        return people.weights if people.codes is None else people.weights * r[people.codes]

    def _axes(self, scatter: Scatter, noise: Array, last: Identity | None) -> Axes:
        scales = self.live / np.sqrt(noise)
        return scatter.axes(self.n_within, scales, last and last.within * scales, 1e-6)
