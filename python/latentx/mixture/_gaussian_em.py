"""EM for a Gaussian mixture, by maximum likelihood or with a prior on the covariances."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from .._core.em import Problem, Search, best_of_many
from .._core.types import Array, GaussianModel, Moments
from ._gaussian_rows import GaussianRows, automatic_floors
from ._gaussian_starts import POINT_STARTS, longest_axes, match_labels, starting_moments
from ._gaussian_update import Gaussians, GaussianUpdate, require_spread
from ._held import Held

#: What `fixed` can name.
HELD = ("weights", "means", "covariances")


class GaussianEM(Problem[Gaussians, Moments]):
    """Maximises the log-likelihood, plus the log prior if there is one, for each unit of weight."""

    def __init__(self, rows: GaussianRows, step: GaussianUpdate, tol: float) -> None:
        self.rows, self.step, self.tol = rows, step, tol
        self.covariance_type = rows.covariance_type

    def model(self, parameters: Gaussians) -> GaussianModel:
        return self.covariance_type, parameters[0], parameters[1], parameters[3], None, None

    def log_prior(self, parameters: Gaussians) -> float:
        prior, n_features = self.step.prior, self.rows.X.shape[1]
        return prior.log_density(parameters.precisions_cholesky, n_features) if prior else 0.0

    def statistics(self, parameters: Gaussians) -> tuple[float, Moments]:
        log_likelihood, moments = self.rows.statistics(self.model(parameters))
        return (log_likelihood + self.log_prior(parameters)) / self.rows.total, moments

    def update(self, parameters: Gaussians, statistics: Moments) -> Gaussians:
        return require_spread(
            self.covariance_type, self.rows.floors, self.step(parameters, statistics)
        )

    def coordinates(self, parameters: Gaussians) -> Sequence[tuple[Array, Array | float]]:
        return self.step.coordinates(parameters, self.rows.units)

    def at(self, coordinates: Sequence[Array], last: Gaussians) -> Gaussians | None:
        return self.step.at(coordinates, last)

    def start(self, n_components: int, method: str, stream: np.random.RandomState) -> Gaussians:
        rows = self.rows
        if method == "split":
            return self._grown(n_components)
        moments = starting_moments(rows, n_components, method, stream)
        if method not in POINT_STARTS:
            return self.step(None, moments)
        # Equal narrow spheres, so that the first E-step gives each row to its nearest point.
        floors = rows.floors if rows.floors[0] else automatic_floors("spherical", rows.variances)
        spheres = replace(self.step, floors=np.full_like(floors, floors[rows.variances.argmax()]))
        return spheres(None, moments)._replace(collapsed=None)

    def whole(self) -> Gaussians:
        """One component for all the rows."""
        return self.step(None, self.rows.pooled(self.covariance_type))

    def _grown(self, n_components: int) -> Gaussians:
        """From one component: try splitting each of the few widest, and keep the best, in turn."""
        rows = self.rows.with_a_floor()
        free = replace(self.step, floors=rows.floors, held=Held(None, (), n_components))
        problem = GaussianEM(rows, free, tol=1e-4)
        grown = problem.whole()
        for _ in range(n_components - 1):
            grown = best_of_many(problem, problem._splits(grown), Search(30), [(5, 1)]).parameters
        return self._chosen(grown, match_labels(self.rows, grown.means)[0])

    def _splits(self, mixture: Gaussians) -> Iterator[Gaussians]:
        """Halves that lie either side of a mean, along the longest axis of its own rows."""
        rows, n_components = self.rows, len(mixture.weights)
        axes = longest_axes(rows, self.model(mixture))
        for k in np.argsort(-mixture.weights * np.square(axes / rows.units).sum(axis=1))[:4]:
            halves = self._chosen(mixture, np.r_[:n_components, k])
            halves.weights[[k, -1]] /= 2
            halves.means[[k, -1]] += np.outer([-0.8, 0.8], axes[k])
            yield halves

    def _chosen(self, mixture: Gaussians, components: Array) -> Gaussians:
        spreads = ... if self.covariance_type == "tied" else components
        return Gaussians(
            mixture.weights[components],
            mixture.means[components],
            mixture.covariances[spreads],
            mixture.precisions_cholesky[spreads],
        )


def free_moments(
    rows: GaussianRows, n_components: int, method: str, stream: np.random.RandomState
) -> Moments:
    """The moments of any start, for a model that has an update of its own."""
    if method not in ("broad", "split"):
        return starting_moments(rows, n_components, method, stream)
    floors, held = rows.with_a_floor().floors, Held(None, (), n_components)
    problem = GaussianEM(rows, GaussianUpdate(rows.covariance_type, floors, rows.X.dtype, held), 0)
    return problem.statistics(problem.start(n_components, method, stream))[1]
