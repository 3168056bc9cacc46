"""What adds to the ratings in a game of the Bradley-Terry model."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from .._core import settings
from .._core.types import Array
from ._games import read_home


class Units(NamedTuple):
    """The usual size of each covariate. A weight is fitted in units of its inverse."""

    home: Array
    shared: Array
    own: Array

    def split(self, weights: Array, n_players: int) -> tuple[float, Array, Array]:
        """The home advantage, the shared weights and each player's own, in the user's units."""
        home, shared, own = np.split(weights, np.cumsum([len(self.home), len(self.shared)]))
        return (
            float(home.sum()),
            shared / self.shared,
            own.reshape(n_players, len(self.own)) / self.own,
        )


class Covariates(NamedTuple):
    """Of shapes (n, 0 or 1), (n, p) and (n, 2, h)."""

    home: Array
    shared: Array
    own: Array

    def take(self, games: Array) -> Covariates:
        return Covariates(*(part[games] for part in self))

    def units(self, weights: Array | None) -> Units:
        """Root mean squares, or 1 for a covariate that is always 0."""
        squares = np.square(self.shared), np.square(self.own).mean(axis=1)
        sizes = (np.sqrt(np.average(s, 0, weights)) if s.size else np.empty(0) for s in squares)
        return Units(np.ones(self.home.shape[1]), *(np.where(size > 0, size, 1) for size in sizes))

    def design(self, players: Array, n_players: int, units: Units) -> Any:
        """A sparse matrix that takes the weights to each game's advantage, or None."""
        (n, _, h), shared = self.own.shape, np.hstack([self.home, self.shared / units.shared])
        if not (p := shared.shape[1]) + h:
            return None
        own = self.own / units.own * [[1], [-1]]
        columns = p + h * players[:, :, None].astype(np.int64) + np.arange(h)
        values = np.hstack([shared, own.reshape(n, -1)])
        columns = np.hstack([np.broadcast_to(np.arange(p), (n, p)), columns.reshape(n, -1)])
        starts = np.arange(n + 1) * values.shape[1]
        return sparse.csr_array((values.ravel(), columns.ravel(), starts), (n, p + h * n_players))


def read_covariates(n_games: int, home: Any, shared: Any, own: Any) -> Covariates:
    def read(name: str, values: Any, *axes: int) -> Array:
        if values is None:
            return np.empty((*axes, 0))
        cells = np.asarray(values)
        cells = cells[..., None] if cells.ndim == len(axes) else cells
        return settings.check_numbers(name, cells, (*axes, None))

    flags = read_home(home, n_games)
    return Covariates(
        np.empty((n_games, 0)) if flags is None else flags[:, None],
        read("covariates", shared, n_games),
        read("team_covariates", own, n_games, 2),
    )
