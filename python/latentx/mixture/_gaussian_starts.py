"""The moments that a mixture of Gaussians starts from.

On complete rows with no labels, they are those that scikit-learn takes from the same stream.
"""

from functools import partial, reduce

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from .._core.backend import kernels
from .._core.em import Problem, Search, best_run
from .._core.randomness import choose_rows, shuffled_rows
from .._core.types import Array, GaussianModel, Moments
from ._covariances import covariances_shape, from_variances, merge_moments
from ._gaussian_rows import GaussianRows
from ._lloyd import RoughLloyd, kmeans_plusplus, rows_of

#: The starts that give each component one row, and no spread.
POINT_STARTS = ("k-means++", "random_from_data")


def starting_moments(
    rows: GaussianRows, n_components: int, method: str, stream: np.random.RandomState
) -> Moments:
    X, weights, covariance_type = rows.filled, rows.weights, rows.covariance_type
    if method == "random":
        return rows.counted(_random_moments(rows, n_components, stream))
    if method != "random_from_data":
        centers = kmeans_plusplus(X, weights, n_components, stream)
    elif weights is None or weights.min() == weights.max():
        centers = rows_of(X, shuffled_rows(stream, len(X), n_components))
    else:
        centers = rows_of(X, choose_rows(stream, len(X), n_components, weights))
    if method != "kmeans":
        spreads = np.zeros(covariances_shape(covariance_type, *centers.shape))
        if method == "broad":
            spreads += from_variances(covariance_type, rows.variances)
        return np.ones(n_components), _at_labels(rows, centers), spreads
    if rows.has_holes or rows.labels is not None:
        return _partial_kmeans(rows, centers, stream)
    lloyd = RoughLloyd(X, weights, rows.variances, tol=1e-4)
    found = best_run(lloyd, [lloyd.start(centers)], Search(300)).parameters
    moments = kernels.gaussian_moments(X, weights, covariance_type, found.centers, found.labels)
    return rows.counted(moments)


def has_twins(means: Array, variances: Array) -> bool:
    """Whether two components have means within a deviation, and like variances."""
    for k in range(1, len(means)):
        near = (np.square(means[:k] - means[k], dtype=np.float64) / variances[k]).sum(axis=1) < 1
        alike = (variances[:k] < 2 * variances[k]) & (variances[k] < 2 * variances[:k])
        if (near & alike.all(axis=1)).any():
            return True
    return False


def longest_axes(rows: GaussianRows, model: GaussianModel) -> Array:
    """Each component's first principal axis, as long as its deviation, from a few thousand rows."""
    counted = np.arange(len(rows.X)) if rows.weights is None else np.flatnonzero(rows.weights)
    some = counted[:: 1 + len(counted) // 4096]
    X = rows.X[some]
    shares = kernels.gaussian_scores(X, rows.has_holes, model, "responsibilities").T
    shares = shares * (1.0 if rows.weights is None else rows.weights[some])
    axes = np.zeros(model[2].shape)
    for k in np.flatnonzero(shares.sum(axis=1) > 0):
        residuals = np.nan_to_num((X - model[2][k]) / rows.units)
        residuals *= np.sqrt(shares[k] / shares[k].sum())[:, None]
        axis = residuals[np.square(residuals).sum(axis=1).argmax()]
        for _ in range(8):
            along = np.einsum("ij,j->i", residuals, axis)
            axis = np.einsum("ij,i->j", residuals, along) / (np.linalg.norm(along) or 1)
        axes[k] = axis * rows.units
    return axes


def match_labels(rows: GaussianRows, centers: Array) -> tuple[Array, Array]:
    """An order of the centres that puts them near their labelled rows, and those rows' means.

    A component with no labelled row gets its centre for a mean.
    """
    order = np.arange(len(centers))
    if rows.labels is None:
        return order, centers
    known = np.flatnonzero(rows.labels >= 0)
    weights = None if rows.weights is None else rows.weights[known]
    counts, means, _ = kernels.gaussian_moments(
        rows.filled[known], weights, "spherical", centers, rows.labels[known]
    )
    labelled = (counts > 0)[:, None]
    order = linear_sum_assignment(labelled * cdist(means, centers, "sqeuclidean"))[1]
    return order, np.where(labelled, means, centers[order])


def _at_labels(rows: GaussianRows, centers: Array) -> Array:
    return match_labels(rows, centers)[1]


def _random_moments(
    rows: GaussianRows, n_components: int, stream: np.random.RandomState
) -> Moments:
    """Under random responsibilities, drawn a block at a time to bound the memory."""
    centers, weights = np.tile(rows.center, (n_components, 1)), rows.weights

    def of_block(block: slice) -> Moments:
        X = rows.filled[block]
        shares = stream.random_sample((len(X), n_components))
        shares /= np.einsum("ik->i", shares)[:, None]
        own = None if weights is None else weights[block]
        return kernels.gaussian_moments(X, own, rows.covariance_type, centers, shares)

    step = max(256, 2**20 // n_components)
    blocks = (slice(first, first + step) for first in range(0, len(rows.X), step))
    counted = (block for block in blocks if weights is None or weights[block].any())
    return reduce(partial(merge_moments, rows.covariance_type), map(of_block, counted))


class PartialLloyd(Problem[Array, Moments]):
    """k-means over the observed cells that obeys the labels: EM on equal, very narrow spheres."""

    def __init__(self, rows: GaussianRows) -> None:
        self.rows = rows
        self.sharpness = 1e3 / np.sqrt(np.square(rows.units).mean())
        # The objective is −1e6 × the inertia of a cell, as a share of the mean variance.
        self.tol = 1e2

    def model(self, covariance_type: str, centers: Array, factors: Array) -> GaussianModel:
        weights = np.full(len(centers), 1 / len(centers))
        return covariance_type, weights, centers, factors, None, None

    def statistics(self, parameters: Array) -> tuple[float, Moments]:
        model = self.model("diag", parameters, np.full(parameters.shape, self.sharpness))
        log_likelihood, moments = self.rows.statistics(model)
        return 2 * log_likelihood / (self.rows.total * parameters.shape[1]), moments

    def update(self, parameters: Array, statistics: Moments) -> Array:
        return statistics[1]


def _partial_kmeans(rows: GaussianRows, centers: Array, stream: np.random.RandomState) -> Moments:
    n_components, covariance_type = len(centers), rows.covariance_type
    seeds = [centers]
    if rows.has_holes:
        # Filled holes make false clusters, but complete rows may miss a true one: try both.
        complete = (kernels.hole_patterns(rows.X) == 0) * (
            1.0 if rows.weights is None else rows.weights
        )
        if np.count_nonzero(complete) >= 5 * n_components:
            seeds.append(kmeans_plusplus(rows.filled, complete, n_components, stream))
    lloyd = PartialLloyd(rows)
    centers = best_run(lloyd, (_at_labels(rows, seed) for seed in seeds), Search(100)).parameters
    counts, centers, spreads = lloyd.statistics(centers)[1]

    # The holes added no spread there. Here they add that of the observed cells of all clusters.
    observed = rows.total * (1 - rows.n_missing / len(rows.X))
    variances = (counts[:, None] * spreads).sum(axis=0) / observed + 1e-6 * np.square(rows.units)
    if covariance_type == "spherical":
        factors = np.full(n_components, variances.mean() ** -0.5)
    else:
        shape = covariances_shape(covariance_type, *centers.shape)
        factors = np.broadcast_to(from_variances(covariance_type, variances**-0.5), shape)
    return rows.statistics(lloyd.model(covariance_type, centers, factors))[1]
