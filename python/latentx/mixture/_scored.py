"""What follows from each row's responsibilities and log density."""

import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from sklearn.base import DensityMixin

from .._core.estimator import Estimator
from .._core.inputs import weighted_mean
from .._core.large import blockwise
from .._core.types import Array


class Scored(DensityMixin, Estimator, ABC):
    @blockwise(np.int64)
    def predict(self, X: Any) -> Array:
        """Each row's most probable component."""
        return self._scores(X, "labels")

    @blockwise(width=lambda self: len(self.weights_))
    def predict_proba(self, X: Any) -> Array:
        """The responsibilities p(component | row), of shape (n_samples, n_components)."""
        return self._scores(X, "responsibilities")

    @blockwise()
    def score_samples(self, X: Any) -> Array:
        """The log density of each row's observed values."""
        return self._scores(X, "log_densities")

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of the rows' log densities."""
        return self._mean_log_likelihood(X, sample_weight)[0]

    def aic(self, X: Any, *, sample_weight: Any = None) -> float:
        """Akaike's criterion, −2 log-likelihood + 2 × free parameters. Lower is better."""
        return self._criteria(X, sample_weight)["aic"]

    def bic(self, X: Any, *, sample_weight: Any = None) -> float:
        """The Bayesian criterion, −2 log-likelihood + log(n) × free parameters. Lower is better."""
        return self._criteria(X, sample_weight)["bic"]

    def icl(self, X: Any, *, sample_weight: Any = None) -> float:
        """BIC + 2 × entropy, which favours components that are well apart. Lower is better."""
        entropy = self.entropy(X, sample_weight=sample_weight)
        return self.bic(X, sample_weight=sample_weight) + 2 * entropy

    def entropy(self, X: Any, *, sample_weight: Any = None) -> float:
        """The classification entropy, −Σ r log r over the rows' responsibilities."""
        mean, n = weighted_mean(self._entropies(X), sample_weight)
        return n * mean

    def relative_entropy(self, X: Any, *, sample_weight: Any = None) -> float:
        """1 − entropy / (n log K): 1 if every row is surely placed, and 0 if none is at all."""
        mean, _ = weighted_mean(self._entropies(X), sample_weight)
        return 1 - mean / math.log(max(len(self.weights_), 2))

    @property
    @abstractmethod
    def n_parameters_(self) -> int:
        """The number of free parameters. Those that are `fixed` do not count."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _scores(self, X: Any, output: str) -> Array:
        """The kernels' "log_densities", "responsibilities", "labels" or "entropies"."""

    @blockwise()
    def _entropies(self, X: Any) -> Array:
        return self._scores(X, "entropies")

    def _mean_log_likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """With the number of rows that the weights stand for."""
        return weighted_mean(self.score_samples(X), sample_weight)

    def _criteria(self, X: Any, sample_weight: Any) -> dict[str, float]:
        """All that one pass for the log-likelihood gives."""
        mean, n = self._mean_log_likelihood(X, sample_weight)
        total, n_parameters = n * mean, self.n_parameters_
        return {
            "log_likelihood": total,
            "n_parameters": n_parameters,
            "bic": -2 * total + math.log(n) * n_parameters,
            "aic": -2 * total + 2 * n_parameters,
        }
