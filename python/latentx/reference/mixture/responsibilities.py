"""From log joint densities to responsibilities."""

import numpy as np

from ..._core.types import Array
from ..core.rows import require_finite


def normalise(log_joint: Array) -> tuple[Array, Array]:
    """log p(x) (n,) and p(k | x) (K, n), from log p(x, k) (K, n)."""
    top = require_finite(log_joint.max(axis=0))
    ratios = np.exp(log_joint - top)
    totals = ratios.sum(axis=0)
    return top + np.log(totals), ratios / totals
