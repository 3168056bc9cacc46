"""Elo's ratings."""

from typing import Any

import numpy as np

from .._core import settings
from .._core.backend import kernels
from .._core.estimator import public
from .._core.types import Array
from ._duels import Duels
from ._games import Pairs, Times
from ._online import Played

#: A newcomer's variance, in log odds: about Glicko's deviation of 350.
_FIRST_VARIANCE = 4.0


@public
class Elo(Duels):
    """After each game, a rating moves by k times the score less the score that was expected.

    Parameters
    ----------
    k : float, default=32
        The most that one game can move a rating.
    initial_rating : float, default=1500
        A newcomer's.
    scale : float, default=400
        The lead that gives odds of ten to one.
    home_advantage : float or "auto", default="auto"
        The points that the side at home has in its favour. "auto" learns them from the games that
        come with `home`.

    Attributes
    ----------
    players_, ratings_, n_games_ : ndarray of shape (n_players,)
        The ids as they were given, their ratings, and the games that each has played.
    ratings_std_ : ndarray of shape (n_players,)
        About how far chance and the start leave each rating from the truth. No forecast uses it.
    forecasts_ : ndarray of shape (n_games,)
        For each row of the last fit, `win_probability` just before that game.
    home_advantage_ : float
        The points in use.

    Examples
    --------
    >>> from latentx import Elo
    >>> Elo().fit([("Ann", "Bob")]).ratings_.round(6).tolist()
    [1516.0, 1484.0]
    >>> [round(rating, 2) for rating in Elo().rate([1500, 1700])]
    [1524.31, 1675.69]
    """

    def __init__(
        self,
        k: float = 32,
        *,
        initial_rating: float = 1500,
        scale: float = 400,
        home_advantage: float | str = "auto",
    ) -> None:
        self.k = k
        self.initial_rating = initial_rating
        self.scale = scale
        self.home_advantage = home_advantage

    def rate(self, teams: Any, ranks: Any = None) -> list[float]:
        """Two players' ratings after one game, from those before it. It needs no fit.

        The lower rank won, and equal ranks drew. With no `ranks`, the first won.
        """
        game, standings = self._one_game(ranks), np.zeros((2, 4))
        standings[:, 0] = settings.check_numbers("teams", teams, (2,)) / self._point
        return (kernels.elo(game, standings, self.k / self._point)[0][:, 0] * self._point).tolist()

    def _newcomer(self) -> list[float]:
        return [self.initial_rating / self._point, _FIRST_VARIANCE, 0, 0]

    def _play(self, games: Pairs, times: Times | None) -> Played:
        return kernels.elo(games, self._standings, self.k / self._point)

    def _attenuated(self, gaps: Array, variances: Array, players: Array) -> Array:
        return gaps

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_deviation("k", self.k, may_be_zero=True)
