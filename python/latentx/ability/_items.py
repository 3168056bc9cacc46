"""Items whose answer k has a chance that goes as exp(a_k θ − d_k), and what they say of θ."""

import math
from typing import NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.types import Array
from ._responses import Patterns

#: A perfect score counts as this much short of perfect, and an unseen answer as seen this often.
NUDGE = 0.3
#: The grid reaches so many deviations of the prior, with at most so many nodes.
_REACH, _MOST_NODES = 7.0, 4096


class Items(NamedTuple):
    #: a and d, of shape (n_items, n_levels). An answer that an item lacks has d = ∞.
    slopes: Array
    offsets: Array

    def curves(self, theta: Array) -> tuple[Array, Array]:
        """The chances (items, levels, θ), and the logs of their normalisers (items, θ)."""
        logits = self.slopes[:, :, None] * theta - self.offsets[:, :, None]
        top = logits.max(axis=1, keepdims=True)
        chances = np.exp(logits - top)
        totals = chances.sum(axis=1, keepdims=True)
        return chances / totals, (top + np.log(totals))[:, 0]

    def information(self, theta: Array) -> Array:
        """Of shape (items, θ): the variance of the slope of the answer."""
        chances, slopes = self.curves(theta)[0], self.slopes[:, :, None]
        return (chances * np.square(slopes - (chances * slopes).sum(axis=1, keepdims=True))).sum(
            axis=1
        )

    def ends(self) -> tuple[Array, Array]:
        """Each item's levels of least and of greatest slope."""
        lacking = np.where(np.isinf(self.offsets), np.inf, 0)
        return (self.slopes + lacking).argmin(axis=1), (self.slopes - lacking).argmax(axis=1)

    def slope_range(self) -> tuple[Array, Array]:
        low, high = (self.slopes[np.arange(len(self.slopes)), end] for end in self.ends())
        return low, high

    def standardised(self, mean: float, deviation: float) -> Items:
        """In z, where θ = mean + deviation × z."""
        return Items(self.slopes * deviation, self.offsets - self.slopes * mean)


def oriented(items: Items, counts: Array, are_ordered: bool) -> Items:
    """The likelihood is the same for −θ. More ability is to mean higher answers; or, if they are
    unordered and the items agree more on that, the commonest answers.
    """
    gaps = items.slopes - np.average(items.slopes, 1, counts)[:, None]
    votes = [np.sign((gaps * counts * np.arange(counts.shape[1])).sum(axis=1)).sum()]
    if not are_ordered:
        votes.append(np.sign(gaps[np.arange(len(gaps)), counts.argmax(axis=1)]).sum())
    return items._replace(slopes=-items.slopes) if max(votes, key=abs) < 0 else items


class Grid(NamedTuple):
    """The trapezoidal rule for a standard normal. Its error falls exponentially with the step."""

    nodes: Array
    log_weights: Array

    @staticmethod
    def size_for(items: Items, patterns: Patterns) -> int:
        """The step must be under each posterior's deviation, and short of each curve's poles."""
        low, high = items.slope_range()
        peaks = items.information(np.linspace(-3, 3, 13)).max(axis=1)
        each = patterns._replace(of_row=np.arange(len(patterns.starts) - 1))
        step = min(1.1 / math.sqrt(1 + each.sums(peaks).max()), 1 / max((high - low).max(), 1.5))
        return min(8 * math.ceil(_REACH / step / 4), _MOST_NODES)

    @staticmethod
    def of_size(size: int) -> Grid:
        nodes = np.linspace(-_REACH, _REACH, size)
        logs = -np.square(nodes) / 2
        return Grid(nodes, logs - np.log(np.exp(logs).sum()))


def posteriors(items: Items, patterns: Patterns, totals: Array) -> Array:
    """For a standard normal z: log E exp(total z − Σ log normalisers), z's mean and variance."""
    grid = Grid.of_size(Grid.size_for(items, patterns))
    return kernels.ability_posteriors(
        patterns, totals, None, kernels.grid_normalisers(*items, grid.nodes), *grid
    )[0]


def perfect_scores(items: Items, patterns: Patterns, totals: Array) -> tuple[Array, Array]:
    """Which rows have the least or the greatest total there is, and the totals moved off those."""
    low, high = items.slope_range()
    least, most = patterns.sums(low), patterns.sums(high)
    rounding = 1e-9 * (most - least)
    is_perfect = (totals <= least + rounding) | (totals >= most - rounding)
    # In units of the mean step from one level to the next.
    n_steps = patterns.sums(np.isfinite(items.offsets).sum(axis=1) - 1.0)
    nudge = NUDGE * (most - least) / np.maximum(n_steps, 1)
    # A slope can be so small that a nudged perfect score would fall behind one that is not.
    gaps = np.diff(np.sort(np.where(np.isinf(items.offsets), np.nan, items.slopes)))
    nudge = np.minimum(
        nudge, NUDGE * max(np.nanmin(np.where(gaps > 0, gaps, np.nan), initial=np.inf), 0.01)
    )
    return is_perfect, np.where(is_perfect, totals.clip(least + nudge, most - nudge), totals)


def modes(
    items: Items, patterns: Patterns, totals: Array, precision: float, start: Array
) -> tuple[Array, Array]:
    """Each row's likeliest ability under a normal prior about 0, and the curvature there.

    Newton's method, kept within a bracket.
    """
    theta, curvatures = start.copy(), np.empty(len(totals))
    rows = np.arange(len(totals))
    low, high, reach = np.full(len(rows), -np.inf), np.full(len(rows), np.inf), 2.0
    for _ in range(200):
        at = theta[rows]
        _, means, variances = kernels.item_moments(patterns.take(rows), at, None, *items)[0]
        slopes, curvatures[rows] = totals[rows] - means - precision * at, variances + precision
        low, high = np.where(slopes > 0, at, low), np.where(slopes < 0, at, high)
        steps = (slopes / np.maximum(curvatures[rows], 1e-300)).clip(-reach, reach) * (
            abs(slopes) > 1e-12
        )
        is_open, new = np.abs(steps) > 1e-7, at + steps
        strays = is_open & ((new <= low) | (new >= high))
        new[strays] = (low[strays] + high[strays]) / 2
        theta[rows], reach = new, 1.3 * reach
        rows, low, high = rows[is_open], low[is_open], high[is_open]
        if not len(rows):
            break
    return theta, curvatures
