"""Pictures of topics, and of cliques."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Circle, Polygon, Wedge
from scipy import sparse
from scipy.spatial import ConvexHull

from .._core import settings
from .._core.inputs import column_labels
from .._core.types import Array
from ..membership._graph import columns_of, positions_of, read_graph
from ..membership._topic_base import TopicModel
from ..membership.clique_covariance import CliqueCovariance
from ..membership.cliques import CliqueDecomposition
from . import _canvas
from ._layout import given_layout, stress_layout


def topic_words(
    model: Any,
    n_words: int = 8,
    *,
    topics: Any = None,
    vocabulary: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each topic's likeliest words, on bars as long as their probabilities.

    Each topic's bars are scaled to its first word, whose probability is in the heading.

    Parameters
    ----------
    model : fitted LatentDirichletAllocation
        Words that have no names are shown as their columns.
    n_words : int, default=8
        The words of each topic.
    topics : int, list of int or None, default=None
        None is the first 30.
    vocabulary : list of str, vectoriser or None, default=None
        As for `top_words`.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, TopicModel, "a topic model")
    words, known = model.top_words(n_words, vocabulary), range(len(model.components_))
    chosen = _canvas.places_of(known[:30] if topics is None else topics, known, "topics")
    n_rows, depth = math.ceil(len(chosen) / 6), words.shape[1] + 1.8
    per_row = math.ceil(len(chosen) / n_rows)

    ax = _canvas.axes(ax, 0.4 + 1.7 * per_row, 0.3 + min(0.2 * depth * n_rows, 40))
    width, height = _canvas.room(ax) / [per_row, depth * n_rows]
    font = {"va": "center", "fontsize": min(10, 0.9 * height, width / 9), **_canvas.AS_TEXT}
    for place, (k, colour) in enumerate(zip(chosen, _canvas.colours(len(chosen)), strict=True)):
        counts = model.components_[k]
        chances = np.sort(counts)[::-1][: words.shape[1]] / counts.sum()
        left, top = place % per_row, place // per_row * depth
        rows = top + 1 + np.arange(len(chances))
        ax.barh(rows, 0.92 * chances / chances[0], 0.88, left, color=colour, alpha=0.35)
        ax.text(left, top, f"Topic {k}", fontweight="bold", **font)
        ax.text(left + 0.92, top, f"{chances[0]:.2g}", ha="right", color="0.45", **font)
        for row, word in zip(rows, words[k], strict=True):
            ax.text(left + 0.02, row, _canvas.plain(word, 20), **font)
    ax.set(xlim=(0, per_row), ylim=(n_rows * depth - 1, -0.7), xticks=[], yticks=[], frame_on=False)
    if topics is None and len(chosen) < len(known):
        ax.set_xlabel(f"the first {len(chosen)} of {len(known)} topics")
    return ax


def cliques(
    model: Any,
    graph: Any = None,
    *,
    edges: Any = None,
    n: int = 10,
    positions: Any = None,
    labels: bool | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a graph, with a shaded hull around each of its largest cliques.

    A hull may pass over other nodes, so each node also has a slice for each clique that it is in.

    Parameters
    ----------
    model : fitted CliqueDecomposition or CliqueCovariance
        The nodes of the second are its columns.
    graph, edges : as for `CliqueDecomposition.fit`, or None, default=None
        The edges to draw, of which those in no clique are dashed. With neither, they are those
        that the cliques imply.
    n : int, default=10
        The most cliques to shade.
    positions : mapping of nodes to (x, y), array of shape (n_nodes, 2) or None, default=None
        As from a layout of networkx. None lays out a graph of up to 1000 nodes.
    labels : bool or None, default=None
        Whether to name the nodes. None names up to 70.
    ax : matplotlib.axes.Axes or None, default=None
        Where to draw. None makes a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    _canvas.check_model(model, (CliqueDecomposition, CliqueCovariance), "a model of cliques")
    settings.check_count("n", n, 1)
    if labels is not None:
        settings.check_flag("labels", labels)
    nodes, members = _members(model)
    if graph is None and edges is None:
        ends = np.array(sparse.triu(members @ members.T, 1).nonzero())
    else:
        adjacency, names = read_graph(graph, edges)
        if names is None and adjacency.shape[0] != len(nodes):
            raise ValueError(f"graph has {adjacency.shape[0]} nodes, but the model {len(nodes)}.")
        ends = np.array(sparse.triu(adjacency, 1).nonzero())
        if names is not None:
            pairs = [names[j] for j in ends.T.ravel()]
            ends = positions_of(pairs, nodes, "the model's nodes")
    covered = np.ravel(members[ends[0]].multiply(members[ends[1]]).sum(axis=1)) > 0
    if positions is None:
        # Edges in no clique are longer, which draws the cliques apart.
        at = stress_layout(ends, np.where(covered, 1, 1.8), len(nodes))
    else:
        at = given_layout(positions, nodes)
    radius = (np.ptp(at, axis=0).max() or 1) * min(0.11 / len(nodes) ** 0.5, 0.025)
    largest = np.argsort(-np.diff(members.indptr), kind="stable")[:n]
    shaded, palette = members[:, largest].toarray() > 0, _canvas.colours(len(largest))

    ax, hulls = _canvas.axes(ax, 7.6, 6), []
    for k, colour in enumerate(palette):
        # Margins differ, so that hulls which share nodes keep outlines of their own.
        outline = _hull(at[shaded[:, k]], radius * (1.7 + 0.35 * (k % 4)))
        hulls.append(ax.add_patch(Polygon(outline, fc=(*colour[:3], 0.13), ec=colour, lw=0.9)))
    for some, style in [(covered, "solid"), (~covered, "dashed")]:
        lines = list(at[ends.T[some]])
        ax.add_collection(LineCollection(lines, colors="0.55", linewidths=0.5, linestyles=style))
    for centre, own in zip(at, shaded, strict=True):
        turns = np.linspace(90, 450, own.sum() + 1)
        for first, last, colour in zip(turns[:-1], turns[1:], palette[own], strict=True):
            ax.add_artist(Wedge(centre, radius, first, last, fc=colour, lw=0, zorder=3))
        fill = "none" if own.any() else "white"
        ax.add_artist(Circle(centre, radius, fc=fill, ec="0.25", lw=0.6, zorder=4))
    if len(nodes) <= 70 if labels is None else labels:
        font = {"ha": "center", "va": "bottom", "fontsize": 8, "zorder": 5, **_canvas.AS_TEXT}
        font["bbox"] = {"facecolor": "white", "alpha": 0.6, "linewidth": 0, "pad": 0.3}
        for (x, y), node in zip(at, nodes, strict=True):
            ax.text(x, y + 1.2 * radius, _canvas.plain(node, 20), **font)
    ax.update_datalim([at.min(axis=0) - 2 * radius, at.max(axis=0) + 2 * radius])
    ax.autoscale_view()
    ax.set(aspect="equal", adjustable="datalim", xticks=[], yticks=[], frame_on=False)
    if len(largest) < members.shape[1]:
        ax.set_xlabel(f"the {len(largest)} largest of {members.shape[1]} cliques")
    sizes = zip(largest, shaded.sum(axis=0), strict=True)
    _canvas.legend(ax, hulls, (f"{k} ({size} nodes)" for k, size in sizes), "clique")
    return ax


def _members(model: Any) -> tuple[list[Any], Any]:
    """The nodes, and the nodes × cliques matrix by columns."""
    if isinstance(model, CliqueDecomposition):
        if not model.nodes_:
            raise ValueError("The graph has no nodes to draw.")
        return model.nodes_, sparse.csc_array(model.membership_)
    if not model.cliques_:
        raise ValueError("This CliqueCovariance was fitted by 'icf', which finds no cliques.")
    starts = np.cumsum([0, *map(len, model.cliques_)])
    members = columns_of((starts, np.concatenate(model.cliques_)), model.n_features_in_)
    names = column_labels(model)
    return list(range(model.n_features_in_) if names is None else names), members


def _hull(points: Array, margin: float) -> Array:
    """The outline at that distance around the points' convex hull."""
    angles = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    rim = (points[:, None] + margin * np.c_[np.cos(angles), np.sin(angles)]).reshape(-1, 2)
    return rim[ConvexHull(rim).vertices]
