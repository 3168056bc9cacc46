"""What every picture shares: the check of the model, the axes, colours, and labels as text."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from sklearn.utils.validation import check_is_fitted

# So that a program with figures of its own never starts a window system.
lazy from matplotlib import pyplot

from .._core.inputs import column_labels
from .._core.tables import printable
from .._core.types import Array

#: With these, the output of `plain` is drawn as it was given, whatever the user's settings.
AS_TEXT: dict[str, Any] = {"parse_math": True, "usetex": False}
#: A legend with more entries would crowd out the picture.
MOST_IN_LEGEND = 32


def check_model(model: Any, kinds: Any, wanted: str) -> None:
    if not isinstance(model, kinds):
        raise wrong_model(model, wanted)
    check_is_fitted(model)


def wrong_model(model: Any, wanted: str) -> ValueError:
    is_pipeline = hasattr(model, "named_steps")
    cure = " Pass its last step, pipeline[-1]." if is_pipeline else ""
    kind = type(model)
    given = f"{kind.__module__.partition('.')[0]}.{kind.__name__}".removeprefix("builtins.")
    return ValueError(f"This picture is of {wanted}, not of {given}.{cure}")


def axes(ax: Axes | None, width: float = 6.4, height: float = 4.4) -> Axes:
    """The caller's, or those of a new figure of that many inches."""
    if ax is None:
        return pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise ValueError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def height_for(n_rows: float) -> float:
    """In inches, for a picture with that many named rows."""
    return min(max(1.2 + 0.22 * n_rows, 2.6), 12)


def room(ax: Axes) -> Array:
    """The width and the height in points."""
    return np.asarray(ax.bbox.size) * 72 / ax.figure.dpi


def colours(n: int) -> Array:
    """n different ones: the style's own, if it has enough."""
    cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", [])
    if n <= len(cycle):
        return to_rgba_array(cycle)[:n]
    if n <= 20:
        return matplotlib.colormaps["tab20"](np.r_[0:20:2, 1:20:2][:n])
    return matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, n))


def plain(label: Any, longest: int = 40) -> str:
    """One short line. An escaped $ stays text even if the ticks or the legend are made anew."""
    text = printable(label)
    if len(text) > longest:
        text = f"{text[: longest - 1 - longest // 3]}…{text[-(longest // 3) :]}"
    return text.replace("$", r"\$")


def column_names(model: Any) -> list[Any]:
    labels = column_labels(model)
    return [f"x{j}" for j in range(model.n_features_in_)] if labels is None else list(labels)


def name_rows(ax: Axes, names: Sequence[Any] | Array) -> None:
    """Rows 0, 1, 2 and so on, from the top. If not all the names fit, every k-th is shown."""
    ax.set_ylim(len(names) - 0.5, -0.5)
    name_ticks(ax, names, room(ax)[1] / max(len(names), 1))


def name_ticks(ax: Axes, names: Sequence[Any] | Array, points_each: float) -> None:
    step = math.ceil(6.5 / points_each)
    labels = [plain(name) for name in names[::step]]
    # A letter is about 0.6 of its size wide, and the names should take under a third of the width.
    narrow = max(room(ax)[0] / (1.8 * max(1, *map(len, labels))), 7)
    size = min(0.9 * step * points_each, narrow, matplotlib.rcParams["font.size"])
    ax.set_yticks(range(0, len(names), step), labels, **AS_TEXT)
    ax.tick_params(axis="y", labelsize=size)


def shorten_dates(ax: Axes) -> None:
    """On an x axis of dates, say the year and the month once, so that ticks do not collide."""
    if isinstance(locator := ax.xaxis.get_major_locator(), AutoDateLocator):
        concise: Any = ConciseDateFormatter  # It has no annotations.
        ax.xaxis.set_major_formatter(concise(locator))


def legend(
    ax: Axes, handles: Sequence[Any], labels: Iterable[Any], title: str | None = None
) -> None:
    """Beside the axes, where it hides nothing."""
    if not 0 < len(handles) <= MOST_IN_LEGEND:
        return
    # matplotlib drops a label that begins with an underscore, so the texts are set afterwards.
    box = ax.legend(
        handles,
        ["."] * len(handles),
        title=title,
        loc="upper left",
        bbox_to_anchor=(1, 1),
        ncols=math.ceil(len(handles) / 16),
        fontsize="small",
        frameon=False,
    )
    for handle, text, label in zip(handles, box.get_texts(), labels, strict=True):
        handle.set_label(plain(label))
        text.set(text=plain(label), **AS_TEXT)


def shares(weights: Array) -> list[str]:
    """Each component's number and weight."""
    return [
        f"{k} ({weight:.0%})" if weight >= 0.01 else f"{k} (<1%)"
        for k, weight in enumerate(weights)
    ]


def places_of(chosen: Any, known: Iterable[Any], name: str) -> Array:
    """The positions of one id, or of several, among the model's."""
    places = {label: place for place, label in enumerate(known)}
    is_one = isinstance(chosen, (str, bytes)) or not np.iterable(chosen)
    wanted = (
        [chosen] if is_one or (isinstance(chosen, tuple) and chosen in places) else list(chosen)
    )
    if not wanted:
        raise ValueError(f"{name} is empty. Give at least one, or None.")
    for label in wanted:
        if label not in places:
            raise ValueError(f"{name} has {label!r}, which the model has not.")
    return np.array([places[label] for label in wanted])
