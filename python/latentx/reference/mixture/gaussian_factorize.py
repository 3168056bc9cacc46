"""Between covariances, precisions and the precisions' Cholesky factors."""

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
        floors = floors if covariance_type == "diag" else floors.mean(keepdims=True)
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


def precision_factors(precisions: Array) -> Array | None:
    """The upper triangular U with U Uᵀ equal to a matrix, or to each of a stack.

    None if one is not symmetric, to five digits, and positive definite.
    """
    scales = np.sqrt(np.abs(np.diagonal(precisions, axis1=-2, axis2=-1)))
    allowed = 1e-5 * scales[..., :, None] * scales[..., None, :]
    if (np.abs(precisions - precisions.swapaxes(-1, -2)) > allowed).any():
        return None
    try:
        # Reversing the order of the features turns a lower factor into an upper one.
        return np.linalg.cholesky(precisions[..., ::-1, ::-1].astype(np.float64))[..., ::-1, ::-1]
    except np.linalg.LinAlgError:
        return None


def factor_products(factors: Array) -> Array:
    """U Uᵀ for an upper triangular matrix, or for each of a stack."""
    factors = factors.astype(np.float64)
    return factors @ factors.swapaxes(-1, -2)
