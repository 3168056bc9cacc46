"""Newton's method on the free entries of a covariance, for where sweeps crawl."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import LinAlgError, cho_factor, cho_solve

from .._core.types import Array

#: A step costs the cube of the number of free entries.
MOST_ENTRIES = 2500


def newton_steps(moments: Array, precision: Array, rows: Array, columns: Array) -> Iterator[Array]:
    """Changes to the covariance to try, each half the last.

    Entry (i, j) adds e_i e_jᵀ + e_j e_iᵀ. With T = K S K, its gradient is (T − K)_ij, and minus the
    Hessian is K⊗T + T⊗K − K⊗K. Where that is not positive definite, part of K⊗K is put back.
    """
    K, T = precision, precision @ moments @ precision

    def crossed(A: Array, B: Array) -> Array:
        first, second = A[rows], B[columns]
        return first[:, rows] * second[:, columns] + first[:, columns] * second[:, rows]

    fisher, curvature = crossed(K, K), crossed(K, T) + crossed(T, K)
    for kept in (1, 0.999, 0.99, 0.9, 0.5, 0):
        try:
            factor = cho_factor(curvature - kept * fisher, overwrite_a=True, check_finite=False)
        except LinAlgError:
            continue
        step = np.zeros_like(K)
        step[rows, columns] = cho_solve(factor, (T - K)[rows, columns], check_finite=False)
        yield from ((step + step.T) / 2**halvings for halvings in range(12))
        return
