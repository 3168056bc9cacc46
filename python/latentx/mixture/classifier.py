"""Classification by a mixture for each class."""

import math
from copy import deepcopy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils import _safe_indexing, check_consistent_length, get_tags
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.cells import as_table, class_labels
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import check_columns, check_weights, checked_sparse
from .._core.types import Array
from .gaussian import GaussianMixture


@public
class MixtureClassifier(ClassifierMixin, Estimator):
    """Bayes' rule on one density for each class.

    Classes with continuous densities share a broad background component, so that a row far from
    all the training data gets the class priors and not a confident guess.

    Parameters
    ----------
    mixture : a latentx mixture, a KernelDensity or None, default=None
        A copy of it is fitted to each class. None is one Gaussian.
    priors : array of shape (n_classes,) or None, default=None
        In the order of `classes_`. None is the classes' shares of the training rows.
    background_weight : float, default=1e-4
        The background's share of each class's density; 0 leaves it out.
    background_scale : float, default=10
        Its covariance over that of all the rows, whose mean it has. It is widened further until it
        is twice as broad as every component.

    Attributes
    ----------
    classes_, class_prior_ : ndarray of shape (n_classes,)
        The labels and their prior probabilities.
    mixtures_ : list
        The fitted density of each class.
    background_ : mixture or None
        The shared component: a Gaussian, or Student's t beside Bayesian mixtures and kernels.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import MixtureClassifier
    >>> classifier = MixtureClassifier().fit([[0.0], [1.0], [2.0], [8.0], [9.0]], list("aaabb"))
    >>> classifier.predict_proba([[8.0], [1000.0]]).round(2).tolist()
    [[0.0, 1.0], [0.6, 0.4]]
    """

    def __init__(
        self,
        mixture: Any = None,
        *,
        priors: Any = None,
        background_weight: float = 1e-4,
        background_scale: float = 10.0,
    ) -> None:
        self.mixture = mixture
        self.priors = priors
        self.background_weight = background_weight
        self.background_scale = background_scale

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit each class's density. A weight of w counts as w copies of its row."""
        self._check_settings()
        y = class_labels(self, y)
        X = self._table(X, reset=True)
        check_consistent_length(X, y)
        weights = check_weights(sample_weight, len(y))
        counted = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        self.classes_, codes = np.unique(y[counted], return_inverse=True)
        totals = np.bincount(codes, None if weights is None else weights[counted])
        priors = totals / totals.sum() if self.priors is None else self.priors
        self.class_prior_ = settings.check_shares("priors", priors, totals.shape)

        template = self._mixture()._for_parts_of(X, weights)
        self.mixtures_ = []
        for code, label in enumerate(self.classes_.tolist()):
            rows = counted[codes == code]
            own = None if weights is None else weights[rows]
            if len(rows) == 1 and getattr(template, "n_components", 1) == 1:
                # A Gaussian needs two rows: here, the halves of one.
                rows, own = rows.repeat(2), np.full(2, totals[code] / 2)
            try:
                fit = deepcopy(template).fit(_safe_indexing(X, rows), sample_weight=own)
            except ValueError as error:
                raise ValueError(f"Among the rows of class {label!r}: {error}") from error
            self.mixtures_.append(fit)
        self.background_, self._background_weight = None, float(self.background_weight)
        if self.background_weight:
            self.background_ = template._background(
                X, weights, self.mixtures_, self.background_scale
            )
        return self

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        best = self._log_odds(X).argmax(axis=0)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """p(class | row), of shape (n_samples, n_classes)."""
        odds = self._log_odds(X)
        odds -= odds.max(axis=0)
        np.exp(odds, out=odds)
        odds /= odds.sum(axis=0)
        return odds.T

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        logs = self._log_odds(X)
        logs -= logs.max(axis=0)
        logs -= np.log(np.exp(logs).sum(axis=0))
        return logs.T

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if isinstance(self._mixture(), Estimator):
            tags.input_tags = get_tags(self._mixture()).input_tags
        return tags

    def _mixture(self) -> Any:
        return GaussianMixture(random_state=0) if self.mixture is None else self.mixture

    def _check_settings(self) -> None:
        if isinstance(self.mixture, type) or not hasattr(self._mixture(), "_background"):
            raise ValueError(
                f"mixture must be a latentx mixture or KernelDensity, not {self.mixture!r}."
            )
        settings.check_positive("background_scale", self.background_scale)
        settings.check_amount("background_weight", self.background_weight)
        if self.background_weight >= 1:
            raise ValueError(f"background_weight must be below 1, not {self.background_weight}.")

    def _table(self, X: Any, *, reset: bool) -> Any:
        if not reset and type(X) is np.ndarray and X.shape[1:] == (self.n_features_in_,):
            return X
        X = checked_sparse(X).tocsr() if sparse.issparse(X) else as_table(X)
        check_columns(self, X, reset=reset)
        return X

    def _log_odds(self, X: Any) -> Array:
        """log p(row, class), of shape (n_classes, n_samples), less a constant for each row."""
        if "mixtures_" not in vars(self):
            check_is_fitted(self)
        X = self._table(X, reset=False)
        logs = np.stack([mixture.score_samples(X) for mixture in self.mixtures_])
        if self.background_ is not None:
            odds = math.log(self._background_weight / (1 - self._background_weight))
            logs = np.logaddexp(logs, self.background_.score_samples(X).astype(logs.dtype) + odds)
        # Far out, the logs are so large that the priors would be lost in their rounding. A row
        # that no class can produce gets the priors too.
        logs[self.class_prior_ == 0] = -np.inf
        top = logs.max(axis=0)
        impossible = np.flatnonzero(top == -np.inf)
        logs[:, impossible] = top[impossible] = 0
        logs -= top
        with np.errstate(divide="ignore"):
            logs += np.log(self.class_prior_).astype(logs.dtype)[:, None]
        return logs
