"""The arguments on which every kernel is held to its reference.

Each entry of CASES is a function of the dtype that yields tuples of arguments. The shapes divide no
tile, and between them they reach each branch: few rows, narrow and wide rows, screened densities.
"""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from latentx import reference
from support import COVARIANCE_TYPES, blobs, with_holes

CASES = {}
OUTPUTS = ["log_densities", "responsibilities", "labels", "entropies"]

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


def labellings(n, k):
    yield None
    rng = np.random.default_rng(n)
    yield np.where(rng.random(n) < 0.3, rng.integers(k, size=n), -1).astype(np.int32)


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
        model = (kind, counts / len(X), means, factors, None, None)
        found.append((in_turn(layouts(X[:n].astype(dtype)), len(found)), model, covariances))
    return found


@cache
def holed_mixtures(dtype):
    """Few holes and many, in no order and grouped by their patterns."""
    found = []
    for index, (X, model, _) in enumerate(mixtures(dtype)):
        X = with_holes(X[:1500], in_turn([0.02, 0.15, 0.7], index))
        if index % 5 < 2:
            X = X[np.argsort(reference.hole_patterns(X))]
        found.append((X, model))
    return found


def gaussian_problems(dtype):
    """Rows, whether they have holes, and a model; some with log factors, or Student's tails."""
    whole = [(X, False, model) for X, model, _ in mixtures(dtype)]
    for index, (X, holes, model) in enumerate(
        whole + [(X, True, m) for X, m in holed_mixtures(dtype)]
    ):
        k = len(model[1])
        yield X, holes, (*model[:4], np.linspace(-1, 2, k) if index % 3 == 0 else None, None)


def with_tails(model):
    return *model[:5], np.geomspace(0.5, 1e4, len(model[1]))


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
        if isinstance(X, np.ndarray) and len(X) > 3:
            yield from ((with_holes(X, 0.2), weights) for weights in weightings(len(X)))


@case("hole_patterns")
def _(dtype):
    yield from ((X,) for X, _ in holed_mixtures(dtype))


@case("floor_eigenvalues")
def _(dtype):
    for _, model, covariances in mixtures(np.float64):
        if model[0] in ("full", "tied"):
            yield from ((covariances, floor) for floor in (0.01, 1.2))


@case("exp_nonpositive")
def _(dtype):
    yield (np.r_[0, -np.inf, -1e30, -np.geomspace(1e-20, 80, 1001)].astype(dtype),)


@case("log")
def _(dtype):
    yield (np.geomspace(1e-30, 1e30, 1003).astype(dtype),)


@case("gaussian_scores")
def _(dtype):
    for X, holes, model in gaussian_problems(dtype):
        yield from ((X, holes, model, output) for output in OUTPUTS)
        yield X, holes, with_tails(model), "log_densities"


@case("gaussian_log_likelihood", "gaussian_statistics")
def _(dtype):
    for X, holes, model in gaussian_problems(dtype):
        if len(X) > 3:
            for weights, labels in zip(
                weightings(len(X)), labellings(len(X), len(model[1])), strict=True
            ):
                yield X, holes, weights, labels, model


@case("gaussian_impute")
def _(dtype):
    for index, (X, model) in enumerate(holed_mixtures(dtype)):
        yield X, with_tails(model) if index % 3 == 0 else model


@case("gaussian_moments")
def _(dtype):
    rng = np.random.default_rng(0)
    for X, (kind, _, means, *_), _ in mixtures(dtype):
        n, k = len(X), len(means)
        memberships = [rng.integers(k, size=n, dtype=np.int32), rng.dirichlet(np.ones(k), n)]
        for weights, shares in product(weightings(n), memberships):
            yield X, weights, kind, means, shares


@case("gaussian_factorize")
def _(dtype):
    for _, (kind, _, means, *_), covariances in mixtures(np.float64):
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
    for X, (kind, weights, means, *_), covariances in mixtures(dtype):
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


#: rows, each column's number of levels, columns in a group, classes, continuous columns, holes
QUESTIONNAIRES = [
    (1, [2], 1, 1, 0, 0.0),
    (5, [3, 1, 2], 2, 2, 1, 0.2),
    (1031, [2] * 93, 7, 20, 0, 0.0),
    (4099, [2] * 131, 8, 7, 2, 0.0),
    (67, [2] * 3, 1, 2, 0, 0.0),
    (2053, [2] * 41, 4, 3, 0, 0.3),
    (1301, [5, 2, 7, 3, 4] * 5, 2, 9, 3, 0.1),
    (263, [4, 3, 40], 1, 35, 19, 0.0),
    (3001, [300, 2, 1000], 1, 4, 0, 0.05),
    (67, [], 1, 3, 2, 0.1),
]


