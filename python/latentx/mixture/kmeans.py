"""k-means clustering and vector quantisation."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.blocks import Blocks, add, is_dask, is_large
from .._core.diagnosis import on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import check_enough_rows, check_weights, feature_names, new_rows
from .._core.large import as_floats, blockwise, raw_blocks, training_source
from .._core.progress import Progress
from .._core.randomness import RandomStream, choose_rows
from .._core.scale import column_spread
from .._core.stepwise import check_stream, factors, report_steps, steps
from .._core.types import Array, Table
from ._block_lloyd import BlockLloyd, labels_of, totals_of
from ._lloyd import Lloyd, kmeans_plusplus, rows_of


@public
class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, Estimator):
    """k-means on dense or sparse data: a drop-in for `sklearn.cluster.KMeans`.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of centres.
    init : {"k-means++", "random"}, array or callable, default="k-means++"
        Greedy k-means++; rows drawn at random; centres of shape (n_clusters, n_features); or a
        function `init(X, n_clusters, random_state=...)` that returns such centres.
    n_init : int or "auto", default="auto"
        The number of starts, of which the one with the least inertia is kept. "auto" is 10 for
        "random" and for a function, and otherwise 1.
    max_iter : int, default=300
        The most iterations from one start.
    tol : float, default=1e-4
        Stop when the centres' total squared shift is this share of the columns' mean variance.
    verbose : int, default=0
        Show a progress bar.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts.
    copy_x : bool, default=True
        Has no effect: X is neither copied nor written.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        Has no effect: both give Lloyd's result, and distance bounds are always used.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, n_features)
        The centres, which are the code book of the quantiser.
    labels_ : ndarray of shape (n_samples,)
        Each training row's nearest centre.
    inertia_ : float
        The weighted sum of squared distances to the nearest centres.
    n_iter_ : int
        The iterations of the start that was kept.
    converged_ : bool
        Whether that start stopped before `max_iter` ran out.
    history_ : ndarray of shape (n_iter_,)
        The inertia after each iteration.
    n_features_in_ : int
        The width of the training data.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Its columns' names, if it was a frame with names that are strings.

    Examples
    --------
    >>> from latentx import KMeans
    >>> quantiser = KMeans(2, random_state=0).fit([[0.0], [2.0], [10.0], [12.0]])
    >>> quantiser.decode(quantiser.predict([[3.0], [9.0]])).tolist()
    [[1.0], [11.0]]
    """

    _KEEPS_STREAM = True

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "k-means++",
        n_init: int | str = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: Any = None,
        copy_x: bool = True,
        algorithm: str = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the centres. A weight of w counts as w copies of its row; `y` is ignored."""
        self._check_settings()
        X = training_source(self, X, accept_sparse=True)
        check_enough_rows(X, "n_clusters", self.n_clusters)
        weights = check_weights(sample_weight, X.shape[0])
        settings.check_memory(
            48.0 * self.n_clusters * X.shape[1], "The centres", "Use fewer clusters or columns."
        )
        spread = column_spread(X, weights, each=False, names=feature_names(self))
        kind: Any = BlockLloyd if isinstance(X, Blocks) else Lloyd
        lloyd = kind(X, weights, spread.variances, self.tol)
        progress = Progress("inertia") if self.verbose else None
        with RandomStream(self.random_state) as stream:
            starts = map(lloyd.start, self._first_centers(X, weights, stream))
            run = em.best_run(lloyd, starts, em.Search(self.max_iter, progress))

        partition = run.parameters
        self.cluster_centers_, self.inertia_ = partition.centers, partition.inertia
        self._stream = partition.masses
        if isinstance(X, Blocks):
            self.labels_ = X.each(labels_of, np.int32, partition.centers)
            em.report(self, run, [*run.objectives[1:], partition.inertia])
        else:
            self.labels_ = partition.labels
            em.report(self, run, partition.history())
        n_found = np.count_nonzero(partition.masses)
        if n_found < self.n_clusters:
            em.warn(
                f"Number of distinct clusters ({n_found}) found smaller than n_clusters "
                f"({self.n_clusters}). X may have only {n_found} distinct rows; lower n_clusters."
            )
        return self

    @atomic
    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, decay: float = 0.6
    ) -> Self:
        """Learn from one more batch, by stepwise EM. The first call is a `fit`.

        A batch that is the share s of all the weight so far moves the statistics by s ** decay.
        `labels_` and `inertia_` are those of this batch.
        """
        self._check_settings()
        centers = getattr(self, "cluster_centers_", None)
        check_stream(self, "n_clusters", "cluster_centers_", decay)
        if centers is None:
            return self.fit(X, sample_weight=sample_weight)
        X = new_rows(self, X, accept_sparse=True)
        weights, labels = check_weights(sample_weight, X.shape[0]), labels_of(X, centers)
        masses = getattr(self, "_stream", None)
        masses = np.bincount(labels, weights, len(centers)) if masses is None else masses
        moved, inertias = centers.astype(np.float64), []
        earlier = float(masses.sum())
        for rows, step, seen in steps(X.shape[0], len(centers), weights, earlier, decay):
            inertia, found, residuals, _ = totals_of(
                X[rows], None if weights is None else weights[rows], moved
            )
            kept, gain = factors(masses, found, step, seen)
            masses = kept * masses + gain * found
            moved = kernels.kmeans_update(moved, masses, gain * residuals)[0]
            inertias.append(inertia)
        self.cluster_centers_, self._stream = moved.astype(centers.dtype), masses
        self.labels_ = labels_of(X, self.cluster_centers_)
        self.inertia_ = kernels.kmeans_totals(X, weights, self.cluster_centers_, self.labels_)[1]
        report_steps(self, inertias)
        return self

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Array:
        """Fit, and return each row's distance to each centre."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Encode each row as the index of its nearest centre."""
        X = new_rows(self, X, accept_sparse=True)
        return on_rows(kernels.kmeans_predict, X, self.cluster_centers_)

    def decode(self, labels: Any) -> Array:
        """Rebuild rows from their codes: the result has the axes of `labels`, then features."""
        check_is_fitted(self)
        codes, n_clusters = np.asarray(labels), len(self.cluster_centers_)
        if codes.dtype.kind not in "iuf":
            raise ValueError(f"labels must be integers from predict, not of type {codes.dtype}.")
        if codes.size and (codes.dtype.kind == "f" or codes.min() < 0 or codes.max() >= n_clusters):
            unknown = codes[~np.isin(codes, np.arange(n_clusters))]
            if unknown.size:
                raise ValueError(
                    f"labels must be integers from 0 to {n_clusters - 1}, but one is {unknown[0]}."
                )
        return np.take(self.cluster_centers_, codes.astype(np.intp, copy=False), axis=0)

    @blockwise(width=lambda self: len(self.cluster_centers_))
    def transform(self, X: Any) -> Array:
        """Each row's Euclidean distance to each centre."""
        X = new_rows(self, X, accept_sparse=True)
        return on_rows(kernels.kmeans_distances, X, self.cluster_centers_)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Minus the inertia of X, so that higher is better."""
        if is_large(X):
            check_is_fitted(self)
            blocks = as_floats(raw_blocks(self, X, reset=False), accept_sparse=True)
            weights = check_weights(sample_weight, len(blocks))
            return -blocks.reduce(totals_of, add, self.cluster_centers_, rows=[weights])[0]
        X = new_rows(self, X, accept_sparse=True)
        weights = check_weights(sample_weight, X.shape[0])
        return -on_rows(kernels.kmeans_inertia, X, weights, self.cluster_centers_)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __getstate__(self) -> dict[str, Any]:
        """Without lazy labels, which refer to the rows."""
        return {name: value for name, value in super().__getstate__().items() if not is_dask(value)}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_settings(self) -> None:
        settings.check_count("n_clusters", self.n_clusters, 1)
        settings.check_count("n_init", self.n_init, 1, "auto")
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_amount("tol", self.tol)
        settings.check_verbose(self.verbose)
        settings.check_flag("copy_x", self.copy_x)
        settings.check_choice("algorithm", self.algorithm, "lloyd", "elkan")
        if isinstance(self.init, str):
            settings.check_choice("init", self.init, "k-means++", "random")

    def _first_centers(
        self, X: Table, weights: Array | None, stream: np.random.RandomState
    ) -> Iterator[Array]:
        def checked(centers: Any) -> Array:
            dense = centers.toarray() if sparse.issparse(centers) else centers
            return settings.check_numbers("init", dense, (self.n_clusters, X.shape[1]))

        def n_starts(automatic: int) -> range:
            return range(automatic if isinstance(self.n_init, str) else self.n_init)

        if isinstance(X, Blocks) and (callable(self.init) or isinstance(self.init, str)):
            rows = X.sampled_rows(stream, 50 * self.n_clusters, weights)
            X, weights = X.take(rows), None if weights is None else weights[rows]
        if callable(self.init):
            for _ in n_starts(10):
                yield checked(self.init(X, self.n_clusters, random_state=stream))
        elif not isinstance(self.init, str):
            centers = checked(self.init)
            if len(n_starts(1)) > 1:
                warnings.warn(
                    f"init gives the centres, so one start is made, not n_init={self.n_init}.",
                    RuntimeWarning,
                    stacklevel=5,
                )
            yield centers
        elif self.init == "random":
            for _ in n_starts(10):
                yield rows_of(X, choose_rows(stream, X.shape[0], self.n_clusters, weights))
        else:
            for _ in n_starts(1):
                yield kmeans_plusplus(X, weights, self.n_clusters, stream)
