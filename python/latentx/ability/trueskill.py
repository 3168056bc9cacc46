"""TrueSkill (Herbrich, Minka and Graepel, 2006). The name is Microsoft's trademark."""

from typing import Any, Self

from .._core import settings
from .._core.backend import kernels
from .._core.estimator import public
from .._core.types import Array
from ._games import Times
from ._online import Online, Played
from ._performances import Performances, draw_margin
from ._teams import Teams, read_teams


@public
class TrueSkill(Performances, Online):
    """Gaussian skills, revised after each game by expectation propagation.

    A game has two or more teams of any size.

    Parameters
    ----------
    mu, sigma : float, default=25 and 25/3
        The mean and the deviation of a newcomer's skill.
    beta : float, default=25/6
        The deviation of a performance about the skill.
    tau : float, default=25/300
        The deviation of the drift of a player's skill before each of their games.
    draw_probability : float, default=0.1
        That between two equal players of known skill.
    home_advantage : float or "auto", default="auto"
        As for `Elo`, in units of skill.

    Attributes
    ----------
    players_, ratings_, ratings_std_, n_games_ : ndarray of shape (n_players,)
        The ids, the means and the deviations of their skills, and their games.
    forecasts_ : ndarray of shape (n_games,)
        For each game of the last fit, `win_probability` just before it; NaN if it had over two
        teams.
    home_advantage_ : float
        The advantage in use.

    Examples
    --------
    >>> from latentx import TrueSkill
    >>> TrueSkill().fit([("Ann", "Bob")]).ratings_.round(3).tolist()
    [29.396, 20.604]
    >>> new = (25, 25 / 3)
    >>> winners, losers = TrueSkill().rate([[new, new], [new, new]])
    >>> print("{:.3f} ± {:.3f}".format(*winners[0]))
    28.108 ± 7.774
    """

    def __init__(
        self,
        mu: float = 25,
        sigma: float = 25 / 3,
        *,
        beta: float = 25 / 6,
        tau: float = 25 / 300,
        draw_probability: float = 0.1,
        home_advantage: float | str = "auto",
    ) -> None:
        self.mu = mu
        self.sigma = sigma
        self.beta = beta
        self.tau = tau
        self.draw_probability = draw_probability
        self.home_advantage = home_advantage

    def fit(
        self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None, shares: Any = None
    ) -> Self:
        """Rate the players from their games, which come in one of three forms.

        - Rows of two ids, with `y` 1, 0 or 0.5 for the first side.
        - Lists of teams, where a team is a list of ids or one id. `y` has a list of ranks for each
          game, or outcomes as above. With no `y`, teams are listed from the winner down.
        - A frame with the columns "game", "player", "team" and "rank", and a row for each player of
          each game. With no "team", all play alone. The other arguments then go by its rows.

        The lowest rank won. `shares` is the part of the game that each player played. `times` and
        `home` are as for `Elo`.
        """
        return self._learn(*read_teams(pairs, y, times, home, shares), afresh=True)

    def partial_fit(
        self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None, shares: Any = None
    ) -> Self:
        """Go on from the current ratings with later games."""
        return self._learn(*read_teams(pairs, y, times, home, shares), afresh=False)

    def rate(
        self, teams: Any, ranks: Any = None, shares: Any = None
    ) -> list[list[tuple[float, float]]]:
        """Each team's list of (mean, deviation) after one game, from those before. It needs no fit.

        The lowest rank won, and equal ranks drew. With no `ranks`, the teams are in their order.
        """
        if not (self.beta > 0 and self.tau >= 0 and 0 <= self.draw_probability < 1):
            self._check_settings()
        try:
            return kernels.rate_game(teams, ranks, shares, self.beta, self._margin(), self.tau**2)
        except (TypeError, ValueError, LookupError) as error:
            raise ValueError(
                "rate takes two or more teams, each a list of (mean, deviation); a rank for each "
                f"team; and shares nested as the teams are. But {error}."
            ) from None

    def _margin(self) -> float:
        return draw_margin(self.draw_probability, self.beta)

    @property
    def _logit(self) -> float:
        return float(self.beta)

    def _newcomer(self) -> list[float]:
        return [float(self.mu), self.sigma**2, 0, 0]

    def _play(self, games: Teams, times: Times | None) -> Played:
        return kernels.trueskill(games, self._standings, self.beta, self._margin(), self.tau**2)

    def _beliefs(self, ids: Array) -> Array:
        return Online._beliefs(self, ids) + (0, self.tau**2)  # noqa: RUF005

    def _check_settings(self) -> None:
        settings.check_deviation("tau", self.tau, may_be_zero=True)
        settings.check_amount("draw_probability", self.draw_probability)
        self._check_rules()
