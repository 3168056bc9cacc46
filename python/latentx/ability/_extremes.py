"""Items and answers for which the likelihood has no maximum."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._core.types import Array
from ._items import NUDGE, Items, perfect_scores
from ._responses import Responses


def without_perfect_scores(
    responses: Responses, weights: Array, counts: Array
) -> tuple[Array, Array]:
    """The weights and the counts of the persons left. Leaving some out can make others perfect."""
    levels, groups = np.tile(np.arange(float(counts.shape[1])), (len(counts), 1)), responses.groups
    while True:
        items = Items(levels, np.where(levels_of(counts), 0, np.inf))
        is_perfect = perfect_scores(items, groups.patterns, groups.scores)[0][groups.of_person]
        if not weights[is_perfect].any():
            return weights, counts
        weights = weights * ~is_perfect
        counts = responses.counts(weights, counts.shape[1])


def levels_of(counts: Array) -> Array:
    """Those that were given. An item that nobody answered has level 0."""
    exists = counts > 0
    exists[:, 0] |= ~exists.any(axis=1)
    return exists


def unlinked_item(responses: Responses, weights: Array, exists: Array) -> int | None:
    """One of a set of items whose difficulty has no finite estimate beside the others'.

    Every item must lead to every other by a chain of persons who did better on one than they had
    to, and worse on the next than they could have (Fischer, 1981).
    """
    (n_items, n_levels), varying = exists.shape, np.flatnonzero(exists.sum(axis=1) > 1)
    lowest, highest = exists.argmax(axis=1), n_levels - 1 - exists[:, ::-1].argmax(axis=1)
    # The first few persons usually prove it.
    for n in (min(len(responses), 200 + 4 * n_items), len(responses)):
        persons, items = responses.patterns.take(np.arange(n)).cells()
        answers, counted, nodes = (
            responses.answers[: len(items)],
            weights[persons] > 0,
            n_items + persons,
        )
        above, below = counted & (answers > lowest[items]), counted & (answers < highest[items])
        edges = np.r_[items[above], nodes[below]], np.r_[nodes[above], items[below]]
        graph = sparse.csr_array((np.ones(len(edges[0]), bool), edges), (n_items + n,) * 2)
        parts = connected_components(graph, connection="strong")[1][varying]
        if not len(outside := varying[parts != np.bincount(parts).argmax()]):
            return None
    return int(outside[0])


def with_unseen_levels(
    items: Items, lacking: Array, responses: Responses, weights: Array, theta: Array
) -> Items:
    """Each lacking level gets the offset at which these persons would give it NUDGE times."""
    (persons, asked), offsets = responses.patterns.cells(), items.offsets.copy()
    cells = np.flatnonzero(lacking.sum(axis=1)[asked])
    persons, asked = persons[cells], asked[cells]
    logits = items.slopes[asked] * theta[persons, None]
    odds = np.exp(logits - np.logaddexp.reduce(logits - offsets[asked], axis=1, keepdims=True))
    # In odds, so that an item that one person has answered does not turn out the other way.
    totals = np.array(
        [np.bincount(asked, weights[persons] * column, len(offsets)) for column in odds.T]
    ).T
    offsets[lacking] = np.log(np.where(totals > 0, totals / NUDGE, 1))[lacking]
    return items._replace(offsets=offsets)
