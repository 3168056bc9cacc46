"""Components as images, for rows that are pixels."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from .._core import settings
from .._core.estimator import Estimator
from .._core.inputs import other_rows
from .._core.types import Array
from . import _canvas

_WANTED = "a model with means, centres or components over its columns"


def components(
    model: Any,
    shape: tuple[int, int] | None = None,
    *,
    n: int = 60,
    per_row: int | None = None,
    cmap: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each mean, centre or component as an image, side by side.

    Means share one grey scale. Directions, whose size and sign are arbitrary, are each scaled
    about 0, in red and blue.

    Parameters
    ----------
    model : fitted estimator, or array of shape (n_images, n_pixels)
        A mixture, `KMeans`, a linear model, topics or `BinaryMatrixFactorization`. ICA shows its
        `mixing_`. The rows of an array are drawn as means are.
    shape : (height, width) or None, default=None
        That of one image. None is a square.
    n : int, default=60
        The most images to draw.
    per_row : int or None, default=None
        The images in each row. None makes the whole about twice as wide as it is high.
    cmap : str, Colormap or None, default=None
        Replaces those colours.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    settings.check_count("n", n, 1)
    if per_row is not None:
        settings.check_count("per_row", per_row, 1)
    images, captions, are_directions = _images(model)
    total, (height, width) = len(images), _checked_shape(shape, images.shape[1])
    if not total:
        raise ValueError("The model has no components to draw.")
    images = images[:n].astype(np.float64)
    if are_directions:
        sizes = np.abs(images).max(axis=1, keepdims=True)
        images, low, high = images / np.where(sizes > 0, sizes, 1), -1, 1
    else:
        low, high = np.nanmin(images), np.nanmax(images)
    if per_row is None:
        per_row = math.ceil(len(images) / max(round((len(images) * width / height / 2) ** 0.5), 1))
    n_rows, size = math.ceil(len(images) / per_row), max(height, width)
    across, down = width + 0.08 * size, height + (0.3 if captions else 0.08) * size

    inches = min(1.3 / size, 11 / (per_row * across), 11 / (n_rows * down))
    ax = _canvas.axes(ax, per_row * across * inches + 0.2, n_rows * down * inches + 0.3)
    points = min(_canvas.room(ax) / [per_row * across, n_rows * down]) * size
    style: dict[str, Any] = {
        "cmap": cmap or ("RdBu_r" if are_directions else "gray_r"),
        "vmin": low,
        "vmax": high,
    }
    for k, image in enumerate(images):
        left, top = k % per_row * across, k // per_row * down
        extent = left, left + width, top + height, top
        ax.imshow(image.reshape(height, width), extent=extent, interpolation="nearest", **style)
        if captions:
            font = {"ha": "center", "va": "bottom", "fontsize": min(9, points / 5)}
            ax.text(
                left + width / 2, top - 0.02 * size, f"#{captions[k]}", **font, **_canvas.AS_TEXT
            )
    ax.set(xlim=(0, (per_row - 1) * across + width), xticks=[], yticks=[], frame_on=False)
    ax.set_ylim((n_rows - 1) * down + height, height - down)
    if total > n:
        ax.set_xlabel(f"the first {n} of {total}")
    return ax


def _images(model: Any) -> tuple[Array, list[str], bool]:
    """The rows, their captions, and whether they are directions."""
    if hasattr(model, "__array__") or isinstance(model, list):
        return other_rows(model, "The images"), [], False
    _canvas.check_model(model, Estimator, _WANTED)
    if hasattr(model, "means_") and model.means_.shape[1] == model.n_features_in_:
        return model.means_, _canvas.shares(model.weights_), False
    if hasattr(model, "cluster_centers_"):
        rows, are_directions = model.cluster_centers_, False
    elif hasattr(model, "top_words"):
        rows, are_directions = model.components_ / model.components_.sum(axis=1)[:, None], False
    elif hasattr(model, "column_features_"):
        in_use = model.weights_[: model.n_row_features_]
        rows, are_directions = in_use @ model.column_features_.T, True
    elif (directions := directions_of(model)) is not None:
        rows, are_directions = directions.reshape(-1, directions.shape[-1]), True
    else:
        raise _canvas.wrong_model(model, _WANTED)
    return rows, [str(k) for k in range(len(rows))], are_directions


def directions_of(model: Any) -> Array | None:
    """What each factor or source adds to the columns, as (..., n_components, n_features)."""
    for name in ("mixing_", "x_loadings_"):
        if hasattr(model, name):
            return getattr(model, name).T
    return getattr(model, "components_", None)


def _checked_shape(shape: Any, n_pixels: int) -> tuple[int, int]:
    if shape is None:
        if (side := math.isqrt(n_pixels)) ** 2 != n_pixels:
            raise ValueError(f"{n_pixels} pixels make no square. Give shape=(height, width).")
        return side, side
    sides = settings.check_above("shape", shape, (2,))
    if (sides % 1).any() or sides.prod() != n_pixels:
        raise ValueError(f"shape must be whole, with a product of {n_pixels}, not {shape!r}.")
    return int(sides[0]), int(sides[1])
