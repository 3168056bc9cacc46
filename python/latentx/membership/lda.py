"""Latent Dirichlet allocation."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.blocks import Blocks
from .._core.estimator import atomic, public
from .._core.inputs import check_weights, column_labels, new_rows, training_rows, whole_weights
from .._core.large import training_source
from .._core.progress import watched
from .._core.randomness import RandomStream
from .._core.types import Array, Table
from ._corpus import BlockCorpus, Corpus, corpus_of, refuse
from ._topic_base import TopicModel
from ._topic_learners import (
    Batch,
    Collapsed,
    Gibbs,
    Learner,
    Online,
    Schedule,
    StochasticCollapsed,
    Task,
)
from ._topic_priors import LEAST_PRIOR, MOST_PRIOR, Priors, seed_cells
from ._topic_variational import bound_of, lookup_of

#: CVB0 keeps non-zero counts × topics shares up to the first. Where words are rare, a word's own
#: share matters more, and it keeps up to the second.
_MOST_SHARES = 2**27, 2**29
_FEW_COUNTS_A_WORD = 40


@public
class LatentDirichletAllocation(TopicModel):
    """Topics of word counts. A drop-in for scikit-learn's class, with two better learners.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics.
    doc_topic_prior : float, array of shape (n_components,) or None, default=None
        α, of the Dirichlet prior on a document's proportions. None is 1 / n_components.
    topic_word_prior : float or None, default=None
        η, of the Dirichlet prior on a topic's words. None is 1 / n_components.
    learning_method : {"batch", "online", "cvb0", "gibbs"}, default="batch"
        Variational Bayes on all the documents or in batches; collapsed variational Bayes, which
        finds the best topics for its time; or sampling, which needs whole counts and weights.
    learning_decay, learning_offset : float, default=0.7 and 10.0
        Online step t has the size (learning_offset + t) ** -learning_decay.
    max_iter : int, default=10
        The passes over the documents, after `burn_in`. "gibbs" averages these.
    batch_size : int, default=128
        The documents in an online step.
    evaluate_every : int, default=-1
        If positive: after every so many passes, stop if `bound_` changed by less than `perp_tol`.
    total_samples : float, default=1e6
        How many documents the stream of `partial_fit` has in all.
    perp_tol : float, default=0.1
        See `evaluate_every`.
    mean_change_tol, max_doc_update_iter : float and int, default=1e-3 and 100
        A document's iterations stop when its topic counts change by less than the first, on
        average, or after the second.
    n_jobs : int or None, default=None
        Has no effect: the kernels always use latentx's threads.
    verbose : int, default=0
        Show a progress bar.
    random_state : int, RandomState, Generator or None, default=None
        Draws the start, the sampler's moves, and the documents of `sample`.
    burn_in : int or "auto", default="auto"
        Passes before those that count: by default none for "batch" and "online", up to 30 for
        "cvb0", and 500 for "gibbs".
    learn_doc_topic_prior : bool, default=False
        Learn an α for each topic, starting from `doc_topic_prior`.
    seed_words : list of lists, dict or None, default=None
        For the first topics, or for those that a dict numbers: words, or columns, to gather there.
    seed_weight : float, default=0.5
        A seed word's extra prior count in its topic, as a multiple of its count in the corpus.
    vocabulary : sequence, dict or None, default=None
        The word of each column. A frame's column names serve too.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        Each topic's expected count of each word, plus the prior. Normalise a row for p(word |
        topic).
    exp_dirichlet_component_ : ndarray of shape (n_components, n_features)
        exp E log p(word | topic).
    doc_topic_prior_ : float, or ndarray of shape (n_components,) if it was an array or is learned
    topic_word_prior_ : float
    bound_ : float
        exp(−`score` / tokens) of the training documents.
    history_ : ndarray of shape (n_iter_,)
        For each token, after each pass: the bound, for "batch"; and for the others, the
        log-likelihood or its bound as the pass met it.
    converged_ : bool
        Whether the last pass, or the last between evaluations, met `perp_tol`.
    n_iter_, n_batch_iter_ : int
        The passes after the burn-in, and 1 more than the number of updates.
    random_state_ : RandomState
        A copy of the stream that `partial_fit` goes on with.
    n_features_in_, feature_names_in_
        The width of X and, if it had any, its columns' names.

    Examples
    --------
    >>> from latentx import LatentDirichletAllocation
    >>> X = [[5, 3, 0, 0], [4, 2, 0, 0], [0, 0, 6, 2], [0, 0, 3, 1]]
    >>> words = ["goal", "match", "vote", "law"]
    >>> model = LatentDirichletAllocation(2, seed_words=[[0]], random_state=0).fit(X)
    >>> model.top_words(2, words).tolist()
    [['goal', 'match'], ['vote', 'law']]
    """

    def __init__(
        self,
        n_components: int = 10,
        *,
        doc_topic_prior: Any = None,
        topic_word_prior: float | None = None,
        learning_method: str = "batch",
        learning_decay: float = 0.7,
        learning_offset: float = 10.0,
        max_iter: int = 10,
        batch_size: int = 128,
        evaluate_every: int = -1,
        total_samples: float = 1e6,
        perp_tol: float = 1e-1,
        mean_change_tol: float = 1e-3,
        max_doc_update_iter: int = 100,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
        burn_in: int | str = "auto",
        learn_doc_topic_prior: bool = False,
        seed_words: Any = None,
        seed_weight: float = 0.5,
        vocabulary: Any = None,
    ) -> None:
        self.n_components = n_components
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.learning_method = learning_method
        self.learning_decay = learning_decay
        self.learning_offset = learning_offset
        self.max_iter = max_iter
        self.batch_size = batch_size
        self.evaluate_every = evaluate_every
        self.total_samples = total_samples
        self.perp_tol = perp_tol
        self.mean_change_tol = mean_change_tol
        self.max_doc_update_iter = max_doc_update_iter
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state
        self.burn_in = burn_in
        self.learn_doc_topic_prior = learn_doc_topic_prior
        self.seed_words = seed_words
        self.seed_weight = seed_weight
        self.vocabulary = vocabulary

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn topics from documents × words counts; `y` is ignored.

        A weight of w counts as w copies of its document.
        """
        self._check_settings()
        X = training_source(self, X, accept_sparse=True)
        if isinstance(X, Blocks) and self.learning_method != "batch":
            X = training_rows(self, X.whole(f"learning_method={self.learning_method!r}"))
        corpus = self._training_corpus(X, sample_weight, self.learning_method == "gibbs")
        schedule = self._schedule(corpus.population(), 1)
        with self._first_stream() as stream:
            task = Task(corpus, X.shape[1], self._first_priors(corpus, 1), self._effort(), stream)
            learner = self._learner(task, schedule)
            burn_in = learner.burn_in if isinstance(self.burn_in, str) else self.burn_in
            passes = self._passes(learner, task, burn_in)
            history = list(watched(passes, "objective", burn_in + self.max_iter, self.verbose))
            bound = self._store(learner.table(), task, X.dtype, with_bound=True)
        self.bound_ = math.exp(min(-bound, 700))
        if isinstance(learner, Batch):
            history = [*history, bound][1:]
        self.n_batch_iter_ = schedule.step if isinstance(learner, Online) else len(history) + 1
        self.history_ = np.array(history[burn_in:])
        self.n_iter_ = len(self.history_)
        if self.evaluate_every <= 0:
            changes = np.abs(np.diff(np.exp(-np.maximum(history[-2:], -700))))
            self.converged_ = bool((changes < self.perp_tol).any())
        elif self.n_iter_ and not self.converged_:
            em.warn(
                f"The topics did not converge in {self.n_iter_} passes. Raise max_iter or perp_tol."
            )
        return self

    def fit_transform(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, normalize: bool = True
    ) -> Array:
        """`fit`, and then `transform`."""
        return self.fit(X, sample_weight=sample_weight).transform(X, normalize=normalize)

    @atomic
    def partial_fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Online steps on more documents: by stochastic CVB0 for "cvb0" and "gibbs"."""
        self._check_settings()
        continues = hasattr(self, "components_")
        if continues and len(self.components_) != self.n_components:
            raise ValueError(
                f"partial_fit needs the n_components of the earlier calls, {len(self.components_)}."
            )
        X = (new_rows if continues else training_rows)(self, X, accept_sparse=True)
        corpus = self._training_corpus(X, sample_weight, False)
        schedule = self._schedule(self.total_samples, self.n_batch_iter_ if continues else 1)
        with RandomStream(0) if continues else self._first_stream() as stream:
            if continues:
                stream.set_state(self._stream_state)
                priors = self._priors()
                priors.learns_alpha = self.learn_doc_topic_prior
            else:
                priors = self._first_priors(corpus, self.total_samples / corpus.population())
                self.n_iter_, self.history_, self.converged_ = 0, np.empty(0), False
            task = Task(corpus, X.shape[1], priors, self._effort(), stream)
            kind = StochasticCollapsed if self.learning_method in ("cvb0", "gibbs") else Online
            learner = kind(task, schedule, self.components_.T if continues else None)
            learner.sweep(True)
            self._store(learner.table(), task, self.components_.dtype if continues else X.dtype)
        self.n_batch_iter_ = schedule.step
        return self

    @property
    def random_state_(self) -> np.random.RandomState:
        check_is_fitted(self)
        stream = np.random.RandomState()
        stream.set_state(self._stream_state)
        return stream

    def _check_settings(self) -> None:
        settings.check_count("n_components", self.n_components, 1)
        methods = "batch", "online", "cvb0", "gibbs"
        settings.check_choice("learning_method", self.learning_method, *methods)
        settings.check_between("learning_decay", self.learning_decay, 0, 1)
        settings.check_between("learning_offset", self.learning_offset, 1, 1e100)
        settings.check_between("total_samples", self.total_samples, 1e-3, 1e15)
        settings.check_between("seed_weight", self.seed_weight, 1e-8, 1e4)
        settings.check_count("max_iter", self.max_iter, 0)
        settings.check_count("burn_in", self.burn_in, 0, "auto")
        settings.check_count("batch_size", self.batch_size, 1)
        settings.check_count("max_doc_update_iter", self.max_doc_update_iter, 0)
        settings.check_count("evaluate_every", self.evaluate_every, -(2**31))
        settings.check_count("n_jobs", 1 if self.n_jobs is None else self.n_jobs, -(2**31))
        settings.check_amount("perp_tol", self.perp_tol)
        settings.check_amount("mean_change_tol", self.mean_change_tol)
        settings.check_flag("learn_doc_topic_prior", self.learn_doc_topic_prior)
        settings.check_verbose(self.verbose)

    def _training_corpus(
        self, X: Table, sample_weight: Any, is_whole: bool
    ) -> Corpus | BlockCorpus:
        n_bytes = 40.0 * X.shape[1] * self.n_components
        settings.check_memory(n_bytes, "The topics", "Use fewer topics, or fewer words.")
        names, weights = column_labels(self), check_weights(sample_weight, X.shape[0])
        if isinstance(X, Blocks):
            return BlockCorpus(X, names, weights)
        if is_whole:
            whole_weights(weights)
            if (fractions := (every := corpus_of(X, names)).amounts % 1 > 0).any():
                reason = "learning_method='gibbs' needs whole counts. Use 'cvb0'."
                raise refuse(every, fractions, names, reason)
        return corpus_of(X, names, weights)

    def _first_stream(self) -> RandomStream:
        """One whose state can be stored."""
        if isinstance(self.random_state, np.random.Generator):
            return RandomStream(self.random_state.integers(2**32))
        return RandomStream(self.random_state)

    def _first_priors(self, corpus: Corpus | BlockCorpus, magnification: float) -> Priors:
        k, n_words = self.n_components, self.n_features_in_
        alpha = _prior("doc_topic_prior", self.doc_topic_prior, k, (k,))
        eta = float(_prior("topic_word_prior", self.topic_word_prior, k, ()))
        cells, amounts = seed_cells(self.seed_words, self._words(), n_words, k), np.empty(0)
        if len(cells):
            counts = corpus.word_counts(n_words)[cells // k]
            amounts = self.seed_weight * magnification * np.maximum(counts, 1)
        return Priors(alpha, eta, (cells, amounts), self.learn_doc_topic_prior)

    def _schedule(self, population: float, step: int) -> Schedule:
        return Schedule(
            self.batch_size, self.learning_offset, self.learning_decay, population, step
        )

    def _learner(self, task: Task, schedule: Schedule) -> Learner:
        if self.learning_method == "online":
            return Online(task, schedule)
        if self.learning_method == "cvb0":
            size = len(task.corpus.words)
            is_small = (
                size * self.n_components <= _MOST_SHARES[size < _FEW_COUNTS_A_WORD * task.n_words]
            )
            return Collapsed(task) if is_small else StochasticCollapsed(task, schedule)
        return Batch(task) if self.learning_method == "batch" else Gibbs(task)

    def _passes(self, learner: Learner, task: Task, burn_in: int) -> Iterator[float]:
        """The objective that each pass met, for each token."""
        last, self.converged_, n_tokens = math.inf, False, _n_tokens(task.corpus)
        for number in range(1 - burn_in, self.max_iter + 1):
            yield learner.sweep(number > 0) / n_tokens
            if number > 0 and self.evaluate_every > 0 and number % self.evaluate_every == 0:
                lookup = lookup_of(learner.table(), task.priors)
                bound = bound_of(task.corpus, lookup, task.priors.alpha, task.effort)
                perplexity = math.exp(min(-bound / n_tokens, 700))
                if abs(perplexity - last) < self.perp_tol:
                    self.converged_ = True
                    return
                last = perplexity

    def _store(self, table: Array, task: Task, dtype: Any, with_bound: bool = False) -> float:
        """Returns the bound for each token, if it is asked for."""
        priors, lookup = task.priors, lookup_of(table, task.priors)
        self.components_ = table.T.astype(dtype, copy=False)
        is_even = np.ndim(self.doc_topic_prior) == 0 and np.ptp(priors.alpha) == 0
        is_number = is_even and not priors.learns_alpha
        self.doc_topic_prior_ = float(priors.alpha[0]) if is_number else priors.alpha
        self.topic_word_prior_, self._seeds = priors.eta, priors.seeds
        self._stream_state = task.stream.get_state()
        self._is_collapsed = self.learning_method in ("cvb0", "gibbs")
        collapsed = self._is_collapsed and (table.astype(np.float32), table.sum(axis=0))
        self._lookup = collapsed or lookup[:2]
        if not with_bound:
            return math.nan
        return bound_of(task.corpus, lookup, priors.alpha, task.effort) / _n_tokens(task.corpus)


def _n_tokens(corpus: Corpus) -> float:
    return corpus.n_tokens() or 1.0


def _prior(name: str, value: Any, n_topics: int, shape: tuple[int, ...]) -> Array:
    given = 1 / n_topics if value is None else value
    numbers = settings.check_numbers(name, given, shape if np.iterable(given) else ())
    if not LEAST_PRIOR <= numbers.min() <= numbers.max() <= MOST_PRIOR:
        raise ValueError(f"{name} must be from 1e-8 to 1e8, not {value!r}.")
    return np.full(shape, numbers)
