"""The mixture of factor analysers."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.estimator import atomic, public
from .._core.holes import imputed, whole_or_holed
from .._core.inputs import (
    check_enough_rows,
    check_weights,
    column_labels,
    feature_names,
    new_rows,
    training_rows,
)
from .._core.low_rank import LowRank, canonical
from .._core.randomness import RandomStream
from .._core.types import Array
from ._analyzers_em import HELD, AnalyzersEM
from ._base import Mixture
from ._gaussian_rows import GaussianRows
from ._held import Held
from .gaussian import GaussianMixture


@public
class MixtureOfFactorAnalyzers(Mixture):
    """Gaussians with covariances Λ_kᵀ Λ_k + Ψ_k, of low rank plus a diagonal.

    A row costs features × factors for each component. NaN marks a missing value, which every method
    integrates out.

    Parameters
    ----------
    n_components : int, default=1
        The number of components.
    n_factors : int, default=1
        The number of factors of each.
    noise : {"separate", "shared"}, default="separate"
        Whether each component has its own Ψ.
    isotropic : bool, default=False
        Give all columns one noise variance, which makes it a mixture of PPCA.
    tol : float, default=1e-4
        Stop when the mean log-likelihood changes by less than this.
    reg_covar : float, array of shape (n_features,) or "auto", default="auto"
        The least noise variance. "auto" is 1e-6 × min(1, the feature's variance), where a constant
        feature counts as variance 1.
    max_iter : int, default=500
        The most iterations from one start.
    n_init : int, default=1
        The number of starts from k-means, of which the best is kept.
    fixed : str, list of str, dict or None, default=None
        Of "weights", "means", "components" and "noise_variance", those to hold at the last fit's
        values with `warm_start`, or at those of `from_parameters`. A dict gives the components.
    parameters_init : tuple of four arrays, or None, default=None
        The start, in the order of `from_parameters`.
    accelerate : bool, default=True
        Extrapolate by SQUAREM, where that does not lower the likelihood.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and the rows of `sample`.
    warm_start : bool, default=False
        Make each `fit` continue from the last.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The mixing weights.
    means_, noise_variance_ : ndarray of shape (n_components, n_features)
        The means and the diagonals of Ψ, which repeat if they are shared.
    components_ : ndarray of shape (n_components, n_factors, n_features)
        The loadings.
    collapsed_ : ndarray of shape (n_components,)
        Whether a component has so few rows that its factors leave no noise in most columns.
    lower_bound_, lower_bounds_, history_, converged_, n_iter_, n_parameters_
        As for `GaussianMixture`.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import MixtureOfFactorAnalyzers
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(400, 1)) + 0.3 * rng.normal(size=(400, 5))
    >>> X[:100, 0] += 20
    >>> mixture = MixtureOfFactorAnalyzers(2, 1, random_state=0).fit(X)
    >>> np.sort(mixture.weights_).round(2).tolist()
    [0.25, 0.75]
    """

    def __init__(
        self,
        n_components: int = 1,
        n_factors: int = 1,
        *,
        noise: str = "separate",
        isotropic: bool = False,
        tol: float = 1e-4,
        reg_covar: Any = "auto",
        max_iter: int = 500,
        n_init: int = 1,
        fixed: Any = None,
        parameters_init: Any = None,
        accelerate: bool = True,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_factors = n_factors
        self.noise = noise
        self.isotropic = isotropic
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.fixed = fixed
        self.parameters_init = parameters_init
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        weights: Any,
        means: Any,
        components: Any,
        noise_variance: Any,
        *,
        feature_names: Any = None,
        **params: Any,
    ) -> Self:
        """A mixture that is ready to use, from arrays in the shapes of the fitted attributes.

        `params` go to the constructor. `fit` starts from these values.
        """
        K, q, d = settings.check_numbers("components", components, (None, None, None)).shape
        model = _checked((weights, means, components, noise_variance), K, q, d)
        self = cls(K, q, parameters_init=tuple(part.copy() for part in model), **params)
        self._check_settings()
        if not np.array_equal(self._tied(model), model.noise):
            raise ValueError(
                "noise_variance must repeat wherever the noise is shared or isotropic."
            )
        self._name_features(d, feature_names)
        self._store(model, Held(self.fixed, HELD, K), model.means.dtype)
        return self

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, labels: Any = None) -> Self:
        """Estimate the parameters; `y` is ignored.

        A weight of w counts as w copies of its row. `labels` gives the component of each row for
        which it is known, and −1 for the others.
        """
        self._check_settings()
        before, X = column_labels(self), training_rows(self, X)
        self._check_order(before)
        rows = self._rows(X, sample_weight, self._check_labels(labels, len(X)))
        given, held = self._given_start(X.shape[1]), Held(self.fixed, HELD, int(self.n_components))
        held.require(HELD if given else (), "Use from_parameters, or continue a fit")
        if self.noise == "shared":
            held.require_whole("noise_variance")
        floors = np.maximum(rows.with_a_floor().floors * 1e-6, rows.floors)
        problem = AnalyzersEM(
            *(X, rows.has_holes, rows.weights, floors, rows.units, self.tol, rows.labels),
            shared=self.noise == "shared",
            isotropic=bool(self.isotropic),
            held=held,
        )
        problem.check_size(held.n_components, n_factors := int(self.n_factors), "n_factors")

        def starts(stream: np.random.RandomState) -> Iterator[LowRank]:
            for _ in range(1 if given else self.n_init):
                yield given or problem.start(rows, n_factors, stream)

        previous = self._last_objective() if self._continues() else -np.inf
        if given and not np.array_equal(tied := self._tied(given), given.noise):
            given, previous = given._replace(noise=tied), -np.inf
        with RandomStream(self.random_state) as stream:
            run = em.best_run(problem, starts(stream), self._search("log-likelihood"), previous)
        fitted = run.parameters
        self.lower_bound_, self.lower_bounds_ = problem.statistics(fitted)[0], run.objectives
        turned = np.array(list(map(canonical, fitted.loadings, fitted.noise, strict=True)))
        loadings = held.keep("components", fitted.loadings, turned)
        self._store(fitted._replace(loadings=loadings), held, X.dtype)
        em.report(self, run, [*run.objectives, self.lower_bound_][1:])

        floored = (fitted.noise <= problem.least_noise(fitted.loadings))[:, rows.variances > 0]
        self.collapsed_ = floored.sum(axis=1) > max(0.9 * floored.shape[1], 0)
        if self.collapsed_.any():
            em.warn(
                f"Component {self.collapsed_.argmax()} has collapsed: its factors fit its rows "
                "exactly, so only reg_covar bounds the likelihood. See collapsed_; use fewer "
                "components or factors, or noise='shared'."
            )
        return self

    def impute(self, X: Any) -> Any:
        """A copy of X with the expected value of each hole, given the rest of its row."""
        rows = new_rows(self, X)
        return imputed(kernels.low_rank_impute, X, rows, self._model(), feature_names(self))

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Rotations, and those that are `fixed`, do not count."""
        check_is_fitted(self)
        return self._n_free

    def _model(self) -> LowRank:
        return LowRank(self.weights_, self.means_, self.components_, self.noise_variance_)

    def _scores(self, X: Any, output: str) -> Array:
        X, names = new_rows(self, X), feature_names(self)
        return whole_or_holed(kernels.low_rank_scores, X, self._model(), output, names=names)

    def _draw(self, seed: int, n_samples: int) -> tuple[Array, Array]:
        return kernels.low_rank_sample(self._model(), seed, n_samples)

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_count("n_factors", self.n_factors, 1)
        settings.check_choice("noise", self.noise, "separate", "shared")
        settings.check_flag("isotropic", self.isotropic)

    def _rows(self, X: Array, sample_weight: Any, labels: Array | None) -> GaussianRows:
        check_enough_rows(X, "n_components", self.n_components)
        if len(X) == 1:
            raise ValueError("X has 1 sample, but a variance needs at least 2 rows.")
        if self.n_factors > X.shape[1]:
            raise ValueError(f"n_factors={self.n_factors} is more than n_features={X.shape[1]}.")
        weights, names = check_weights(sample_weight, len(X)), feature_names(self)
        rows = GaussianRows(X, weights, labels, "diag", self.reg_covar, names)
        if self.isotropic and isinstance(self.reg_covar, str) and rows.variances.any():
            rows.floors[:] = rows.floors[rows.variances > 0].mean()
        return rows

    def _given_start(self, d: int) -> LowRank | None:
        sizes = self.n_components, self.n_factors, d
        if not self._continues():
            return None if self.parameters_init is None else _checked(self.parameters_init, *sizes)
        if self.components_.shape != sizes:
            raise ValueError(
                "warm_start=True needs the n_components, n_factors and number of features of the "
                f"last fit, {self.components_.shape}. Set warm_start=False to start afresh."
            )
        return LowRank(*(part.astype(np.float64) for part in self._model()))

    def _tied(self, model: LowRank) -> Array:
        """The noise, at its largest wherever the settings tie it."""
        pooled = (0,) * (self.noise == "shared") + (1,) * bool(self.isotropic)
        return np.broadcast_to(
            model.noise.max(axis=pooled, keepdims=True), model.noise.shape
        ).copy()

    def _store(self, model: LowRank, held: Held, dtype: np.dtype[Any]) -> None:
        self.weights_, self.means_, self.components_, self.noise_variance_ = (
            part.astype(dtype) for part in model
        )
        _, q, d = model.loadings.shape
        weights, means, loadings, noises = map(held.n_free, HELD)
        noise = (min(noises, 1) if self.noise == "shared" else noises) * (
            1 if self.isotropic else d
        )
        spreads = loadings * (d * q - q * (q - 1) // 2) + noise
        free = max(loadings, noises) * d * (d + 1) // 2
        self._n_free = max(weights - 1, 0) + means * d + min(spreads, free)

    def _for_parts_of(self, X: Any, sample_weight: Array | None) -> Self:
        whole = clone(self)
        whole._check_settings()
        floors = whole._rows(training_rows(whole, X), sample_weight, None).floors
        # A column that is constant within a part must not fall back to units of 1.
        return clone(self).set_params(reg_covar=floors if floors[0] else 0)

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture:
        """A diagonal D is above a covariance C if no eigenvalue of D^−½ C D^−½ is above 1."""
        rows = self._rows(new_rows(fits[0], X), sample_weight, None)
        variances = rows.variances + rows.with_a_floor().floors
        widest = max(
            np.linalg.norm(loadings / np.sqrt(variances), 2) ** 2 + (noise / variances).max()
            for fit in fits
            for loadings, noise in zip(fit.components_, fit.noise_variance_, strict=True)
        )
        return GaussianMixture.from_parameters(
            [1.0],
            rows.center[None],
            max(scale, 2 * widest) * variances[None],
            covariance_type="diag",
            feature_names=feature_names(fits[0]),
        )


def _checked(parameters: Any, K: int, q: int, d: int) -> LowRank:
    if not isinstance(parameters, (tuple, list)) or len(parameters) != len(HELD):
        raise ValueError(f"parameters_init must be four arrays: {', '.join(HELD)}.")
    weights, means, components, noise = parameters
    return LowRank(
        settings.check_shares("weights", weights, (K,)),
        settings.check_numbers("means", means, (K, d)),
        settings.check_numbers("components", components, (K, q, d)),
        settings.check_above("noise_variance", noise, (K, d)),
    )
