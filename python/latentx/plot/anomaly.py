"""Pictures of what an anomaly detector flags, and why."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from .._core import settings
from .._core.tables import Table
from ..anomaly.detector import GaussianAnomalyDetector
from . import _canvas, _plane

_ALARM = "tab:red"


def anomaly_contours(
    model: Any, X: Any = None, *, columns: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the threshold among contours of the log density, in two of the columns.

    With more columns, the line is the threshold for a row of which only these two are known. Rows
    are flagged by all their columns, so one may then be flagged inside the line.

    Parameters
    ----------
    model : fitted GaussianAnomalyDetector
        Its `threshold_` is drawn in red.
    X : table or None, default=None
        Rows to draw. Those that `predict` flags are crosses.
    columns : two names or positions, or None, default=None
        None is the first two.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, GaussianAnomalyDetector, "a GaussianAnomalyDetector")
    places = _plane.chosen_columns(model, columns)
    margin = _plane.scorer(model, "decision_function", places)
    points = None if X is None else _plane.points_of(model, X, places)
    bounds = _plane.bounds_of(draws := _plane.draws_of(model, places), points)
    # A lenient threshold lies beyond the mass, so the view grows until its rim is all flagged.
    for _ in range(8):
        margins = _plane.on_grid(margin, *(grid := _plane.grid_of(bounds, draws)))
        if max(margins[[0, -1]].max(), margins[:, [0, -1]].max()) < 0:
            break
        bounds = _plane.widened(bounds, 0.15)

    ax, keys = _canvas.axes(ax, 6.8, 4.8), {}
    if points is not None:
        flagged = model.predict(X) < 0
        keys["normal"] = _plane.scatter(ax, points[~flagged], color="tab:blue", alpha=0.7)
        cross = {"marker": "x", "s": 26, "linewidths": 1.2, "zorder": 3}
        keys["flagged"] = _plane.scatter(ax, points[flagged], color="black", **cross)
    # For one Gaussian, these are rings at evenly spaced distances.
    peak = margins.max()
    levels = peak - (peak if peak > 0 else 1) * np.square([3, 2.5, 2, 1.5, 0.5])
    ax.contour(*grid, margins, levels, colors="0.75", linestyles="solid", linewidths=0.7)
    ax.contour(*grid, margins, [0], colors=_ALARM, linewidths=1.6)
    keys["threshold"] = Line2D([], [], color=_ALARM)
    _plane.name_axes(ax, model, places)
    _canvas.legend(ax, list(keys.values()), keys)
    return ax


def explanation(
    model: Any, X: Any = None, *, row: int | None = None, n: int = 15, ax: Axes | None = None
) -> Axes:
    """Draw how much each feature counts against one row, with its value and the expected one.

    Parameters
    ----------
    model : fitted GaussianAnomalyDetector, or the table from its `explain`
        The bars are the table's "contribution".
    X : table or None, default=None
        The rows, if `model` is a detector.
    row : int or None, default=None
        The position of the row to explain. None is the one whose contributions add up to most.
    n : int, default=15
        The most features to draw.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    settings.check_count("n", n, 1)
    table = model
    if not (isinstance(model, Table) and "contribution" in model):
        _canvas.check_model(model, GaussianAnomalyDetector, "a detector, or its explain(X)")
        if X is None:
            raise ValueError("Give X, the rows to explain.")
        table = model.explain(X)
    totals = np.bincount(table["row"], table["contribution"])
    row = int(totals.argmax()) if row is None else row
    settings.check_count("row", row, 0)
    settings.check_between("row", row, 0, len(totals) - 1)
    lines = np.flatnonzero(table["row"] == row)[:n]
    values, expected, parts = (table[name][lines] for name in ("value", "expected", "contribution"))

    ax = _canvas.axes(ax, 7, _canvas.height_for(1.3 * len(lines)))
    ax.barh(range(len(lines)), parts, color=np.where(parts > 0, _ALARM, "tab:blue"))
    for place, (value, usual, part) in enumerate(zip(values, expected, parts, strict=True)):
        seen = "missing" if np.isnan(value) else f"{value:.4g}"
        # The note goes inside a long bar, so that it never leaves the axes.
        is_inside = part > 0.55 * parts.max() > 0
        ax.annotate(
            f"{seen}, expected {usual:.4g}",
            (max(part, 0), place),
            (-4 if is_inside else 4, 0),
            textcoords="offset points",
            ha="right" if is_inside else "left",
            va="center",
            color="white" if is_inside else None,
            fontsize="small",
        )
    ax.axvline(0, color="0.3", linewidth=0.8)
    _canvas.name_rows(ax, table["feature"][lines])
    ax.set(xlabel="contribution to the fall in log density", title=f"Row {row}")
    return ax
