"""What fitted topics can do, however they were learned."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.backend import kernels
from .._core.estimator import Estimator
from .._core.inputs import check_weights, column_labels, new_rows
from .._core.large import blockwise
from .._core.randomness import RandomStream, draw_seed
from .._core.tables import Table
from .._core.types import Array
from ._corpus import Corpus, check_vocabulary, corpus_of
from ._topic_priors import Priors, expected_logs
from ._topic_scores import draw_documents, halves, mean_npmi
from ._topic_variational import Effort, Lookup, bound_of, lookup_of, posteriors


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """`_lookup` holds the weights and offsets of variational topics, or else λ and its totals."""

    components_: Array
    _lookup: tuple[Array, Array]
    _seeds: tuple[Array, Array]
    _is_collapsed: bool

    @blockwise(width=lambda self: len(self.components_))
    def transform(self, X: Any, *, normalize: bool = True) -> Array:
        """Each document's topic proportions; or, without `normalize`, α plus its topic counts."""
        X = new_rows(self, X, accept_sparse=True)
        k = len(self.components_)
        settings.check_memory(8.0 * X.shape[0] * k, "The proportions", "Transform fewer at a time.")
        out, first = np.empty((X.shape[0], k), X.dtype), 0
        for gammas in self._gammas(corpus_of(X, column_labels(self))):
            out[first : (first := first + len(gammas))] = _shares(gammas) if normalize else gammas
        return out

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The variational bound on the log-likelihood, with the topics' own term.

        That term favours few topics. To choose their number, use `completion_perplexity`.
        """
        corpus, priors = self._read(X, sample_weight), self._priors()
        return bound_of(corpus, lookup_of(self._table(), priors), priors.alpha, self._effort())

    def perplexity(self, X: Any, sub_sampling: bool = False) -> float:
        """An upper bound on exp(−log-likelihood of a token), under the mean topics.

        It does not depend on the number of documents, so `sub_sampling` has no effect.
        """
        corpus, table = self._read(X), self._table()
        lookup = Lookup(table / table.sum(axis=0), np.zeros(len(table)))
        bound = bound_of(corpus, lookup, self._priors().alpha, self._effort())
        return _perplexity(bound, corpus)

    def completion_perplexity(
        self, X: Any, held_out: Any = None, *, random_state: Any = 0
    ) -> float:
        """The perplexity of half of each document's tokens, given the other half.

        The halves are random, unless `held_out` has the counts to predict from all of X.
        """
        seen = self._read(X)
        if held_out is None:
            with RandomStream(random_state) as stream:
                seen, unseen = halves(seen, draw_seed(stream))
        elif (unseen := self._read(held_out)).n_documents != seen.n_documents:
            raise ValueError(
                f"held_out has {unseen.n_documents} rows, but X has {seen.n_documents}."
            )
        table, total = self._table(), 0.0
        topics = table / (totals := table.sum(axis=0))
        gammas = self._folded_in(seen, table.astype(np.float32), totals)
        for own, part in zip(gammas, unseen.chunks(len(totals)), strict=True):
            chances = kernels.paired_dots(_shares(own), topics, part.owners(), part.words)
            total += float((part.amounts * np.log(chances)).sum())
        return _perplexity(total, unseen)

    def coherence(self, X: Any, n_words: int = 10) -> Array:
        """For each topic, the mean NPMI of the pairs of its top words, in the documents of X.

        It runs from −1, for words that no document holds together or at all, to 1.
        """
        corpus = self._read(X)
        settings.check_count("n_words", n_words, 2)
        settings.check_count("The number of words in the vocabulary", self.n_features_in_, 2)
        return mean_npmi(corpus, self.n_features_in_, self._top(n_words))

    def top_words(self, n_words: int = 10, vocabulary: Any = None) -> Array:
        """A row for each topic, of its likeliest words; or of their columns, if they have no names.

        `vocabulary` replaces the estimator's own. It may be the vectoriser.
        """
        check_is_fitted(self)
        settings.check_count("n_words", n_words, 1)
        words = self._words(vocabulary)
        return self._top(n_words) if words is None else words[self._top(n_words)]

    def word_topics(self, X: Any, vocabulary: Any = None) -> Table:
        """A row for each word of each document, with its likeliest topic there.

        The probability of topic k is in proportion to θ_k β_kw, with the θ of `transform`.
        """
        corpus, words, table = self._read(X), self._words(vocabulary), self._table()
        totals, k = table.sum(axis=0), table.shape[1]
        topics, chances, done = np.empty(len(corpus.words), int), np.empty(len(corpus.words)), 0
        for gammas, part in zip(self._gammas(corpus), corpus.chunks(k), strict=True):
            factors, owners = gammas / totals, part.owners()
            for first in range(0, len(owners), step := max(2**15 // k, 1)):
                some = slice(first, first + step)
                joint = factors[owners[some]] * table[part.words[some]]
                some = slice(done, done := done + len(joint))
                topics[some] = best = joint.argmax(axis=1)
                chances[some] = joint[np.arange(len(joint)), best] / np.einsum("ik->i", joint)
        columns = {
            "document": corpus.owners(),
            "word": corpus.words.copy() if words is None else words[corpus.words],
            "count": corpus.amounts.copy(),
            "topic": topics,
            "probability": chances,
        }
        return Table("The topic of each word", columns)

    def sample(
        self, n_samples: int = 1, n_words: Any = 100, *, random_state: Any = None
    ) -> tuple[Any, Array]:
        """The sparse counts of new documents, and the topic proportions of each.

        `n_words` is the length of all, or of each. `random_state` replaces the estimator's own.
        """
        check_is_fitted(self)
        settings.check_count("n_samples", n_samples, 1)
        lengths = settings.check_numbers("n_words", n_words, (n_samples,)[: np.ndim(n_words)])
        if lengths.min() < 0 or (lengths % 1).any():
            raise ValueError("n_words must be whole and not negative.")
        n_bytes = 40.0 * n_samples * (lengths.mean() + len(self.components_))
        settings.check_memory(n_bytes, f"{n_samples} documents", "Draw fewer at a time.")
        with RandomStream(self.random_state if random_state is None else random_state) as stream:
            seed = draw_seed(stream)
        lengths = np.broadcast_to(lengths.astype(np.int64), n_samples)
        *cells, proportions = draw_documents(self.components_, self._priors().alpha, lengths, seed)
        shape = n_samples, self.n_features_in_
        return sparse.csr_matrix((np.ones(len(cells[0]), np.int64), cells), shape), proportions

    @property
    def exp_dirichlet_component_(self) -> Array:
        """exp E log β."""
        check_is_fitted(self)
        return np.exp(expected_logs(self.components_))

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, sample_weight: Any = None) -> Corpus:
        X = new_rows(self, X, accept_sparse=True)
        return corpus_of(X, column_labels(self), check_weights(sample_weight, X.shape[0]))

    def _table(self) -> Array:
        return np.ascontiguousarray(self.components_.T, np.float64)

    def _priors(self) -> Priors:
        alpha = np.full(len(self.components_), self.doc_topic_prior_, np.float64)
        return Priors(alpha, self.topic_word_prior_, self._seeds)

    def _effort(self) -> Effort:
        return Effort(self.max_doc_update_iter, self.mean_change_tol)

    def _gammas(self, corpus: Corpus) -> Iterator[Array]:
        """For each of the corpus's chunks."""
        if self._is_collapsed:
            return self._folded_in(corpus, *self._lookup)
        found = posteriors(corpus, Lookup(*self._lookup), self._priors().alpha, self._effort())
        return (gammas for gammas, _ in found)

    def _folded_in(self, corpus: Corpus, table: Array, totals: Array) -> Iterator[Array]:
        alpha, effort = self._priors().alpha, self._effort()
        for part in corpus.chunks(len(alpha)):
            yield kernels.collapsed_posteriors(
                part, table, totals, 0.0, alpha, None, *effort, None, False
            )[0]

    def _words(self, vocabulary: Any = None) -> Array | None:
        choices = vocabulary, self.vocabulary, column_labels(self)
        given = next((words for words in choices if words is not None), None)
        return None if given is None else check_vocabulary(given, self.n_features_in_)

    def _top(self, n_words: int) -> Array:
        """Words that tie go by their columns."""
        n = min(n_words, self.n_features_in_)
        top = np.empty((len(self.components_), n), np.intp)
        for k, topic in enumerate(np.ascontiguousarray(self.components_)):
            leaders = np.flatnonzero(topic >= np.partition(topic, -n)[-n])
            top[k] = leaders[np.argsort(-topic[leaders], kind="stable")[:n]]
        return top


def _shares(gammas: Array) -> Array:
    return gammas / np.einsum("dk->d", gammas)[:, None]


def _perplexity(log_likelihood: float, corpus: Corpus) -> float:
    if not len(corpus.amounts):
        raise ValueError(
            "There is no token to predict, so there is no perplexity. Give more words."
        )
    return float(np.exp(min(-log_likelihood / corpus.amounts.sum(), 700)))
