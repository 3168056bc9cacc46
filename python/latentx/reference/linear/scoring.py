"""The scoring step of factor analysis."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, minres

from ..._core.types import Array


def scoring_step(vectors: Array, damping: Array, gradient: Array) -> Array:
    """Solves (P∘P + diag(damping)) x = gradient, where P = I − Uᵀ U and U holds `vectors` as rows.

    Where the damping is infinite, x is 0.
    """
    x, free = np.zeros(len(gradient)), np.isfinite(damping)
    U, d = vectors[:, free], int(free.sum())
    if d <= 500:
        information = np.square(np.eye(d) - U.T @ U) + np.diag(damping[free])
        x[free] = np.linalg.solve(information, gradient[free])
        return x
    own = 1 - 2 * np.square(U).sum(axis=0) + damping[free]
    operator = LinearOperator((d, d), lambda v: own * v + ((U * v) @ U.T @ U * U).sum(axis=0))
    for _ in range(3):  # Each round gains the solver's default five digits.
        x[free] += minres(operator, gradient[free] - operator @ x[free])[0]
    return x
