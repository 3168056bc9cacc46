"""Parzen's sums, by brute force."""

import numpy as np
from scipy.spatial.distance import cdist

from ..._core.types import Array, ParzenTree
from ..core.rows import require_finite

_LEAF = 64
_BOUNDED = {
    "tophat": lambda r: r < 1,
    "epanechnikov": lambda r: np.maximum(1 - r**2, 0),
    "linear": lambda r: np.maximum(1 - r, 0),
    "cosine": lambda r: np.sin(np.pi / 2 * np.maximum(1 - r, 0)),
}


def parzen_tree(X: Array, weights: Array) -> tuple[ParzenTree, Array]:
    """A k-d tree, and the row of X that each of its points was.

    Each node splits the longest side of its box, at a whole number of leaves.
    """
    X, boxes = require_finite(np.asarray(X, np.float64)), []

    def arrange(rows: Array) -> Array:
        boxes.append([X[rows].min(axis=0), X[rows].max(axis=0)])
        if len(rows) <= _LEAF:
            return np.sort(rows)
        rows = rows[np.lexsort((rows, X[rows, np.argmax(boxes[-1][1] - boxes[-1][0])]))]
        half = -(-len(rows) // _LEAF) // 2 * _LEAF
        return np.concatenate([arrange(rows[:half]), arrange(rows[half:])])

    order, spare = arrange(np.arange(len(X), dtype=np.int64)), -len(X) % _LEAF
    points = np.pad(X[order], [(0, spare), (0, 0)], constant_values=np.inf)
    leaves = points.reshape(-1, _LEAF, X.shape[1]).swapaxes(1, 2).copy()
    return (leaves, np.pad(weights[order], (0, spare)).reshape(-1, _LEAF), np.array(boxes)), order


def parzen_log_sums(
    X: Array,
    tree: ParzenTree,
    kernel: str,
    bandwidth: float,
    rtol: float,
    log_atols: Array,
    left_out: Array | None,
) -> Array:
    """log Σ_p w_p profile(|x − p| / bandwidth), without point left_out[i] for row i.

    The tolerances only let the native kernel skip points.
    """
    X = require_finite(np.asarray(X, np.float64))
    points, weights = tree[0].swapaxes(1, 2).reshape(-1, X.shape[1]), tree[1].ravel()
    out, step = np.empty(len(X)), max(1, 2**18 // len(points))
    for rows in (slice(first, first + step) for first in range(0, len(X), step)):
        squares = cdist(X[rows], points, "sqeuclidean")
        if left_out is not None:
            squares[np.arange(len(squares)), left_out[rows]] = np.inf
        with np.errstate(divide="ignore"):
            if kernel in _BOUNDED:
                out[rows] = np.log(_BOUNDED[kernel](np.sqrt(squares) / bandwidth) @ weights)
            else:
                gaussian = kernel == "gaussian"
                u = squares / (2 * bandwidth**2) if gaussian else np.sqrt(squares) / bandwidth
                least = np.minimum(u.min(axis=1), np.finfo(np.float64).max)
                out[rows] = np.log(np.exp(least[:, None] - u) @ weights) - least
    return out
