"""Cases of the kernels of factor analysers."""

import numpy as np

from latentx import reference
from support import with_holes

from .shared import OUTPUTS, case, in_turn, labellings, layouts, weightings

#: rows, features, components, factors, and how far apart the components are
SHAPES = [
    (1, 1, 1, 1, 1.0),
    (37, 3, 2, 0, 1.0),
    (263, 5, 7, 2, 1.0),
    (517, 19, 3, 9, 0.3),
    (391, 67, 4, 5, 2.0),
    (101, 301, 2, 13, 0.1),
    (9001, 8, 3, 1, 1.0),
]


def mixtures(dtype):
    for index, (n, d, K, q, apart) in enumerate(SHAPES):
        rng = np.random.default_rng(index)
        model = (
            rng.dirichlet(np.full(K, 9.0)),
            apart * rng.normal(size=(K, d)),
            rng.normal(size=(q, d)) + apart / 2 * rng.normal(size=(K, q, d)),
            rng.uniform(0.8, 1.2, (K, d)),
        )
        X = in_turn(layouts(reference.low_rank_sample(model, index, n)[0].astype(dtype)), index)
        yield X, False, model
        yield with_holes(X, 0.3), True, model


@case("low_rank_scores")
def _(dtype):
    yield from ((*rows, output) for rows in mixtures(dtype) for output in OUTPUTS[:2])
    yield from ((*rows, output) for rows in list(mixtures(dtype))[:6] for output in OUTPUTS[2:])


@case("low_rank_factors")
def _(dtype):
    yield from mixtures(dtype)


@case("low_rank_impute")
def _(dtype):
    yield from ((X, model) for X, _, model in mixtures(dtype))


@case("low_rank_statistics")
def statistics_cases(dtype):
    for X, has_holes, model in mixtures(dtype):
        for known in zip(weightings(len(X)), labellings(len(X), len(model[0])), strict=True):
            yield X, has_holes, *known, model


@case("low_rank_update")
def _(dtype):
    for index, arguments in enumerate(statistics_cases(np.float64)):
        if len(arguments[0]) > 1:
            free = np.random.default_rng(index).random((len(arguments[-1][0]), 2)) < 0.7
            yield arguments[-1], reference.low_rank_statistics(*arguments)[1], free


@case("low_rank_sample")
def _(dtype):
    yield from ((model, 7, len(X)) for X, has_holes, model in mixtures(dtype) if not has_holes)
