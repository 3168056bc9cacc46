"""EM for linear-Gaussian and for logistic experts."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from copy import copy
from typing import Any, Self

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.inputs import total_weight
from .._core.randomness import choose_rows
from .._core.types import Array, LinearMaps
from ._gate import NO_COLUMNS, GatedEM, Point, Units, ridge_solve, softmax_step, squares_of

#: The search among starts uses this many rows, or ten for each parameter if that is more.
_SEARCH_ROWS = 5000


class ExpertsEM(GatedEM):
    def __init__(
        self, estimator: Any, X: Array, y: Array, weights: Array | None, units: Units, size: int
    ) -> None:
        self.is_gated = estimator.gate == "softmax"
        total, gate_units = total_weight(weights, len(X)), units if self.is_gated else NO_COLUMNS
        super().__init__(
            X if self.is_gated else None, gate_units, estimator.gate_alpha, total, estimator.tol
        )
        self.X, self.y, self.weights, self.units, self.alpha = X, y, weights, units, estimator.alpha
        self.shape = estimator.n_experts, size, X.shape[1] + 1

    @abstractmethod
    def first_parts(self, stream: np.random.RandomState, spread: float) -> tuple[Array, ...]:
        """Experts that differ by about `spread`."""

    def has_collapsed(self, at: Point) -> bool:
        return False

    def best_run(
        self, n_starts: int, search: em.Search, stream: np.random.RandomState
    ) -> em.Run[Point]:
        """Many short climbs, on a sample if the rows are many; then the best to the end."""
        n_starts = 1 if self.shape[0] == 1 else n_starts
        n_rows = max(_SEARCH_ROWS, 10 * math.prod(self.shape))
        part = self._sample(n_rows, stream) if len(self.X) > 2 * n_rows and n_starts > 1 else self
        run = part.best((part._start(index, stream) for index in range(n_starts)), n_starts, search)
        return run if part is self else em.best_run(self, [self.point(*run.parameters[:2])], search)

    def _sample(self, n_rows: int, stream: np.random.RandomState) -> Self:
        chances = None if self.weights is None else self.weights / self.total
        rows, counts = np.unique(stream.choice(len(self.X), n_rows, p=chances), return_counts=True)
        part = copy(self)
        part.X, part.y, part.weights = self.X[rows], self.y[rows], 1.0 * counts
        part.covariates, part.total = part.X if self.is_gated else None, n_rows
        return part

    def _start(self, index: int, stream: np.random.RandomState) -> Point:
        """In turn: like experts about random rows, and unlike experts under a flat gate."""
        k, _, width = self.shape
        flat = np.zeros((1, k, len(self.gate_units.factors)))
        if index % 2:
            return self.point(flat, self.first_parts(stream, 1.0))
        available = len(self.X) if self.weights is None else int(np.count_nonzero(self.weights))
        rows = np.resize(choose_rows(stream, len(self.X), min(k, available), self.weights), k)
        centers = (self.X[rows] - self.units.center) * self.units.factors[:-1]
        gate = np.c_[centers, -np.square(centers).sum(axis=1) / 2][None] * (4 / math.sqrt(width))
        gate -= gate.mean(axis=1)
        parts = self.first_parts(stream, 1e-3)
        if self.is_gated:
            return self.point(gate, parts)
        sums = self.expect(self.units.on(self.X, gate), parts)[3]
        return self.point(flat, self.maximise(Point(flat, parts, 0, 0, flat, sums), 1))


def gaussian_terms(slopes: Array, covariances: Array, units: Units) -> tuple[Array, Array]:
    """The maps that whiten y − slopes (x, 1), and each expert's log density at its mean."""
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    logs = np.log(np.einsum("kii->ki", whiteners) / math.sqrt(2 * math.pi)).sum(axis=1)
    return np.concatenate([-whiteners @ slopes * units.factors, whiteners], axis=2), logs


