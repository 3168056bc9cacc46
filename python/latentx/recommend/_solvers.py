"""Two ways down J = ½ Σ w (prediction − rating)² + ½ λ Σ entries²."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._core.backend import kernels
from .._core.em import Problem
from .._core.lbfgs import Lbfgs
from .._core.types import Array
from ._base import ITEMS, USERS
from ._factors import Side
from ._ratings import Grouped


@dataclass
class Descent(Problem[list[Side], None]):
    """The sides are changed in place, and `objective` is that of the last change."""

    #: By user, and by item.
    ratings: Sequence[Grouped]
    tol: float
    objective: float = field(default=math.inf, init=False)
    settled: bool = field(default=False, init=False)

    def statistics(self, parameters: list[Side]) -> tuple[float, None]:
        return self.objective, None

    def has_converged(self, parameters: list[Side], change: float) -> bool:
        return self.settled

    def reach(self, cost: float, tol: float) -> None:
        self.settled, self.objective = tol > 0 and self.objective - cost <= tol * cost, cost


@dataclass
class AlternatingLeastSquares(Descent):
    implicit: bool = False

    def update(self, parameters: list[Side], statistics: None) -> list[Side]:
        for side in (ITEMS, USERS):
            other = parameters[1 - side]
            errors = parameters[side].solve(
                self.ratings[side], other, other.gram() if self.implicit else None
            )
        self.reach((errors.sum() + sum(side.penalty() for side in parameters)) / 2, self.tol)
        return parameters


def cost_and_gradients(
    ratings: Sequence[Grouped], sides: Sequence[Side]
) -> tuple[float, list[Array]]:
    """J, and its gradient in each side's vectors, which is 0 where they are held."""
    gradients = []
    for own, other, listed in zip(sides, sides[::-1], ratings, strict=True):
        slopes, errors = kernels.rating_gradients(listed, own.vectors, other.vectors)
        free, gaps = (
            np.isfinite(own.precisions),
            own.vectors - (0 if own.means is None else own.means),
        )
        gradients.append(slopes * free + gaps * np.where(free, own.precisions, 0))
    return (float(errors.sum()) + sum(side.penalty() for side in sides)) / 2, gradients


@dataclass
class QuasiNewton(Descent):
    """L-BFGS on both sides at once, scaled by about the diagonal of the Hessian."""

    memory: Lbfgs = field(default_factory=Lbfgs)
    gradient: Array | None = None

    def update(self, parameters: list[Side], statistics: None) -> list[Side]:
        start = np.concatenate([side.vectors for side in parameters], dtype=np.float64)
        if self.gradient is None:
            self.objective, self.gradient = self._move(parameters, start)
        counts = [listed.counts() for listed in self.ratings]
        curvatures = np.concatenate(
            [
                np.outer(
                    counts[s], np.average(np.square(parameters[1 - s].vectors), 0, counts[1 - s])
                )
                + parameters[s].precisions
                for s in (USERS, ITEMS)
            ]
        )
        direction = self.memory.direction(self.gradient, lambda g: g / (curvatures + 1e-100) / 2)
        slope = (direction * self.gradient).sum()
        for length in 0.5 ** np.arange(30):
            cost, gradient = self._move(parameters, start + length * direction)
            if cost <= self.objective + 1e-4 * length * slope:
                self.memory.remember(length * direction, gradient - self.gradient)
                self.gradient = gradient
                # One of its steps gains far less than a sweep of least squares does.
                self.reach(cost, self.tol / 100)
                return parameters
        self._move(parameters, start)
        self.settled = not self.memory.forget()
        return parameters

    def _move(self, sides: list[Side], point: Array) -> tuple[float, Array]:
        sides[USERS].vectors, sides[ITEMS].vectors = np.split(point, [len(sides[USERS].vectors)])
        cost, gradients = cost_and_gradients(self.ratings, sides)
        return cost, np.concatenate(gradients)
