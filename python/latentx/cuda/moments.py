"""Weighted moments, in the form that suits the shares."""

from functools import cached_property
from typing import Any, NamedTuple

import cupy
import numpy as np

from .._core.types import Array, Moments
from .launch import ceil_div, kernel, round_up
from .model import Model, lossy, times
from .panel import N_TOTALS, Totals, add_parts, slices_for, total_of
from .transfer import Parameters, Rows, download


class Found(NamedTuple):
    log_likelihood: float
    moments: Moments
    #: False if a mean lies so far from its centre that the variances have lost precision.
    is_precise: bool


class Shares(NamedTuple):
    """A panel's cells; or else labels (none for one component) and weights."""

    cells: Any = None
    labels: Any = None
    weights: Any = None


class MomentSums:
    """By part and component: Σ r, Σ r e, and the lower triangle or the diagonal of Σ r e eᵀ.

    e is the row less the component's centre. Only rows that have a share are visited. Under
    diagonal covariances, NaN takes the mean and the variance that it has in `holes`.
    """

    def __init__(self, kind: str, centers: Array, holes: Model | None = None) -> None:
        self.kind, self.centers, self.holes = kind, centers, holes
        (self.K, self.d), self.dtype = centers.shape, centers.dtype
        self.is_matrix = kind in ("full", "tied")
        self.size = self.K * (
            1 + self.d + (self.d * (self.d + 1) // 2 if self.is_matrix else self.d)
        )
        self.parts: Any = None

    @cached_property
    def given(self) -> Parameters:
        """It goes up when the card already has work."""
        holes = self.holes
        return Parameters(
            centers=(self.centers, self.dtype),
            means=(holes and holes.means, self.dtype),
            variances=(holes and holes.factors**-2, self.dtype),
        )

    def reserve(self, n_parts: int) -> int:
        """Returns how many parts there are: as many as were first asked for."""
        if self.parts is None:
            self.parts = cupy.zeros((n_parts, self.size))
        return len(self.parts)

    def add(self, rows: Rows, shares: Shares) -> None:
        d, given = self.d, self.given
        if self.is_matrix:
            owned = 2 if d <= 16 else 6 if 32 < d <= 48 else 4
        else:
            owned = next((n for n in (1, 2, 4) if d <= 8 * n), 32 // self.dtype.itemsize)
        side = ceil_div(d, 8 * owned)
        moments = rows.kernel(
            "moments",
            "moments",
            MATRIX=self.is_matrix,
            HOLES=self.holes is not None,
            OWNED=owned,
            PANEL=shares.cells is not None,
        )
        warps_each = self.K * (side * (side + 1) // 2 if self.is_matrix else side)
        n_slices = self.reserve(slices_for(moments.wave, warps_each, rows.n, 8 * self.size))
        per_slice = round_up(ceil_div(rows.n, n_slices), 32)
        job = given.centers, self.K, per_slice, given.means, given.variances, self.parts
        moments.warps(n_slices * warps_each, rows, shares, job)

    def summed(self) -> Any:
        """Of shape (K, sums), on the card. It becomes the only part."""
        if len(self.parts) > 1:
            parts, self.parts = self.parts, cupy.empty((1, self.size))
            add_parts(parts, len(parts), self.size, self.parts)
        return self.parts.reshape(self.K, -1)

    def finish(self, totals: Totals | None = None) -> Found:
        K, d, n_pooled = self.K, self.d, self.K if self.kind == "tied" else 1
        n_entries = K // n_pooled * (d * d if self.is_matrix else d)
        counts, means, spreads = N_TOTALS + 1, N_TOTALS + 1 + K, N_TOTALS + 1 + K + K * d
        result = cupy.zeros(spreads + n_entries)
        if totals:
            totals.add_to(result)
        out = tuple(result.data.ptr + 8 * at for at in (counts, means, spreads, N_TOTALS))
        shape = K, d, self.is_matrix, n_pooled
        kernel("conclude", "central_moments", self.dtype).threads(
            n_entries, self.summed(), self.given.centers, *shape, lossy(self.dtype), out
        )
        found = download(result)
        covariances = found[spreads:].reshape(
            {"full": (K, d, d), "tied": (d, d)}.get(self.kind, (K, d))
        )
        moments = (
            found[counts:means].copy(),
            found[means:spreads].reshape(K, d).copy(),
            covariances.mean(axis=1) if self.kind == "spherical" else covariances,
        )
        return Found(total_of(found), moments, not found[N_TOTALS])


class DenseSums(MomentSums):
    """Diagonal moments about one origin, as a product with the whole panel."""

    n_powers = 2

    def __init__(self, model: Model) -> None:
        kind = "spherical" if model.kind == "spherical" else "diag"
        super().__init__(kind, np.broadcast_to(model.origin, model.means.shape))

    def add(self, rows: Rows, shares: Shares) -> None:
        owned = 2 if self.d <= 16 else 4
        bands = 1 + (self.K > 16 and owned * self.n_powers * self.dtype.itemsize <= 32)
        shape = {"BANDS": bands, "OWNED": owned, "POWERS": self.n_powers}
        dense = rows.kernel("dense_moments", "dense_moments", **shape)
        warps_each = ceil_div(self.K, 16 * bands) * ceil_div(self.d, 8 * owned)
        n_slices = self.reserve(slices_for(dense.wave // 2, warps_each, rows.n, 8 * self.size))
        panel, per_slice = (shares.cells, self.K, rows.n), round_up(ceil_div(rows.n, n_slices), 32)
        dense.warps(n_slices * warps_each, rows, panel, self.given.centers, per_slice, self.parts)


class PooledSums(DenseSums):
    """A tied covariance is that of all the rows, less that of the means."""

    n_powers = 1

    def __init__(self, model: Model) -> None:
        super().__init__(model)
        self.everything = MomentSums("tied", model.origin[None])

    def add(self, rows: Rows, shares: Shares) -> None:
        super().add(rows, shares)
        self.everything.add(rows, Shares(weights=shares.weights))

    def finish(self, totals: Totals | None = None) -> Found:
        log_likelihood, (counts, means, _), _ = super().finish(totals)
        _, (total, center, covariance), is_precise = self.everything.finish()
        spread = (means - center) * np.sqrt(counts / total)[:, None]
        between = times(spread.T, spread)
        within = covariance - between
        is_precise &= bool((within.diagonal() >= lossy(self.dtype) * between.diagonal()).all())
        return Found(log_likelihood, (counts, means, within), is_precise)


def sums_for(model: Model) -> MomentSums:
    """For complete rows, and shares in a panel. One origin serves if every mean is near it."""
    K, most = len(model.means), 0.5 / lossy(model.means.dtype)
    if model.kind == "tied" and K > 1 and np.square(model.whitened).sum(axis=1).mean() < most:
        return PooledSums(model)
    if not model.is_matrix and K >= 8 and np.square(model.whitened).max() < most:
        return DenseSums(model)
    return MomentSums(model.kind, model.means)
