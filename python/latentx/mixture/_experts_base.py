"""What the two mixtures of experts share."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.diagnosis import explain_not_finite, explain_overflow
from .._core.estimator import Estimator
from .._core.inputs import (
    check_enough_rows,
    check_weights,
    column_labels,
    effective_count,
    new_rows,
    weighted_mean,
)
from .._core.progress import Progress
from .._core.randomness import RandomStream
from .._core.types import Array, LinearMaps
from ._experts_em import ExpertsEM
from ._gate import NO_COLUMNS, Point, Units, units_of


class Experts(Estimator, ABC):
    """p(y | x) = Σ_k g_k(x) p(y | x, k). `_gate` and `_parts` are in the units `_units`."""

    _parts: tuple[Array, ...]

    def gate_weights(self, X: Any) -> Array:
        """g_k(x), of shape (n_samples, n_experts)."""
        X = new_rows(self, X)
        return self._run(X, kernels.gate_weights, len(X)).astype(X.dtype, copy=False)

    def responsibilities(self, X: Any, y: Any) -> Array:
        """p(expert | x, y), of shape (n_samples, n_experts)."""
        return self._scores(X, y, "responsibilities")

    def log_density(self, X: Any, y: Any) -> Array:
        """log p(y | x) for each row."""
        return self._scores(X, y, "log_densities")

    def aic(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """Akaike's criterion, −2 log-likelihood + 2 × free parameters. Lower is better."""
        mean, n = weighted_mean(self.log_density(X, y), sample_weight)
        return 2 * (self.n_parameters_ - n * mean)

    def bic(self, X: Any, y: Any, *, sample_weight: Any = None) -> float:
        """The Bayesian criterion, −2 log-likelihood + log(n) × free parameters. Lower is better."""
        mean, n = weighted_mean(self.log_density(X, y), sample_weight)
        return math.log(n) * self.n_parameters_ - 2 * n * mean

    @property
    def n_parameters_(self) -> int:
        check_is_fitted(self)
        _, k, width = self._gate.shape
        return (k - 1) * width + k * self._n_parameters_each()

    @abstractmethod
    def _n_parameters_each(self) -> int: ...

    @abstractmethod
    def _scores(self, X: Any, y: Any, output: str) -> Array: ...

    def _check_settings(self) -> None:
        settings.check_count("n_experts", self.n_experts, 1)
        settings.check_choice("gate", self.gate, "softmax", "constant")
        settings.check_between("alpha", self.alpha, 0, 1e12)
        settings.check_between("gate_alpha", self.gate_alpha, 0, 1e12)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_count("n_init", self.n_init, 1)
        settings.check_verbose(self.verbose)

    def _weights(self, X: Array, sample_weight: Any) -> tuple[Array | None, float]:
        """As numbers of rows, against which the priors are weak; and the factor that took."""
        if (weights := check_weights(sample_weight, len(X))) is None:
            return None, 1.0
        factor = effective_count(weights, len(X)) / weights.sum()
        return weights * factor, float(factor)

    def _fit(
        self, kind: type[ExpertsEM], X: Array, y: Array, weights: Array | None, size: int
    ) -> Point:
        check_enough_rows(X, "n_experts", self.n_experts)
        n_bytes = 64.0 * self.n_experts * (size + 1) * (X.shape[1] + size + 1) ** 2
        settings.check_memory(n_bytes, "The experts' curvatures", "Use fewer columns or experts.")
        problem = kind(self, X, y, weights, units_of(X, weights, column_labels(self)), size)
        search = em.Search(self.max_iter, Progress("log posterior") if self.verbose else None, True)
        try:
            with RandomStream(self.random_state) as stream:
                run = problem.best_run(self.n_init, search, stream)
        except OverflowError:
            raise explain_overflow(X, False, column_labels(self)) from None
        found = run.parameters
        shares = self._mean_gate(problem, found)
        order = np.argsort(-shares, kind="stable")
        self._units, self._gate = tuple(problem.units), found.gate[:, order]
        self._parts, self.weights_ = tuple(part[order] for part in found.parts), shares[order]
        slopes, self.gate_intercept_ = problem.gate_units.raw(self._gate[0])
        self.gate_coef_ = slopes if problem.is_gated else np.zeros((len(slopes), X.shape[1]))
        em.report(self, run, em.history_of(run))
        if self.n_experts > 1 and problem.has_collapsed(found):
            em.warn(
                "An expert has hardly more rows than coefficients, so its noise, the likelihood "
                "and predictions near those rows mean little. Use fewer experts, or remove "
                "outliers."
            )
        return found

    @staticmethod
    def _mean_gate(problem: ExpertsEM, found: Point) -> Array:
        total = np.zeros(found.gate.shape[1])
        for first in range(0, len(problem.X), 2**16):
            rows = problem.X[(own := slice(first, first + 2**16))]
            gate = problem.gate_units.on(rows if problem.is_gated else None, found.gate)
            weights = np.ones(len(rows)) if problem.weights is None else problem.weights[own]
            total += np.einsum("i,ik", weights, kernels.gate_weights(gate, len(rows)))
        return total / total.sum()

    def _run(self, X: Array, kernel: Any, *arguments: Any) -> Any:
        """`kernel(gate, *arguments)`; if it meets a result that is not finite, say why."""
        gate: LinearMaps = (
            Units(*self._units).on(X, self._gate)
            if self._gate.shape[2] > 1
            else NO_COLUMNS.on(None, self._gate)
        )
        if gate[0] is None and kernel is kernels.gate_weights:
            explain_not_finite(X, names=column_labels(self))
        try:
            return kernel(gate, *arguments)
        except OverflowError:
            raise explain_overflow(X, False, column_labels(self)) from None
