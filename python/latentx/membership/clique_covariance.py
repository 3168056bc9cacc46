"""A covariance with zeros where a graph has no edge."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.covariance import EmpiricalCovariance
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.holes import gaussian_scores, whole_or_holed
from .._core.inputs import (
    check_weights,
    column_indices,
    column_labels,
    feature_names,
    near_one,
    new_rows,
    training_rows,
)
from .._core.progress import Progress
from .._core.types import Array, GaussianModel, Table
from ._covariance_search import CovarianceSearch
from ._graph import columns_of, lists_of, read_graph
from ._patterned import standardised


@public
class CliqueCovariance(Estimator, EmpiricalCovariance):
    """The maximum-likelihood covariance that is exactly 0 wherever a graph has no edge.

    It is first fitted as Z Zᵀ, where Z has a triangular block of columns for each clique, and
    iterative conditional fitting finishes the climb. If the graph is decomposable, Z Zᵀ can be any
    such covariance, and the result has that form. NaN marks a missing value.

    Parameters
    ----------
    graph : adjacency matrix, square frame, networkx graph or None, default=None
        Its nodes are the columns of X: by name if both have names, by number if the nodes are 0,
        1, 2 and so on, and otherwise in their order. None joins every pair.
    edges : list of pairs or None, default=None
        In place of `graph`: pairs of columns, by name or by position.
    method : {"auto", "cliques", "icf"}, default="auto"
        "cliques" stops at Z Zᵀ whatever the graph, and "icf" does only conditional fitting.
    assume_centered : bool, default=False
        Take the mean to be 0.
    store_precision : bool, default=True
        Set `precision_`.
    tol : float, default=1e-12
        Stop when the mean log-likelihood changes by less than this.
    max_iter : int, default=1000
        The most sweeps of each method.
    n_init : int, default=8
        The most starts. More than one is made only if the graph fits the data so badly that the
        likelihood is not concave at the first maximum.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    location_ : ndarray of shape (n_features,)
        The mean.
    covariance_, precision_ : ndarray of shape (n_features, n_features)
        The covariance, which is positive definite, and its inverse.
    factor_ : sparse array of shape (n_features, total size of the cliques), or None
        Z, with Z Zᵀ the covariance. None with "icf", and with "auto" if the graph is not
        decomposable.
    cliques_ : list of list of int
        The positions of the columns of each block; none with "icf".
    is_decomposable_ : bool
        Whether every cycle of four or more nodes has a chord.
    converged_, n_iter_, history_
        Of the sweeps, and the mean log-likelihood after each.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import CliqueCovariance
    >>> X = np.random.default_rng(0).normal(size=(100, 3))
    >>> float(CliqueCovariance(edges=[(0, 1), (1, 2)]).fit(X).covariance_[0, 2])
    0.0
    """

    def __init__(
        self,
        graph: Any = None,
        *,
        edges: Any = None,
        method: str = "auto",
        assume_centered: bool = False,
        store_precision: bool = True,
        tol: float = 1e-12,
        max_iter: int = 1000,
        n_init: int = 8,
        verbose: int = 0,
    ) -> None:
        self.graph = graph
        self.edges = edges
        self.method = method
        self.assume_centered = assume_centered
        self.store_precision = store_precision
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Estimate the mean and the covariance. A weight of w counts as w copies of its row."""
        self._check_settings()
        X = training_rows(self, X)
        settings.check_memory(100.0 * X.shape[1] ** 2, "The covariance", "Use fewer columns.")
        adjacency = self._adjacency(X.shape[1])
        weights = near_one(check_weights(sample_weight, len(X)))
        sample = standardised(X, weights, self.assume_centered, feature_names(self))
        progress = Progress("log-likelihood") if self.verbose else None
        search = CovarianceSearch(
            sample, adjacency, self.method, self.tol, em.Search(self.max_iter, progress, True)
        )
        try:
            run = search.best_run(self.n_init)
            factor = search.factor(run.parameters)
        except OverflowError, np.linalg.LinAlgError:
            raise ValueError(
                "The likelihood has no maximum that can be computed: X has too few rows, or its "
                "columns are too nearly dependent. Drop some columns, or remove edges."
            ) from None
        self.is_decomposable_ = search.is_decomposable
        self.cliques_ = [clique.tolist() for clique in search.cliques]
        fitted, origin, units = run.parameters, sample.origin, sample.units
        squares = np.outer(units, units)
        self.location_ = (origin + units * fitted.mean).astype(X.dtype)
        self.covariance_ = (squares * fitted.covariance).astype(X.dtype)
        self.precision_ = (
            (fitted.precision / squares).astype(X.dtype) if self.store_precision else None
        )
        self._whitener = fitted.factor / units[:, None]
        self._factor = (
            None if factor is None else (*lists_of(factor), factor.data * units[factor.indices])
        )
        history = np.array([*run.objectives, sample.expected(fitted)[0]][1:])
        em.report(self, run, (history - sample.log_volume).tolist())
        if sample.ridge * fitted.precision.diagonal().max() > 0.1:
            em.warn(
                "X has no spread in some direction (too few rows, or constant or dependent "
                "columns), so only a small floor keeps the covariance invertible."
            )
        return self

    @property
    def factor_(self) -> Table | None:
        check_is_fitted(self)
        return self._factor and columns_of(self._factor, self.n_features_in_)

    def get_precision(self) -> Array:
        """The inverse of the covariance."""
        check_is_fitted(self)
        return kernels.factor_products(self._whitener).astype(self.covariance_.dtype)

    def score_samples(self, X: Any) -> Array:
        """The log density of each row's observed values."""
        X, names = new_rows(self, X), feature_names(self)
        return whole_or_holed(gaussian_scores, X, self._density(), "log_densities", names=names)

    def score(self, X_test: Any, y: Any = None) -> float:
        """The mean of the rows' log densities."""
        return float(self.score_samples(X_test).mean(dtype=np.float64))

    def mahalanobis(self, X: Any) -> Array:
        """Each row's squared Mahalanobis distance from the mean. NaN is an error."""
        X = new_rows(self, X)
        peak = np.log(self._whitener.diagonal()).sum() - X.shape[1] / 2 * math.log(2 * math.pi)
        rows = X.astype(np.float64, copy=False)
        logs = on_rows(gaussian_scores, rows, False, self._density(), "log_densities")
        return np.maximum(2 * (peak - logs), 0).astype(X.dtype, copy=False)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _density(self) -> GaussianModel:
        return "full", np.ones(1), self.location_[None], self._whitener[None], None, None

    def _check_settings(self) -> None:
        settings.check_choice("method", self.method, "auto", "cliques", "icf")
        settings.check_flag("assume_centered", self.assume_centered)
        settings.check_flag("store_precision", self.store_precision)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_count("n_init", self.n_init, 1)
        settings.check_verbose(self.verbose)

    def _adjacency(self, d: int) -> Table:
        """In the order of the columns."""
        if self.graph is None and self.edges is None:
            return sparse.csr_array(~np.eye(d, dtype=bool))
        if isinstance(self.edges, Iterator):
            raise ValueError("edges is an iterator, which one fit would use up. Make it a list.")
        adjacency, nodes = read_graph(self.graph, self.edges)
        if self.edges is None and adjacency.shape[0] != d:
            raise ValueError(
                f"graph has {adjacency.shape[0]} nodes, but X has {d} columns. For a list of "
                "edges, use edges=."
            )
        is_unmatched = self.edges is None and column_labels(self) is None
        if nodes is None or (is_unmatched and set(nodes) != set(range(d))):
            return adjacency
        places = column_indices(self, nodes, "The graph") if nodes else np.empty(0)
        ends = places.astype(np.int32)[np.array(adjacency.nonzero())]
        return sparse.csr_array((adjacency.data, tuple(ends)), (d, d))
