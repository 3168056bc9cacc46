"""What the mixtures of Gaussians share, however they are fitted."""

import math
from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.blocks import is_large
from .._core.estimator import atomic
from .._core.holes import gaussian_scores, imputed, whole_or_holed
from .._core.inputs import (
    check_enough_rows,
    check_weights,
    column_indices,
    column_labels,
    effective_count,
    feature_names,
    near_one,
    new_rows,
    total_weight,
    training_rows,
)
from .._core.large import training_source
from .._core.randomness import RandomStream
from .._core.stepwise import check_stream, factors, report_steps, steps
from .._core.types import Array, GaussianModel, Moments
from . import _covariances
from ._base import Mixture
from ._gaussian_em import HELD
from ._gaussian_rows import GaussianRows
from ._held import Held
lazy from .gaussian import GaussianMixture

STARTS = ("kmeans", "k-means++", "random", "random_from_data", "broad", "split")


class GaussianComponents(Mixture):
    """A mixture whose components have a mean and a covariance."""

    _KEEPS_STREAM = True
    #: The weight seen, the variances' floors, and the running moments or None.
    _stream: tuple[float, Array, Any] | None

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, labels: Any = None) -> Self:
        """Estimate the parameters; `y` is ignored.

        A weight of w counts as w copies of its row. `labels` gives the component of each row for
        which it is known, and −1 for the others.
        """
        self._check_settings()
        before, X = column_labels(self), training_source(self, X)
        self._check_order(before)
        check_enough_rows(X, "n_components", self.n_components)
        if len(X) == 1:
            raise ValueError("X has 1 sample, but a variance needs at least 2 rows.")
        shape = _covariances.covariances_shape(self.covariance_type, self.n_components, X.shape[1])
        settings.check_memory(
            64.0 * math.prod(map(float, shape)),
            f"Fitting covariances of shape {shape}",
            "Use covariance_type='diag', or fewer components or columns.",
        )
        if self._continues():
            self._check_shapes(X.shape[1], "warm_start=True", "Set warm_start=False")
        rows = self._rows(X, sample_weight, self._check_labels(labels, len(X)))
        with RandomStream(self.random_state) as stream:
            self._fit(rows, stream)
        self._stream = rows.total, rows.floors, None
        return self

    @atomic
    def partial_fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, decay: float = 0.6
    ) -> Self:
        """Learn from one more batch, by stepwise EM. The first call is a `fit`.

        A batch that is the share s of all the weight so far moves the statistics by s ** decay.
        """
        self._check_settings()
        check_stream(self, "n_components", "weights_", decay)
        if not hasattr(self, "weights_"):
            return self.fit(X, sample_weight=sample_weight)
        X, kind, names = new_rows(self, X), self.covariance_type, feature_names(self)
        self._check_shapes(X.shape[1], "partial_fit", "Call fit")
        weights, objectives = check_weights(sample_weight, len(X)), []
        stream = getattr(self, "_stream", None)
        before, floors, moments = stream or (
            total_weight(weights, len(X)),
            self._rows(X, weights, None).floors,
            None,
        )
        if moments is None:
            spreads = self.covariances_ - _covariances.from_variances(kind, floors)
            moments = self.weights_.astype(np.float64), self.means_.astype(np.float64), spreads
        for rows, step, seen in steps(len(X), self.n_components, weights, before, decay):
            own = None if weights is None else near_one(weights[rows])
            total, found = whole_or_holed(
                _statistics, X, rows, own, self._assignment(), names=names
            )
            objectives.append(total / found[0].sum())
            moments = _covariances.blend_moments(
                kind, moments, found, factors(moments[0], found[0], step, seen)
            )
            self._step(moments, floors)
        self._stream = seen, floors, moments
        self.lower_bound_, self.lower_bounds_ = objectives[-1], objectives
        report_steps(self, objectives)
        return self

    def impute(self, X: Any) -> Any:
        """A copy of X with the expected value of each hole, given the rest of its row."""
        rows, names = new_rows(self, X), feature_names(self)
        return imputed(kernels.gaussian_impute, X, rows, self._density(), names)

    def marginal(self, columns: Any) -> GaussianMixture:
        """The mixture of some columns, which are given by name or by position."""
        check_is_fitted(self)
        return self._marginal(column_indices(self, columns, "columns"))

    def _marginal(self, kept: Array) -> GaussianMixture:
        covariances = _covariances.of_columns(self._fitted_type(), self.covariances_, kept)
        return self._over(kept, self.weights_, np.asarray(self.means_)[:, kept], covariances)

    def conditional(self, given: Mapping[Any, float]) -> GaussianMixture:
        """The mixture of the other columns, given a mapping from some columns to their values."""
        check_is_fitted(self)
        if not hasattr(given, "keys"):
            raise ValueError(f"given must map columns to values, as in {{0: 1.5}}, not {given!r}.")
        cells = dict(given)
        known = column_indices(self, list(cells), "given")
        values = settings.check_numbers("given", list(cells.values()), known.shape)
        rest = np.setdiff1d(np.arange(np.shape(self.means_)[1]), known)
        if not len(rest):
            raise ValueError("given fixes every column, which leaves no mixture. Leave one out.")
        weights = self._marginal(known)._scores_of(values[None], "responsibilities")[0]
        means = np.asarray(self.means_, np.float64)
        shifts, covariances = _covariances.conditioned(
            self._fitted_type(), self.covariances_, known, rest, values - means[:, known]
        )
        return self._over(rest, weights, means[:, rest] + shifts, covariances)

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Those that are `fixed` do not count."""
        check_is_fitted(self)
        n_components, n_features = np.shape(self.means_)
        everything = _covariances.n_parameters(self._fitted_type(), n_features, [n_components] * 3)
        return getattr(self, "_n_free", everything)

    @abstractmethod
    def _fit(self, rows: GaussianRows, stream: np.random.RandomState) -> None: ...

    @abstractmethod
    def _step(self, moments: Moments, floors: Array) -> None:
        """Store the M-step for those moments."""

    @abstractmethod
    def _density(self) -> GaussianModel: ...

    @abstractmethod
    def _objective_name(self) -> str: ...

    def _assignment(self) -> GaussianModel:
        """The model that gives the responsibilities."""
        return self._density()

    def _fitted_type(self) -> str:
        # Users of scikit-learn also build mixtures by setting its attributes, with no fit.
        return vars(self).get("covariance_type_", self.covariance_type)

    def _scores(self, X: Any, output: str) -> Array:
        return self._scores_of(new_rows(self, X), output)

    def _scores_of(self, X: Array, output: str) -> Array:
        model = self._density() if output == "log_densities" else self._assignment()
        return whole_or_holed(gaussian_scores, X, model, output, names=feature_names(self))

    def _mean_log_likelihood(self, X: Any, sample_weight: Any) -> tuple[float, float]:
        if is_large(X):
            return super()._mean_log_likelihood(X, sample_weight)
        rows = new_rows(self, X)
        weights = check_weights(sample_weight, len(rows))
        scaled = near_one(weights)
        try:
            total = kernels.gaussian_log_likelihood(rows, False, scaled, None, self._density())
        except OverflowError:
            return super()._mean_log_likelihood(X, weights)
        return total / total_weight(scaled, len(rows)), effective_count(weights, len(rows))

    def _draw(self, seed: int, n_samples: int) -> tuple[Array, Array]:
        return kernels.gaussian_sample(
            self._fitted_type(), self.weights_, self.means_, self.covariances_, seed, n_samples
        )

    def _for_parts_of(self, X: Any, sample_weight: Array | None) -> Self:
        whole = clone(self)
        whole._check_settings()
        floors = whole._rows(training_rows(whole, X), sample_weight, None).floors
        # A column that is constant within a part must not fall back to units of 1.
        return clone(self).set_params(reg_covar=floors if floors[0] else 0)

    def _rows(self, X: Array, sample_weight: Any, labels: Array | None) -> GaussianRows:
        weights, names = check_weights(sample_weight, len(X)), feature_names(self)
        return GaussianRows(X, weights, labels, self.covariance_type, self.reg_covar, names)

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_choice(
            "covariance_type", self.covariance_type, *_covariances.COVARIANCE_TYPES
        )
        settings.check_choice("init_params", self.init_params, *STARTS)
        settings.check_count("verbose_interval", self.verbose_interval, 1)

    def _check_shapes(self, n_features: int, cause: str, cure: str) -> None:
        same_size = np.shape(self.means_) == (self.n_components, n_features)
        if not same_size or self._fitted_type() != self.covariance_type:
            raise ValueError(
                f"{cause} needs the n_components, the covariance_type and the number of "
                f"features of the last fit, which has {self._fitted_type()!r} covariances and "
                f"means of shape {np.shape(self.means_)}. {cure} to start afresh."
            )

    def _best_run[P](
        self,
        problem: em.Problem[P, Any],
        starts: Callable[[str], Iterable[P]],
        last_fit: Callable[[], P],
        has_twins: Callable[[P], bool],
    ) -> em.Run[P]:
        search = self._search(self._objective_name(), self.verbose_interval)
        if self._continues():
            run = em.best_run(problem, [last_fit()], search, self._last_objective())
        else:
            run = em.best_run(problem, starts(self.init_params), search)

        # EM all but stops where two components coincide. k-means never starts them so.
        if self.init_params != "kmeans" and run.converged and has_twins(run.parameters):
            apart = em.best_run(problem, starts("kmeans"), search)
            if apart.objectives[-1] > run.objectives[-1] + self.tol:
                return apart
        return run

    def _store_components(self, arrays: Sequence[Array], dtype: np.dtype[Any]) -> None:
        """The weights, the means, the covariances and the factors of the precisions."""
        kind = self.covariance_type_ = self.covariance_type
        self.weights_, self.means_, self.covariances_, self.precisions_cholesky_ = (
            np.asarray(array, dtype) for array in arrays
        )
        self.precisions_ = _covariances.precisions_of(kind, self.precisions_cholesky_)

    def _count_free(self, held: Held) -> None:
        n_free = [held.n_free(name) for name in HELD]
        self._n_free = _covariances.n_parameters(self.covariance_type, self.n_features_in_, n_free)

    def _over(self, columns: Array, *parameters: Array) -> GaussianMixture:
        names = feature_names(self)
        weights, means, covariances = parameters
        return GaussianMixture.from_parameters(
            weights / np.sum(weights, dtype=np.float64),
            means,
            covariances,
            covariance_type=self._fitted_type(),
            feature_names=None if names is None else np.asarray(names)[columns],
            random_state=self.random_state,
        )


def _statistics(
    X: Array, has_holes: bool, rows: slice, weights: Array | None, model: GaussianModel
) -> Any:
    return kernels.gaussian_statistics(X[rows], has_holes, weights, None, model)
