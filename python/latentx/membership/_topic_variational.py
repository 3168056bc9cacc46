"""Variational Bayes for topics. Tables are words × topics, and λ includes the prior."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from .._core.backend import kernels
from .._core.types import Array
from ._corpus import Corpus
from ._topic_priors import Priors, expected_logs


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


def bound_of(corpus: Corpus, lookup: Lookup, alpha: Array, effort: Effort) -> float:
    return lookup.bound + sum(bound for _, bound in posteriors(corpus, lookup, alpha, effort))


def expected_counts(
    corpus: Corpus,
    lookup: Lookup,
    priors: Priors,
    effort: Effort,
    stream: np.random.RandomState,
    step: float = 1.0,
) -> tuple[Array, float]:
    """The E-step from a random γ, and the documents' bound. α takes that share of its own step."""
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
    if priors.learns_alpha:
        priors.follow_logs(logs / corpus.copies().sum(), step)
    return counts, bound
