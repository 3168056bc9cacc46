"""Independent components by the fixed-point iteration."""

from collections.abc import Mapping
from functools import partial
from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.estimator import atomic, public
from ._fixed_point import (
    Contrast,
    WhiteRows,
    by_deflation,
    callers_contrast,
    in_parallel,
    named_contrast,
)
from ._source_base import SourceModel
from ._whitening import whitening_of


@public
class FastICA(SourceModel):
    """Uncorrelated sources that are as far from Gaussian as can be.

    A drop-in for `sklearn.decomposition.FastICA`.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of sources. None is all that X has. No more than its rank are returned.
    algorithm : {"parallel", "deflation"}, default="parallel"
        Find the sources together, or one after another.
    whiten : {"unit-variance", "arbitrary-variance"} or False, default="unit-variance"
        Give each source a variance of 1, or a sum of squares of 1; or take X to be white already.
    fun : {"logcosh", "exp", "cube"} or callable, default="logcosh"
        The contrast. A function gives its first derivative, and the mean of its second along the
        last axis; it runs in NumPy, and takes no sample weights.
    fun_args : dict or None, default=None
        Its arguments. "logcosh" takes "alpha", from 1 to 2.
    max_iter : int, default=200
        The most iterations.
    tol : float, default=1e-4
        Stop when 1 − `|cos|` of every source's turn is less than this.
    w_init : array of shape (n_components, n_components) or None, default=None
        The first unmixing of the whitened rows. None draws one.
    whiten_solver : {"svd", "eigh"}, default="svd"
        As in scikit-learn, and of no effect.
    random_state : int, RandomState, Generator or None, default=None
        Draws the start.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The sources are components_ (x − mean_).
    mixing_ : ndarray of shape (n_features, n_components)
        The rows are mixing_ s + mean_.
    mean_, whitening_ : ndarray of shape (n_features,) and (n_components, n_features)
        The mean, and the map to principal components with a sum of squares of 1. They are absent
        if `whiten` is False.
    converged_, n_iter_, history_
        The history is the turn in each iteration; with "deflation", that of the slowest source.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import FastICA
    >>> sources = np.random.default_rng(0).laplace(size=(5000, 2))
    >>> found = FastICA(random_state=0).fit_transform(sources @ [[1, 2], [3, 1]])
    >>> np.abs(np.corrcoef(sources.T, found.T)[:2, 2:]).max(axis=1).round(2).tolist()
    [1.0, 1.0]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        algorithm: str = "parallel",
        whiten: str | bool = "unit-variance",
        fun: Any = "logcosh",
        fun_args: Mapping[str, Any] | None = None,
        max_iter: int = 200,
        tol: float = 1e-4,
        w_init: Any = None,
        whiten_solver: str = "svd",
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.algorithm = algorithm
        self.whiten = whiten
        self.fun = fun
        self.fun_args = fun_args
        self.max_iter = max_iter
        self.tol = tol
        self.w_init = w_init
        self.whiten_solver = whiten_solver
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Find the sources. A weight of w counts as w copies of its row."""
        self._check_settings(sample_weight)
        rows = self._training_rows(X, sample_weight)
        if self.whiten:
            forward, backward = whitening_of(rows, self.n_components)
            white = WhiteRows(rows, rows.mean, forward)
        else:
            if self.n_components is not None:
                em.warn("Ignoring n_components with whiten=False.", UserWarning)
            settings.check_memory(64.0 * len(rows.mean) ** 2, "The unmixing", "Use fewer columns.")
            forward = backward = np.eye(len(rows.mean))
            white = WhiteRows(rows, None, forward)

        k = len(forward)
        start = self._random_start(k) if self.w_init is None else self.w_init
        start = settings.check_numbers("w_init", start, (k, k))
        if not start.any(axis=1).all():
            raise ValueError("w_init has a row of zeros, which is no direction.")
        iterate = in_parallel if self.algorithm == "parallel" else by_deflation
        run = iterate(self._contrast(white), start, self.tol, self._search("turn"))

        W, size = run.parameters, np.sqrt(rows.count)
        unit = size if self.whiten == "arbitrary-variance" else 1
        self._store(rows.X.dtype, components_=W @ forward / unit, mixing_=backward.T @ W.T * unit)
        if self.whiten:
            self._store(rows.X.dtype, mean_=rows.mean, whitening_=forward / size)
        else:
            for name in ("mean_", "whitening_"):
                self.__dict__.pop(name, None)
        em.report(self, run, run.objectives)
        return self

    def _contrast(self, white: WhiteRows) -> Contrast:
        arguments = self.fun_args or {}
        if callable(self.fun):
            flat = self.algorithm == "deflation"
            return callers_contrast(white, partial(self.fun, **arguments), flat)
        alpha = arguments.get("alpha", 1.0)
        settings.check_amount("alpha in fun_args", alpha)
        if not 1 <= alpha <= 2:
            raise ValueError(f"alpha must be in [1,2], but fun_args has {alpha}.")
        return named_contrast(white, self.fun, alpha if self.fun == "logcosh" else 1.0)

    def _check_settings(self, sample_weight: Any) -> None:
        settings.check_choice("algorithm", self.algorithm, "parallel", "deflation")
        if self.whiten is not False:
            settings.check_choice("whiten", self.whiten, "unit-variance", "arbitrary-variance")
        settings.check_choice("whiten_solver", self.whiten_solver, "svd", "eigh")
        if not callable(self.fun):
            settings.check_choice("fun", self.fun, "logcosh", "exp", "cube")
        elif sample_weight is not None:
            raise ValueError("A fun of your own takes its own mean, and so no sample_weight.")
        if not (self.fun_args is None or isinstance(self.fun_args, Mapping)):
            raise ValueError(f"fun_args must be a dict or None, not {self.fun_args!r}.")
