"""Collaborative filtering by matrix factorisation."""

import math
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.estimator import atomic, public
from .._core.inputs import effective_count
from .._core.types import Array
from ._base import ITEMS, USERS, Recommender
from ._catalogue import restored
from ._factors import Side, resting, with_biases
from ._folding import fold, lengthened, with_strangers
from ._ratings import Grouped, in_range
from ._reading import labels_of, read_ratings
from ._training import Recipe, train


@public
class CollaborativeFilter(Recommender):
    """Item features and user tastes, learned together from the ratings alone.

    A rating is predicted as global_mean_ + the user's bias + the item's bias + the product of their
    factors. An unknown id has a bias and factors of 0.

    An item is thinly rated, and so is held back by default, if it has under 2 ratings for
    `recommend` or under 5 for `similar_items`, and also under half the items' mean number.

    Parameters
    ----------
    n_factors : int, default=32
        The number of factors. With explicit ratings and alpha="auto", it is the most there may be.
    feedback : {"explicit", "implicit"}, default="explicit"
        Ratings; or counts of clicks or plays, where every pair with none is a weak 0 (Hu, Koren and
        Volinsky, 2008). Implicit feedback has no mean and no biases.
    alpha : float or "auto", default="auto"
        The ridge λ on factors and biases. For ratings, "auto" is variational Bayes, which learns it
        and gives standard deviations. For counts, it follows their number and their confidence.
    solver : {"als", "lbfgs"}, default="als"
        Alternating least squares; or L-BFGS on `collaborative_cost`, for ratings and a given alpha.
    center : {"global", "item"} or None, default="global"
        The mean that is taken off each rating: that of all, or that of its item.
    biases : bool, default=True
        Learn a bias for each user and each item.
    confidence : float or "auto", default="auto"
        A count r has the weight 1 + confidence × r. "auto" is 1 + log(1 + 1.72 r / the median r).
    clip : bool, default=True
        Keep predicted ratings within the range of those given. Lists are ordered before that.
    tol : float, default=1e-4
        Stop when the bound changes by less than this for each rating, or the cost by this share.
    max_iter : int, default=500
        The most sweeps.
    random_state : int, RandomState, Generator or None, default=None
        Draws the start.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    users_, items_ : ndarray
        The ids, in the order of the rows below.
    user_factors_, item_factors_ : ndarray of shape (n_ids, n_factors_)
        The tastes, and the features that `similar_items` compares.
    user_biases_, item_biases_ : ndarray of shape (n_ids,)
        With center="item", an item's includes its mean less the global one.
    global_mean_ : float
        The prediction for an unknown user and item.
    n_factors_ : int
        The number of factors that were kept.
    alpha_ : float or None
        The ridge, unless it is learned for each factor.
    noise_variance_ : float or None
        That of a typical user's ratings, if it is learned.
    converged_, n_iter_, history_
        The history is the bound for each rating after each sweep; or the cost J.

    Examples
    --------
    >>> from latentx import CollaborativeFilter
    >>> pairs = [("ann", "Up"), ("ann", "Jaws"), ("bob", "Up"), ("bob", "Big"), ("cy", "Big")]
    >>> model = CollaborativeFilter(random_state=0).fit(pairs, [5, 1, 4, 3, 3])
    >>> model.recommend("cy", 5)[0].tolist()
    ['Up', 'Jaws']
    """

    _recipe: dict[str, Any]

    def __init__(
        self,
        n_factors: int = 32,
        *,
        feedback: str = "explicit",
        alpha: float | str = "auto",
        solver: str = "als",
        center: str | None = "global",
        biases: bool = True,
        confidence: float | str = "auto",
        clip: bool = True,
        tol: float = 1e-4,
        max_iter: int = 500,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_factors = n_factors
        self.feedback = feedback
        self.alpha = alpha
        self.solver = solver
        self.center = center
        self.biases = biases
        self.confidence = confidence
        self.clip = clip
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(cls, item_factors: Any, alpha: float, *, items: Any = None) -> Self:
        """A model of ratings with these items, no mean, no biases and no users. See `fold_in`."""
        factors = settings.check_numbers("item_factors", item_factors, (None, None))
        settings.check_amount("alpha", alpha)
        (n, k), self = (
            factors.shape,
            cls(factors.shape[1], alpha=alpha, center=None, biases=False, clip=False),
        )
        self._set_ids(np.empty(0, np.intp), labels_of(items, n, "items"))
        sides = [
            Side(
                resting(side, size + 1, k, 0.0, factors.dtype),
                with_biases(side, np.full(k, alpha), np.inf),
            )
            for side, size in [(USERS, 0), (ITEMS, n)]
        ]
        sides[ITEMS].vectors[:n, :k] = factors
        self._columns, self._range, self._least_ratings = None, None, (0, 0)
        nothing = Grouped(np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0), None)
        self._is_trained = np.ones(n, bool)
        self._store(sides, Recipe(False, None, 0.0), nothing, np.zeros(n))
        return self

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from (user, item) rows and their ratings y, or from a users × items matrix.

        NaN is no rating. A pair that comes twice is two ratings, or the sum of two counts. A weight
        of w counts as w copies of its row.
        """
        self._check_settings()
        implicit = self.feedback == "implicit"
        found = read_ratings(X, y, sample_weight, implicit=implicit)
        self._recipe = {"implicit": implicit}
        self._begin(X, found)
        self._set_ids(found.user_ids, found.item_ids)
        n_users, n_items, weights = len(self.users_), len(self.items_), found.weights
        unit = 1.0
        if weights is not None and isinstance(self.alpha, str):
            weights = weights * (
                unit := effective_count(weights, len(weights)) / float(weights.sum())
            )
        by_item = Grouped.of(found.items, n_items, found.users, found.values, weights)
        del found, weights
        by_user = by_item.transposed(n_users)
        if implicit and len((by_user := by_user.summed(n_items)).values) < len(by_item.values):
            by_item = by_user.transposed(n_items)
        ratings, counts = [by_user, by_item], by_item.counts()
        del by_item

        recipe, run, objective = train(self, ratings)
        recipe.unit, self._is_trained = unit, counts > 0
        half = math.ceil(counts.sum() / np.count_nonzero(counts) / 2)
        self._least_ratings = min(1 if implicit else 2, half), min(5, half)
        self._store(with_strangers(run.parameters, ratings, recipe), recipe, by_user, counts)
        em.report(self, run, [*run.objectives[1:], objective])
        return self

    @atomic
    def fold_in(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Take in more ratings, in any form of `fit`, with no retraining.

        Items that the fit had no ratings of are fitted to all who have rated them. New users, and
        known ones who rate the fit's items, are fitted to all their ratings. Those items and the
        priors stay as they are.
        """
        check_is_fitted(self)
        n_users, n_items, recipe = len(self.users_), len(self.items_), Recipe(**self._recipe)
        new, ratings = self._merged(X, y, sample_weight, recipe.unit)
        sides = list(
            map(lengthened, self._sides(), (len(self.users_), len(self.items_)), strict=True)
        )
        more = 0, len(self.items_) - n_items
        self._is_trained = is_trained = np.pad(self._is_trained, more)
        # The ratings that each item's vector rests on.
        counts = np.pad(self._item_counts, more)

        was_rated = np.pad(np.diff(self._ratings[0]) > 0, (0, len(self.users_) - n_users))
        users = np.unique(new.users[is_trained[new.items] | ~was_rated[new.users]])
        own, fresh = ratings.take(users), np.unique(new.items[~is_trained[new.items]])
        with in_range():
            fold(sides, USERS, users, own.where((is_trained | (counts > 0))[own.others]), recipe)
            if len(fresh):
                of_fresh = (
                    ratings.where(~is_trained[ratings.others]).transposed(len(counts)).take(fresh)
                )
                fold(sides, ITEMS, fresh, of_fresh, recipe)
                fold(sides, USERS, users, own, recipe)
                counts[fresh] = of_fresh.counts()
        self._store(sides, recipe, ratings, counts)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The rating, or the preference, for each (user, item) row.

        With `return_std`, also the standard deviation of a new rating: its noise and the doubt of
        the factors. `is_known` tells where an id was unknown.
        """
        users, items = self._pairs(X)
        means = self._clipped(self._scores(users, items))
        if not return_std:
            return means
        first, second = self._sides()
        if first.variances is None or second.variances is None or first.scales is None:
            raise ValueError("return_std needs a fit of explicit ratings with alpha='auto'.")
        # Var(u v) = Var u (v² + Var v) + u² Var v. Few pairs need only their own rows.
        rows, columns = (
            at if len(at) < len(s.vectors) else slice(None)
            for at, s in [(users, first), (items, second)]
        )
        left = np.hstack([first.variances[rows], np.square(first.vectors[rows])])
        right = np.hstack(
            [
                np.square(second.vectors[columns]) + second.variances[columns],
                second.variances[columns],
            ]
        )
        each = np.arange(len(users), dtype=np.int32)
        at = (
            each if isinstance(kept, np.ndarray) else given
            for kept, given in [(rows, users), (columns, items)]
        )
        return means, np.sqrt(kernels.paired_dots(left, right, *at) + 1 / first.scales[users])

    @property
    def n_factors_(self) -> int:
        check_is_fitted(self)
        return len(self._precisions[USERS]) - 2 * (not self._is_implicit())

    @property
    def user_factors_(self) -> Array:
        return self._factors(USERS)

    @property
    def item_factors_(self) -> Array:
        return self._factors(ITEMS)

    @property
    def user_biases_(self) -> Array:
        return self._biases(USERS)

    @property
    def item_biases_(self) -> Array:
        return self._biases(ITEMS)

    def _factors(self, side: int, rows: Any = slice(-1)) -> Array:
        k, table = self.n_factors_, restored(self._tables[side])
        return table[rows, :k] - (0 if self._is_implicit() else table[-1, :k])

    def _biases(self, side: int) -> Array:
        check_is_fitted(self)
        own, other = restored(self._tables[side]), restored(self._tables[1 - side])
        return (own[:-1] - own[-1]) @ other[-1] * (not self._is_implicit())

    def _item_vectors(self, items: Array) -> Array:
        table = restored(self._tables[ITEMS])
        vectors = table[items] - table[-1]
        vectors[:, len(table[-1]) - 2 * (not self._is_implicit()) :] = 0
        return vectors

    def _is_implicit(self) -> bool:
        return self._recipe["implicit"]

    def _sides(self) -> list[Side]:
        parts = (
            map(restored, self._tables),
            self._precisions,
            (None, None),
            self._variances,
            (self._scales, None),
        )
        return list(map(Side, *parts, strict=True))

    def _store(self, sides: list[Side], recipe: Recipe, ratings: Grouped, counts: Array) -> None:
        users, items = (side.vectors for side in sides)
        self._recipe, self._item_counts, self._scales = vars(recipe), counts, sides[USERS].scales
        self._precisions = [side.precisions for side in sides]
        self._variances = [side.variances for side in sides]
        self._publish(
            users, items, np.zeros(len(items), items.dtype), items[:-1] - items[-1], ratings
        )
        self.global_mean_, self.noise_variance_ = float(users[-1] @ items[-1]), recipe.noise
        self.alpha_ = None if recipe.noise else float(min(self._precisions[USERS]))

    def _check_settings(self) -> None:
        settings.check_choice("feedback", self.feedback, "explicit", "implicit")
        settings.check_count("n_factors", self.n_factors, int(self.feedback == "implicit"))
        settings.check_amount("alpha", self.alpha, "auto")
        settings.check_choice("solver", self.solver, "als", "lbfgs")
        if self.center is not None:
            settings.check_choice("center", self.center, "global", "item")
        settings.check_flag("biases", self.biases)
        settings.check_amount("confidence", self.confidence, "auto")
        settings.check_flag("clip", self.clip)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 1)
        settings.check_seed(self.random_state)
        settings.check_verbose(self.verbose)
        if self.solver == "lbfgs" and (self.feedback == "implicit" or self.alpha == "auto"):
            raise ValueError("solver='lbfgs' needs explicit ratings, and a number for alpha.")
