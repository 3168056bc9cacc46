"""The ways to learn topics. Each makes passes over a corpus, and then has a table λ."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.randomness import draw_seed
from .._core.settings import check_memory
from .._core.types import Array
from ._corpus import Corpus
from ._topic_priors import Priors
from ._topic_variational import Effort, Lookup, expected_counts, lookup_of

#: Collapsed learners leave α alone until the documents have had this many sweeps to take shape.
_SHAPING_SWEEPS = 15
#: CVB0's updates of a document while it is in cache. More would fit it too closely to early topics.
_ROUNDS = 6
#: CVB0 is slow to break a symmetry, so its topics start further apart, and its first steps are
#: longer.
_ROUGH, _FIRST_ROUNDS = 4.0, 30


@dataclass
class Task:
    #: A `Corpus`; or, for `Batch`, a `BlockCorpus`.
    corpus: Any
    n_words: int
    priors: Priors
    effort: Effort
    stream: np.random.RandomState

    def random_topics(self, shape: float = 100.0) -> Array:
        """With the seeds. By default, as scikit-learn draws them."""
        size = len(self.priors.alpha), self.n_words
        table = np.ascontiguousarray(self.stream.gamma(shape, 1 / shape, size).T)
        table.ravel()[self.priors.seeds[0]] += self.priors.seeds[1]
        return table


class Learner(ABC):
    #: The default number of passes before those that count.
    burn_in = 0

    @abstractmethod
    def sweep(self, counts: bool) -> float:
        """One pass, which may be part of the burn-in. Returns the objective that it met."""

    @abstractmethod
    def table(self) -> Array: ...


class Batch(Learner):
    def __init__(self, task: Task) -> None:
        self.task, self.current = task, task.random_topics()

    def sweep(self, counts: bool) -> float:
        task = self.task
        lookup = lookup_of(self.current, task.priors)
        found, bound = expected_counts(task.corpus, lookup, task.priors, task.effort, task.stream)
        self.current = task.priors.add_to(found)
        return bound + lookup.bound

    def table(self) -> Array:
        return self.current


@dataclass
class Schedule:
    batch_size: int
    offset: float
    decay: float
    #: How many documents the corpus stands for.
    population: float
    #: The number of the next step, from 1.
    step: int = 1


class Online(Learner):
    """λ ← (1 − ρ) λ + ρ (prior + a batch's counts, scaled up), after Hoffman and others (2010).

    λ is kept as prior + scale × excess, so that a step touches only the words of its batch.
    """

    def __init__(self, task: Task, schedule: Schedule, table: Array | None = None) -> None:
        self.task, self.schedule = task, schedule
        self.excess = (
            task.random_topics() if table is None else np.array(table, np.float64, order="C")
        )
        self.excess -= task.priors.eta
        self.excess.ravel()[task.priors.seeds[0]] -= task.priors.seeds[1]
        self.scale, self.sums = 1.0, self.excess.sum(axis=0)

    def sweep(self, counts: bool) -> float:
        return sum(map(self._step, self.task.corpus.parts(self.schedule.batch_size)))

    def table(self) -> Array:
        return self.task.priors.add_to(self.excess * self.scale)

    def _step(self, batch: Corpus) -> float:
        priors, schedule = self.task.priors, self.schedule
        rho = (schedule.offset + schedule.step) ** -schedule.decay
        words, batch = batch.renumbered(self.task.n_words)
        excess = self.excess.take(words, axis=0)
        table = priors.add_to(excess * self.scale, words)
        totals = self.sums + priors.totals(self.task.n_words)
        counts, objective = self._counts(batch, table, totals, rho)
        self.scale *= 1 - rho
        if self.scale < 1e-100:
            self.excess *= self.scale
            excess *= self.scale
            self.scale = 1.0
        gain = rho * schedule.population / batch.population()
        self.sums = (1 - rho) * self.sums + gain * np.einsum("wk->k", counts)
        excess += np.multiply(counts, gain / self.scale, table, dtype=np.float64)
        self.excess[words] = excess
        schedule.step += 1
        return objective

    def _counts(
        self, batch: Corpus, table: Array, totals: Array, rho: float
    ) -> tuple[Array, float]:
        task = self.task
        lookup = Lookup(*kernels.topic_weights(table, totals, task.priors.eta)[:2])
        return expected_counts(batch, lookup, task.priors, task.effort, task.stream, rho)


class StochasticCollapsed(Online):
    """CVB0 that keeps the shares of one batch only, after Foulds and others (2013)."""

    def __init__(self, task: Task, schedule: Schedule, table: Array | None = None) -> None:
        super().__init__(task, schedule, task.random_topics(_ROUGH) if table is None else table)
        self.shares = np.empty((0, len(task.priors.alpha)), np.float32)
        self.burn_in = min(500 * schedule.batch_size // task.corpus.n_documents, 30)

    def _counts(
        self, batch: Corpus, table: Array, totals: Array, rho: float
    ) -> tuple[Array, float]:
        if len(self.shares) < len(batch.words):
            self.shares = np.empty((len(batch.words), len(totals)), np.float32)
        priors, shares = self.task.priors, self.shares[: len(batch.words)]
        counts = np.zeros(table.shape, np.float32)
        _, claims, objective = kernels.collapsed_posteriors(
            batch,
            table,
            totals,
            0.0,
            priors.alpha,
            shares,
            _ROUNDS if self.schedule.step > _SHAPING_SWEEPS else _FIRST_ROUNDS,
            0.0,
            counts,
            priors.learns_alpha,
        )
        if priors.learns_alpha and self.schedule.step > _SHAPING_SWEEPS:
            priors.follow_claims(claims, batch, min(4 * rho, 1))
        return counts, objective


class Collapsed(Learner):
    """CVB0, with every word updated from the counts of the last sweep."""

    burn_in = 30

    def __init__(self, task: Task) -> None:
        self.task, self.n_sweeps = task, 0
        self.shares = np.empty((len(task.corpus.words), len(task.priors.alpha)), np.float32)
        self.current = task.random_topics(_ROUGH).astype(np.float32)

    def sweep(self, counts: bool) -> float:
        corpus, priors, table = self.task.corpus, self.task.priors, self.current
        totals, found = np.einsum("wk->k", table, dtype=np.float64), np.zeros_like(table)
        least = priors.eta if self.n_sweeps else 0.0
        _, claims, objective = kernels.collapsed_posteriors(
            corpus,
            table,
            totals,
            least,
            priors.alpha,
            self.shares,
            _ROUNDS,
            0.0,
            found,
            priors.learns_alpha,
        )
        self.current = priors.add_to(found)
        self.n_sweeps += 1
        if priors.learns_alpha and self.n_sweeps > _SHAPING_SWEEPS:
            priors.follow_claims(claims, corpus)
        return objective

    def table(self) -> Array:
        return self.current.astype(np.float64)


class Gibbs(Learner):
    """Draws the topics, and then the topic of every token. The counts are averaged."""

    burn_in = 500

    def __init__(self, task: Task) -> None:
        corpus, k = task.corpus, len(task.priors.alpha)
        n_tokens = corpus.n_tokens()
        if n_tokens >= 2**31:
            raise ValueError(
                f"learning_method='gibbs' takes under 2**31 tokens, but X has {n_tokens:.0f}. "
                "Use 'cvb0' or 'online'."
            )
        check_memory(32 * n_tokens, "The tokens' topics", "Use learning_method='online'.")
        if corpus.weights is not None:
            rows = np.arange(corpus.n_documents).repeat(corpus.weights.astype(np.intp))
            X = corpus.matrix(task.n_words)[rows]
            corpus = Corpus(X.indptr.astype(np.int64), X.indices.astype(np.int32), X.data)
        words = corpus.words.repeat(corpus.amounts.astype(np.intp))
        self.documents = np.r_[0, corpus.lengths().cumsum()].astype(np.int64), words
        tokens = np.arange(len(words) + 1, dtype=np.int32)
        by_word = sparse.csr_array(
            (np.ones(len(words), bool), words, tokens), (len(words), task.n_words)
        ).tocsc()
        self.places = by_word.indptr.astype(np.int64), by_word.indices.astype(np.int32, copy=False)
        self.task, self.corpus = task, corpus
        self.assignments = task.stream.randint(k, size=len(words), dtype=np.int32)
        self.topics, self.tally = np.empty((task.n_words, k)), np.zeros((task.n_words, k))
        self.n_sweeps = self.n_counted = 0
        self._draw_topics(False)

    def sweep(self, counts: bool) -> float:
        priors, seed = self.task.priors, draw_seed(self.task.stream)
        claims, objective = kernels.draw_assignments(
            self.documents, self.topics, priors.alpha, seed, self.assignments
        )
        self._draw_topics(counts)
        self.n_sweeps += 1
        if priors.learns_alpha and self.n_sweeps > _SHAPING_SWEEPS:
            priors.follow_claims(claims, self.corpus)
        return float(objective)

    def table(self) -> Array:
        if self.n_counted == 0:
            self._draw_topics(True)
        return self.task.priors.add_to(self.tally / self.n_counted)

    def _draw_topics(self, counts: bool) -> None:
        priors, seed = self.task.priors, draw_seed(self.task.stream)
        tally = self.tally if counts else None
        kernels.draw_topics(
            self.places, self.assignments, priors.eta, priors.seeds, seed, self.topics, tally
        )
        self.n_counted += counts
