"""The passes that treat each column alone."""

import cupy
import numpy as np

from .._core.types import Array
from .launch import ceil_div, lanes_for
from .panel import slices_for
from .transfer import Chunks, Parameters, download, empty_beside, require_finite, rows_of, shaped


def column_moments(X: Array, sample_weight: Array | None) -> tuple[Array, Array, Array]:
    d, chunks, width = X.shape[1], Chunks([X, sample_weight]), lanes_for(X.shape[1])
    parts, merged = None, cupy.empty((d, 4))
    for _, cells, weights in chunks:
        spreads = (rows := rows_of(cells)).kernel("columns", "column_spreads")
        if parts is None:
            n_slices = slices_for(spreads.wave // 2, ceil_div(d, width), rows.n, 32 * d)
            parts = cupy.zeros((n_slices, d, 4))
        per_slice = ceil_div(rows.n, n_slices)
        spreads.warps(n_slices * ceil_div(d, width), rows, weights, width, per_slice, parts)
    rows.kernel("columns", "merge_spreads").warps(d, parts, n_slices, d, merged)
    totals, means, scatters, n_missing = download(merged).T.copy()
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(totals > 0, means, np.nan), np.maximum(scatters / totals, 0), n_missing


def yeo_johnson(X: Array, origins: Array, scales: Array, powers: Array) -> tuple[Array, Array]:
    table = shaped([origins, scales, powers], (3, X.shape[1]), "The transform")
    given, failed, width = (
        Parameters(table=(table, np.float64)),
        cupy.zeros(1, np.int32),
        lanes_for(X.shape[1]),
    )
    results = empty_beside(X, X.shape, np.float64), empty_beside(X, (len(X),), np.float64)
    for _, cells, *outputs in Chunks([X], outputs=results):
        (rows := rows_of(cells)).kernel("columns", "yeo_johnson").threads(
            len(cells) * width, rows, given.table, width, *outputs, failed
        )
    require_finite(np.nan if download(failed)[0] else 0)
    return results
