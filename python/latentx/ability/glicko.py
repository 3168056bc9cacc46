"""Glickman's ratings, which carry their own doubt."""

from typing import Any

from .._core import settings
from .._core.estimator import public
from ._periods import Periods


@public
class Glicko(Periods):
    """Elo with a deviation for each rating, which games narrow and idleness widens.

    The games of a rating period count as played at once. With no `times`, each game is a period for
    its two players.

    Parameters
    ----------
    drift : float, default=34.6
        Glickman's c: a deviation's square grows by its square in each period, up to a newcomer's.
    period : float or None, default=None
        The length of a period, in days if the times are dates. None is 30 days, or else 1.
    initial_rating, initial_std : float, default=1500 and 350
        A newcomer's.
    scale, home_advantage
        As for `Elo`.

    Attributes
    ----------
    players_, ratings_, ratings_std_, n_games_ : ndarray of shape (n_players,)
        The ids, their ratings and deviations at the end of the last period, and their games.
    forecasts_, home_advantage_
        As for `Elo`. A forecast is from the ratings at the start of its period.

    Examples
    --------
    >>> from latentx import Glicko
    >>> ratings, deviations = [1500, 1400, 1550, 1700], [200, 30, 100, 300]
    >>> model = Glicko.from_ratings([*"abcd"], ratings, deviations, drift=0)
    >>> model = model.partial_fit([("a", "b"), ("c", "a"), ("d", "a")], times=0)
    >>> print(f"{model.ratings_[0]:.2f} ± {model.ratings_std_[0]:.2f}")
    1464.11 ± 151.40
    """

    def __init__(
        self,
        drift: float = 34.6,
        *,
        period: float | None = None,
        initial_rating: float = 1500,
        initial_std: float = 350,
        scale: float = 400,
        home_advantage: float | str = "auto",
    ) -> None:
        self.drift = drift
        self.period = period
        self.initial_rating = initial_rating
        self.initial_std = initial_std
        self.scale = scale
        self.home_advantage = home_advantage

    def rate(self, teams: Any, ranks: Any = None) -> list[tuple[float, ...]]:
        """Two players' (rating, deviation) after a period of one game. It needs no fit.

        The lower rank won, and equal ranks drew. With no `ranks`, the first won.
        """
        return self._rated(teams, ranks, 2)

    @property
    def _tau(self) -> float:
        return 0.0

    @property
    def _first_volatility(self) -> float:
        return self.drift / self._point

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_deviation("drift", self.drift, may_be_zero=True)
