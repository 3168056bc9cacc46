"""The scale of each column."""

import numpy as np
from scipy import sparse

from ..._core.types import Array, Table
from .rows import weights_of


def column_moments(X: Table, sample_weight: Array | None) -> tuple[Array, Array]:
    """The weighted mean and variance of each column; not finite if a value in it is not."""
    weights = weights_of(X, sample_weight)
    total = weights.sum()
    with np.errstate(invalid="ignore", over="ignore"):
        if sparse.issparse(X):
            cells = X.tocoo()
            shares, width = weights[cells.row], X.shape[1]
            means = np.bincount(cells.col, shares * cells.data, width) / total
            stored = np.bincount(cells.col, shares * (cells.data - means[cells.col]) ** 2, width)
            empty = total - np.bincount(cells.col, shares, width)
            return means, (stored + np.maximum(empty, 0) * means**2) / total
        # About one of its values, a constant column has exactly no variance.
        anchor = X[np.argmax(weights > 0)].astype(np.float64)
        residuals = X - anchor
        shift = np.einsum("i,ij->j", weights, residuals) / total
        residuals -= shift
        return anchor + shift, np.einsum("i,ij,ij->j", weights, residuals, residuals) / total
