"""The models that take games one after another, and can go on from where they are."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np

from .._core.estimator import atomic
from .._core.ids import encode, id_array, joined
from .._core.types import Array
from ._games import Times, numbers_by_row, shown
from ._timeline import Timeline, balanced_odds, by_row, in_order, with_advantage

#: A new state of the players, each game's forecast, and each entry's rating and variance after it.
Played = tuple[Array, Array, Array]


class Online(Timeline):
    """`_standings` has each player's rating, variance, volatility and last period."""

    _last_time: Array | None

    @classmethod
    def from_ratings(
        cls, players: Any, ratings: Any, ratings_std: Any = None, **params: Any
    ) -> Self:
        """A model that goes on from these ratings by `partial_fit`. `params` are the constructor's.

        With no `ratings_std`, each rating is as doubtful as a newcomer's.
        """
        self, ids = cls(**params), id_array(players, "players")
        self._start()
        if not len(ids):
            return self
        counts = np.bincount(places := encode(ids, "players")[1])
        if counts.max() > 1:
            raise ValueError(f"players has {shown(ids, counts[places].argmax())} more than once.")
        self._admit(ids)
        values = numbers_by_row("ratings", ratings, len(ids), -1e100, 1e100, "a finite number")
        self._standings[:, 0] = values / self._point
        if ratings_std is not None:
            values = numbers_by_row("ratings_std", ratings_std, len(ids), 1e-100, 1e100, "above 0")
            self._standings[:, 1] = np.square(values / self._point)
        self._publish()
        return self

    @abstractmethod
    def _newcomer(self) -> list[float]: ...

    @abstractmethod
    def _play(self, games: Any, times: Times | None) -> Played:
        """From the present standings, which it leaves as they are."""

    @abstractmethod
    def _check_settings(self) -> None: ...

    @property
    def _logit(self) -> float:
        """One unit of log odds, in the kernels' units."""
        return 1.0

    def _start(self) -> None:
        self._check_settings()
        self._set_players(np.empty(0, object))
        self._standings, self.n_games_ = np.empty((0, 4)), np.empty(0, np.int64)
        self._log, self._n_played, self._last_time = [], 0, None
        # The log odds of the home advantage, and their precision.
        self._home, self.home_advantage_ = (0.0, 1.0), self._given_advantage() or 0.0
        self._units = self._unit_settings()
        self._publish()

    def _unit_settings(self) -> dict[str, Any]:
        """Those that the standings are measured in."""
        return {name: getattr(self, name) for name in ("scale", "period") if hasattr(self, name)}

    def _admit(self, ids: Array) -> Array:
        """The places of these distinct ids, of which the new ones are added."""
        n = len(self.players_)
        places = self._places(ids).astype(np.int32) if n else np.zeros(len(ids), np.int32)
        if len(new := np.flatnonzero(places == n)):
            places[new] = n + np.arange(len(new))
            self._set_players(joined(self.players_, ids[new]))
            self._standings = np.vstack([self._standings, np.tile(self._newcomer(), (len(new), 1))])
            self.n_games_ = np.pad(self.n_games_, (0, len(new)))
        return places

    @atomic
    def _learn(self, ids: Array, games: Any, times: Times | None, afresh: bool) -> Self:
        if afresh or "players_" not in vars(self):
            self._start()
        self._check_settings()
        if self._unit_settings() != self._units:
            raise ValueError(
                f"The ratings so far were made with {self._units}. Keep that, or fit afresh."
            )
        self._check_follows(times)
        is_first, places = not len(self.players_), self._admit(ids)
        games = games if is_first else games._replace(players=places[games.players])
        games, times, order = in_order(games, times)
        standings, forecasts, after = self._at_home(games, times)
        if not np.isfinite(standings[:, :2]).all():
            raise ValueError("The ratings overflow. Use settings nearer to the defaults.")
        self._standings, self.forecasts_ = standings, by_row(forecasts, order)
        entries, first = games.players.ravel(), self._n_played
        when = np.arange(first, first + games.n_games) if times is None else times.values
        self._log = [*self._log, (games.spread(when), entries, after)]
        self.n_games_ = self.n_games_ + np.bincount(entries, minlength=len(self.players_))
        self._n_played, self._last_time = first + games.n_games, times and times.values[-1:].copy()
        self._publish()
        return self

    def _at_home(self, games: Any, times: Times | None) -> Played:
        """Commits the games, and learns the home advantage from them.

        If they say more than the earlier games did, it is learned before they are played.
        """
        given, (odds, precision), logit = self._given_advantage(), self._home, self._logit
        is_learned = given is None and games.home is not None
        is_first = is_learned and np.square(games.home).sum() / 4 > precision
        if is_first:
            odds = balanced_odds(
                games, lambda own: self._play(own, times)[1], logit, odds, precision
            )
        advantage = odds * logit if given is None else given / self._point
        played = self._commit(with_advantage(games, advantage), times)
        if is_learned:
            precision += float(np.nansum(games.home**2 * played[1] * (1 - played[1])))
            if not is_first:
                odds += float(np.nansum(games.home * (games.scores - played[1]))) / precision
        self._home = odds, precision
        self.home_advantage_ = odds * logit * self._point if given is None else given
        return played

    def _commit(self, games: Any, times: Times | None) -> Played:
        """As `_play`, when the result is to be kept."""
        return self._play(games, times)

    def _check_follows(self, times: Times | None) -> None:
        if not self._n_played:
            return
        last = None if self._last_time is None else Times(self._last_time)
        kinds = [
            "none" if t is None else "dates" if t.are_dates else "numbers" for t in (last, times)
        ]
        if kinds[0] != kinds[1]:
            raise ValueError(
                f"The times of the earlier games were {kinds[0]}, but these are {kinds[1]}."
            )
        if times and last and (early := times.values < last.values).any():
            raise ValueError(
                f"The game in row {early.argmax()} was played before the last that has been rated, "
                f"at {last.values[0]}. Fit all the games afresh."
            )

    def _current(self) -> Array:
        """Each player's rating and variance now."""
        return self._standings[:, :2]

    def _publish(self) -> None:
        self.ratings_, self.ratings_std_ = self._in_points(self._current())

    def _beliefs(self, ids: Array) -> Array:
        """The kernels' rating and variance of each id."""
        places = self._places(ids)
        beliefs = np.tile(self._newcomer()[:2], (len(ids), 1))
        known = places < len(self.players_)
        beliefs[known, 0] = self.ratings_[places[known]] / self._point
        beliefs[known, 1] = np.square(self.ratings_std_[places[known]] / self._point)
        return beliefs

    def _in_points(self, beliefs: Array) -> tuple[Array, Array]:
        return beliefs[:, 0] * self._point, np.sqrt(beliefs[:, 1]) * self._point
