"""From log joint densities to responsibilities."""

from typing import Any

import numpy as np
from scipy.special import entr

from ..._core.types import Array
from ..core.rows import require_finite


def normalise(log_joint: Array, labels: Array | None = None) -> tuple[Array, Array]:
    """log p(x) (n,) and p(k | x) (K, n), from log p(x, k) (K, n).

    A row whose label is not −1 is impossible under every other component.
    """
    if labels is not None:
        allowed = (labels < 0) | (labels == np.arange(len(log_joint))[:, None])
        log_joint = np.where(allowed, log_joint, -np.inf)
    top = require_finite(log_joint.max(axis=0))
    ratios = np.exp(log_joint - top)
    totals = ratios.sum(axis=0)
    return top + np.log(totals), ratios / totals


def scores_of(log_joint: Array, output: str, dtype: np.dtype[Any]) -> Array:
    """Each row's "log_densities", "responsibilities", "entropies" or "labels"."""
    log_densities, responsibilities = normalise(log_joint)
    if output == "labels":
        return log_joint.argmax(axis=0).astype(np.int64)
    if output == "responsibilities":
        return np.ascontiguousarray(responsibilities.T, dtype=dtype)
    if output == "entropies":
        return entr(responsibilities).sum(axis=0).astype(dtype)
    with np.errstate(over="ignore"):
        return require_finite(log_densities.astype(dtype))
