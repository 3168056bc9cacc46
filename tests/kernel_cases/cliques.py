"""Cases of the clique kernels."""

import numpy as np
from scipy import sparse

from support import blobs

from .shared import case


def random_graph(n, density, rng):
    upper = sparse.csr_array(np.triu(rng.random((n, n)) < density, 1))
    adjacency = (upper + upper.T).tocsr().sorted_indices()
    return adjacency.indptr.astype(np.int64), adjacency.indices.astype(np.int32)


@case("clique_log_likelihood")
def beliefs(dtype):
    """On graphs whose overlaps are a square array, and one whose overlaps are hashed."""
    rng = np.random.default_rng(0)
    for n, density, n_columns, fill in [
        (1, 0, 1, 1),
        (9, 0.5, 0, 0),
        (23, 0.3, 11, 0.5),
        (61, 0.15, 40, 0.05),
        (601, 0.01, 50, 0.01),
        (300, 0.6, 2, 0.95),
    ]:
        z = sparse.csc_array(
            rng.uniform(0.05, 1, (n, n_columns)) * (rng.random((n, n_columns)) < fill)
        )
        memberships = z.indptr.astype(np.int64), z.indices.astype(np.int32), z.data
        for beta in [10.0, 1.5]:
            yield random_graph(n, density, rng), memberships, rng.uniform(0.2, 1, n_columns), beta


@case("clique_switches")
def _(dtype):
    yield from ((*arguments, 1.5, 3.0) for arguments in beliefs(dtype))


@case("clique_sweeps")
def _(dtype):
    for arguments in beliefs(dtype):
        for threshold in [0.05, 1e-3, 0.0][: 3 if len(arguments[0][0]) < 100 else 2]:
            yield *arguments, threshold, 2, 2**52 + 1


@case("fit_conditionally")
def covariance_problems(dtype):
    rng = np.random.default_rng(0)
    for d, density in [(1, 0), (4, 0.5), (19, 0.2), (43, 0.7)]:
        variances = 1 + rng.random(d)
        sample = np.cov(blobs(5 * d, d, 2, spread=0.5).T).reshape(d, d)
        graph, order = random_graph(d, density, rng), rng.permutation(d).astype(np.int32)
        yield sample, np.diag(1 / variances), graph, order, np.diag(variances)


@case("fit_clique_blocks")
def _(dtype):
    rng = np.random.default_rng(0)
    for sample, *_ in covariance_problems(dtype):
        d = len(sample)
        cliques = [np.flatnonzero((rng.random(d) < 0.3) | (np.arange(d) == j)) for j in range(d)]
        covariance, blocks = np.zeros((d, d)), [np.eye(len(c)) / d + 0.01 for c in cliques]
        for c, block in zip(cliques, blocks, strict=True):
            covariance[np.ix_(c, c)] += block
        lists = np.cumsum([0, *map(len, cliques)]), np.concatenate(cliques).astype(np.int32)
        yield sample, np.linalg.inv(covariance), lists, np.concatenate(blocks, axis=None)
