"""Reads games of two players, and what goes with each game."""

from datetime import UTC, datetime
from typing import Any, NamedTuple

import numpy as np

from .._core.cells import is_missing, is_number
from .._core.ids import encode, factorise, id_array, id_pairs, joined
from .._core.types import Array


def read_pairs(pairs: Any) -> tuple[Array, Array]:
    """The distinct ids, and the places (n, 2) of each game's players among them."""
    columns = id_pairs(pairs, "pairs", "the first side and the second")
    if type(pairs) is np.ndarray and pairs.flags.c_contiguous:
        rows: Any = np.broadcast_to(np.arange(len(pairs))[:, None], pairs.shape).flat
        ids, players = encode(id_array(pairs.ravel(), "pairs"), "pairs", rows)
        players = players.reshape(-1, 2)
    else:
        (first, left), (second, right) = (factorise(column, "pairs") for column in columns)
        ids, places = encode(joined(first, second), "pairs")
        players = np.stack([places.take(left), places[len(first) :].take(right)], axis=1)
    if (alone := players[:, 0] == players[:, 1]).any():
        row = alone.argmax()
        raise ValueError(
            f"In row {row} of pairs, {shown(ids, players[row, 0])} plays against themselves. "
            "Drop that game."
        )
    return ids, players


def shown(ids: Array, place: Any) -> str:
    return repr(ids[place : place + 1].tolist()[0])[:60]


def numbers_by_row(
    name: str,
    values: Any,
    n_rows: int,
    low: float,
    high: float,
    meaning: str,
    rows: Array | None = None,
    allow_nan: bool = False,
) -> Array:
    """A float64 vector. A single number stands for all. A message names the value's place in
    `rows`.
    """
    cells = np.asarray(values.astype(float).filled(np.nan) if np.ma.is_masked(values) else values)
    cells = np.broadcast_to(cells, n_rows) if cells.ndim == 0 else cells
    cells = cells[:, 0] if cells.shape[1:] == (1,) else cells
    if cells.shape != (n_rows,):
        raise ValueError(
            f"{name} must have a value for each of the {n_rows} rows, not {cells.shape}."
        )
    if cells.dtype.kind in "biuf":
        numbers = np.ascontiguousarray(cells, np.float64)
    else:
        numbers = np.array(
            [np.nan if is_missing(v) else v if is_number(v) else np.inf for v in cells.tolist()],
            np.float64,
        )
    if not (numbers.min() >= low and numbers.max() <= high):
        is_bad = (numbers < low) | (numbers > high) | (np.isnan(numbers) & (not allow_nan))
        if not is_bad[at := is_bad.argmax()]:
            return numbers
        row = at if rows is None else rows[at]
        raise ValueError(f"{name} is {shown(cells, at)} in row {row}, but must be {meaning}.")
    return numbers


def read_scores(y: Any, n_games: int) -> Array:
    if y is None:
        return np.ones(n_games)
    meaning = "from 0 to 1: 1 if the first side won, 0 if it lost, and 0.5 for a draw"
    return numbers_by_row("The outcome y", y, n_games, 0, 1, meaning)


def read_home(home: Any, n_games: int) -> Array | None:
    meaning = "1 if the first side is at home, -1 if the second is, and 0 on neutral ground"
    return None if home is None else numbers_by_row("home", home, n_games, -1, 1, meaning)


class Times(NamedTuple):
    #: Numbers, or dates in microseconds.
    values: Array

    @property
    def are_dates(self) -> bool:
        return self.values.dtype.kind == "M"

    @property
    def numbers(self) -> Array:
        """Dates count in days from 1970."""
        if self.are_dates:
            return self.values.view(np.int64) / 86_400e6
        return self.values.astype(np.float64, copy=False)

    def refuse_stamps(self, wanted: str) -> None:
        """For a model whose default is for times that count days or rounds."""
        if not self.are_dates and self.values.min() > 1e7:
            raise ValueError(
                f"times has numbers such as {self.values[0]}, which look like time stamps or "
                f"dates. Give them as dates, or set {wanted}."
            )

    def order(self) -> Array | None:
        """None if they are in order. Equal times keep their rows' order."""
        return (
            self.values.argsort(kind="stable")
            if (self.values[1:] < self.values[:-1]).any()
            else None
        )


def read_times(times: Any, n_rows: int) -> Times | None:
    if times is None:
        return None
    # pandas would make an object of each date that has a time zone.
    is_dates = getattr(getattr(times, "dtype", None), "kind", "") == "M"
    values = np.asarray(times, "M8[us]" if is_dates else None)
    values = np.broadcast_to(values, n_rows) if values.ndim == 0 else values
    if values.shape != (n_rows,):
        raise ValueError(f"times must have one for each of the {n_rows} rows, not {values.shape}.")
    if values.dtype.kind in "OSUT":
        values = _of_objects(values.tolist())
    elif values.dtype.kind == "m":
        values = values / np.timedelta64(1, "D")
    elif values.dtype.kind == "M":
        values = values.astype("M8[us]", copy=False)
    if (missing := ~np.isfinite(values) | np.ma.getmask(times)).any():
        raise ValueError(f"times has no finite value in row {missing.argmax()}.")
    return Times(values)


def _of_objects(cells: list[Any]) -> Array:
    cells = [None if is_missing(cell) else cell for cell in cells]
    if all(cell is None or is_number(cell) for cell in cells):
        return np.array(cells, np.float64)
    dates = np.empty(len(cells), "M8[us]")
    for row, cell in enumerate(cells):
        try:
            date = datetime.fromisoformat(cell) if isinstance(cell, str) else cell
            if getattr(date, "tzinfo", None):
                date = date.astimezone(UTC).replace(tzinfo=None)
            if is_number(date):
                raise TypeError
            dates[row] = date
        except TypeError, ValueError:
            raise ValueError(
                f"times is {cell!r} in row {row}. Give numbers, dates, or text such as "
                "'2024-06-30'."
            ) from None
    return dates


class Pairs(NamedTuple):
    """Games of two players. The fields are the kernels'."""

    players: Array
    scores: Array
    #: The first side's: 1 at home, −1 away. Times the home advantage, it is the kernels' advantage.
    home: Array | None

    @property
    def n_games(self) -> int:
        return len(self.scores)

    def take(self, games: Any) -> Pairs:
        return Pairs(
            self.players[games],
            self.scores[games],
            self.home if self.home is None else self.home[games],
        )

    def spread(self, values: Array) -> Array:
        """Each game's value, at even steps along the entries."""
        return values.copy()
