"""The passes of a Gaussian mixture, and those that are special cases of them."""

from typing import Any

import cupy
import numpy as np

from .._core.backend import lacking
from .._core.inputs import total_weight
from .._core.types import Array, GaussianModel, Moments
from .densities import Density, Diagonal, Full, Narrow, OnPanel, density_of
from .launch import round_up
from .model import Model, checked
from .moments import Found, MomentSums, Shares, sums_for
from .panel import Outputs, scores_beside
from .transfer import Chunks, empty_beside, require_finite, rows_of, shaped


def _started(density: Density, *inputs: Any, outputs: Any = ()) -> Chunks:
    chunks = Chunks(inputs, outputs=outputs, workspace=density.workspace)
    density.start(chunks.size)
    return chunks


def gaussian_scores(X: Array, has_holes: bool, model: GaussianModel, output: str) -> Array:
    return _scores(X, density_of(checked(model, X), has_holes), output)


def kmeans_distances(X: Array, centers: Array) -> Array:
    K, d = len(centers), X.shape[1]
    means = shaped(centers, (K, d), "cluster_centers_", X.dtype)
    spheres = Model("diag", np.ones(K), means, np.ones((K, d)), np.zeros(K))
    return _scores(X, Diagonal(spheres, False), "distances")


def _scores(X: Array, density: Density, output: str) -> Array:
    scores = scores_beside(X, density.K, output, X.dtype)
    for _, cells, out in _started(density, X, outputs=[scores]):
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
    for _, cells, weights, known in _started(density, X, sample_weight, labels):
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

    def one_pass(keep_all: bool, centers: Array | None = None) -> Found:
        negligible = np.maximum(own.weights * (0 if keep_all else limits.eps / 2), limits.tiny)
        density = density_of(own, has_holes, negligible, on_panel=centers is not None)
        return _statistics(density, centers, X, sample_weight, labels)

    # A poor start can spoil both short cuts: a mean may land far from its centre, and the dropped
    # responsibilities may have been all that a component had.
    found = one_pass(False)
    counts = found.moments[0]
    is_starved = model[4] is None and bool((counts < 1e-4 * counts.sum() * own.weights).any())
    if is_starved:
        found = one_pass(True, found.moments[1].astype(X.dtype))
    if not found.is_precise:
        found = one_pass(is_starved, found.moments[1].astype(X.dtype))
    return found.log_likelihood, found.moments


def _statistics(
    density: Density, centers: Array | None, X: Array, sample_weight: Array | None, labels: Any
) -> Found:
    model, chunks = density.model, _started(density, X, sample_weight, labels)
    if filling := density.filling if isinstance(density, Full) else None:
        filling.start_covariances(total_weight(sample_weight, len(X)))
    if isinstance(density, Narrow):
        sums = density.sums
    elif centers is None and not density.has_holes:
        sums = sums_for(model)
    else:
        holes = model if density.has_holes and not filling else None
        sums = MomentSums(model.kind, model.means if centers is None else centers, holes)

    for _, cells, weights, known in chunks:
        rows = rows_of(cells)
        density.run(rows, Outputs("shares", None, weights, known, density.given.negligible))
        if isinstance(density, OnPanel):
            shares = Shares(density.panel.cells, None, weights)
            sums.add(filling.filled if filling else rows, shares)
        if filling:
            filling.add_covariances()
    if filling:
        sums.summed()[:, 1 + X.shape[1] :] += filling.total_covariances()
    return sums.finish(density.totals)


def gaussian_impute(X: Array, model: GaussianModel) -> Array:
    own, filled = checked(model, X), empty_beside(X, X.shape, X.dtype)
    density = (Full if own.is_matrix else Diagonal)(own, True, 0 * own.weights)
    for _, cells, out in _started(density, X, outputs=[filled]):
        density.run(rows := rows_of(cells), Outputs("shares", negligible=density.given.negligible))
        rows.kernel("holes", "impute").threads(
            out.size, rows, density.expected, density.panel.struct(rows.n), out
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
    K, is_soft = len(centers), memberships is not None and memberships.ndim == 2

    def about(points: Array) -> Found:
        sums = MomentSums(kind, shaped(points, (K, X.shape[1]), "centers", X.dtype))
        for _, cells, scales, own in Chunks([X, weights, memberships], workspace=is_soft * 24 * K):
            shares = Shares(labels=own, weights=scales)
            if is_soft:
                by_row = cupy.zeros((round_up(len(cells), 32), K), X.dtype)
                by_row[: len(cells)] = own if scales is None else own * scales[:, None]
                shares = Shares(by_row.reshape(-1, 32, K).transpose(0, 2, 1).copy())
            sums.add(rows_of(cells), shares)
        return sums.finish()

    found = about(centers)
    return (found if found.is_precise else about(found.moments[1])).moments
