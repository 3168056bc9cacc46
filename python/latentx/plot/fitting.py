"""Pictures of how a fit went, and of the choice between fits."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core import settings
from .._core.estimator import Estimator
from .._core.tables import Table
from ..linear.fast_ica import FastICA
from ..mixture.kmeans import KMeans
from ..mixture.selection import Selection
from . import _canvas

_CRITERIA = {
    "bic": "BIC (lower is better)",
    "aic": "AIC (lower is better)",
    "icl": "ICL (lower is better)",
    "log_likelihood": "log-likelihood",
    "held-out": "held-out log-likelihood (higher is better)",
}


def convergence(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the objective after each iteration, or each sweep of a sampler.

    Parameters
    ----------
    model : fitted estimator
        Any that has `history_`, whose docstring says what its objective is.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, Estimator, "an iterative fit")
    history = np.asarray(getattr(model, "history_", ()), np.float64)
    if not len(history):
        raise ValueError(
            f"This {type(model).__name__} was not fitted by iterations, so it has no history_."
        )
    ax, n = _canvas.axes(ax, 6.4, 3.8), len(history)
    ax.plot(np.arange(1, n + 1), history, marker="o" if n <= 60 else "", markersize=4)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.ticklabel_format(axis="y", useOffset=False)
    ending = "converged" if model.converged_ else "not converged"
    ax.set(xlabel="iteration", ylabel="objective", title=f"{type(model).__name__}: {ending}")
    if isinstance(model, KMeans):
        ax.set_ylabel("inertia")
    elif isinstance(model, FastICA):
        ax.set(ylabel="turn", yscale="log" if history.min() > 0 else "linear")
    return ax


def selection(result: Any, *, criterion: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each candidate's score against its size, with a line for each covariance type.

    A ring marks the chosen candidate, and a cross each that has a collapsed component.

    Parameters
    ----------
    result : (best, table), or the table
        What `select_n_components` returned.
    criterion : {"bic", "aic", "icl", "log_likelihood", "held-out"} or None, default=None
        None is the one that made the choice.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    table = result.table if isinstance(result, Selection) else result
    if not isinstance(table, Table) or "chosen" not in table:
        raise _canvas.wrong_model(result, "the result of select_n_components")
    name = str(table.ranked_by) if criterion is None else criterion
    settings.check_choice("criterion", name, *(known for known in _CRITERIA if known in table))
    sizes, scores, collapsed = table["n_components"], table[name], table["collapsed"]
    types = table.get("covariance_type", np.full(len(table), "candidates"))

    ax, lines = _canvas.axes(ax, 6.8, 4), {}
    for kind in dict.fromkeys(types.tolist()):
        rows = np.flatnonzero(types == kind)
        rows = rows[np.argsort(sizes[rows])]
        sound = np.where(collapsed[rows], np.nan, scores[rows])
        (lines[kind],) = ax.plot(sizes[rows], sound, "o-", markersize=4)
    if collapsed.any():
        (lines["collapsed"],) = ax.plot(sizes[collapsed], scores[collapsed], "x", color="0.4")
    chosen = table["chosen"]
    ring: dict[str, Any] = {"color": "black", "markersize": 12, "fillstyle": "none"}
    (lines["chosen"],) = ax.plot(sizes[chosen], scores[chosen], "o", **ring)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="components", ylabel=_CRITERIA[name])
    _canvas.legend(ax, list(lines.values()), lines)
    return ax
