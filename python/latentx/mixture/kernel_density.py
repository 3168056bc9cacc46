"""The Parzen estimator."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.neighbors import VALID_METRICS, BallTree, KDTree
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.backend import kernels
from .._core.diagnosis import column_name, explain_not_finite, explain_overflow
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import check_weights, effective_count, feature_names, new_rows, training_rows
from .._core.randomness import RandomStream
from .._core.scale import column_spread
from .._core.types import Array
from ._base import Mixture
from ._parzen import Parzen, fold, left_out_bandwidth
from ._profiles import KERNELS, draw_offsets
from .bayesian import broad_student

_RULES = ("scott", "silverman", "loo")


@public
class KernelDensity(Estimator):
    """A kernel on every training row: a drop-in for `sklearn.neighbors.KernelDensity`.

    Parameters
    ----------
    bandwidth : float, array of shape (n_features,), "scott", "silverman" or "loo", default=1.0
        The kernels' width. With s the root mean variance of the features, Scott's rule is
        s n^(−1/(d+4)) and Silverman's is s (n (d+2) / 4)^(−1/(d+4)). "loo" maximises the
        likelihood of rows that are left out in turn, with their copies; it scores up to 5000.
    per_feature : bool, default=False
        Make a rule give each feature a width in proportion to its own deviation.
    kernel : str, default="gaussian"
        "gaussian", "tophat", "epanechnikov", "exponential", "linear" or "cosine".
    bounds : (low, high), a list of one such pair for each feature, or None, default=None
        The domain; None or infinity leaves a side open. Mass that falls outside is reflected back.
    atol, rtol : float, default=0
        The error allowed in a density. With 0, only terms below rounding error are skipped.
    metric : str, default="euclidean"
        Any other, with its `metric_params`, runs on scikit-learn's trees. It then takes only one
        bandwidth and no bounds, and the density is normalised as if it were Euclidean.
    algorithm, leaf_size, breadth_first
        They shape `tree_`, and have no effect with the Euclidean metric.

    Attributes
    ----------
    bandwidth_ : float or ndarray of shape (n_features,)
        The width in use.
    tree_ : KDTree or BallTree
        scikit-learn's tree of the training rows, built when it is first asked for.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import KernelDensity
    >>> density = KernelDensity(bandwidth=1.0).fit([[0.0], [3.0]], sample_weight=[1, 4])
    >>> density.score_samples([[0.0]]).round(6).tolist()
    [-2.484899]
    """

    def __init__(
        self,
        *,
        bandwidth: Any = 1.0,
        algorithm: str = "auto",
        kernel: str = "gaussian",
        metric: str = "euclidean",
        atol: float = 0,
        rtol: float = 0,
        breadth_first: bool = True,
        leaf_size: int = 40,
        metric_params: dict[str, Any] | None = None,
        per_feature: bool = False,
        bounds: Any = None,
    ) -> None:
        self.bandwidth = bandwidth
        self.algorithm = algorithm
        self.kernel = kernel
        self.metric = metric
        self.atol = atol
        self.rtol = rtol
        self.breadth_first = breadth_first
        self.leaf_size = leaf_size
        self.metric_params = metric_params
        self.per_feature = per_feature
        self.bounds = bounds

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Store the rows. A weight of w counts as w copies of its row; `y` is ignored."""
        X, weights = self._counted_rows(X, sample_weight)
        self.bandwidth_ = self._chosen_bandwidth(X, weights)
        if not self._is_euclidean() and (
            np.ndim(self.bandwidth_) or self.bounds is not None or _is(self.bandwidth, "loo")
        ):
            raise ValueError(
                f"metric={self.metric!r} takes one bandwidth, not 'loo', and no bounds."
            )
        if self._bounds is not None and (self.bandwidth_ > 10 * np.ptp(self._bounds, axis=0)).any():
            raise ValueError("The bandwidth is over 10 times the width of the bounds. Lower it.")
        self._tree, order = kernels.parzen_tree(self._scaled(X), weights / weights.sum())
        self._places = np.empty_like(order)
        self._places[order] = np.arange(len(order))
        self._cumulative = None if weights.min() == weights.max() else weights.cumsum()
        self.__dict__.pop("tree_", None)
        if self._bounds is not None:
            self._log_densities(X[:4])  # Refuses too many mirror images now, and not later.
        if not self._is_euclidean():
            _ = self.tree_  # Only the tree can check the metric's parameters.
        return self

    def score_samples(self, X: Any) -> Array:
        """Each row's log density."""
        X = new_rows(self, X)
        try:
            logs = self._log_densities(X)
        except OverflowError:
            raise explain_overflow(X, allow_nan=False, names=feature_names(self)) from None
        return logs.astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None) -> float:
        """The total of the rows' log densities."""
        return float(self.score_samples(X).sum(dtype=np.float64))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Array:
        """Independent rows in float64, from any kernel, which is taken to be Euclidean."""
        check_is_fitted(self)
        settings.check_count("n_samples", n_samples, 1)
        settings.check_memory(
            24.0 * n_samples * self.n_features_in_, f"{n_samples} rows", "Draw fewer at a time."
        )
        with RandomStream(random_state) as stream:
            uniforms = stream.random_sample(n_samples)
            if self._cumulative is None:
                rows = (uniforms * len(self._places)).astype(np.intp)
            else:
                rows = np.searchsorted(self._cumulative[:-1], uniforms * self._cumulative[-1])
            X = draw_offsets(self.kernel, n_samples, self.n_features_in_, stream)
        X *= self.bandwidth_
        X += self._points(self._places[rows])
        return X if self._bounds is None else fold(X, self._bounds)

    @cached_property
    def tree_(self) -> Any:
        check_is_fitted(self)
        on_boxes = self.algorithm != "ball_tree" and self.metric in KDTree.valid_metrics
        return (KDTree if on_boxes else BallTree)(
            self._points(self._places),
            metric=self.metric,
            leaf_size=self.leaf_size,
            sample_weight=self._tree[1].ravel()[self._places],
            **(self.metric_params or {}),
        )

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "tree_"}

    def _counted_rows(self, X: Any, sample_weight: Any) -> tuple[Array, Array]:
        """The checked rows of positive weight, and their weights. Records the bounds."""
        self._check_settings()
        X = training_rows(self, X)
        explain_not_finite(X, names=feature_names(self))
        weights = check_weights(sample_weight, len(X))
        weights = np.ones(len(X)) if weights is None else weights
        self._bounds = self._checked_bounds(X, weights)
        X = np.asarray(X, np.float64)
        return (X, weights) if weights.all() else (X[weights > 0], weights[weights > 0])

    def _is_euclidean(self) -> bool:
        params = self.metric_params or {}
        return self.metric in ("euclidean", "l2", "minkowski", "p") and params in ({}, {"p": 2})

    def _scaled(self, X: Array) -> Array:
        """Widths that differ by feature become a width of 1."""
        return X / self.bandwidth_ if isinstance(self.bandwidth_, np.ndarray) else X

    def _points(self, places: Array) -> Array:
        leaves, lanes = np.divmod(places, self._tree[1].shape[1])
        return self._tree[0][leaves, :, lanes] * (
            self.bandwidth_ if np.ndim(self.bandwidth_) else 1
        )

    def _log_densities(self, X: Array) -> Array:
        if not self._is_euclidean():
            explain_not_finite(X, names=feature_names(self))
            return self.tree_.kernel_density(
                X,
                self.bandwidth_,
                self.kernel,
                self.atol,
                self.rtol,
                self.breadth_first,
                return_log=True,
            )
        width, log_scale = self.bandwidth_, 0.0
        if isinstance(width, np.ndarray):
            width, log_scale = 1.0, float(np.log(width).sum())
        bounds = None if self._bounds is None else self._scaled(self._bounds)
        log_atol = math.log(self.atol) + log_scale if self.atol else -math.inf
        parzen = Parzen(self._tree, self.kernel, width, bounds, self.rtol, log_atol)
        return parzen.log_densities(self._scaled(np.asarray(X, np.float64))) - log_scale

    def _check_settings(self) -> None:
        if isinstance(self.bandwidth, str) or not np.iterable(self.bandwidth):
            settings.check_positive("bandwidth", self.bandwidth, *_RULES)
        settings.check_choice("algorithm", self.algorithm, "auto", "kd_tree", "ball_tree")
        settings.check_choice("kernel", self.kernel, *KERNELS)
        trees = ["kd_tree", "ball_tree"] if self.algorithm == "auto" else [self.algorithm]
        settings.check_choice(
            "metric", self.metric, *(name for tree in trees for name in VALID_METRICS[tree])
        )
        settings.check_amount("atol", self.atol)
        settings.check_amount("rtol", self.rtol)
        settings.check_flag("breadth_first", self.breadth_first)
        settings.check_flag("per_feature", self.per_feature)
        settings.check_count("leaf_size", self.leaf_size, 1)
        if not isinstance(self.metric_params, (dict, type(None))):
            raise ValueError(f"metric_params must be a dict or None, not {self.metric_params!r}.")

    def _checked_bounds(self, X: Array, weights: Array) -> Array | None:
        if self.bounds is None:
            return None
        try:
            given = np.broadcast_to(np.array(self.bounds, np.float64), (X.shape[1], 2)).T
        except TypeError, ValueError:
            raise ValueError(
                "bounds must be (low, high), or a list of one such pair for each feature."
            ) from None
        bounds = np.where(np.isnan(given), [[-np.inf], [np.inf]], given)
        if not (bounds[0] < bounds[1]).all():
            raise ValueError("Each low of bounds must be below its high.")
        # A value that was on a bound may have been rounded past it.
        with np.errstate(over="ignore"):
            rounded = bounds.astype(X.dtype)
        bounds = np.array([np.minimum(bounds, rounded)[0], np.maximum(bounds, rounded)[1]])
        if (outside := ((bounds[0] > X) | (bounds[1] < X)) & (weights > 0)[:, None]).any():
            row, j = np.argwhere(outside)[0]
            raise ValueError(
                f"X has {X[row, j]:g} in row {row}, {column_name(feature_names(self), j)}, outside "
                f"the bounds from {bounds[0, j]:g} to {bounds[1, j]:g}. Widen them, or drop it."
            )
        return bounds

    def _chosen_bandwidth(self, X: Array, weights: Array) -> Any:
        d = X.shape[1]
        if not isinstance(self.bandwidth, str):
            shape = (d,) if np.ndim(self.bandwidth) else ()
            given = settings.check_above("bandwidth", self.bandwidth, shape)
            return given if shape else float(given)
        units, n = self._units(X, weights), effective_count(weights, len(X))
        factor = float(n * ((d + 2) / 4 if self.bandwidth == "silverman" else 1)) ** (-1 / (d + 4))
        if self.bandwidth == "loo":
            bounds = None if self._bounds is None else self._bounds / units
            factor = left_out_bandwidth(X / units, weights, self.kernel, bounds, factor)
        return factor * units

    def _units(self, X: Array, weights: Array) -> Any:
        means, variances, _ = column_spread(
            X, weights, each=self.per_feature, names=feature_names(self)
        )
        # Equal values have no spread. A part of the data borrows that of the whole; otherwise their
        # size is the only scale there is.
        if not self.per_feature:
            means, variances = np.abs(means).max(keepdims=True), variances.mean(keepdims=True)
        borrowed = getattr(self, "_whole_units", np.where(means == 0, 1, np.abs(means)))
        units = np.where(variances > 0, np.sqrt(variances), borrowed)
        return units if self.per_feature else float(units[0])

    def _for_parts_of(self, X: Any, sample_weight: Array | None) -> Self:
        whole, template = clone(self), clone(self)
        rows = whole._counted_rows(X, sample_weight)
        if isinstance(self.bandwidth, str):
            template._whole_units = whole._units(*rows)
        return template

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture:
        """Student's t, whose tails outlast those of every kernel."""
        spreads = [np.reshape(np.square(fit.bandwidth_), (1, -1)) for fit in fits]
        return broad_student(fits[0], X, sample_weight, "diag", spreads, scale, 1.0)


def _is(value: Any, word: str) -> bool:
    return isinstance(value, str) and value == word
