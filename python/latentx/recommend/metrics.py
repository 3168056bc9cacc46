"""How good lists of recommendations are."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from .._core import settings
from .._core.frames import is_frame
from .._core.types import Array

_WANTED = "recommended and relevant must each be a list of ids, or one such list for each user"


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
        What each user turned out to want. Two dicts, or two pandas series, are paired by key.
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
    try:
        recommended, relevant = _by_user(recommended, relevant)
        hits = np.zeros((len(recommended), min(k, max(map(len, recommended), default=0))), bool)
        sizes = np.zeros(len(hits), np.intp)
        for user, (listed, wanted) in enumerate(zip(recommended, relevant, strict=True)):
            left = set(wanted) - {None}
            sizes[user] = len(left)
            for place, item in enumerate(list(listed)[: hits.shape[1]]):
                hits[user, place] = item in left
                left.discard(item)
    except TypeError as error:
        raise ValueError(f"{_WANTED}: {error}.") from None
    return from_hits(hits, sizes, k)


def _by_user(recommended: Any, relevant: Any) -> tuple[list[Any], list[Any]]:
    if (
        is_frame(recommended)
        or is_frame(relevant)
        or not all(map(_is_list, (recommended, relevant)))
    ):
        raise ValueError(f"{_WANTED}.")
    keyed = [hasattr(side, "keys") for side in (recommended, relevant)]
    first, second = (
        dict(side) if has else list(side)
        for side, has in zip((recommended, relevant), keyed, strict=True)
    )
    lists = [list(side.values()) if isinstance(side, dict) else side for side in (first, second)]
    inner = [value for side in lists for value in side if _is_list(value)]
    # A tuple may be an id, but not one of several lengths.
    if (
        all(isinstance(value, tuple) for value in inner)
        and len({len(value) for value in inner}) < 2
    ):
        return [lists[0]], [lists[1]]
    if all(keyed):
        lists = [[dict(first).get(user, ()) for user in second], lists[1]]
    if len(lists[0]) != len(lists[1]) or not all(map(_is_list, lists[0] + lists[1])):
        raise ValueError(f"{_WANTED}, but there are {len(lists[0])} and {len(lists[1])} entries.")
    return lists[0], lists[1]


def from_hits(hits: Array, n_relevant: Array, k: int) -> RankingMetrics:
    if not n_relevant.any():
        raise ValueError("No user has a relevant item, so there is nothing to measure.")
    hits, n_relevant = hits[n_relevant > 0], n_relevant[n_relevant > 0]
    ideal = np.minimum(n_relevant, min(k, 2**31))
    gains = 1 / np.log2(2 + np.arange(max(hits.shape[1], ideal.max())))
    ndcg = (hits * gains[: hits.shape[1]]).sum(axis=1) / np.cumsum(gains)[ideal - 1]
    found = hits.sum(axis=1)
    return RankingMetrics(
        float(found.mean() / k), float((found / n_relevant).mean()), float(ndcg.mean())
    )


def _is_list(value: Any) -> bool:
    return isinstance(value, Collection) and not isinstance(value, (str, bytes))
