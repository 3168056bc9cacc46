"""Cases of the recommenders' kernels."""

import numpy as np
from scipy import sparse

from .shared import case, in_turn

#: rows, others, ratings, and the vectors' width
SHAPES = [
    (1, 1, 1, 1),
    (9, 5, 13, 3),
    (67, 131, 2003, 16),
    (301, 97, 20_011, 37),
    (5, 999, 4001, 131),
]


def problems(dtype):
    """Long-tailed, with empty rows and repeated pairs."""
    for index, (n, m, count, width) in enumerate(SHAPES):
        rng = np.random.default_rng(index)
        starts = np.cumsum([0, *np.bincount((n * rng.random(count) ** 3).astype(int), minlength=n)])
        weights = in_turn([None, rng.random(count).astype(dtype)], index)
        ratings = (
            starts,
            rng.integers(m, size=count, dtype=np.int32),
            5 * rng.random(count, dtype),
            weights,
        )
        own, others = (rng.normal(size=(size, width)).astype(dtype) / 2 for size in (n, m))
        yield rng, ratings, own, others


@case("half_step")
def _(dtype):
    for rng, ratings, own, others in problems(dtype):
        precisions = np.where(np.arange(own.shape[1]) == 2, np.inf, 3 + rng.random(own.shape[1]))
        plain, blurred = (
            (others, None, None),
            (others, others**2 / 9, 0.5 + rng.random(len(others))),
        )
        for n_steps in (0, 2, 500):
            yield ratings, own, plain, (precisions, None, None), None, n_steps, 0.0
            yield (
                ratings,
                own,
                blurred,
                (precisions, own / 2, 0.5 + rng.random(len(own))),
                None,
                n_steps,
                0.0,
            )
            yield ratings, own, plain, (precisions, None, None), others.T @ others, n_steps, 0.0


@case("rating_gradients")
def _(dtype):
    yield from (arguments for _, *arguments in problems(dtype))


@case("paired_dots")
def _(dtype):
    for rng, ratings, own, others in problems(dtype):
        yield own, others, rng.integers(len(own), size=len(ratings[1]), dtype=np.int32), ratings[1]


@case("sparse_half_step")
def _(dtype):
    for rng, ratings, own, others in problems(np.float64):
        V = sparse.csr_array(others * (rng.random(others.shape) < 0.15))
        listed = sparse.csr_array(
            (np.ones(len(ratings[1])), *ratings[1::-1]), (len(own), len(others))
        )
        used = sparse.csr_array(listed @ abs(V).toarray())
        yield ratings, *((M.indptr, M.indices, M.data) for M in (used, V)), V.shape[1], 2.0, 0.0


@case("top_items")
def _(dtype):
    """Small whole numbers, whose products are exact and often tie."""
    rng = np.random.default_rng(0)
    for count, n_items, width, n in [
        (1, 1, 1, 1),
        (7, 13, 3, 13),
        (101, 1031, 19, 10),
        (999, 640, 5, 70),
    ]:
        queries = rng.integers(-3, 4, (count, width)).astype(dtype)
        panels = rng.integers(-3, 4, (-(-n_items // 64), width, 64)).astype(np.float32)
        offsets = np.float32(rng.choice([0, 1, -9, -np.inf], n_items))
        lists = sparse.csr_array(rng.random((count, n_items)) < 0.3)
        seen = lists.indptr[:-1], lists.indptr[1:], lists.indices
        yield queries, panels, None, offsets, seen, n
        yield queries, panels, np.float32(rng.choice([0.5, 2], n_items)), offsets, seen, n
        yield rng.integers(-9, 9, (count, n_items)).astype(dtype), None, None, offsets, seen, n
