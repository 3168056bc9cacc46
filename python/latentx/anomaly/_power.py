"""Yeo and Johnson's transform of skewed columns, about an origin and at a scale that suit each."""

from typing import NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.inputs import effective_count
from .._core.quantiles import column_quantiles, is_spread_out
from .._core.types import Array

#: Outside 0 to 2 the transform does not reach every number, and the density would lose mass.
_POWERS = 1e-6, 2 - 1e-6
_ENOUGH_ROWS = 2000


class PowerTransform(NamedTuple):
    origins: Array
    scales: Array
    powers: Array

    def forward(self, X: Array) -> tuple[Array, Array]:
        """In float64, with each row's log Jacobian."""
        # So that a constant column stays at 0 in either precision.
        return kernels.yeo_johnson(X, self.origins.astype(X.dtype), self.scales, self.powers)

    def inverse(self, Z: Array) -> Array:
        p = np.where(Z < 0, 2 - self.powers, self.powers)
        with np.errstate(over="ignore"):
            return self.origins + self.scales * np.sign(Z) * np.expm1(np.log1p(p * np.abs(Z)) / p)


def fit_power_transform(X: Array, weights: Array | None) -> PowerTransform:
    """The likeliest power at each of a few origins and scales, and then the best of those.

    From the least value and at a small scale, the powers 0 and ½ are a logarithm and a square root.
    """
    least, most = (f.reduce(X, axis=0).astype(np.float64) for f in (np.fmin, np.fmax))
    some = (
        slice(None)
        if len(X) <= _ENOUGH_ROWS
        else np.random.default_rng(0).choice(len(X), _ENOUGH_ROWS, False)
    )
    X, weights = X[some].astype(np.float64), None if weights is None else weights[some]
    X = np.where(np.isnan(X).all(axis=0), least, X)
    low, middle, high = column_quantiles(X, [0.25, 0.5, 0.75], weights)
    # A power could only pile up the density on a column that is mostly one value.
    is_free = is_spread_out(X, middle, weights) & (low < high)
    unit = np.where(is_free, high - low, np.where(most > least, most - least, 1))

    best, n = np.array([middle, unit, np.ones(len(unit))]), effective_count(weights, len(X))
    # A transform must gain more than the best of several would by chance.
    top = _log_likelihoods(X, weights, *best) + (5 + 1.5 * np.log(n)) / n
    # Values that tie at an end would do the same at a small scale.
    tied = [np.average(np.equal(X, end), 0, weights) > max(0.01, 1.5 / n) for end in (least, most)]
    choices = [(middle, unit)] + [
        (end, unit * np.where(is_tied, max(size, 0.3), size))
        for end, is_tied in zip((least, most), tied, strict=True)
        for size in (1, 0.3, 0.1, 0.02)
    ]
    for origins, scales in choices:
        powers = _likeliest_powers(X, weights, origins, scales)
        logs = _log_likelihoods(X, weights, origins, scales, powers)
        better = is_free & (logs > top)
        best, top = np.where(better, [origins, scales, powers], best), np.where(better, logs, top)
    return PowerTransform(*best)


def _log_likelihoods(
    X: Array, weights: Array | None, origins: Array, scales: Array, powers: Array
) -> Array:
    """For each column, the mean under the best Gaussian, less a constant."""
    Z = kernels.yeo_johnson(X, origins, scales, powers)[0]
    # With the power 0 on both sides, it is the signed log(1 + |u|) that the Jacobian is linear in.
    u = (X - origins) / scales
    slopes = kernels.column_moments(np.copysign(np.log1p(np.abs(u)), u), weights)[0]
    variances = kernels.column_moments(Z, weights)[1]
    return (powers - 1) * slopes - np.log(scales) - np.log(np.maximum(variances, 1e-300)) / 2


def _likeliest_powers(X: Array, weights: Array | None, origins: Array, scales: Array) -> Array:
    """By bisection on the slope, since the likelihood is concave in the power."""
    low, high = (np.full(len(origins), end) for end in _POWERS)
    for _ in range(7):
        middle, step = (low + high) / 2, (high - low) / 100
        below, above = (
            _log_likelihoods(X, weights, origins, scales, middle + s) for s in (-step, step)
        )
        low, high = np.where(above > below, middle, low), np.where(above > below, high, middle)
    return np.where(low == _POWERS[0], low, np.where(high == _POWERS[1], high, (low + high) / 2))
