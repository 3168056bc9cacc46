"""Pictures of factors and sources."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from .._core import settings
from .._core.types import Array
from ..linear._factor_base import FactorModel
from ..linear._source_base import SourceModel
from ..linear._views import TwoViews
from ..linear.cca import CCA
from ..linear.factor_analysis import FactorAnalysis
from ..linear.parallel_analysis import ParallelAnalysis
from ..linear.plda import PLDA
from ..linear.ppca import PPCA
from ..linear.probabilistic_cca import ProbabilisticCCA
from ..mixture.factor_analyzers import MixtureOfFactorAnalyzers
from . import _canvas
from .images import directions_of


def loadings(
    model: Any, *, view: str = "x", component: int = 0, sort: bool = False, ax: Axes | None = None
) -> Axes:
    """Draw the loadings as a heat map of columns against factors, with the numbers if they fit.

    Those of `FactorAnalysis` are standardised, as in its `summary`. ICA shows its `mixing_`.

    Parameters
    ----------
    model : fitted estimator
        Any linear model, or `MixtureOfFactorAnalyzers`.
    view : {"x", "y"}, default="x"
        For a model of two views, the one to show.
    component : int, default=0
        For a mixture, the component to show.
    sort : bool, default=False
        Group the columns by their strongest factor, the strongest first.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    kinds = FactorModel, SourceModel, TwoViews, PLDA, MixtureOfFactorAnalyzers
    _canvas.check_model(model, kinds, "a linear model or a mixture of factor analysers")
    settings.check_choice("view", view, *("x", "y")[: 1 + isinstance(model, TwoViews)])
    settings.check_flag("sort", sort)
    names, is_standard = _canvas.column_names(model), isinstance(model, FactorAnalysis)
    stack: Any = model.loadings_.T if is_standard else directions_of(model)
    if view == "y":
        stack = model.y_loadings_.T
        names = model._y_names or [f"y{j}" for j in range(stack.shape[1])]
    stack = stack if stack.ndim == 3 else stack[None]
    matrix = stack[_canvas.places_of([component], range(len(stack)), "component")[0]].T
    if not matrix.size:
        raise ValueError("The model has no factors to draw.")
    if sort:
        order = np.lexsort((-np.abs(matrix).max(axis=1), np.abs(matrix).argmax(axis=1)))
        matrix, names = matrix[order], [names[j] for j in order]
    (d, k), limit = matrix.shape, max(np.abs(matrix).max(), is_standard) or 1

    ax = _canvas.axes(ax, min(3.4 + 0.55 * k, 12), _canvas.height_for(d))
    style: dict[str, Any] = {"cmap": "RdBu_r", "aspect": "auto", "interpolation": "nearest"}
    image = ax.imshow(matrix, vmin=-limit, vmax=limit, **style)
    ax.figure.colorbar(image, ax=ax, label="loading", aspect=max(12, min(d, 40)))
    _canvas.name_rows(ax, names)
    factors = range(0, k, 1 + k // 21)
    ax.set_xticks(factors, [f"F{a + 1}" if is_standard else str(a) for a in factors])
    ax.set_xlabel("source" if isinstance(model, SourceModel) else "factor")
    if (_canvas.room(ax) / [k, d] >= [32, 9]).all():
        for (j, a), value in np.ndenumerate(matrix):
            text = f"{value:z.2f}" if 0.1 <= limit < 100 else f"{value:.2g}"
            colour = "white" if abs(value) > 0.6 * limit else "black"
            ax.text(a, j, text, ha="center", va="center", fontsize=8, color=colour)
    return ax


def scree(result: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the strength of each factor, against that of noise where it is known.

    Parameters
    ----------
    result : result of `parallel_analysis`, or fitted estimator
        The first shows every eigenvalue and its threshold. `PPCA` shows the variance along its
        axes, `FactorAnalysis` that of its factors, `PLDA` its variance ratios, and `CCA` and
        `ProbabilisticCCA` their correlations.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    name, strengths, noise = _strengths(result)
    ax, ranks = _canvas.axes(ax, 6.4, 3.8), np.arange(1, strengths.shape[-1] + 1)
    lines = ax.plot(ranks, strengths.T, marker="o" if len(ranks) <= 60 else "", markersize=4)
    if noise is not None:
        lines += ax.plot(ranks, np.broadcast_to(noise, ranks.shape), "_--", color="0.4")
        _canvas.legend(ax, lines, ["data", "noise"])
    elif len(lines) > 1:
        _canvas.legend(ax, lines, _canvas.shares(result.weights_), "component")
    if isinstance(result, ParallelAnalysis):
        ax.set_title(f"Factors above the noise: {result.n_factors}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set(xlabel="factor", ylabel=name, ylim=(0, None))
    return ax


def _strengths(result: Any) -> tuple[str, Array, Any]:
    if isinstance(result, ParallelAnalysis):
        return "eigenvalue", result.eigenvalues, result.thresholds
    kinds = PPCA, FactorAnalysis, PLDA, CCA, ProbabilisticCCA
    _canvas.check_model(result, kinds, "parallel_analysis, PPCA, FactorAnalysis, PLDA or CCA")
    if isinstance(result, PPCA):
        return "variance", result.explained_variance_, result.noise_variance_
    if isinstance(result, FactorAnalysis):
        return "standardised variance", result.summary().parts["factors"]["variance"], None
    if isinstance(result, PLDA):
        return "variance between over within", result.variance_ratios_, None
    return "canonical correlation", result.correlations_, None


def sources(
    model: Any, X: Any, *, times: Any = None, which: Any = None, ax: Axes | None = None
) -> Axes:
    """Draw the sources of a recording, one under another, each scaled to its own peak.

    Parameters
    ----------
    model : fitted estimator
        `ICA`, `FastICA`, `FactorAnalysis` or `PPCA`.
    X : table
        The recording, with a row for each moment.
    times : array of shape (n_samples,) or None, default=None
        Numbers or dates. None numbers the rows.
    which : int, list of int or None, default=None
        The sources to draw. None is all.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, (SourceModel, FactorModel), "ICA or a factor model")
    signals = np.asarray(model.transform(X), np.float64)
    n, k = signals.shape
    chosen = _canvas.places_of(range(k) if which is None else which, range(k), "which")
    if times is not None and np.shape(times) != (n,):
        raise ValueError(f"times has shape {np.shape(times)}, but X has {n} rows.")
    signals = signals[:, chosen] - signals[:, chosen].mean(axis=0)
    peaks = np.abs(signals).max(axis=0)

    ax = _canvas.axes(ax, 9, _canvas.height_for(3 * len(chosen)))
    # Rows are counted downward, so a rise is a step back.
    traces = np.arange(len(chosen)) - 0.47 * signals / np.where(peaks > 0, peaks, 1)
    ax.plot(np.arange(n) if times is None else np.asarray(times), traces, linewidth=0.8)
    _canvas.name_rows(ax, chosen.tolist())
    _canvas.shorten_dates(ax)
    ax.set(xlabel="row" if times is None else "time", ylabel="source", xmargin=0)
    return ax
