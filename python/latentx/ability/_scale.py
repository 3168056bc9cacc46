"""Fixed items, and all that they can say of persons."""

from typing import Any

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.estimator import Estimator
from .._core.frames import is_frame, series_of
from .._core.ids import encode, id_array, id_pairs, locate, lookup_of
from .._core.inputs import column_labels, new_rows, training_rows, weighted_mean
from .._core.randomness import sampling_seed
from .._core.types import Array
from ._games import shown
from ._items import Items, modes, perfect_scores, posteriors
from ._responses import Responses

_LONG = ("person", "item", "answer")


class Scale(TransformerMixin, Estimator):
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
        X = np.empty((n_samples, len(self.items_)))
        for j in range(len(self.items_)):
            below = (
                Items(*(part[j : j + 1] for part in self._items()))
                .curves(theta)[0][0]
                .cumsum(axis=0)
            )
            X[:, j] = self.levels_[(below[:-1] <= stream.random(n_samples) * below[-1]).sum(axis=0)]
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
        self.items_, self._lookup = ids, lookup_of(ids)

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
        if is_frame(X) and set(_LONG) <= set(X.columns):
            named = dict(zip(X.columns, series_of(X), strict=True))
            persons, responses = self._of_list(
                [id_array(named[n], n) for n in _LONG[:2]], named["answer"], reset
            )
        elif y is not None and (np.shape(X[:1]) if isinstance(X, (list, tuple)) else np.shape(X))[
            1:
        ] == (2,):
            persons, responses = self._of_list(id_pairs(X, "X", "a person and an item"), y, reset)
        else:
            rows = (training_rows if reset else new_rows)(self, X)
            labels, persons = column_labels(self), np.arange(len(rows))
            responses = Responses.of_table(rows, labels)
            if reset:
                self._name_items(
                    np.arange(rows.shape[1]) if labels is None else id_array(list(labels), "X")
                )
        if not len(responses.answers):
            if reset:
                raise ValueError("X has no answers.")
            return persons, responses
        if reset:
            # If all are 1 or more, as on a scale from 1 to 5, the least is the first level.
            first = int(responses.answers.min())
            self.levels_ = np.arange(first, max(int(responses.answers.max()), first + 1) + 1)
        if self.levels_[0]:
            responses.answers = responses.answers - np.uint8(self.levels_[0])
        if not reset:
            self._check_levels(responses, persons)
        return persons, responses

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

    def _check_levels(self, responses: Responses, persons: Array) -> None:
        """An ordered item takes any answer from its lowest to its highest."""
        allowed, n_levels = np.isfinite(self.offsets_), len(self.levels_)
        if self.answers == "ordered":
            allowed = (
                np.logical_or.accumulate(allowed, 1)
                & np.logical_or.accumulate(allowed[:, ::-1], 1)[:, ::-1]
            )
        if responses.n_levels <= n_levels and (
            allowed.all() or not responses.totals(1.0 * ~allowed).any()
        ):
            return
        (rows, items), answers = responses.patterns.cells(), responses.answers
        at = (~np.pad(allowed, [(0, 0), (0, 256 - n_levels)])[items, answers]).argmax()
        raise ValueError(
            f"Person {shown(persons, rows[at])} gives item {shown(self.items_, items[at])} the "
            f"answer {(int(answers[at]) + self.levels_[0]) % 256}, which it did not have in the "
            "fit."
        )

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
