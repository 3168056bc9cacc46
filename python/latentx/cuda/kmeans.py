"""The passes of Lloyd's algorithm, and those that use its result."""

import math
from typing import Any

import cupy
import numpy as np

from .._core.types import Array, Tally
from .launch import ceil_div, lanes_for, round_up
from .panel import N_TOTALS, add_parts, even_group, slices_for
from .transfer import (
    Chunks,
    Parameters,
    Rows,
    download,
    empty_beside,
    padded,
    require_finite,
    rows_of,
    shaped,
)

#: As many as a warp of the tally takes.
_CLUSTERS = 16


class _Centers:
    """On the card, with the sums of one pass."""

    def __init__(self, X: Array, centers: Array, drifts: Array | None = None) -> None:
        self.dtype, self.K, self.d = X.dtype, len(centers), X.shape[1]
        points = shaped(centers, (self.K, self.d), "cluster_centers_")
        # Ranks are the surer the nearer the origin is to most centres.
        some = np.sort(points[:: 1 + self.K // 16], axis=0)
        origin = some[len(some) // 2].astype(X.dtype)
        exponent = math.frexp(max(points.max() - origin.min(), origin.max() - points.min()))[1]
        limit = np.finfo(X.dtype).maxexp - 8
        self.given = Parameters(
            points=(points, np.float64),
            origin=(padded(origin, round_up(self.d, 8)), X.dtype),
            scale=(np.array(2.0 ** -min(max(exponent, -limit), limit)), np.float64),
            losses=(None if drifts is None else _losses(drifts), np.float32),
        )
        self.size = self.K * (1 + self.d)
        # The warps' rows and inertias, whether a row has failed, and the clusters' sums.
        self.result = cupy.zeros(N_TOTALS + 1 + self.size)
        self.arranged: Any = None
        self.parts: Any = None

    def label(self, rows: Rows, labels: Any, margins: Any = None) -> None:
        span, n_blocks, given = even_group(ceil_div(self.K, 8), 8), ceil_div(self.d, 8), self.given
        if self.arranged is None:
            count = round_up(self.K, 8 * span)
            blocks, halves = (
                cupy.empty(64 * count * n_blocks, np.uint8),
                cupy.empty(count, np.float32),
            )
            room = blocks, halves, cupy.empty(self.K * self.d)
            self.arranged = given.points, self.K, given.origin, given.scale, *room
            rows.kernel("nearest", "arrange_centers", SPAN=span).warps(
                count // 8, self.arranged, count
            )
        nearest = rows.kernel("nearest", "nearest", SPAN=span)
        per_warp = round_up(ceil_div(rows.n, 4 * nearest.wave), 32)
        out = labels, margins, given.losses, self.result.data.ptr + 8 * N_TOTALS
        nearest.warps(ceil_div(rows.n, per_warp), rows, self.arranged, out, per_warp)

    def add(self, rows: Rows, weights: Any, labels: Any, previous: Any = None) -> None:
        width = lanes_for(self.d)
        tally = rows.kernel("tally", "tally", LANES=width)
        warps_each = ceil_div(self.K, _CLUSTERS) * ceil_div(self.d, width)
        if self.parts is None:
            n_slices = slices_for(tally.wave, warps_each, rows.n, 8 * self.size)
            self.parts = cupy.zeros((n_slices, self.size))
            self.totals = cupy.zeros(round_up(2 * n_slices * warps_each, N_TOTALS))
        per_slice = round_up(ceil_div(rows.n, len(self.parts)), 32)
        job = (
            weights,
            self.given.points,
            self.K,
            labels,
            previous,
            per_slice,
            self.parts,
            self.totals,
        )
        tally.warps(len(self.parts) * warps_each, rows, job)

    def finish(self) -> Tally:
        if self.parts is not None:
            add_parts(self.totals, self.totals.size // N_TOTALS, N_TOTALS, self.result)
            add_parts(
                self.parts, len(self.parts), self.size, self.result.data.ptr + 8 * (N_TOTALS + 1)
            )
        found = download(self.result)
        totals, sums = found[: N_TOTALS + 1].tolist(), found[N_TOTALS + 1 :].reshape(self.K, -1)
        require_finite(totals.pop())
        inertia = require_finite(sum(totals[1::2]))
        return int(sum(totals[::2])), inertia, sums[:, 0].copy(), sums[:, 1:].copy()


def _losses(drifts: Array) -> Array:
    """By label + 1, and rounded up: the drift of a row's own centre plus the largest other."""
    fastest, losses = drifts.argmax(), np.empty(len(drifts) + 1)
    losses[0], losses[1:] = np.inf, drifts + drifts[fastest]
    losses[1 + fastest] = drifts[fastest] + np.sort(drifts)[-2:][0]
    with np.errstate(over="ignore"):
        return (losses * (1 + 1e-6) + 1e-37).astype(np.float32)


def kmeans_assign(
    X: Array,
    sample_weight: Array | None,
    centers: Array,
    labels: Array,
    margins: Array | None,
    drifts: Array,
) -> Tally:
    own = _Centers(X, centers, shaped(drifts, (len(centers),), "drifts"))
    chunks = Chunks([X, sample_weight], updated=[labels, margins], workspace=8)
    for _, cells, weights, found, leads in chunks:
        previous = found.copy()
        own.label(rows := rows_of(cells), found, leads)
        own.add(rows, weights, found, previous)
    return own.finish()


def kmeans_totals(X: Array, sample_weight: Array | None, centers: Array, labels: Array) -> Tally:
    own = _Centers(X, centers)
    for _, cells, weights, known in Chunks([X, sample_weight, labels]):
        own.add(rows_of(cells), weights, known)
    return own.finish()


def kmeans_predict(X: Array, centers: Array) -> Array:
    own, labels = _Centers(X, centers), empty_beside(X, (len(X),), np.int32)
    for _, cells, out in Chunks([X], outputs=[labels]):
        own.label(rows_of(cells), out)
    own.finish()
    return labels


def kmeans_inertia(X: Array, sample_weight: Array | None, centers: Array) -> float:
    own, chunks = _Centers(X, centers), Chunks([X, sample_weight], workspace=4)
    labels = cupy.empty(chunks.size, np.int32)
    for _, cells, weights in chunks:
        own.label(rows := rows_of(cells), labels)
        own.add(rows, weights, labels)
    return own.finish()[1]


def kmeans_farthest(
    X: Array, sample_weight: Array | None, centers: Array, labels: Array, count: int
) -> Array:
    points = cupy.asarray(centers, np.float64)
    roundings, found = 1e-28 * (points * points).sum(axis=1), []
    for first, cells, weights, known in Chunks(
        [X, sample_weight, labels], workspace=8 * X.shape[1] + 64
    ):
        residuals = points[known]
        residuals -= cells
        residuals *= residuals
        distances = residuals.sum(axis=1)
        distances *= (distances > roundings[known]) & (True if weights is None else weights > 0)
        rows = cupy.argsort(-distances)[:count]
        found.append((first + rows.get(), distances[rows].get()))
    rows, distances = map(np.concatenate, zip(*found, strict=True))
    return rows[np.argsort(-distances, kind="stable")[: min(count, np.count_nonzero(distances))]]
