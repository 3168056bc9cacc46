"""The Bayesian Gaussian mixture."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.backend import kernels
from .._core.estimator import Estimator, public
from .._core.inputs import feature_names, new_rows
from .._core.types import Array, GaussianModel, Moments
from . import _covariances
from ._background import broad_gaussian
from ._base import Mixture
from ._gaussian_base import GaussianComponents
from ._gaussian_em import HELD, free_moments
from ._gaussian_rows import GaussianRows
from ._gaussian_starts import has_twins
from ._held import Held
from ._variational import (
    Posterior,
    Prior,
    VariationalEM,
    VariationalUpdate,
    assignment_model,
    mean_weights,
    predictive_model,
)

_PRIOR_TYPES = ("dirichlet_process", "dirichlet_distribution")


@public
class BayesianGaussianMixture(GaussianComponents):
    """A variational mixture of Gaussians: a drop-in for scikit-learn's class of this name.

    Components that the data does not need get weights near 0. `score_samples` and `impute` use the
    predictive density, a mixture of Student's t. `sample`, `marginal` and `conditional` use the
    Gaussians that `weights_`, `means_` and `covariances_` describe.

    Parameters
    ----------
    n_components : int, default=1
        The most Gaussians.
    tol : float, default=1e-3
        Stop when the bound, a total over the rows, changes by less than this.
    weight_concentration_prior_type : {"dirichlet_process", "dirichlet_distribution"}
        Stick-breaking weights, which are the default, or one finite Dirichlet.
    weight_concentration_prior : float or None, default=None
        A higher value favours more components. None is 1 / n_components.
    mean_precision_prior : float or None, default=None
        How many rows `mean_prior` counts for. None is 1.
    mean_prior : array of shape (n_features,) or None, default=None
        None is the mean of X.
    degrees_of_freedom_prior : float or None, default=None
        Of the Wishart prior; above n_features − 1. None is n_features.
    covariance_prior : array, float or None, default=None
        The Wishart's inverse scale, in the shape of one covariance. None is the covariance of X.
    fixed : str, list of str, dict or None, default=None
        Of "weights", "means" and "covariances", those whose posterior a warm start leaves as it
        is. A dict gives the components to hold, but the weights are held all or none.
    covariance_type, reg_covar, max_iter, n_init, init_params, accelerate
        As for `GaussianMixture`.
    random_state, warm_start, verbose, verbose_interval
        As for `GaussianMixture`.

    Attributes
    ----------
    weights_, means_, covariances_, precisions_, precisions_cholesky_ : ndarray
        The expected weights, means and precisions, shaped as in `GaussianMixture`.
    weight_concentration_ : ndarray of shape (n_components,), or a pair of them
        The Dirichlet's parameters, or those of each stick's Beta.
    mean_precision_, degrees_of_freedom_ : ndarray of shape (n_components,)
        The rest of the normal-Wishart posterior. A tied covariance has one degrees_of_freedom_.
    weight_concentration_prior_, mean_precision_prior_, mean_prior_ : float or ndarray
        The priors that were used, with degrees_of_freedom_prior_ and covariance_prior_.
    lower_bound_ : float
        The lower bound on the log evidence, with all its constants, of the fitted posterior.
    history_, lower_bounds_ : ndarray of shape (n_iter_,), and the same as a list
        The bound after each iteration's update.
    converged_, n_iter_, covariance_type_, n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import BayesianGaussianMixture
    >>> X = np.random.default_rng(0).normal(size=(400, 2)) + np.repeat([[0], [9]], 200, axis=0)
    >>> mixture = BayesianGaussianMixture(n_components=6, max_iter=500, random_state=0).fit(X)
    >>> int((mixture.weights_ > 0.05).sum())
    2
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
        weight_concentration_prior_type: str = "dirichlet_process",
        weight_concentration_prior: float | None = None,
        mean_precision_prior: float | None = None,
        mean_prior: Any = None,
        degrees_of_freedom_prior: float | None = None,
        covariance_prior: Any = None,
        fixed: Any = None,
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
        self.weight_concentration_prior_type = weight_concentration_prior_type
        self.weight_concentration_prior = weight_concentration_prior
        self.mean_precision_prior = mean_precision_prior
        self.mean_prior = mean_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.covariance_prior = covariance_prior
        self.fixed = fixed
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    @classmethod
    def from_parameters(
        cls,
        weight_concentration: Any,
        means: Any,
        covariances: Any,
        *,
        mean_precision: Any,
        degrees_of_freedom: Any,
        feature_names: Any = None,
        **params: Any,
    ) -> Self:
        """A mixture with this posterior, given in the shapes of the fitted attributes.

        `params` go to the constructor. With `warm_start=True`, `fit` continues from here.
        """
        means = settings.check_numbers("means", means, (None, None))
        (k, d), has_sticks = means.shape, np.ndim(weight_concentration) == 2
        prior_type = _PRIOR_TYPES[0 if has_sticks else 1]
        self = cls(k, **{"weight_concentration_prior_type": prior_type, **params})
        self._check_settings()
        kind = self.covariance_type
        shape = _covariances.covariances_shape(kind, k, d)
        covariances = settings.check_numbers("covariances", covariances, shape)
        alpha = settings.check_above(
            "weight_concentration", weight_concentration, (2, k) if has_sticks else (k,)
        )
        q = Posterior(
            alpha.T if has_sticks else alpha[None],
            settings.check_above("mean_precision", mean_precision, (k,)),
            means,
            settings.check_above(
                "degrees_of_freedom", degrees_of_freedom, () if kind == "tied" else (k,), d - 1
            ),
            covariances,
            _covariances.factors_of_covariances(kind, covariances, "covariances"),
        )
        self._name_features(d, feature_names)
        self._store(q, has_sticks, np.dtype(np.float64))
        return self

    def _fit(self, rows: GaussianRows, stream: np.random.RandomState) -> None:
        held, prior = Held(self.fixed, HELD, self.n_components), self._prior(rows)
        held.require_whole("weights")
        if rows.covariance_type == "tied":
            held.require_whole("covariances")
        if not self._continues():
            held.require((), "Use from_parameters, or an earlier fit,")
        elif self._has_sticks() != prior.has_sticks:
            raise ValueError("warm_start=True needs the last weight_concentration_prior_type.")
        problem = VariationalEM(rows, prior, held, self.tol)

        def starts(method: str) -> Iterator[Posterior]:
            part = rows.for_starts(self.n_components, stream)
            for _ in range(self.n_init):
                yield problem.posterior(free_moments(part, self.n_components, method, stream))

        def twins_in_use(q: Posterior) -> bool:
            used = q.mean_precision - prior.mean_precision > 0.01 * rows.total / len(q.means)
            variances = _covariances.variances_of(
                rows.covariance_type, q.covariances, q.means.shape
            )
            return not held.masks and has_twins(q.means[used], variances[used])

        run = self._best_run(problem, starts, self._posterior, twins_in_use)
        self.lower_bound_, self.lower_bounds_ = problem.bound(run.parameters), run.objectives
        self._store(run.parameters, prior.has_sticks, rows.X.dtype)
        self._count_free(held)
        self.weight_concentration_prior_ = prior.concentration
        self.mean_precision_prior_, self.mean_prior_ = prior.mean_precision, prior.mean
        self.degrees_of_freedom_prior_, self.covariance_prior_ = prior.degrees, prior.scale[()]
        em.report(self, run, run.objectives)

    def _step(self, moments: Moments, floors: Array) -> None:
        if not hasattr(self, "mean_prior_"):
            raise ValueError(
                "partial_fit needs the priors of a fit. Call fit with warm_start=True first."
            )
        kind, dtype, has_sticks = self.covariance_type, self.means_.dtype, self._has_sticks()
        numbers = self.weight_concentration_prior_, self.mean_precision_prior_, self.mean_prior_
        scale = _covariances.check_one(
            "covariance_prior_", kind, self.covariance_prior_, len(floors)
        )
        prior = Prior(has_sticks, *numbers, self.degrees_of_freedom_prior_, *scale)
        step = VariationalUpdate(
            kind, floors, dtype, prior, Held(self.fixed, HELD, self.n_components)
        )
        self._store(step.posterior(moments, self._posterior()), has_sticks, dtype)

    def _prior(self, rows: GaussianRows) -> Prior:
        kind, d = rows.covariance_type, rows.X.shape[1]

        def given(name: str, default: float, least: float = 0) -> float:
            value = getattr(self, name)
            return default if value is None else float(settings.check_above(name, value, (), least))

        scale = (
            self._default_scale(rows) if self.covariance_prior is None else self.covariance_prior
        )
        scale, log_determinant = _covariances.check_one("covariance_prior", kind, scale, d)
        mean = rows.center if self.mean_prior is None else self.mean_prior
        return Prior(
            self.weight_concentration_prior_type == "dirichlet_process",
            given("weight_concentration_prior", 1 / self.n_components),
            given("mean_precision_prior", 1.0),
            settings.check_numbers("mean_prior", mean, (d,)),
            given("degrees_of_freedom_prior", float(d), d - 1),
            scale,
            log_determinant,
        )

    def _default_scale(self, rows: GaussianRows) -> Array:
        """The unbiased covariance of X, floored only if it is singular."""
        kind = "tied" if _covariances.has_matrices(rows.covariance_type) else rows.covariance_type
        spread = rows.pooled(kind)[2] * (rows.total / max(rows.total - 1, rows.total / 2))
        floors, center = rows.with_a_floor().floors, rows.center[None]
        floored, _, singular = kernels.gaussian_factorize(
            kind, center, spread, floors, np.dtype(np.float64)
        )
        scale = floored if singular.any() else spread
        return scale if kind == "tied" else scale[0]

    def _objective_name(self) -> str:
        return "lower bound"

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_choice(
            "weight_concentration_prior_type", self.weight_concentration_prior_type, *_PRIOR_TYPES
        )

    def _store(self, q: Posterior, has_sticks: bool, dtype: np.dtype[Any]) -> None:
        weights = mean_weights(q.concentration, has_sticks)
        self._store_components([weights, q.means, q.covariances, q.precisions_cholesky], dtype)
        self.weight_concentration_ = (
            tuple(q.concentration.T.copy()) if has_sticks else q.concentration[0]
        )
        self.mean_precision_, self.degrees_of_freedom_ = q.mean_precision, q.degrees[()]

    def _has_sticks(self) -> bool:
        return len(np.shape(self.weight_concentration_)) == 2

    def _posterior(self) -> Posterior:
        alpha = np.asarray(self.weight_concentration_)
        return Posterior(
            alpha.T if alpha.ndim == 2 else alpha[None],
            self.mean_precision_,
            self.means_,
            np.asarray(self.degrees_of_freedom_),
            self.covariances_,
            self.precisions_cholesky_,
        )

    def _assignment(self) -> GaussianModel:
        return assignment_model(self._fitted_type(), self._has_sticks(), self._posterior())

    def _density(self) -> GaussianModel:
        return predictive_model(self._fitted_type(), self.weights_, self._posterior())

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture:
        """Student's t, with heavier tails than any component's: no Gaussian would outlast those."""
        fewest = min(np.min(fit.degrees_of_freedom_) for fit in fits) + 1 - fits[0].n_features_in_
        spreads, kind = [fit.covariances_ for fit in fits], self.covariance_type
        return broad_student(fits[0], X, sample_weight, kind, spreads, scale, min(1.0, fewest / 2))


def broad_student(
    reader: Estimator,
    X: Any,
    weights: Array | None,
    covariance_type: str,
    narrower: list[Array],
    scale: float,
    degrees: float,
) -> BayesianGaussianMixture:
    """Student's t with the covariance of `broad_gaussian` for its scale matrix."""
    kind, means, scales = broad_gaussian(
        new_rows(reader, X), weights, covariance_type, narrower, scale
    )
    wishart = degrees + means.shape[1] - 1
    return BayesianGaussianMixture.from_parameters(
        [1.0],
        means,
        scales * degrees / (2 * wishart),
        mean_precision=[1.0],
        degrees_of_freedom=[wishart],
        covariance_type=kind,
        feature_names=feature_names(reader),
    )
