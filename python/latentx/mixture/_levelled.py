"""What the latent-class models whose columns have their own levels share."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.backend import kernels
from .._core.cells import Cells
from .._core.diagnosis import column_name
from .._core.inputs import feature_names
from .._core.types import Array
from ._answers import Answers, decode, encode
from ._class_base import LatentClasses
from ._codebook import by_column, check_levels, codebook_of


class LevelledClasses(LatentClasses):
    categories: Any

    @property
    def categories_(self) -> list[Array]:
        check_is_fitted(self)
        return self._codebook().categories

    @property
    def probabilities_(self) -> list[Array]:
        check_is_fitted(self)
        return self._by_column(self._table.copy())

    def impute(self, X: Any) -> Any:
        """A copy of X with each hole's likeliest level, or expected value, given its row."""
        cells = self._read(X, reset=False)
        return cells.filled(
            self._fills(cells, self._scores_of(self._encode(cells), "responsibilities"))
        )

    def _fills(self, cells: Cells, responsibilities: Array) -> dict[int, tuple[Array, Array]]:
        book, fills = self._codebook(), {}
        for j, levels, table in zip(
            book.columns, book.categories, self._by_column(self._table), strict=True
        ):
            if (holes := cells.column(j).holes()).any():
                fills[int(j)] = holes, levels[(responsibilities[holes] @ table).argmax(axis=1)]
        return fills

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _encode(self, cells: Cells) -> Answers:
        book = self._codebook()

        def explain(place: int) -> str:
            levels = book.categories[place].tolist()
            shown = ", ".join(repr(level)[:30] for level in levels[:6]) + ", ..." * (
                len(levels) > 6
            )
            return (
                f"it is not among the column's categories ({shown}). List it in categories, or set "
                "handle_unknown='missing'."
            )

        return encode(cells, book, explain, lenient=self.handle_unknown == "missing")

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_choice("handle_unknown", self.handle_unknown, "error", "missing")

    def _given_start(self) -> dict[str, Array]:
        given, tables, book = super()._given_start(), self.probabilities_init, self._codebook()
        if tables is None:
            return given
        if not isinstance(tables, (list, tuple, np.ndarray)) or len(tables) != len(book.columns):
            raise ValueError(
                f"probabilities_init must list {len(book.columns)} arrays, one a discrete column."
            )
        parts = [
            settings.check_shares(
                f"probabilities_init[{j}]", table, (self.n_components, len(levels))
            )
            for j, (table, levels) in enumerate(zip(tables, book.categories, strict=True))
        ]
        return {**given, "probabilities": np.hstack([np.empty((self.n_components, 0)), *parts])}

    def _adopt_levels(self, columns: Array) -> Self:
        """For `from_parameters`: a column whose categories are not given has 0, 1, 2 and so on."""
        if isinstance(self.categories, list) and len(self.categories) == len(columns):
            self.categories = dict(zip(columns.tolist(), self.categories, strict=True))
        given, names = by_column(self, "categories", self.categories), feature_names(self)
        if len(self.probabilities_init) != len(columns):
            raise ValueError(
                f"probabilities must list an array for each of the {len(columns)} discrete columns."
            )
        levels = [
            check_levels(given.get(j, range(np.shape(table)[-1])), column_name(names, j))
            for j, table in zip(columns.tolist(), self.probabilities_init, strict=True)
        ]
        self._adopt(codebook_of(columns, levels))
        self.categories = self._categories_by_position()
        return self

    def _categories_by_position(self) -> list[Any]:
        book = self._codebook()
        levels = dict(zip(book.columns.tolist(), book.categories, strict=True))
        return [levels.get(j) for j in range(self.n_features_in_)]

    def _codebook_suits_settings(self) -> bool:
        fitted = self._categories_by_position()
        given = by_column(self, "categories", self.categories).items()
        return all(
            np.array_equal(check_levels(levels, f"column {j}"), fitted[j]) for j, levels in given
        )

    def _named(self, table: Array, means: Array, variances: Array) -> dict[str, Any]:
        return {"probabilities": self._by_column(table)}

    def _draw(self, seed: int, n_samples: int) -> tuple[Array, Array]:
        book = self._codebook()
        ranks, labels = kernels.class_sample(self._model(), seed, n_samples)
        continuous = np.setdiff1d(np.arange(self.n_features_in_), book.columns)
        return decode(book, ranks, self._draw_measurements(seed, n_samples), continuous), labels

    def _draw_measurements(self, seed: int, n_samples: int) -> Array:
        return np.empty((n_samples, 0))

    def _shared_settings(self, rows: Answers, weights: Array | None) -> dict[str, Any]:
        return {"categories": self._categories_by_position()}
