"""What factor analysis and PPCA share: x = μ + Λᵀ z + independent noise."""

import math
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.blocks import is_dask, is_large
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator, atomic
from .._core.holes import imputed, whole_or_holed
from .._core.inputs import (
    check_weights,
    feature_names,
    near_one,
    new_rows,
    other_rows,
    training_rows,
    weighted_mean,
)
from .._core.large import blockwise, training_source
from .._core.low_rank import LowRank, single
from .._core.progress import Progress
from .._core.randomness import sampling_seed
from .._core.scale import column_spread
from .._core.summary import earlier_summary, summary_of, with_more
from .._core.types import Array
from ._rows import Rows, SummedRows

#: Passes over a wider memory map cost less than its covariance.
_WIDEST_SUMMED = 2000


class FactorModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """NaN marks a missing value, which every method integrates out."""

    _KEEPS_STREAM = True
    _stream: tuple[Any, ...] | None

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Estimate the parameters. A weight of w counts as w copies of its row."""
        self._check_settings()
        return self._fit(self._training_rows(X, sample_weight))

    @available_if(lambda self: self._is_summable())  # type: ignore[untyped-decorator]
    @atomic
    def partial_fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Add complete rows to the mean and the covariance of the earlier ones, and fit to all."""
        self._check_settings()
        X = (new_rows if "_stream" in vars(self) else training_rows)(self, X)
        earlier, names = earlier_summary(self), feature_names(self)
        summary = with_more(earlier, [X], check_weights(sample_weight, len(X)), [names])
        dtype = self.components_.dtype if earlier else X.dtype
        return self._fit(SummedRows(summary, slice(None), dtype, names))

    @blockwise(width=lambda self: len(self.components_))
    def transform(self, X: Any) -> Array:
        """The mean of each row's factors, given its observed values."""
        return self._factors(X)

    def inverse_transform(self, X: Any) -> Array:
        """The mean of the rows that have these factors."""
        check_is_fitted(self)
        if not len(self.components_):
            return np.tile(self.mean_, (len(X), 1))
        factors = other_rows(X, "X", len(self.components_))
        return on_rows(kernels.project, factors, None, self.components_, self.mean_)

    @blockwise()
    def score_samples(self, X: Any) -> Array:
        """The log density of each row's observed values."""
        X, names = new_rows(self, self._numbered(X)), feature_names(self)
        return whole_or_holed(
            kernels.low_rank_scores, X, self._model(), "log_densities", names=names
        )

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of the rows' log densities."""
        return weighted_mean(self.score_samples(X), sample_weight)[0]

    def aic(self, X: Any, *, sample_weight: Any = None) -> float:
        """Akaike's criterion, −2 log-likelihood + 2 × free parameters. Lower is better."""
        mean, n = weighted_mean(self.score_samples(X), sample_weight)
        return -2 * n * mean + 2 * self.n_parameters_

    def bic(self, X: Any, *, sample_weight: Any = None) -> float:
        """The Bayesian criterion, −2 log-likelihood + log(n) × free parameters. Lower is better."""
        mean, n = weighted_mean(self.score_samples(X), sample_weight)
        return -2 * n * mean + math.log(n) * self.n_parameters_

    def impute(self, X: Any) -> Any:
        """A copy of X with the expected value of each hole, given the rest of its row."""
        rows = new_rows(self, X := self._numbered(X))
        return imputed(kernels.low_rank_impute, X, rows, self._model(), feature_names(self))

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Array:
        """Independent rows. `random_state` replaces the estimator's own for this call."""
        seed = sampling_seed(self, n_samples, random_state)
        return kernels.low_rank_sample(self._model(), seed, int(n_samples))[0]

    def get_covariance(self) -> Array:
        """The covariance of the rows under the model."""
        loadings, noise = self._dense_parts()
        return (loadings.T @ loadings + np.diag(noise)).astype(self.components_.dtype)

    def get_precision(self) -> Array:
        """Its inverse, by Woodbury's identity."""
        loadings, noise = self._dense_parts()
        weighted = loadings / noise
        inner = np.linalg.solve(np.eye(len(loadings)) + weighted @ loadings.T, weighted)
        return (np.diag(1 / noise) - weighted.T @ inner).astype(self.components_.dtype)

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Rotations do not count."""
        check_is_fitted(self)
        k, d = self.components_.shape
        covariance = d * k - k * (k - 1) // 2 + np.size(self.noise_variance_)
        return d + min(covariance, d * (d + 1) // 2)

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _model(self) -> LowRank:
        """With factors that are independent."""
        return single(self.mean_, self.components_, self.noise_variance_)

    def _numbered(self, X: Any) -> Any:
        """With numbers for any ordered categories."""
        return X

    def _fit(self, rows: Rows) -> Self:
        raise NotImplementedError

    def _is_summable(self) -> bool:
        """Whether the fit needs no more of the rows than their covariance."""
        return True

    def _training_rows(self, X: Any, sample_weight: Any) -> Rows:
        if is_dask(X) or (is_large(X) and X.shape[1] <= _WIDEST_SUMMED):
            blocks, names = training_source(self, X), feature_names(self)
            weights = check_weights(sample_weight, len(blocks))
            if not column_spread(
                blocks, near_one(weights), each=True, allow_nan=True, names=names
            ).n_missing.any():
                return SummedRows(
                    summary_of([blocks], weights, [names]), slice(None), blocks.dtype, names
                )
            X = blocks.whole("holes")
        X = training_rows(self, X)
        rows = Rows(X, check_weights(sample_weight, len(X)), feature_names(self), allow_nan=True)
        return rows.without_unweighted()

    def _dense_parts(self) -> tuple[Array, Array]:
        check_is_fitted(self)
        settings.check_memory(24.0 * self.n_features_in_**2, "The matrix", "Use components_.")
        model = self._model()
        return model.loadings[0].astype(np.float64), model.noise[0].astype(np.float64)

    def _factors(self, X: Any) -> Array:
        X, names = new_rows(self, self._numbered(X)), feature_names(self)
        return whole_or_holed(kernels.low_rank_factors, X, self._model(), names=names)

    def _check_settings(self) -> None:
        if self.n_components is not None:
            settings.check_count("n_components", self.n_components, 0)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_verbose(self.verbose)
        settings.check_seed(self.random_state)

    def _size(self, n_rows: int, n_features: int) -> int:
        most = min(n_rows, n_features)
        if self.n_components is not None and self.n_components > most:
            em.warn(
                f"n_components={self.n_components} is more than X can have with {n_rows} rows and "
                f"{n_features} columns, so {most} are fitted.",
                UserWarning,
            )
        return most if self.n_components is None else min(int(self.n_components), most)

    def _search(self, accelerate: bool = False) -> em.Search:
        progress = Progress("log-likelihood") if self.verbose else None
        return em.Search(self.max_iter, progress, accelerate)
