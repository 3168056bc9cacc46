"""Cases of the latent-class kernels."""

from functools import cache
from itertools import product

import numpy as np
from scipy import sparse

from latentx import reference
from support import with_holes

from .shared import OUTPUTS, case, in_turn, labellings, layouts, weightings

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
