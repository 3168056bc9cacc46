"""A softmax gate over logistic experts."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import check_consistent_length, column_or_1d

from .._core.backend import kernels
from .._core.cells import class_labels
from .._core.estimator import atomic, public
from .._core.inputs import new_rows, training_rows
from .._core.types import Array
from ._experts_base import Experts
from ._experts_em import LogisticExpertsEM
from ._gate import Units


@public
class MixtureOfExpertsClassifier(ClassifierMixin, Experts):
    """p(y | x) = Σ_k g_k(x) softmax(a_k + B_k x), where g is a softmax of x too.

    Parameters
    ----------
    n_experts : int, default=2
        They come out in the order of their mean weight, the greatest first.
    gate : {"softmax", "constant"}, default="softmax"
        A constant gate ignores x, which gives a mixture of logistic regressions.
    alpha, gate_alpha : float, default=0.1
        The standardised coefficients of the experts and of the gate have the priors
        N(0, 1 / alpha) and N(0, 1 / gate_alpha).
    tol : float, default=1e-6
        Stop when the objective changes by less than this.
    max_iter, n_init, random_state, verbose
        As for `MixtureOfExpertsRegressor`.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The sorted labels.
    coef_, intercept_ : ndarray of shape (n_experts, n_classes, n_features) and (n_experts,
    n_classes)
        The experts' logits, which sum to 0 over the classes.
    gate_coef_, gate_intercept_, weights_, log_likelihood_
        As for `MixtureOfExpertsRegressor`.
    history_ : ndarray of shape (n_iter_,)
        The mean log posterior after each iteration.
    converged_, n_iter_, n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import MixtureOfExpertsClassifier
    >>> X = np.random.default_rng(0).normal(size=(400, 2))
    >>> model = MixtureOfExpertsClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0)
    >>> model.predict([[1, 1], [1, -1], [-1, -1]]).tolist()
    [True, False, True]
    """

    def __init__(
        self,
        n_experts: int = 2,
        *,
        gate: str = "softmax",
        alpha: float = 0.1,
        gate_alpha: float = 0.1,
        tol: float = 1e-6,
        max_iter: int = 2000,
        n_init: int = 16,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_experts = n_experts
        self.gate = gate
        self.alpha = alpha
        self.gate_alpha = gate_alpha
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Estimate the gate and the experts. A weight of w counts as w copies of its row."""
        self._check_settings()
        y = class_labels(self, y)
        X = training_rows(self, X)
        check_consistent_length(X, y)
        weights, factor = self._weights(X, sample_weight)
        counted = slice(None) if weights is None else weights > 0
        codes = np.zeros(len(y), np.int32)
        self.classes_, codes[counted] = np.unique(y[counted], return_inverse=True)
        found = self._fit(LogisticExpertsEM, X, codes, weights, len(self.classes_))
        self.log_likelihood_ = found.log_likelihood / factor
        self.coef_, self.intercept_ = Units(*self._units).raw(self._parts[0])
        return self

    def predict(self, X: Any) -> Array:
        """Each row's most probable class."""
        best = self._chances(new_rows(self, X)).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """p(class | row), of shape (n_samples, n_classes)."""
        X = new_rows(self, X)
        return self._chances(X).astype(X.dtype, copy=False)

    def _chances(self, X: Array) -> Array:
        experts = Units(*self._units).on(X, self._parts[0])
        return self._run(X, kernels.blend_experts, experts, True, None)[0]

    def _n_parameters_each(self) -> int:
        return (len(self.classes_) - 1) * (self.n_features_in_ + 1)

    def _scores(self, X: Any, y: Any, output: str) -> Array:
        X, y = new_rows(self, X), column_or_1d(y)
        check_consistent_length(X, y)
        codes = np.full(len(y), -1, np.int32)
        for code, label in enumerate(self.classes_):
            codes[y == label] = code
        if codes.min() < 0:
            row = codes.argmin()
            raise ValueError(
                f"y[{row}] is {y[row : row + 1].item()!r}, which is not among classes_."
            )
        experts = Units(*self._units).on(X, self._parts[0])
        return self._run(X, kernels.expert_scores, experts, (codes, None), output).astype(
            X.dtype, copy=False
        )
