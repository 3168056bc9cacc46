"""The Dirichlet-process mixture, by collapsed Gibbs sampling."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from .._core import settings
from .._core.algebra import product
from .._core.backend import kernels
from .._core.cells import bad_cell
from .._core.chain import check_chain, evenly, is_not_binary, run_chain
from .._core.diagnosis import explain_not_finite, on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import (
    check_weights,
    column_labels,
    new_rows,
    training_rows,
    weighted_mean,
    whole_weights,
)
from .._core.randomness import RandomStream, draw_seed, sampling_seed, shuffled_rows
from .._core.types import Array
from ._conjugate import BinaryClusters, GaussianClusters, draw_students
from .polya import check_most, log_prior, next_weights, redraw_concentration

Clusters = GaussianClusters | BinaryClusters

#: The predictive density averages this many of the kept draws, at most.
_PREDICTIVE_DRAWS = 25


@public
class DirichletProcessMixture(ClusterMixin, Estimator):
    """A mixture that learns its number of clusters, by sampling partitions of the rows.

    Parameters
    ----------
    concentration : float, default=1.0
        α. The greater it is, the more readily a row starts a cluster.
    learn_concentration : bool, default=False
        Sample α too, starting from `concentration`.
    concentration_prior : (float, float), default=(1.0, 1.0)
        The shape and the rate of its Gamma prior, if so.
    max_components : int or None, default=None
        K, for the Polya prior, weights ~ Dirichlet(α / K). None is the Dirichlet process.
    family : {"auto", "gaussian", "bernoulli"}, default="auto"
        "auto" is "bernoulli" if X has only 0, 1 and NaN. Only that family allows NaN.
    mean_prior, mean_precision_prior : array or None, and float, default=None and 0.01
        m and κ, in μ ~ N(m, Σ / κ). None is the mean of X.
    covariance_prior : array of shape (n_features, n_features) or None, default=None
        Ψ, in Σ ~ inverse-Wishart(ν, Ψ). None learns it from the clusters during the burn-in.
    degrees_of_freedom_prior : float or None, default=None
        ν. The greater it is, the more alike the clusters' covariances are. None is 3 n_features +
        1.
    beta_prior : (float, float) or None, default=None
        The prior counts of 1 and of 0 in a binary column. None is two rows at the column's mean.
    burn_in, max_iter : int, default=100 and 400
        The sweeps that are discarded, and those that follow.
    n_draws : int, default=100
        How many partitions to keep, evenly spaced.
    random_state : int, RandomState, Generator or None, default=None
        Draws the chain, and the rows of `sample`.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        The summary clustering, which has the least mean variation of information to the kept
        partitions that a local search finds. The largest cluster comes first.
    n_clusters_ : int
        Its number of clusters.
    n_clusters_posterior_ : ndarray
        Entry k is the posterior probability that the rows fill k clusters.
    weights_, means_, covariances_ : ndarray
        Each summary cluster's share of the rows, its posterior mean and, if Gaussian, Ψ / ν.
    partitions_ : ndarray of shape (n_draws, n_samples)
        The kept draws. Under `sample_weight`, each copy of a row has a column.
    concentration_ : float
        The posterior mean of α.
    covariance_prior_ : ndarray of shape (n_features, n_features)
        Ψ, if Gaussian.
    family_ : str
        The family that was used.
    history_ : ndarray of shape (n_iter_,)
        log p(X, partition | α) at each sweep after the burn-in.
    converged_ : bool
        False if that was plainly still climbing.
    n_iter_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import DirichletProcessMixture
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 8, 16], 100)[:, None]
    >>> DirichletProcessMixture(random_state=0).fit(X).n_clusters_
    3
    """

    def __init__(
        self,
        concentration: float = 1.0,
        *,
        learn_concentration: bool = False,
        concentration_prior: Any = (1.0, 1.0),
        max_components: int | None = None,
        family: str = "auto",
        mean_prior: Any = None,
        mean_precision_prior: float = 0.01,
        covariance_prior: Any = None,
        degrees_of_freedom_prior: float | None = None,
        beta_prior: Any = None,
        burn_in: int = 100,
        max_iter: int = 400,
        n_draws: int = 100,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.concentration = concentration
        self.learn_concentration = learn_concentration
        self.concentration_prior = concentration_prior
        self.max_components = max_components
        self.family = family
        self.mean_prior = mean_prior
        self.mean_precision_prior = mean_precision_prior
        self.covariance_prior = covariance_prior
        self.degrees_of_freedom_prior = degrees_of_freedom_prior
        self.beta_prior = beta_prior
        self.burn_in = burn_in
        self.max_iter = max_iter
        self.n_draws = n_draws
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Sample the posterior; `y` is ignored. A weight must be a whole number of copies."""
        self._check_settings()
        X = training_rows(self, X)
        copies = whole_weights(check_weights(sample_weight, len(X)))
        clusters = self._clusters(X, copies)
        n_bytes = 8.0 * min(self.max_iter, self.n_draws) * len(clusters.rows)
        settings.check_memory(n_bytes, "The kept partitions", "Lower n_draws.")
        kept, alphas, counts = [], [], []
        with RandomStream(self.random_state) as stream:
            for (labels, count, alpha), is_kept in run_chain(self, self._sweeps(clusters, stream)):
                alphas.append(alpha)
                counts.append(count)
                if is_kept:
                    kept.append((labels.copy(), alpha))
        draws = np.array([labels for labels, _ in kept])
        self.partitions_ = draws.astype(np.min_scalar_type(-1 - draws.max()))
        self.n_clusters_posterior_ = np.bincount(counts) / len(counts)
        self.concentration_ = math.fsum(alphas) / len(alphas)
        self._predictive = self._average(
            clusters, [kept[s] for s in evenly(len(kept), _PREDICTIVE_DRAWS)]
        )
        labels = self._summarise(clusters, draws)
        self.labels_ = labels if copies is None else labels[(copies.cumsum() - 1).clip(0)]
        if copies is not None and not copies.all():
            self.labels_[copies == 0] = self._scores_of(X[copies == 0], self._summary, "labels")
        return self

    def predict(self, X: Any) -> Array:
        """Each new row's most probable cluster of the summary."""
        return self._scores_of(self._read(X), self._summary, "labels")

    def predict_proba(self, X: Any) -> Array:
        """The chance of each cluster of the summary, given that the row joins one of them."""
        return self._scores_of(self._read(X), self._summary, "responsibilities")

    def score_samples(self, X: Any) -> Array:
        """The log predictive density, averaged over partitions. A row may start a cluster."""
        return self._scores_of(self._read(X), self._predictive, "log_densities")

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of `score_samples`."""
        return weighted_mean(self.score_samples(X), sample_weight)[0]

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """Independent rows from the predictive density, and the cluster that `predict` gives each.

        `random_state` replaces the estimator's own for this call.
        """
        seed = sampling_seed(self, n_samples, random_state)
        if isinstance(self._predictive, tuple):
            rows = draw_students(self._predictive, seed, int(n_samples))
        else:
            rows = self._predictive._draw(seed, int(n_samples))[0]
        return rows, self._scores_of(rows, self._summary, "labels")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.family == "bernoulli"
        return tags

    def _check_settings(self) -> None:
        check_chain(self)
        check_most(self.max_components)
        settings.check_flag("learn_concentration", self.learn_concentration)
        settings.check_above("concentration_prior", self.concentration_prior, (2,))
        settings.check_between("mean_precision_prior", self.mean_precision_prior, 1e-8, 1e8)

    def _clusters(self, X: Array, copies: Array | None) -> Clusters:
        names, counted = column_labels(self), X if copies is None else X.repeat(copies, axis=0)
        is_binary = self.family != "gaussian" and not is_not_binary(counted).any()
        self.family_ = "bernoulli" if is_binary or self.family == "bernoulli" else "gaussian"
        unused = ["mean_prior", "covariance_prior", "degrees_of_freedom_prior"]
        for name in unused if self.family_ == "bernoulli" else ["beta_prior"]:
            if getattr(self, name) is not None:
                raise ValueError(f"{name} is not for the {self.family_} family. Set family.")
        self._check_cells(X)
        return (
            BinaryClusters(self, counted) if is_binary else GaussianClusters(self, counted, names)
        )

    def _check_cells(self, X: Array) -> None:
        names = column_labels(self)
        if self.family_ == "gaussian":
            explain_not_finite(X, names=names)
        elif (bad := is_not_binary(X)).any():
            row, j = np.argwhere(bad)[0]
            raise bad_cell(row, names, j, X[row, j].item(), "the bernoulli family has 0, 1 or NaN.")

    def _sweeps(
        self, clusters: Clusters, stream: np.random.RandomState
    ) -> Iterator[tuple[tuple[Array, int, float], float]]:
        """From too many clusters, since merges succeed more readily than splits."""
        n, alpha, most = len(clusters.rows), float(self.concentration), self.max_components
        k = min(math.isqrt(n), 50, most or n)
        centers = clusters.points[shuffled_rows(stream, n, k)]
        labels = kernels.kmeans_predict(clusters.points, centers)
        hyperprior, n_proposals = np.array(self.concentration_prior, np.float64), 3
        adapting = range(-self.burn_in, -self.burn_in // 5, 4)
        # Merges wait until the prior has learned the clusters' shape.
        calm = -self.burn_in * 4 // 5
        for number in range(-self.burn_in, self.max_iter):
            evidence = kernels.partition_sweep(
                clusters.rows,
                clusters.prior,
                alpha,
                most or 0,
                n_proposals * (number >= calm),
                True,
                draw_seed(stream),
                labels,
            )
            k = len(sizes := np.bincount(labels))
            if number < 0:
                # Enough to try many pairs, but no more splits than cost a sweep. After the burn-in,
                # the moves must not depend on the state.
                n_proposals = 1 + int(min(2 + k * k / 4, 0.5 / ((sizes / n) ** 3).sum(), 500))
            if isinstance(clusters, GaussianClusters) and number in adapting:
                clusters.adapt(labels, k)
            if self.learn_concentration:
                alpha = redraw_concentration(sizes, alpha, most, hyperprior, stream)
            objective = evidence + clusters.log_jacobian + log_prior(sizes, alpha, most)
            yield (labels, k, alpha), objective

    def _average(self, clusters: Clusters, draws: list[tuple[Array, float]]) -> Any:
        """The predictive mixture. Clusters that are the same in several draws are one component."""
        weights, parts = [], []
        for labels, alpha in draws:
            weights.append(next_weights(np.bincount(labels), alpha, self.max_components))
            parts.append(clusters.posterior(labels, len(weights[-1])))
        posterior = [np.concatenate(part) for part in zip(*parts, strict=True)]
        keys = np.hstack([part.reshape(len(part), -1) for part in posterior])
        firsts: dict[bytes, int] = {}
        places = [firsts.setdefault(key.tobytes(), i) for i, key in enumerate(keys)]
        shares = np.bincount(places, np.concatenate(weights)) / len(draws)
        kept = np.flatnonzero(shares)
        return clusters.predictive(shares[kept], tuple(part[kept] for part in posterior))

    def _summarise(self, clusters: Clusters, draws: Array) -> Array:
        # The search holds a table of clusters × clusters for each draw that it looks at.
        affordable = max(int(2e7 / (draws.max() + 8.0) ** 2), 1)
        draws = np.ascontiguousarray(draws[evenly(len(draws), min(affordable, 1000))])
        starts = [draws[s].copy() for s in evenly(len(draws), 3)]
        losses = np.array([kernels.summary_partition(draws, start) for start in starts])
        best = starts[int((losses < losses.min() + 1e-9).argmax())]
        sizes = np.bincount(best)
        order = np.argsort(-sizes, kind="stable")
        labels = np.argsort(order)[best]
        self.n_clusters_ = int(np.count_nonzero(sizes))
        self.weights_ = sizes[order[: self.n_clusters_]] / len(labels)
        posterior = clusters.posterior(labels.astype(np.int32), self.n_clusters_)
        self._summary = clusters.predictive(self.weights_, posterior)
        self.means_ = posterior[0]
        if isinstance(clusters, GaussianClusters):
            self.covariances_, self.covariance_prior_ = (
                posterior[1],
                product(clusters.root, clusters.root.T),
            )
        else:
            for name in ("covariances_", "covariance_prior_"):
                self.__dict__.pop(name, None)
        return labels

    def _read(self, X: Any) -> Array:
        X = new_rows(self, X)
        if self.family_ == "bernoulli":
            self._check_cells(X)
        return X

    def _scores_of(self, X: Array, model: Any, output: str) -> Array:
        if isinstance(model, tuple):
            return on_rows(
                kernels.gaussian_scores, X, False, model, output, names=column_labels(self)
            )
        return model._scores(X, output)
