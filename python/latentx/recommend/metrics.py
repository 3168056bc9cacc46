"""How good lists of recommendations are."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np

from .._core import settings
from .._core.types import Array


class RankingMetrics(NamedTuple):
    precision: float
    recall: float
    ndcg: float


def ranking_metrics(recommended: Any, relevant: Any, k: int = 10) -> RankingMetrics:
    """Precision, recall and nDCG at k, averaged over the users who have a relevant item.

    Parameters
    ----------
    recommended : list of ids, or one such list for each user
        The best first. Empty places and None are misses, and so is an id that comes again.
    relevant : collection of ids, or one for each user
        What each user turned out to want.
    k : int, default=10
        The number of places that count.

    Returns
    -------
    precision, recall, ndcg

    Examples
    --------
    >>> from latentx import ranking_metrics
    >>> [round(value, 3) for value in ranking_metrics(["a", "b", "c", "d"], {"b"}, k=4)]
    [0.25, 1.0, 0.631]
    """
    settings.check_count("k", k, 1)
    if not all(map(_is_collection, (recommended, relevant))):
        raise ValueError("recommended and relevant must be collections of ids, or lists of those.")
    if not (len(recommended) and _is_collection(next(iter(recommended)), tuples=False)):
        recommended, relevant = [recommended], [relevant]
    if len(recommended) != len(relevant) or not all(map(_is_collection, relevant)):
        raise ValueError(
            f"relevant must hold a collection of ids for each of the {len(recommended)} lists."
        )
    hits = np.zeros((len(recommended), min(k, max(map(len, recommended)))), bool)
    sizes = np.zeros(len(hits), np.intp)
    for user, (listed, wanted) in enumerate(zip(recommended, relevant, strict=True)):
        left = set(wanted) - {None}
        sizes[user] = len(left)
        for place, item in enumerate(list(listed)[:k]):
            hits[user, place] = item in left
            left.discard(item)
    return from_hits(hits, sizes, k)


def from_hits(hits: Array, n_relevant: Array, k: int) -> RankingMetrics:
    if not n_relevant.any():
        raise ValueError("No user has a relevant item, so there is nothing to measure.")
    hits, n_relevant = hits[n_relevant > 0], n_relevant[n_relevant > 0]
    ideal = np.minimum(n_relevant, k)
    gains = 1 / np.log2(2 + np.arange(max(hits.shape[1], ideal.max())))
    ndcg = (hits * gains[: hits.shape[1]]).sum(axis=1) / np.cumsum(gains)[ideal - 1]
    found = hits.sum(axis=1)
    return RankingMetrics(
        float(found.mean() / k), float((found / n_relevant).mean()), float(ndcg.mean())
    )


def _is_collection(value: Any, tuples: bool = True) -> bool:
    """A tuple in a list of ids is an id."""
    is_id = isinstance(value, (str, bytes)) or (
        isinstance(value, (tuple, frozenset)) and not tuples
    )
    return isinstance(value, (Collection, Sequence)) and not is_id
