"""Serving: what every recommender does once it has a vector for each user and item."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.estimator import Estimator
from .._core.frames import is_frame
from .._core.ids import as_objects, id_array, id_pairs, joined, locate, lookup_of
from .._core.types import Array, Table
from ._catalogue import (
    Stored,
    catalogue_of,
    paired_dots,
    restored,
    shortlists,
    squared_lengths,
    stored,
)
from ._likeness import Likeness
from ._ratings import Grouped, by_user
from ._reading import PAIRS, Triples, read_ratings
from .metrics import RankingMetrics, from_hits

USERS, ITEMS = 0, 1


class Recommender(RegressorMixin, Estimator, ABC):
    """A user's score for an item is the product of their vectors, plus the item's baseline.

    Each table has one more row, which stands for every id that is unknown.
    """

    _ID_INDEX = "_lookups"
    _tables: list[Stored]
    _ratings: tuple[Any, ...]
    #: Under this many ratings an item is thinly rated: for `recommend`, and for `similar_items`.
    _least_ratings: tuple[float, float]

    def predict(self, X: Any) -> Array:
        """The score of each (user, item) row. `is_known` tells where an id was unknown."""
        return self._clipped(self._scores(*self._pairs(X)))

    def is_known(self, X: Any) -> Array:
        """For each (user, item) row, whether its user and its item are known: shape (n, 2)."""
        users, items = self._pairs(X)
        return np.c_[users < len(self.users_), items < len(self.items_)]

    def recommend(
        self,
        users: Any = None,
        n: int = 10,
        *,
        candidates: Any = None,
        exclude: Any = None,
        include_seen: bool = False,
        min_ratings: float | None = None,
    ) -> tuple[Array, Array]:
        """The ids and scores of each user's n best items, the best first.

        `users` is one id, which gives flat results; a list of ids; or None for all of `users_`.
        Only `candidates` are offered, if they are given, and never those in `exclude`, or those
        that the user has rated. Where too few are left, a flat result is shorter, and a row of a
        table ends in None and NaN. An unknown user gets the items that are best for the average
        one.

        No item with fewer than `min_ratings` is offered. By default, with no `candidates`, thinly
        rated items are offered only to those whose lists would otherwise be short; see the class.
        """
        rows, is_flat = self._asked(USERS, users, "users")
        settings.check_flag("include_seen", include_seen)
        tiers = self._offsets
        if not (candidates is None and exclude is None and min_ratings is None):
            tiers = self._tiers(tiers[-1], self._least_ratings[0], min_ratings, candidates, exclude)
        best, scores = self._ranked(rows, n, tiers, include_seen)
        ids, scores = self._listed(best, scores, n, is_flat)
        return ids, self._clipped(scores)

    def similar_items(
        self,
        items: Any = None,
        n: int = 10,
        *,
        metric: str = "euclidean",
        min_ratings: float | None = None,
        candidates: Any = None,
        exclude: Any = None,
    ) -> tuple[Array, Array]:
        """The ids of each item's n nearest others, and their distances or their cosines.

        The arguments and the results are as for `recommend`, but an unknown item is an error.
        """
        items = list(items) if isinstance(items, Iterator) else items
        rows, is_flat = self._asked(ITEMS, items, "items")
        settings.check_choice("metric", metric, "euclidean", "cosine")
        if (unknown := rows == len(self.items_)).any():
            given = items if is_flat else id_array(items, "items")[[unknown.argmax()]].tolist()[0]
            raise ValueError(f"The item {given!r} is unknown, so nothing is similar to it.")
        likeness = Likeness(self._item_vectors, self._squares, metric == "cosine")
        tiers = self._tiers(
            np.zeros(len(self.items_)), self._least_ratings[1], min_ratings, candidates, exclude
        )
        ids, scores = self._listed(*likeness.nearest(rows, self._catalogue, tiers, n), n, is_flat)
        return ids, scores if likeness.is_cosine else 0 - scores

    def evaluate(
        self, X: Any, y: Any = None, *, k: int = 10, min_rating: float | None = None
    ) -> RankingMetrics:
        """Precision, recall and nDCG at k of `recommend`, on held-out ratings in any form of `fit`.

        A user's held-out items are relevant, or those rated `min_rating` or more. Items that the
        user rated in the fit do not count, and unknown items count as missed.
        """
        check_is_fitted(self)
        settings.check_count("k", k, 1)
        held = self._read(X, y, None)
        if min_rating is not None:
            held.keep(held.values >= settings.check_numbers("min_rating", min_rating, ()))
        return self._evaluated(held, int(k))

    def _evaluated(self, held: Triples, k: int) -> RankingMetrics:
        users, (_, places) = (
            self._locate(USERS, held.user_ids, "X"),
            self._extended(ITEMS, held.item_ids),
        )
        width = len(self.items_) + len(held.item_ids)
        wanted = np.sort(held.users.astype(np.int64) * width + places[held.items])
        wanted = wanted[np.diff(wanted, prepend=-1) > 0]
        known = np.flatnonzero(users < len(self.users_))
        seen = Grouped(*self._ratings).take(users[known])
        wanted = wanted[~np.isin(wanted, known[seen.row_of_each()] * width + seen.others)]
        best = self._ranked(users, k, self._offsets, False)[0][:, :k]
        hits = np.isin(np.arange(len(users))[:, None] * width + best, wanted) & (best >= 0)
        return from_hits(hits, np.bincount(wanted // width, minlength=len(users)), k)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """R² on ratings in any form of `fit`; with implicit feedback, nDCG at 10."""
        check_is_fitted(self)
        held = self._read(X, y, sample_weight)
        if self._is_implicit():
            return self._evaluated(held, 10).ndcg
        users, items = (
            self._locate(USERS, held.user_ids, "X"),
            self._locate(ITEMS, held.item_ids, "X"),
        )
        found = self._clipped(self._scores(users[held.users], items[held.items]))
        return float(r2_score(held.values, found, sample_weight=held.weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = False
        tags.input_tags.sparse = tags.input_tags.string = tags.input_tags.allow_nan = True
        return tags

    @abstractmethod
    def _item_vectors(self, items: Array) -> Table:
        """Those that likeness is measured between, in the columns of the catalogue."""

    def _is_implicit(self) -> bool:
        return False

    def _begin(self, X: Any, found: Triples) -> None:
        """Records the names of the columns of ids, and the range of the ratings."""
        if not len(found.values):
            raise ValueError("There are no ratings: every value is missing, or has no weight.")
        is_named = is_frame(X) and X.shape[1] == 2 and all(isinstance(c, str) for c in X.columns)
        self._columns = list(X.columns) if is_named else None
        is_clipped = self.clip and not self._is_implicit()
        self._range = (found.values.min().item(), found.values.max().item()) if is_clipped else None

    def _set_ids(self, users: Array, items: Array) -> None:
        self.users_, self.items_ = users, items
        self._index_ids()

    def _index_ids(self) -> None:
        self._lookups = [lookup_of(self.users_), lookup_of(self.items_)]

    def _publish(
        self, users: Table, items: Table, baseline: Array, ranked: Table, ratings: Grouped
    ) -> None:
        """`ranked` is the items' table without its last row, less any one vector."""
        self._tables, self._baseline = [stored(users), stored(items)], baseline
        self._catalogue, self._ratings = catalogue_of(ranked), tuple(ratings)
        offsets = (baseline[:-1] - baseline[-1]).astype(np.float32)
        self._offsets = self._tiers(offsets, self._least_ratings[0], None, None, None)
        self._squares = squared_lengths(self._item_vectors(np.arange(len(self.items_))))

    def _read(self, X: Any, y: Any, sample_weight: Any) -> Triples:
        self._check_columns(X)
        return read_ratings(X, y, sample_weight, implicit=self._is_implicit())

    def _merged(
        self, X: Any, y: Any, sample_weight: Any, unit: float = 1.0
    ) -> tuple[Triples, Grouped]:
        """New ratings, numbered among ids that now include theirs; and all the ratings by user."""
        check_is_fitted(self)
        new, old = self._read(X, y, sample_weight), Grouped(*self._ratings)
        (users, rows), (items, columns) = (
            self._extended(USERS, new.user_ids),
            self._extended(ITEMS, new.item_ids),
        )
        new.users, new.items = rows[new.users], columns[new.items]
        weights, new.weights = None, None if new.weights is None else unit * new.weights
        if new.weights is not None or old.weights is not None:
            weights = np.concatenate(
                [np.ones(len(p.values)) if p.weights is None else p.weights for p in (old, new)]
            )
        values = np.concatenate([old.values, new.values], dtype=old.values.dtype)
        pairs = np.r_[old.row_of_each(), new.users], np.r_[old.others, new.items]
        merged = by_user(*pairs, values, weights, (len(users), len(items)))
        self._set_ids(users, items)
        if self._range and len(new.values):
            self._range = (
                min(self._range[0], new.values.min().item()),
                max(self._range[1], new.values.max().item()),
            )
        return new, merged.summed(len(items)) if self._is_implicit() else merged

    def _extended(self, side: int, ids: Array) -> tuple[Array, Array]:
        """The known ids followed by the others of these distinct ones, and the places of these."""
        known, places = (self.users_, self.items_)[side], self._locate(side, ids, "X")
        is_new = places == len(known)
        places[is_new] = len(known) + np.arange(is_new.sum())
        return joined(known, ids[is_new]), places

    def _locate(self, side: int, ids: Array, name: str) -> Array:
        return locate((self.users_, self.items_)[side], self._lookups[side], ids, name)

    def _check_columns(self, X: Any) -> None:
        if (
            self._columns
            and is_frame(X)
            and list(X.columns) == self._columns[::-1] != self._columns
        ):
            raise ValueError(f"X must have the user first and then the item: {self._columns}.")

    def _pairs(self, X: Any) -> tuple[Array, Array]:
        if "_lookups" not in vars(self):
            check_is_fitted(self)
        self._check_columns(X)
        users, items = id_pairs(X, "X", PAIRS)
        return self._locate(USERS, users, "X"), self._locate(ITEMS, items, "X")

    def _asked(self, side: int, ids: Any, name: str) -> tuple[Array, bool]:
        """The rows, and whether one id was given."""
        if "_lookups" not in vars(self):
            check_is_fitted(self)
        if ids is None:
            return np.arange(len((self.users_, self.items_)[side]), dtype=np.int32), False
        is_one = isinstance(ids, (str, bytes)) or not np.iterable(ids)
        if isinstance(ids, (tuple, frozenset)) and isinstance(lookup := self._lookups[side], dict):
            # It is several ids only if it is no id itself, and holds one that is known.
            is_one = all(isinstance(v, Hashable) for v in ids) and (
                ids in lookup or not any(v in lookup for v in ids)
            )
        if is_one and isinstance(ids, np.ndarray):
            ids = ids[()]
        return self._locate(side, id_array([ids] if is_one else ids, name), name), is_one

    def _scores(self, users: Array, items: Array) -> Array:
        dots = paired_dots(
            restored(self._tables[USERS]), restored(self._tables[ITEMS]), users, items
        )
        dots += self._baseline[items]
        return dots

    def _clipped(self, scores: Array) -> Array:
        if self._range is None:
            return scores
        return np.minimum(np.maximum(scores, self._range[0]), self._range[1])

    def _tiers(
        self, offsets: Array, least: float, min_ratings: Any, candidates: Any, exclude: Any
    ) -> list[Array]:
        """The offsets with −∞ for items that may not be offered: at first, and in short lists."""
        allowed = np.full(len(offsets) + 1, candidates is None)
        for ids, name in [(candidates, "candidates"), (exclude, "exclude")]:
            if ids is None:
                continue
            if isinstance(ids, Mapping) or str(getattr(ids, "dtype", "")).lower().startswith(
                "bool"
            ):
                raise ValueError(
                    f"{name} must be one list of item ids, for all who are asked about."
                )
            if isinstance(ids, list) or (
                isinstance(ids, np.ndarray) and ids.dtype.kind == "O" and ids.ndim == 1
            ):
                ids = [value for value in ids if value is not None]
            allowed[self._asked(ITEMS, ids, name)[0]] = name == "candidates"
        if min_ratings is not None:
            settings.check_amount("min_ratings", min_ratings)
            allowed[:-1] &= self._item_counts >= min_ratings
        offsets, is_thin = np.where(allowed[:-1], offsets, -np.inf), self._item_counts < least
        if min_ratings is None and candidates is None and is_thin.any():
            return [np.where(is_thin, -np.inf, offsets), offsets]
        return [offsets]

    def _ranked(
        self, users: Array, n: int, tiers: list[Array], include_seen: bool
    ) -> tuple[Array, Array]:
        """A few more than n items for each user, with their exact scores."""
        starts, items = self._ratings[:2]
        begins = starts[users]
        seen = begins, begins if include_seen else starts.take(users + 1, mode="clip"), items
        best = shortlists(
            restored(self._tables[USERS])[users], self._catalogue, None, tiers, seen, n
        )
        scores = self._scores(users.repeat(best.shape[1]), np.maximum(best, 0).ravel())
        return best, scores.reshape(best.shape)

    def _listed(self, best: Array, scores: Array, n: int, is_flat: bool) -> tuple[Array, Array]:
        """The first n by these scores, which are the exact ones."""
        is_short = bool(len(best)) and best[:, -1].min() < 0
        if is_short:
            scores[best < 0] = np.nan
        order = np.argsort(-scores, kind="stable")[:, :n]
        if is_flat:
            order = order[0, : np.count_nonzero(best >= 0)] if is_short else order[0]
            return self.items_[best[0, order]], scores[0, order]
        best, scores = (np.take_along_axis(part, order, axis=1) for part in (best, scores))
        if not is_short or best.min() >= 0:
            return self.items_[best], scores
        return np.append(as_objects(self.items_), np.array(None))[best], scores
