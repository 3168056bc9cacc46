"""Glickman's ratings, with a volatility for each player."""

from typing import Any, Self

from .._core import settings
from .._core.estimator import public
from ._games import numbers_by_row
from ._periods import Periods


@public
class Glicko2(Periods):
    """`Glicko`, in which each player's drift is learned from how erratic their results are.

    Parameters
    ----------
    volatility : float, default=0.06
        A newcomer's drift in a period, in log odds. It never exceeds a newcomer's deviation.
    tau : float, default=0.5
        How freely a volatility changes.
    period, initial_rating, initial_std, scale, home_advantage
        As for `Glicko`.

    Attributes
    ----------
    volatilities_ : ndarray of shape (n_players,)
        Each player's.
    players_, ratings_, ratings_std_, n_games_, forecasts_, home_advantage_
        As for `Glicko`.

    Examples
    --------
    >>> from latentx import Glicko2
    >>> model = Glicko2.from_ratings([*"abcd"], [1500, 1400, 1550, 1700], [200, 30, 100, 300])
    >>> model = model.partial_fit([("a", "b"), ("c", "a"), ("d", "a")], times=0)
    >>> print(f"{model.ratings_[0]:.2f} ± {model.ratings_std_[0]:.2f}")
    1464.05 ± 151.52
    """

    def __init__(
        self,
        volatility: float = 0.06,
        *,
        tau: float = 0.5,
        period: float | None = None,
        initial_rating: float = 1500,
        initial_std: float = 350,
        scale: float = 400,
        home_advantage: float | str = "auto",
    ) -> None:
        self.volatility = volatility
        self.tau = tau
        self.period = period
        self.initial_rating = initial_rating
        self.initial_std = initial_std
        self.scale = scale
        self.home_advantage = home_advantage

    @classmethod
    def from_ratings(
        cls,
        players: Any,
        ratings: Any,
        ratings_std: Any = None,
        volatilities: Any = None,
        **params: Any,
    ) -> Self:
        """A model that goes on from these ratings by `partial_fit`. `params` are the constructor's.

        What is not given is a newcomer's.
        """
        self = super().from_ratings(players, ratings, ratings_std, **params)
        if volatilities is not None:
            n = len(self.players_)
            self._standings[:, 2] = numbers_by_row(
                "volatilities", volatilities, n, 1e-100, 1e100, "above 0"
            )
            self._publish()
        return self

    def rate(self, teams: Any, ranks: Any = None) -> list[tuple[float, ...]]:
        """Two players' (rating, deviation, volatility) after a period of one game. It needs no fit.

        The lower rank won, and equal ranks drew. With no `ranks`, the first won.
        """
        return self._rated(teams, ranks, 3)

    @property
    def _tau(self) -> float:
        return float(self.tau)

    @property
    def _first_volatility(self) -> float:
        return self.volatility

    def _publish(self) -> None:
        super()._publish()
        self.volatilities_ = self._standings[:, 2].copy()

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_deviation("volatility", self.volatility)
        settings.check_deviation("tau", self.tau)
