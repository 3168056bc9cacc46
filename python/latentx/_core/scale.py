"""The scale of the training data, which floors and tolerances follow."""

from typing import NamedTuple

import numpy as np

from .backend import kernels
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
    means, variances, n_missing = kernels.column_moments(X, weights)
    low, high = _DEVIATION_RANGE[X.dtype.itemsize]
    deviations = np.sqrt(variances)
    widest = int(deviations.argmax())  # That of a NaN, if there is one.
    if not deviations[widest] < high or (not allow_nan and np.count_nonzero(n_missing)):
        explain_not_finite(X, allow_nan=allow_nan, names=names, called=called)
        if (
            n_missing[widest]
            and np.isnan(X[:, widest][... if weights is None else weights > 0]).all()
        ):
            raise unobserved_column(names, widest)
        raise _out_of_range(X, f"{column_name(names, widest)} of {called}", "large")
    constant = deviations <= _ROUNDING[X.dtype.itemsize] * np.abs(means)
    variances[constant] = 0
    if deviations[deviations.argmin() if each else widest] < low:
        # Squares that underflow leave a variance of 0, but not a mean of 0.
        tiny = np.where(constant, (means != 0) & (np.abs(means) < low), deviations < low)
        if tiny.any():
            raise _out_of_range(X, f"{column_name(names, tiny.argmax())} of {called}", "small")
    return Spread(means, variances, n_missing)


def _out_of_range(X: Table, column: str, size: str) -> ValueError:
    low, high = _DEVIATION_RANGE[X.dtype.itemsize]
    return ValueError(
        f"The values in {column} are too {size} for {X.dtype}: their standard "
        f"deviation must be from {low:.0e} to {high:.0e}. Rescale the data."
    )
