"""Reads persons' answers to items, as a table with holes or in long form."""

from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._core.backend import kernels
from .._core.cells import bad_cell
from .._core.ids import encode
from .._core.types import Array, Names
from ._games import numbers_by_row, shown

#: The byte of an item that was not asked.
_UNASKED = 255
_WHOLE = f"a whole number from 0 to {_UNASKED - 1}, or NaN"


class Patterns(NamedTuple):
    """Row r was asked items[starts[p] : starts[p + 1]], with p = of_row[r]."""

    of_row: Array
    starts: Array
    items: Array

    def take(self, rows: Array) -> Patterns:
        return self._replace(of_row=self.of_row[rows])

    def cells(self) -> tuple[Array, Array]:
        """The row and the item of each answer."""
        sizes = np.diff(self.starts)[self.of_row]
        places = np.arange(sizes.sum()) + np.repeat(
            self.starts[self.of_row] - sizes.cumsum() + sizes, sizes
        )
        return np.arange(len(sizes)).repeat(sizes), self.items[places]

    def sums(self, by_item: Array) -> Array:
        """For each row, over the items that it was asked."""
        owners = np.arange(len(self.starts) - 1).repeat(np.diff(self.starts))
        return np.bincount(owners, by_item[self.items], len(self.starts) - 1)[self.of_row]


class Responses:
    """Each person's answers in turn, as levels from 0."""

    def __init__(self, patterns: tuple[Array, ...], answers: Array, n_items: int) -> None:
        self.patterns, self.answers, self.n_items = Patterns(*patterns), answers, n_items

    def __len__(self) -> int:
        return len(self.patterns.of_row)

    @classmethod
    def of_table(cls, X: Array, names: Names) -> Self:
        if (cells := kernels.read_answers(X)) is None:
            row, column = np.argwhere(
                ~np.isnan(X) & ((np.rint(X) != X) | (X < 0) | (X >= _UNASKED))
            )[0]
            raise bad_cell(row, names, column, X[row, column].item(), f"an answer is {_WHOLE}.")
        n, width = X.shape
        if cells.max() < _UNASKED:
            everything = (
                np.zeros(n, np.int32),
                np.array([0, width]),
                np.arange(width, dtype=np.int32),
            )
            return cls(everything, cells.ravel(), width)
        asked = cells != _UNASKED
        keys = np.packbits(asked, axis=1)
        of_row, firsts = kernels.number_ids(keys.view(f"S{keys.shape[1]}").ravel())
        starts = np.append(0, asked[firsts].sum(axis=1).cumsum())
        return cls(
            (of_row, starts, asked[firsts].nonzero()[1].astype(np.int32)), cells[asked], width
        )

    @classmethod
    def of_list(
        cls, persons: Array, items: Array, y: Any, shape: tuple[int, int], ids: Array
    ) -> Self:
        """From the places of each answer's person and item. `ids` are the persons'."""
        values = numbers_by_row(
            "The answer", y, len(persons), 0, _UNASKED - 1, _WHOLE, allow_nan=True
        )
        is_given = ~np.isnan(values)
        if (broken := is_given & (np.rint(values) != values)).any():
            row = broken.argmax()
            raise ValueError(f"The answer is {values[row]} in row {row}, but must be {_WHOLE}.")
        # One word holds the person, the item and the answer, and sorting words is quick.
        shift = shape[1].bit_length()
        keys = persons.astype(np.int64) << shift | items
        words = np.sort(keys[is_given] << 8 | values[is_given].astype(np.uint8))
        cells, answers = words >> 8, words.astype(np.uint8)
        if (again := cells[1:] == cells[:-1]).any():
            row = np.flatnonzero(is_given & (keys == cells[again.argmax()]))[1]
            raise ValueError(
                f"In row {row}, {shown(ids, persons[row])} answers an item for the second time. "
                "Keep one answer, or give the second attempt an item of its own."
            )
        items, sizes = cells & (1 << shift) - 1, np.bincount(cells >> shift, minlength=shape[0])
        # Persons were asked the same items if those items' random keys have the same sum.
        marks = np.random.default_rng(0).integers(2**64, size=shape[1], dtype=np.uint64)
        ends = np.append(0, sizes.cumsum())
        of_row, firsts = kernels.number_ids(
            np.diff(np.append(np.uint64(0), marks[items].cumsum())[ends])
        )
        own = Patterns(firsts, ends, items).cells()[1].astype(np.int32)
        patterns = of_row, np.append(0, sizes[firsts].cumsum()), own
        return cls(patterns, answers, shape[1])

    @cached_property
    def n_levels(self) -> int:
        return max(int(self.answers.max(initial=0)) + 1, 2)

    def counts(self, amounts: Array | None, n_levels: int) -> Array:
        """For each item and level, the sum of the amounts of those who gave it."""
        return kernels.answer_counts(self.patterns, self.answers, amounts, self.n_items, n_levels)

    def totals(self, table: Array) -> Array:
        """For each person, the sum of table[item, answer]."""
        return kernels.answer_totals(self.patterns, self.answers, table)

    @cached_property
    def raw_scores(self) -> Array:
        return self.totals(np.tile(np.arange(float(self.n_levels)), (self.n_items, 1)))

    @cached_property
    def groups(self) -> Groups:
        """Persons of one raw score on the same items. Those of a pattern are adjacent."""
        span = int(self.raw_scores.max()) + 1
        keys, of_person = encode(
            self.patterns.of_row * np.int64(span) + self.raw_scores.astype(np.int64), ""
        )
        patterns, scores = np.divmod(keys, span)
        return Groups(
            self.patterns._replace(of_row=patterns.astype(np.int32)), 1.0 * scores, of_person
        )


class Groups(NamedTuple):
    patterns: Patterns
    scores: Array
    of_person: Array

    def weights(self, by_person: Array | None) -> Array:
        return np.bincount(self.of_person, by_person, len(self.scores)).astype(
            np.float64, copy=False
        )
