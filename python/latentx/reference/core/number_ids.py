"""Numbers for ids of a fixed size."""

import numpy as np

from ..._core.types import Array


def number_ids(ids: Array) -> tuple[Array, Array]:
    """Each id's number, in the order in which their bytes first appear; and those first places."""
    keys = np.ascontiguousarray(ids).view(
        f"u{ids.itemsize}" if ids.itemsize in (4, 8) else f"V{ids.itemsize}"
    )
    _, firsts, codes = np.unique(keys, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[codes].astype(np.int32), np.sort(firsts).astype(np.int64)
