"""Elo and Glicko, in log odds.

`games` are (players, scores, advantages). `standings` has each player's rating, variance,
volatility and last period. The results are the new standings, each game's forecast, and the rating
and the variance of each of its players after it.
"""

import math
from typing import Any

import numpy as np
from scipy.special import expit

from ..._core.types import Array


def elo(games: tuple[Any, ...], standings: Array, k: float) -> tuple[Array, Array, Array]:
    """A rating moves by k (score − forecast). The variance follows its error, to first order."""
    players, scores, advantages = games
    rows, forecasts, after = standings.tolist(), [], []
    leads = np.zeros(len(scores)) if advantages is None else advantages
    for (i, j), score, lead in zip(players.tolist(), scores.tolist(), leads.tolist(), strict=True):
        forecasts.append(p := (1 + math.tanh((rows[i][0] - rows[j][0] + lead) / 2)) / 2)
        for row, sign in [(rows[i], 1), (rows[j], -1)]:
            pull = k * p * (1 - p)
            row[:2] = row[0] + sign * k * (score - p), (1 - pull) ** 2 * row[1] + k * pull
            after.append(row[:2])
    return np.array(rows), np.array(forecasts), np.array(after)


def _attenuation(variances: Array) -> Array:
    return 1 / np.sqrt(1 + 3 * variances / np.pi**2)


def _next_volatility(
    volatility: float, variance: float, v: float, delta: float, tau: float
) -> float:
    """The root of Glickman's f, by the Illinois method."""
    a, excess = math.log(volatility**2), delta**2 - variance - v

    def f(x: float) -> float:
        e = math.exp(x)
        return e * (excess - e) / (2 * (variance + v + e) ** 2) - (x - a) / tau**2

    A, B = a, math.log(excess) if excess > 0 else a - tau**2 / 2
    fA, fB = f(A), f(B)
    for _ in range(200):
        if abs(B - A) <= 1e-12 or abs(fB) <= 1e-14:
            break
        fC = f(C := A + (A - B) * fA / (fB - fA))
        A, fA = (B, fB) if fC * fB <= 0 else (A, fA / 2)
        B, fB = C, fC
    return math.exp(B / 2)


def glicko(
    games: tuple[Any, ...],
    standings: Array,
    periods: Array | None,
    tau: float,
    most_variance: float,
) -> tuple[Array, Array, Array]:
    """Variance grows by volatility² in each period, up to `most_variance`.

    With tau above 0 it is Glicko-2. With no `periods`, each game is one for its players.
    """
    players, scores, advantages = games
    now, forecasts, after = standings.copy(), np.empty(len(scores)), np.empty((len(scores), 2, 2))
    ratings, variances, volatilities, lasts = now.T
    cuts = np.arange(1, len(scores)) if periods is None else np.flatnonzero(np.diff(periods)) + 1
    for rows in np.split(np.arange(len(scores)), cuts):
        pairs = players[rows]
        active, places = np.unique(pairs.ravel(), return_inverse=True)
        period = np.nan_to_num(lasts[active] + 1) if periods is None else periods[rows[0]]
        # Glicko-2 adds this period's growth once it has the new volatility. A newcomer has none.
        idle = np.nan_to_num(np.maximum(period - lasts[active] - (tau > 0), 0))
        grown = variances[active] + idle * volatilities[active] ** 2
        variances[active], lasts[active] = (
            np.minimum(grown, np.maximum(most_variance, variances[active])),
            period,
        )

        gaps = (
            ratings[pairs[:, 0]]
            - ratings[pairs[:, 1]]
            + (0 if advantages is None else advantages[rows])
        )
        forecasts[rows] = expit(_attenuation(variances[pairs].sum(axis=1)) * gaps)
        weights = _attenuation(variances[pairs[:, ::-1]])
        chances = expit(weights * gaps[:, None])
        information = np.bincount(places, (weights**2 * chances * (1 - chances)).ravel())
        surprises = np.bincount(
            places, (weights * [1, -1] * (scores[rows, None] - chances)).ravel()
        )
        for p, v, surprise in (
            zip(active, 1 / np.maximum(information, 1e-50), surprises, strict=True)
            if tau > 0
            else ()
        ):
            found = _next_volatility(volatilities[p], variances[p], v, v * surprise, tau)
            volatilities[p] = min(found, math.sqrt(most_variance))
            variances[p] += volatilities[p] ** 2
        variances[active] = 1 / (1 / variances[active] + information)
        ratings[active] += variances[active] * surprises
        after[rows] = now[pairs, :2]
    return now, forecasts, after.reshape(-1, 2)
