"""The broad component that the classes of a classifier share."""

from typing import Any

import numpy as np

from .._core.em import Search, best_run
from .._core.types import Array
from . import _covariances
from ._gaussian_em import GaussianEM
from ._gaussian_rows import GaussianRows
from ._gaussian_update import GaussianUpdate
from ._held import Held


def broad_gaussian(
    X: Array, weights: Array | None, covariance_type: str, narrower: list[Array], scale: float
) -> tuple[str, Array, Array]:
    """The type, mean and covariance of one Gaussian with the pooled mean.

    Its covariance is `scale` times the pooled one, or more: in every direction it is at least twice
    each of `narrower`, which are covariances of the given type.
    """
    kind = "full" if _covariances.has_matrices(covariance_type) else "diag"
    rows = GaussianRows(X.astype(np.float64, copy=False), weights, None, kind, "auto", None)
    step = GaussianUpdate(kind, rows.floors, rows.X.dtype, Held(None, (), 1))
    problem = GaussianEM(rows, step, tol=1e-6)
    pooled = best_run(problem, [problem.whole()], Search(100 * rows.has_holes)).parameters
    factor, d = pooled.precisions_cholesky[0], X.shape[1]

    def largest_ratio(covariances: Any) -> float:
        if kind == "diag":
            return (covariances.reshape(len(covariances), -1) * factor**2).max()
        return np.linalg.eigvalsh(factor.T @ covariances.reshape(-1, d, d) @ factor).max()

    return (
        kind,
        pooled.means,
        max(scale, 2 * max(map(largest_ratio, narrower))) * pooled.covariances,
    )
