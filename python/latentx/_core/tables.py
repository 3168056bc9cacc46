"""Results as tables, which print well in a terminal and a notebook and turn into frames."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib import import_module
from typing import Any

import numpy as np

from .types import Array

#: A longer table shows only its two ends.
_MOST_ROWS = 60


@dataclass(repr=False, eq=False)
class Table:
    """Named columns of one length. `table[name]` is one, and `table.to_frame()` has all."""

    title: str
    columns: dict[str, Array]
    #: Sentences that go under the table.
    notes: Sequence[str] = ()
    #: Smaller tables that go with it, by name.
    parts: Mapping[str, "Table"] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Array:
        return self.columns[name]

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())))

    def to_frame(self) -> Any:
        """As a pandas frame. `polars.DataFrame(table.columns)` makes the other kind."""
        return import_module("pandas").DataFrame(self.columns)

    def __repr__(self) -> str:
        aligned = []
        for is_text, cells in self._cells():
            width = max(map(len, cells))
            aligned.append([cell.ljust(width) if is_text else cell.rjust(width) for cell in cells])
        lines = ("  ".join(row).rstrip() for row in zip(*aligned, strict=True))
        blocks = ["\n".join([self.title, *lines]), *map(repr, self.parts.values())]
        return "\n\n".join(filter(None, [*blocks, "\n".join(self.notes)]))

    def _repr_html_(self) -> str:
        header, *rows = zip(*(map(escape, cells) for _, cells in self._cells()), strict=True)
        return "".join(
            [
                f"<table><caption>{escape(self.title)}</caption>",
                f"<thead><tr><th>{'</th><th>'.join(header)}</th></tr></thead>",
                *(f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows),
                "</table>",
                *(part._repr_html_() for part in self.parts.values()),
                *(f"<p>{escape(note)}</p>" for note in self.notes),
            ]
        )

    def _cells(self) -> Iterator[tuple[bool, list[str]]]:
        """For each column: whether it is text, and its name and cells."""
        half, is_long = _MOST_ROWS // 2, len(self) > _MOST_ROWS
        for name, values in self.columns.items():
            shown = np.concatenate([values[:half], values[-half:]]) if is_long else values
            cells = list(map(_text, shown.tolist()))
            if is_long:
                cells.insert(half, "…")
            yield values.dtype.kind not in "biuf", [name, *cells]


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:z.3f}" if abs(value) < 1e7 else f"{value:.3e}"
    # A line break or an escape code in a user's label must not reach the terminal as such.
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in str(value))