@cache
def questionnaires(dtype):
    """The arguments of pack_answers, the continuous columns, and a model."""
    rng, found = np.random.default_rng(0), []
    for n, sizes, width, k, c, holes in QUESTIONNAIRES:
        levels = [np.arange(s) if j % 2 else 1.5 * np.arange(s) - 3 for j, s in enumerate(sizes)]
        X = np.array([rng.choice(values, n) for values in levels], dtype).reshape(-1, n).T
        offsets, radices = np.cumsum([0, *sizes]), np.array(sizes, int) + (holes > 0)
        starts = np.r_[0 : len(sizes) : width, len(sizes)]
        table = np.hstack([np.empty((k, 0)), *(rng.dirichlet(np.ones(s), k) for s in sizes)])
        model = (
            rng.dirichlet(np.ones(k)),
            table,
            offsets,
            rng.normal(size=(k, c)),
            0.5 + rng.random((k, c)),
        )
        packing = (
            in_turn(layouts(with_holes(X, holes)), n),
            np.concatenate([[], *levels]),
            offsets,
            radices,
            starts,
        )
        found.append((packing, with_holes(rng.normal(size=(n, c)), holes) if c else None, model))
    return found


@cache
def class_problems():
    found = []
    for packing, measurements, model in questionnaires(np.float64):
        X, _, _, radices, starts = packing
        codes = (
            reference.pack_answers(*packing, False)[0]
            if X.size
            else np.empty((0, len(X)), np.uint8)
        )
        holes = measurements is not None and bool(np.isnan(measurements).any())
        found.append(((radices, starts, codes, measurements, holes), len(X), model))
        if X.shape[1] > 40 and measurements is None:
            digits = reference.pack_answers(*packing[:4], np.arange(X.shape[1] + 1), False)[0]
            stored = sparse.csr_array(digits.T)
            slots = (stored.indices * radices[0] + stored.data).astype(np.int32)
            found.append(
                ((radices, stored.indptr.astype(np.int64), slots, None, False), len(X), model)
            )
    return found


@case("survey_levels")
def _(dtype):
    for (X, *_), _, _ in questionnaires(dtype):
        yield from ((X, most) for most in (6, 65535) if X.size)


@case("pack_answers")
def _(dtype):
    for (X, *others), _, _ in questionnaires(dtype):
        if X.size:
            spoiled = X.copy()
            spoiled[len(X) // 2 :, -1] = 0.25
            yield from (
                (rows, *others, lenient) for rows, lenient in product([X, spoiled], [False, True])
            )


@case("class_scores")
def _(dtype):
    yield from (
        (rows, model, output) for (rows, _, model), output in product(class_problems(), OUTPUTS)
    )


@case("class_log_likelihood", "class_statistics")
def _(dtype):
    for rows, n, model in class_problems():
        for weights, labels in product(weightings(n), labellings(n, len(model[0]))):
            yield rows, weights, labels, model


@case("class_update")
def _(dtype):
    for _, _, model in class_problems():
        counts = np.random.default_rng(0).poisson(1.0, model[1].shape).astype(float)
        yield from ((model, counts, alpha) for alpha in (0.0, 0.5))


@case("class_sample")
def _(dtype):
    yield from ((model, 2**52 + n, n) for _, n, model in class_problems())


@case("parzen_tree")
def clouds(dtype):
    for n, d, k, spread in SHAPES[:8]:
        yield blobs(n, d, k, spread).astype(dtype), np.random.default_rng(n).random(n) + 0.01


@case("parzen_log_sums")
def _(dtype):
    kernels = ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]
    for (X, weights), kernel, width in product(clouds(dtype), kernels, [0.05, 1.7]):
        tree, order = reference.parzen_tree(X, weights)
        exact, bandwidth = np.full(min(len(X), 101), -np.inf), width * np.sqrt(X.shape[1])
        yield 1.5 * X[:101] + 0.1, tree, kernel, bandwidth, 0.0, exact, None
        yield X[order[:101]], tree, kernel, bandwidth, 0.0, exact, np.arange(len(exact))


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
