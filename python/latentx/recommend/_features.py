"""The table of item features that a content-based recommender is given."""

from typing import Any

import numpy as np
from scipy import sparse

from .._core.diagnosis import explain_not_finite
from .._core.frames import is_frame
from .._core.inputs import checked_csr, other_rows
from .._core.types import Array, Table
from ._reading import labels_of


def read_features(features: Any, ids: Any) -> tuple[Table, Array, list[Any] | None]:
    """In float64, with the items' ids and the columns' names."""
    if features is None or not (sparse.issparse(features) or np.iterable(features)):
        raise ValueError(
            f"item_features must be a table with a row for each item, not {features!r}."
        )
    names = list(features.columns) if is_frame(features) else None
    if sparse.issparse(features):
        table = sparse.csr_array(checked_csr(features), dtype=np.float64, copy=True)
        table.eliminate_zeros()
    else:
        table = other_rows(features, "item_features").astype(np.float64)
    explain_not_finite(table, names=names, called="item_features")
    if ids is None and names is not None:
        ids = getattr(features, "index", None)
    return table, labels_of(ids, table.shape[0], "item_ids"), names


def ranges_of(features: Table) -> tuple[Array, Array]:
    """The point of each column's range that is nearest 0, and 1 / that range's length.

    A column that holds a 0 is not moved, so sparse features stay sparse.
    """
    low, high = (end(axis=0) for end in (features.min, features.max))
    if sparse.issparse(features):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    varies = high - low > 1e-14 * np.abs(high)
    return np.clip(0, low, high), np.divide(1, high - low, np.zeros(len(low)), where=varies)


def rescaled(features: Table, origins: Array, scales: Array) -> Table:
    if not sparse.issparse(features):
        return (features - origins) * scales
    if origins.any():
        features = features - sparse.csr_array(np.ones((features.shape[0], 1))) @ sparse.csr_array(
            origins[None]
        )
    features = sparse.csr_array(features.multiply(scales[None]))
    features.eliminate_zeros()
    features.sort_indices()
    return features


def stacked(*tables: Table) -> Table:
    """In the form of the first."""
    if sparse.issparse(tables[0]):
        return sparse.csr_array(sparse.vstack(list(map(sparse.csr_array, tables)), format="csr"))
    parts = [table.toarray() if sparse.issparse(table) else table for table in tables]
    return np.concatenate(parts, dtype=tables[0].dtype)
