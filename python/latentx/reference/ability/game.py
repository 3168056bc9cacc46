"""One game of TrueSkill: expectation propagation along the chain of teams in the order of rank."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erfcx, log_ndtr, ndtr

from ..._core.types import Array

_LOG_ROOT_2PI = math.log(2 * math.pi) / 2


def _truncated(t: float, margin: float, is_draw: bool) -> tuple[float, float, float]:
    """For a standard normal u with t + u above the margin, or for a draw within it: u's mean, how
    far its variance is below 1, and the log probability.
    """
    if not is_draw:
        log_chance = float(log_ndtr(t - margin))
        shift = math.exp(-((t - margin) ** 2) / 2 - _LOG_ROOT_2PI - log_chance)
        return shift, shift * (shift + t - margin), log_chance
    if margin * (1 + abs(t)) < 1e-4:
        return -t, 1 - margin**2 / 3, math.log(2 * margin + 1e-300) - t * t / 2 - _LOG_ROOT_2PI
    high, low = margin - abs(t), -margin - abs(t)
    # In units of the density at the nearer end, by Mills's ratio.
    ratio, mills = math.exp(-2 * margin * abs(t)), erfcx(-np.array([high, low]) / math.sqrt(2))
    mass = math.sqrt(math.pi / 2) * float(mills[0] - ratio * mills[1])
    shift, log_chance = (1 - ratio) / mass, math.log(mass) - high * high / 2 - _LOG_ROOT_2PI
    return math.copysign(shift, -t), shift**2 + (high - ratio * low) / mass, log_chance


class Solved(NamedTuple):
    """The result moves a team's mean by slope × variance, and takes bend × variance² off that."""

    slopes: Array
    bends: Array
    log_chance: float
    #: That the first of two teams wins, with a draw for half; NaN if there are more.
    forecast: float


def solve(ranks: Array, means: Array, variances: Array, sizes: Array, margin: float) -> Solved:
    """Teams of n players in all draw if their performances are within margin × √n."""
    # Tied teams go by their priors, so that the order in which they are listed cannot matter.
    keys = list(zip(ranks, -means, variances, sizes, strict=True))
    order = sorted(range(n := len(keys)), key=keys.__getitem__)
    # To each team's gap from its prior mean, as (precision, precision × mean).
    above, below, log_chance = np.zeros((n, 2)), np.zeros((n, 2)), 0.0

    def update(a: int, b: int) -> float:
        va, vb = 1 / (1 / variances[a] + above[a, 0]), 1 / (1 / variances[b] + below[b, 0])
        ma, mb, scale = va * above[a, 1], vb * below[b, 1], (va + vb) ** -0.5
        gap, width = means[a] - means[b] + ma - mb, margin * math.sqrt(sizes[a] + sizes[b])
        shift, narrowing, log = _truncated(gap * scale, width * scale, ranks[a] == ranks[b])
        slope, bend = shift * scale, narrowing * scale**2
        below[a] = np.array([bend, slope + ma * bend]) / (1 - va * bend)
        above[b] = np.array([bend, mb * bend - slope]) / (1 - vb * bend)
        return log

    for sweep in range(100 if n > 2 else 1):
        before = above + below
        log_chance += (sweep == 0) * sum(update(*order[e : e + 2]) for e in range(sweep > 0, n - 1))
        for e in range(n - 3, -1, -1):
            update(*order[e : e + 2])
        if np.abs(above + below - before).max() * variances.max() < 1e-13:
            break
    bends, slopes = (above + below).T / (1 + variances * (above + below)[:, 0])
    if n > 2:
        alike = np.array([[key == other for other in keys] for key in keys])
        return Solved(
            alike @ slopes / alike.sum(1), alike @ bends / alike.sum(1), log_chance, np.nan
        )
    edges = means[0] - means[1] + margin * math.sqrt(sizes.sum()) * np.array([-1, 1])
    return Solved(slopes, bends, log_chance, ndtr(edges / math.sqrt(variances.sum())).mean())
