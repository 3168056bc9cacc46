"""A fitted factorisation with a row for strangers, and new rows folded into it."""

from dataclasses import replace

import numpy as np

from .._core.types import Array
from ._base import ITEMS, USERS
from ._factors import Side, noise_precisions
from ._ratings import Grouped
from ._training import Recipe
from ._variational import trend_means


def with_strangers(sides: list[Side], ratings: list[Grouped], recipe: Recipe) -> list[Side]:
    """Each side with one more row, for unknown ids, which rows with no ratings copy too.

    Two strangers get the mean rating. Where the priors have means, a stranger is the average rater,
    whose prediction for an item is about its mean rating, shrunk.
    """
    dtype, grown = ratings[USERS].values.dtype, []
    nobody = ratings[USERS].take(np.empty(0, np.intp))._replace(starts=np.zeros(2, np.int64))
    for index, (side, listed) in enumerate(zip(sides, ratings, strict=True)):
        counts, vectors = listed.counts(), side.vectors.astype(dtype, copy=False)
        stranger = recipe.resting(index, nobody, vectors.shape[1])
        if recipe.trends[index] is not None or (recipe.implicit and index == USERS):
            stranger[0] = np.einsum("i,ia->a", counts / counts.sum(), vectors)
        blank = np.r_[counts == 0, True]
        grown.append(Side(_filled(vectors, stranger, blank), side.precisions))
        if side.variances is not None:
            spreads = (np.square(vectors - stranger) + side.variances)[counts > 0].mean(axis=0)
            grown[-1].variances = _filled(side.variances, spreads[None], blank)
        if side.scales is not None and recipe.noise:
            grown[-1].scales = _filled(side.scales, np.array([1 / recipe.noise], dtype), blank)
    if recipe.trends[ITEMS] is not None:
        users, items = (side.vectors for side in grown)
        items[np.r_[ratings[ITEMS].counts() == 0, True], -1] += recipe.mean - users[-1] @ items[-1]
    return grown


def _filled(table: Array, last: Array, blank: Array) -> Array:
    table = np.concatenate([table, last])
    table[blank] = last
    return table


def lengthened(side: Side, n: int) -> Side:
    """With room for n rows before the stranger's. Those that are new are copies of it."""
    rows = np.minimum(np.arange(n + 1), len(side.vectors) - 1)
    variances, scales = (None if t is None else t[rows] for t in (side.variances, side.scales))
    return Side(side.vectors[rows], side.precisions, None, variances, scales)


def fold(sides: list[Side], index: int, rows: Array, ratings: Grouped, recipe: Recipe) -> None:
    """Refits those rows of one side to their `ratings`, with the other side as it is."""
    rated = np.flatnonzero(np.diff(ratings.starts))
    if not len(rated):
        return
    rows, ratings, side, other = (
        rows[rated],
        recipe.weighed(ratings.take(rated)),
        sides[index],
        sides[1 - index],
    )
    counts, means = ratings.counts(), recipe.resting(index, ratings, side.vectors.shape[1])
    if (trend := recipe.trends[index]) is not None:
        means = np.where(
            np.isfinite(side.precisions), trend_means(trend, counts, means.dtype), means
        )
    part = Side(means, side.precisions, means)
    gram = replace(other, vectors=other.vectors[:-1]).gram() if recipe.implicit else None
    if side.scales is None or not recipe.noise:
        part.solve(ratings, other, gram, exact=True)
    else:
        part.scales = np.full(len(rows), 1 / recipe.noise)
        for _ in range(4):
            part.scales = noise_precisions(
                counts, part.solve(ratings, other, exact=True), recipe.noise, recipe.least_noise
            )
        side.scales[rows] = part.scales
    side.vectors[rows] = part.vectors
    if side.variances is not None:
        side.variances[rows] = part.variances
