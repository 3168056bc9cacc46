"""How far answers stray from the model: Wright's infit and outfit."""

import numpy as np

from .._core.types import Array
from ._items import Items
from ._responses import Responses

_CELLS_AT_ONCE = 2**16


def mean_squares(
    items: Items, responses: Responses, theta: Array, weights: Array
) -> tuple[Array, Array]:
    """The infit and the outfit (2, ·) of the items, and of the persons. With no answers, each is 1.

    With e the answer's slope less its expectation and v its variance, they are Σ e² / Σ v and the
    mean of e² / v. An item's leave out the persons of no weight.
    """
    (persons, asked), answers = responses.patterns.cells(), responses.answers
    squares, variances = np.empty((2, len(answers)))
    for first in range(0, len(answers), _CELLS_AT_ONCE):
        cells = slice(first, first + _CELLS_AT_ONCE)
        slopes, offsets = (table.T.take(asked[cells], axis=1) for table in items)
        logits = slopes * theta[persons[cells]] - offsets
        chances = np.exp(logits - logits.max(axis=0))
        chances /= chances.sum(axis=0)
        residuals = np.square(slopes - (chances * slopes).sum(axis=0))
        squares[cells] = np.take_along_axis(residuals, answers[None, cells], 0)[0]
        variances[cells] = (chances * residuals).sum(axis=0)
    terms = squares, squares / np.maximum(variances, 1e-300), variances, 1.0 * (variances > 0)

    def ratios(owners: Array, shares: Array | float, size: int) -> Array:
        sums = np.array([np.bincount(owners, shares * term, size) for term in terms])
        return np.divide(sums[:2], sums[2:], np.ones((2, size)), where=sums[2:] > 0)

    return ratios(asked, weights[persons], responses.n_items), ratios(persons, 1.0, len(responses))
