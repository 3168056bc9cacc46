"""Each player's chain of skills, and the sweeps of expectation propagation over them all."""

from collections import deque
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._core import em
from .._core.algebra import dot
from .._core.types import Array
from ._games import Times
from ._teams import Teams

#: So many plain sweeps come first, and then each mixes the results of at most so many.
_PLAIN, _MEMORY = 5, 10


class Skills(NamedTuple):
    """One for each player and time at which they played, by player and then by time."""

    of_entry: Array
    players: Array
    times: Array
    #: The player's skill before it, or −1; and the time since that.
    previous: Array
    elapsed: Array


def skills_of(games: Teams, times: Times | None) -> Skills:
    order = games.players.astype(np.min_scalar_type(games.players.max())).argsort(kind="stable")
    when = games.spread(np.arange(games.n_games) if times is None else times.values)[order]
    players = games.players[order]
    is_first = np.append(True, players[1:] != players[:-1])
    is_new = is_first | np.append(True, when[1:] != when[:-1])
    of_entry = np.empty(len(order), np.int32)
    of_entry[order] = is_new.cumsum() - 1
    when, is_first = when[is_new], is_first[is_new]
    elapsed = 1.0 if times is None else np.diff(Times(when).numbers, prepend=0)
    previous = np.where(is_first, -1, np.arange(len(when)) - 1).astype(np.int32)
    return Skills(of_entry, players[is_new], when, previous, ~is_first * elapsed)


class Sweep(NamedTuple):
    messages: Array
    posteriors: Array
    forecasts: Array
    log_evidence: float


class Smoothing(em.Problem[Sweep, Sweep]):
    """Games tell only differences, so plain sweeps take thousands of turns to settle the level of a
    league or an era. Anderson's mixing of the last few takes dozens.
    """

    def __init__(
        self, sweep: Callable[[Array], Sweep], of_entry: Array, tol: float, jitter: float
    ) -> None:
        """Changes below `jitter` count as none once they have stopped shrinking."""
        self.jitter, self.least = jitter, (np.inf, 0)
        self.sweep, self.of_entry, self.tol, self.n_sweeps = sweep, of_entry, tol, 0
        self.trail: deque[tuple[Array, Array]] = deque(maxlen=_MEMORY)
        self.products = np.empty((0, 0))

    def statistics(self, parameters: Sweep) -> tuple[float, Sweep]:
        found = self.sweep(parameters.messages)
        return found.log_evidence, found

    def update(self, parameters: Sweep, statistics: Sweep) -> Sweep:
        old, new = parameters.posteriors, statistics.posteriors
        self.change = max(
            np.abs(new[:, 0] - old[:, 0]).max(),
            np.abs(np.sqrt(new[:, 1]) - np.sqrt(old[:, 1])).max(),
        )
        self.n_sweeps += 1
        if self.change < self.least[0] / 2:
            self.least = self.change, self.n_sweeps
        if self.n_sweeps < _PLAIN or self.has_converged(statistics, 0):
            return statistics
        # How much harder each game now pulls on its players' means.
        precisions, pulls = (statistics.messages - parameters.messages).T
        return statistics._replace(
            messages=self._mixed(statistics.messages, pulls - new[self.of_entry, 0] * precisions)
        )

    def has_converged(self, parameters: Sweep, change: float) -> bool:
        is_stalled = self.change < self.jitter and self.n_sweeps > self.least[1] + 4 * _MEMORY
        return is_stalled or not self.change >= self.tol

    def _mixed(self, messages: Array, residual: Array) -> Array:
        """The mix, with weights that add up to 1, whose residual is least."""
        if (
            not 0
            < (size := dot(residual, residual))
            < 1e4 * self.products.diagonal().min(initial=np.inf)
        ):
            self.trail.clear()
        self.trail.append((messages, residual))
        n, before = len(self.trail), self.products
        self.products = np.empty((n, n))
        self.products[:-1, :-1] = before[len(before) - n + 1 :, len(before) - n + 1 :]
        self.products[-1] = self.products[:, -1] = [dot(residual, other) for _, other in self.trail]
        if n == 1 or size == 0:
            return messages
        shares = np.linalg.solve(self.products * (1 + 1e-12 * np.eye(n)), np.ones(n))
        mixed: Any = sum(
            share * own for share, (own, _) in zip(shares / shares.sum(), self.trail, strict=True)
        )
        return np.where(mixed[:, :1] >= 0, mixed, messages)
