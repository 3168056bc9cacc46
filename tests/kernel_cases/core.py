"""Cases of the kernels that every family shares."""

import numpy as np
from scipy import sparse

from support import with_holes

from .gaussian import holed_mixtures, mixtures
from .kmeans import tables
from .shared import case, weightings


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


@case("number_ids")
def _(dtype):
    numbers = np.random.default_rng(0).zipf(1.1, (50_021, 2)) % 2**62
    for kind in [np.int64, np.int32, np.uint8, dtype, "U19", "S3"]:
        yield from ((ids,) for ids in (numbers.astype(kind)[:, 1], numbers[:1, 0].astype(kind)))


@case("yeo_johnson")
def _(dtype):
    for X, *_ in holed_mixtures(dtype):
        d = X.shape[1]
        yield X, np.linspace(-1, 1, d), np.linspace(0.1, 3, d), np.linspace(1e-6, 2 - 1e-6, d)
