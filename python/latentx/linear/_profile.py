"""The likelihood of factor analysis as a function of the noise Ψ alone.

With θ and U the leading eigenpairs of Ψ^−½ S Ψ^−½, the best loadings give
−2 log-likelihood = Σ_j (log 2π ψ_j + S_jj / ψ_j) + Σ_{θ > 1} (log θ − θ + 1) for each row.
"""

from dataclasses import dataclass, field

import numpy as np

from .._core.algebra import Axes
from .._core.backend import kernels
from .._core.em import Problem, Run
from .._core.lbfgs import Lbfgs
from .._core.scatter import Scatter
from .._core.types import Array

#: The longest step in a log variance.
_REACH = 3.0


@dataclass(slots=True)
class Point:
    noise: Array
    axes: Axes
    log_likelihood: float
    #: The rounding error of that.
    error: float
    #: Of −2 log-likelihood, in log ψ.
    gradient: Array
    memory: Lbfgs = field(default_factory=Lbfgs)
    settled: bool = False


@dataclass
class Profile(Problem[Point, None]):
    """The book's iteration ψ ← diag(S − Λᵀ Λ), which never descends, or else quasi-Newton steps."""

    scatter: Scatter
    #: The diagonal of S, with 0 for a constant column, which stays at its floor.
    variances: Array
    floors: Array
    n_factors: int
    tol: float
    quasi_newton: bool = True

    def point(self, noise: Array, near: Point | None = None, tolerance: float = 1e-9) -> Point:
        noise = np.maximum(np.minimum(noise, self.variances), self.floors)
        scales, start = (self.variances > 0) / np.sqrt(noise), None
        if near is not None:
            start = near.axes.vectors * np.sqrt(near.noise / noise)
        axes = self.scatter.axes(self.n_factors, scales, start, tolerance)
        excess, ratios = np.maximum(axes.values - 1, 0), self.variances / noise
        total = ratios.sum()
        deviance = np.log(2 * np.pi * noise).sum() + total + (np.log1p(excess) - excess).sum()
        gradient = 1 - ratios + np.einsum("a,aj,aj->j", excess, axes.vectors, axes.vectors)
        return Point(noise, axes, -deviance / 2, 1e-15 * (total + abs(deviance)), gradient)

    def statistics(self, parameters: Point) -> tuple[float, None]:
        return parameters.log_likelihood, None

    def has_converged(self, parameters: Point, change: float) -> bool:
        return parameters.settled

    def improves(self, run: Run[Point], best: Run[Point]) -> bool:
        new, old = run.parameters, best.parameters
        return new.log_likelihood > old.log_likelihood + 100 * max(self.tol, new.error, old.error)

    def update(self, parameters: Point, statistics: None) -> Point:
        here = parameters
        held = (here.noise <= self.floors) & (here.gradient > 0)
        gradient = np.where(held, 0, here.gradient)
        steepest = np.abs(gradient).max()
        # Far from the maximum, rough axes will do.
        tolerance = min(max(1e-3 * steepest, 1e-10), 1e-2)
        if self.quasi_newton and steepest < 0.7:
            while True:
                if found := self._search(here, gradient, held, tolerance):
                    return found
                if not here.memory.forget():
                    break
        plain = self.point(here.noise * (1 - here.gradient), here, tolerance)
        plain.settled = plain.log_likelihood - here.log_likelihood < max(self.tol, here.error)
        return plain

    def _search(self, here: Point, gradient: Array, held: Array, tolerance: float) -> Point | None:
        """Along the L-BFGS direction, with the expected information for its first Hessian."""
        vectors = here.axes.vectors[here.axes.values > 1]
        # The information in a log variance is own², which vanishes toward the boundary. There the
        # likelihood is linear in ψ, and the step is a fixed one.
        own = 1 - np.einsum("aj,aj->j", vectors, vectors)
        sinking = (own < 0.05) & (gradient > 4 * np.square(own))
        fixed = held | sinking
        damping = np.where(fixed, np.inf, np.maximum(gradient, -gradient / _REACH) + 1e-12)
        direction = here.memory.direction(
            np.where(fixed, 0, gradient), lambda g: kernels.scoring_step(vectors, damping, g)
        )
        direction[fixed] = 0
        promise = -(gradient * direction).sum() / 4 + gradient[sinking].sum() / 2
        # Its logarithm hides what a variance near 0 has to gain by growing.
        enough, rising = max(self.tol, here.error), np.maximum(-gradient - 10 * here.error, 0)
        if promise < enough and (np.square(rising) <= 400 * enough * np.square(own)).all():
            here.settled = True
            return here
        direction /= max(1, np.abs(direction).max() / _REACH)
        direction[sinking] = -2
        for length in (1, 0.3, 0.05):
            trial = self.point(here.noise * np.exp(length * direction), here, tolerance)
            if trial.log_likelihood > here.log_likelihood:
                trial.memory = here.memory
                step, change = np.log(trial.noise / here.noise), trial.gradient - gradient
                trial.memory.remember(np.where(fixed, 0, step), np.where(fixed, 0, change))
                return trial
        return None
