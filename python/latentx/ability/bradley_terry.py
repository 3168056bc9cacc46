"""The Bradley-Terry model."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtr
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.algebra import dot
from .._core.backend import kernels
from .._core.estimator import atomic, public
from .._core.inputs import check_weights
from .._core.tables import Table
from .._core.types import Array
from ._comparisons import MOST_DENSE, Comparisons, Information
from ._contest import Contest, log_loss
from ._covariates import Units, read_covariates
from ._games import read_pairs, read_scores, read_times, shown


@public
class BradleyTerry(Contest):
    """One rating for each player, whose differences are the log odds of winning.

    Parameters
    ----------
    alpha : float, default=0.1
        The precision of a Gaussian prior on each rating, and on the effect of each covariate at its
        usual size. With 0 the fit is maximum likelihood, which may not exist.
    link : {"logit", "probit"}, default="logit"
        With "logit", draws follow Davidson's model. With "probit", a draw is half a win.
    tol : float, default=1e-6
        Stop when Newton's step moves no rating by this much.
    max_iter : int, default=100
        The most steps.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    players_, ratings_, n_games_ : ndarray of shape (n_players,)
        The ids as they were given, their ratings, and the games that each has played.
    ratings_std_ : ndarray of shape (n_players,)
        The standard error of each rating. It is computed when first asked for.
    groups_ : ndarray of shape (n_players,)
        Players are in one group if a chain of games joins them. Each group's ratings have a mean of
        0, and cannot be compared with another's.
    home_advantage_ : float
        In units of rating.
    coef_, team_coef_ : ndarray of shape (n_covariates,) and (n_players, n_team_covariates)
        The weights of the covariates.
    draw_odds_ : float
        Those of a draw to a win, between equals.
    log_likelihood_ : float
        Without the prior.
    converged_, n_iter_, history_
        Whether the steps settled, their number, and the log posterior after each.

    Examples
    --------
    >>> from latentx import BradleyTerry
    >>> model = BradleyTerry(alpha=0).fit([("A", "B"), ("B", "A")], sample_weight=[3, 1])
    >>> model.win_probability([("A", "B")]).round(6).tolist()
    [0.75]
    """

    def __init__(
        self,
        alpha: float = 0.1,
        *,
        link: str = "logit",
        tol: float = 1e-6,
        max_iter: int = 100,
        verbose: int = 0,
    ) -> None:
        self.alpha = alpha
        self.link = link
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    @atomic
    def fit(
        self,
        pairs: Any,
        y: Any = None,
        *,
        times: Any = None,
        home: Any = None,
        sample_weight: Any = None,
        covariates: Any = None,
        team_covariates: Any = None,
    ) -> Self:
        """Rate the players from their games, given as for `Elo.fit`; `times` have no effect.

        A weight of w counts as w such games. `covariates` (n_games, p) are added to the first
        side's rating, with weights that all share. `team_covariates` (n_games, 2, h) are added to
        each side's rating, with weights of that player's own.
        """
        self._check_settings()
        ids, players = read_pairs(pairs)
        n, P = len(players), len(ids)
        scores, weights = read_scores(y, n), check_weights(sample_weight, n)
        read_times(times, n)
        given = read_covariates(n, home, covariates, team_covariates)
        if weights is not None and not weights.all():
            kept = np.flatnonzero(weights)
            players, scores, weights, given = (
                players[kept],
                scores[kept],
                weights[kept],
                given.take(kept),
            )
        self._set_players(ids)
        self.groups_ = np.unique(kernels.pair_groups(players, P), return_inverse=True)[1]
        self.n_games_ = np.bincount(
            players.ravel(), weights if weights is None else weights.repeat(2), P
        )
        if weights is not None and (self.n_games_ % 1 == 0).all() and self.n_games_.max() < 2**53:
            self.n_games_ = self.n_games_.astype(np.int64)
        if self.alpha == 0:
            self._check_maximum(players, scores)

        units = given.units(weights)
        problem = Comparisons(
            (players, scores),
            weights,
            given.design(players, P, units),
            self.groups_,
            alpha=self.alpha,
            probit=self.link == "probit",
            has_draws=self.link == "logit" and bool((scores == 0.5).any()),
            tol=self.tol,
        )
        run = problem.climb(np.zeros(len(problem.precisions)), self.max_iter, self.verbose)
        x, objective, _, information = run.parameters
        if (
            self.alpha == 0
            and len(x) > P
            and (information.curvatures / (1 if weights is None else weights)).min() < 1e-11
        ):
            raise ValueError(
                "The likelihood has no maximum: the covariates or the draws decide some games for "
                "certain. Set alpha above 0."
            )
        self.__dict__.pop("ratings_std_", None)
        self._information, self._units = information.stored(), tuple(units)
        self._link, self._has_prior = self.link, self.alpha > 0
        self.ratings_, self.log_likelihood_ = x[:P], objective + self.alpha * dot(x, x) / 2
        self.home_advantage_, self.coef_, self.team_coef_ = units.split(x[P : problem.end], P)
        self.draw_odds_ = float(np.exp(x[-1])) if problem.has_draws else 0.0
        em.report(self, run, em.history_of(run))
        return self

    def win_probability(
        self, pairs: Any, *, home: Any = None, covariates: Any = None, team_covariates: Any = None
    ) -> Array:
        """The chance that the first side wins, with a draw counted as half a win.

        An id that has not played has the rating 0.
        """
        gaps = self._gaps(pairs, home, covariates, team_covariates)
        if self._link == "probit":
            return ndtr(gaps)
        wins, draws, _ = self._outcomes(gaps)
        return wins + draws / 2

    def outcome_probabilities(self, pairs: Any, **covariates: Any) -> Array:
        """The chances that the first side wins, draws and loses, of shape (n_games, 3).

        It takes the arguments of `win_probability`.
        """
        return np.stack(self._outcomes(self._gaps(pairs, **covariates)), axis=1)

    def score(
        self,
        pairs: Any,
        y: Any = None,
        *,
        home: Any = None,
        sample_weight: Any = None,
        covariates: Any = None,
        team_covariates: Any = None,
    ) -> float:
        """Minus the mean log loss of `win_probability`, so that higher is better."""
        given = {"home": home, "covariates": covariates, "team_covariates": team_covariates}
        return -log_loss(self.win_probability(pairs, **given), y, sample_weight)

    @cached_property
    def ratings_std_(self) -> Array:
        check_is_fitted(self)
        return self._errors(np.arange(len(self.players_)))[0]

    def standard_errors(self, players: Any = None, *, relative_to: Any = None) -> Bunch:
        """Those of the "ratings" of some players, or of all; of the "home_advantage" and the
        "coef".

        With `relative_to`, they are of each rating less that player's, and infinite across groups.
        """
        check_is_fitted(self)
        P = len(self.players_)
        places = np.arange(P) if players is None else self._known(players, "players")
        base = None if relative_to is None else self._known([relative_to], "relative_to")[0]
        units = Units(*self._units)
        ratings, weights = self._errors(places, base, len(units.home) + len(units.shared))
        home, coef, _ = units._replace(own=units.own[:0]).split(weights, P)
        return Bunch(ratings=ratings, home_advantage=home, coef=coef)

    def __getstate__(self) -> dict[str, Any]:
        return {k: v for k, v in super().__getstate__().items() if k != "ratings_std_"}

    def _errors(self, places: Array, base: Any = None, n_weights: int = 0) -> tuple[Array, Array]:
        """Of those ratings, and of the first weights."""
        information, groups, P = (
            Information.restored(self._information),
            self.groups_,
            len(self.players_),
        )
        wanted, size = np.r_[places, P : P + n_weights], len(information.diagonal)
        apart = np.zeros(len(places), bool) if base is None else groups[places] != groups[base]
        if size <= 200 or (size <= MOST_DENSE and len(wanted) > size / 100):
            covariance = information.covariance(groups)
            variances = covariance.diagonal()[wanted]
            if base is not None:
                variances[: len(places)] += covariance[base, base] - 2 * covariance[base, places]
        elif len(wanted) * len(information.players) > 1e10:
            raise ValueError(
                f"Standard errors of {len(places)} of the {P} players would take too long. Ask for "
                "fewer, by standard_errors(players) or leaderboard(n)."
            )
        else:
            variances = np.zeros(len(wanted))
            for at in np.flatnonzero(~np.pad(apart, (0, n_weights))):
                contrast = np.zeros(size)
                contrast[wanted[at]] = 1
                if at < len(places):
                    others = (
                        np.flatnonzero(groups == groups[places[at]]) if base is None else [base]
                    )
                    contrast[others] -= 1 / len(others)
                variances[at] = dot(contrast, information.solve(contrast, 1e-5))
        errors = np.sqrt(np.maximum(variances, 0))
        return np.where(apart, np.inf, errors[: len(places)]), errors[len(places) :]

    def _deviations(self, players: Array) -> Array:
        return (
            self.ratings_std_[players] if "ratings_std_" in vars(self) else self._errors(players)[0]
        )

    def _annotated(self, table: Table, players: Array) -> Table:
        if n_others := self.groups_.max():
            table["group"] = self.groups_[players]
            table.notes = [f"No game joins the {n_others + 1} groups, so they are not comparable."]
        return table

    def _gaps(
        self, pairs: Any, home: Any = None, covariates: Any = None, team_covariates: Any = None
    ) -> Array:
        ids, players = read_pairs(pairs)
        places, n = self._places(ids), len(players)
        given = read_covariates(n, home, covariates, team_covariates)
        for name, count, needed in [
            ("covariates", given.shared.shape[1], len(self.coef_)),
            ("team_covariates", given.own.shape[2], self.team_coef_.shape[1]),
        ]:
            if count != needed:
                raise ValueError(f"The fit had {needed} {name}, but {count} are given.")
        is_known, places = places < len(self.players_), np.minimum(places, len(self.players_) - 1)
        if not self._has_prior:
            groups = np.where(is_known, self.groups_[places], -1 - np.arange(len(ids)))[players]
            if (apart := groups[:, 0] != groups[:, 1]).any():
                raise ValueError(
                    f"No chain of games joins the players in row {apart.argmax()}, so they are not "
                    "comparable. Set alpha above 0."
                )
        ratings = (self.ratings_[places] * is_known)[players]
        if given.own.size:
            weights = self.team_coef_[places] * is_known[:, None]
            ratings += np.einsum("gsh,gsh->gs", given.own, weights[players])
        gaps = ratings[:, 0] - ratings[:, 1]
        if given.home.size:
            gaps += given.home[:, 0] * self.home_advantage_
        return gaps + np.einsum("gp,p->g", given.shared, self.coef_) if len(self.coef_) else gaps

    def _outcomes(self, gaps: Array) -> tuple[Array, Array, Array]:
        if self._link == "probit":
            return ndtr(gaps), np.zeros(len(gaps)), ndtr(-gaps)
        root = np.exp(-np.abs(gaps) / 2)
        likelier = 1 / (1 + root * (root + self.draw_odds_))
        other, leads = root * root * likelier, gaps > 0
        return (
            np.where(leads, likelier, other),
            self.draw_odds_ * root * likelier,
            np.where(leads, other, likelier),
        )

    def _check_maximum(self, players: Array, scores: Array) -> None:
        """It exists if, within a group, a chain of wins or draws leads from anyone to anyone."""
        P = len(self.players_)
        # A part of the games usually proves it.
        for step in (max(len(scores) // (40 * P), 1), 1):
            pairs, y = players[::step], scores[::step]
            winners, losers = np.vstack([pairs[y > 0], pairs[y < 1, ::-1]]).T
            beats = sparse.csr_array((np.ones(len(winners), bool), (winners, losers)), (P, P))
            n_parts, parts = connected_components(beats, connection="strong")
            if n_parts == self.groups_.max() + 1:
                return
        across = parts[winners] != parts[losers]
        tops = np.flatnonzero(
            np.isin(parts, np.setdiff1d(parts[winners[across]], parts[losers[across]]))
        )
        named = ", ".join(shown(self.players_, p) for p in tops[:5]) + ", ..." * (len(tops) > 5)
        raise ValueError(
            f"The likelihood has no maximum, because {named} never lost to anyone else. Set "
            "alpha above 0."
        )

    def _check_settings(self) -> None:
        settings.check_amount("alpha", self.alpha)
        settings.check_choice("link", self.link, "logit", "probit")
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_verbose(self.verbose)
