"""Canonical correlation analysis as a factor model."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from .._core import em, settings
from .._core.algebra import precision_root
from .._core.backend import kernels
from .._core.diagnosis import explain_not_finite, on_rows
from .._core.estimator import atomic, public
from .._core.holes import gaussian_scores
from .._core.inputs import feature_names, new_rows, weighted_mean
from .._core.randomness import sampling_seed
from .._core.types import Array, GaussianModel
from ._shared_factors import shared_factors
from ._views import TwoViews, check_pairs
from .cca import check_ridges

X_VIEW, Y_VIEW, BOTH = range(3)


@public
class ProbabilisticCCA(TwoViews):
    """x = μ_x + W_x z + noise and y = μ_y + W_y z + noise, where each view's noise has a full
    covariance. The maximum likelihood is in closed form (Bach and Jordan, 2005).

    NaN marks a missing value in either view. It is fitted by EM, and every method integrates it
    out.

    Parameters
    ----------
    n_components : int, default=2
        The number of shared factors.
    alpha : float or (float, float), default=0
        A ridge: the share of each column's variance that is added to it, in both views or in each.
    random_state : int, RandomState, Generator or None, default=None
        Draws the rows of `sample`.

    Attributes
    ----------
    correlations_ : ndarray of shape (n_components,)
        The canonical correlations under the model.
    x_mean_, y_mean_ : ndarray of shape (n_columns,)
        The means.
    x_loadings_, y_loadings_ : ndarray of shape (n_columns, n_components)
        W_x and W_y, which share each correlation equally.
    x_noise_covariance_, y_noise_covariance_ : ndarray of shape (n_columns, n_columns)
        The covariance of each view given the factors.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import ProbabilisticCCA
    >>> model = ProbabilisticCCA(1).fit([[-1], [-1], [1], [1]], [-3, -1, 1, 3])
    >>> [part.round(3).tolist() for part in model.predict([[2]], return_std=True)]
    [[4.0], [1.0]]
    """

    def __init__(
        self, n_components: int = 2, *, alpha: Any = 0.0, random_state: Any = None
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the parameters. A weight of w counts as w copies of its row."""
        ridges = check_ridges(self.alpha)
        settings.check_seed(self.random_state)
        views = x, y = self._training_views(X, y, sample_weight, allow_nan=True)
        p, q = len(x.mean), len(y.mean)
        self._check_size(n_features=p, n_targets=q)
        settings.check_memory(64.0 * (p + q) ** 2, "The covariances", "Use CCA, or fewer columns.")
        found, run = shared_factors(views, ridges, self.n_components)
        if run and not run.converged:
            em.warn("EM on the holes did not converge. Give more complete rows, or set alpha.")

        self.correlations_, (self.x_mean_, self.y_mean_) = found.correlations, found.means
        self._x_axes, self._y_axes = found.axes
        self.x_loadings_, self.y_loadings_ = loadings = found.loadings()
        self.x_noise_covariance_, self.y_noise_covariance_ = (
            covariance - W @ W.T for covariance, W in zip(found.covariances, loadings, strict=True)
        )
        self._x_root, self._y_root = map(precision_root, found.covariances)
        x_is_flat, y_is_flat = (
            rank < np.count_nonzero(view.variances) and not ridge
            for rank, view, ridge in zip(found.ranks, views, ridges, strict=True)
        )
        if self.correlations_[0] > 1 - 1e-7:
            em.warn(
                "A canonical correlation is 1 (too few rows for the columns, or a column that "
                "both views hold), so only a floor bounds the likelihood. Set alpha above 0."
            )
        elif x_is_flat or y_is_flat:
            em.warn(
                f"{'X' if x_is_flat else 'y'} has dependent columns, so only a floor bounds its "
                "density. Drop them, or set alpha above 0."
            )
        return self

    def transform(self, X: Any, y: Any = None) -> Array:
        """The mean of the factors given X; or given both views, or y alone if X is None."""
        if X is None and y is not None:
            Y = self._filled(self._new_y(y), Y_VIEW)
            return self._from_y(Y, self._y_axes * np.sqrt(self.correlations_))
        X = new_rows(self, X)
        if y is None:
            return self._from_x(self._filled(X, X_VIEW), self._x_axes * np.sqrt(self.correlations_))
        check_pairs(X, Y := self._new_y(y))
        if _has_holes(X, Y):
            X, Y = np.split(
                self._filled(self._joined(X, Y), BOTH).astype(X.dtype), [X.shape[1]], axis=1
            )
        u, v = self._from_x(X, self._x_axes), self._from_y(Y, self._y_axes)
        return ((u + v) * np.sqrt(self.correlations_) / (1 + self.correlations_)).astype(X.dtype)

    def predict(self, X: Any, *, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean of y given X; on request with each cell's deviation, or with the covariance, of
        which there is one for each row if X has holes.
        """
        X = new_rows(self, X)
        mean = self._from_x(self._filled(X, X_VIEW), self._gain(X_VIEW), self.y_mean_)
        mean = mean.ravel() if self._y_is_flat else mean
        return self._with_spread(mean, X, X_VIEW, return_std, return_cov)

    def predict_x(self, y: Any, *, return_std: bool = False, return_cov: bool = False) -> Any:
        """As `predict`, for X given y."""
        Y = self._new_y(y)
        mean = self._from_y(self._filled(Y, Y_VIEW), self._gain(Y_VIEW), self.x_mean_)
        return self._with_spread(mean, Y, Y_VIEW, return_std, return_cov)

    def log_likelihood_ratio(self, X: Any, y: Any) -> Array:
        """For each row, log p(x, y) − log p(x) − log p(y): the evidence that the two are a pair."""
        check_pairs(X := new_rows(self, X), Y := self._new_y(y))
        if _has_holes(X, Y):
            logs = (
                self._logs(self._joined(X, Y), BOTH) - self._logs(X, X_VIEW) - self._logs(Y, Y_VIEW)
            )
            return logs.astype(X.dtype, copy=False)
        # Given the variate u, its partner v is normal with mean ρ u and variance 1 − ρ².
        u, v, rho = self._from_x(X, self._x_axes), self._from_y(Y, self._y_axes), self.correlations_
        left = (1 - rho) * (1 + rho)
        residuals = np.square(v - rho * u) / left - np.square(v)
        return (-(residuals.sum(axis=1) + np.log(left).sum()) / 2).astype(X.dtype, copy=False)

    def score_samples(self, X: Any, y: Any = None) -> Array:
        """The log density of the values that each row has in both views; or in X, with no y."""
        logs = self._logs(rows := new_rows(self, X), X_VIEW)
        if y is not None:
            logs += self.log_likelihood_ratio(X, y) + self._logs(self._new_y(y), Y_VIEW)
        return logs.astype(rows.dtype, copy=False)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of `score_samples`."""
        return weighted_mean(self.score_samples(X, y), sample_weight)[0]

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """Independent pairs, as X and y. `random_state` replaces the estimator's own."""
        seed, p = sampling_seed(self, n_samples, random_state), len(self.x_mean_)
        mean, covariance = np.r_[self.x_mean_, self.y_mean_][None], self._covariance()
        rows = kernels.gaussian_sample("tied", np.ones(1), mean, covariance, seed, int(n_samples))[
            0
        ]
        return rows[:, :p], rows[:, p] if self._y_is_flat else rows[:, p:]

    @property
    def _x_mean(self) -> Array:
        return self.x_mean_

    @property
    def _y_mean(self) -> Array:
        return self.y_mean_

    @property
    def _n_features_out(self) -> int:
        return len(self.correlations_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _covariance(self) -> Array:
        loadings = np.r_[self.x_loadings_, self.y_loadings_]
        return loadings @ loadings.T + block_diag(
            self.x_noise_covariance_, self.y_noise_covariance_
        )

    def _gaussian(self, view: int) -> GaussianModel:
        if view == BOTH:
            mean, root = np.r_[self.x_mean_, self.y_mean_], precision_root(self._covariance())
        else:
            mean, root = [(self.x_mean_, self._x_root), (self.y_mean_, self._y_root)][view]
        return "full", np.ones(1), mean[None], root[None], None, None

    def _run(self, kernel: Callable[..., Array], rows: Array, view: int, *arguments: Any) -> Array:
        names, called = [(feature_names(self), "X"), (self._y_names, "y"), (None, "X or y")][view]
        wide = rows.astype(np.float64, copy=False)
        return on_rows(kernel, wide, *arguments, allow_nan=True, names=names, called=called)

    def _logs(self, rows: Array, view: int) -> Array:
        return self._run(
            gaussian_scores, rows, view, _has_holes(rows), self._gaussian(view), "log_densities"
        )

    def _filled(self, rows: Array, view: int) -> Array:
        """Means are linear in the rows, so each hole's own mean can stand in for it."""
        if not _has_holes(rows):
            return rows
        return self._run(kernels.gaussian_impute, rows, view, self._gaussian(view)).astype(
            rows.dtype
        )

    def _joined(self, X: Array, Y: Array) -> Array:
        for rows, names, called in [(X, feature_names(self), "X"), (Y, self._y_names, "y")]:
            explain_not_finite(rows, allow_nan=True, names=names, called=called)
        return np.hstack([X, Y])

    def _gain(self, given: int) -> Array:
        """The regression of the other view on this one."""
        axes, loadings = [(self._x_axes, self.y_loadings_), (self._y_axes, self.x_loadings_)][given]
        return (axes * np.sqrt(self.correlations_)) @ loadings.T

    def _with_spread(
        self, mean: Array, rows: Array, given: int, return_std: bool, return_cov: bool
    ) -> Any:
        if return_std and return_cov:
            raise ValueError("Ask for one of return_std and return_cov, not both.")
        if not (return_std or return_cov):
            return mean
        loadings, noise = [
            (self.y_loadings_, self.y_noise_covariance_),
            (self.x_loadings_, self.x_noise_covariance_),
        ][given]
        covariance = noise + (loadings * (1 - self.correlations_)) @ loadings.T
        if _has_holes(rows):
            # What is unknown of the holes passes through the regression.
            precision, gain = (
                kernels.factor_products(self._gaussian(given)[3][0]),
                self._gain(given),
            )
            patterns, which = np.unique(np.isnan(rows), axis=0, return_inverse=True)
            added = [
                gain[m].T @ np.linalg.solve(precision[np.ix_(m, m)], gain[m]) for m in patterns
            ]
            covariance, each = covariance + added, which.ravel()
        else:
            each = None
        if return_cov:
            return mean, (covariance if each is None else covariance[each]).astype(mean.dtype)
        deviations = np.sqrt(np.einsum("...jj->...j", covariance))
        deviations = np.tile(deviations, (len(rows), 1)) if each is None else deviations[each]
        return mean, deviations.reshape(mean.shape).astype(mean.dtype)


def _has_holes(*tables: Array) -> bool:
    return any(kernels.hole_patterns(table).any() for table in tables)
