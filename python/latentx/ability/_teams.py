"""Reads games of teams: as pairs of players, as nested lists, or as a long table."""

from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from .._core.backend import kernels
from .._core.frames import is_frame, series_of
from .._core.ids import encode, factorise, id_array
from .._core.types import Array
from ._games import Times, numbers_by_row, read_home, read_pairs, read_scores, read_times, shown

_COLUMNS = ("game", "player", "team", "rank")
_SHARE = "from 0 to 1: the part of the game that the player played"


class Teams(NamedTuple):
    """Games that are runs of teams, which are runs of entries. The fields are the kernels'."""

    game_starts: Array
    team_starts: Array
    players: Array
    #: By team; the lowest won.
    ranks: Array
    shares: Array | None
    #: For the first team of each game.
    home: Array | None

    @property
    def n_games(self) -> int:
        return len(self.game_starts) - 1

    @property
    def scores(self) -> Array:
        """The first team's, against the second."""
        firsts = self.game_starts[:-1]
        return (1 + np.sign(self.ranks[firsts + 1] - self.ranks[firsts])) / 2

    def take(self, games: Array) -> Teams:
        game_starts, teams = _runs(self.game_starts, games)
        team_starts, entries = _runs(self.team_starts, teams)
        shares = None if self.shares is None else self.shares[entries]
        home = None if self.home is None else self.home[games]
        return Teams(
            game_starts, team_starts, self.players[entries], self.ranks[teams], shares, home
        )

    def spread(self, values: Array) -> Array:
        """Each game's value, for each of its entries."""
        return values.repeat(np.diff(self.team_starts[self.game_starts]))


def _starts(sizes: Array) -> Array:
    return np.concatenate([[0], sizes.cumsum()])


def _runs(starts: Array, chosen: Array) -> tuple[Array, Array]:
    sizes = starts[chosen + 1] - starts[chosen]
    ends = _starts(sizes)
    return ends, np.arange(ends[-1]) + np.repeat(starts[chosen] - ends[:-1], sizes)


def read_teams(
    games: Any, y: Any, times: Any, home: Any, shares: Any, needs_ranks: bool = True
) -> tuple[Array, Teams, Times | None]:
    """The distinct ids, the games, and the time of each."""
    if (columns := _long_columns(games)) is not None:
        if y is not None:
            raise ValueError("A long table has its results in the column 'rank', and takes no y.")
        if needs_ranks and "rank" not in columns:
            raise ValueError("A long table needs the column 'rank', in which the lowest won.")
        return _of_table(columns, times, home, shares)
    if isinstance(games, (list, tuple)) and any(_is_nested(game) for game in games):
        ids, teams = _of_lists(games, y, shares)
    else:
        ids, teams = _of_pairs(games, y, shares)
    n = teams.n_games
    return ids, teams._replace(home=read_home(home, n)), read_times(times, n)


def _is_nested(game: Any) -> bool:
    return isinstance(game, (list, tuple)) and (len(game) > 2 or list in map(type, game))


def _two_ranks(y: Any, n_games: int) -> Array:
    if np.ndim(y) == 2 and np.shape(y)[1:] == (2,):
        return _ranks(np.ravel(y), 2 * n_games, np.arange(n_games).repeat(2))
    scores = read_scores(y, n_games)
    if (partial := np.rint(2 * scores) != 2 * scores).any():
        raise ValueError(
            f"The outcome y is {scores[partial][0]} in row {partial.argmax()}, but TrueSkill takes "
            "only 1 for a win, 0 for a loss and 0.5 for a draw."
        )
    ranks = np.full(2 * n_games, 0.5)
    ranks[1::2] = scores
    return ranks


def _of_pairs(pairs: Any, y: Any, shares: Any) -> tuple[Array, Teams]:
    ids, players = read_pairs(pairs)
    if shares is not None:
        raise ValueError("shares is for teams, in nested lists or in a long table.")
    entries = np.arange(players.size + 1)
    return ids, Teams(
        entries[::2].copy(), entries, players.ravel(), _two_ranks(y, len(players)), None, None
    )


def _of_lists(games: Any, y: Any, shares: Any) -> tuple[Array, Teams]:
    if not set(map(type, games)) <= {list, tuple}:
        row = next(row for row, game in enumerate(games) if type(game) not in (list, tuple))
        raise ValueError(f"The game in row {row} is not a list of teams.")
    game_starts, team_starts, entries = kernels.unnest_teams(games)
    rows = np.arange(len(games)).repeat(np.diff(team_starts[game_starts]))
    ids, players = encode(entries, "games", rows)
    sizes, parts = np.diff(game_starts), None
    if shares is not None:
        *shape, values = kernels.unnest_teams([list(game) for game in shares])
        if not all(map(np.array_equal, shape, (game_starts, team_starts), strict=True)):
            raise ValueError("shares must be nested as the games are, with one for each player.")
        parts = numbers_by_row("shares", values.tolist(), len(players), 0, 1, _SHARE, rows)

    if y is None:
        ranks = np.arange(game_starts[-1], dtype=np.float64)
    elif hasattr(y, "__len__") and len(y) == len(games) and np.iterable(next(iter(y))):
        counts = np.fromiter(
            (len(r) if hasattr(r, "__len__") else 1 for r in y), np.int64, len(games)
        )
        if (wrong := counts != sizes).any():
            raise ValueError(
                f"y must have a rank for each team, but has not in row {wrong.argmax()}."
            )
        ranks = _ranks(
            list(chain.from_iterable(y)), int(counts.sum()), np.arange(len(games)).repeat(sizes)
        )
    elif (sizes > 2).any():
        raise ValueError(f"Row {sizes.argmax()} has over two teams, so y must be lists of ranks.")
    else:
        ranks = _two_ranks(y, len(games))
    teams = Teams(game_starts, team_starts, players, ranks, parts, None)
    _check(ids, teams, rows, np.arange(len(games)))
    return id_array(ids.tolist(), "games"), teams


