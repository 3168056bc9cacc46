"""Climbs a smooth objective along given directions, under the EM driver."""

from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from .._core import em
from .._core.algebra import dot
from .._core.progress import Progress
from .._core.types import Array


class Point(NamedTuple):
    x: Array
    objective: float
    gradient: Array
    #: What the problem needs to choose a direction from here.
    curvature: Any


class Ascent(em.Problem[Point, None]):
    """Stops when a whole step would move no coordinate by `tol`."""

    #: No coordinate moves further in one step.
    longest_step = 3.0
    #: That of the last whole step.
    length = np.inf

    @abstractmethod
    def point_at(self, x: Array) -> Point: ...

    @abstractmethod
    def direction(self, at: Point) -> Array: ...

    def moved(self, before: Point, after: Point) -> None:
        """For a method that learns from its steps."""

    def climb(self, x: Array, max_iter: int, verbose: int) -> em.Run[Point]:
        progress = Progress("objective") if verbose else None
        return em.best_run(self, [self.point_at(x)], em.Search(max_iter, progress))

    def statistics(self, parameters: Point) -> tuple[float, None]:
        return parameters.objective, None

    def update(self, parameters: Point, statistics: None) -> Point:
        step = self.direction(at := parameters)
        self.length = float(np.abs(step).max(initial=0))
        step /= max(self.length / self.longest_step, 1)
        rounding = 1e-13 * abs(at.objective)
        for _ in range(40):
            trial = self.point_at(at.x + step)
            if trial.objective >= at.objective + 1e-4 * dot(at.gradient, step) - rounding:
                self.moved(at, trial)
                return trial
            step /= 2
        return at

    def has_converged(self, parameters: Point, change: float) -> bool:
        return self.length < self.tol
