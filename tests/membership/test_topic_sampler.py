"""The Gibbs sampler of topics, against enumeration and against the Dirichlet's own law."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import gammaln, softmax

from latentx import LatentDirichletAllocation
from latentx._core import extension
from support import assert_frequencies

WORDS, DOCUMENTS = np.array([0, 0, 1, 1, 2], np.int32), np.array([0, 0, 0, 1, 1])
PLACES = np.array([0, 2, 4, 5]), np.arange(5, dtype=np.int32)


@pytest.fixture(params=extension.instruction_sets())
def native(request):
    return extension.load(request.param)


def enumerated(alpha, prior):
    """The posterior of every assignment, and its counts by word and topic."""
    k, logs, tables = len(alpha), [], []
    for z in product(range(k), repeat=5):
        by_word, by_document = np.zeros((3, k)), np.zeros((2, k))
        np.add.at(by_word, (WORDS, z), 1)
        np.add.at(by_document, (DOCUMENTS, z), 1)
        topics = gammaln(by_word + prior).sum() - gammaln((by_word + prior).sum(axis=0)).sum()
        logs.append(topics + gammaln(by_document + alpha).sum())
        tables.append(by_word)
    return softmax(logs), np.array(tables)


@pytest.mark.parametrize(("alpha", "eta"), [([0.7, 0.3], 0.3), ([0.5, 1.5, 0.2], 0.8)])
def test_the_chain_has_the_exact_posterior(native, alpha, eta):
    k, seeds = len(alpha), (np.array([1]), np.array([0.9]))
    prior = np.full((3, k), eta)
    prior[0, 1] += 0.9
    z, topics, draws = np.zeros(5, np.int32), np.empty((3, k)), []
    for sweep in range(30_000):
        native.draw_topics(PLACES, z, eta, seeds, 2 * sweep, topics, None)
        native.draw_assignments((np.array([0, 3, 5]), WORDS), topics, alpha, 2 * sweep + 1, z)
        draws.append(z.copy())
    assert_frequencies(np.array(draws) @ k ** np.arange(4, -1, -1), enumerated(alpha, prior)[0])


def test_the_estimator_averages_to_the_posterior_mean():
    alpha = np.array([1.5, 0.3])
    model = LatentDirichletAllocation(
        2,
        doc_topic_prior=alpha,
        topic_word_prior=0.4,
        learning_method="gibbs",
        max_iter=30_000,
        random_state=0,
    )
    chances, tables = enumerated(alpha, 0.4)
    assert_allclose(
        model.fit([[2, 1, 0], [0, 1, 1]]).components_.T,
        0.4 + np.tensordot(chances, tables, 1),
        atol=0.025,
    )


def test_many_topics_are_drawn_in_proportion(native):
    """Pairs of tokens reach the sparse sum, and the search of the prior's part by runs."""
    rng, n, k = np.random.default_rng(0), 100_000, 41
    topics, alpha = rng.random((2, k)), rng.uniform(0.02, 0.1, k)
    documents, z = (2 * np.arange(n + 1), np.tile(np.int32([0, 1]), n)), np.zeros(2 * n, np.int32)
    for seed in range(25):
        native.draw_assignments(documents, topics, alpha, seed, z)
    exact = np.outer(topics[0] * alpha, topics[1]) * (alpha + np.eye(k))
    counts = np.bincount(z[::2] * k + z[1::2], minlength=k * k)
    assert stats.chisquare(counts, n * exact.ravel() / exact.sum()).pvalue > 1e-3


@pytest.mark.parametrize("eta", [0.01, 0.2, 0.5, 0.7, 3.0])
@pytest.mark.parametrize("count", [0, 1, 6])
def test_topics_are_dirichlet(native, eta, count):
    k = 50_000
    z, topics = np.arange(k, dtype=np.int32).repeat(count), np.empty((2, k))
    z = np.append(z, np.int32(0))
    places = np.array([0, k * count, k * count + 1]), np.arange(len(z), dtype=np.int32)
    native.draw_topics(places, z, eta, (np.empty(0, int), np.empty(0)), 7, topics, None)
    # Each half of the law is tested where the draws keep their precision.
    levels = np.where(
        topics[0] < 0.5,
        stats.beta.cdf(topics[0], eta + count, eta),
        stats.beta.sf(topics[1], eta, eta + count),
    )
    assert stats.kstest(levels[1:], "uniform").pvalue > 1e-3
