"""The passes of a Gaussian mixture, and those that are special cases of them."""

from typing import Any

import cupy
import numpy as np

from .._core.backend import lacking
from .._core.inputs import total_weight
from .._core.types import Array, GaussianModel, Moments
from .densities import Density, Diagonal, Full, Model, checked, density_of
from .launch import kernel
from .moments import Found, MomentSums
from .panel import Outputs, scores_beside
from .transfer import Chunks, Parameters, empty_beside, require_finite, rows_of, shaped


def gaussian_scores(X: Array, has_holes: bool, model: GaussianModel, output: str) -> Array:
    return _scores(X, density_of(checked(model, X), has_holes), output)


def kmeans_distances(X: Array, centers: Array) -> Array:
    K, d = len(centers), X.shape[1]
    means = shaped(centers, (K, d), "cluster_centers_", X.dtype)
    spheres = Model("diag", np.ones(K), means, np.ones((K, d)), np.zeros(K), None)
    return _scores(X, Diagonal(spheres, False), "distances")


def _scores(X: Array, density: Density, output: str) -> Array:
    scores = scores_beside(X, density.K, output, X.dtype)
    chunks = Chunks([X], outputs=[scores], workspace=density.workspace)
    density.start(chunks.size)
    for _, cells, out in chunks:
        density.run(rows_of(cells), Outputs(output, out))
    density.totals.total()
    return scores


def gaussian_log_likelihood(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> float:
    density = density_of(checked(model, X), has_holes)
    chunks = Chunks([X, sample_weight, labels], workspace=density.workspace)
    density.start(chunks.size)
    for _, cells, weights, known in chunks:
        density.run(rows_of(cells), Outputs("log_likelihood", None, weights, known))
    return density.totals.total()


def gaussian_statistics(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> tuple[float, Moments]:
    own, limits = checked(model, X), np.finfo(X.dtype)

    def one_pass(keep_all: bool, **others: Array) -> Found:
        """About the means, or about centres that have `moved`."""
        negligible = np.maximum(own.weights * (0 if keep_all else limits.eps / 2), limits.tiny)
        density = density_of(own, has_holes, negligible=negligible, centers=own.means, **others)
        chunks = Chunks([X, sample_weight, labels], workspace=density.workspace)
        density.start(chunks.size)
        given, filling = density.given, density.filling
        sums = MomentSums(
            own.kind, own.means.shape, X.dtype, given.moved if others else given.centers
        )
        if filling:
            filling.start_covariances(total_weight(sample_weight, len(X)))
        for _, cells, weights, known in chunks:
            density.run(
                rows_of(cells), Outputs("shares", None, weights, known, given.negligible), sums
            )
        if filling:
            sums.summed()[:, 1 + X.shape[1] :] += filling.total_covariances()
        return sums.finish(density.totals)

    # A poor start can spoil both short cuts: a mean may land far from its centre, and the dropped
    # responsibilities may have been all that a component had.
    found = one_pass(False)
    counts = found.moments[0]
    is_starved = model[4] is None and bool((counts < 1e-4 * counts.sum() * own.weights).any())
    if is_starved:
        found = one_pass(True)
    if not found.is_precise:
        found = one_pass(is_starved, moved=found.moments[1])
    return found.log_likelihood, found.moments


def gaussian_impute(X: Array, model: GaussianModel) -> Array:
    own, filled = checked(model, X), empty_beside(X, X.shape, X.dtype)
    density = (Full if own.is_matrix else Diagonal)(own, True, negligible=0 * own.weights)
    chunks = Chunks([X], outputs=[filled], workspace=density.workspace)
    density.start(chunks.size)
    for _, cells, out in chunks:
        density.run(rows := rows_of(cells), Outputs("shares", negligible=density.given.negligible))
        kernel("holes", "impute", X.dtype).threads(
            out.size, rows, density.expected(), density.panel.struct(rows.n), out
        )
    density.totals.total()
    return filled


def gaussian_moments(
    X: Array, sample_weight: Array | None, covariance_type: str, centers: Array, memberships: Array
) -> Moments:
    return _moments(X, sample_weight, covariance_type, centers, memberships)


def scatter(tables: list[Array], centers: list[Array | None], sample_weight: Array | None) -> Array:
    if len(tables) > 1:
        raise lacking("the scatter of several tables")
    center = np.zeros(tables[0].shape[1]) if centers[0] is None else centers[0]
    counts, means, covariance = _moments(tables[0], sample_weight, "tied", center[None], None)
    require_finite(covariance.trace())
    return counts[0] * (covariance + np.outer(means - center, means - center))


def _moments(
    X: Array, weights: Array | None, kind: str, centers: Array, memberships: Any
) -> Moments:
    """With no `memberships`, one component has every row."""
    shape, is_soft = (len(centers), X.shape[1]), memberships is not None and memberships.ndim == 2

    def about(points: Array) -> Found:
        given = Parameters(centers=(shaped(points, shape, "centers"), X.dtype))
        sums = MomentSums(kind, shape, X.dtype, given.centers)
        for _, cells, scales, shares in Chunks(
            [X, weights, memberships], workspace=is_soft * 16 * shape[0]
        ):
            if is_soft:
                panel = cupy.ascontiguousarray(
                    shares.T if scales is None else shares.T * scales, X.dtype
                )
            sums.add(
                rows_of(cells),
                (panel, len(cells), None, None) if is_soft else (None, 0, shares, scales),
            )
        return sums.finish()

    found = about(centers)
    return (found if found.is_precise else about(found.moments[1])).moments
