"""The starts, the statistics and the update of a Gaussian mixture."""

from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.em import Problem, best_run
from .._core.inputs import total_weight
from .._core.randomness import choose_rows, shuffled_rows
from .._core.scale import column_spread
from .._core.types import Array, GaussianModel, Moments
from ._covariances import covariances_shape, merge_moments, variances_of
from ._lloyd import RoughLloyd, kmeans_plusplus, rows_of


class Gaussians(NamedTuple):
    weights: Array
    means: Array
    #: None for a start that was given as precisions.
    covariances: Array | None
    precisions_cholesky: Array
    #: For each covariance, whether only the floor holds it up; None if it was not estimated.
    collapsed: Array | None = None


def automatic_floors(covariance_type: str, variances: Array) -> Array:
    """1e-6 × min(1, variance) for each column; a constant column counts as variance 1."""
    floors = np.minimum(variances, 1.0)
    constant = variances == 0
    # One variance serves all the columns of a sphere, so a constant one must not set its scale.
    shared = covariance_type == "spherical" and not constant.all()
    floors[constant] = floors[~constant].mean() if shared else 1.0
    return 1e-6 * floors


class GaussianEM(Problem[Gaussians, Moments]):
    """Maximises the mean log-likelihood of weighted rows."""

    def __init__(
        self,
        X: Array,
        weights: Array | None,
        n_components: int,
        covariance_type: str,
        reg_covar: float | str,
        tol: float,
    ) -> None:
        self.X, self.weights, self.tol = X, weights, tol
        self.n_components, self.covariance_type = n_components, covariance_type
        self.total = total_weight(weights, len(X))
        automatic = isinstance(reg_covar, str)
        each = covariance_type != "spherical" and (automatic or reg_covar == 0)
        self.center, self.variances = column_spread(X, weights, each=each)
        self.has_floor = reg_covar != 0
        if automatic:
            self.floors = automatic_floors(covariance_type, self.variances)
        else:
            self.floors = np.full(X.shape[1], float(reg_covar))

    def model(self, parameters: Gaussians) -> GaussianModel:
        return self.covariance_type, parameters[0], parameters[1], parameters[3]

    def objective(self, parameters: Gaussians) -> float:
        model = self.model(parameters)
        return on_rows(kernels.gaussian_log_likelihood, self.X, self.weights, model) / self.total

    def statistics(self, parameters: Gaussians) -> tuple[float, Moments]:
        log_likelihood, moments = on_rows(
            kernels.gaussian_statistics, self.X, self.weights, self.model(parameters)
        )
        return log_likelihood / self.total, moments

    def update(self, parameters: Gaussians, statistics: Moments) -> Gaussians:
        return self.require_spread(self._from_moments(statistics, self.floors))

    def require_spread(self, parameters: Gaussians) -> Gaussians:
        """With no floor, a collapsed component has no density."""
        if not self.has_floor and parameters.collapsed is not None and parameters.collapsed.any():
            raise ValueError(
                f"{describe_collapse(self.covariance_type, parameters.collapsed)}, and "
                "reg_covar=0 sets no floor. Raise reg_covar, or use fewer components."
            )
        return parameters

    def start(self, method: str, stream: np.random.RandomState) -> Gaussians:
        """The start that scikit-learn's `init_params=method` takes from the same stream."""
        X, weights, n_components = self.X, self.weights, self.n_components
        if method == "random":
            return self._from_moments(self._random_moments(stream), self.floors)
        if method == "random_from_data":
            if weights is None or weights.min() == weights.max():
                return self._at_points(rows_of(X, shuffled_rows(stream, len(X), n_components)))
            return self._at_points(rows_of(X, choose_rows(stream, len(X), n_components, weights)))
        centers = kmeans_plusplus(X, weights, n_components, stream)
        if method == "k-means++":
            return self._at_points(centers)
        lloyd = RoughLloyd(X, weights, self.variances, tol=1e-4)
        partition = best_run(lloyd, [lloyd.start(centers)], max_iter=300).parameters
        moments = kernels.gaussian_moments(
            X, weights, self.covariance_type, partition.centers, partition.labels
        )
        return self._from_moments(moments, self.floors)

    def has_twins(self, parameters: Gaussians) -> bool:
        """Whether two components have means within a deviation, and like variances."""
        assert parameters.covariances is not None
        means = parameters.means.astype(np.float64)
        variances = variances_of(self.covariance_type, parameters.covariances, means.shape)
        for k in range(1, len(means)):
            near = (np.square(means[:k] - means[k]) / variances[k]).sum(axis=1) < 1
            alike = (variances[:k] < 2 * variances[k]) & (variances[k] < 2 * variances[:k])
            if (near & alike.all(axis=1)).any():
                return True
        return False

    def _from_moments(self, moments: Moments, floors: Array) -> Gaussians:
        counts, means, spreads = moments
        covariances, factors, collapsed = kernels.gaussian_factorize(
            self.covariance_type, means, spreads, floors, self.X.dtype
        )
        return Gaussians(counts / self.total, means, covariances, factors, collapsed)

    def _at_points(self, points: Array) -> Gaussians:
        """Equal narrow spheres, so that the first E-step gives each row to its nearest point."""
        floors = self.floors if self.has_floor else automatic_floors("spherical", self.variances)
        counts = np.full(len(points), self.total / len(points))
        spreads = np.zeros(covariances_shape(self.covariance_type, *points.shape))
        widest = floors[self.variances.argmax()]
        start = self._from_moments((counts, points, spreads), np.full_like(floors, widest))
        return start._replace(collapsed=None)

    def _random_moments(self, stream: np.random.RandomState) -> Moments:
        """Under random responsibilities, drawn a block at a time to bound the memory."""
        centers = np.tile(self.center, (self.n_components, 1))

        def of_block(rows: slice) -> Moments:
            X, weights = self.X[rows], None if self.weights is None else self.weights[rows]
            shares = stream.random_sample((len(X), self.n_components))
            shares /= np.einsum("ik->i", shares)[:, None]
            return kernels.gaussian_moments(X, weights, self.covariance_type, centers, shares)

        step = max(256, 2**20 // self.n_components)
        blocks = (slice(first, first + step) for first in range(0, len(self.X), step))
        counted = (rows for rows in blocks if self.weights is None or self.weights[rows].any())
        return reduce(partial(merge_moments, self.covariance_type), map(of_block, counted))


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
