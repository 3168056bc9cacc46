"""Rows and their weights."""

import numpy as np

from ..._core.types import Array, Table


def is_canonical(X: Table) -> bool:
    """Whether a CSR matrix's rows follow each other, with columns that are in range and rising."""
    lengths = np.diff(X.indptr)
    if X.indptr[0] != 0 or (lengths < 0).any():
        return False
    rows = np.repeat(np.arange(X.shape[0]), lengths)
    rising = (np.diff(X.indices) > 0) | (np.diff(rows) > 0)
    return bool(rising.all() and ((X.indices >= 0) & (X.indices < X.shape[1])).all())


def weights_of(X: Table, sample_weight: Array | None) -> Array:
    return np.ones(X.shape[0]) if sample_weight is None else sample_weight


def require_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise OverflowError("a row gave a result that is not finite")
    return values
