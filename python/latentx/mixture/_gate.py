"""The softmax gate, and EM for a mixture that has one.

Maps are groups × members × (columns + 1), on standardised columns, with the intercept last.
"""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from .._core import em
from .._core.scale import column_spread, tamed
from .._core.types import Array, LinearMaps, Names


class Units(NamedTuple):
    """Of the columns of a design."""

    center: Array
    #: 1 / deviation, or 0 for a constant column; and then 1, for the intercept.
    factors: Array

    def on(self, X: Array | None, maps: Array) -> LinearMaps:
        """As the kernels take them."""
        return X, self.center, maps * self.factors

    def raw(self, maps: Array) -> tuple[Array, Array]:
        """The slopes and the intercepts, in the caller's units."""
        slopes = maps[..., :-1] * self.factors[:-1]
        return slopes, maps[..., -1] - np.einsum("...j,j", slopes, self.center)


NO_COLUMNS = Units(np.empty(0), np.ones(1))


def units_of(X: Array, weights: Array | None, names: Names = None) -> Units:
    means, variances, _ = tamed(X, weights, column_spread(X, weights, each=True, names=names))
    factors = np.divide(1, np.sqrt(variances), np.zeros(len(means)), where=variances > 0)
    return Units(means, np.append(factors, 1))


@cache
def _places(width: int) -> Array:
    steps = np.arange(width)
    return (high := np.maximum.outer(steps, steps)) * (high + 1) // 2 + np.minimum.outer(
        steps, steps
    )


def squares_of(triangles: Array, factors: Array) -> Array:
    """Symmetric matrices in standard units, from the kernels' lower triangles."""
    width = len(factors)
    squares = triangles.reshape(-1, width * (width + 1) // 2).take(_places(width), axis=1)
    squares *= factors[:, None] * factors
    return squares


def ridge_solve(squares: Array, alpha: float, right: Array) -> Array:
    """With a little more than alpha, which a step can afford, for dependent columns."""
    extra = alpha + 1e-12 * np.einsum("...ii", squares) + 1e-100
    return np.linalg.solve(squares + extra[..., None, None] * np.eye(squares.shape[-1]), right)


def softmax_step(maps: Array, sums: Array, units: Units, alpha: float) -> Array:
    """Newton's step under the bound diag(p) − p pᵀ ≤ 2 diag(p (1 − p)), which is tight for a pair.

    Adding one map to a whole group changes only the prior, so the group is centred too.
    """
    gradient = sums[: maps.size].reshape(maps.shape) * units.factors - alpha * maps
    squares = squares_of(sums[maps.size :], units.factors)
    squares = squares.reshape(len(maps), -1, *squares.shape[1:])
    moved = maps + ridge_solve(2 * squares, alpha, gradient[..., None])[..., 0]
    return moved - moved.sum(axis=1, keepdims=True) / maps.shape[1] - maps


class Point(NamedTuple):
    """Parameters, with their E-step."""

    gate: Array
    parts: tuple[Array, ...]
    objective: float
    log_likelihood: float
    gate_sums: Array
    sums: Any


class GatedEM(em.Problem[Point, None]):
    """Maximises (log-likelihood + log prior) / total weight.

    A softmax has no closed M-step. It takes one step of Newton's, which is cut back until the
    objective rises.
    """

    def __init__(
        self, covariates: Array | None, units: Units, alpha: float, total: float, tol: float
    ) -> None:
        self.covariates, self.gate_units, self.total, self.tol = covariates, units, total, tol
        self.gate_alpha = 0.0 if covariates is None else alpha

    @abstractmethod
    def expect(self, gate: LinearMaps, parts: tuple[Array, ...]) -> tuple[float, float, Array, Any]:
        """The log-likelihood, the log prior of `parts`, and the sums of the gate and the rest."""

    @abstractmethod
    def maximise(self, at: Point, fraction: float) -> tuple[Array, ...]:
        """The M-step of the parts, with that fraction of any step of Newton's."""

    def valid(self, parts: Sequence[Array], last: Point) -> tuple[Array, ...] | None:
        """Parts at or near extrapolated ones, if there are any."""
        return tuple(parts)

    def point(self, gate: Array, parts: tuple[Array, ...]) -> Point:
        log_likelihood, prior, *sums = self.expect(self.gate_units.on(self.covariates, gate), parts)
        prior -= self.gate_alpha * float(np.square(gate).sum()) / 2
        return Point(gate, parts, (log_likelihood + prior) / self.total, log_likelihood, *sums)

    def best(self, starts: Iterable[Point], count: int, search: em.Search) -> em.Run[Point]:
        heats = [(15, -(-count // 3)), (60, -(-count // 8))] if count > 1 else []
        return em.best_of_many(self, starts, search, heats)

    def statistics(self, parameters: Point) -> tuple[float, None]:
        return parameters.objective, None

    def update(self, parameters: Point, statistics: None) -> Point:
        at = parameters
        if self.covariates is None:
            counts = at.gate_sums[: at.gate.size] + self.total * softmax(at.gate.ravel())
            logs = np.log(np.maximum(counts, 1e-12 * self.total))
            step = (logs - logs.mean())[None, :, None] - at.gate
        else:
            step = softmax_step(at.gate, at.gate_sums, self.gate_units, self.gate_alpha)
        for power in range(12):
            trial = self.point(at.gate + 0.25**power * step, self.maximise(at, 0.25**power))
            if trial.objective >= at.objective - 1e-13 * (1 + abs(at.objective)):
                return trial
        return at

    def coordinates(self, parameters: Point) -> Sequence[tuple[Array, Array | float]]:
        return [(part, 1.0) for part in (parameters.gate, *parameters.parts)]

    def at(self, coordinates: Sequence[Array], last: Point) -> Point | None:
        parts = self.valid(coordinates[1:], last)
        return None if parts is None else self.point(coordinates[0], parts)
