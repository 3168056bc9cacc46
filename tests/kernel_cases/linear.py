"""Cases of the passes, the eigenproblems and the kernels of the linear models."""

import numpy as np
from scipy.special import ndtri

from support import factor_rows

from .shared import case, in_turn, layouts, weightings

#: rows, columns, and the width of the other side of a product
SHAPES = [(1, 1, 1), (3, 37, 2), (1031, 2, 5), (263, 13, 17), (517, 32, 32), (97, 531, 43)]
SHAPES += [(9001, 41, 7)]


def tables(dtype):
    rng = np.random.default_rng(0)
    for index, (n, d, k) in enumerate(SHAPES):
        X = (factor_rows(n, d, 3) + 5).astype(dtype)
        for place, rows in enumerate(layouts(X)):
            center = None if (index + place) % 4 == 3 else np.full(d, 5.0) + np.arange(d) / 64
            yield rows, center, in_turn(weightings(n), index + place), rng.normal(size=(k, d))


@case("project")
def _(dtype):
    for index, (X, center, _, W) in enumerate(tables(dtype)):
        yield X, center, in_turn(layouts(W.T.copy()), index // 2), in_turn([None, W[:, 0]], index)


@case("cross_product")
def _(dtype):
    for X, center, weights, W in tables(dtype):
        yield np.tanh(X @ W.T / 50), X, center, weights


@case("times_scatter")
def _(dtype):
    yield from ((W, X, center, weights) for X, center, weights, W in tables(dtype))


@case("scatter")
def _(dtype):
    for X, center, weights, W in tables(dtype):
        yield [X], [center], weights
        yield [X, X @ W.T], [center, None], weights


@case("gram")
def _(dtype):
    yield from ((X, c, w, np.abs(W[0])) for X, c, w, W in tables(dtype) if len(X) < 1000)


def spectra(dtype):
    for n, d, k in [(9, 1, 1), (50, 7, 7), (300, 41, 3), (400, 131, 5), (40, 301, 4)]:
        X, scales = factor_rows(n, d, k).astype(dtype), np.linspace(0.5, 1, d) / np.sqrt(n)
        for start in (np.empty((0, d)), X[:k].astype(float), np.ones((k, d))):
            yield X, scales, k, start


@case("leading_eigenpairs")
def _(dtype):
    yield from ((X.T @ X, *others, 1e-13) for X, *others in spectra(np.float64))


@case("leading_axes")
def _(dtype):
    for index, (X, *others) in enumerate(spectra(dtype)):
        yield X, X[0] / 8, in_turn(weightings(len(X)), index), *others, 1e-13


@case("scoring_step")
def _(dtype):
    rng = np.random.default_rng(0)
    for d, k in [(3, 0), (9, 3), (67, 11), (701, 5)]:
        vectors, damping = np.linalg.qr(rng.normal(size=(d, d)))[0][:k], rng.random(d) / 10
        damping[1] = np.inf
        yield vectors, damping, rng.normal(size=d)


@case("screen_factors")
def _(dtype):
    rng = np.random.default_rng(0)
    for d, k, n_starts in [(3, 1, 1), (9, 2, 11), (41, 7, 35)]:
        starts = rng.normal(size=(d, k, n_starts)) / k, rng.uniform(0.1, 1, (d, n_starts))
        yield np.corrcoef(factor_rows(500, d, k).T), *starts, 12


@case("rotate_factors")
def _(dtype):
    rng = np.random.default_rng(0)
    for k, d in [(2, 7), (3, 13), (9, 67)]:
        simple = (np.arange(d) % k == np.arange(k)[:, None]) + 0.15 * rng.normal(size=(k, d))
        loadings = (np.eye(k) + 0.1 * rng.normal(size=(k, k))) @ simple
        yield from ((loadings, np.eye(k), *how) for how in [(False, 0), (False, 1), (True, 0)])


@case("polychoric")
def _(dtype):
    for n, sizes in [(61, [2, 2, 3]), (1003, [2, 5, 7, 3, 11]), (20_011, [6] * 9)]:
        X, rng = factor_rows(n, len(sizes), 2), np.random.default_rng(n)
        cuts = [ndtri(np.linspace(0, 1, size + 1) ** 1.3) for size in sizes]
        codes = np.array(
            [np.searchsorted(c[1:], x / x.std()) for c, x in zip(cuts, X.T, strict=True)]
        )
        codes = np.where(rng.random(codes.shape) < 0.1, np.c_[sizes], codes).astype(np.uint8)
        starts = np.cumsum([0, *map(len, cuts)])
        yield from ((codes, weights, np.concatenate(cuts), starts) for weights in weightings(n))


@case("source_statistics")
def _(dtype):
    for X, center, weights, W in tables(dtype):
        for contrast in ["logcosh", "likelihood", "exp", "cube"]:
            yield X, center, weights, W / np.sqrt(4 * X.shape[1]), contrast


def signs_for(k):
    return np.where(np.arange(k) % 3, 1.0, -1.0)


@case("source_log_densities")
def _(dtype):
    yield from ((X, center, W, signs_for(len(W))) for X, center, _, W in tables(dtype))


@case("noisy_sources")
def _(dtype):
    for n, k in [(1, 1), (13, 2), (203, 7), (1031, 19)]:
        A, fields = factor_rows(k, 2 * k, 1), 3 * factor_rows(n, k, 1)
        for weights in weightings(n):
            yield fields.astype(dtype), weights, A @ A.T / k, signs_for(k), fields / 9, 1 + k % 4
