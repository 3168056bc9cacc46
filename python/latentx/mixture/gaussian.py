"""The Gaussian mixture."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import DensityMixin
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import (
    check_enough_rows,
    check_weights,
    near_one,
    new_rows,
    total_weight,
    training_rows,
)
from .._core.progress import Progress
from .._core.randomness import RandomStream
from .._core.types import Array, GaussianModel
from . import _covariances
from ._gaussian_em import GaussianEM, Gaussians, describe_collapse


@public
class GaussianMixture(DensityMixin, Estimator):
    """A mixture of Gaussians fitted by EM: a drop-in for `sklearn.mixture.GaussianMixture`.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component; one matrix for all; a variance for each component and
        feature; or a variance for each component.
    tol : float, default=1e-3
        Stop when the mean log-likelihood changes by less than this.
    reg_covar : float or "auto", default="auto"
        Added to every variance. "auto" is 1e-6 × min(1, the feature's variance), where a constant
        feature counts as variance 1. With 0, a component that collapses is an error.
    max_iter : int, default=100
        The most iterations from one start.
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init_params : {"kmeans", "k-means++", "random", "random_from_data"}, default="kmeans"
        Start from a k-means fit, from its seeds, from random responsibilities or from random rows.
    weights_init, means_init, precisions_init : array or None, default=None
        Replace that part of the start. They have the shapes of the fitted attributes.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and the rows of `sample`.
    warm_start : bool, default=False
        Make each `fit` continue from the last.
    verbose : int, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        The iterations between updates of the log-likelihood that the bar shows.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The mixing weights.
    means_ : ndarray of shape (n_components, n_features)
        The means.
    covariances_, precisions_, precisions_cholesky_ : ndarray
        The covariances, their inverses, and the upper triangular U with U Uᵀ the precision. Their
        shape is (n_components, n_features, n_features) if full, (n_features, n_features) if tied,
        (n_components, n_features) if diagonal and (n_components,) if spherical.
    covariance_type_ : str
        The covariance type that was fitted.
    collapsed_ : ndarray of shape (n_components,)
        Whether only the floor holds up each component's covariance in some direction.
    converged_ : bool
        Whether the start that was kept met `tol`.
    n_iter_ : int
        The iterations of that start.
    lower_bound_ : float
        The mean log-likelihood of the training rows under the fitted parameters.
    history_ : ndarray of shape (n_iter_,)
        The mean log-likelihood after each iteration; the last is `lower_bound_`.
    lower_bounds_ : list of float
        The mean log-likelihood before each iteration.
    n_features_in_ : int
        The width of the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Its columns' names, if it was a frame with names that are strings.

    Examples
    --------
    >>> from latentx import GaussianMixture
    >>> mixture = GaussianMixture(2, random_state=0).fit([[0.0], [2.0], [20.0], [22.0]])
    >>> mixture.means_[mixture.predict([[3.0], [19.0]])].round(3).tolist()
    [[1.0], [21.0]]
    """

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: str = "full",
        tol: float = 1e-3,
        reg_covar: float | str = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Estimate the parameters. A weight of w counts as w copies of its row; `y` is ignored."""
        self._check_settings()
        X = training_rows(self, X)
        check_enough_rows(X, "n_components", self.n_components)
        if len(X) == 1:
            raise ValueError("X has 1 sample, but a variance needs at least 2 rows.")
        weights = near_one(check_weights(sample_weight, len(X)))
        shape = _covariances.covariances_shape(self.covariance_type, self.n_components, X.shape[1])
        settings.check_memory(
            64.0 * math.prod(map(float, shape)),
            f"Fitting covariances of shape {shape}",
            "Use covariance_type='diag', or fewer components or columns.",
        )
        given = self._given_start(X.shape[1], shape)
        problem = GaussianEM(
            X, weights, self.n_components, self.covariance_type, self.reg_covar, self.tol
        )
        with RandomStream(self.random_state) as stream:
            run = self._best_run(problem, given, stream)
        self._store(problem, run)
        return self

    def fit_predict(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Array:
        """Fit, and return each row's most probable component."""
        return self.fit(X, sample_weight=sample_weight).predict(X)

    def predict(self, X: Any) -> Array:
        """Each row's most probable component."""
        return on_rows(kernels.gaussian_labels, new_rows(self, X), self._model())

    def predict_proba(self, X: Any) -> Array:
        """The responsibilities p(component | row), of shape (n_samples, n_components)."""
        return on_rows(kernels.gaussian_responsibilities, new_rows(self, X), self._model())

    def score_samples(self, X: Any) -> Array:
        """Each row's log density."""
        return on_rows(kernels.gaussian_log_densities, new_rows(self, X), self._model())

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of the rows' log densities."""
        return self._mean_log_likelihood(X, sample_weight)[0]

    def aic(self, X: Any, *, sample_weight: Any = None) -> float:
        """Akaike's criterion, −2 log-likelihood + 2 × free parameters. Lower is better."""
        mean, n = self._mean_log_likelihood(X, sample_weight)
        return -2 * n * mean + 2 * self._n_parameters()

    def bic(self, X: Any, *, sample_weight: Any = None) -> float:
        """The Bayesian criterion, −2 log-likelihood + log(n) × free parameters. Lower is better."""
        mean, n = self._mean_log_likelihood(X, sample_weight)
        return -2 * n * mean + math.log(n) * self._n_parameters()

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """Independent rows in float64, and the component of each.

        `random_state` replaces the estimator's own for this call.
        """
        check_is_fitted(self)
        settings.check_count("n_samples", n_samples, 1)
        n_bytes = 8.0 * n_samples * (np.shape(self.means_)[-1] + 1)
        settings.check_memory(n_bytes, f"{n_samples} rows", "Draw fewer at a time.")
        with RandomStream(self.random_state if random_state is None else random_state) as stream:
            seed = int(stream.random_sample() * 2**53)
        return kernels.gaussian_sample(
            self._fitted_type(), self.weights_, self.means_, self.covariances_, seed, int(n_samples)
        )

    def _fitted_type(self) -> str:
        # Users of scikit-learn also build mixtures by setting its attributes, with no fit.
        return getattr(self, "covariance_type_", self.covariance_type)

    def _model(self) -> GaussianModel:
        return self._fitted_type(), self.weights_, self.means_, self.precisions_cholesky_

    def _mean_log_likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        """With the total weight, which stands for the number of rows."""
        X = new_rows(self, X)
        weights = check_weights(sample_weight, len(X))
        scaled = near_one(weights)
        total = on_rows(kernels.gaussian_log_likelihood, X, scaled, self._model())
        return total / total_weight(scaled, len(X)), total_weight(weights, len(X))

    def _n_parameters(self) -> int:
        n_components, n_features = np.shape(self.means_)
        spreads = _covariances.n_covariance_parameters(
            self._fitted_type(), n_components, n_features
        )
        return n_components - 1 + n_components * n_features + spreads

    def _check_settings(self) -> None:
        settings.check_count("n_components", self.n_components, 1)
        settings.check_choice(
            "covariance_type", self.covariance_type, *_covariances.COVARIANCE_TYPES
        )
        settings.check_amount("tol", self.tol)
        settings.check_amount("reg_covar", self.reg_covar, "auto")
        settings.check_count("max_iter", self.max_iter, 0)
        settings.check_count("n_init", self.n_init, 1)
        settings.check_choice(
            "init_params", self.init_params, "kmeans", "k-means++", "random", "random_from_data"
        )
        settings.check_flag("warm_start", self.warm_start)
        settings.check_verbose(self.verbose)
        settings.check_count("verbose_interval", self.verbose_interval, 1)

    def _given_start(self, n_features: int, shape: tuple[int, ...]) -> dict[str, Any]:
        """The fields of `Gaussians` that the caller has supplied."""
        given: dict[str, Any] = {}
        if self.weights_init is not None:
            weights = settings.check_numbers(
                "weights_init", self.weights_init, (self.n_components,)
            )
            if weights.min() < 0 or abs(weights.sum() - 1) > 1e-6:
                raise ValueError(
                    "weights_init must not be negative and must sum to 1, but the least is "
                    f"{weights.min():g} and the sum is {weights.sum():g}."
                )
            given["weights"] = weights
        if self.means_init is not None:
            given["means"] = settings.check_numbers(
                "means_init", self.means_init, (self.n_components, n_features)
            )
        if self.precisions_init is not None:
            precisions = settings.check_numbers("precisions_init", self.precisions_init, shape)
            factors = _covariances.factors_of_precisions(self.covariance_type, precisions)
            given.update(precisions_cholesky=factors, covariances=None, collapsed=None)
        return given

    def _best_run(
        self,
        problem: GaussianEM,
        given: dict[str, Any],
        stream: np.random.RandomState,
    ) -> em.Run[Gaussians]:
        def starts(method: str) -> Iterator[Gaussians]:
            if len(given) == len(Gaussians._fields):
                yield Gaussians(**given)
                return
            for _ in range(self.n_init):
                start = problem.start(method, stream)
                yield problem.require_spread(start._replace(**given) if given else start)

        progress = Progress("log-likelihood", self.verbose_interval) if self.verbose else None
        if self.warm_start and hasattr(self, "converged_"):
            # lower_bound_ would show no change at all, being that of these very parameters.
            previous = (getattr(self, "lower_bounds_", None) or [-math.inf])[-1]
            run = em.best_run(problem, [self._last_fit()], self.max_iter, progress, previous)
        else:
            run = em.best_run(problem, starts(self.init_params), self.max_iter, progress)

        # EM all but stops where two components coincide. k-means never starts them so.
        may_be_symmetric = self.init_params != "kmeans" and self.means_init is None
        if may_be_symmetric and run.converged and problem.has_twins(run.parameters):
            apart = em.best_run(problem, starts("kmeans"), self.max_iter, progress)
            if apart.objectives[-1] > run.objectives[-1] + self.tol:
                return apart
        return run

    def _last_fit(self) -> Gaussians:
        same_size = np.shape(self.means_) == (self.n_components, self.n_features_in_)
        if not same_size or self._fitted_type() != self.covariance_type:
            raise ValueError(
                "warm_start=True needs the n_components, the covariance_type and the number of "
                f"features of the last fit, which has {self._fitted_type()!r} covariances and "
                f"means of shape {np.shape(self.means_)}. Set warm_start=False to start afresh."
            )
        return Gaussians(self.weights_, self.means_, self.covariances_, self.precisions_cholesky_)

    def _store(self, problem: GaussianEM, run: em.Run[Gaussians]) -> None:
        fitted, dtype, covariance_type = run.parameters, problem.X.dtype, self.covariance_type
        self.lower_bound_ = problem.objective(fitted)
        self.lower_bounds_ = run.objectives
        covariances = fitted.covariances
        if covariances is None:
            covariances = _covariances.covariances_of(covariance_type, fitted.precisions_cholesky)
        self.covariance_type_ = covariance_type
        self.weights_ = np.asarray(fitted.weights, dtype)
        self.means_ = np.asarray(fitted.means, dtype)
        self.covariances_ = np.asarray(covariances, dtype)
        self.precisions_cholesky_ = np.asarray(fitted.precisions_cholesky, dtype)
        self.precisions_ = _covariances.precisions_of(covariance_type, self.precisions_cholesky_)
        self.collapsed_ = np.zeros(self.n_components, dtype=bool)
        em.report(self, run, [*run.objectives, self.lower_bound_][1:])
        if fitted.collapsed is not None and np.count_nonzero(fitted.collapsed):
            self.collapsed_ |= fitted.collapsed
            em.warn(
                f"{describe_collapse(covariance_type, fitted.collapsed)}, so only the variance "
                "floor bounds the likelihood. See collapsed_; use fewer components or columns."
            )
