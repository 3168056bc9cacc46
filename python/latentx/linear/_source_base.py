"""What the models of independent sources share."""

from typing import Any

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator
from .._core.inputs import check_weights, feature_names, new_rows, other_rows, training_rows
from .._core.progress import Progress
from .._core.randomness import RandomStream
from .._core.types import Array
from ._rows import Rows


class SourceModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    def transform(self, X: Any, copy: bool = True) -> Array:
        """The sources of each row. X is never written, whatever `copy` is."""
        X, names = new_rows(self, X), feature_names(self)
        return on_rows(kernels.project, X, self._center(), self.components_.T, None, names=names)

    def inverse_transform(self, X: Any, copy: bool = True) -> Array:
        """Rows from their sources."""
        check_is_fitted(self)
        sources = other_rows(X, "X", len(self.components_))
        return on_rows(kernels.project, sources, None, self.mixing_.T, self._center())

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _center(self) -> Array | None:
        return vars(self).get("mean_")

    def _training_rows(self, X: Any, sample_weight: Any) -> Rows:
        if self.n_components is not None:
            settings.check_count("n_components", self.n_components, 1)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_amount("tol", self.tol)
        settings.check_verbose(self.verbose)
        settings.check_seed(self.random_state)
        X = training_rows(self, X)
        return Rows(
            X, check_weights(sample_weight, len(X)), feature_names(self)
        ).without_unweighted()

    def _random_start(self, k: int) -> Array:
        with RandomStream(self.random_state) as stream:
            return stream.normal(size=(k, k))

    def _search(self, objective_name: str, accelerate: bool = False) -> em.Search:
        return em.Search(
            self.max_iter, Progress(objective_name) if self.verbose else None, accelerate
        )

    def _store(self, dtype: np.dtype[Any], **arrays: Array) -> None:
        for name, array in arrays.items():
            setattr(self, name, array.astype(dtype))
