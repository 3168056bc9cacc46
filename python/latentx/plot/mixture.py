"""Pictures of mixtures and other densities."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from scipy.special import ndtr

from .._core import settings
from .._core.inputs import column_indices
from .._core.types import Array
from ..linear._factor_base import FactorModel
from ..linear.ica import ICA
from ..mixture._class_base import LatentClasses
from ..mixture.class_regression import LatentClassRegression
from ..mixture.classifier import MixtureClassifier
from ..mixture.kernel_density import KernelDensity
from ..mixture.kmeans import KMeans
from . import _canvas, _plane

#: The shares of the mass that the contours of a density enclose, from the outside in.
_MASSES = np.array([0.99, 0.9, 0.7, 0.5, 0.25])


def ellipses(
    model: Any,
    X: Any = None,
    *,
    columns: Any = None,
    deviations: float = 2.0,
    min_weight: float = 0.005,
    ax: Axes | None = None,
) -> Axes:
    """Draw each Gaussian component as an ellipse, in two of the columns.

    Parameters
    ----------
    model : fitted estimator
        Any mixture with Gaussian components, a `MixtureClassifier` of such mixtures, a
        `GaussianAnomalyDetector` or a `CliqueCovariance`.
    X : table or None, default=None
        Rows to draw, each in the colour of its likeliest component or class.
    columns : two names or positions, or None, default=None
        None is the first two that are continuous.
    deviations : float, default=2.0
        The Mahalanobis radius. An ellipse of radius 2 holds 86% of its component.
    min_weight : float, default=0.005
        Lighter components, such as those that a Bayesian mixture has switched off, are left out.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    wanted = "a model with Gaussian components"
    _canvas.check_model(model, (*_plane.OF_GAUSSIANS, MixtureClassifier), wanted)
    settings.check_positive("deviations", deviations)
    settings.check_between("min_weight", min_weight, 0, 1)
    if getattr(model, "powers_", None) is not None:
        raise ValueError("With gaussianize, the contours are not ellipses. Use plot.density.")
    by_class = isinstance(model, MixtureClassifier)
    mixtures = model.mixtures_ if by_class else [model]
    _canvas.check_model(mixtures[0], _plane.OF_GAUSSIANS, wanted)
    if by_class and columns is not None:
        columns = column_indices(model, columns, "columns")
    places = _plane.chosen_columns(mixtures[0], columns)
    parts = [_plane.gaussians(mixture, places) for mixture in mixtures]
    weights, means, covariances = map(np.concatenate, zip(*parts, strict=True))
    owners, names = np.arange(len(weights)), _canvas.shares(weights)
    if by_class:
        owners = np.repeat(range(len(parts)), [len(part.weights) for part in parts])
        names = list(model.classes_)
    kept = np.flatnonzero(weights >= min(min_weight, weights.max()))
    palette = np.tile([0.6, 0.6, 0.6, 1], (len(names), 1))
    shown = np.unique(owners[kept])
    palette[shown] = _canvas.colours(len(shown))
    points = None if X is None else _plane.points_of(model, X, places)

    ax = _canvas.axes(ax)
    if points is not None:
        is_clustered = hasattr(model, "predict_proba")
        tints = palette[model.predict_proba(X).argmax(axis=1)] if is_clustered else "0.6"
        _plane.scatter(ax, points, c=tints, alpha=0.6)
    handles = {}
    for k in kept:
        variances, directions = np.linalg.eigh(covariances[k])
        minor, major = 2 * deviations * np.sqrt(variances.clip(0))
        angle = np.degrees(np.arctan2(*directions[::-1, 1]))
        colour = palette[owners[k]]
        style = {"edgecolor": colour, "facecolor": (*colour[:3], 0.12), "linewidth": 1.6}
        handles[owners[k]] = ax.add_patch(Ellipse(means[k], major, minor, angle=angle, **style))
    ax.plot(*means[kept].T, "+", color="black")
    _plane.name_axes(ax, model, places)
    title = "class" if by_class else "component"
    _canvas.legend(ax, list(handles.values()), (names[k] for k in handles), title)
    return ax


