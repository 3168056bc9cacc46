"""From covariances to the Cholesky factors of their precisions."""

from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..._core.types import Array
from ..core.rows import require_finite

#: A covariance has collapsed if the floor is this share of its variance in some direction.
_FLOOR_SHARE = 0.99


def gaussian_factorize(
    covariance_type: str, means: Array, covariances: Array, floors: Array, dtype: np.dtype[Any]
) -> tuple[Array, Array, Array]:
    """Σ + diag(floors), the upper triangular U with U Uᵀ its inverse, and which Σ have collapsed.

    A matrix that is singular at the precision of `dtype` gets jitter in proportion to its diagonal.
    """
    epsilon = float(np.finfo(dtype).eps)
    require_finite(covariances)
    if covariance_type in ("full", "tied"):
        stack = covariances.reshape(-1, len(floors), len(floors))
        parts = zip(*(_factorize(matrix, floors, epsilon**0.75) for matrix in stack), strict=True)
        floored, factors, collapsed = map(np.array, parts)
        variances = np.diagonal(stack, axis1=1, axis2=2)
    else:
        floors = floors if covariance_type == "diag" else floors.mean()
        variances = covariances.reshape(len(means), -1)
        floored = variances + floors
        factors = np.divide(1, np.sqrt(floored), out=np.zeros_like(floored), where=floored > 0)
        collapsed = (floors >= _FLOOR_SHARE * floored).any(axis=1)
    collapsed |= (variances <= np.square(epsilon * means[: len(variances)])).any(axis=1)
    shape = covariances.shape
    return floored.reshape(shape).astype(dtype), factors.reshape(shape).astype(dtype), collapsed


def _factorize(raw: Array, floors: Array, singular: float) -> tuple[Array, Array, bool]:
    floored = raw + np.diag(floors)
    variances = np.diagonal(floored)
    if not (variances > 0).all():
        return floored, np.zeros_like(raw), True
    jitter = 0.0
    while jitter <= 1:
        covariance = floored + np.diag(jitter * variances)
        lower, failed = lapack.dpotrf(covariance, lower=True)
        if not failed:
            factor = lapack.dtrtri(lower, lower=True)[0].T
            # 1 / (Σ_jj Σ⁻¹_jj) is the share of feature j's variance that the others leave.
            if (np.square(factor).sum(axis=1) * variances * singular < 1).all():
                held_up = lapack.dpotrf(floored - np.diag(floors / _FLOOR_SHARE), lower=True)[1]
                return covariance, factor, bool(jitter or held_up)
        jitter = 10 * jitter or 2 * singular
    raise OverflowError("a covariance cannot be factorised")
