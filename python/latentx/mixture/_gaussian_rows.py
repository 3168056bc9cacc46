"""The training rows of a mixture of Gaussians, and the passes over them."""

from collections.abc import Callable
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeVar

import numpy as np

from .._core import settings
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.holes import pattern_order
from .._core.inputs import near_one, total_weight
from .._core.scale import column_spread
from .._core.types import Array, GaussianModel, Moments, Names
from ._covariances import from_variances, has_matrices

R = TypeVar("R")


def automatic_floors(covariance_type: str, variances: Array) -> Array:
    """1e-6 × min(1, variance) for each column; a constant column counts as variance 1."""
    floors = np.minimum(variances, 1.0)
    constant = variances == 0
    # One variance serves all the columns of a sphere, so a constant one must not set its scale.
    shared = covariance_type == "spherical" and not constant.all()
    floors[constant] = floors[~constant].mean() if shared else 1.0
    return 1e-6 * floors


def check_floors(reg_covar: Any, n_features: int) -> Array | None:
    """A floor for each column, or None for "auto". They are all positive or all 0."""
    if np.iterable(reg_covar) and not isinstance(reg_covar, str):
        return settings.check_above("reg_covar", reg_covar, (n_features,))
    settings.check_amount("reg_covar", reg_covar, "auto")
    return None if isinstance(reg_covar, str) else np.full(n_features, float(reg_covar))


class GaussianRows:
    def __init__(
        self,
        X: Array,
        weights: Array | None,
        labels: Array | None,
        covariance_type: str,
        reg_covar: Any,
        names: Names,
    ) -> None:
        self.X, self.weights, self.labels = X, near_one(weights), labels
        self.covariance_type = covariance_type
        self.total = total_weight(weights, len(X))
        #: What a weight of 1 in `self.weights` counts for.
        self.unit = self.total / total_weight(self.weights, len(X))
        given = check_floors(reg_covar, X.shape[1])
        each = covariance_type != "spherical" and (given is None or given[0] == 0)
        self.center, self.variances, self.n_missing = column_spread(
            X, self.weights, each=each, allow_nan=True, names=names
        )
        self.has_holes = bool(np.count_nonzero(self.n_missing))
        self.floors = automatic_floors(covariance_type, self.variances) if given is None else given
        if self.has_holes and has_matrices(covariance_type):
            order = pattern_order(X)
            self.X = X.take(order, axis=0)
            self.weights = None if self.weights is None else self.weights[order]
            self.labels = None if labels is None else labels[order]

    @cached_property
    def filled(self) -> Array:
        """With each column's mean in its holes."""
        if not self.has_holes:
            return self.X
        return np.where(np.isnan(self.X), self.center.astype(self.X.dtype), self.X)

    @cached_property
    def units(self) -> Array:
        """A positive deviation for each column."""
        return np.sqrt(self.variances + automatic_floors("diag", self.variances))

    def with_a_floor(self) -> Self:
        """The same rows with no labels, and with a floor even if `reg_covar` is 0."""
        free = copy(self)
        free.labels = None
        if self.floors[0] == 0:
            free.floors = automatic_floors(self.covariance_type, self.variances)
        return free

    def pooled(self, covariance_type: str) -> Moments:
        """The moments of all rows as one component. Holes weaken the correlations only."""
        counts, center = np.array([self.total]), self.center[None]
        if not has_matrices(covariance_type):
            return counts, center, from_variances(covariance_type, self.variances[None])
        everyone = np.zeros(len(self.X), np.int32)
        spread = kernels.gaussian_moments(
            self.filled, self.weights, covariance_type, center, everyone
        )[2]
        np.einsum("...jj->...j", spread)[...] = self.variances
        return counts, center, spread

    def log_likelihood(self, model: GaussianModel) -> float:
        return self.unit * self._run(kernels.gaussian_log_likelihood, model)

    def statistics(self, model: GaussianModel) -> tuple[float, Moments]:
        log_likelihood, moments = self._run(kernels.gaussian_statistics, model)
        return self.unit * log_likelihood, self.counted(moments)

    def counted(self, moments: Moments) -> Moments:
        """Moments from a kernel, with counts in the caller's weights."""
        return moments if self.unit == 1 else (self.unit * moments[0], *moments[1:])

    def _run(self, kernel: Callable[..., R], model: GaussianModel) -> R:
        return on_rows(
            kernel, self.X, self.has_holes, self.weights, self.labels, model, allow_nan=True
        )
