"""Hyvärinen's fixed-point iteration, w ← E[z g(wᵀ z)] − E[g′(wᵀ z)] w, on white rows z."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import em
from .._core.algebra import eigenpairs, product
from .._core.backend import kernels
from .._core.types import Array
from ._rows import Rows


class WhiteRows:
    """z = forward (x − center). The rows are not copied unless that makes them much narrower."""

    def __init__(self, rows: Rows, center: Array | None, forward: Array) -> None:
        self.X, self.center, self.forward = rows.X, center, forward
        self.weights, self.total = rows.weights, rows.total
        k, d = forward.shape
        if d > max(1.5 * k, 8):
            self.X, self.center, self.forward = self.whitened(), None, np.eye(k)

    def whitened(self) -> Array:
        return kernels.project(self.X, self.center, self.forward.T, None)

    def expectations(self, W: Array, contrast: str) -> tuple[Array, Array]:
        """E[g(W z) zᵀ], and the means that `source_statistics` gives for each source."""
        cross, moments = kernels.source_statistics(
            self.X, self.center, self.weights, product(W, self.forward), contrast
        )
        return product(cross, self.forward.T) / self.total, moments / self.total


#: From W to E[g(W z) zᵀ] and E[g′(W z)].
Contrast = Callable[[Array], tuple[Array, Array]]


def named_contrast(rows: WhiteRows, name: str, alpha: float = 1.0) -> Contrast:
    def expect(W: Array) -> tuple[Array, Array]:
        cross, moments = rows.expectations(alpha * W, name)
        return cross, alpha * moments[0]

    return expect


def callers_contrast(rows: WhiteRows, function: Callable[[Array], Any], flat: bool) -> Contrast:
    """`function` gives g and the mean of g′ along the last axis. With `flat`, it gets a vector."""
    Z = rows.whitened()

    def expect(W: Array) -> tuple[Array, Array]:
        y = W.astype(Z.dtype) @ Z.T
        g, slopes = function(y[0] if flat else y)
        return np.atleast_2d(g) @ Z / len(Z), np.reshape(slopes, (len(W), -1)).mean(axis=1)

    return expect


def decorrelated(W: Array) -> Array:
    """(W Wᵀ)^−½ W, the nearest orthogonal matrix."""
    W = W / np.abs(W).max()
    values, vectors = eigenpairs(product(W, W.T))
    if values[-1] < 1e-7 * values[0]:
        # Squaring has cost too many digits.
        return np.matmul(*np.linalg.svd(W)[::2])
    return product(product(vectors.T / np.sqrt(values), vectors), W)


@dataclass
class FixedPoint(em.Problem[Array, Array]):
    """All rows of W at once, or one that is kept orthogonal to the rows `found` before it.

    The objective is how far the step turns them, max |1 − |cos||.
    """

    contrast: Contrast
    tol: float
    found: Array | None = None
    turned: float = 1.0

    def statistics(self, parameters: Array) -> tuple[float, Array]:
        cross, slopes = self.contrast(parameters)
        W = cross - slopes[:, None] * parameters
        if not np.isfinite(W).all():
            raise ValueError("fun overflows on these rows. Whiten them, or choose another fun.")
        if self.found is not None:
            W -= (W @ self.found.T) @ self.found
        if not W.any():
            W = parameters
        W = decorrelated(W) if self.found is None else W / np.linalg.norm(W)
        self.turned = float(np.abs(np.abs((W * parameters).sum(axis=1)) - 1).max())
        return self.turned, W

    def update(self, parameters: Array, statistics: Array) -> Array:
        return statistics

    def has_converged(self, parameters: Array, change: float) -> bool:
        return self.turned < self.tol


def in_parallel(contrast: Contrast, start: Array, tol: float, search: em.Search) -> em.Run[Array]:
    return em.best_run(FixedPoint(contrast, tol), [decorrelated(start)], search)


def by_deflation(contrast: Contrast, start: Array, tol: float, search: em.Search) -> em.Run[Array]:
    """With the history of the source that took longest."""
    W, runs = np.zeros(start.shape), []
    for j, row in enumerate(start):
        problem = FixedPoint(contrast, tol, W[:j])
        runs.append(em.best_run(problem, [row[None] / np.linalg.norm(row)], search))
        W[j] = runs[-1].parameters[0]
    longest = max((run.objectives for run in runs), key=len)
    return em.Run(W, longest, all(run.converged for run in runs))
