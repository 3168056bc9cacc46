"""Sums of rows by group."""

import numpy as np
from scipy import sparse

from ..._core.types import Array


def pool_rows(X: Array, groups: Array, n_groups: int) -> tuple[Array, Array]:
    """For each group of rows and each column: the sum of the values that are not NaN, and their
    count.
    """
    members = sparse.csr_array((np.ones(len(X)), (groups, np.arange(len(X)))), (n_groups, len(X)))
    seen = ~np.isnan(X)
    return members @ np.where(seen, X, 0).astype(np.float64), members @ seen.astype(np.float64)
