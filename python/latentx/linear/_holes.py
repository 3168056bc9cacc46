"""Fits of one Gaussian with a structured covariance to rows with holes."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.holes import pattern_order
from .._core.low_rank import LowRank, LowRankEM, canonical, single
from .._core.types import Array, Moments
from ._rows import Rows

#: From a covariance and the last noise, to the likeliest loadings and noise.
Refit = Callable[[Array, Array], tuple[Array, Array]]

#: Up to this width, EM on the whole covariance takes over from EM on the factors if that is slow.
_WIDEST = 400
_PATIENCE = 40


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array
    #: The same as a factor model, if it is one.
    factors: LowRank | None = None


def of_factors(model: LowRank) -> Gaussian:
    loadings = model.loadings[0]
    return Gaussian(model.means[0], loadings.T @ loadings + np.diag(model.noise[0]), model)


class ExpectedCovariance(em.Problem[Gaussian, Moments]):
    """EM in which only the holes are hidden. Its rate is that of the missing information alone.

    `constrain` takes the expected moments and the last parameters to the likeliest Gaussian of the
    wanted form, with any floor that it needs. With None, the covariance is free.
    """

    def __init__(
        self,
        rows: Rows,
        floors: Array,
        tol: float,
        constrain: Callable[[Gaussian, Gaussian], Gaussian] | None = None,
    ) -> None:
        order = pattern_order(rows.X)
        self.X = rows.X.take(order, axis=0).astype(np.float64, copy=False)
        self.weights = None if rows.weights is None else rows.weights[order]
        self.total, self.floors, self.tol, self.constrain = rows.total, floors, tol, constrain
        self.units = np.sqrt(rows.variances + floors)

    def statistics(self, parameters: Gaussian) -> tuple[float, Moments]:
        means, floors = parameters.mean[None], self.floors * (self.constrain is None)
        roots = kernels.gaussian_factorize(
            "full", means, parameters.covariance[None], floors, self.X.dtype
        )[1]
        model = "full", np.ones(1), means, roots, None, None
        total, moments = kernels.gaussian_statistics(self.X, True, self.weights, None, model)
        return total / self.total, moments

    def update(self, parameters: Gaussian, statistics: Moments) -> Gaussian:
        _, (mean,), (covariance,) = statistics
        free = Gaussian(mean, covariance)
        return self.constrain(free, parameters) if self.constrain else free

    def coordinates(self, parameters: Gaussian) -> Sequence[tuple[Array, Array | float]]:
        squares = np.outer(self.units, self.units)
        return (parameters.mean, self.units), (parameters.covariance, squares)

    def at(self, coordinates: Sequence[Array], last: Gaussian) -> Gaussian | None:
        mean, covariance = coordinates
        if kernels.precision_factors(covariance + np.diag(self.floors)) is None:
            return None
        return self.update(last, (np.ones(1), mean[None], covariance[None]))


def fit_with_holes(
    problem: LowRankEM, rows: Rows, start: LowRank, search: em.Search, refit: Refit | None
) -> tuple[em.Run[LowRank], float]:
    """The climb, and the log-likelihood that it ends at."""
    _, q, d = start.loadings.shape
    hands_over = refit is not None and d <= _WIDEST
    # With many factors, a step on the covariance is the cheaper one too.
    patience = search.max_iter if not hands_over else _PATIENCE * (q * q < 8 * d)
    if patience:
        problem.check_size(1, q, "n_components")
    first = em.Search(min(patience, search.max_iter), search.progress, search.accelerate)
    run = em.best_run(problem, [start], first)
    if run.converged or len(run.objectives) == search.max_iter:
        objective = problem.statistics(run.parameters)[0]
    else:

        def constrain(free: Gaussian, last: Gaussian) -> Gaussian:
            assert refit is not None
            assert last.factors is not None
            return of_factors(single(free.mean, *refit(free.covariance, last.factors.noise[0])))

        exact = ExpectedCovariance(rows, problem.floors, problem.tol, constrain)
        rest = em.Search(search.max_iter - len(run.objectives), search.progress, True)
        last = em.best_run(exact, [of_factors(run.parameters)], rest)
        assert last.parameters.factors is not None
        run = em.Run(last.parameters.factors, run.objectives + last.objectives, last.converged)
        objective = exact.statistics(last.parameters)[0]
    _, (mean,), (loadings,), (noise,) = run.parameters
    run.parameters = single(mean, canonical(loadings, noise), noise)
    return run, objective
