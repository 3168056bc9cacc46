"""The passes over centred rows that linear models are built from."""

import numpy as np

from ..._core.types import Array
from .rows import require_finite, weights_of


def centred(X: Array, center: Array | None) -> Array:
    return require_finite(X - (np.zeros(1) if center is None else np.asarray(center, np.float64)))


def weighted(X: Array, center: Array | None, sample_weight: Array | None) -> Array:
    """√w (x − center) for each row."""
    rows = centred(X, center)
    return rows if sample_weight is None else rows * np.sqrt(sample_weight)[:, None]


def project(X: Array, center: Array | None, matrix: Array, offset: Array | None) -> Array:
    """(X − center) matrix + offset, in the type of X."""
    product = centred(X, center) @ matrix
    return (product if offset is None else product + offset).astype(X.dtype, copy=False)


def cross_product(
    left: Array, X: Array, center: Array | None, sample_weight: Array | None
) -> Array:
    """Σ w z (x − center)ᵀ, for one row z of `left` for each row x."""
    return (left.T * weights_of(X, sample_weight)) @ centred(X, center)


def times_scatter(
    vectors: Array, X: Array, center: Array | None, sample_weight: Array | None
) -> Array:
    """Each row of `vectors` times Σ w (x − center)(x − center)ᵀ."""
    return cross_product(centred(X, center) @ vectors.T, X, center, sample_weight)


def scatter(tables: list[Array], centers: list[Array | None], sample_weight: Array | None) -> Array:
    """Σ w e eᵀ, where e is a row of each table in turn, less that table's centre."""
    parts = [weighted(X, c, sample_weight) for X, c in zip(tables, centers, strict=True)]
    rows = np.hstack(parts) if len(parts) > 1 else parts[0]
    return rows.T @ rows


def gram(X: Array, center: Array | None, sample_weight: Array | None, scales: Array) -> Array:
    """B Bᵀ, where B has the rows √w (x − center) × scales."""
    rows = weighted(X, center, sample_weight) * scales
    return rows @ rows.T
