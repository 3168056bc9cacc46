"""Results as tables, which print well in a terminal and a notebook and turn into frames."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from html import escape
from typing import Any
from unicodedata import category, east_asian_width

import numpy as np
lazy import pandas as pd

from .types import Array

#: A longer table shows only its two ends.
_MOST_ROWS = 60


class Table(dict[str, Array]):
    """Named columns of one length. `table[name]` is one, and `len(table)` counts the rows.

    `pandas.DataFrame(table)` and `polars.DataFrame(table)` make frames of it.
    """

    def __init__(
        self,
        title: str,
        columns: Mapping[str, Array],
        notes: Sequence[str] = (),
        parts: Mapping[str, Table] | None = None,
        *,
        ranked_by: str | None = None,
        mixed_units: Collection[str] = (),
    ) -> None:
        super().__init__(columns)
        self.title = title
        #: Sentences that go under the table.
        self.notes = notes
        #: Smaller tables that go with it, by name.
        self.parts = dict(parts or {})
        #: The column by which a row was chosen, if one was.
        self.ranked_by = ranked_by
        #: Columns whose cells have units of their own, so that a small one is no rounding error.
        self._mixed_units = mixed_units

    @property
    def columns(self) -> dict[str, Array]:
        return dict(self.items())

    def __len__(self) -> int:
        return len(next(iter(self.values()), ()))

    def to_frame(self) -> Any:
        """As a pandas frame, with every row and every digit."""
        return pd.DataFrame(self.columns)

    def __repr__(self) -> str:
        aligned = []
        for is_text, cells in self._cells():
            most = max(widths := list(map(_width, cells)))
            padded = zip(cells, (" " * (most - width) for width in widths), strict=True)
            aligned.append([cell + gap if is_text else gap + cell for cell, gap in padded])
        lines = ("  ".join(row).rstrip() for row in zip(*aligned, strict=True))
        blocks = ["\n".join([printable(self.title), *lines]), *map(repr, self.parts.values())]
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.notes)]))

    def _repr_html_(self) -> str:
        columns = []
        for is_text, (name, *cells) in self._cells():
            style = f'style="text-align: {"left" if is_text else "right"}"'
            body = (f"<td {style}>{escape(cell)}</td>" for cell in cells)
            columns.append([f"<th {style}>{escape(name)}</th>", *body])
        header, *rows = (f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        return "".join(
            [
                # Without these classes, a notebook reads what lies between two $ as mathematics.
                '<div class="tex2jax_ignore mathjax_ignore">',
                f"<table><caption>{escape(printable(self.title))}</caption>",
                f"<thead>{header}</thead><tbody>{''.join(rows)}</tbody></table>",
                *(part._repr_html_() for part in self.parts.values()),
                *(f"<p>{escape(note)}</p>" for note in self.notes),
                "</div>",
            ]
        )

    def _cells(self) -> Iterator[tuple[bool, list[str]]]:
        """For each column: whether it is text, and its name and cells."""
        half, is_long = _MOST_ROWS // 2, len(self) > _MOST_ROWS
        for name, values in self.items():
            shown = np.concatenate([values[:half], values[-half:]]) if is_long else values
            if values.dtype.kind == "f":
                cells = _numbers(shown.astype(np.float64), name in self._mixed_units)
            elif values.dtype.kind == "M":
                cells = np.datetime_as_string(shown, "auto").tolist()
            else:
                cells = list(map(printable, shown))
            if is_long:
                cells.insert(half, "…")
            yield values.dtype.kind not in "biuf", [printable(name), *cells]


def printable(value: Any) -> str:
    """A line break or an escape code in a user's label must not reach the screen as such."""
    return "".join(
        c if c.isprintable() or category(c) == "Zs" else repr(c)[1:-1] for c in str(value)
    )


def _numbers(values: Array, mixed_units: bool) -> list[str]:
    """With three decimals; none if all are whole; and an exponent if those would not serve."""
    finite = np.abs(values[np.isfinite(values)])
    largest = finite.max(initial=0)
    are_whole = largest < 1e15 and not (finite % 1).any()

    def text(value: float) -> str:
        if math.isnan(value):
            return "NaN"
        if are_whole:
            return f"{value:z.0f}"
        is_tiny = 0 < (abs(value) if mixed_units else largest) < 0.01
        return f"{value:z.3e}" if is_tiny or abs(value) >= 1e7 else f"{value:z.3f}"

    return list(map(text, values.tolist()))


def _width(text: str) -> int:
    """In a terminal's cells: none for an accent, and two for an ideograph."""
    return sum(1 + (east_asian_width(c) in "WF") for c in text if category(c) not in ("Mn", "Me"))
