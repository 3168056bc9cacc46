"""Canonical correlation analysis as a factor model."""

from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.algebra import inverse_or_zero, positive_peaks
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.estimator import atomic, public
from .._core.inputs import feature_names, new_rows, weighted_mean
from .._core.low_rank import LEAST_NOISE
from .._core.randomness import sampling_seed
from .._core.types import Array, Names
from ._factor_fit import noise_floors
from ._roots import basis_of, canonical_pairs, standardised_roots
from ._rows import Rows
from ._views import TwoViews, check_pairs
from .cca import check_ridges


@public
class ProbabilisticCCA(TwoViews):
    """x = μ_x + W_x z + noise and y = μ_y + W_y z + noise, where each view's noise has a full
    covariance. The maximum likelihood is in closed form (Bach and Jordan, 2005).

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
        x, y = self._training_views(X, y, sample_weight)
        p, q, k = len(x.mean), len(y.mean), self.n_components
        self._check_size(n_features=p, n_targets=q)
        settings.check_memory(64.0 * (p + q) ** 2, "The covariances", "Use CCA, or fewer columns.")
        roots = standardised_roots(x, y)
        bases = [basis_of(root, view.rounding()) for root, view in zip(roots, (x, y), strict=True)]
        values, directions = canonical_pairs(bases, [r + LEAST_NOISE for r in ridges], k)
        x_covariance, x_root = _factorised(x, roots[0], ridges[0])
        y_covariance, y_root = _factorised(y, roots[1], ridges[1])

        # Factors past the views' ranks explain nothing.
        spare = 0, k - len(values)
        self.correlations_ = np.pad(values, spare)
        x_axes, y_axes = (
            np.pad(
                basis.right.T @ found * inverse_or_zero(view.deviations)[:, None], [(0, 0), spare]
            )
            for basis, found, view in zip(bases, directions, (x, y), strict=True)
        )
        signs = positive_peaks(x_axes.T * x.deviations)
        self._x_axes, self._y_axes = x_axes * signs, y_axes * signs
        self._x_root, self._y_root = x_root, y_root
        self.x_mean_, self.y_mean_ = x.mean, y.mean
        self.x_loadings_ = x_covariance @ self._x_axes * np.sqrt(self.correlations_)
        self.y_loadings_ = y_covariance @ self._y_axes * np.sqrt(self.correlations_)
        self.x_noise_covariance_ = x_covariance - self.x_loadings_ @ self.x_loadings_.T
        self.y_noise_covariance_ = y_covariance - self.y_loadings_ @ self.y_loadings_.T
        x_is_flat, y_is_flat = (
            len(basis.lengths) < np.count_nonzero(view.variances) and not ridge
            for basis, view, ridge in zip(bases, (x, y), ridges, strict=True)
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
            return self._from_y(self._new_y(y), self._y_axes * np.sqrt(self.correlations_))
        X = new_rows(self, X)
        if y is None:
            return self._from_x(X, self._x_axes * np.sqrt(self.correlations_))
        u, v = self._variates(X, self._new_y(y))
        return ((u + v) * np.sqrt(self.correlations_) / (1 + self.correlations_)).astype(X.dtype)

    def predict(self, X: Any, *, return_std: bool = False, return_cov: bool = False) -> Any:
        """The mean of y given X; on request with each cell's deviation, or the one covariance."""
        X = new_rows(self, X)
        mean = self._from_x(X, self._regression(self._x_axes, self.y_loadings_), self.y_mean_)
        mean = mean.ravel() if self._y_is_flat else mean
        spread = self.y_loadings_, self.y_noise_covariance_
        return self._with_spread(mean, *spread, return_std, return_cov)

    def predict_x(self, y: Any, *, return_std: bool = False, return_cov: bool = False) -> Any:
        """As `predict`, for X given y."""
        Y = self._new_y(y)
        mean = self._from_y(Y, self._regression(self._y_axes, self.x_loadings_), self.x_mean_)
        spread = self.x_loadings_, self.x_noise_covariance_
        return self._with_spread(mean, *spread, return_std, return_cov)

    def log_likelihood_ratio(self, X: Any, y: Any) -> Array:
        """For each row, log p(x, y) − log p(x) − log p(y): the evidence that the two are a pair."""
        X = new_rows(self, X)
        return self._ratios(X, self._new_y(y)).astype(X.dtype, copy=False)

    def score_samples(self, X: Any, y: Any = None) -> Array:
        """Each row's log p(x, y); or log p(x), with no y."""
        X = new_rows(self, X)
        logs = _log_densities(X, self.x_mean_, self._x_root, feature_names(self), "X")
        if y is not None:
            Y = self._new_y(y)
            logs += self._ratios(X, Y)
            logs += _log_densities(Y, self.y_mean_, self._y_root, self._y_names, "y")
        return logs.astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of `score_samples`."""
        return weighted_mean(self.score_samples(X, y), sample_weight)[0]

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """Independent pairs, as X and y. `random_state` replaces the estimator's own."""
        seed, p = sampling_seed(self, n_samples, random_state), len(self.x_mean_)
        loadings = np.r_[self.x_loadings_, self.y_loadings_]
        covariance = loadings @ loadings.T
        covariance[:p, :p] += self.x_noise_covariance_
        covariance[p:, p:] += self.y_noise_covariance_
        mean = np.r_[self.x_mean_, self.y_mean_][None]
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

    def _regression(self, axes: Array, loadings: Array) -> Array:
        return (axes * np.sqrt(self.correlations_)) @ loadings.T

    def _with_spread(
        self, mean: Array, loadings: Array, noise: Array, return_std: bool, return_cov: bool
    ) -> Any:
        if return_std and return_cov:
            raise ValueError("Ask for one of return_std and return_cov, not both.")
        if not (return_std or return_cov):
            return mean
        covariance = (noise + (loadings * (1 - self.correlations_)) @ loadings.T).astype(mean.dtype)
        if return_cov:
            return mean, covariance
        return mean, np.broadcast_to(np.sqrt(covariance.diagonal()), mean.shape).copy()

    def _variates(self, X: Array, Y: Array) -> tuple[Array, Array]:
        """The canonical variates, which have variance 1."""
        check_pairs(X, Y)
        return self._from_x(X, self._x_axes), self._from_y(Y, self._y_axes)

    def _ratios(self, X: Array, Y: Array) -> Array:
        """Given u, v is normal with mean ρ u and variance 1 − ρ²."""
        (u, v), rho = self._variates(X, Y), self.correlations_
        left = (1 - rho) * (1 + rho)
        residuals = np.square(v - rho * u) / left - np.square(v)
        return -(residuals.sum(axis=1) + np.log(left).sum()) / 2


def _factorised(view: Rows, root: Array, ridge: float) -> tuple[Array, Array]:
    """The covariance, with its ridge and its floor; and the U with U Uᵀ its inverse."""
    floors = noise_floors(view.mean, view.variances, view.X.dtype) + ridge * view.variances
    covariance = kernels.scatter([root * view.deviations], [None], None)
    (raised,), (factor,), _ = kernels.gaussian_factorize(
        "full", view.mean[None], covariance[None], floors, covariance.dtype
    )
    return raised, factor


def _log_densities(X: Array, mean: Array, root: Array, names: Names, called: str) -> Array:
    model = "full", np.ones(1), mean[None], root[None], None, None
    rows = X.astype(np.float64, copy=False)
    return on_rows(
        kernels.gaussian_scores, rows, False, model, "log_densities", names=names, called=called
    )
