"""Greedy k-means++, with no trip to the host between its steps."""

from typing import Any

import cupy
import numpy as np

from .._core.types import Array
from .densities import cells_for
from .launch import ceil_div, round_up
from .panel import add_parts
from .transfer import Chunks, download, empty_beside, require_finite, rows_of

_TILES = 8192


def kmeans_seed(
    X: Array, sample_weight: Array | None, n_clusters: int, n_trials: int, uniforms: Array
) -> Array:
    (n, d), cells = X.shape, cells_for(X.shape[1], X.dtype)
    width, per_tile = round_up(d, 4 * cells), round_up(ceil_div(n, _TILES), 32)
    n_tiles, closest = ceil_div(n, per_tile), empty_beside(X, (n,), X.dtype)
    inertias, totals = cupy.empty((n_tiles, n_trials)), cupy.empty(n_trials)
    draws = cupy.asarray(
        np.r_[np.full(n_trials, uniforms[0]), uniforms[1:]].reshape(n_clusters, -1)
    )
    chosen = cupy.empty(n_clusters, np.int64)
    # The first centre is drawn by weight alone: as if every row were 1 from the nearest, and the
    # points were at infinity.
    last, following = (
        (cupy.full((1 + n_trials, width), np.inf, X.dtype), cupy.zeros(n_trials, np.int64))
        for _ in "ab"
    )
    closest.fill(1)
    chunks = Chunks([X, sample_weight], updated=[closest], multiple=per_tile)

    def run(name: str, *arguments: Any) -> None:
        for first, part, weights, nearest in chunks:
            rows = rows_of(part)
            job = first, weights, nearest, per_tile, n_tiles, inertias, totals
            step = rows.kernel("seed", name, CELLS=cells, GROUP=1 + n_trials)
            step.warps(
                ceil_div(rows.n, per_tile) if len(arguments) == 1 else n_trials,
                rows,
                job,
                *arguments,
            )

    for k in range(-1, n_clusters):
        run("try_candidates", last)
        add_parts(inertias, n_tiles, n_trials, totals)
        run(
            "draw_candidates",
            last,
            following,
            draws[k + 1] if k + 1 < n_clusters else None,
            chosen,
            k,
        )
        last, following = following, last
        if k < 0:
            closest.fill(np.inf)
        elif k % 16 == 15:
            cupy.cuda.get_current_stream().synchronize()  # So that Ctrl-C is heard.
    require_finite(download(totals)[0])
    return chosen.get()
