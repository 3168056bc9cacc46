"""The Rasch model, and its extensions to more answers and to discriminations."""

from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.estimator import atomic, public
from .._core.inputs import check_weights
from .._core.tables import Table
from .._core.types import Array
from ._calibration import Bayesian, Calibration, Conditional, Joint, Marginal
from ._extremes import levels_of, unlinked_item, with_unseen_levels, without_perfect_scores
from ._games import shown
from ._items import NUDGE, Items, oriented
from ._levels import filled_in, with_a_second
from ._misfit import mean_squares
from ._responses import Responses
from ._scale import Scale

#: What is computed when it is first asked for, and is not stored.
_LATE = ("difficulties_se_", "_mean_squares")
#: The longest test, in steps, whose raw scores have chances that float64 can hold.
_MOST_CONDITIONAL = 900


@public
class Rasch(Scale):
    """Abilities of persons and difficulties of items, from their answers.

    A right answer has the log odds ability − difficulty. In general, answer k has a chance that
    goes as exp(a_k θ − d_k).

    Parameters
    ----------
    method : {"marginal", "conditional", "joint", "bayesian"}, default="marginal"
        Integrate out normal abilities; condition on each raw score; maximise over the abilities
        too; or as "marginal", with a learned normal prior on the difficulties.
    answers : {"ordered", "unordered"}, default="ordered"
        With more than two: the partial-credit model, in which a_k is k; or Bock's, with a_k free.
    discrimination : bool, default=False
        Give each item a slope of its own. This and "unordered" need "marginal" or "bayesian".
    scoring : {"auto", "mean", "mode", "ml"}, default="auto"
        An ability is the posterior's mean or mode, or the maximum of the likelihood. "auto" is
        "ml" for the conditional and the joint method, and otherwise "mean".
    tol : float, default=1e-6
        Stop when a step moves no parameter by this much.
    max_iter : int, default=1000
        The most steps.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    items_, difficulties_, difficulties_se_, discriminations_ : ndarray of shape (n_items,)
        A difficulty is the ability at which the item's lowest and highest answers are as likely.
    thresholds_ : ndarray of shape (n_items, n_levels − 1)
        The same for each answer and the next; NaN where an item lacks one of them.
    levels_, slopes_, offsets_ : ndarray of shape (n_levels,) and (n_items, n_levels)
        The answers, and a and d. An answer that an item lacks has d = ∞.
    persons_, abilities_, abilities_se_ : ndarray of shape (n_persons,)
        The rows' numbers or the long form's ids, and their estimates.
    extreme_items_, extreme_persons_ : ndarray of bool
        Those whose likelihood has no maximum, as with a perfect score. Their estimates are finite.
    infit_, outfit_, person_infit_, person_outfit_ : ndarray
        Mean squared residuals, which are about 1 where the model fits.
    ability_mean_, ability_std_, reliability_ : float
        The population's, and the share of the abilities' variance that is not error.
    log_likelihood_ : float
        That which the method maximises, without any prior.
    converged_, n_iter_, history_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import Rasch
    >>> test = Rasch.from_parameters([0, 0, 0, 0], scoring="mode")
    >>> test.transform([[1, 1, 1, 1]]).round(6).tolist()
    [[1.042597]]
    """

    def __init__(
        self,
        method: str = "marginal",
        *,
        answers: str = "ordered",
        discrimination: bool = False,
        scoring: str = "auto",
        tol: float = 1e-6,
        max_iter: int = 1000,
        verbose: int = 0,
    ) -> None:
        self.method = method
        self.answers = answers
        self.discrimination = discrimination
        self.scoring = scoring
        self.tol = tol
        self.max_iter = max_iter
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        difficulties: Any,
        discriminations: Any = None,
        *,
        ability_std: float = 1.0,
        **params: Any,
    ) -> Self:
        """Items that are ready to score persons. `params` go to the constructor.

        `difficulties` has one for each item, or a row of its thresholds.
        """
        self, shape = cls(**params), (None,) * min(max(np.ndim(difficulties), 1), 2)
        self._check_settings()
        settings.check_positive("ability_std", ability_std)
        steps = settings.check_numbers("difficulties", difficulties, shape)
        steps, scales = steps.reshape(n := len(steps), -1), np.ones((n, 1))
        if discriminations is not None:
            scales = settings.check_numbers("discriminations", discriminations, (n,))[:, None]
        self.n_features_in_, self.levels_ = n, np.arange(steps.shape[1] + 1)
        self._name_items(np.arange(n))
        self._set_items(
            Items(scales * self.levels_, scales * np.c_[np.zeros(n), steps].cumsum(axis=1))
        )
        self.ability_mean_, self.ability_std_ = 0.0, float(ability_std)
        self._is_rasch = discriminations is None
        return self

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn the items, and the abilities of these persons.

        X is persons × items, with NaN where an item was not asked. In long form, it has rows of
        (person, item) and `y` has the answers; or it is a frame with the columns "person", "item"
        and "answer". A weight of w counts as w copies of its person.
        """
        self._check_settings()
        self.persons_, responses = self._read(X, y, reset=True)
        given = check_weights(sample_weight, len(responses))
        counts = responses.counts(given, len(self.levels_))
        if not (seen := counts > 0).any(axis=1).all():
            item = shown(self.items_, seen.any(axis=1).argmin())
            raise ValueError(f"Nobody has answered item {item}. Drop it.")
        if seen.sum(axis=1).max() < 2:
            raise ValueError("Each item has only one answer, so there is nothing to learn.")
        self._is_rasch = self.answers == "ordered" and not self.discrimination
        self._data = (
            responses.patterns[:],
            responses.answers,
            None if given is None else given.copy(),
        )
        self._recipe = (
            self.method,
            0 if self._is_rasch else len(self.levels_) if self.answers == "unordered" else 1,
        )
        for name in _LATE:
            self.__dict__.pop(name, None)

        problem = self._problem(responses, counts, check=True)
        run = problem.solve(self.tol, self.max_iter, self.verbose)
        self._x, self.log_likelihood_ = run.parameters.x, problem.log_likelihood(run.parameters)
        self._prior = getattr(problem, "step_precision", 0.0)
        items, weights = problem.items(self._x), np.ones(len(responses)) if given is None else given
        if not self._is_rasch:
            items = oriented(items, counts, self.answers == "ordered")
        self.ability_mean_ = 0.0
        self.ability_std_ = (
            abs(problem.deviation(self._x)) if isinstance(problem, Marginal) else 1.0
        )

        lacking = with_a_second(seen) & ~problem.exists
        self.extreme_items_ = (seen.sum(axis=1) == 1) | lacking.any(axis=1)
        self._set_items(items)
        if lacking.any():
            theta = self._estimates(responses, self._scoring("auto"))[0]
            has_slopes = problem.free.any(axis=1, keepdims=True)
            items = items._replace(slopes=np.where(has_slopes, items.slopes, problem.levels))
            self._set_items(with_unseen_levels(items, lacking, responses, weights, theta))
        self._describe_persons(responses, weights, isinstance(problem, Marginal))
        em.report(self, run, em.history_of(run))
        if self.reliability_ < 0.01 and len(responses) >= 100 and isinstance(problem, Marginal):
            em.warn(
                "The answers show no ability that the items share. If some items are worded the "
                "other way round, reverse their answers or set discrimination=True.",
                UserWarning,
            )
        return self

    def fit_transform(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Array:
        """Fit, and return `abilities_` as one column."""
        return self.fit(X, y, sample_weight=sample_weight).abilities_[:, None].copy()

    def items_only(self) -> Self:
        """A copy that scores new persons as this does, but holds none of the fit's persons."""
        check_is_fitted(self)
        personal = ("_data", "persons_", "abilities_", "abilities_se_", "extreme_persons_")
        bare = copy(self)
        bare.__dict__ = {name: value for name, value in vars(bare).items() if name not in personal}
        return bare

    @cached_property
    def difficulties_se_(self) -> Array:
        responses, weights = self._training()
        problem = self._problem(responses, responses.counts(weights, len(self.levels_)))
        if isinstance(problem, Marginal):
            problem.step_precision = self._prior
            problem.refine_grid(self._x)
        items, rows = problem.items(self._x), np.arange(responses.n_items)
        (low, high), ends = items.ends(), np.zeros(problem.exists.shape)
        ends[rows, high] = 1
        ends[rows, low] -= 1
        spans = np.where(low == high, 1, (ends * items.slopes).sum(axis=1))[:, None]
        gradients = ends / spans
        if isinstance(problem, Marginal) and problem.n_slopes:
            places = (gradients * np.where(problem.exists, items.offsets, 0)).sum(
                axis=1, keepdims=True
            )
            gradients = np.c_[gradients, -places * gradients @ problem.spread]
        errors = problem.errors(self._x, gradients * problem.free)
        # The error of a level that nobody gave is that of its few imagined answers.
        return np.where(
            (self.offsets_ < np.inf).sum(axis=1) > problem.exists.sum(axis=1), NUDGE**-0.5, errors
        )

    @property
    def infit_(self) -> Array:
        return self._mean_squares[0][0]

    @property
    def outfit_(self) -> Array:
        return self._mean_squares[0][1]

    @property
    def person_infit_(self) -> Array:
        return self._mean_squares[1][0]

    @property
    def person_outfit_(self) -> Array:
        return self._mean_squares[1][1]

    def summary(self) -> Table:
        """A line for each item, with its difficulty, standard error, infit and outfit."""
        errors = self.difficulties_se_
        columns = {"item": self.items_, "difficulty": self.difficulties_, "se": errors}
        if not self._is_rasch:
            columns["discrimination"] = self.discriminations_
        columns |= {"infit": self.infit_, "outfit": self.outfit_, "extreme": self.extreme_items_}
        note = (
            f"{len(self.persons_)} persons, of whom {self.extreme_persons_.sum()} have extreme "
            f"scores. Ability {self.ability_mean_:z.3f} ± {self.ability_std_:.3f}, reliability "
            f"{self.reliability_:.3f}, log-likelihood {self.log_likelihood_:.3f}."
        )
        return Table(f"Items, by the {self._recipe[0]} method", columns, [note])

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name not in _LATE}

    @cached_property
    def _mean_squares(self) -> tuple[Array, Array]:
        """At the likeliest abilities. An item's leave out the extreme persons."""
        responses, weights = self._training()
        counted = (1.0 if weights is None else weights) * ~self.extreme_persons_
        return mean_squares(self._items(), responses, self._estimates(responses, "ml")[0], counted)

    def _training(self) -> tuple[Responses, Array | None]:
        check_is_fitted(self, "_data")
        return Responses(*self._data[:2], len(self.items_)), self._data[2]

    def _problem(self, responses: Responses, counts: Array, check: bool = False) -> Calibration:
        (method, n_slopes), weights = self._recipe, self._data[2]
        if method == "marginal":
            return Marginal(responses, weights, counts, counts > 0, n_slopes, 0.04)
        if method == "bayesian":
            # The prior holds the levels that nobody gave.
            exists = filled_in(with_a_second(counts > 0))
            return Bayesian(responses, weights, counts, exists, n_slopes, 1.0)
        everyone = np.ones(len(responses)) if weights is None else weights
        weights, counts = without_perfect_scores(responses, everyone, counts)
        exists, cure = levels_of(counts), "Use method='marginal'."
        if check and not weights.any():
            raise ValueError(
                f"Every score is perfect, which tells the {method} method nothing. {cure}"
            )
        if check and (item := unlinked_item(responses, weights, exists)) is not None:
            raise ValueError(
                f"The {method} likelihood has no maximum: no answers place item "
                f"{shown(self.items_, item)} both above and below the others. {cure}"
            )
        if method == "joint":
            return Joint(responses, weights, counts, exists)
        if responses.patterns.sums(exists.sum(axis=1) - 1.0).max() > _MOST_CONDITIONAL:
            raise ValueError(
                f"The conditional method takes raw scores up to {_MOST_CONDITIONAL}. {cure}"
            )
        return Conditional(responses, weights, counts, exists)

    def _describe_persons(self, responses: Responses, weights: Array, has_population: bool) -> None:
        scoring = self._scoring(self.scoring)
        theta, errors, self.extreme_persons_ = self._estimates(
            responses, "ml" if not has_population else scoring
        )
        counted = (
            weights * ~self.extreme_persons_ if scoring == "ml" or not has_population else weights
        )
        mean, spread, noise = 0.0, 0.0, 0.0
        if (kept := counted > 0).any():
            mean, noise = (np.average(v[kept], weights=counted[kept]) for v in (theta, errors**2))
            spread = np.average(np.square(theta - mean), weights=counted)
        # Maximum likelihood adds its error to the abilities' variance, and a prior takes it off.
        is_shrunk = has_population and scoring != "ml"
        true = spread if is_shrunk else max(spread - noise, 0)
        self.reliability_ = float(true / (true + noise or 1))
        if not has_population:
            self.ability_mean_, self.ability_std_ = float(mean), float(true) ** 0.5
            if scoring != "ml":
                theta, errors, _ = self._estimates(responses, scoring)
        self.abilities_, self.abilities_se_ = theta, errors

    def _check_settings(self) -> None:
        settings.check_choice("method", self.method, "marginal", "conditional", "joint", "bayesian")
        settings.check_choice("answers", self.answers, "ordered", "unordered")
        settings.check_choice("scoring", self.scoring, "auto", "mean", "mode", "ml")
        settings.check_flag("discrimination", self.discrimination)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_verbose(self.verbose)
        if self.method in ("conditional", "joint") and (
            self.discrimination or self.answers != "ordered"
        ):
            raise ValueError(
                f"method={self.method!r} rests on raw scores, and so takes neither discrimination "
                "nor unordered answers. Use 'marginal' or 'bayesian'."
            )
