"""The scale of the training data, which floors and tolerances follow."""

import numpy as np

from .backend import kernels
from .diagnosis import explain_not_finite
from .types import Array, Table

#: By item size: the deviations whose squares, floors and precisions all fit in the type.
_DEVIATION_RANGE = {4: (1e-14, 1e14), 8: (1e-140, 1e140)}
_ROUNDING = {size: 4 * float(np.finfo(f"f{size}").eps) for size in (4, 8)}


def column_spread(X: Table, weights: Array | None, *, each: bool) -> tuple[Array, Array]:
    """Each column's mean and variance, which is 0 if the column is constant but for rounding.

    Refuses NaN, infinity, and scales that the data's type cannot square. With `each`, no column
    may be too small; without it, only the widest counts.
    """
    means, variances = kernels.column_moments(X, weights)
    low, high = _DEVIATION_RANGE[X.dtype.itemsize]
    deviations = np.sqrt(variances)
    widest = int(deviations.argmax())  # That of a NaN, if there is one.
    if not deviations[widest] < high:
        explain_not_finite(X)
        raise _out_of_range(X, widest, "large")
    constant = deviations <= _ROUNDING[X.dtype.itemsize] * np.abs(means)
    variances[constant] = 0
    if deviations[deviations.argmin() if each else widest] < low:
        # Squares that underflow leave a variance of 0, but not a mean of 0.
        tiny = np.where(constant, (means != 0) & (np.abs(means) < low), deviations < low)
        if tiny.any():
            raise _out_of_range(X, int(tiny.argmax()), "small")
    return means, variances


def _out_of_range(X: Table, column: int, size: str) -> ValueError:
    low, high = _DEVIATION_RANGE[X.dtype.itemsize]
    return ValueError(
        f"The values in column {column} of X are too {size} for {X.dtype}: their standard "
        f"deviation must be from {low:.0e} to {high:.0e}. Rescale the data."
    )
