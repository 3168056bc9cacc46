"""The arguments on which every kernel is held to its reference.

Each entry of CASES is a function of the dtype that yields tuples of arguments. The shapes divide no
tile, and between them they reach each branch: few rows, narrow and wide rows, screened densities.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from latentx import reference
from support import COVARIANCE_TYPES, blobs

CASES = {}

#: rows, features, components, and how far apart the components are
SHAPES = [
    (1, 1, 1, 1.0),
    (3, 37, 2, 0.3),
    (67, 1, 3, 2.0),
    (1031, 2, 5, 2.0),
    (263, 3, 17, 2.0),
    (517, 7, 4, 1.0),
    (391, 13, 3, 0.3),
    (1153, 19, 6, 4.0),
    (1301, 41, 5, 0.2),
    (1093, 67, 7, 2.0),
    (20_011, 5, 9, 1.0),
]


def case(*names):
    def register(arguments):
        CASES.update(dict.fromkeys(names, arguments))
        return arguments

    return register


def layouts(X):
    yield X
    yield np.asfortranarray(X)
    yield np.repeat(X[::-1], 2, axis=1)[::-1, ::2]


def weightings(n):
    yield None
    weights = np.random.default_rng(n).integers(0, 4, n) * 0.7
    weights[-1] = 1.3
    yield weights


def in_turn(items, index):
    items = list(items)
    return items[index % len(items)]


@cache
def mixtures(dtype):
    """Rows, and a model of each covariance type that describes them roughly."""
    found = []
    for (n, d, k, spread), kind in product(SHAPES, COVARIANCE_TYPES):
        X = blobs(max(n, 6 * k * d), d, k, spread) + 10
        centers = X[
            reference.kmeans_seed(X, None, k, 3, np.random.default_rng(0).random(3 * k - 2))
        ]
        labels = reference.kmeans_predict(X, centers)
        counts, means, spreads = reference.gaussian_moments(X, None, kind, centers, labels)
        covariances, factors, _ = reference.gaussian_factorize(
            kind, means, spreads, np.full(d, 0.3), np.dtype(dtype)
        )
        model = (kind, counts / len(X), means, factors)
        found.append((in_turn(layouts(X[:n].astype(dtype)), len(found)), model, covariances))
    return found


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


@case("is_canonical")
def _(dtype):
    for indices, indptr in [
        ([0, 2, 1], [0, 2, 2, 3]),
        ([2, 0, 1], [0, 2, 2, 3]),
        ([1, 1, 1], [0, 2, 2, 3]),
        ([0, 3, 1], [0, 2, 2, 3]),
        ([-1, 2, 1], [0, 2, 2, 3]),
        ([0, 1, 2], [0, 3, 1, 3]),
    ]:
        X = sparse.csr_array(np.eye(3, dtype=dtype))
        X.indices, X.indptr = np.int32(indices), np.int32(indptr)
        yield (X,)


@case("column_moments")
def _(dtype):
    for X, _ in tables(dtype):
        yield from ((X, weights) for weights in weightings(X.shape[0]))


@case("exp_nonpositive")
def _(dtype):
    yield (np.r_[0, -np.inf, -1e30, -np.geomspace(1e-20, 80, 1001)].astype(dtype),)


@case("log")
def _(dtype):
    yield (np.geomspace(1e-30, 1e30, 1003).astype(dtype),)


@case("gaussian_log_densities", "gaussian_responsibilities", "gaussian_labels")
def _(dtype):
    yield from ((X, model) for X, model, _ in mixtures(dtype))


@case("gaussian_log_likelihood", "gaussian_statistics")
def _(dtype):
    for X, model, _ in mixtures(dtype):
        if len(X) > 3:
            yield from ((X, weights, model) for weights in weightings(len(X)))


@case("gaussian_moments")
def _(dtype):
    rng = np.random.default_rng(0)
    for X, (kind, _, means, _), _ in mixtures(dtype):
        n, k = len(X), len(means)
        memberships = [rng.integers(k, size=n, dtype=np.int32), rng.dirichlet(np.ones(k), n)]
        for weights, shares in product(weightings(n), memberships):
            yield X, weights, kind, means, shares


@case("gaussian_factorize")
def _(dtype):
    for _, (kind, _, means, _), covariances in mixtures(np.float64):
        floors = np.linspace(0, 0.1, means.shape[1])
        yield kind, means, covariances, floors, np.dtype(dtype)
        yield kind, means, 0 * covariances, floors + 1e-3, np.dtype(dtype)


@case("precision_factors")
def _(dtype):
    for _, model, covariances in mixtures(dtype):
        if model[0] in ("full", "tied"):
            yield from [(covariances,), (-covariances,)]
    yield (np.array([[2, 1], [0, 2]], dtype),)


@case("factor_products")
def _(dtype):
    yield from ((model[3],) for _, model, _ in mixtures(dtype) if model[0] in ("full", "tied"))


@case("gaussian_sample")
def _(dtype):
    for X, (kind, weights, means, _), covariances in mixtures(dtype):
        yield kind, weights, means.astype(dtype), covariances, 2**52 + len(X), len(X)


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
