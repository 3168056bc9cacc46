"""TrueSkill through time (Dangauthier, Herbrich, Minka and Graepel, 2007)."""

from functools import partial
from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.backend import kernels
from .._core.estimator import atomic, public
from .._core.progress import Progress
from .._core.types import Array
from ._games import Times
from ._performances import Performances, draw_margin
from ._smoothing import Smoothing, Sweep, skills_of
from ._teams import Teams, read_teams
from ._timeline import Timeline, balanced_odds, by_row, in_order, with_advantage


@public
class TrueSkillThroughTime(Performances, Timeline):
    """`TrueSkill` in which later games also inform earlier skills, by sweeps back and forth.

    Parameters
    ----------
    mu, sigma : float, default=0 and 6
        The mean and the deviation of a player's skill at their first game.
    beta : float, default=1
        The deviation of a performance about the skill.
    drift : float, default=0.03
        The deviation of a skill's change over one unit of time: a day if the times are dates, and
        with no times, one of the player's games. `log_evidence_` can choose it.
    draw_probability : float or "auto", default="auto"
        That between two equal players of known skill. "auto" is the share of draws in the games.
    home_advantage : float or "auto", default="auto"
        As for `Elo`, in units of skill.
    tol : float, default=1e-6
        Stop when a sweep moves no mean or deviation by this many betas. Where teams tie in games of
        more than two, also when sweeps only swap their order, and move nothing by a twentieth.
    max_iter : int, default=500
        The most sweeps back and forth. With 0, skills know only the games before them.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    players_, ratings_, ratings_std_, n_games_ : ndarray of shape (n_players,)
        The ids, their skills at the time of the last game of all, and their games.
    log_evidence_ : float
        The log probability of all the results together, as expectation propagation estimates it.
    forecasts_ : ndarray of shape (n_games,)
        Each game's `win_probability` from only the games before it; NaN if it had over two teams.
    draw_probability_, home_advantage_ : float
        Those in use.
    converged_, n_iter_, history_
        Whether the sweeps settled, their number, and the log evidence after each.

    Examples
    --------
    >>> from latentx import TrueSkillThroughTime
    >>> model = TrueSkillThroughTime(drift=0).fit([("a", "b"), ("b", "c"), ("c", "a")])
    >>> model.ratings_std_.round(2).tolist()
    [2.39, 2.39, 2.39]
    """

    def __init__(
        self,
        mu: float = 0,
        sigma: float = 6,
        *,
        beta: float = 1,
        drift: float = 0.03,
        draw_probability: float | str = "auto",
        home_advantage: float | str = "auto",
        tol: float = 1e-6,
        max_iter: int = 500,
        verbose: int = 0,
    ) -> None:
        self.mu = mu
        self.sigma = sigma
        self.beta = beta
        self.drift = drift
        self.draw_probability = draw_probability
        self.home_advantage = home_advantage
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    @atomic
    def fit(
        self, pairs: Any, y: Any = None, *, times: Any = None, home: Any = None, shares: Any = None
    ) -> Self:
        """Infer every player's skill at every time at which they played, as `TrueSkill.fit` takes
        games.
        """
        self._check_settings()
        ids, games, when = read_teams(pairs, y, times, home, shares)
        games, when, order = in_order(games, when)
        if when and self.drift >= 0.01:
            when.refuse_stamps("a drift for their unit")
        self._set_players(ids)
        self.n_games_ = np.bincount(games.players, minlength=len(ids))
        ties = _ties(games)
        # One more decided game keeps the share below 1.
        share = len(ties) / (len(games.ranks) - games.n_games + 1)
        self.draw_probability_ = float(
            share if isinstance(self.draw_probability, str) else self.draw_probability
        )
        skills = skills_of(games, when)
        games = games._replace(players=skills.of_entry)
        chains = (
            skills.previous,
            skills.elapsed * self.drift**2,
            float(self.mu),
            float(self.sigma) ** 2,
        )

        def sweep(own: Teams, messages: Array | None = None) -> Sweep:
            return Sweep(*kernels.smooth_skills(own, chains, messages, self.beta, self._margin()))

        if (advantage := self._given_advantage()) is None:
            advantage = self.beta * balanced_odds(
                games, lambda own: sweep(own).forecasts, self.beta
            )
        self.home_advantage_ = float(advantage)
        games = with_advantage(games, self.home_advantage_)
        first, progress = sweep(games), Progress("log evidence") if self.verbose else None
        # Tied teams among others are compared in the order of their skills, which may keep
        # swapping.
        jitter = self.beta / 20 * (np.diff(games.game_starts)[ties] > 2).any()
        problem = Smoothing(partial(sweep, games), skills.of_entry, self.tol * self.beta, jitter)
        run = em.best_run(problem, [first], em.Search(self.max_iter, progress))
        beliefs = run.parameters.posteriors
        if not np.isfinite(beliefs).all():
            raise ValueError("The skills overflow. Use settings nearer to the defaults.")

        self.forecasts_, self.log_evidence_ = (
            by_row(first.forecasts, order),
            run.parameters.log_evidence,
        )
        self._log = [(skills.times, skills.players, beliefs)]
        last = np.append(np.flatnonzero(skills.previous < 0)[1:], len(beliefs)) - 1
        idle = 0 if when is None else when.numbers[-1] - Times(skills.times[last]).numbers
        self.ratings_, self.ratings_std_ = (
            beliefs[last, 0],
            np.sqrt(beliefs[last, 1] + idle * self.drift**2),
        )
        em.report(self, run, run.objectives)
        return self

    def _margin(self) -> float:
        return draw_margin(self.draw_probability_, self.beta)

    def _beliefs(self, ids: Array) -> Array:
        places = self._places(ids)
        means, deviations = (
            np.append(self.ratings_, self.mu),
            np.append(self.ratings_std_, self.sigma),
        )
        return np.c_[means[places], deviations[places] ** 2]

    def _check_settings(self) -> None:
        settings.check_deviation("drift", self.drift, may_be_zero=True)
        settings.check_amount("draw_probability", self.draw_probability, "auto")
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 0)
        settings.check_verbose(self.verbose)
        self._check_rules()


def _ties(games: Teams) -> Array:
    """The game of each team that ties with the next in rank."""
    ranks, owners = games.ranks, np.arange(games.n_games).repeat(np.diff(games.game_starts))
    if len(ranks) > 2 * games.n_games:
        ranks = ranks[np.lexsort((ranks, owners))]
    return owners[1:][(ranks[1:] == ranks[:-1]) & (owners[1:] == owners[:-1])]
