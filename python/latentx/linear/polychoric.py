"""Correlations of ordinal answers."""

from typing import Any

import numpy as np
from scipy.special import ndtri

from .._core import em
from .._core.algebra import eigenpairs
from .._core.backend import kernels
from .._core.diagnosis import column_name
from .._core.frames import is_frame, ordered_levels, with_ranks
from .._core.inputs import check_weights, other_rows
from .._core.scatter import Scatter
from .._core.types import Array
from ._rows import Rows

_MOST_LEVELS = 32
_LEAST_EIGENVALUE = 1e-4


def polychoric_correlations(X: Any, *, sample_weight: Any = None) -> Array:
    """The correlations of the normal variables that ordinal answers are taken to be cut from.

    The thresholds come from each column's shares, and then each pair is fitted by maximum
    likelihood on the rows that have both. For two levels, this is the tetrachoric correlation.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        Numbers or ordered categories, with at most 32 values in a column. NaN is missing.
    sample_weight : array of shape (n_samples,) or None, default=None
        A weight of w counts as w copies of its row.

    Returns
    -------
    ndarray of shape (n_features, n_features)
        It need not be positive definite. A constant column has correlations of 0.

    Examples
    --------
    >>> from latentx import polychoric_correlations
    >>> answers = [[0, 0], [0, 1], [1, 0], [1, 1]]
    >>> float(polychoric_correlations(answers, sample_weight=[2, 1, 1, 2])[0, 1].round(3))
    0.5
    """
    names = list(X.columns) if is_frame(X) else None
    X = other_rows(with_ranks(X, ordered_levels(X)), "X")
    return correlate(Rows(X, check_weights(sample_weight, len(X)), names, allow_nan=True))


def correlate(rows: Rows) -> Array:
    rows = rows.without_unweighted()
    X, weights, d = rows.X, rows.weights, len(rows.mean)
    if (survey := kernels.survey_levels(X, _MOST_LEVELS)) is None:
        j = next(j for j in range(d) if kernels.survey_levels(X[:, [j]], _MOST_LEVELS) is None)
        raise ValueError(
            f"X has more than {_MOST_LEVELS} values in {column_name(rows.names, j)}, but "
            "polychoric correlations are for ordinal answers. Bin that column, or use Pearson's."
        )
    levels, offsets, _ = survey
    sizes = np.diff(offsets)
    codes = kernels.pack_answers(X, levels, offsets, sizes + 1, np.arange(d + 1), False)[0]
    assert codes is not None
    thresholds = []
    for column, size in zip(codes, sizes, strict=True):
        below = np.cumsum(np.bincount(column, weights, size)[:size])
        thresholds += [-np.inf, *ndtri(np.clip(below[:-1] / below[-1], 1e-15, 1 - 1e-15)), np.inf]
    matrix = kernels.polychoric(codes, weights, np.array(thresholds), offsets + np.arange(d + 1))
    matrix[sizes == 1] = matrix[:, sizes == 1] = 0
    np.fill_diagonal(matrix, 1)
    if np.isnan(matrix).any():
        first, second = (column_name(rows.names, j) for j in np.argwhere(np.isnan(matrix))[0])
        raise ValueError(
            f"No row of X has both {first} and {second}, so their correlation is unknown. Drop one."
        )
    return matrix


def ordinal_scatter(rows: Rows) -> Scatter:
    """Polychoric correlations in the units of the answers, so that a model can score those."""
    correlations, scales = correlate(rows), rows.deviations
    if eigenpairs(correlations).values[-1] <= 0:
        em.warn(
            "The polychoric correlations are not positive definite, so their least eigenvalues "
            "were raised. Merge rare answers, or give more rows."
        )
        correlations = kernels.floor_eigenvalues(correlations, _LEAST_EIGENVALUE)
        scales = scales / np.sqrt(correlations.diagonal())
    return Scatter.of_matrix(correlations * np.outer(scales, scales))
