"""The likelihood of pooled binary cells."""

import numpy as np
from scipy.special import expit

from ..._core.types import Array


def logistic_cells(
    sums: Array, counts: Array, logits: Array, with_slopes: bool
) -> tuple[float, Array, Array]:
    """Σ [sum η − count log(1 + exp η)]; and its slope in each η and minus its curvature, or
    nothing.
    """
    total = float((sums * logits - counts * np.logaddexp(0, logits)).sum())
    if not with_slopes:
        return total, np.empty((0, 0)), np.empty((0, 0))
    chances = expit(logits)
    return total, sums - counts * chances, counts * chances * expit(-logits)
