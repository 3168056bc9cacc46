"""The one EM driver: restarts, warm starts, convergence, progress and the history."""

import math
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .estimator import Estimator
from .progress import Progress

Parameters = TypeVar("Parameters")
Statistics = TypeVar("Statistics")


@dataclass(slots=True)
class Run(Generic[Parameters]):
    """The climb from one start."""

    parameters: Parameters
    #: The objective of the parameters that each iteration began with.
    objectives: list[float] = field(default_factory=list)
    converged: bool = False


class Problem(ABC, Generic[Parameters, Statistics]):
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

    def finish(self, run: Run[Parameters]) -> None:
        """Complete a run before it is compared with others."""

    def improves(self, run: Run[Parameters], best: Run[Parameters]) -> bool:
        """Whether `run` replaces `best`. Runs that tie but for rounding go by their order."""
        if not run.objectives:
            return True
        return run.objectives[-1] > best.objectives[-1] + 1e-12 * (1 + abs(best.objectives[-1]))


def best_run(
    problem: Problem[Parameters, Statistics],
    starts: Iterable[Parameters],
    max_iter: int,
    progress: Progress | None = None,
    previous: float = -math.inf,
) -> Run[Parameters]:
    """Climb from each start, and keep the best.

    A warm start passes the last objective of the run that it continues as `previous`.
    """
    best = None
    for index, start in enumerate(starts):
        run = Run(start)
        steps = _climb(problem, run, max_iter, previous)
        run.objectives.extend(progress.watch(steps, index, max_iter) if progress else steps)
        problem.finish(run)
        if best is None or problem.improves(run, best):
            best = run
    assert best is not None
    return best


def _climb(
    problem: Problem[Parameters, Statistics], run: Run[Parameters], max_iter: int, previous: float
) -> Iterator[float]:
    for _ in range(max_iter):
        objective, statistics = problem.statistics(run.parameters)
        run.parameters = problem.update(run.parameters, statistics)
        run.converged = problem.has_converged(run.parameters, objective - previous)
        yield objective
        if run.converged:
            return
        previous = objective


def report(estimator: Estimator, run: Run[Parameters], history: list[float]) -> None:
    """Record the run that was kept; `history` is the objective after each of its iterations."""
    estimator.converged_ = run.converged
    estimator.n_iter_ = len(run.objectives)
    estimator.history_ = np.array(history, dtype=np.float64)
    if run.objectives and not run.converged:
        warn(
            f"{type(estimator).__name__} did not converge in {estimator.n_iter_} iterations. "
            "Raise max_iter or tol, or try other starts."
        )


def warn(message: str) -> None:
    """Issue a ConvergenceWarning at the first caller outside latentx."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("latentx."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ConvergenceWarning, stacklevel=level)
