"""The one EM driver: restarts, warm starts, convergence, progress and the history."""

import math
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .estimator import Estimator
from .progress import Progress
from .squarem import Squarem
from .types import Array


@dataclass(slots=True)
class Run[Parameters]:
    """The climb from one start."""

    parameters: Parameters
    #: The objective of the parameters that each iteration began with.
    objectives: list[float] = field(default_factory=list)
    converged: bool = False


class Problem[Parameters, Statistics](ABC):
    """A model bound to its training data."""

    tol: float

    @abstractmethod
    def statistics(self, parameters: Parameters) -> tuple[float, Statistics]:
        """The E-step: the objective of `parameters`, and all that `update` needs of the rows."""

    @abstractmethod
    def update(self, parameters: Parameters, statistics: Statistics) -> Parameters:
        """The M-step."""

    def has_converged(self, parameters: Parameters, change: float) -> bool:
        """Whether to stop at `parameters`, after the objective changed by `change`."""
        return abs(change) < self.tol

    def finish(self, run: Run[Parameters]) -> None:  # noqa: B027
        """Complete a run before it is compared with others."""

    def improves(self, run: Run[Parameters], best: Run[Parameters]) -> bool:
        """Whether `run` replaces `best`. Runs that tie but for rounding go by their order."""
        if not run.objectives:
            return True
        return run.objectives[-1] > best.objectives[-1] + 1e-12 * (1 + abs(best.objectives[-1]))

    def coordinates(self, parameters: Parameters) -> Sequence[tuple[Array, Array | float]]:
        """For acceleration: the arrays to extrapolate, each with its units."""
        raise NotImplementedError

    def at(self, coordinates: Sequence[Array], last: Parameters) -> Parameters | None:
        """Valid parameters at or near extrapolated coordinates, if there are any."""
        raise NotImplementedError


@dataclass(slots=True)
class Search:
    max_iter: int
    progress: Progress | None = None
    accelerate: bool = False


def best_run[Parameters, Statistics](
    problem: Problem[Parameters, Statistics],
    starts: Iterable[Parameters],
    search: Search,
    previous: float = -math.inf,
) -> Run[Parameters]:
    """Climb from each start, and keep the best.

    A warm start passes the last objective of the run that it continues as `previous`.
    """
    best = None
    for index, start in enumerate(starts):
        run = Run(start)
        _advance(problem, run, search, search.max_iter, f"start {index + 1}", previous)
        problem.finish(run)
        if best is None or problem.improves(run, best):
            best = run
    assert best is not None
    return best


def best_of_many[Parameters, Statistics](
    problem: Problem[Parameters, Statistics],
    starts: Iterable[Parameters],
    search: Search,
    heats: Sequence[tuple[int, int]],
) -> Run[Parameters]:
    """Many short climbs. In each heat (iterations, places), only the leaders go on."""
    runs: Iterable[tuple[int, Run[Parameters]]] = enumerate(map(Run, starts))
    for length, places in [*heats, (search.max_iter, 1)]:
        leaders: list[tuple[int, Run[Parameters]]] = []
        for index, run in runs:
            previous = run.objectives[-1] if run.objectives else -math.inf
            _advance(problem, run, search, length, f"start {index + 1}", previous)
            ahead = (i for i, (_, other) in enumerate(leaders) if problem.improves(run, other))
            leaders.insert(next(ahead, len(leaders)), (index, run))
            del leaders[places:]
        runs = sorted(leaders, key=lambda entry: entry[0])
    return leaders[0][1]


def _advance[Parameters, Statistics](
    problem: Problem[Parameters, Statistics],
    run: Run[Parameters],
    search: Search,
    length: int,
    title: str,
    previous: float,
) -> None:
    """Go on until the run has converged, or has made `length` iterations in all."""
    count = 0 if run.converged else min(length, search.max_iter) - len(run.objectives)
    steps = _climb(problem, run, count, Squarem(problem) if search.accelerate else None, previous)
    if search.progress and count > 0:
        steps = search.progress.watch(steps, title, count)
    run.objectives.extend(steps)


def _climb[Parameters, Statistics](
    problem: Problem[Parameters, Statistics],
    run: Run[Parameters],
    count: int,
    squarem: Squarem[Parameters, Statistics] | None,
    previous: float,
) -> Iterator[float]:
    for _ in range(count):
        leap = squarem.leap(run.parameters, previous) if squarem else None
        start, objective, statistics = leap or (run.parameters, *problem.statistics(run.parameters))
        run.parameters = problem.update(start, statistics)
        # A leap may land level with where it left by chance.
        run.converged = not leap and problem.has_converged(run.parameters, objective - previous)
        yield objective
        if run.converged:
            return
        previous = objective


def history_of(run: Run[Any]) -> list[float]:
    """The objective after each iteration, for parameters that carry their own."""
    return [*run.objectives, run.parameters.objective][1:]


def report[Parameters](estimator: Estimator, run: Run[Parameters], history: list[float]) -> None:
    """Record the run that was kept; `history` is the objective after each of its iterations."""
    estimator.converged_ = bool(run.converged)
    estimator.n_iter_ = len(run.objectives)
    estimator.history_ = np.array(history, dtype=np.float64)
    if run.objectives and not run.converged:
        warn(
            f"{type(estimator).__name__} did not converge in {estimator.n_iter_} iterations. "
            "Raise max_iter or tol, or try other starts."
        )


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    """Issue a warning at the first caller outside latentx."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("latentx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
