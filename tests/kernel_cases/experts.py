"""Cases of the kernels that have a gate."""

import numpy as np

from support import blobs

from .latent_class import class_problems
from .shared import OUTPUTS, SHAPES, case, in_turn, layouts, weightings


def maps_of(X, n_groups, size, extra=0):
    width = extra + 1 + (0 if X is None else X.shape[1])
    maps = np.random.default_rng(width).normal(size=(n_groups, size, width)) / np.sqrt(width)
    return X, np.full(width - extra - 1, 0.25), maps


def problems(dtype):
    for index, (n, d, k, spread) in enumerate(SHAPES):
        X, rng = (
            in_turn(layouts(blobs(n, d, k, spread).astype(dtype)), index),
            np.random.default_rng(n),
        )
        gate, size = maps_of(X if index % 4 else None, 1, k), index % 3 + 1
        yield gate, maps_of(X, k, size, size), (rng.normal(size=(n, size)), rng.normal(size=k))
        yield gate, maps_of(X, k, size + 1), (rng.integers(size + 1, size=n, dtype=np.int32), None)


@case("expert_statistics")
def _(dtype):
    for index, problem in enumerate(problems(dtype)):
        yield *problem, in_turn(weightings(len(problem[2][0])), index // 2)


@case("expert_scores")
def _(dtype):
    for index, problem in enumerate(problems(dtype)):
        yield *problem, in_turn(OUTPUTS, index // 2)


@case("gate_weights")
def _(dtype):
    for gate, _, targets in problems(dtype):
        yield gate, len(targets[0])


@case("blend_experts")
def _(dtype):
    for gate, experts, _ in list(problems(dtype))[1::2]:
        yield gate, experts, True, None
        yield gate, experts, False, np.abs(experts[2][..., 0])


def gated(dtype):
    for rows, n, model in class_problems():
        if rows[3] is None:
            yield rows, model, maps_of(blobs(n, 3, 2).astype(dtype), 1, len(model[0]))


@case("gated_class_scores")
def _(dtype):
    for index, problem in enumerate(gated(dtype)):
        yield *problem, in_turn(OUTPUTS, index)


@case("gated_class_statistics")
def _(dtype):
    for index, (rows, model, gate) in enumerate(gated(dtype)):
        yield rows, in_turn(weightings(len(gate[0])), index), model, gate
