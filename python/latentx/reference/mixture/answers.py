"""From discrete columns to the codes of the latent-class kernels."""

from itertools import pairwise

import numpy as np

from ..._core.types import Array


def survey_levels(X: Array, most_levels: int) -> tuple[Array, Array, Array] | None:
    """The columns' distinct values in one list, where each column's start, and which have NaN.

    None if a column has more than `most_levels`.
    """
    levels = [np.unique(column[~np.isnan(column)]).astype(np.float64) for column in X.T]
    sizes = [len(values) for values in levels]
    if max(sizes) > most_levels:
        return None
    return (
        np.concatenate(levels),
        np.cumsum([0, *sizes], dtype=np.int64),
        np.asarray(np.isnan(X).any(axis=0)),
    )


def pack_answers(
    X: Array, levels: Array, offsets: Array, radices: Array, starts: Array, lenient: bool
) -> tuple[Array | None, int]:
    """The codes (n_groups, n) and −1; or None and the flat index of the first cell with no code.

    A cell's digit is the rank of its level. If it is NaN, or is no level and `lenient`, its digit
    is the number of levels. A group's digits make one number in mixed radix, the first lowest.
    """
    digits = np.empty(X.shape[::-1], dtype=np.int32)
    for j, (first, end) in enumerate(pairwise(offsets)):
        column, known = X[:, j].astype(np.float64), levels[first:end]
        ranks = np.searchsorted(known[:-1], column)
        absent = np.where(np.isnan(column) | lenient, len(known), len(known) + 1)
        digits[j] = np.where(known[ranks] == column, ranks, absent)
    if (bad := radices <= digits.T).any():
        return None, int(bad.argmax())
    codes = [
        np.ravel_multi_index(tuple(digits[first:end]), tuple(radices[first:end]), order="F")
        for first, end in pairwise(starts)
    ]
    return np.array(codes, np.uint16 if radices.max() > 256 else np.uint8), -1
