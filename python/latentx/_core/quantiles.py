"""Quantiles in which a weight counts as copies."""

from typing import Any

import numpy as np

from .types import Array


def quantiles(values: Array, shares: Any, weights: Array | None) -> Any:
    """For each share, the least value with more than that share of the weight at or below it."""
    if weights is None:
        ranks = np.minimum((np.asarray(shares) * len(values) + 1e-9).astype(int), len(values) - 1)
        return np.partition(values, ranks)[ranks]
    order = values.argsort()
    below = np.cumsum(weights[order])
    ranks = below.searchsorted(np.asarray(shares) * below[-1] * (1 + 1e-12), side="right")
    return values[order[np.minimum(ranks, len(values) - 1)]]


def column_quantiles(X: Array, shares: list[float], weights: Array | None) -> Array:
    """Of shape (shares, columns), over the values that are there."""
    found = []
    for column in X.T:
        seen = ~np.isnan(column)
        found.append(quantiles(column[seen], shares, None if weights is None else weights[seen]))
    return np.array(found, np.float64).T


def is_spread_out(X: Array, medians: Array, weights: Array | None) -> Array:
    """Which columns have no one value in over half of the rows that have them."""
    tied, seen = (np.average(cells, 0, weights) for cells in (np.equal(X, medians), ~np.isnan(X)))
    return tied <= seen / 2