def density(model: Any, X: Any = None, *, columns: Any = None, ax: Axes | None = None) -> Axes:
    """Draw the density of two columns as contours, or of one as a curve.

    The contours enclose about 25, 50, 70, 90 and 99% of the mass. The other columns are integrated
    out, which needs a model that takes missing values.

    Parameters
    ----------
    model : fitted estimator
        A mixture with continuous columns, `KernelDensity`, `FactorAnalysis`, `PPCA`, `ICA`,
        `GaussianAnomalyDetector` or `CliqueCovariance`.
    X : table or None, default=None
        Rows to draw, as dots or as a histogram.
    columns : one or two names or positions, or None, default=None
        None is the first two that are continuous, or the only one.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    kinds = (*_plane.OF_GAUSSIANS, KernelDensity, FactorModel, ICA)
    _canvas.check_model(model, kinds, "a density of continuous columns")
    places = _plane.chosen_columns(model, columns, fewest=1)
    log_density = _plane.scorer(model, "score_samples", places)
    points = None if X is None else _plane.points_of(model, X, places)
    heights = log_density(draws := _plane.draws_of(model, places))
    # The density exceeds its (1 − m) quantile, among the model's own draws, on a share m of them.
    # A level goes just under that, so that a flat top is inside it.
    levels = np.quantile(heights, 1 - _MASSES, method="higher").astype(np.float64).round(5) - 1e-4
    levels, distinct = np.unique(levels, return_index=True)
    grid = _plane.grid_of(_plane.bounds_of(draws[heights > levels[0]], points), draws)

    ax = _canvas.axes(ax)
    _plane.name_axes(ax, model, places)
    if len(places) == 1:
        if points is not None and len(seen := points[np.isfinite(points)]):
            ax.hist(seen, min(round(2 * len(seen) ** 0.4), 100), density=True, color="0.82")
        ax.plot(grid[0], np.exp(log_density(grid[0][:, None])))
        ax.set(ylabel="density", ylim=(0, None))
        return ax

    logs = np.nan_to_num(_plane.on_grid(log_density, *grid), neginf=levels[0] - 1)
    tints = colormaps["viridis_r"](np.linspace(0.2, 1, len(levels)))
    if points is not None:
        _plane.scatter(ax, points, color="0.6")
    ax.contour(*grid, logs, levels, colors=tints, linestyles="solid", linewidths=1.3)
    keys = [Line2D([], [], color=tint) for tint in tints]
    _canvas.legend(ax, keys[::-1], [f"{m:.0%}" for m in _MASSES[distinct][::-1]], "mass inside")
    return ax


def profiles(model: Any, *, columns: Any = None, ax: Axes | None = None) -> Axes:
    """Draw what sets the classes apart: a line for each class, and a row for each column or level.

    Discrete columns show the probability of each level, or of the second of two. Beside them, a
    continuous column shows the probability of exceeding its overall mean. If all are continuous,
    the rows are the classes' means in overall deviations; or, for `KMeans`, the centres.

    Parameters
    ----------
    model : fitted estimator
        Any mixture, `LatentClassRegression` or `KMeans`.
    columns : names or positions, or None, default=None
        The columns to show, in order. None is all.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    kinds = (LatentClasses, LatentClassRegression, KMeans, *_plane.MIXTURES)
    _canvas.check_model(model, kinds, "a mixture or k-means")
    names = _canvas.column_names(model)
    modelled = np.arange(len(names))
    if isinstance(model, LatentClassRegression):
        modelled = np.setdiff1d(modelled, model._columns)
    places = modelled if columns is None else column_indices(model, columns, "columns")
    if len(covariates := np.setdiff1d(places, modelled)):
        raise ValueError(f"columns has {names[covariates[0]]!r}, which is a covariate.")
    unit, blocks = _profiles(model, [names[j] for j in modelled], modelled.searchsorted(places))
    values = np.hstack([block for _, block in blocks])
    rows = np.arange(values.shape[1], dtype=float)
    # Where a column has several rows, a line joins only those.
    breaks = np.cumsum([len(labels) for labels, _ in blocks])[
        : -1 if len(rows) > len(blocks) else 0
    ]

    ax = _canvas.axes(ax, 7, _canvas.height_for(len(rows)))
    lines = []
    for profile, colour in zip(values, _canvas.colours(len(values)), strict=True):
        path = np.insert([profile, rows], breaks, np.nan, axis=1)
        size = 5 if len(rows) <= 100 else 0
        lines += ax.plot(*path, "o-", color=colour, linewidth=1.2, markersize=size)
    ax.hlines(breaks - 0.5, 0, 1, "0.85", linewidth=0.7, transform=ax.get_yaxis_transform())
    _canvas.name_rows(ax, [label for labels, _ in blocks for label in labels])
    ax.set_xlabel(unit)
    if unit == "probability":
        ax.set_xlim(-0.03, 1.03)
    labels = range(len(lines)) if isinstance(model, KMeans) else _canvas.shares(model.weights_)
    _canvas.legend(ax, lines, labels, "class")
    return ax


def _profiles(
    model: Any, names: list[Any], places: Array
) -> tuple[str, list[tuple[list[Any], Array]]]:
    """What is measured; and for each column, the labels of its rows and their values by class."""
    if isinstance(model, KMeans):
        return "centre", [([names[j]], model.cluster_centers_[:, [j]]) for j in places]
    has_levels = hasattr(model, "probabilities_")
    if not has_levels and (
        isinstance(model, (LatentClasses, LatentClassRegression))
        or not len(_plane.continuous_columns(model))
    ):
        return "probability", [([names[j]], model.means_[:, [j]]) for j in places]

    discrete = getattr(model, "discrete_columns_", np.arange(len(names) * has_levels))
    tables = {}
    if has_levels:
        by_column = zip(model.categories_, model.probabilities_, strict=True)
        tables = dict(zip(discrete, by_column, strict=True))
    are_chances, blocks = any(j in tables for j in places), []
    for j in places:
        if j in tables:
            levels, chances = tables[j]
            shown = slice(int(len(levels) == 2), None)
            labels = [f"{names[j]} = {_level(level)}" for level in levels[shown]]
            blocks.append((labels, chances[:, shown]))
            continue
        weights, means, variances = _plane.gaussians(model, np.array([j]))
        gaps, variances = means - (overall := weights @ means[:, 0]), variances[:, 0]
        if are_chances:
            blocks.append(([f"{names[j]} > {overall:.4g}"], ndtr(gaps / np.sqrt(variances))))
        else:
            blocks.append(([names[j]], gaps / np.sqrt(weights @ (variances + gaps**2))))
    return "probability" if are_chances else "mean, in deviations from the overall mean", blocks


def _level(level: Any) -> Any:
    """A column of whole numbers that has holes is stored as floats."""
    return int(level) if isinstance(level, (float, np.floating)) and level % 1 == 0 else level
