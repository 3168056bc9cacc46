"""The scale of the training data, which floors and tolerances follow."""

from typing import Any, NamedTuple

import numpy as np

from .backend import kernels
from .blocks import Blocks
from .diagnosis import column_name, explain_not_finite, unobserved_column
from .types import Array, Names, Table

#: By item size: the deviations whose squares, floors and precisions all fit in the type.
_DEVIATION_RANGE = {4: (1e-14, 1e14), 8: (1e-140, 1e140)}
_ROUNDING = {size: 4 * float(np.finfo(f"f{size}").eps) for size in (4, 8)}


class Spread(NamedTuple):
    means: Array
    #: 0 for a column that is constant but for rounding.
    variances: Array
    n_missing: Array


def column_spread(
    X: Table,
    weights: Array | None,
    *,
    each: bool,
    allow_nan: bool = False,
    names: Names = None,
    called: str = "X",
) -> Spread:
    """Each column's mean and variance.

    Refuses infinity, and scales that the data's type cannot square. With `each`, no column may be
    too small; without it, only the widest counts.
    """
    if isinstance(X, Blocks):
        found = Spread(*X.reduce(_moments, _merged, allow_nan, names, called, rows=[weights])[1:])
    else:
        found = Spread(*kernels.column_moments(X, weights))
    widest = int(found.variances.argmax())  # That of a NaN, if there is one.
    is_large = not found.variances[widest] < _DEVIATION_RANGE[X.dtype.itemsize][1] ** 2
    if is_large or (not allow_nan and np.count_nonzero(found.n_missing)):
        if not isinstance(X, Blocks):
            explain_not_finite(X, allow_nan=allow_nan, names=names, called=called)
        if found.n_missing[widest] and np.isnan(found.means[widest]):
            raise unobserved_column(names, widest)
    return checked_spread(found, X.dtype, each=each, names=names, called=called)


def checked_spread(
    found: Spread, dtype: np.dtype[Any], *, each: bool, names: Names, called: str
) -> Spread:
    means, variances, _ = found
    low, high = _DEVIATION_RANGE[dtype.itemsize]
    deviations = np.sqrt(variances)
    if not deviations[widest := int(deviations.argmax())] < high:
        raise _out_of_range(dtype, f"{column_name(names, widest)} of {called}", "large")
    constant = deviations <= _ROUNDING[dtype.itemsize] * np.abs(means)
    variances[constant] = 0
    if deviations[deviations.argmin() if each else widest] < low:
        # Squares that underflow leave a variance of 0, but not a mean of 0.
        tiny = np.where(constant, (means != 0) & (np.abs(means) < low), deviations < low)
        if tiny.any():
            raise _out_of_range(dtype, f"{column_name(names, tiny.argmax())} of {called}", "small")
    return found


def tamed(X: Array, weights: Array | None, spread: Spread) -> Spread:
    """For priors, which a few extreme rows must not set.

    A deviation is at most three times that of the middle nine tenths of its column.
    """
    counted = np.arange(len(X)) if weights is None else np.flatnonzero(weights)
    ordered = np.sort(X[counted[:: len(counted) // 2048 | 1]].astype(np.float64), axis=0)
    middle = ordered[len(ordered) // 20 : len(ordered) - len(ordered) // 20]
    most = np.where(middle[0] < middle[-1], 9 * middle.var(axis=0), np.inf)
    is_wild = spread.variances > most
    return spread._replace(
        means=np.where(is_wild, middle.mean(axis=0), spread.means),
        variances=np.where(is_wild, most, spread.variances),
    )


def _moments(
    X: Table, weights: Array | None, allow_nan: bool, names: Names, called: str
) -> tuple[Array, ...]:
    """Of a block: each column's observed weight, and its `Spread`."""
    means, variances, n_missing = kernels.column_moments(X, weights)
    if not np.isfinite(variances).all() or (not allow_nan and n_missing.any()):
        explain_not_finite(X, allow_nan=allow_nan, names=names, called=called)
    if weights is None:
        return X.shape[0] - n_missing, means, variances, n_missing
    seen = (
        np.einsum("i,ij", weights, ~np.isnan(X))
        if n_missing.any()
        else np.full(len(means), weights.sum())
    )
    return seen, means, variances, n_missing


def _merged(first: tuple[Array, ...], second: tuple[Array, ...]) -> tuple[Array, ...]:
    seen = first[0] + second[0]
    with np.errstate(invalid="ignore", over="ignore"):
        a, b, gap = first[0] / seen, second[0] / seen, second[1] - first[1]
        both = first[1] + b * gap, a * first[2] + b * second[2] + a * b * gap**2
    only = [second[0] == 0, first[0] == 0]
    return (
        seen,
        *(np.select(only, [first[i], second[i]], both[i - 1]) for i in (1, 2)),
        first[3] + second[3],
    )


def _out_of_range(dtype: np.dtype[Any], column: str, size: str) -> ValueError:
    low, high = _DEVIATION_RANGE[dtype.itemsize]
    return ValueError(
        f"The values in {column} are too {size} for {dtype}: their standard "
        f"deviation must be from {low:.0e} to {high:.0e}. Rescale the data."
    )
