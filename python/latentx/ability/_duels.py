"""What Elo and Glicko share: games of two players, on the scale of chess ratings."""

import math
from abc import abstractmethod
from typing import Any, Self

import numpy as np
from scipy.special import expit

from .._core import settings
from .._core.types import Array
from ._games import Pairs, read_home, read_pairs, read_scores, read_times
from ._online import Online

ONE_GAME = np.array([[0, 1]], np.int32)


class Duels(Online):
    """The kernels work in log odds."""

    def fit(self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None) -> Self:
        """Rate the players from their games.

        `pairs` has two ids in each row. `y` is 1 if the first side won, 0 if it lost and 0.5 for a
        draw; with no `y`, the first side always won. `times` are numbers or dates, in any order.
        `home` is 1 if the first side was at home, −1 if the second was, and 0 on neutral ground.
        """
        return self._learn(*self._read(pairs, y, times, home), afresh=True)

    def partial_fit(
        self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None
    ) -> Self:
        """Go on from the current ratings with later games."""
        return self._learn(*self._read(pairs, y, times, home), afresh=False)

    def win_probability(self, pairs: Any, *, home: Any = None) -> Array:
        """The chance that the first side wins, with a draw counted as half a win.

        An id that has not played is rated as a newcomer.
        """
        ids, players = read_pairs(pairs)
        (ratings, variances), (first, second) = self._beliefs(ids).T, players.T
        gaps = ratings[first] - ratings[second]
        if (flags := read_home(home, len(gaps))) is not None:
            gaps += flags * (self.home_advantage_ / self._point)
        return expit(self._attenuated(gaps, variances, players))

    @abstractmethod
    def _attenuated(self, gaps: Array, variances: Array, players: Array) -> Array: ...

    @property
    def _point(self) -> float:
        return self.scale / math.log(10)

    def _check_settings(self) -> None:
        settings.check_numbers("initial_rating", self.initial_rating, ())
        settings.check_deviation("scale", self.scale)

    @staticmethod
    def _read(pairs: Any, y: Any, times: Any, home: Any) -> tuple[Array, Pairs, Any]:
        ids, players = read_pairs(pairs)
        n = len(players)
        return ids, Pairs(players, read_scores(y, n), read_home(home, n)), read_times(times, n)

    def _one_game(self, ranks: Any) -> Pairs:
        self._check_settings()
        first, second = (0, 1) if ranks is None else settings.check_numbers("ranks", ranks, (2,))
        return Pairs(ONE_GAME, np.array([(1 + np.sign(second - first)) / 2]), None)
