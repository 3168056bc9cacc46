"""Forecasts from Gaussian skills, for both kinds of TrueSkill."""

from abc import abstractmethod
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from .._core import settings
from .._core.types import Array
from ._contest import Contest, log_loss
from ._teams import Teams, read_teams


@lru_cache(64)
def draw_margin(draw_probability: float, beta: float) -> float:
    """Two teams of n players in all draw if their performances are within this × √n."""
    return float(ndtri((1 + draw_probability) / 2)) * beta


class Performances(Contest):
    """A player performs at their skill plus noise of deviation beta, and a team at the sum."""

    def win_probability(self, pairs: Any, *, home: Any = None, shares: Any = None) -> Array:
        """The chance that the first side wins, with a draw counted as half a win.

        The games, of two sides each, are in any form that `fit` takes. An id that has not played is
        rated as a newcomer.
        """
        wins, losses = self._decided(pairs, home, shares)
        return np.where(wins < losses, wins + ((1 - losses) - wins) / 2, (1 + wins - losses) / 2)

    def outcome_probabilities(self, pairs: Any, *, home: Any = None, shares: Any = None) -> Array:
        """The chances that the first side wins, draws and loses, of shape (n_games, 3)."""
        wins, losses = self._decided(pairs, home, shares)
        draws = np.maximum(1 - wins - losses, 0) * (self._margin() > 0)
        return np.c_[wins, draws, losses]

    def score(
        self, pairs: Any, y: Any = None, *, home: Any = None, sample_weight: Any = None
    ) -> float:
        """Minus the mean log loss of `win_probability`, so that higher is better."""
        scores = read_teams(pairs, y, None, home, None)[1].scores
        return -log_loss(self.win_probability(pairs, home=home), scores, sample_weight)

    def free_for_all(self, teams: Any, *, shares: Any = None) -> tuple[Array, float]:
        """Each team's chance of winning one game outright, and the chance of a draw at the top.

        A team is an id or a list of them.
        """
        game, means, variances = self._one_game(teams, shares)
        deviations, sizes = np.sqrt(variances), np.diff(game.team_starts)
        wins = np.empty(len(means))
        for t, (mean, deviation) in enumerate(zip(means, deviations, strict=True)):
            steps = int(min(64 * deviation / deviations.min(), 20_000))
            z, step = np.linspace(-8.5, 8.5, 2 * steps + 1, retstep=True)
            leads = mean - means - self._margin() * np.sqrt(sizes[t] + sizes)
            beaten = np.delete(ndtr((leads + deviation * z[:, None]) / deviations), t, axis=1)
            wins[t] = (beaten.prod(axis=1) * np.exp(-z * z / 2)).sum() * step / np.sqrt(2 * np.pi)
        return wins, float(max(1 - wins.sum(), 0)) * (self._margin() > 0)

    def match_quality(self, teams: Any, *, shares: Any = None) -> float:
        """How likely a draw of all the teams is, as a share of that between known equals."""
        game, means, variances = self._one_game(teams, shares)
        squares = np.ones(len(game.players)) if game.shares is None else game.shares**2
        noises = np.add.reduceat(squares, game.team_starts[:-1]) * self.beta**2
        # The differences of independent variables have the determinant Π v × Σ 1 / v.
        logs = [np.log(v).sum() + np.log((1 / v).sum()) for v in (noises, variances)]
        gaps = means - np.average(means, weights=1 / variances)
        return float(np.exp((logs[0] - logs[1] - (gaps**2 / variances).sum()) / 2))

    @abstractmethod
    def _beliefs(self, ids: Array) -> Array:
        """The mean and the variance of each id's skill in a game that is played now."""

    @abstractmethod
    def _margin(self) -> float: ...

    def _check_rules(self) -> None:
        settings.check_numbers("mu", self.mu, ())
        settings.check_deviation("sigma", self.sigma)
        settings.check_deviation("beta", self.beta)
        if not isinstance(self.draw_probability, str) and self.draw_probability >= 1:
            raise ValueError(f"draw_probability must be below 1, not {self.draw_probability}.")

    def _performances(self, games: Any, home: Any, shares: Any) -> tuple[Teams, Array, Array]:
        ids, teams, _ = read_teams(games, None, None, home, shares, needs_ranks=False)
        means, variances = self._beliefs(ids).astype(np.float64, copy=False).T
        means, variances = means[teams.players], (variances + self.beta**2)[teams.players]
        if teams.shares is not None:
            means, variances = means * teams.shares, variances * teams.shares**2
        if len(teams.players) > len(teams.ranks):
            means, variances = (
                np.add.reduceat(v, teams.team_starts[:-1]) for v in (means, variances)
            )
        return teams, means, variances

    def _one_game(self, teams: Any, shares: Any) -> tuple[Teams, Array, Array]:
        game = [team if isinstance(team, list) else [team] for team in teams]
        return self._performances([game or [[]]], None, None if shares is None else [shares])

    def _decided(self, games: Any, home: Any, shares: Any) -> tuple[Array, Array]:
        """The chances that the first side wins, and that it loses."""
        teams, means, variances = self._performances(games, home, shares)
        if len(means) > 2 * teams.n_games:
            row = np.diff(teams.game_starts).argmax()
            raise ValueError(f"Game {row} has over two teams. Use free_for_all for it.")
        gaps = (
            means[::2]
            - means[1::2]
            + (0 if teams.home is None else teams.home * self.home_advantage_)
        )
        margins = self._margin() * np.sqrt(np.diff(teams.team_starts[::2]))
        deviations = np.sqrt(variances[::2] + variances[1::2])
        return ndtr((gaps - margins) / deviations), ndtr((-gaps - margins) / deviations)
