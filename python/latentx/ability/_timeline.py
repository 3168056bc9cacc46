"""What the models that follow players through time share."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from scipy.optimize import brentq

from .._core import settings
from .._core.tables import Table
from .._core.types import Array
from ._contest import Contest
from ._games import Pairs, Times
from ._teams import Teams


def in_order[Games: (Pairs, Teams)](
    games: Games, times: Times | None
) -> tuple[Games, Times | None, Array | None]:
    """As they were played, and the row that each came from if they have moved."""
    if times is None or (order := times.order()) is None:
        return games, times, None
    return games.take(order), Times(times.values[order]), order


def by_row(values: Array, order: Array | None) -> Array:
    if order is not None:
        values[order] = values.copy()
    return values


def with_advantage[Games: (Pairs, Teams)](games: Games, advantage: float) -> Games:
    return games if games.home is None else games._replace(home=advantage * games.home)


def balanced_odds[Games: (Pairs, Teams)](
    games: Games,
    forecasts: Callable[[Games], Array],
    logit: float,
    before: float = 0,
    precision: float = 1,
) -> float:
    """The home advantage, in log odds, at which home sides do as well as they are forecast to.

    `logit` is one unit of log odds in the kernels' units. A normal prior pulls the result toward
    what was believed `before`, so that there always is one.
    """
    if (home := games.home) is None:
        return before
    scores = games.scores

    @cache
    def surplus(change: float) -> float:
        surprises = scores - forecasts(with_advantage(games, (before + change) * logit))
        return float(np.nansum(home * surprises)) - precision * change

    reach = np.copysign(1, surplus(0.0))
    while surplus(reach) * reach > 0:
        reach *= 2
    return before + brentq(surplus, 0.0, reach, xtol=1e-6)


class Timeline(Contest):
    """`_log` has batches of (times, players, ratings and variances). A time may serve two."""

    _log: list[tuple[Array, Array, Array]]

    def history(self, player: Any) -> Table:
        """A player's "rating" and its "std" at each "time". With no times, games are numbered."""
        place = self._known(np.fromiter([player], object, 1), "player")[0]
        stamps, beliefs = [], [np.empty((0, 2))]
        for when, players, after in self._log:
            entries = np.flatnonzero(players == place)
            stamps.append(when[entries // (len(players) // len(when))])
            beliefs.append(after[entries])
        times = np.concatenate(stamps) if stamps else np.empty(0)
        ratings, deviations = self._in_points(np.concatenate(beliefs))
        if times.dtype.kind == "M" and (times == (days := times.astype("M8[D]"))).all():
            times = days
        return Table(f"Ratings of {player}", {"time": times, "rating": ratings, "std": deviations})

    def _in_points(self, beliefs: Array) -> tuple[Array, Array]:
        """The ratings and their deviations, from the kernels' means and variances."""
        return beliefs[:, 0].copy(), np.sqrt(beliefs[:, 1])

    def _given_advantage(self) -> float | None:
        """In rating points, or None if it is to be learned."""
        if not isinstance(self.home_advantage, str):
            return float(settings.check_numbers("home_advantage", self.home_advantage, ()))
        settings.check_choice("home_advantage", self.home_advantage, "auto")
        return None

    @property
    def _point(self) -> float:
        """One of the kernels' units, in rating points."""
        return 1.0
