"""The likelihood of an unmixing y = B z of white rows, and relative steps B ← (I + E) B on it."""

import math
from dataclasses import dataclass, field

import numpy as np

from .._core.algebra import product
from .._core.em import Problem
from .._core.lbfgs import Lbfgs
from .._core.types import Array
from ._fixed_point import WhiteRows

#: The standard deviations of the heavy-tailed density and of the flat one.
HEAVY_DEVIATION, FLAT_DEVIATION = math.pi / 2, math.sqrt(2)
_LEAST_CURVATURE = 0.01


@dataclass(slots=True)
class Unmixing:
    B: Array
    #: +1 for a heavy-tailed source and −1 for a flat one.
    signs: Array
    log_likelihood: float
    #: Of the loss, E[ψ(y) yᵀ] − I, where ψ = −(log p)′.
    gradient: Array
    #: E[ψ′(y_i)] E[y_j²], and on the diagonal E[ψ′(y_i) y_i²].
    curvatures: Array
    memory: Lbfgs = field(default_factory=Lbfgs)
    #: The natural gradient's step.
    rate: float = 0.5
    stuck: bool = False


@dataclass
class Likelihood(Problem[Unmixing, None]):
    """By the natural gradient, or by Picard (Ablin, Cardoso and Gramfort, 2018): L-BFGS on top of
    the Hessian that independent sources would have.
    """

    rows: WhiteRows
    #: Whether a source may change its density.
    switches: bool
    quasi_newton: bool
    tol: float

    def stable_signs(self, W: Array) -> Array:
        """The densities under which sources of variance 1 are a maximum, and not a saddle."""
        cross, (slopes, _, _) = self.rows.expectations(W, "logcosh")
        return np.where(slopes > (cross * W).sum(axis=1), 1.0, -1.0)

    def point(self, B: Array, signs: Array) -> Unmixing:
        cross, (slopes, bends, log_coshes) = self.rows.expectations(B, "likelihood")
        covariance = product(B, B.T)
        variances = covariance.diagonal()
        heavy = -log_coshes - math.log(math.pi)
        flat = log_coshes - (variances + math.log(2 * math.pi) + 1) / 2
        if self.switches:
            # Only to a density that is both the stable one and the likelier, so nothing is lost.
            stable = np.sign(slopes * variances - (cross * B).sum(axis=1))
            signs = np.where(stable == np.sign(heavy - flat), stable, signs)
        is_flat = signs < 0
        gradient = signs[:, None] * product(cross, B.T) + is_flat[:, None] * covariance
        gradient -= np.eye(len(B))
        curvatures = np.outer(signs * slopes + is_flat, variances)
        np.fill_diagonal(curvatures, signs * bends + is_flat * variances)
        log_likelihood = np.linalg.slogdet(B)[1] + np.where(is_flat, flat, heavy).sum()
        return Unmixing(B, signs, float(log_likelihood), gradient, curvatures)

    def statistics(self, parameters: Unmixing) -> tuple[float, None]:
        return parameters.log_likelihood, None

    def has_converged(self, parameters: Unmixing, change: float) -> bool:
        return parameters.stuck or bool(np.abs(parameters.gradient).max() < self.tol)

    def update(self, parameters: Unmixing, statistics: None) -> Unmixing:
        here = parameters
        while self.quasi_newton:
            direction = here.memory.direction(here.gradient, lambda G: _solve(here.curvatures, G))
            if found := self._search(here, direction, 1 / max(1, np.abs(direction).max()), 4):
                return found
            if not here.memory.forget():
                break
        found = self._search(here, -here.gradient, 1.2 * here.rate, 30)
        here.stuck = found is None
        return found or here

    def _search(
        self, here: Unmixing, direction: Array, length: float, tries: int
    ) -> Unmixing | None:
        # Near the maximum the gains are below the likelihood's rounding, and the gradient decides.
        error = 1e-14 * (len(here.B) + abs(here.log_likelihood))
        for _ in range(tries):
            trial = self.point(here.B + length * product(direction, here.B), here.signs)
            gain = trial.log_likelihood - here.log_likelihood
            is_downhill = ((trial.gradient + here.gradient) * direction).sum() < 0
            if gain > error or (gain > -error and is_downhill):
                trial.rate = length
                if (trial.signs == here.signs).all():
                    trial.memory = here.memory
                    trial.memory.remember(length * direction, trial.gradient - here.gradient)
                return trial
            length /= 2
        return None


def _solve(curvatures: Array, G: Array) -> Array:
    """The Hessian couples only E_ij and E_ji, by [[h_ij, 1], [1, h_ji]], which is made definite."""
    h = curvatures
    least = (h + h.T - np.sqrt(np.square(h - h.T) + 4)) / 2
    h = h + np.maximum(_LEAST_CURVATURE - least, 0)
    E = (h.T * G - G.T) / (h * h.T - 1)
    np.fill_diagonal(E, G.diagonal() / (1 + curvatures.diagonal()))
    return E
