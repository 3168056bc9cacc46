"""A softmax gate over linear-Gaussian experts."""

from typing import Any, Self

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Bunch, check_consistent_length
from sklearn.utils.validation import validate_data

from .._core import settings
from .._core.backend import kernels
from .._core.diagnosis import explain_not_finite
from .._core.estimator import atomic, public
from .._core.inputs import new_rows, other_rows, total_weight, training_rows
from .._core.randomness import sampling_seed
from .._core.scale import column_spread
from .._core.types import Array
from ._experts_base import Experts
from ._experts_em import GaussianExpertsEM, gaussian_terms
from ._gate import Units


@public
class MixtureOfExpertsRegressor(RegressorMixin, Experts):
    """p(y | x) = Σ_k g_k(x) N(y; a_k + B_k x, Σ_k), where g is a softmax of x.

    Parameters
    ----------
    n_experts : int, default=2
        They come out in the order of their mean weight, the greatest first.
    gate : {"softmax", "constant"}, default="softmax"
        A constant gate ignores x, which gives a mixture of regressions.
    alpha : float, default=1e-8
        The ridge on an expert's standardised coefficients: their prior is N(0, Σ_k / alpha). It
        also counts as alpha rows whose residuals have the variance of y.
    gate_alpha : float, default=1e-4
        The gate's standardised coefficients have the prior N(0, 1 / gate_alpha).
    tol : float, default=1e-7
        Stop when the objective changes by less than this.
    max_iter : int, default=2000
        The most iterations from one start.
    n_init : int, default=16
        The number of starts. All climb a little, and only the best few go on to the end.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and the values of `sample`.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    coef_ : ndarray of shape (n_experts, n_features) or (n_experts, n_outputs, n_features)
    intercept_ : ndarray of shape (n_experts,) or (n_experts, n_outputs)
    noise_variance_ : ndarray of shape (n_experts,) or (n_experts, n_outputs, n_outputs)
        The experts. The second shapes are for a y of two dimensions.
    gate_coef_, gate_intercept_ : ndarray of shape (n_experts, n_features) and (n_experts,)
        The gate's logits, which sum to 0 over the experts.
    weights_ : ndarray of shape (n_experts,)
        The mean of the gate over the training rows.
    log_likelihood_ : float
        The total of the training rows, without the priors.
    history_ : ndarray of shape (n_iter_,)
        The mean log posterior, of standardised y, after each iteration.
    converged_, n_iter_, n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import MixtureOfExpertsRegressor
    >>> x = np.linspace(-1, 1, 200)[:, None]
    >>> y = np.abs(x[:, 0]) + 0.01 * np.random.default_rng(0).normal(size=200)
    >>> MixtureOfExpertsRegressor(random_state=0).fit(x, y).predict([[-3], [5]]).round().tolist()
    [3.0, 5.0]
    """

    def __init__(
        self,
        n_experts: int = 2,
        *,
        gate: str = "softmax",
        alpha: float = 1e-8,
        gate_alpha: float = 1e-4,
        tol: float = 1e-7,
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
        if y is None:
            validate_data(self, y=y)
        X = training_rows(self, X)
        Y, (weights, factor) = _targets(X, y), self._weights(X, sample_weight)
        means, variances, _ = column_spread(Y, weights, each=True, called="y")
        scales = np.sqrt(np.where(variances > 0, variances, 1))
        self._y_units, self._is_flat = (means, scales), np.asarray(y).ndim == 1
        found = self._fit(GaussianExpertsEM, X, (Y - means) / scales, weights, Y.shape[1])
        jacobian = total_weight(weights, len(X)) * np.log(scales).sum()
        self.log_likelihood_ = float(found.log_likelihood - jacobian) / factor
        slopes, intercepts = Units(*self._units).raw(self._raw_maps())
        noise = self._covariances()
        self.coef_ = slopes[:, 0] if self._is_flat else slopes
        self.intercept_ = self._shaped(intercepts)
        self.noise_variance_ = noise[:, 0, 0] if self._is_flat else noise
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The mean of y given each row, and its standard deviation if asked for.

        If y has several modes, the mean may lie between them: see `predict_distribution`.
        """
        X = new_rows(self, X)
        noise = np.einsum("kii->ki", self._covariances()) if return_std else None
        experts = Units(*self._units).on(X, self._raw_maps())
        means, variances = self._run(X, kernels.blend_experts, experts, False, noise)
        means = self._shaped(means).astype(X.dtype, copy=False)
        return (
            (means, self._shaped(np.sqrt(variances)).astype(X.dtype, copy=False))
            if return_std
            else means
        )

    def predict_distribution(self, X: Any) -> Bunch:
        """The Gaussian mixture that y has given each row.

        It has `weights` (n_samples, n_experts), `means` (n_samples, n_experts[, n_outputs]), and
        `variances`, which are `noise_variance_`.
        """
        weights, means = self._components(new_rows(self, X))
        return Bunch(
            weights=weights, means=self._shaped(means), variances=self.noise_variance_.copy()
        )

    def sample(self, X: Any, n_samples: int | None = None, *, random_state: Any = None) -> Array:
        """A draw of y for each row; or that many, along a new first axis.

        `random_state` replaces the estimator's own for this call.
        """
        X, count = new_rows(self, X), 1 if n_samples is None else n_samples
        rng = np.random.default_rng(sampling_seed(self, count, random_state))
        n_bytes = 8.0 * count * len(X) * (self._parts[1].size + 4)
        settings.check_memory(n_bytes, "The draws", "Draw fewer at a time.")
        weights, means = self._components(X)
        levels = rng.random((count, len(X)))
        chosen = np.zeros(levels.shape, np.intp)
        for bound in weights.T[:-1].cumsum(axis=0):
            chosen += levels > bound
        roots = self._y_units[1][:, None] * np.linalg.cholesky(self._parts[1])
        noise = rng.standard_normal((*chosen.shape, means.shape[2]))
        draws = means[np.arange(len(X)), chosen] + np.einsum("snij,snj->sni", roots[chosen], noise)
        return self._shaped(draws[0] if n_samples is None else draws).astype(X.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _shaped(self, values: Array) -> Array:
        return values[..., 0] if self._is_flat else values

    def _raw_maps(self) -> Array:
        """From standardised x to y in the caller's units."""
        maps = self._parts[0] * self._y_units[1][:, None]
        maps[..., -1] += self._y_units[0]
        return maps

    def _covariances(self) -> Array:
        return self._parts[1] * np.outer(self._y_units[1], self._y_units[1])

    def _components(self, X: Array) -> tuple[Array, Array]:
        weights = self._run(X, kernels.gate_weights, len(X))
        _, center, maps = Units(*self._units).on(X, self._raw_maps())
        flat = maps.reshape(-1, maps.shape[2]).T
        means = kernels.project(X.astype(np.float64, copy=False), center, flat[:-1], flat[-1])
        return weights, means.reshape(len(X), *maps.shape[:2])

    def _n_parameters_each(self) -> int:
        _, m, width = self._parts[0].shape
        return m * width + m * (m + 1) // 2

    def _scores(self, X: Any, y: Any, output: str) -> Array:
        X = new_rows(self, X)
        (means, scales), units = self._y_units, Units(*self._units)
        Y = _targets(X, y, len(means))
        maps, logs = gaussian_terms(self._parts[0], self._parts[1], units)
        targets = (Y - means) / scales, logs - np.log(scales).sum()
        scores = self._run(X, kernels.expert_scores, (X, units.center, maps), targets, output)
        return scores.astype(X.dtype, copy=False)


def _targets(X: Array, y: Any, width: int | None = None) -> Array:
    Y = other_rows(y, "y", width, column=True).astype(np.float64, copy=False)
    check_consistent_length(X, Y)
    explain_not_finite(Y, called="y")
    return Y
