"""Variational Bayes for topics. Tables are words × topics, and λ includes the prior."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np
from scipy.special import gammaln

from .._core.backend import kernels
from .._core.blocks import ByBlock, add
from .._core.types import Array
from ._corpus import BlockCorpus, Corpus
from ._topic_priors import Priors, expected_logs

_MOST_REPLAYED = 2**22


class Effort(NamedTuple):
    """Of the iterations on one document."""

    max_iter: int
    tolerance: float


class Lookup(NamedTuple):
    """log β = log weights + offsets, in expectation; and the topics' own part of the bound."""

    weights: Array
    offsets: Array
    bound: float = 0.0


def lookup_of(table: Array, priors: Priors) -> Lookup:
    totals, eta = table.sum(axis=0), priors.eta
    weights, offsets, terms = kernels.topic_weights(table, totals, eta)
    bound = (gammaln(priors.totals(len(table))) - gammaln(totals)).sum() - terms
    cells, amounts = priors.seeds
    if len(cells):
        logs = np.log(weights.ravel()[cells]) + offsets[cells // len(totals)]
        bound += (amounts * logs - gammaln(eta + amounts) + gammaln(eta)).sum()
    return Lookup(weights, offsets, float(bound))


def posteriors(
    corpus: Corpus, lookup: Lookup, alpha: Array, effort: Effort
) -> Iterator[tuple[Array, float]]:
    """For each chunk of documents: γ, and their part of the bound."""
    for part in corpus.chunks(len(alpha)):
        gammas, bounds = kernels.topic_posteriors(part, *lookup[:2], alpha, None, *effort, None)
        yield gammas, float((bounds * part.copies()).sum())


def bound_of(corpus: Corpus | BlockCorpus, lookup: Lookup, alpha: Array, effort: Effort) -> float:
    if isinstance(corpus, BlockCorpus):
        return lookup.bound + corpus.blocks.reduce(_documents_bound, add, lookup, alpha, effort)
    return lookup.bound + _documents_bound(corpus, lookup, alpha, effort)


def _documents_bound(corpus: Corpus | None, lookup: Lookup, alpha: Array, effort: Effort) -> float:
    return sum(bound for _, bound in posteriors(corpus, lookup, alpha, effort)) if corpus else 0.0


def expected_counts(
    corpus: Corpus | BlockCorpus,
    lookup: Lookup,
    priors: Priors,
    effort: Effort,
    stream: np.random.RandomState,
    step: float = 1.0,
) -> tuple[Array, float]:
    """The E-step from a random γ, and the documents' bound. α takes that share of its own step."""
    if isinstance(corpus, BlockCorpus):
        streams = ByBlock(list(_streams(stream, corpus.sizes * len(priors.alpha))))
        counts, logs, bound = corpus.blocks.reduce(
            _block_counts, add, lookup, priors, effort, rows=[streams]
        )
    else:
        counts, logs, bound = _counts(corpus, stream, lookup, priors, effort)
    if priors.learns_alpha:
        priors.follow_logs(logs / corpus.population(), step)
    return counts, bound


def _streams(stream: np.random.RandomState, sizes: Array) -> Iterator[np.random.RandomState]:
    """For blocks that draw that many numbers: where each would begin in the one stream.

    Finding that means drawing them all here, so the blocks of a large corpus get streams of their
    own.
    """
    for size in sizes.tolist():
        if sizes.sum() > _MOST_REPLAYED:
            yield np.random.RandomState(stream.randint(2**31, size=4))
        else:
            yield deepcopy(stream)
            stream.gamma(100.0, 0.01, size)


def _block_counts(
    corpus: Corpus | None, stream: np.random.RandomState, *others: Any
) -> tuple[Array, Array, float] | None:
    # A task may be run twice.
    return corpus and _counts(corpus, deepcopy(stream), *others)


def _counts(
    corpus: Corpus, stream: np.random.RandomState, lookup: Lookup, priors: Priors, effort: Effort
) -> tuple[Array, Array, float]:
    """With Σ E log θ, if α is learned, and the documents' bound."""
    k = len(priors.alpha)
    counts, logs, bound = np.zeros(lookup.weights.shape), np.zeros(k), 0.0
    for part in corpus.chunks(k):
        start = stream.gamma(100.0, 0.01, (part.n_documents, k))
        gammas, bounds = kernels.topic_posteriors(
            part, *lookup[:2], priors.alpha, start, *effort, counts
        )
        bound += float((bounds * part.copies()).sum())
        if priors.learns_alpha:
            logs += np.einsum("d,dk->k", part.copies(), expected_logs(gammas))
    return counts, logs, bound
