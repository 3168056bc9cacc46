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
    for k in np.unique(labels):
        rows, one = np.flatnonzero(labels == k), density.component(k)
        filled = kernels.gaussian_impute(X[rows], one.model())
        residuals, factor = filled - one.means, one.factors[0]
        if density.covariance_type == "diag":
            own = np.square(factor)
            pulls = residuals * own
        else:
            precision = kernels.factor_products(factor)
            pulls, own = (
                product(residuals, precision),
                _own_precisions(precision, np.isnan(X[rows])),
            )
        pulls[np.isnan(X[rows])] = 0
        expected[rows], deviations[rows], parts[rows] = (
            filled - pulls / own,
            own**-0.5,
            residuals * pulls / 2,
        )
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
