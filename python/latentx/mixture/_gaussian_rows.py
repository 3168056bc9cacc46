"""The training rows of a mixture of Gaussians, and the passes over them."""

from collections.abc import Callable
from copy import copy
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from .._core import settings
from .._core.backend import kernels
from .._core.blocks import Blocks, add
from .._core.diagnosis import on_rows
from .._core.holes import pattern_order
from .._core.inputs import near_one, total_weight
from .._core.scale import column_spread
from .._core.types import Array, GaussianModel, Moments, Names, Table
from ._covariances import from_variances, has_matrices, merge_moments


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
        X: Table,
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
        self._sort()

    def _sort(self) -> None:
        if self.has_holes and has_matrices(self.covariance_type) and not isinstance(self.X, Blocks):
            self.X, self.weights, self.labels = _by_pattern(self.X, self.weights, self.labels)

    def for_starts(self, n_components: int, stream: np.random.RandomState) -> Self:
        """Rows in memory, with the same total weight: these, or a sample of their blocks."""
        if not isinstance(self.X, Blocks):
            return self
        rows, part = (
            self.X.sampled_rows(stream, 50 * n_components, self.weights, self.labels),
            copy(self),
        )
        part.X, part.n_missing = self.X.take(rows), self.n_missing * (len(rows) / len(self.X))
        part.weights, part.labels = (
            None if each is None else each[rows] for each in (self.weights, self.labels)
        )
        part.unit = self.total / total_weight(part.weights, len(rows))
        part._sort()
        return part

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
        if isinstance(self.X, Blocks):
            merge = partial(merge_moments, covariance_type)
            spread = self.X.reduce(
                _filled_moments, merge, covariance_type, center, rows=[self.weights]
            )[2]
        else:
            spread = _pooled_moments(self.filled, self.weights, covariance_type, center)[2]
        np.einsum("...jj->...j", spread)[...] = self.variances
        return counts, center, spread

    def log_likelihood(self, model: GaussianModel) -> float:
        return self.unit * self._run("gaussian_log_likelihood", add, model)

    def statistics(self, model: GaussianModel) -> tuple[float, Moments]:
        log_likelihood, moments = self._run("gaussian_statistics", partial(_added, model[0]), model)
        return self.unit * log_likelihood, self.counted(moments)

    def counted(self, moments: Moments) -> Moments:
        """Moments from a kernel, with counts in the caller's weights."""
        return moments if self.unit == 1 else (self.unit * moments[0], *moments[1:])

    def _run(self, kernel: str, merge: Callable[[Any, Any], Any], model: GaussianModel) -> Any:
        known = self.weights, self.labels
        if isinstance(self.X, Blocks):
            return self.X.reduce(on_block, merge, kernel, self.has_holes, model, rows=known)
        return on_rows(
            getattr(kernels, kernel), self.X, self.has_holes, *known, model, allow_nan=True
        )


def on_block(
    X: Array,
    weights: Array | None,
    labels: Array | None,
    kernel: str,
    has_holes: bool,
    model: GaussianModel,
) -> Any:
    if weights is not None and not weights.any():
        return None
    if has_holes and has_matrices(model[0]):
        X, weights, labels = _by_pattern(X, weights, labels)
    return on_rows(getattr(kernels, kernel), X, has_holes, weights, labels, model, allow_nan=True)


def _by_pattern(
    X: Array, weights: Array | None, labels: Array | None
) -> tuple[Array, Array | None, Array | None]:
    order = pattern_order(X)
    weights, labels = (None if each is None else each[order] for each in (weights, labels))
    return X.take(order, axis=0), weights, labels


def _added(
    kind: str, first: tuple[float, Moments], second: tuple[float, Moments]
) -> tuple[float, Moments]:
    return first[0] + second[0], merge_moments(kind, first[1], second[1])


def _pooled_moments(X: Array, weights: Array | None, kind: str, center: Array) -> Moments:
    return kernels.gaussian_moments(X, weights, kind, center, np.zeros(len(X), np.int32))


def _filled_moments(X: Array, weights: Array | None, kind: str, center: Array) -> Moments | None:
    if weights is not None and not weights.any():
        return None
    return _pooled_moments(np.where(np.isnan(X), center.astype(X.dtype), X), weights, kind, center)
