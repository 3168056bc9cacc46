"""Scores of topics that can be compared between models of different sizes."""

import numpy as np

from .._core.types import Array
from ._corpus import Corpus


def halves(corpus: Corpus, seed: int) -> tuple[Corpus, Corpus]:
    """A coin sends each token one way or the other, and the fractional rest of a count too."""
    rng = np.random.default_rng(seed)
    rests, wholes = np.modf(corpus.amounts)
    first = rng.binomial(wholes.astype(np.int64), 0.5) + rests * (rng.random(len(rests)) < 0.5)
    return corpus.with_amounts(first), corpus.with_amounts((corpus.amounts - first).clip(0))


def mean_npmi(corpus: Corpus, n_words: int, top: Array) -> Array:
    """For each row of words, the mean over pairs of log[p(a, b) / p(a) p(b)] / −log p(a, b).

    A pair that no document holds scores −1, and one that all hold scores 1.
    """
    used, places = np.unique(top, return_inverse=True)
    present = corpus._replace(amounts=np.ones(len(corpus.words))).matrix(n_words)[:, used].tocsc()
    first, second = np.triu_indices(top.shape[1], 1)
    scores = np.empty(len(top))
    for k, columns in enumerate(places.reshape(top.shape)):
        own = present[:, columns]
        chances = (own.T @ own).toarray() / corpus.n_documents
        both, each = chances[first, second], chances.diagonal()
        with np.errstate(divide="ignore", invalid="ignore"):
            npmi = np.log(each[first] * each[second]) / np.log(both) - 1
        scores[k] = np.select([both == 0, both == 1], [-1, 1], npmi).mean()
    return scores


def draw_documents(
    topics: Array, alpha: Array, lengths: Array, seed: int
) -> tuple[Array, Array, Array]:
    """The document and the word of each token, and each document's proportions."""
    rng = np.random.default_rng(seed)
    # Gamma(a) is Gamma(a + 1) U^(1/a), whose logarithm does not underflow.
    shape = len(lengths), len(alpha)
    logs = np.log(rng.gamma(alpha + 1, size=shape)) - rng.standard_exponential(shape) / alpha
    proportions = np.exp(logs - logs.max(axis=1, keepdims=True))
    proportions /= proportions.sum(axis=1, keepdims=True)
    documents, words, numbers = [], [], np.arange(len(lengths), dtype=np.int32)
    for topic, counts in zip(topics, rng.multinomial(lengths, proportions).T, strict=True):
        documents.append(numbers.repeat(counts))
        chances = np.asarray(topic, np.float64)
        totals = rng.multinomial(counts.sum(), chances / chances.sum())
        words.append(rng.permutation(np.arange(len(topic), dtype=np.int32).repeat(totals)))
    return np.concatenate(documents), np.concatenate(words), proportions
