"""From ratings and a `CollaborativeFilter`'s settings to a fitted factorisation."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from .._core import em, settings
from .._core.backend import kernels
from .._core.progress import Progress
from .._core.randomness import RandomStream
from .._core.types import Array
from ._base import ITEMS, USERS
from ._factors import Side, resting, with_biases
from ._ratings import Grouped, in_range
from ._solvers import AlternatingLeastSquares, Descent, QuasiNewton
from ._variational import BIAS_SHARE, VariationalBayes, most_factors
lazy from .collaborative import CollaborativeFilter


@dataclass
class Recipe:
    """What makes a problem of ratings. It is kept, so that new ones are treated the same."""

    implicit: bool
    #: "global", "item" or None, and the mean rating.
    center: str | None
    mean: float
    #: Implicit feedback: the weight of a count r is factor × r, or log(1 + factor × r).
    factor: float = 1.0
    is_logarithmic: bool = False
    #: Variational Bayes: the common noise variance, the least one, each side's trend, and what a
    #: sample weight of 1 counts for.
    noise: float | None = None
    least_noise: float = 0.0
    trends: Any = (None, None)
    unit: float = 1.0

    def weighed(self, ratings: Grouped) -> Grouped:
        if not self.implicit or (self.factor == 1 and not self.is_logarithmic):
            return ratings
        values = ratings.values * ratings.values.dtype.type(self.factor)
        return ratings._replace(
            values=np.log1p(values, out=values) if self.is_logarithmic else values
        )

    def resting(self, side: int, ratings: Grouped, width: int) -> Array:
        """The vectors of rows about which only the centring is known."""
        if self.implicit:
            return np.zeros((ratings.n_rows, width), ratings.values.dtype)
        offsets: Array | float = self.mean if self.center else 0.0
        if self.center == "item" and side == ITEMS:
            counts = ratings.counts()
            offsets = np.divide(
                ratings.sums(), counts, np.full(len(counts), self.mean), where=counts > 0
            )
        return resting(side, ratings.n_rows, width - 2, offsets, ratings.values.dtype)


def train(
    model: CollaborativeFilter, ratings: list[Grouped]
) -> tuple[Recipe, em.Run[list[Side]], float]:
    """`ratings` are by user and by item; the second may be replaced. Also returns the objective."""
    k, by_user = int(model.n_factors), ratings[USERS]
    if model.feedback == "explicit" and model.alpha == "auto":
        k = min(k, most_factors(ratings))
    settings.check_memory(
        64.0 * k * sum(r.n_rows for r in ratings), "The factors", "Lower n_factors."
    )
    with RandomStream(model.random_state) as stream:
        draws = stream.standard_normal((by_user.n_rows, k)) * (np.diff(by_user.starts) > 0)[:, None]
    prepare = _implicit if model.feedback == "implicit" else _explicit
    with in_range():
        recipe, sides, problem = prepare(model, ratings, draws)
        del draws
        is_bayes = isinstance(problem, VariationalBayes)
        progress = Progress("bound" if is_bayes else "cost") if model.verbose else None
        run = em.best_run(problem, [sides], em.Search(model.max_iter, progress))
    if isinstance(problem, VariationalBayes):
        recipe.noise, recipe.least_noise = float(problem.noise), float(problem.least_noise)
        recipe.trends = problem.trends
    return recipe, run, problem.objective


def _explicit(
    model: CollaborativeFilter, ratings: list[Grouped], draws: Array
) -> tuple[Recipe, list[Side], Descent]:
    k, listed = draws.shape[1], ratings[USERS]
    mean, variance = _moments(listed)
    # A prior that learns its mean takes the global one off in any case.
    is_learned = model.alpha == "auto" and model.biases
    recipe = Recipe(False, model.center or ("global" if is_learned else None), mean)
    if recipe.center is None:
        variance += mean**2
    sides = []
    for side in (USERS, ITEMS):
        # At these variances, the factors together could account for all that of the ratings.
        spread = math.sqrt(variance / max(k, 1)) * (0.5 if side == USERS else 2)
        first = 1 / spread, 1 / (BIAS_SHARE * variance)
        ridges = first if isinstance(model.alpha, str) else (model.alpha, model.alpha)
        precisions = with_biases(side, np.full(k, ridges[0]), ridges[1] if model.biases else np.inf)
        means = recipe.resting(side, ratings[side], k + 2)
        sides.append(Side(means.copy(), precisions, means))
        if side == USERS:
            sides[side].vectors[:, :k] = draws * math.sqrt(spread)

    if model.alpha != "auto":
        if model.solver == "als":
            return recipe, sides, AlternatingLeastSquares(ratings, model.tol)
        wide = [r._replace(values=r.values.astype(np.float64, copy=False)) for r in ratings]
        return recipe, sides, QuasiNewton(wide, model.tol)
    problem = VariationalBayes(
        ratings, model.tol, variance, model.biases and model.center != "item"
    )
    problem.warm_up(sides)
    return recipe, sides, problem


def _moments(ratings: Grouped) -> tuple[float, float]:
    """The mean, and a variance above 0."""
    variance, step = 0.0, 1 << 20
    total = ratings.counts().sum()
    mean = float(ratings.sums().sum() / total)
    for first in range(0, len(ratings.values), step):
        block = slice(first, first + step)
        weights = None if ratings.weights is None else ratings.weights[block]
        variance += (
            kernels.scatter([ratings.values[block, None]], [np.array([mean])], weights).item()
            / total
        )
    if variance <= (4 * np.finfo(ratings.values.dtype).eps * mean) ** 2:
        return mean, 1e-6 * (mean**2 or 1)
    if variance < 1e-28:
        raise ValueError("The ratings vary by less than 1e-14. Rescale them.")
    return mean, variance


def _implicit(
    model: CollaborativeFilter, ratings: list[Grouped], draws: Array
) -> tuple[Recipe, list[Side], Descent]:
    k, counts = draws.shape[1], ratings[USERS].values
    recipe = Recipe(True, None, 0.0)
    if isinstance(model.confidence, str):
        typical = float(np.median(counts[:: 1 + len(counts) // 100_000]))
        recipe.factor, recipe.is_logarithmic = (math.e - 1) / typical, True
    else:
        recipe.factor = float(model.confidence)
    ratings[ITEMS] = recipe.weighed(ratings[ITEMS])
    weighed = [recipe.weighed(ratings[USERS]), ratings[ITEMS]]
    alpha = _noise_level(weighed) if isinstance(model.alpha, str) else model.alpha
    sides = [
        Side(recipe.resting(s, ratings[s], k), np.full(k, float(alpha))) for s in (USERS, ITEMS)
    ]
    sides[USERS].vectors[:] = draws * (0.3 / k**0.25)
    return recipe, sides, AlternatingLeastSquares(weighed, model.tol, implicit=True)


def _noise_level(ratings: list[Grouped]) -> float:
    """A ridge takes λ off each singular value, and so this one removes those of chance alone.

    For independent cells with n₁ in a row and n₂ in a column, they reach about √n₁ + √n₂. The
    weight is between that of a listed pair and that of the others.
    """
    n = len(ratings[USERS].values)
    sizes = [np.count_nonzero(np.diff(listed.starts)) for listed in ratings]
    density = min(n / sizes[0] / sizes[1], 0.9)
    confidence = math.exp(
        np.log1p(ratings[USERS].values[:: 1 + n // 100_000]).mean(dtype=np.float64)
    )
    return float(
        confidence / 2 * math.sqrt(1 - density) * sum(math.sqrt(n / size) for size in sizes)
    )
