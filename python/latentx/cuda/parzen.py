"""Parzen's sums."""

import math
import weakref
from typing import Any

import cupy
import numpy as np

from .._core.types import Array, ParzenTree
from . import launch
from .transfer import Chunks, download, empty_beside, require_finite, rows_of, shaped

#: In the order of the kernel's `Profile`.
_PROFILES = ("gaussian", "exponential", "tophat", "epanechnikov", "linear", "cosine")
#: The rows that a warp takes.
_QUERIES = 4
#: A launch, which Ctrl-C has to wait for, has so many pairs of cells if it still fills the card.
_MOST_PAIRS, _FEWEST_ROWS = 1e11, 8192

#: The tree that was used last, for as long as its model lives.
_kept: dict[tuple[int, int], tuple[tuple[Any, ...], float]] = {}


def parzen_log_sums(
    X: Array,
    tree: ParzenTree,
    kernel: str,
    bandwidth: float,
    rtol: float,
    log_atols: Array,
    left_out: Array | None,
) -> Array:
    d, sums, failed = X.shape[1], empty_beside(X, (len(X),), np.float64), cupy.zeros(1, np.int32)
    shaped(tree[0], (len(tree[1]), d, 64), "The tree")
    most = max(int(_MOST_PAIRS / tree[0].size), _FEWEST_ROWS)
    for _, cells, floors, skipped, out in Chunks(
        [X, log_atols, left_out], outputs=[sums], most=most
    ):
        rows, (leaves, log_total) = rows_of(cells), _on_card(tree)
        parzen = rows.kernel("parzen", "parzen", PROFILE=_PROFILES.index(kernel))
        parzen.warps(
            launch.ceil_div(len(cells), _QUERIES),
            *(rows, leaves, float(bandwidth), log_total, math.log(max(rtol, 1e-16))),
            *(floors, skipped, out, failed),
        )
        require_finite(np.nan if download(failed)[0] else 0)
    return sums


def _on_card(tree: ParzenTree) -> tuple[tuple[Any, ...], float]:
    """The kernel's struct, and the log of the total weight."""
    key = cupy.cuda.runtime.getDevice(), id(tree[0])
    if (found := _kept.get(key)) is None:
        _kept.clear()
        n_leaves, d, _ = tree[0].shape
        points, weights = (cupy.asarray(part, np.float64, "C") for part in tree[:2])
        leaves = points, weights, cupy.empty((d, n_leaves, 2)), n_leaves
        launch.kernel("parzen", "leaf_boxes", WIDTH=d, PLAIN=True, PROFILE=0).warps(
            n_leaves * d, leaves
        )
        found = _kept[key] = leaves, math.log(float(weights.sum()))
        weakref.finalize(tree[0], _kept.pop, key, None)
    return found
