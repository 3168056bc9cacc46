"""Cases of the k-means kernels."""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from support import blobs

from .shared import SHAPES, case, layouts, weightings


@cache
def tables(dtype):
    """Dense and sparse rows, with centres near some of them."""
    rng, found = np.random.default_rng(0), []
    for n, d, k, spread in [*SHAPES, (701, 11, 131, 2.0)]:
        X = (blobs(n, d, k, spread) + 10).astype(dtype)
        centers = X[rng.integers(n, size=k)] + 0.1 * rng.normal(size=(k, d))
        found += [(layout, centers) for layout in layouts(X)]
    for (n, d, k), index_type in product([(2, 301, 3), (523, 97, 11)], [np.int32, np.int64]):
        X = sparse.csr_array((rng.random((n, d)) * (rng.random((n, d)) < 0.05)).astype(dtype))
        X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
        found.append((X, 0.1 * rng.random((k, d))))
    return found


@case("kmeans_predict", "kmeans_distances")
def _(dtype):
    yield from tables(dtype)


@case("kmeans_inertia")
def _(dtype):
    for X, centers in tables(dtype):
        yield from ((X, weights, centers) for weights in weightings(X.shape[0]))


@case("kmeans_totals")
def labelled_tables(dtype):
    rng = np.random.default_rng(0)
    for X, centers in tables(dtype):
        labels = rng.integers(len(centers), size=X.shape[0], dtype=np.int32)
        yield from ((X, weights, centers, labels) for weights in weightings(X.shape[0]))


@case("kmeans_farthest")
def _(dtype):
    yield from ((*arguments, 3) for arguments in labelled_tables(dtype))


@case("kmeans_assign")
def _(dtype):
    for X, weights, centers, labels in labelled_tables(dtype):
        unlabelled = np.where(np.arange(len(labels)) % 3 == 0, np.int32(-1), labels)
        for margins in [None, np.zeros(len(labels), np.float32)]:
            yield X, weights, centers, unlabelled, margins, np.zeros(len(centers))


@case("kmeans_update")
def _(dtype):
    rng = np.random.default_rng(0)
    for _, centers in tables(dtype):
        yield centers, np.arange(len(centers), dtype=float), rng.normal(size=centers.shape)


@case("kmeans_seed")
def _(dtype):
    for X, centers in tables(dtype):
        k = min(len(centers), 12, X.shape[0])
        uniforms = np.random.default_rng(0).random(1 + 3 * (k - 1))
        yield from ((X, weights, k, 3, uniforms) for weights in weightings(X.shape[0]))
