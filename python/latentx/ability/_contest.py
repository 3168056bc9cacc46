"""What every model of contests has."""

from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.estimator import Estimator
from .._core.ids import id_array, locate, lookup_of
from .._core.inputs import weighted_mean
from .._core.tables import Table
from .._core.types import Array
from ._games import read_scores, shown


class Contest(Estimator, ABC):
    """Ratings of players, from which the outcomes of their games are forecast."""

    _ID_INDEX = "_lookup"

    @abstractmethod
    def fit(self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None) -> Self:
        """Rate the players from their games.

        `pairs` has two ids in each row. `y` is 1 if the first side won, 0 if it lost and 0.5 for a
        draw; with no `y`, the first side always won. `times` are numbers or dates, in any order.
        `home` is 1 if the first side was at home, −1 if the second was, and 0 on neutral ground.
        """

    @abstractmethod
    def win_probability(self, pairs: Any, *, home: Any = None) -> Array:
        """The chance that the first side wins, with a draw counted as half a win.

        An id that has not played is rated as a newcomer.
        """

    def score(
        self, pairs: Any, y: Any = None, *, home: Any = None, sample_weight: Any = None
    ) -> float:
        """Minus the mean log loss of `win_probability`, so that higher is better."""
        return -log_loss(self.win_probability(pairs, home=home), y, sample_weight)

    def leaderboard(
        self, n: int | None = None, *, caution: float = 0, min_games: float = 0
    ) -> Table:
        """The best `n` of those with `min_games`, by their rating less `caution` deviations."""
        check_is_fitted(self)
        if n is not None:
            settings.check_count("n", n, 1)
        settings.check_amount("caution", caution)
        settings.check_amount("min_games", min_games)
        listed = np.flatnonzero(self.n_games_ >= min_games)
        merits = self.ratings_[listed] - (caution * self._deviations(listed) if caution else 0)
        order = np.argsort(-merits, kind="stable")[:n]
        best, falling = listed[order], -merits[order]
        columns = {
            "rank": 1 + falling.searchsorted(falling),
            "player": self.players_[best],
            "rating": self.ratings_[best],
            "std": self._deviations(best),
            "games": self.n_games_[best],
        }
        return self._annotated(Table(type(self).__name__, columns), best)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _deviations(self, players: Array) -> Array:
        return self.ratings_std_[players]

    def _annotated(self, table: Table, players: Array) -> Table:
        return table

    def _set_players(self, ids: Array) -> None:
        self.players_ = ids
        self._index_ids()

    def _index_ids(self) -> None:
        self._lookup = lookup_of(self.players_)

    def _places(self, ids: Array, name: str = "pairs") -> Array:
        """Among `players_`, whose length is the place of a newcomer."""
        if "players_" not in vars(self):
            check_is_fitted(self)
        return locate(self.players_, self._lookup, ids, name)

    def _known(self, players: Any, name: str) -> Array:
        places = self._places(ids := id_array(players, name), name)
        if (unknown := places == len(self.players_)).any():
            raise ValueError(f"{name} has {shown(ids, unknown.argmax())}, who has not played.")
        return places


def log_loss(chances: Array, y: Any, sample_weight: Any = None) -> float:
    scores, chances = read_scores(y, len(chances)), chances.clip(1e-15, 1 - 1e-15)
    losses = -scores * np.log(chances) - (1 - scores) * np.log1p(-chances)
    return weighted_mean(losses, sample_weight)[0]
