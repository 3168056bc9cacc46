"""A model in one or two of its columns: its Gaussians, its rows, and its scores on a grid."""

from collections.abc import Callable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from sklearn.utils import get_tags

from .._core.cells import Cells
from .._core.inputs import column_indices
from .._core.types import Array
from ..anomaly._power import PowerTransform
from ..anomaly.detector import GaussianAnomalyDetector
from ..membership.clique_covariance import CliqueCovariance
from ..mixture import _covariances
from ..mixture._gaussian_base import GaussianComponents
from ..mixture.dirichlet_process import DirichletProcessMixture
from ..mixture.factor_analyzers import MixtureOfFactorAnalyzers
from ..mixture.gaussian import GaussianMixture
from ..mixture.mixed_type import MixedTypeMixture
from ._canvas import AS_TEXT, column_names, plain

MIXTURES = GaussianComponents, DirichletProcessMixture, MixtureOfFactorAnalyzers, MixedTypeMixture
#: The models that `gaussians` reads.
OF_GAUSSIANS = *MIXTURES, GaussianAnomalyDetector, CliqueCovariance
_N_DRAWS = 5000


class Gaussians(NamedTuple):
    weights: Array
    means: Array
    #: Of shape (n_components, n_columns, n_columns).
    covariances: Array


def continuous_columns(model: Any) -> Array:
    if getattr(model, "family_", None) == "bernoulli":
        return np.arange(0)
    return getattr(model, "continuous_columns_", np.arange(model.n_features_in_))


def chosen_columns(model: Any, columns: Any, fewest: int = 2) -> Array:
    """The positions of up to two continuous columns; by default, the first."""
    allowed = continuous_columns(model)
    if len(allowed) < fewest:
        raise ValueError(
            f"This picture needs {fewest} continuous column(s), but the model has {len(allowed)}."
        )
    if columns is None:
        return allowed[:2]
    places = column_indices(model, columns, "columns")
    if not fewest <= len(places) <= 2:
        wanted = "two" if fewest == 2 else "one or two"
        raise ValueError(f"columns must give {wanted} columns, not {len(places)}.")
    if len(discrete := np.setdiff1d(places, allowed)):
        raise ValueError(f"columns has {column_names(model)[discrete[0]]!r}, which is discrete.")
    return places


def gaussians(model: Any, columns: Array) -> Gaussians:
    """The marginal of each component."""
    if isinstance(model, CliqueCovariance):
        covariance = model.covariance_[np.ix_(columns, columns)]
        return Gaussians(np.ones(1), model.location_[None, columns], covariance[None])
    columns, eye = continuous_columns(model).searchsorted(columns), np.eye(len(columns))
    means = np.asarray(model.means_, np.float64)[:, columns]
    if isinstance(model, MixtureOfFactorAnalyzers):
        W = model.components_[:, :, columns]
        covariances = W.swapaxes(1, 2) @ W + model.noise_variance_[:, columns, None] * eye
    elif isinstance(model, MixedTypeMixture):
        covariances = model.variances_[:, columns, None] * eye
    else:
        kind = "full"
        if isinstance(model, GaussianComponents):
            kind = model._fitted_type()
        elif isinstance(model, GaussianAnomalyDetector):
            kind = model._density().covariance_type
        covariances = _covariances.of_columns(kind, model.covariances_, columns)
        if not _covariances.has_matrices(kind):
            covariances = _covariances.variances_of(kind, covariances, means.shape)[..., None] * eye
    covariances = np.broadcast_to(covariances, (len(means), *eye.shape)).astype(np.float64)
    return Gaussians(np.asarray(model.weights_, np.float64), means, covariances)


def points_of(model: Any, X: Any, columns: Array) -> Array:
    """Those columns of the user's rows, which are checked as for any other method."""
    return Cells(model, X, reset=False).numbers(columns, "only numbers can be drawn.")


def draws_of(model: Any, columns: Array) -> Array:
    """Rows from the model, which show where its mass lies. They are the same at every call."""
    if hasattr(model, "sample"):
        drawn = model.sample(_N_DRAWS, random_state=0)
        return (drawn[0] if isinstance(drawn, tuple) else drawn)[:, columns].astype(np.float64)
    weights, means, covariances = gaussians(model, columns)
    mixture = GaussianMixture.from_parameters(weights / weights.sum(), means, covariances)
    drawn = mixture.sample(_N_DRAWS, random_state=0)[0]
    if getattr(model, "powers_", None) is not None:
        drawn = PowerTransform(*(part[columns] for part in model._power)).inverse(drawn)
    return drawn[np.isfinite(drawn).all(axis=1)]


def scorer(model: Any, method: str, columns: Array) -> Callable[[Array], Array]:
    """That method as a function of those columns alone: the others are missing."""
    width = model.n_features_in_
    if len(columns) < width and not get_tags(model).input_tags.allow_nan:
        raise ValueError(
            f"{type(model).__name__} cannot integrate out columns, and this one has {width}. Fit "
            "one to only the columns to draw."
        )
    nameless = copy(model)
    for name in ("feature_names_in_", "_labels"):
        vars(nameless).pop(name, None)

    def scores(points: Array) -> Array:
        found = []
        for part in np.array_split(points, 1 + len(points) * width // 2**22):
            rows = np.full((len(part), width), np.nan)
            rows[:, columns] = part
            found.append(getattr(nameless, method)(rows))
        return np.concatenate(found)

    return scores


def bounds_of(draws: Array, points: Array | None) -> Array:
    """The low and the high end of each column: around nearly all the draws, and all the points."""
    ends = np.quantile(draws, [0.001, 0.999], axis=0)
    if points is not None:
        ends = np.r_[ends, np.where(np.isfinite(points), points, ends[0])]
    return widened(np.array([ends.min(axis=0), ends.max(axis=0)]), 0.12)


def widened(bounds: Array, share: float) -> Array:
    return bounds + share * np.outer([-1, 1], bounds[1] - bounds[0])


def grid_of(bounds: Array, draws: Array) -> list[Array]:
    """Even steps, and finer ones where the mass is, so that no narrow component falls between."""
    dense = np.quantile(draws, np.linspace(0.002, 0.998, 80), axis=0)
    ticks = np.r_[np.linspace(bounds[0], bounds[1], 140), dense.clip(bounds[0], bounds[1])]
    return [np.unique(column) for column in ticks.T]


def on_grid(scores: Callable[[Array], Array], across: Array, up: Array) -> Array:
    return scores(np.reshape(np.meshgrid(across, up), (2, -1)).T).reshape(len(up), len(across))


def scatter(ax: Axes, points: Array, **style: Any) -> Any:
    """Smaller dots for more rows. A row with a hole in these columns is not drawn."""
    size = float(np.clip(4000 / max(len(points), 1), 1.5, 14))
    style = {"s": size, "linewidths": 0, "rasterized": len(points) > 5000, **style}
    return ax.scatter(points[:, 0], points[:, 1], **style)


def name_axes(ax: Axes, model: Any, columns: Array) -> None:
    names = column_names(model)
    for axis, column in zip((ax.xaxis, ax.yaxis), columns, strict=False):
        axis.set_label_text(plain(names[column]), **AS_TEXT)
