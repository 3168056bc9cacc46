"""Pictures of test items, and of players' ratings."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from scipy.special import ndtri

from .._core import settings
from .._core.tables import Table
from ..ability._contest import Contest
from ..ability._timeline import Timeline
from ..ability.rasch import Rasch
from . import _canvas


def item_curves(model: Any, items: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw how the answers to items depend on ability.

    Items with two answers show the probability of the higher. With more answers, one item shows
    the probability of each, and several show their expected answers.

    Parameters
    ----------
    model : fitted Rasch
        With `answers="unordered"` and more than two, only one item can be drawn at a time.
    items : id, list of ids or None, default=None
        Among `items_`. None is all.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, Rasch, "a Rasch model")
    chosen = _canvas.places_of(model.items_ if items is None else items, model.items_, "items")
    levels, names = model.levels_, model.items_[chosen]
    if len(levels) > 2 and len(chosen) > 1 and model.answers == "unordered":
        raise ValueError("Unordered answers have no mean. Give one item, as items=...")
    # An item that hardly discriminates can have a threshold far beyond any person.
    reach = max(3 * model.ability_std_, 3)
    steps = model.thresholds_[chosen] - model.ability_mean_
    steps = steps[np.isfinite(steps)].clip(-2 * reach, 2 * reach)
    ends = np.r_[-reach, reach, steps - 2, steps + 2] + model.ability_mean_
    abilities = np.linspace(ends.min(), ends.max(), 201)
    chances = model.answer_probabilities(abilities)[:, chosen]

    ax, kind, label = _canvas.axes(ax, 7.2), "item", "probability"
    if len(levels) == 2:
        curves, label = chances[:, :, 1], f"probability of answer {levels[1]:g}"
    elif len(chosen) == 1:
        ax.set_title(_canvas.plain(f"Item {names[0]}"), **_canvas.AS_TEXT)
        given = np.isfinite(model.offsets_[chosen[0]])
        curves, names, kind = chances[:, 0, given], [f"{a:g}" for a in levels[given]], "answer"
    else:
        curves, label = chances @ levels, "expected answer"
    lines = []
    for curve, colour in zip(curves.T, _canvas.colours(len(names)), strict=True):
        lines += ax.plot(abilities, curve, color=colour, linewidth=1.5 if len(names) < 30 else 0.7)
    ax.set(xlabel="ability", ylabel=label, xmargin=0)
    _canvas.legend(ax, lines, names, kind)
    return ax


def person_item_map(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the persons' abilities as a histogram, above the items' difficulties on the same scale.

    The hardest item comes first. With more than two answers, ticks mark each item's thresholds.

    Parameters
    ----------
    model : fitted Rasch
        One that holds its persons, as those of `from_parameters` and `items_only` do not.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, Rasch, "a Rasch model")
    if not hasattr(model, "abilities_"):
        raise ValueError("This Rasch model holds no persons. Fit it, or use plot.item_curves.")
    order = np.argsort(-model.difficulties_, kind="stable")
    rows, (person, item) = np.arange(len(order)), _canvas.colours(2)
    counts, edges = np.histogram(model.abilities_, 30, weights=model._training()[1])
    # The histogram stands on the line above row 0, and is this many rows high.
    floor, height = -0.5 - max(0.3, len(rows) / 60), max(0.35 * len(rows), 4)

    ax = _canvas.axes(ax, 7.2, _canvas.height_for(len(rows) + height))
    tops = -height * counts / counts.max()
    keys: dict[str, Any] = {
        "persons": ax.bar(edges[:-1], tops, np.diff(edges), floor, align="edge", color=person)
    }
    ax.axhline(floor, color="0.3", linewidth=0.8)
    size = 6 if len(rows) <= 60 else 2
    (keys["items"],) = ax.plot(model.difficulties_[order], rows, "o", color=item, markersize=size)
    if len(model.levels_) > 2:
        steps = model.thresholds_[order]
        ax.hlines(rows, np.fmin.reduce(steps, 1), np.fmax.reduce(steps, 1), "0.8", zorder=1)
        (keys["thresholds"],) = ax.plot(steps.ravel(), rows.repeat(steps.shape[1]), "|", c="0.2")
    bottom, top = len(rows) - 1 - floor, floor - 1.08 * height
    ax.set(xlabel="ability and difficulty", ylim=(bottom, top), axisbelow=True)
    ax.grid(color="0.93")
    _canvas.name_ticks(ax, model.items_[order], _canvas.room(ax)[1] / (bottom - top))
    _canvas.legend(ax, list(keys.values()), keys)
    return ax


def leaderboard(
    model: Any, n: int = 20, *, confidence: float = 0.95, ax: Axes | None = None
) -> Axes:
    """Draw the best players' ratings, with normal intervals.

    Parameters
    ----------
    model : fitted model of contests, or the table from its `leaderboard`
        Pass the table to use `caution` or `min_games`.
    n : int, default=20
        The most players to draw.
    confidence : float, default=0.95
        The probability that an interval stands for.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    settings.check_count("n", n, 1)
    deviations = _deviations(confidence)
    if not (isinstance(model, Table) and "player" in model):
        _canvas.check_model(model, Contest, "a model of contests, or its leaderboard()")
        model = model.leaderboard(n)
    if not len(model):
        raise ValueError("The leaderboard has no players. Lower min_games.")
    players, ratings, errors = (model[name][:n] for name in ("player", "rating", "std"))
    groups = model.get("group", np.zeros(len(model), int))[:n]

    ax, bars = _canvas.axes(ax, 6.4, _canvas.height_for(len(players))), []
    for group, colour in zip(found := np.unique(groups), _canvas.colours(len(found)), strict=True):
        rows = np.flatnonzero(groups == group)
        style = {"color": colour, "markersize": 5 if len(players) <= 100 else 2, "elinewidth": 1.2}
        bars.append(ax.errorbar(ratings[rows], rows, None, deviations * errors[rows], "o", **style))
    if len(bars) > 1:
        _canvas.legend(ax, bars, found, "unlinked\ngroups")
    _canvas.name_rows(ax, players)
    ax.set(xlabel=f"rating, with its {100 * confidence:g}% interval", axisbelow=True)
    ax.grid(color="0.93")
    return ax


