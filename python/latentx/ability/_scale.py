"""Fixed items, and all that they can say of persons."""

from itertools import accumulate
from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.estimator import Estimator
from .._core.frames import is_frame, labels_of
from .._core.ids import encode, id_array, id_pairs, locate, lookup_of
from .._core.inputs import column_labels, new_rows, training_rows, weighted_mean
from .._core.randomness import sampling_seed
from .._core.types import Array
from ._games import shown
from ._items import Items, modes, perfect_scores, posteriors
from ._levels import as_levels, check_allowed, filled_in, levels_in
from ._responses import Responses

_LONG = ("person", "item", "answer")


class Scale(TransformerMixin, Estimator):
    _ID_INDEX = "_lookup"

    def transform(self, X: Any, y: Any = None, *, return_std: bool = False) -> Any:
        """Each person's ability as one column, and with `return_std` its standard error too.

        X is in any form that `fit` takes. The persons of a long form come in the order of their
        ids.
        """
        theta, errors, _ = self._estimates(
            self._read(X, y, reset=False)[1], self._scoring(self.scoring)
        )
        return (theta[:, None], errors[:, None]) if return_std else theta[:, None]

    def score_samples(self, X: Any, y: Any = None) -> Array:
        """The log probability of each person's answers, over the population's abilities."""
        responses = self._read(X, y, reset=False)[1]
        items = self._items().standardised(self.ability_mean_, self.ability_std_)
        patterns, totals, of_person = self._rows(responses)
        evidence = posteriors(items, patterns, totals * self.ability_std_)[0]
        return evidence[of_person] - responses.totals(items.offsets)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of `score_samples`."""
        return weighted_mean(self.score_samples(X, y), sample_weight)[0]

    def answer_probabilities(self, abilities: Any) -> Array:
        """The chance of each answer, of shape (n_abilities, n_items, n_levels)."""
        return self._items().curves(_vector(abilities))[0].transpose(2, 0, 1)

    def information(self, abilities: Any, *, by_item: bool = False) -> Array:
        """The test's Fisher information at each ability, or each item's (n_abilities, n_items)."""
        each = self._items().information(_vector(abilities)).T
        return each if by_item else each.sum(axis=1)

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """The answers of persons from the population to every item, and their abilities."""
        stream = np.random.default_rng(sampling_seed(self, n_samples, random_state))
        theta = self.ability_mean_ + self.ability_std_ * stream.standard_normal(n_samples)
        X, items = np.empty((n_samples, len(self.items_)), order="F"), self._items()
        for j in range(len(self.items_)):
            chances = Items(*(part[j : j + 1] for part in items)).curves(theta)[0][0]
            *below, total = accumulate(chances)
            drawn = stream.random(n_samples) * total
            X[:, j] = self.levels_.take(sum(bound <= drawn for bound in below))
        return X, theta

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        return np.array(["ability"], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = True
        return tags

    def _items(self) -> Items:
        check_is_fitted(self)
        return Items(self.slopes_, self.offsets_)

    def _name_items(self, ids: Array) -> None:
        self.items_ = ids
        self._index_ids()

    def _index_ids(self) -> None:
        self._lookup = lookup_of(self.items_)

    def _set_items(self, items: Items) -> None:
        self.slopes_, self.offsets_ = items
        rows, (low, high) = np.arange(len(items.slopes)), items.ends()
        spans, rises = (part[rows, high] - part[rows, low] for part in items)
        self.difficulties_ = np.divide(rises, spans, np.zeros(len(rows)), where=spans > 0)
        n_steps = (
            np.isfinite(items.offsets).sum(axis=1) - 1
            if self.answers == "unordered"
            else high - low
        )
        self.discriminations_ = spans / np.where(n_steps == 0, 1, n_steps)
        with np.errstate(invalid="ignore", divide="ignore"):
            steps = np.diff(items.offsets) / np.diff(items.slopes)
        self.thresholds_ = np.where(np.isfinite(steps), steps, np.nan)

    def _scoring(self, name: str) -> str:
        settings.check_choice("scoring", name, "auto", "mean", "mode", "ml")
        return (
            name if name != "auto" else "ml" if self.method in ("conditional", "joint") else "mean"
        )

    def _read(self, X: Any, y: Any, *, reset: bool) -> tuple[Array, Responses]:
        """The persons, and their answers as levels."""
        if not reset:
            check_is_fitted(self)
        named = set(labels_of(X) if is_frame(X) else ())
        if set(_LONG) <= named:
            pairs = [id_array(X[name], name) for name in _LONG[:2]]
            persons, given = self._of_list(pairs, X["answer"], reset)
        elif y is not None and np.shape(X[:1] if isinstance(X, (list, tuple)) else X)[1:] == (2,):
            persons, given = self._of_list(id_pairs(X, "X", "a person and an item"), y, reset)
        else:
            persons, given = self._of_table(X, reset, set(_LONG[:2]) <= named)
        are_ordered = self.answers == "ordered"
        if reset:
            if not len(given.answers):
                raise ValueError("X has no answers.")
            self.levels_ = levels_in(given.answers, are_ordered)
        responses = as_levels(given, self.levels_)
        if not reset:
            exists = np.isfinite(self.offsets_)
            allowed = filled_in(exists) if are_ordered else exists
            check_allowed(responses, given.answers, allowed, persons, self.items_)
        return persons, responses

    def _of_table(self, X: Any, reset: bool, looks_long: bool) -> tuple[Array, Responses]:
        if not looks_long:
            rows = (training_rows if reset else new_rows)(self, X)
            # No two items tell every one of so many persons apart.
            if reset and rows.shape[1] == 3 and len(head := rows[:200, :2]) > 30:
                looks_long = len(np.unique(np.nan_to_num(head), axis=0)) == len(head)
        if looks_long:
            raise ValueError(
                f"X seems to have a row for each answer. Name its columns {_LONG}, or give the "
                "persons and items as X and the answers as y."
            )
        labels = column_labels(self)
        if reset:
            self._name_items(
                np.arange(rows.shape[1]) if labels is None else id_array(list(labels), "X")
            )
        return np.arange(len(rows)), Responses.of_table(rows, labels)

    def _of_list(self, pairs: list[Array], y: Any, reset: bool) -> tuple[Array, Responses]:
        persons, items = pairs
        if not len(persons):
            raise ValueError("X has no answers.")
        ids, rows = encode(persons, "The persons")
        if reset:
            for name in ("feature_names_in_", "_labels"):
                self.__dict__.pop(name, None)
            known, columns = encode(items, "The items")
            self._name_items(known)
            self.n_features_in_ = len(known)
        else:
            columns = locate(self.items_, self._lookup, items, "The items")
            if (unknown := columns == len(self.items_)).any():
                row = unknown.argmax()
                raise ValueError(
                    f"Row {row} has the item {shown(items, row)}, which the fit had not."
                )
        return ids, Responses.of_list(rows, columns, y, (len(ids), len(self.items_)), ids)

    def _rows(self, responses: Responses) -> tuple[Any, Array, Any]:
        """The distinct patterns and totals of slopes, and the row of each person among them."""
        if self._is_rasch and len(responses) > 1:
            return responses.groups
        return responses.patterns, responses.totals(self.slopes_), slice(None)

    def _estimates(self, responses: Responses, scoring: str) -> tuple[Array, Array, Array]:
        """Each person's ability, its standard error, and whether their score is perfect."""
        items, (patterns, totals, of_person) = self._items(), self._rows(responses)
        is_perfect, nudged = perfect_scores(items, patterns, totals)
        mean, deviation = (0.0, 1.0) if scoring == "ml" else (self.ability_mean_, self.ability_std_)
        items = items.standardised(mean, deviation)
        if scoring == "mean":
            _, z, variances = posteriors(items, patterns, totals * deviation)
        else:
            aims = nudged if scoring == "ml" else totals * deviation
            z, curvatures = modes(
                items, patterns, aims, float(scoring == "mode"), np.zeros(len(aims))
            )
            variances = np.divide(1, curvatures, np.full(len(z), np.inf), where=curvatures > 0)
        return (
            (mean + deviation * z)[of_person],
            (deviation * np.sqrt(variances))[of_person],
            is_perfect[of_person],
        )


def _vector(abilities: Any) -> Array:
    return settings.check_numbers("abilities", np.ravel(abilities), (None,))