class GaussianExpertsEM(ExpertsEM):
    """The parts are B and Σ, for standardised y.

    The log prior is −½ α [tr Σ⁻¹ (B Bᵀ + I) + log |Σ|].
    """

    def first_parts(self, stream: np.random.RandomState, spread: float) -> tuple[Array, ...]:
        k, m, width = self.shape
        slopes = spread * stream.standard_normal(self.shape) / math.sqrt(width)
        return slopes, np.tile(np.eye(m), (k, 1, 1))

    def expect(self, gate: LinearMaps, parts: tuple[Array, ...]) -> tuple[float, float, Array, Any]:
        maps, logs = gaussian_terms(parts[0], parts[1], self.units)
        experts = self.X, self.units.center, maps
        total, gate_sums, sums = kernels.expert_statistics(
            gate, experts, (self.y, logs), self.weights
        )
        whiteners = maps[:, :, self.shape[2] :]
        size = np.square(whiteners @ parts[0]).sum() + np.square(whiteners).sum() - 2 * logs.sum()
        squares = squares_of(sums, np.append(self.units.factors, np.ones(self.shape[1])))
        return total, -self.alpha * size / 2, gate_sums, squares

    def maximise(self, at: Point, fraction: float) -> tuple[Array, ...]:
        _, m, p = self.shape
        xx, yx, yy = at.sums[:, :p, :p], at.sums[:, p:, :p], at.sums[:, p:, p:]
        gradient = yx - at.parts[0] @ xx - self.alpha * at.parts[0]
        slopes = at.parts[0] + ridge_solve(xx, self.alpha, gradient.swapaxes(1, 2)).swapaxes(1, 2)
        half = (yx - slopes @ xx / 2 - self.alpha / 2 * slopes) @ slopes.swapaxes(1, 2)
        # The last term stands above the rounding of the others.
        floor = (
            self.alpha + 1e-13 * (np.einsum("kii->k", yy + np.abs(half)) + xx[:, -1, -1]) + 1e-30
        )
        misfit = yy - half - half.swapaxes(1, 2) + floor[:, None, None] * np.eye(m)
        return slopes, misfit / (xx[:, -1:, -1:] + self.alpha + 1e-30)

    def valid(self, parts: Sequence[Array], last: Point) -> tuple[Array, ...] | None:
        return tuple(parts) if np.linalg.eigvalsh(parts[1] - last.parts[1] / 10).min() > 0 else None

    def improves(self, run: em.Run[Point], best: em.Run[Point]) -> bool:
        # An expert that can pass through all its rows has an unbounded likelihood, and means
        # nothing.
        collapsed = [self.has_collapsed(each.parameters) for each in (run, best)]
        return collapsed[1] if collapsed[0] != collapsed[1] else super().improves(run, best)

    def has_collapsed(self, at: Point) -> bool:
        _, m, p = self.shape
        counts = at.sums[:, p - 1, p - 1]
        return bool(
            ((counts > 0.5) & (counts < 1.5 * (np.count_nonzero(self.units.factors) + m) + 1)).any()
        )


class LogisticExpertsEM(ExpertsEM):
    def first_parts(self, stream: np.random.RandomState, spread: float) -> tuple[Array, ...]:
        maps = 2 * spread * stream.standard_normal(self.shape) / math.sqrt(self.shape[2])
        return (maps - maps.mean(axis=1, keepdims=True),)

    def expect(self, gate: LinearMaps, parts: tuple[Array, ...]) -> tuple[float, float, Array, Any]:
        experts = self.units.on(self.X, parts[0])
        total, gate_sums, sums = kernels.expert_statistics(
            gate, experts, (self.y, None), self.weights
        )
        return total, -self.alpha * float(np.square(parts[0]).sum()) / 2, gate_sums, sums

    def maximise(self, at: Point, fraction: float) -> tuple[Array, ...]:
        return (
            at.parts[0] + fraction * softmax_step(at.parts[0], at.sums, self.units, self.alpha),
        )
