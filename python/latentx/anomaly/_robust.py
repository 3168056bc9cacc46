"""Which training rows are normal, when some are not."""

from dataclasses import replace

import numpy as np
from scipy.special import chdtri

from .._core.inputs import effective_count
from .._core.quantiles import column_quantiles, is_spread_out, quantiles
from .._core.types import Array
from ._density import DensityFit

#: A normal row is left out this rarely.
_TAIL = 1e-3


def normal_rows(X: Array, weights: Array | None, fit: DensityFit) -> Array:
    """Concentration steps (Rousseeuw and Van Driessen, 1999) from the rows nearest the medians: fit
    the closest rows, and measure them all again. Then every row that is not far out is taken back.
    """
    low, middle, high = column_quantiles(X, [0.25, 0.5, 0.75], weights)
    # The closest rows would all share the value of a column that is mostly one value.
    if not (spread := is_spread_out(X, middle, weights) & (low < high)).any():
        spread = low < high
    if not spread.any():
        return np.ones(len(X), bool)
    X, fit = X[:, spread].astype(np.float64), replace(fit, names=None)
    standardised = (X - middle[spread]) / (high - low)[spread]
    distances = np.nan_to_num(np.square(np.clip(standardised, -1e100, 1e100)), nan=0.55).sum(axis=1)
    # Among few rows, one that is left out of a full covariance is far out for that reason alone.
    is_thin = effective_count(weights, len(X)) < 10 * X.shape[1] * fit.n_components
    fit = replace(fit, covariance_type="diag" if is_thin else "full")

    def measured(kept: Array) -> tuple[Array, float]:
        # A column that none of these rows has is measured on them all.
        rows = np.where(np.isnan(X[kept]).all(axis=0), middle[spread], X[kept])
        found = fit(rows, None if weights is None else weights[kept])
        return found.density.distances(X), found.dimension

    # A mixture must not lose a small cluster.
    share, kept = 0.6 if fit.n_components == 1 else 0.9, np.zeros(len(X), bool)
    for _ in range(10):
        kept, before = distances <= quantiles(distances, share, weights), kept
        if np.average(kept != before, weights=weights) < 0.002:
            break
        distances, dimension = measured(kept)
    for _ in range(3):
        # Rows that were left out make the fit too narrow, by what the median distance shows.
        narrowing = max(quantiles(distances, 0.5, weights) / chdtri(dimension, 0.5), 1)
        kept = distances <= narrowing * chdtri(dimension, _TAIL)
        distances, dimension = measured(kept)
    return distances <= max(chdtri(dimension, _TAIL), quantiles(distances, 0.5, weights))
