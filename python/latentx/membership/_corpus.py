"""Word counts, as the kernels of the topic model take them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core.blocks import Blocks, add
from .._core.cells import bad_cell
from .._core.diagnosis import explain_not_finite
from .._core.inputs import total_weight
from .._core.types import Array, Names, Table

#: Past this, adding one token changes no float64 sum.
_MOST_TOKENS = 1e15
_LEAST_COUNT = 1e-20


class Corpus(NamedTuple):
    starts: Array
    words: Array
    #: All positive.
    amounts: Array
    #: How many copies there are of each document, or None for one.
    weights: Array | None = None

    @property
    def n_documents(self) -> int:
        return len(self.starts) - 1

    def copies(self) -> Array:
        return np.ones(self.n_documents) if self.weights is None else self.weights

    def owners(self) -> Array:
        """The document of each count."""
        return np.arange(self.n_documents, dtype=np.int32).repeat(np.diff(self.starts))

    def weighted_amounts(self) -> Array:
        return self.amounts if self.weights is None else self.amounts * self.weights[self.owners()]

    def lengths(self) -> Array:
        return np.diff(np.r_[0, self.amounts.cumsum()][self.starts])

    def population(self) -> float:
        return float(self.copies().sum())

    def word_counts(self, n_words: int) -> Array:
        return np.bincount(self.words, self.weighted_amounts(), n_words)

    def n_tokens(self) -> float:
        return float(self.weighted_amounts().sum())

    def parts(self, size: int) -> Iterator[Corpus]:
        """Runs of that many documents."""
        for first in range(0, self.n_documents, size):
            starts = self.starts[first : first + size + 1]
            own = slice(starts[0], starts[-1])
            weights = None if self.weights is None else self.weights[first : first + size]
            yield Corpus(starts - starts[0], self.words[own], self.amounts[own], weights)

    def chunks(self, n_topics: int) -> Iterator[Corpus]:
        """Runs whose documents × topics arrays are small."""
        return self.parts(max(2**21 // n_topics, 64))

    def renumbered(self, n_words: int) -> tuple[Array, Corpus]:
        """The words that occur, and the corpus over those alone. There is at least one."""
        occurs = np.zeros(n_words, bool)
        occurs[self.words if len(self.words) else 0] = True
        used, ranks = np.flatnonzero(occurs), np.empty(n_words, np.int32)
        ranks[used] = np.arange(len(used))
        return used, self._replace(words=ranks.take(self.words))

    def matrix(self, n_words: int) -> Table:
        return sparse.csr_array(
            (self.amounts, self.words, self.starts), (self.n_documents, n_words)
        )

    def with_amounts(self, amounts: Array) -> Corpus:
        """Other counts of the same cells, of which the zeros are left out."""
        kept = np.flatnonzero(amounts)
        starts = np.searchsorted(kept, self.starts).astype(np.int64, copy=False)
        return Corpus(starts, self.words[kept], amounts[kept], self.weights)


class BlockCorpus:
    """A corpus in blocks, each a `Corpus`, or None if it has no weight."""

    def __init__(self, X: Blocks, names: Names, weights: Array | None) -> None:
        self.blocks = X.mapped(_of_block, names, rows=[weights])
        self._population, self._counts = (
            total_weight(weights, len(X)),
            self.blocks.reduce(_counts_of, add, X.shape[1]),
        )
        #: The documents of each block.
        self.sizes = (
            np.diff(X.starts)
            if weights is None
            else np.add.reduceat(weights > 0, X.starts[:-1], dtype=int)
        )

    def population(self) -> float:
        return self._population

    def word_counts(self, n_words: int) -> Array:
        return self._counts

    def n_tokens(self) -> float:
        return float(self._counts.sum())


def _of_block(X: Table, weights: Array | None, names: Names) -> Corpus | None:
    return corpus_of(X, names, weights) if weights is None or weights.any() else None


def _counts_of(corpus: Corpus | None, n_words: int) -> Array | None:
    return corpus and corpus.word_counts(n_words)


def corpus_of(X: Table, names: Names, weights: Array | None = None, called: str = "X") -> Corpus:
    """From checked rows. Documents of no weight are left out."""
    if max(X.shape) >= 2**31:
        raise ValueError(f"{called} has shape {X.shape}; both sizes must be below 2**31.")
    if sparse.issparse(X):
        starts, words, amounts = X.indptr.astype(np.int64), X.indices, X.data
    else:
        stored = X != 0
        starts = np.r_[0, np.count_nonzero(stored, axis=1).cumsum()].astype(np.int64)
        words = np.broadcast_to(np.arange(X.shape[1], dtype=np.int32), X.shape)[stored]
        amounts = X[stored]
    corpus = Corpus(starts, words.astype(np.int32, copy=False), np.asarray(amounts, np.float64))
    least, most = corpus.amounts.min(initial=1), corpus.amounts.max(initial=0)
    if not (least >= 0 and most <= _MOST_TOKENS):
        explain_not_finite(X, names=names, called=called)
        reason = "Negative values in data are no counts." if least < 0 else "the most is 1e15."
        raise refuse(corpus, (corpus.amounts == (least if least < 0 else most)), names, reason)
    if least < _LEAST_COUNT:
        corpus = corpus.with_amounts(corpus.amounts * (corpus.amounts >= _LEAST_COUNT))
    if weights is None:
        return corpus
    if weights.max() > _MOST_TOKENS / max(most, 1):
        raise ValueError("sample_weight makes a count of more than 1e15. Scale the weights down.")
    return corpus_of(corpus.matrix(X.shape[1])[np.flatnonzero(weights)], names)._replace(
        weights=weights[weights > 0]
    )


def refuse(corpus: Corpus, is_bad: Array, names: Names, reason: str) -> ValueError:
    """An error that names the first of those counts."""
    at = int(is_bad.argmax())
    row = np.searchsorted(corpus.starts, at, side="right") - 1
    return bad_cell(row, names, corpus.words[at], corpus.amounts[at].item(), reason)


def check_vocabulary(vocabulary: Any, n_words: int) -> Array:
    """The word of each column, from a sequence, a vectoriser, or a mapping from word to column."""
    if hasattr(vocabulary, "get_feature_names_out"):
        vocabulary = vocabulary.get_feature_names_out()
    elif isinstance(vocabulary, dict):
        if set(vocabulary.values()) != set(range(len(vocabulary))):
            raise ValueError("A vocabulary that is a dict must map its words to 0, 1, 2 and so on.")
        vocabulary = sorted(vocabulary, key=vocabulary.__getitem__)
    if isinstance(vocabulary, (str, set, frozenset)) or not np.iterable(vocabulary):
        raise ValueError(
            f"vocabulary must list the word of each column, not be {vocabulary!r:.60}."
        )
    words = np.fromiter(
        vocabulary.tolist() if hasattr(vocabulary, "tolist") else vocabulary, object
    )
    if len(words) != n_words:
        raise ValueError(
            f"vocabulary has {len(words)} words, but the counts have {n_words} columns. "
            "Give the vocabulary that they were made with."
        )
    return words