def skills(
    model: Any, players: Any = None, *, confidence: float = 0.68, ax: Axes | None = None
) -> Axes:
    """Draw players' ratings over time, each in a band of its uncertainty.

    Parameters
    ----------
    model : fitted estimator
        `Elo`, `Glicko`, `Glicko2`, `TrueSkill` or `TrueSkillThroughTime`.
    players : id, list of ids or None, default=None
        None is the best five.
    confidence : float, default=0.68
        The probability that a band stands for. The default is one deviation each way.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, Timeline, "ratings that change with time")
    deviations = _deviations(confidence)
    players = model.leaderboard(5)["player"] if players is None else players
    names = model.players_[_canvas.places_of(players, model.players_, "players")]
    histories = [model.history(player) for player in names]
    if not any(map(len, histories)):
        raise ValueError("None of these players has played a game yet.")

    ax, lines = _canvas.axes(ax, 8.5), []
    for history, colour in zip(histories, _canvas.colours(len(names)), strict=True):
        times, ratings, reach = history["time"], history["rating"], deviations * history["std"]
        lines += ax.plot(times, ratings, color=colour, marker="." if len(times) < 20 else "")
        ax.fill_between(times, ratings - reach, ratings + reach, color=colour, alpha=0.15, lw=0)
    _canvas.shorten_dates(ax)
    ax.set(xlabel="time", ylabel=f"rating, with its {100 * confidence:g}% interval")
    _canvas.legend(ax, lines, names)
    return ax


def _deviations(confidence: float) -> float:
    settings.check_between("confidence", confidence, 0, 0.999999)
    return float(ndtri((1 + confidence) / 2))
