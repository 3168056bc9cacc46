"""The Gaussian mixture."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._core import em, settings
from .._core.estimator import public
from .._core.inputs import new_rows
from .._core.types import Array, GaussianModel, Moments
from . import _covariances
from ._background import broad_gaussian
from ._base import Mixture
from ._gaussian_base import GaussianComponents
from ._gaussian_em import HELD, GaussianEM
from ._gaussian_rows import GaussianRows
from ._gaussian_starts import has_twins
from ._gaussian_update import (
    CovariancePrior,
    Gaussians,
    GaussianUpdate,
    report_collapse,
    require_spread,
)
from ._held import Held


@public
class GaussianMixture(GaussianComponents):
    """A mixture of Gaussians fitted by EM: a drop-in for `sklearn.mixture.GaussianMixture`.

    NaN marks a missing value, which every method integrates out.

    Parameters
    ----------
    n_components : int, default=1
        The number of Gaussians.
    covariance_type : {"full", "tied", "diag", "spherical"}, default="full"
        A matrix for each component; one matrix for all; a variance for each component and
        feature; or a variance for each component.
    tol : float, default=1e-3
        Stop when the objective changes by less than this.
    reg_covar : float, array of shape (n_features,) or "auto", default="auto"
        Added to every variance. "auto" is 1e-6 × min(1, the feature's variance), where a constant
        feature counts as variance 1. With 0, a component that collapses is an error.
    max_iter : int, default=100
        The most iterations from one start.
    n_init : int, default=1
        The number of starts, of which the best is kept.
    init_params : str, default="kmeans"
        Start from a k-means fit ("kmeans"), from its seeds ("k-means++"), from random
        responsibilities ("random") or rows ("random_from_data"), from seeds with the diagonal
        covariance of all the data ("broad"), or from one component split in turn ("split").
    weights_init, means_init, precisions_init : array or None, default=None
        Replace that part of the start. They have the shapes of the fitted attributes.
    fixed : str, list of str, dict or None, default=None
        Of "weights", "means" and "covariances", those to hold at their `*_init` values, or at the
        last fit's with `warm_start`. A dict, such as {"means": [0]}, gives the components to hold.
    min_eigenvalue : float, default=0
        The least variance of any component in any direction, before `reg_covar` is added.
    covariance_prior : None, "auto", float or array, default=None
        The mode of a Wishart or Gamma prior on each precision, given as one covariance or as a
        multiple of the identity. "auto" is the features' variances / n_components^(2 / n_features).
    prior_strength : float, default=1
        How many rows that prior counts for.
    accelerate : bool, default=False
        Extrapolate by SQUAREM, where that does not lower the objective.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and the rows of `sample`.
    warm_start : bool, default=False
        Make each `fit` continue from the last.
    verbose : int, default=0
        Show a progress bar.
    verbose_interval : int, default=10
        The iterations between updates of the objective that the bar shows.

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
        The mean log-likelihood of the training rows under the fitted parameters. A labelled row
        counts with its label, as log p(x, label).
    history_ : ndarray of shape (n_iter_,)
        The objective after each iteration: the mean log-likelihood, plus the log prior for each
        row if there is one. With no prior, the last is `lower_bound_`.
    lower_bounds_ : list of float
        The objective before each iteration.
    n_parameters_ : int
        The number of free parameters.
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
        reg_covar: Any = "auto",
        max_iter: int = 100,
        n_init: int = 1,
        init_params: str = "kmeans",
        weights_init: Any = None,
        means_init: Any = None,
        precisions_init: Any = None,
        fixed: Any = None,
        min_eigenvalue: float = 0.0,
        covariance_prior: Any = None,
        prior_strength: float = 1.0,
        accelerate: bool = False,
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
        self.fixed = fixed
        self.min_eigenvalue = min_eigenvalue
        self.covariance_prior = covariance_prior
        self.prior_strength = prior_strength
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    @classmethod
    def from_parameters(
        cls, weights: Any, means: Any, covariances: Any, *, feature_names: Any = None, **params: Any
    ) -> Self:
        """A mixture that is ready to use, from arrays in the shapes of the fitted attributes.

        `params`, such as `covariance_type`, go to the constructor. `fit` starts from these values.
        """
        means = settings.check_numbers("means", means, (None, None))
        weights = settings.check_shares("weights", weights, means.shape[:1])
        self = cls(len(means), weights_init=weights.copy(), means_init=means.copy(), **params)
        self._check_settings()
        shape = _covariances.covariances_shape(self.covariance_type, *means.shape)
        covariances = settings.check_numbers("covariances", covariances, shape)
        factors = _covariances.factors_of_covariances(
            self.covariance_type, covariances, "covariances"
        )
        self._name_features(means.shape[1], feature_names)
        self._store_components([weights, means, covariances, factors], means.dtype)
        self.precisions_init = self.precisions_.copy()
        self._count_free(Held(self.fixed, HELD, len(means)))
        return self

    def _density(self) -> GaussianModel:
        return (
            self._fitted_type(),
            self.weights_,
            self.means_,
            self.precisions_cholesky_,
            None,
            None,
        )

    def _objective_name(self) -> str:
        return "log-likelihood" if self.covariance_prior is None else "log posterior"

    def _for_comparison(self, n_rows: float) -> Self:
        # The default `tol` is for each row, and stops many units of BIC short of the maximum.
        tol, n_init = (1e-6, 5) if n_rows <= 10_000 else (1e-5, 1)
        if self.tol <= tol:
            return clone(self)
        more = {"max_iter": max(self.max_iter, 1000), "n_init": max(self.n_init, n_init)}
        return clone(self).set_params(tol=tol, accelerate=True, **more)

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_amount("min_eigenvalue", self.min_eigenvalue)
        settings.check_positive("prior_strength", self.prior_strength)

    def _fit(self, rows: GaussianRows, stream: np.random.RandomState) -> None:
        kind, (dtype, n_features) = rows.covariance_type, (rows.X.dtype, rows.X.shape[1])
        given, held = self._given_start(n_features), Held(self.fixed, HELD, self.n_components)
        held.require(HELD if self._continues() else given)
        if kind == "tied":
            held.require_whole("covariances")
        step = GaussianUpdate(
            kind, rows.floors, dtype, held, self.min_eigenvalue, self._prior(rows.units)
        )
        problem = GaussianEM(rows, step, self.tol)

        def starts(method: str) -> Iterator[Gaussians]:
            if len(given) == len(Gaussians._fields):
                yield Gaussians(**given)
                return
            starter = GaussianEM(rows.for_starts(self.n_components, stream), step, self.tol)
            for _ in range(1 if method == "split" else self.n_init):
                start = starter.start(self.n_components, method, stream)
                yield require_spread(kind, rows.floors, start._replace(**given) if given else start)

        def has_free_twins(fit: Gaussians) -> bool:
            if "means" in given or (held.masks and self._continues()):
                return False
            return has_twins(
                fit.means, _covariances.variances_of(kind, fit.covariances, fit.means.shape)
            )

        run = self._best_run(problem, starts, self._last_fit, has_free_twins)
        fitted = run.parameters
        self.lower_bound_ = rows.log_likelihood(problem.model(fitted)) / rows.total
        self.lower_bounds_ = run.objectives
        self._store_components(fitted[:4], dtype)
        self._count_free(held)
        objective = self.lower_bound_ + problem.log_prior(fitted) / rows.total
        em.report(self, run, [*run.objectives, objective][1:])
        self.collapsed_ = report_collapse(kind, fitted)

    def _last_fit(self) -> Gaussians:
        arrays = self.weights_, self.means_, self.covariances_, self.precisions_cholesky_
        return Gaussians(*map(np.asarray, arrays))

    def _step(self, moments: Moments, floors: Array) -> None:
        kind, dtype, held = (
            self.covariance_type,
            self.means_.dtype,
            Held(self.fixed, HELD, self.n_components),
        )
        prior = self.covariance_prior is not None and self._prior(
            np.sqrt(_covariances.overall_variances(kind, moments) + floors)
        )
        step = GaussianUpdate(kind, floors, dtype, held, self.min_eigenvalue, prior or None)
        fitted = require_spread(kind, floors, step(self._last_fit(), moments))
        self._store_components(fitted[:4], dtype)
        self.collapsed_ = np.zeros(self.n_components, bool) | np.asarray(fitted.collapsed)

    def _given_start(self, n_features: int) -> dict[str, Any]:
        """The fields of `Gaussians` that the caller has supplied."""
        given: dict[str, Any] = {}
        kind, k = self.covariance_type, self.n_components
        if self.weights_init is not None:
            given["weights"] = settings.check_shares("weights_init", self.weights_init, (k,))
        if self.means_init is not None:
            given["means"] = settings.check_numbers("means_init", self.means_init, (k, n_features))
        if self.precisions_init is not None:
            shape = _covariances.covariances_shape(kind, k, n_features)
            precisions = settings.check_numbers("precisions_init", self.precisions_init, shape)
            factors = _covariances.factors_of_precisions(kind, precisions, "precisions_init")
            covariances = _covariances.inverses_of(kind, precisions)
            given.update(covariances=covariances, precisions_cholesky=factors, collapsed=None)
        return given

    def _prior(self, units: Array) -> CovariancePrior | None:
        kind, d, mode = self.covariance_type, len(units), self.covariance_prior
        if mode is None:
            return None
        if isinstance(mode, str) or not np.iterable(mode):
            settings.check_positive("covariance_prior", mode, "auto")
            automatic = np.square(units) / self.n_components ** (2 / d)
            variances = automatic if isinstance(mode, str) else np.full(d, float(mode))
            mode = _covariances.from_variances(kind, variances)
        mode, log_determinant = _covariances.check_one("covariance_prior", kind, mode, d)
        return CovariancePrior(kind, mode, self.prior_strength, log_determinant)

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture:
        rows, spreads = new_rows(fits[0], X), [fit.covariances_ for fit in fits]
        kind, means, covariances = broad_gaussian(
            rows, sample_weight, self.covariance_type, spreads, scale
        )
        names = getattr(fits[0], "feature_names_in_", None)
        return self.from_parameters(
            [1.0], means, covariances, covariance_type=kind, feature_names=names
        )
