"""Why a row scores as it does."""

import numpy as np

from .._core.algebra import inverse_of, product
from .._core.backend import kernels
from .._core.types import Array
from ._density import Density


def explanation(density: Density, X: Array) -> tuple[Array, Array, Array]:
    """Under each row's likeliest component: each cell's mean and deviation given the row's other
    values, and its part ½ e_j (Σ⁻¹ e)_j in the fall of the log density from the peak.
    """
    labels, (expected, deviations, parts) = density.scores(X, "labels"), np.empty((3, *X.shape))
    used = np.flatnonzero(np.bincount(labels))
    for k in used:
        rows, one = np.flatnonzero(labels == k) if len(used) > 1 else ..., density.component(k)
        holes = np.isnan(filled := X[rows])
        filled = kernels.gaussian_impute(filled, one.model()) if holes.any() else filled
        residuals, factor = filled - one.means, one.factors[0]
        if density.covariance_type == "diag":
            own = np.square(factor)
            pulls = residuals * own
        else:
            precision = kernels.factor_products(factor)
            pulls = product(residuals, precision)
            own = _own_precisions(precision, holes) if holes.any() else precision.diagonal()
        pulls[holes] = 0
        expected[rows], deviations[rows] = filled - pulls / own, own**-0.5
        parts[rows] = residuals * pulls / 2
    return expected, deviations, parts + 0.0


def _own_precisions(precision: Array, holes: Array) -> Array:
    """The diagonal of the precision of each row's observed values. Those of holes are of no use."""
    own = np.tile(precision.diagonal(), (len(holes), 1))
    holed = np.flatnonzero(holes.any(axis=1))
    patterns, which = np.unique(holes[holed], axis=0, return_inverse=True)
    lost = np.zeros(patterns.shape)
    for p, missing in enumerate(patterns):
        between = precision[np.ix_(~missing, missing)]
        lost[p, ~missing] = (
            product(between, inverse_of(precision[np.ix_(missing, missing)])) * between
        ).sum(axis=1)
    own[holed] -= lost[which.ravel()]
    return own
