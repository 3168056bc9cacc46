"""From the numbers that stand for answers to levels that count from 0."""

import numpy as np

from .._core.types import Array
from ._games import shown
from ._responses import Responses


def levels_in(answers: Array, are_ordered: bool) -> Array:
    """Ordered answers lie at even steps from the least, as in 1 to 5, or 0, 50 and 100."""
    first, last = int(answers.min()), int(answers.max())
    if last - first < 2:
        return np.array([first, first + 1])
    given = np.flatnonzero(counts := np.bincount(answers))
    if not are_ordered:
        return given
    step = np.gcd.reduce(gaps := np.diff(given))
    below = counts.cumsum()[given[:-1]]
    is_odd = (gaps > 10 * step) | (
        (gaps > 2 * step) & (np.minimum(below, len(answers) - below) >= 20)
    )
    if is_odd.any():
        low, high = given[is_odd.argmax() :][:2]
        raise ValueError(
            f"Some answers are {high}, but none lies between that and {low}. If {high} marks a "
            "missing answer, make it NaN; otherwise number the answers 0, 1, 2 and so on."
        )
    return np.arange(first, last + 1, step)


def as_levels(responses: Responses, levels: Array) -> Responses:
    """An answer that is no level gets the number after the last."""
    answers = responses.answers
    if levels[-1] >= len(levels) or answers.max(initial=0) >= len(levels):
        places = np.full(256, len(levels), np.uint8)
        places[levels] = np.arange(len(levels))
        answers = places.take(answers)
    return Responses(responses.patterns, answers, responses.n_items)


def filled_in(exists: Array) -> Array:
    """Each item's levels from its lowest to its highest."""
    return (
        np.logical_or.accumulate(exists, 1) & np.logical_or.accumulate(exists[:, ::-1], 1)[:, ::-1]
    )


def with_a_second(seen: Array) -> Array:
    """An item that has only one level gets the next one too."""
    lone, level, both = seen.sum(axis=1) == 1, seen.argmax(axis=1), seen.copy()
    both[lone, np.where(level > 0, level - 1, 1)[lone]] = True
    return both


def check_allowed(
    responses: Responses, given: Array, allowed: Array, persons: Array, items: Array
) -> None:
    """`given` are the answers as the user numbered them."""
    if responses.n_levels <= allowed.shape[1] and (
        allowed.all() or not responses.totals(1.0 * ~allowed).any()
    ):
        return
    rows, columns = responses.patterns.cells()
    at = np.pad(allowed, [(0, 0), (0, 1)])[columns, responses.answers].argmin()
    raise ValueError(
        f"Person {shown(persons, rows[at])} gives item {shown(items, columns[at])} the answer "
        f"{given[at]}, which it did not have in the fit."
    )
