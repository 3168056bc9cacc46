"""The sampler of binary matrix factorisation."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

from .._core.backend import kernels
from .._core.randomness import draw_seed
from .._core.types import Array
from ._dyad_model import Blocks, Model, State, blocks_of
from ._dyads import Dyads, groups_of


def sweeps(
    model: Model, dyads: Dyads, start: State, stream: np.random.RandomState
) -> Iterator[tuple[State, float]]:
    """Draws, each with log p(X, U, V | W, noise)."""
    codes, weights, precision = list(start.codes), start.weights, start.precision
    groups, squares = [groups_of(own) for own in codes], dyads.moments()[2]
    while True:
        pool = dyads.pool(0, groups[1])
        blocks = blocks_of(model, groups, 0, pool, squares)
        # The proposal for binary data must not depend on the present weights.
        mode, root = blocks.mode(start.weights, precision)
        if model.is_binary:
            w = _slice(blocks, weights[blocks.places].ravel(), mode, root, stream)
        else:
            w = mode + np.einsum("ij,j", root, stream.standard_normal(len(mode)))
        weights = stream.standard_normal(model.n_features) / math.sqrt(model.weight_precision)
        weights[blocks.places], linear = w.reshape(blocks.shape), blocks.linear(w)
        if model.noise_prior:
            shape, rate = model.noise_prior
            precision = stream.gamma(shape + blocks.n_values / 2) / (
                rate + blocks.misfit(linear) / 2
            )
        objective = blocks.log_likelihood(linear, precision) + sum(map(np.sum, blocks.log_priors))
        yield State((codes[0], codes[1]), weights, precision), objective
        for side in (0, 1):
            log_odds = _draw_log_odds(model, side, blocks.sizes[side], len(codes[side]), stream)
            codes[side] = kernels.flip_features(
                *(dyads.pool(1, groups[0]) if side else pool),
                model.effects(side, weights, groups[1 - side]),
                log_odds,
                precision,
                codes[side],
                int((log_odds > -np.inf).sum()),
                "draw",
                draw_seed(stream),
            )
            groups[side] = groups_of(codes[side])


def _draw_log_odds(
    model: Model, side: int, sizes: Array, n: int, stream: np.random.RandomState
) -> Array:
    """π ~ Beta. A feature whose π is tiny is left alone: that rests on π only, so it is exact."""
    hits = stream.standard_gamma(sizes + model.concentration / model.n_features[side])
    odds = hits / stream.standard_gamma(n - sizes + 1)
    return np.log(odds, out=np.full(len(odds), -np.inf), where=odds > 1e-3 / n)


def _slice(
    blocks: Blocks, w: Array, mode: Array, root: Array, stream: np.random.RandomState
) -> Array:
    """Elliptical slice sampling (Murray and others, 2010) about Laplace's approximation."""
    if not w.size:
        return w

    def excess(z: Array) -> tuple[float, Array]:
        trial = mode + np.einsum("ij,j", root, z)
        return blocks.log_joint(trial, blocks.linear(trial), 0.0) + np.square(z).sum() / 2, trial

    z = solve_triangular(root, w - mode, check_finite=False)
    level = excess(z)[0]
    for _ in range(2):
        bar, axis = level - stream.standard_exponential(), stream.standard_normal(len(z))
        angle = high = stream.uniform(0, 2 * math.pi)
        low = high - 2 * math.pi
        while high - low > 1e-9:
            trial = z * math.cos(angle) + axis * math.sin(angle)
            if (found := excess(trial))[0] > bar:
                z, (level, w) = trial, found
                break
            low, high = (angle, high) if angle < 0 else (low, angle)
            angle = stream.uniform(low, high)
    return w
