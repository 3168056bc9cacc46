"""Parzen's sums on a bounded domain, and the bandwidth that predicts left-out points best."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize_scalar

from .._core.backend import kernels
from .._core.types import Array, ParzenTree
from ._profiles import log_volume

#: A row may have this many mirror images that count.
MOST_IMAGES = 4096
_ROWS_AT_ONCE = 2048
_LOG_ROUNDING = math.log(1e-16)
_LEFT_OUT_ROWS = 5000


@dataclass(slots=True)
class Parzen:
    tree: ParzenTree
    kernel: str
    bandwidth: float
    #: The lower and the upper limits (2, d), or None.
    bounds: Array | None
    rtol: float = 0.0
    log_atol: float = -math.inf
    most_images: int = MOST_IMAGES

    def log_densities(self, X: Array, left_out: Array | None = None) -> Array:
        """log Σ w K((x − p) / h) / h^d, with the mass beyond each bound reflected back."""
        log_norm = log_volume(self.kernel, X.shape[1]) + X.shape[1] * math.log(self.bandwidth)
        floors = np.full(len(X), self.log_atol + log_norm)
        sums = self._sums(X, floors, left_out)
        if self.bounds is not None:
            sums[((self.bounds[0] > X) | (self.bounds[1] < X)).any(axis=1)] = -np.inf
            inside = np.flatnonzero(sums > -np.inf)
            floors = np.maximum(floors, sums + max(_LOG_ROUNDING, math.log(self.rtol or 1e-300)))
            for first in range(0, len(inside), _ROWS_AT_ONCE):
                self._add_images(X, inside[first : first + _ROWS_AT_ONCE], floors, left_out, sums)
        return sums - log_norm

    def _sums(self, X: Array, floors: Array, left_out: Array | None) -> Array:
        return kernels.parzen_log_sums(
            X, self.tree, self.kernel, self.bandwidth, self.rtol, floors, left_out
        )

    def _add_images(
        self, X: Array, rows: Array, floors: Array, left_out: Array | None, sums: Array
    ) -> None:
        """Each reflection is further from every point, so a negligible image has no more."""
        assert self.bounds is not None
        images, owners, direct = X[rows], rows, sums[rows]
        first, others = rows[0], np.zeros(rows[-1] - rows[0] + 1)
        for j, (low, high) in enumerate(self.bounds.T):
            found = [(images, owners)]
            for wall, step in [(low, low - high), (high, high - low)]:
                bounced, whose = images, owners
                while len(whose) and math.isfinite(wall):
                    bounced = bounced.copy()
                    bounced[:, j], wall = 2 * wall - bounced[:, j], wall + step
                    logs = self._sums(
                        bounced, floors[whose], None if left_out is None else left_out[whose]
                    )
                    others += np.bincount(whose - first, np.exp(logs - sums[whose]), len(others))
                    counts = logs > floors[whose]
                    bounced, whose = bounced[counts], whose[counts]
                    found.append((bounced, whose))
                    if sum(len(part[1]) for part in found) > self.most_images * len(rows):
                        raise ValueError(
                            f"A row has over {MOST_IMAGES} mirror images within the kernel's "
                            "reach. Use a smaller bandwidth, or bounds on fewer columns."
                        )
            images, owners = (np.concatenate(parts) for parts in zip(*found, strict=True))
        sums[rows] = direct + np.log1p(others[rows - first])


def fold(X: Array, bounds: Array) -> Array:
    """Reflect the rows into the bounds, in place."""
    for values, (low, high) in zip(X.T, bounds.T, strict=True):
        if math.isfinite(high - low):
            outside = (values < low) | (values > high)
            values[outside] = low + (values[outside] - low) % (2 * (high - low))
        np.subtract(2 * high, values, out=values, where=values > high)
        np.subtract(2 * low, values, out=values, where=values < low)
    return np.clip(X, *bounds, out=X)


def left_out_bandwidth(
    X: Array, weights: Array, kernel: str, bounds: Array | None, guess: float
) -> float:
    """Maximises Σ w log p(x | the other rows).

    A row is left out with all its copies, or else ties would draw the bandwidth to 0.
    """
    points, copies = np.unique(X, axis=0, return_inverse=True)
    if len(points) == 1:
        return guess
    weights = np.bincount(copies.ravel(), weights)
    tree, order = kernels.parzen_tree(points, weights)
    # The tree's order runs through space, so even steps along it are a stratified sample.
    places = np.arange(0, len(order), -(-len(order) // _LEFT_OUT_ROWS))
    queries, shares = points[order[places]], weights[order[places]]
    parzen = Parzen(tree, kernel, guess, bounds, rtol=1e-7, most_images=MOST_IMAGES // 16)

    def loss(log_bandwidth: float) -> float:
        try:
            logs = replace(parzen, bandwidth=guess * math.exp(log_bandwidth)).log_densities(
                queries, places
            )
        except ValueError:  # Too many images.
            return 1e9 * (200 + log_bandwidth)
        if logs.min() == -np.inf:  # A bounded kernel does not yet reach a neighbour of every row.
            return 1e9 * (100 - log_bandwidth)
        return -float((shares * logs).sum() / shares.sum())

    widest = math.inf if bounds is None else math.log(np.ptp(bounds, axis=0).min() / guess)
    centre, step = min(0.0, widest), 0.5
    losses = {centre: loss(centre)}
    for direction in (-step, step):
        while -40 < (trial := centre + direction) < min(40, widest):
            losses[trial] = losses[trial] if trial in losses else loss(trial)
            if losses[trial] >= losses[centre]:
                break
            centre = trial
    around = centre - step, min(centre + step, widest)
    best = minimize_scalar(loss, bounds=around, method="bounded", options={"xatol": 2e-3})
    return guess * math.exp(best.x if best.fun < losses[centre] else centre)
