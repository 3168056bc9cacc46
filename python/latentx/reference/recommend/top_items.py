"""The best items for each query."""

import numpy as np

from ..._core.types import Array


def top_items(
    queries: Array,
    panels: Array | None,
    scales: Array | None,
    offsets: Array,
    seen: tuple[Array, Array, Array],
    n: int,
) -> Array:
    """n items for each query, the best first and ties by their order, with −1 where none is left.

    Item j scores (query · vector_j) × scales[j] + offsets[j], and an offset of −∞ leaves it out.
    `panels` (n_panels, width, 64) holds the vectors; with None, the queries are the products.
    Query i leaves out items[begins[i]:ends[i]], where `seen` is (begins, ends, items).
    """
    scores = np.array(queries, np.float32)
    if panels is not None:
        scores = (scores @ np.hstack(list(panels)))[:, : len(offsets)]
    scores = (scores if scales is None else scores * scales) + offsets
    for row, begin, end in zip(scores, seen[0], seen[1], strict=True):
        row[seen[2][begin:end]] = -np.inf
    best = np.argsort(-scores, axis=1, kind="stable")[:, :n]
    return np.where(np.take_along_axis(scores, best, axis=1) > -np.inf, best, -1).astype(np.int32)
