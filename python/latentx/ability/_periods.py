"""What Glicko and Glicko-2 share: rating periods, and doubt that grows with idleness."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from .._core import settings
from .._core.backend import kernels
from .._core.types import Array
from ._duels import Duels
from ._games import Pairs, Times
from ._online import Played

#: A rating period, if times are dates.
_DAYS = 30


class Periods(Duels):
    """The last period may get more games. `_open` has the standings before it, and its games."""

    _open: tuple[Array, Array, Array, Array] | None

    @property
    @abstractmethod
    def _tau(self) -> float:
        """Above 0, the volatility is learned."""

    @property
    @abstractmethod
    def _first_volatility(self) -> float: ...

    def _newcomer(self) -> list[float]:
        variance = (self.initial_std / self._point) ** 2
        return [self.initial_rating / self._point, variance, self._first_volatility, math.nan]

    def _rated(self, teams: Any, ranks: Any, width: int) -> list[tuple[float, ...]]:
        game, standings = self._one_game(ranks), np.zeros((2, 4))
        units = [self._point, self._point, 1][:width]
        standings[:, 2] = self._first_volatility
        standings[:, :width] = settings.check_numbers("teams", teams, (2, width)) / units
        if standings[:, 1:width].min() <= 0:
            raise ValueError("In teams, all that follows a rating must be above 0.")
        standings[:, 1] **= 2
        after = self._periods_of(game, standings, None)[0]
        after[:, 1] **= 0.5
        return list(map(tuple, (after[:, :width] * units).tolist()))

    def _start(self) -> None:
        self._open, self._period = None, math.nan
        super()._start()

    def _numbered(self, times: Times) -> Array:
        if self.period is None:
            times.refuse_stamps("period")
        length = (_DAYS if times.are_dates else 1) if self.period is None else self.period
        # A time on a boundary must not be rounded into the period before.
        return np.floor(times.numbers / length + 1e-9)

    def _periods_of(self, games: Pairs, standings: Array, periods: Array | None) -> Played:
        return kernels.glicko(games, standings, periods, self._tau, self._newcomer()[1])

    def _resumed(self, games: Pairs, times: Times | None) -> tuple[Array, Pairs, Array | None]:
        """The standings to start from, and the games and their periods, the open one's first."""
        standings, periods = (
            self._standings.copy(),
            None if times is None else self._numbered(times),
        )
        if not self._n_played:
            # Those who came with ratings have been idle since just before the first game.
            standings[: self._n_given, 3] = -1 if periods is None else periods[0] - 1
        if self._open and periods is not None and periods[0] == self._period:
            before, *earlier = self._open
            standings[: len(before)] = before
            home = np.zeros(games.n_games) if games.home is None else games.home
            games = Pairs(*map(np.concatenate, zip(earlier, (*games[:2], home), strict=True)))
            periods = np.pad(periods, (len(earlier[1]), 0), "edge")
        if not self._tau:
            standings[:, 2] = self._first_volatility
        return standings, games, periods

    def _play(self, games: Pairs, times: Times | None) -> Played:
        standings, both, periods = self._resumed(games, times)
        now, forecasts, after = self._periods_of(both, standings, periods)
        return now, forecasts[-games.n_games :], after[-2 * games.n_games :]

    def _commit(self, games: Pairs, times: Times | None) -> Played:
        standings, both, periods = self._resumed(games, times)
        if periods is None:
            return self._periods_of(both, standings, None)
        cut, played = periods.searchsorted(periods[-1]), []
        if cut:
            played.append(self._periods_of(both.take(slice(cut)), standings, periods[:cut]))
            standings = played[0][0]
        last = both.take(np.arange(cut, len(periods)))
        played.append(self._periods_of(last, standings, periods[cut:]))
        home = np.zeros(last.n_games) if last.home is None else last.home
        self._open, self._period = (standings, *last[:2], home), float(periods[-1])
        forecasts, after = (np.concatenate([part[i] for part in played]) for i in (1, 2))
        self._revise_log(after[: 2 * (both.n_games - games.n_games)])
        return played[-1][0], forecasts[-games.n_games :], after[-2 * games.n_games :]

    def _revise_log(self, after: Array) -> None:
        """The last entries were of a period that has now had more games."""
        log, place = list(self._log), -1
        while len(after):
            times, players, old = log[place]
            count = min(len(after), len(old))
            log[place] = times, players, np.concatenate([old[:-count], after[-count:]])
            after, place = after[:-count], place - 1
        self._log = log

    def _admit(self, ids: Array) -> Array:
        self._n_given = len(self.players_)
        return super()._admit(ids)

    def _current(self) -> Array:
        ratings, variances, volatilities, periods = self._standings.T
        grown = variances + np.nan_to_num(self._period - periods) * volatilities**2
        return np.c_[ratings, np.minimum(grown, np.maximum(variances, self._newcomer()[1]))]

    def _attenuated(self, gaps: Array, variances: Array, players: Array) -> Array:
        return gaps / np.sqrt(
            1 + 3 / np.pi**2 * (variances[players[:, 0]] + variances[players[:, 1]])
        )

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_deviation("initial_std", self.initial_std)
        if self.period is not None:
            settings.check_positive("period", self.period)
