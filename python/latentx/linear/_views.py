"""What the models of two views of the same rows share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, RegressorMixin, TransformerMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.backend import kernels
from .._core.blocks import is_dask
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator
from .._core.frames import is_frame
from .._core.inputs import check_weights, feature_names, new_rows, other_rows, training_rows
from .._core.large import blockwise
from .._core.types import Array
from ._rows import Rows


class TwoViews(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _training_views(
        self, X: Any, y: Any, sample_weight: Any, allow_nan: bool = False
    ) -> tuple[Rows, Rows]:
        self._check_y(y)
        X, Y = training_rows(self, X), other_rows(y, "y", column=True)
        check_pairs(X, Y)
        weights = check_weights(sample_weight, len(X))
        x = Rows(X, weights, feature_names(self), allow_nan=allow_nan)
        return x, Rows(Y, weights, self._y_names, allow_nan=allow_nan, called="y")

    def _check_y(self, y: Any) -> None:
        """Records its form."""
        settings.check_count("n_components", self.n_components, 1)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        self._y_names = list(y.columns) if hasattr(y, "columns") else None
        self._y_is_flat = self._y_names is None and (y if is_dask(y) else np.asarray(y)).ndim == 1

    def _check_size(self, **limits: int) -> None:
        name, most = min(limits.items(), key=lambda limit: limit[1])
        if self.n_components > most:
            raise ValueError(
                f"n_components={self.n_components} is more than {name}={most}, its upper bound. "
                "Reduce n_components."
            )

    def _new_y(self, y: Any) -> Array:
        check_is_fitted(self)
        Y = other_rows(y, "y", len(self._y_mean), column=True)
        if is_frame(y) and self._y_names not in (None, list(y.columns)):
            raise ValueError(f"y must have the columns of the fit, in order: {self._y_names}.")
        return Y

    def _from_x(self, X: Array, matrix: Array, offset: Array | None = None) -> Array:
        names = feature_names(self)
        return on_rows(kernels.project, X, self._x_mean, matrix, offset, names=names)

    def _from_y(self, Y: Array, matrix: Array, offset: Array | None = None) -> Array:
        names = self._y_names
        return on_rows(kernels.project, Y, self._y_mean, matrix, offset, names=names, called="y")


class CrossDecomposition(RegressorMixin, TwoViews):
    """The methods of scikit-learn's `CCA` and `PLSRegression`."""

    def transform(self, X: Any, y: Any = None, copy: bool = True) -> Any:
        """The scores of X; or with y, those of X and of y."""
        return self._x_transform(X) if y is None else (self._x_transform(X), self._y_transform(y))

    @blockwise(width=lambda self: self._n_features_out)
    def _x_transform(self, X: Any) -> Array:
        return self._from_x(new_rows(self, X), self.x_rotations_ / self._x_std[:, None])

    @blockwise(width=lambda self: self._n_features_out, is_x=False)
    def _y_transform(self, y: Any) -> Array:
        return self._from_y(self._new_y(y), self.y_rotations_ / self._y_std[:, None])

    def fit_transform(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Any:
        """Fit, and return the scores of X and of y."""
        return self.fit(X, y, sample_weight=sample_weight).transform(X, y)

    def inverse_transform(self, X: Any, y: Any = None) -> Any:
        """Rows from the scores of X; or with y, from those of X and of y."""
        check_is_fitted(self)

        def rows(scores: Any, called: str, loadings: Array, mean: Array) -> Array:
            scores = other_rows(scores, called, len(loadings))
            return on_rows(kernels.project, scores, None, loadings, mean, called=called)

        first = rows(X, "X", self.x_loadings_.T * self._x_std, self._x_mean)
        if y is None:
            return first
        return first, rows(y, "y", self.y_loadings_.T * self._y_std, self._y_mean)

    @blockwise(width=lambda self: None if self._y_is_flat else len(self._y_mean))
    def predict(self, X: Any, copy: bool = True) -> Array:
        """y, from the scores of X and the loadings of y."""
        found = self._from_x(new_rows(self, X), self.coef_.T, self.intercept_)
        return found.ravel() if self._y_is_flat else found

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², the share of y's variance that is predicted, averaged over its columns."""
        found = self.predict(X)
        y, found = (np.asarray(each) if is_dask(each) else each for each in (y, found))
        return float(r2_score(y, found, sample_weight=sample_weight))

    @property
    def _n_features_out(self) -> int:
        return self.x_rotations_.shape[1]

    def _check_settings(self) -> None:
        settings.check_flag("scale", self.scale)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_amount("tol", self.tol)
        settings.check_flag("copy", self.copy)

    def _begin(self, x: Rows, y: Rows) -> None:
        unbiased = np.sqrt(x.count / (x.count - 1))
        self._x_mean, self._y_mean = x.mean, y.mean
        self._x_std, self._y_std = (
            np.where((view.deviations > 0) & self.scale, unbiased * view.deviations, 1.0)
            for view in (x, y)
        )

    def _finish(self, n_found: int, **columns: Array) -> None:
        """Sets each attribute, with zeros for the components that the data does not have."""
        for name, found in columns.items():
            setattr(self, name, np.zeros((len(found), self.n_components)))
            getattr(self, name)[:, :n_found] = found
        self.coef_ = (self.y_loadings_ * self._y_std[:, None]) @ (self.x_rotations_.T / self._x_std)
        self.intercept_ = self._y_mean
        self.n_iter_ = [1] * n_found


def check_pairs(X: Any, Y: Any) -> None:
    if len(X) != len(Y):
        raise ValueError(f"X and y have inconsistent numbers of samples: {len(X)} and {len(Y)}.")
