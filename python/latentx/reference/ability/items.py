"""Item response models, in which answer k to item i has a chance that goes as exp(a_ik θ − d_ik).

In `patterns`, (of_row, starts, items), row r was asked items[starts[p] : starts[p + 1]], with
p = of_row[r]. `answers` has each row's in turn.
"""

import numpy as np
from scipy import sparse
from scipy.special import logsumexp, softmax

from ..._core.types import Array, Table
from ..core.rows import weights_of


def _asked(patterns: tuple[Array, ...], n_items: int) -> Table:
    of_row, starts, items = patterns
    return sparse.csr_array((np.ones(len(items)), items, starts), (len(starts) - 1, n_items))[
        of_row
    ]


def _given(patterns: tuple[Array, ...], answers: Array, shape: tuple[int, ...]) -> Table:
    """Which item and level each row has, of shape (rows, items × levels)."""
    asked = _asked(patterns, shape[0])
    cells = asked.data, asked.indices * shape[1] + answers, asked.indptr
    return sparse.csr_array(cells, (asked.shape[0], shape[0] * shape[1]))


def read_answers(X: Array) -> Array | None:
    """As bytes, with 255 for NaN; or None if a cell is not a whole number below that."""
    holes = np.isnan(X)
    if not (holes | ((np.rint(X) == X) & (X >= 0) & (X < 255))).all():
        return None
    return np.where(holes, 255, X).astype(np.uint8, order="C")


def answer_totals(patterns: tuple[Array, ...], answers: Array, table: Array) -> Array:
    """Each row's Σ table[item, answer]."""
    return _given(patterns, answers, table.shape) @ table.ravel()


def answer_counts(
    patterns: tuple[Array, ...], answers: Array, amounts: Array | None, n_items: int, n_levels: int
) -> Array:
    """For each item and level, the sum of the amounts of the rows that gave it."""
    given = _given(patterns, answers, (n_items, n_levels))
    return (given.T @ weights_of(given, amounts)).reshape(n_items, n_levels)


def ability_posteriors(
    patterns: tuple[Array, ...],
    totals: Array,
    sample_weight: Array | None,
    log_normalisers: Array,
    grid: Array,
    log_prior: Array,
) -> tuple[Array, Array]:
    """Each row's log Σ exp(log_prior + total θ − Σ log_normalisers) over the grid, and θ's mean and
    variance; and for each item and node, the posterior weight of the rows that were asked it.
    """
    asked = _asked(patterns, len(log_normalisers))
    logs = log_prior + np.outer(totals, grid) - asked @ log_normalisers
    evidence = logsumexp(logs, axis=1)
    shares = np.exp(logs - evidence[:, None])
    means = shares @ grid
    by_row = np.array([evidence, means, np.maximum(shares @ grid**2 - means**2, 0)])
    return by_row, asked.T @ (shares * weights_of(asked, sample_weight)[:, None])


def item_moments(
    patterns: tuple[Array, ...],
    theta: Array,
    sample_weight: Array | None,
    slopes: Array,
    offsets: Array,
) -> tuple[Array, Array]:
    """At each row's θ: its Σ log normalisers, and the mean and the variance of its Σ a. With
    weights, also each item's Σ w p pᵀ over the chances p of its levels.
    """
    asked, (n_items, n_levels) = _asked(patterns, len(slopes)), slopes.shape
    rows, items = np.arange(len(theta)).repeat(np.diff(asked.indptr)), asked.indices
    logits = slopes[items] * theta[rows, None] - offsets[items]
    chances = softmax(logits, axis=1) if len(items) else logits
    means = (chances * slopes[items]).sum(axis=1)
    variances = (chances * np.square(slopes[items] - means[:, None])).sum(axis=1)
    terms = np.logaddexp.reduce(logits, axis=1), means, variances
    products = np.zeros((0 if sample_weight is None else n_items, n_levels, n_levels))
    if sample_weight is not None:
        np.add.at(products, items, np.einsum("c,ck,cl->ckl", sample_weight[rows], chances, chances))
    return np.array([np.bincount(rows, term, len(theta)) for term in terms], np.float64), products


def conditional_counts(
    patterns: tuple[Array, ...], totals: Array, sample_weight: Array | None, chances: Array
) -> tuple[float, Array]:
    """Σ w log p(total), and each level's expected count given the totals, for slopes 0, 1, 2, …

    `chances` are those at θ = 0. The law of a total is their convolution.
    """
    of_row, starts, items = patterns
    weights, log_likelihood, counts = (
        weights_of(of_row, sample_weight),
        0.0,
        np.zeros(chances.shape),
    )
    for pattern in np.unique(of_row):
        own, rows = items[starts[pattern] : starts[pattern + 1]], of_row == pattern
        laws, scores = [np.ones(1)], totals[rows].astype(int)
        for item in own:
            laws.append(np.convolve(laws[-1], chances[item]))
        if not (laws[-1][scores] > 1e-290).all():
            raise OverflowError("a total is all but impossible")
        log_likelihood += weights[rows] @ np.log(laws[-1][scores])
        pulls = np.bincount(scores, weights[rows] / laws[-1][scores], len(laws[-1]))
        for item, before in zip(own[::-1], laws[-2::-1], strict=True):
            counts[item] += chances[item] * np.correlate(pulls, before)
            pulls = np.correlate(pulls, chances[item])
    return float(log_likelihood), counts
