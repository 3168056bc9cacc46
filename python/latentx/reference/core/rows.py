"""What the twins share about rows and their weights."""

import numpy as np

from ..._core.types import Array, Table


def weights_of(X: Table, sample_weight: Array | None) -> Array:
    return np.ones(X.shape[0]) if sample_weight is None else sample_weight


def require_finite(values: Array) -> Array:
    if not np.isfinite(values).all():
        raise OverflowError("a row gave a result that is not finite")
    return values
