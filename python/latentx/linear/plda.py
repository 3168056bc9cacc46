"""Probabilistic linear discriminant analysis."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from scipy.special import log_softmax, logsumexp
from sklearn.base import ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from .._core import em, settings
from .._core.backend import kernels
from .._core.cells import is_missing
from .._core.diagnosis import explain_overflow, on_rows
from .._core.estimator import Estimator, atomic, public
from .._core.ids import as_objects, encode, id_array, joined
from .._core.inputs import check_weights, feature_names, new_rows, training_rows, weighted_mean
from .._core.types import Array
from ._identity import Identity
from ._identity_fit import fit_identities, given_identity
from ._rows import Rows
from ._trials import Examples, Trials

#: The most ratios that `predict` and `identify` hold at a time.
_BLOCK = 1 << 21


@public
class PLDA(ClassNamePrefixFeaturesOutMixin, ClassifierMixin, TransformerMixin, Estimator):
    """The latent identity model x = μ + Fᵀ h(person) + Gᵀ w(example) + diagonal noise.

    It learns how people differ and how one person's examples do, and then compares people that it
    has never seen. The people of the fit are enrolled; `enrol` adds others.

    Parameters
    ----------
    n_components : int or None, default=None
        The size of h. It is at most the number of columns, and one less than the number of people,
        which is what None gives.
    n_within_components : int or None, default=None
        The size of w. None is a fifth of (rows − people), up to the number of columns.
    form : {"subspace", "two-covariance"}, default="subspace"
        The second has a full covariance within people, and ignores `n_within_components`. With
        under two rows to spare for each column, its small eigenvalues are raised.
    n_mixtures : int, default=1
        Above 1, a mixture of that many such models, with each person in one of these clusters.
    tol : float, default=1e-5
        Stop when the log-likelihood changes by less than this for each row and column.
    max_iter : int, default=200
        The most iterations of EM.
    random_state : int, RandomState, Generator or None, default=None
        Draws the start of a mixture.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    classes_ : ndarray
        The people who are enrolled.
    mean_, noise_variance_ : ndarray of shape (n_features,)
        μ and the noise. In a mixture, these and the next three have a first axis for the clusters.
    components_, within_components_ : ndarray of shape (size, n_features)
        F and G. The covariance between people is Fᵀ F, and within them Gᵀ G + diag(noise).
    variance_ratios_ : ndarray of shape (n_components,)
        Along each row of F, the variance between people over that within them.
    weights_ : ndarray of shape (n_mixtures,)
        The clusters' shares of people.
    converged_, n_iter_, history_
        Of EM, and the log-likelihood for each row after each iteration.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import PLDA
    >>> model = PLDA.from_parameters(mean=[0.0], between=[[1.0]], within=[[1.0]])
    >>> model.log_likelihood_ratio([[1.0]], [[1.0], [-1.0]]).round(3).tolist()
    [[0.311, -0.356]]
    >>> model.enrol([[2.0], [-2.0]], ["a", "b"]).identify([[2.5], [0.0]]).tolist()
    ['a', None]
    """

    _enrolled: tuple[Array, ...]

    def __init__(
        self,
        n_components: int | None = None,
        n_within_components: int | None = None,
        *,
        form: str = "subspace",
        n_mixtures: int = 1,
        tol: float = 1e-5,
        max_iter: int = 200,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.n_within_components = n_within_components
        self.form = form
        self.n_mixtures = n_mixtures
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(cls, mean: Any, between: Any, within: Any) -> Self:
        """A model with nobody enrolled, from the covariances between and within people."""
        self, model = cls(form="two-covariance"), given_identity(mean, between, within)
        self.n_features_in_ = d = len(model.mean)
        self._store(np.ones(1), [model])
        self.classes_ = np.empty(0, dtype=object)
        self._enrolled = np.empty(0), np.empty((1, 0, d)), np.empty((1, 0))
        return self

    @atomic
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from examples and their people's ids. A weight of w counts as w copies."""
        self._check_settings()
        X = training_rows(self, X)
        weights, ids = check_weights(sample_weight, len(X)), _people(y, len(X))
        rows = Rows(X, weights, feature_names(self))
        if weights is not None:
            rows, ids, weights = rows.without_unweighted(), ids[weights > 0], weights[weights > 0]
        self.classes_, codes = encode(ids, "y")
        if weights is not None:
            weights = weights * (rows.count / weights.sum())
        counts = np.bincount(codes, weights).astype(np.float64)
        run, objective, means = fit_identities(self, rows, codes, counts)
        self._store(*run.parameters)
        if self.n_mixtures == 1:
            enrolled = Examples.of_rows(means, self._models())
            self._enrolled = counts, enrolled.fields * counts[:, None], enrolled.logs
        else:
            self._enrolled = tuple(self._examples(rows.X).grouped(codes, len(counts), weights))
        em.report(self, run, [*run.objectives[1:], objective])
        return self

    @atomic
    def enrol(self, X: Any, y: Any, *, replace: bool = False) -> Self:
        """Add examples of new or known people, with no retraining; or `replace` everyone."""
        examples = self._examples(new_rows(self, X))
        ids = _people(y, len(examples.counts))
        encode(ids, "y")
        if len(self.classes_) and not replace:
            examples, ids = Examples(*self._enrolled).joined(examples), joined(self.classes_, ids)
        self.classes_, codes = encode(ids, "y")
        self._enrolled = tuple(examples.grouped(codes, len(self.classes_)))
        return self

    def log_likelihood_ratio(
        self, A: Any, B: Any, *, a_ids: Any = None, b_ids: Any = None
    ) -> Array:
        """The evidence that each row of A and each row of B show one person, and not two.

        With `a_ids` or `b_ids`, the rows that share an id are one person's examples, and that side
        has an entry for each distinct id, in sorted order.
        """
        A, B = new_rows(self, A), new_rows(self, B)
        a, b = self._sets(A, a_ids, "A"), self._sets(B, b_ids, "B")
        size = 8.0 * len(a.counts) * len(b.counts)
        settings.check_memory(size, "The ratios", "Pass fewer rows at a time, or use verify.")
        return self._trials().all_pairs(a, b, np.result_type(A, B))

    def verify(self, A: Any, B: Any) -> Array:
        """That ratio for each row of A with the same row of B. Above 0, one person is likelier."""
        A, B = new_rows(self, A), new_rows(self, B)
        if len(A) != len(B):
            raise ValueError(f"A has {len(A)} rows and B has {len(B)}; verify pairs them in order.")
        ratios = self._trials().matched(self._examples(A, "A"), self._examples(B, "B"))
        return ratios.astype(np.result_type(A, B), copy=False)

    def predict(self, X: Any) -> Array:
        """The likeliest enrolled person for each row."""
        best = np.concatenate([ratios.argmax(axis=1) for ratios in self._against_enrolled(X)])
        return self.classes_[best]

    def predict_proba(self, X: Any) -> Array:
        """p(person | row), if the row shows one of the enrolled, who are equally likely."""
        shares = self.enrolled_ratios(X)
        shares -= _taken(shares, shares.argmax(axis=1))[:, None]
        shares = kernels.exp_nonpositive(shares.ravel()).reshape(shares.shape)
        shares /= np.einsum("ik->i", shares)[:, None]
        return shares

    def enrolled_ratios(self, X: Any) -> Array:
        """The log likelihood ratio of each row with the examples of each person in `classes_`."""
        return next(self._against_enrolled(X, math.inf))

    def identify(self, X: Any, *, unknown: Any = None, unknown_prior: float = 0.5) -> Array:
        """As `predict`, but `unknown` where a stranger is likelier than any enrolled person.

        `unknown_prior` is the share of rows that are expected to show strangers.
        """
        settings.check_positive("unknown_prior", unknown_prior)
        if unknown_prior >= 1:
            raise ValueError(f"unknown_prior must be below 1, not {unknown_prior}.")
        found = []
        for ratios in self._against_enrolled(X):
            bar = math.log(unknown_prior / (1 - unknown_prior) * ratios.shape[1])
            best = ratios.argmax(axis=1)
            found.append(np.where(_taken(ratios, best) > bar, best, -1))
        if not is_missing(unknown) and unknown in as_objects(self.classes_).tolist():
            raise ValueError(f"unknown={unknown!r} is the id of an enrolled person. Pick another.")
        return joined(self.classes_, id_array([unknown], "unknown"))[np.concatenate(found)]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The weighted share of rows that `predict` gets right."""
        found = self.predict(X)
        codes = encode(joined(found, _people(y, len(found))), "y")[1]
        return weighted_mean(np.equal(*codes.reshape(2, -1)), sample_weight)[0]

    def transform(self, X: Any) -> Array:
        """The mean of h given each row; in a mixture, side by side and times responsibilities."""
        X, models = new_rows(self, X), self._models()
        if len(models) == 1:
            matrix = models[0].projection.T / (1 + models[0].ratios)
            return on_rows(kernels.project, X, self.mean_, matrix, None, names=feature_names(self))
        examples, trials = self._examples(X), self._trials()
        shares = np.zeros((len(models), len(X)))
        shares[trials.used] = np.exp(log_softmax(trials.log_joint(examples), axis=0))
        means = examples.fields / (1 + self.variance_ratios_[:, None]) * shares[..., None]
        return np.hstack(list(means), dtype=X.dtype)

    def score_samples(self, X: Any) -> Array:
        """The log density of each row as an example of a stranger."""
        X, models = new_rows(self, X), self._models()
        examples = self._examples(X)
        if len(models) == 1:
            rows = X.astype(np.float64, copy=False)
            examples.logs[0] = kernels.low_rank_scores(
                rows, False, models[0].spread(), "log_densities"
            )
        return logsumexp(self._trials().log_joint(examples), axis=0).astype(X.dtype, copy=False)

    @property
    def _n_features_out(self) -> int:
        return self.variance_ratios_.size

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_settings(self) -> None:
        if self.n_components is not None:
            settings.check_count("n_components", self.n_components, 1)
        if self.n_within_components is not None:
            settings.check_count("n_within_components", self.n_within_components, 0)
        settings.check_choice("form", self.form, "subspace", "two-covariance")
        settings.check_count("n_mixtures", self.n_mixtures, 1)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_seed(self.random_state)
        settings.check_verbose(self.verbose)

    def _store(self, weights: Array, models: list[Identity]) -> None:
        self.weights_ = weights
        (
            self.mean_,
            self.components_,
            self.within_components_,
            self.noise_variance_,
            self._projection,
            self.variance_ratios_,
        ) = models[0] if len(models) == 1 else map(np.array, zip(*models, strict=True))

    def _models(self) -> list[Identity]:
        parts = self.mean_, self.components_, self.within_components_, self.noise_variance_
        every = *parts, self._projection, self.variance_ratios_
        return (
            [Identity(*every)]
            if len(self.weights_) == 1
            else list(map(Identity, *every, strict=True))
        )

    def _trials(self) -> Trials:
        return Trials(self.weights_, self._models())

    def _examples(self, X: Array, called: str = "X") -> Examples:
        names = feature_names(self)
        examples = on_rows(Examples.of_rows, X, self._models(), names=names, called=called)
        reach = max(examples.fields.max(), -examples.fields.min())
        if not reach < 1e-3 * math.sqrt(np.finfo(X.dtype).max):
            raise explain_overflow(X, False, names, called)
        return examples

    def _sets(self, X: Array, ids: Any, called: str) -> Examples:
        examples, name = self._examples(X, called), f"{called.lower()}_ids"
        if ids is None:
            return examples
        distinct, codes = encode(id_array(ids, name, len(X)), name)
        return examples.grouped(codes, len(distinct))

    def _against_enrolled(self, X: Any, most: float = _BLOCK) -> Iterator[Array]:
        X = new_rows(self, X)
        if not len(self.classes_):
            raise ValueError("Nobody is enrolled. Call enrol first.")
        examples, enrolled, trials = self._examples(X), Examples(*self._enrolled), self._trials()
        step = int(min(max(most / len(self.classes_), 1024), len(X)))
        for first in range(0, len(X), step):
            yield trials.all_pairs(examples.part(slice(first, first + step)), enrolled, X.dtype)


def _taken(table: Array, columns: Array) -> Array:
    """With `argmax`, this is faster than `max` along short rows."""
    return table[np.arange(len(table)), columns]


def _people(y: Any, n_rows: int) -> Array:
    if y is None:
        raise ValueError("PLDA requires y to be passed, but the target y is None.")
    is_flat = isinstance(y, (list, tuple)) and not (y and isinstance(y[0], list))
    is_column = not is_flat and np.asarray(y).ndim == 2
    ids = id_array(column_or_1d(y, warn=True) if is_column else y, "y", n_rows)
    if ids.dtype.kind == "f" and not np.isnan(ids).any() and (ids != np.round(ids)).any():
        check_classification_targets(ids)
    if ids.dtype.kind == "f" and np.isinf(ids).any():
        raise ValueError(f"y contains infinity in row {np.isinf(ids).argmax()}.")
    return ids
