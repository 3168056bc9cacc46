"""Cases of the kernels of topics and of binary features."""

import numpy as np
from scipy import sparse

from latentx import reference
from support import blobs, with_holes

from .shared import SHAPES, case, in_turn, layouts, weightings

#: documents, words, topics, the share of counts that are positive, and the priors
CORPORA = [
    (1, 1, 1, 1, 1.0),
    (9, 40, 3, 0.1, 0.3),
    (31, 300, 21, 0.4, 0.01),
    (150, 200, 70, 0.3, 0.002),
    (2100, 50, 9, 0.2, 0.1),
]


def corpora():
    for index, (n, n_words, k, share, prior) in enumerate(CORPORA):
        rng = np.random.default_rng(n)
        X = sparse.csr_array(
            (rng.random((n, n_words)) < share) * rng.choice([0.3, 1, 1, 2, 9], (n, n_words))
        )
        table = prior + rng.exponential(20, (n_words, k)) * (rng.random((n_words, k)) < 0.3)
        corpus = (
            X.indptr.astype(np.int64),
            X.indices.astype(np.int32),
            X.data,
            in_turn(weightings(n), index),
        )
        yield corpus, table, prior * rng.uniform(0.5, 1, k), prior, rng


@case("topic_weights")
def _(dtype):
    for _, table, _, eta, _ in corpora():
        yield table.astype(dtype), table.sum(axis=0) + 1, eta


@case("topic_posteriors")
def _(dtype):
    for corpus, table, alpha, eta, rng in corpora():
        lookup = reference.topic_weights(table, table.sum(axis=0), eta)[:2]
        start = rng.gamma(100, 0.01, (len(corpus[0]) - 1, len(alpha)))
        yield corpus, *lookup, alpha, start, 30, 1e-3, np.ones(table.shape)
        yield corpus, *lookup, alpha, None, 2, 0.0, None


@case("collapsed_posteriors")
def _(dtype):
    for corpus, table, alpha, eta, rng in corpora():
        shares = rng.dirichlet(np.ones(len(alpha)), len(corpus[1])).astype(np.float32)
        counts = np.ones(table.shape, np.float32)
        yield corpus, table + 1, table.sum(axis=0) + 99, eta, alpha, shares, 3, 0.0, counts, True
        yield corpus, table, table.sum(axis=0) + 9, 0.0, alpha, None, 5, 0.0, None, False


@case("pool_rows")
def _(dtype):
    for index, (n, d, k, _) in enumerate([*SHAPES, (700, 1100, 3, 1)]):
        X = in_turn(
            layouts(with_holes(blobs(n, 1, 1) + blobs(d, 1, 1).T, 0.2).astype(dtype)), index
        )
        yield X, np.random.default_rng(n).integers(k, size=n, dtype=np.int32), k + 1


@case("logistic_cells")
def _(dtype):
    for index, (n, d, _, spread) in enumerate(SHAPES):
        rng = np.random.default_rng(n)
        counts = 1.0 * rng.poisson(3, (n, d))
        yield counts // 3, counts, spread**4 * rng.normal(size=(n, d)), index % 3 > 0
