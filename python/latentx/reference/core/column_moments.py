"""The scale of each column."""

import numpy as np
from scipy import sparse

from ..._core.types import Array, Table
from .rows import weights_of


def column_moments(X: Table, sample_weight: Array | None) -> tuple[Array, Array, Array]:
    """The weighted mean and variance of each column, and how many NaN it has, if it is dense.

    Those NaN are left out. Any other value that is not finite makes the variance so.
    """
    weights = weights_of(X, sample_weight)
    total = weights.sum()
    with np.errstate(invalid="ignore", over="ignore"):
        if sparse.issparse(X):
            cells = X.tocoo()
            shares, width = weights[cells.row], X.shape[1]
            means = np.bincount(cells.col, shares * cells.data, width) / total
            stored = np.bincount(cells.col, shares * (cells.data - means[cells.col]) ** 2, width)
            empty = total - np.bincount(cells.col, shares, width)
            return means, (stored + np.maximum(empty, 0) * means**2) / total, np.zeros(width)
        holes = np.isnan(X)
        shares = weights[:, None] * ~holes
        shares /= shares.sum(axis=0)
        # About one of its values, a constant column has exactly no variance.
        anchor = X[np.argmax(shares > 0, axis=0), np.arange(X.shape[1])].astype(np.float64)
        residuals = np.where(holes, 0, X - anchor)
        shift = np.einsum("ij,ij->j", shares, residuals)
        residuals -= shift
        variances = np.einsum("ij,ij,ij->j", shares, residuals, residuals)
        return anchor + shift, variances, holes.sum(axis=0, dtype=np.float64)
