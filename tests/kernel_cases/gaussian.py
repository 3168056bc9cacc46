"""Cases of the Gaussian kernels."""

from functools import cache
from itertools import product

import numpy as np

from latentx import reference
from support import COVARIANCE_TYPES, blobs, with_holes

from .shared import OUTPUTS, SHAPES, case, in_turn, labellings, layouts, weightings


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
