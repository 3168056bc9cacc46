"""The Dirichlet priors of the topic model: seed words, and the learning of α."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from .._core.types import Array
from ._corpus import Corpus

#: The kernels' float32 sums hold priors in this range.
LEAST_PRIOR, MOST_PRIOR = 1e-8, 1e8


@dataclass
class Priors:
    alpha: Array
    eta: float
    #: The extra prior counts of seed words: rising places in a words × topics table, and amounts.
    seeds: tuple[Array, Array]
    learns_alpha: bool = False

    def add_to(self, counts: Array, words: Array | None = None) -> Array:
        """In place, to the counts of all the words, or of those rising ones."""
        counts += self.eta
        cells, amounts = self.seeds
        if len(cells):
            rows, topics = np.divmod(cells, len(self.alpha))
            if words is not None:
                found = np.isin(rows, words)
                rows, topics, amounts = (
                    words.searchsorted(rows[found]),
                    topics[found],
                    amounts[found],
                )
            counts[rows, topics] += amounts
        return counts

    def totals(self, n_words: int) -> Array:
        k, (cells, amounts) = len(self.alpha), self.seeds
        return n_words * self.eta + np.bincount(cells % k, amounts, k)

    def follow_logs(self, mean_logs: Array, step: float = 1.0) -> None:
        """Move α toward the Dirichlet with that E log θ, by Newton's method (Blei, 2003)."""
        alpha = self.alpha
        wanted = step * mean_logs + (1 - step) * expected_logs(alpha)
        for _ in range(50 * (len(alpha) > 1)):
            inverse = 1 / special.zeta(2, alpha)
            move = (wanted - expected_logs(alpha)) * inverse
            move += inverse * move.sum() / (1 / special.zeta(2, alpha.sum()) - inverse.sum())
            alpha, last = np.clip(alpha + move, alpha / 2, alpha * 4).clip(LEAST_PRIOR, 1e4), alpha
            if np.abs(alpha / last - 1).max() < 1e-6:
                break
        self.alpha = alpha

    def follow_claims(self, claims: Array, corpus: Corpus, step: float = 1.0) -> None:
        """One round of Minka's (2000) fixed point, from each topic's Σ_d ψ(α + n) − ψ(α)."""
        size = self.alpha.sum()
        rises = special.digamma(size + corpus.lengths()) - special.digamma(size)
        total = (corpus.copies() * rises).sum()
        if total > 0:
            self.alpha = (self.alpha * (1 - step + step * claims / total)).clip(1e-6, 1e4)


def expected_logs(parameters: Array) -> Array:
    """E log θ under a Dirichlet, for each row."""
    return special.digamma(parameters) - special.digamma(parameters.sum(axis=-1, keepdims=True))


def seed_cells(seed_words: Any, words: Array | None, n_words: int, n_topics: int) -> Array:
    """The rising places of the seeds in a words × topics table."""
    if seed_words is None:
        return np.empty(0, np.int64)
    wanted = f"seed_words must give lists of words for some of the topics 0 to {n_topics - 1}"
    if not isinstance(seed_words, (Mapping, list, tuple, np.ndarray)):
        raise ValueError(f"{wanted}, as a list or a dict.")
    columns = {} if words is None else {word: j for j, word in enumerate(words)}
    cells = set()
    for k, seeds in (
        seed_words.items() if isinstance(seed_words, Mapping) else enumerate(seed_words)
    ):
        if k not in range(n_topics) or isinstance(seeds, str) or not np.iterable(seeds):
            raise ValueError(f"{wanted}, but it has {seeds!r:.60} for topic {k!r}.")
        for word in seeds:
            column = columns.get(word) if isinstance(word, Hashable) else None
            if column is None and isinstance(word, (int, np.integer)) and 0 <= word < n_words:
                column = int(word)
            if column is None:
                cure = "Set vocabulary, or give" if words is None else "Leave it out, or give"
                raise ValueError(
                    f"seed_words has {word!r:.60}, which is not in the vocabulary. {cure} its "
                    f"column, from 0 to {n_words - 1}."
                )
            cells.add(column * n_topics + int(k))
    return np.array(sorted(cells), np.int64)
