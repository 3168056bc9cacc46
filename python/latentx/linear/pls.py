"""Partial least squares regression."""

from typing import Any, Self

import numpy as np

from .._core import em
from .._core.algebra import eigenpairs, positive_peaks, product
from .._core.backend import kernels
from .._core.estimator import atomic, public
from .._core.scatter import Scatter
from .._core.types import Array
from ._rows import Rows
from ._views import CrossDecomposition


@public
class PLSRegression(CrossDecomposition):
    """Regression on the directions of X that covary most with y.

    A drop-in for `sklearn.cross_decomposition.PLSRegression`, which deflates only the
    cross-covariance (Dayal and MacGregor, 1997).

    Parameters
    ----------
    n_components : int, default=2
        The number of directions.
    scale : bool, default=True
        Standardise the columns of X and y.
    max_iter, tol, copy
        As in scikit-learn, and of no effect: each direction is solved exactly.

    Attributes
    ----------
    x_weights_, y_weights_ : ndarray of shape (n_columns, n_components)
        The leading singular vectors of each deflated cross-covariance; those of X have length 1.
    x_rotations_, y_rotations_ : ndarray of shape (n_columns, n_components)
        What `transform` multiplies the centred and scaled X and y by.
    x_loadings_, y_loadings_ : ndarray of shape (n_columns, n_components)
        The regressions of X and y on the scores of X.
    x_scores_, y_scores_ : ndarray of shape (n_samples, n_components)
        The scores of the training rows, those of y being of its residuals at each step.
    coef_, intercept_ : ndarray of shape (n_targets, n_features) and (n_targets,)
        `predict` is (X − the mean) coef_ᵀ + intercept_.
    n_iter_ : list of int
        1 for each direction.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import PLSRegression
    >>> X = [[0, 1], [1, 0], [2, 2], [3, 5], [4, 1]]
    >>> PLSRegression(2).fit(X, [1, 1, 4, 8, 5]).predict([[10, 20]]).round(6).tolist()
    [30.0]
    """

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the directions. A weight of w counts as w copies of its row."""
        self._check_settings()
        x, y = self._training_views(X, y, sample_weight)
        self._begin(x, y)
        self._check_size(n_samples=len(x.X), n_features=len(x.mean))
        scatter, cross = self._covariances(x, y)
        weights, rotations, loadings, y_loadings = self._directions(scatter, cross, x, y)
        if (k := len(weights)) < self.n_components:
            em.warn(
                f"The y residual is constant, or unrelated to what is left of X, after {k} "
                "components. The others are 0; lower n_components.",
                UserWarning,
            )
        self._finish(
            k,
            x_weights_=weights.T,
            x_rotations_=rotations.T,
            x_loadings_=loadings.T,
            y_weights_=y_loadings.T,
            y_loadings_=y_loadings.T,
            y_rotations_=y_loadings.T @ np.linalg.pinv(y_loadings @ y_loadings.T, hermitian=True),
        )
        self.x_scores_ = self._from_x(x.X, self.x_rotations_ / self._x_std[:, None])
        overlaps = self.y_loadings_.T @ self.y_loadings_
        lengths = np.where(overlaps.diagonal() > 0, overlaps.diagonal(), 1)
        self.y_scores_ = self._from_y(y.X, self.y_loadings_ / lengths / self._y_std[:, None])
        self.y_scores_ -= product(self.x_scores_, np.triu(overlaps, 1) / lengths)
        return self

    def _covariances(self, x: Rows, y: Rows) -> tuple[Scatter, Array]:
        """That of X, formed only if that saves time, and that of y with X."""
        (n, p), q = x.X.shape, len(y.mean)
        if p + q <= min(n, 64 * self.n_components + 2 * q):
            joint = kernels.scatter([x.X, y.X], [x.mean, y.mean], x.weights) / x.total
            return Scatter.of_matrix(joint[:p, :p].copy()), joint[p:, :p]
        return x.scatter(), kernels.cross_product(y.X - y.mean, x.X, x.mean, x.weights) / x.total

    def _directions(self, scatter: Scatter, cross: Array, x: Rows, y: Rows) -> list[Array]:
        """As rows: the weights, rotations and loadings of X, and the loadings of y."""
        x_scales, y_scales = (x.variances > 0) / self._x_std, (y.variances > 0) / self._y_std
        x_spreads, y_spreads = x.deviations * x_scales, y.deviations * y_scales
        cross, rounding = (
            y_scales[:, None] * cross * x_scales,
            1e-14 * np.outer(y_spreads, x_spreads),
        )
        # A covariance keeps half the digits of its rows.
        blurs = np.maximum(x.rounding() / 8, 3e-8) * x_spreads
        W, R, P = np.zeros((3, self.n_components, len(x_scales)))
        Q, k = np.zeros((self.n_components, len(y_scales))), 0
        while k < self.n_components and (np.abs(cross) > rounding).any():
            w = _leading_direction(cross / np.abs(cross).max())
            r = w - np.einsum("a,aj->j", np.einsum("aj,j->a", P[:k], w), R[:k])
            image = scatter.times(r * x_scales) * x_scales
            variance = (r * image).sum()
            if not variance > np.square(blurs * r).sum():
                break
            W[k], R[k], P[k], Q[k] = w, r, image / variance, (cross * r).sum(axis=1) / variance
            cross -= np.outer(Q[k], image)
            k += 1
        return [W[:k], R[:k], P[:k], Q[:k]]


def _leading_direction(cross: Array) -> Array:
    """The first right singular vector."""
    q, p = cross.shape
    if q > p:
        w = eigenpairs(kernels.scatter([cross], [None], None), 1).vectors[0]
    elif q > 1:
        left = eigenpairs(kernels.gram(cross, None, None, np.ones(p)), 1).vectors[0]
        w = np.einsum("a,aj->j", left, cross)
    else:
        w = cross[0]
    return w * positive_peaks(w[None]) / np.sqrt(np.square(w).sum())
