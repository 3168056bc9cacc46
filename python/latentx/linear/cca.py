"""Canonical correlation analysis."""

from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.algebra import inverse_or_zero, positive_peaks, product
from .._core.blocks import is_dask, is_large
from .._core.estimator import atomic, public
from .._core.inputs import check_weights, feature_names, new_rows, other_rows, training_rows
from .._core.large import as_floats, training_source
from .._core.summary import WIDEST_KEPT, Summary, earlier_summary, summary_of, with_more
from .._core.types import Array
from ._roots import Basis, basis_of, canonical_pairs, standardised_roots
from ._rows import Rows, SummedRows
from ._views import CrossDecomposition, check_pairs


@public
class CCA(CrossDecomposition):
    """The most correlated pairs of directions in two views, solved directly.

    A drop-in for `sklearn.cross_decomposition.CCA`.

    Parameters
    ----------
    n_components : int, default=2
        The number of pairs.
    scale : bool, default=True
        Standardise the columns. It changes the weights' units and the ridge, not the correlations.
    alpha : float or (float, float), default=0
        A ridge: it is added to the variances of both views, or of each, after any scaling.
    max_iter, tol, copy
        As in scikit-learn, and of no effect.

    Attributes
    ----------
    correlations_ : ndarray of shape (n_components,)
        The correlation of each pair of scores on the training rows.
    x_rotations_, y_rotations_ : ndarray of shape (n_columns, n_components)
        What `transform` multiplies the centred and scaled views by.
    x_weights_, y_weights_ : ndarray of shape (n_columns, n_components)
        Those directions, made orthonormal in turn.
    x_loadings_, y_loadings_ : ndarray of shape (n_columns, n_components)
        Each view's regression on its own scores.
    coef_, intercept_ : ndarray of shape (n_targets, n_features) and (n_targets,)
        `predict` is (X − the mean) coef_ᵀ + intercept_.
    n_iter_ : list of int
        1 for each pair.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import CCA
    >>> X = [[0, 1], [1, 0], [2, 2], [3, 5], [4, 1]]
    >>> CCA(1).fit(X, [1, 1, 4, 8, 5]).correlations_.round(6).tolist()
    [1.0]
    """

    _KEEPS_STREAM = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        scale: bool = True,
        alpha: Any = 0.0,
        max_iter: int = 500,
        tol: float = 1e-6,
        copy: bool = True,
    ) -> None:
        self.n_components = n_components
        self.scale = scale
        self.alpha = alpha
        self.max_iter = max_iter
        self.tol = tol
        self.copy = copy

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Find the pairs. A weight of w counts as w copies of its row."""
        self._check_settings()
        if is_large(X) and (is_dask(X) or X.shape[0] > X.shape[1]):
            self._check_y(y)
            blocks = training_source(self, X)
            others = as_floats(blocks.beside(y), "y")
            check_pairs(blocks, others)
            weights = check_weights(sample_weight, len(blocks))
            summary = summary_of([blocks, others], weights, [feature_names(self), self._y_names])
            return self._fit(*self._summed(summary, blocks.dtype, others.dtype))
        return self._fit(*self._training_views(X, y, sample_weight))

    @atomic
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Add rows to the means and the covariances of the earlier ones, and fit to all."""
        self._check_settings()
        if "_stream" in vars(self):
            X, Y = new_rows(self, X), self._new_y(y)
        else:
            self._check_y(y)
            X, Y = training_rows(self, X), other_rows(y, "y", column=True)
        check_pairs(X, Y)
        weights, names = check_weights(sample_weight, len(X)), [feature_names(self), self._y_names]
        summary = with_more(earlier_summary(self), [X, Y], weights, names)
        return self._fit(*self._summed(summary, X.dtype, Y.dtype))

    def _check_settings(self) -> None:
        super()._check_settings()
        check_ridges(self.alpha)

    def _summed(self, summary: Summary, *types: np.dtype[Any]) -> tuple[Rows, Rows]:
        d = self.n_features_in_
        return (
            SummedRows(summary, slice(d), types[0], feature_names(self)),
            SummedRows(summary, slice(d, None), types[1], self._y_names, "y"),
        )

    def _fit(self, x: Rows, y: Rows) -> Self:
        self._begin(x, y)
        self._check_size(n_samples=x.shape[0], n_features=len(x.mean), n_targets=len(y.mean))
        ridges, roots, mean = (
            check_ridges(self.alpha),
            standardised_roots(x, y),
            np.r_[x.mean, y.mean],
        )
        joint = np.hstack(roots) * np.r_[x.deviations, y.deviations]
        self._stream = x.stream(mean, product(joint.T, joint) if len(mean) <= WIDEST_KEPT else None)
        bases = list(map(self._basis, (x, y), roots, strict=True))
        values, directions = canonical_pairs(bases, ridges, self.n_components)
        k, parts = len(values), list(map(_Side, bases, directions, strict=True))
        signs = positive_peaks(parts[0].weights.T)
        found = {
            f"{name}_{kind}_": getattr(side, kind) * signs
            for name, side in zip("xy", parts, strict=True)
            for kind in ("weights", "rotations", "loadings")
        }
        self._finish(k, **found)
        self.correlations_ = np.zeros(self.n_components)
        self.correlations_[:k] = np.minimum((parts[0].scores * parts[1].scores).sum(axis=0), 1)
        self._explain([len(basis.lengths) for basis in bases], x.n_distinct, ridges)
        return self

    def _basis(self, view: Rows, root: Array) -> Basis:
        """The rank is judged on standardised columns, whatever `scale` is."""
        basis = basis_of(root, view.rounding())
        if self.scale or not len(basis.lengths):
            return basis
        core = basis.lengths[:, None] * basis.right * view.deviations
        # With the largest columns first, the small singular values keep their digits.
        order = np.argsort(-view.deviations)
        right, lengths, turn = np.linalg.svd(core.T[order], full_matrices=False)
        return Basis(basis.left @ turn.T, lengths, right[np.argsort(order)].T)

    def _explain(self, ranks: list[int], n_rows: int, ridges: tuple[float, float]) -> None:
        if min(ranks) < self.n_components:
            em.warn(
                f"X has rank {ranks[0]} and y has rank {ranks[1]} (constant or dependent columns, "
                f"or few rows), so there are only {min(ranks)} pairs. The other components are 0.",
                UserWarning,
            )
            return
        # A view that spans all the rows matches anything, unless its own ridge stops it.
        spanned = sum(rank for rank, ridge in zip(ranks, ridges, strict=True) if not ridge)
        if spanned >= n_rows - any(ridges):
            em.warn(
                f"{n_rows} rows are too few for views of ranks {ranks[0]} and {ranks[1]}: some "
                "correlations are 1 whatever the data. Set alpha above 0.",
                UserWarning,
            )


class _Side:
    """One view's results, from its canonical directions in the coordinates of its basis."""

    def __init__(self, basis: Basis, directions: Array) -> None:
        orthonormal, triangle = np.linalg.qr(directions)
        self.weights = basis.right.T @ (orthonormal * np.sign(triangle.diagonal()))
        directions = directions / np.abs(triangle.diagonal())
        self.rotations = basis.right.T @ directions
        inner = basis.lengths[:, None] * directions
        scales = inverse_or_zero(np.linalg.norm(inner, axis=0))
        inner *= scales
        self.scores = basis.left @ inner
        covariances = (inner.T * basis.lengths) @ basis.right
        self.loadings = np.linalg.solve(inner.T @ inner, covariances).T * scales


def check_ridges(alpha: Any) -> tuple[float, float]:
    is_pair = isinstance(alpha, (tuple, list, np.ndarray)) and np.shape(alpha) == (2,)
    first, second = alpha if is_pair else (alpha, alpha)
    for ridge in (first, second):
        settings.check_amount("alpha", ridge)
    return float(first), float(second)
