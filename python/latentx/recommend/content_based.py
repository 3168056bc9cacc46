"""Recommendation from given item features."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.estimator import atomic, public
from .._core.randomness import RandomStream
from .._core.types import Array, Table
from ._base import ITEMS, USERS, Recommender
from ._catalogue import restored
from ._features import ranges_of, read_features, rescaled, stacked
from ._ratings import Grouped, in_range
from ._reading import read_ratings
from ._tastes import best_ridge, common_taste, ridge, with_intercept


@public
class ContentBasedRecommender(Recommender):
    """A ridge regression for each user on given item features, shrunk toward what all users like.

    It scores items that nobody has rated. An unknown user has the common taste, and an unknown item
    has the mean features of those rated.

    Parameters
    ----------
    item_features : array, frame or sparse matrix of shape (n_items, n_features)
        A row for every item.
    item_ids : array of shape (n_items,) or None, default=None
        The id of each row. None takes a pandas frame's index, or else the positions.
    alpha : float or "auto", default="auto"
        The ridge on the gap between a user's taste and the common one. "auto" chooses it on a
        random fifth of the ratings.
    shrink_to : {"common", "zero"}, default="common"
        Toward one regression on everybody's ratings, or toward 0.
    fit_intercept : bool, default=True
        Take off the mean rating, and give each user an intercept, whose ridge is at most 3.
    scale : bool, default=True
        Give every feature a range of length 1, so that its units do not matter.
    clip : bool, default=True
        Keep predictions within the range of the ratings. Lists are ordered before that.
    random_state : int, RandomState, Generator or None, default=0
        Draws that fifth.

    Attributes
    ----------
    users_, items_ : ndarray
        The ids. `similar_items` compares the items' scaled features, and offers all of them.
    coef_, intercept_ : ndarray of shape (n_features,), float
        The common taste, in the features' own units.
    user_coef_, user_intercepts_ : array of shape (n_users, n_features), ndarray of shape (n_users,)
        What each user adds to it. The first is sparse if the features are.
    alpha_ : float
        The ridge.

    Examples
    --------
    >>> from latentx import ContentBasedRecommender
    >>> romance_and_action = [[1, 0], [0, 1], [0.9, 0.1], [0.1, 0.9]]
    >>> model = ContentBasedRecommender(romance_and_action)
    >>> model = model.fit([("ann", 0), ("ann", 1), ("bob", 0), ("bob", 1)], [5, 1, 1, 5])
    >>> model.recommend(["ann", "bob"], 1)[0].tolist()
    [[2], [3]]
    """

    _origins: Array
    _scales: Array

    def __init__(
        self,
        item_features: Any = None,
        *,
        item_ids: Any = None,
        alpha: float | str = "auto",
        shrink_to: str = "common",
        fit_intercept: bool = True,
        scale: bool = True,
        clip: bool = True,
        random_state: Any = 0,
    ) -> None:
        self.item_features = item_features
        self.item_ids = item_ids
        self.alpha = alpha
        self.shrink_to = shrink_to
        self.fit_intercept = fit_intercept
        self.scale = scale
        self.clip = clip
        self.random_state = random_state

    @atomic
    @in_range()
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Learn from (user, item) rows and their ratings y, or from a users × items matrix.

        NaN is no rating, and a pair that comes twice is two. A weight of w counts as w copies,
        except that the choice of `alpha` holds them out together.
        """
        self._check_settings()
        features, ids, self._names = read_features(self.item_features, self.item_ids)
        found, d = read_ratings(X, y, sample_weight), features.shape[1]
        self._begin(X, found)
        self._set_ids(found.user_ids, ids)
        items = self._locate(ITEMS, found.item_ids, "X")[found.items]
        self._require_features(found.item_ids[found.items[items == len(ids)][:1]])
        self._origins, self._scales = (
            ranges_of(features) if self.scale else (np.zeros(d), np.ones(d))
        )
        features, dtype = rescaled(features, self._origins, self._scales), found.values.dtype
        if not sparse.issparse(features):
            settings.check_memory(24.0 * len(self.users_) * d, "The tastes", "Use sparse features.")
            features = features.astype(dtype, copy=False)

        by_item = Grouped.of(items, len(ids), found.users, found.values, found.weights)
        ratings, counts = by_item.transposed(len(self.users_)), by_item.counts()
        self._mean = float(by_item.sums().sum() / counts.sum()) * self.fit_intercept
        self._common = np.zeros(d + 1)
        if self.shrink_to == "common":
            plain = with_intercept(features, 0, self.fit_intercept)
            weakest = 1.0 if isinstance(self.alpha, str) else min(self.alpha, 1.0)
            self._common = common_taste(by_item, plain, self._mean, weakest)
        features = stacked(features, (features.T @ (counts / counts.sum()))[None])
        baseline = self._baseline_of(features)
        residuals = _less(ratings, baseline)
        if isinstance(self.alpha, str):
            with RandomStream(self.random_state) as stream:
                self.alpha_ = best_ridge(residuals, features, self.fit_intercept, stream)
        else:
            self.alpha_ = float(self.alpha)
        design = with_intercept(features, self.alpha_, self.fit_intercept)
        self._unit = float(
            design[[0]].toarray()[0, -1] if sparse.issparse(design) else design[0, -1]
        )
        tastes = stacked(ridge(residuals, design, self.alpha_), np.zeros((1, d + 1)))
        self._store(tastes, design, baseline, ratings)
        return self

    @atomic
    @in_range()
    def fold_in(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Take in more ratings, and refit their users. The common taste and the ridge stay."""
        check_is_fitted(self)
        (tastes, design), n_items = map(restored, self._tables), len(self.items_)
        new, ratings = self._merged(X, y, sample_weight)
        self._require_features(self.items_[n_items:])
        rows = np.minimum(np.arange(len(self.users_) + 1), tastes.shape[0] - 1)
        if len(users := np.unique(new.users)):
            rows[users] = tastes.shape[0] + np.arange(len(users))
            tastes = stacked(
                tastes, ridge(_less(ratings.take(users), self._baseline), design, self.alpha_)
            )
        self._store(tastes[rows], design, self._baseline, ratings)
        return self

    @atomic
    @in_range()
    def add_items(self, item_features: Any, item_ids: Any = None) -> Self:
        """Offer more items. Without ids or an index, they are numbered on from the highest."""
        check_is_fitted(self)
        features, ids, names = read_features(item_features, item_ids)
        if features.shape[1] != len(self._scales) or (names and self._names not in (None, names)):
            raise ValueError(
                f"item_features must have the {len(self._scales)} columns of the fit, in order."
            )
        if item_ids is None and (names is None or not hasattr(item_features, "index")):
            if self.items_.dtype.kind not in "iu":
                raise ValueError("The items' ids are not numbers, so give item_ids.")
            ids = ids + int(self.items_.max()) + 1
        everything, places = self._extended(ITEMS, ids)
        if places.min() < len(self.items_):
            raise ValueError(f"The item {ids[[places.argmin()]].tolist()[0]!r} is known already.")
        self._set_ids(self.users_, everything)
        (tastes, design), features = (
            map(restored, self._tables),
            rescaled(features, self._origins, self._scales),
        )
        design = stacked(
            design[:-1], with_intercept(features, self.alpha_, self._unit > 0), design[[-1]]
        )
        baseline = np.insert(self._baseline, -1, self._baseline_of(features))
        self._store(tastes, design, baseline, Grouped(*self._ratings))
        return self

    @property
    def user_coef_(self) -> Table:
        check_is_fitted(self)
        tastes = restored(self._tables[USERS])[:-1, :-1]
        return rescaled(tastes, 0 * self._origins, self._scales)

    @property
    def user_intercepts_(self) -> Array:
        check_is_fitted(self)
        return restored(self._tables[USERS])[:-1] @ np.r_[-self._origins * self._scales, self._unit]

    def _baseline_of(self, features: Table) -> Array:
        return self._mean + self._common[-1] + features @ self._common[:-1]

    def _item_vectors(self, items: Array) -> Table:
        vectors = restored(self._tables[ITEMS])[items]
        if sparse.issparse(vectors):
            vectors.data[vectors.indices == vectors.shape[1] - 1] = 0
        else:
            vectors[:, -1] = 0
        return vectors

    def _store(self, tastes: Table, design: Table, baseline: Array, ratings: Grouped) -> None:
        self._item_counts = np.bincount(ratings.others, ratings.weights, len(self.items_))
        self._least_ratings = 0, 0
        self._publish(tastes, design, baseline, design[:-1], ratings)
        self.coef_ = self._common[:-1] * self._scales
        self.intercept_ = float(self._mean + self._common[-1] - self.coef_ @ self._origins)

    def _require_features(self, lacking: Array) -> None:
        if len(lacking):
            raise ValueError(
                f"X has the item {lacking[:1].tolist()[0]!r}, which has no row of item_features. "
                "The items of X, which in a matrix are its columns, must be among item_ids."
            )

    def _check_settings(self) -> None:
        settings.check_positive("alpha", self.alpha, "auto")
        settings.check_choice("shrink_to", self.shrink_to, "common", "zero")
        for name in ("fit_intercept", "scale", "clip"):
            settings.check_flag(name, getattr(self, name))
        settings.check_seed(self.random_state)


def _less(ratings: Grouped, baseline: Array) -> Grouped:
    residuals = ratings.values - baseline[ratings.others]
    return ratings._replace(values=residuals.astype(ratings.values.dtype, copy=False))