def _ranks(values: Any, count: int, rows: Array | None = None) -> Array:
    return numbers_by_row("The rank", values, count, -1e300, 1e300, "a finite number", rows)


def _long_columns(games: Any) -> dict[str, Any] | None:
    if is_frame(games):
        named = dict(zip(games.columns, series_of(games), strict=True))
        if {"game", "player"} <= named.keys():
            return named
        if len(named) != 2:
            raise ValueError(
                f"A frame must have two columns of ids, or the columns {_COLUMNS}, but it has "
                f"{tuple(named)}."
            )
    return None


def _of_table(
    columns: dict[str, Any], times: Any, home: Any, shares: Any
) -> tuple[Array, Teams, Times | None]:
    ids, players = encode(id_array(columns["player"], "player"), "The column 'player'")
    if not (n := len(players)):
        raise ValueError("The table has no rows.")
    games = factorise(id_array(columns["game"], "game"), "The column 'game'")[1]
    names, sides = ids, players
    if "team" in columns:
        names, sides = factorise(id_array(columns["team"], "team"), "The column 'team'")
    ranks = _ranks(columns.get("rank", 0), n)

    def bounds(order: Any) -> tuple[Array, Array]:
        game, side = games[order], sides[order]
        is_new_game = np.append(True, game[1:] != game[:-1])
        firsts = np.flatnonzero(is_new_game | np.append(True, side[1:] != side[:-1]))
        return np.append(np.flatnonzero(is_new_game[firsts]), len(firsts)), np.append(firsts, n)

    rows = np.arange(n)
    order: Any = slice(None)
    game_starts, team_starts = bounds(order)
    is_grouped = len(game_starts) == games.max() + 2
    if (
        not is_grouped
        or kernels.first_repeat(game_starts, sides[team_starts[:-1]], len(names)) >= 0
    ):
        # Games, and the teams within them, go in the order in which they first appear.
        appearance = kernels.number_ids(games * np.int64(len(names)) + sides)[0]
        game_starts, team_starts = bounds(order := (rows := np.lexsort((appearance, games))))

    def one_each(name: str, values: Array, starts: Array, of: str) -> Array:
        own = values[order]
        if (differs := own != own[starts[:-1]].repeat(np.diff(starts))).any():
            raise ValueError(f"In row {rows[differs.argmax()]}, {name} is not that of its {of}.")
        return own[starts[:-1]]

    team_ranks, by_game = one_each("the rank", ranks, team_starts, "team"), team_starts[game_starts]
    parts = None if shares is None else numbers_by_row("shares", shares, n, 0, 1, _SHARE)[order]
    teams = Teams(game_starts, team_starts, players[order], team_ranks, parts, None)
    _check(ids, teams, rows, rows[by_game[:-1]])
    if (flags := read_home(home, n)) is not None:
        if (crowded := np.diff(game_starts).repeat(np.diff(by_game)) > 2)[flags[order] != 0].any():
            row = rows[(crowded & (flags[order] != 0)).argmax()]
            raise ValueError(f"Row {row} is at home, but only a game of two teams has a home side.")
        at_home = one_each("home", flags, team_starts, "team")
        gaps = at_home[game_starts[:-1]] - at_home[game_starts[:-1] + 1]
        teams = teams._replace(home=gaps.clip(-1, 1))
    when = read_times(times, n)
    return ids, teams, when and Times(one_each("the time", when.values, by_game, "game"))


def _check(ids: Array, teams: Teams, entry_rows: Array, game_rows: Array) -> None:
    if (lone := np.diff(teams.game_starts) < 2).any():
        raise ValueError(f"The game in row {game_rows[lone.argmax()]} has fewer than two teams.")
    is_empty = np.diff(teams.team_starts) == 0
    if teams.shares is not None and not is_empty.any():
        is_empty = np.add.reduceat(teams.shares, teams.team_starts[:-1]) < 1e-50
    if is_empty.any():
        row = game_rows[teams.game_starts.searchsorted(is_empty.argmax(), "right") - 1]
        raise ValueError(f"The game in row {row} has a team in which nobody played.")
    by_game = teams.team_starts[teams.game_starts]
    if (entry := kernels.first_repeat(by_game, teams.players, len(ids))) >= 0:
        raise ValueError(
            f"In row {entry_rows[entry]}, {shown(ids, teams.players[entry])} is in one game twice. "
            "A player can be on only one team of a game."
        )
