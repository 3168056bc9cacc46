"""Weighted moments about each component's centre."""

from typing import Any, NamedTuple

import cupy
import numpy as np

from .._core.types import Moments
from .launch import ceil_div, kernel, round_up
from .panel import N_TOTALS, Totals, add_parts, slices_for, total_of
from .transfer import Rows, download


class Found(NamedTuple):
    log_likelihood: float
    moments: Moments
    #: False if a mean lies so far from its centre that the variances have lost precision.
    is_precise: bool


class MomentSums:
    """By part and component: Σ r, Σ r e, and the lower triangle or the diagonal of Σ r e eᵀ."""

    def __init__(
        self, covariance_type: str, shape: tuple[int, ...], dtype: Any, centers: int
    ) -> None:
        self.kind, (self.K, self.d), self.dtype = covariance_type, shape, dtype
        self.centers, self.is_matrix = centers, covariance_type in ("full", "tied")
        self.size = self.K * (
            1 + self.d + (self.d * (self.d + 1) // 2 if self.is_matrix else self.d)
        )
        self.parts: Any = None

    def reserve(self, n_parts: int) -> int:
        """Returns how many parts there are: as many as were first asked for."""
        if self.parts is None:
            self.parts = cupy.zeros((n_parts, self.size))
        return len(self.parts)

    def add(
        self, rows: Rows, shares: tuple[Any, ...], holes: tuple[Any, Any] = (None, None)
    ) -> None:
        """`shares` is the kernel's struct. `holes` are the means and variances that NaN has."""
        d = self.d
        if self.is_matrix:
            owned = 2 if d <= 16 else 6 if 32 < d <= 48 else 4
        else:
            owned = next((n for n in (1, 2, 4) if d <= 8 * n), 32 // self.dtype.itemsize)
        side = ceil_div(d, 8 * owned)
        moments = kernel(
            "moments",
            "moments",
            self.dtype,
            ALIGNED=rows.is_aligned,
            MATRIX=self.is_matrix,
            HOLES=holes[0] is not None,
            OWNED=owned,
            ONE_BLOCK=side == 1 and self.is_matrix,
        )
        warps_each = self.K * (side * (side + 1) // 2 if self.is_matrix else side)
        n_slices = self.reserve(slices_for(moments.wave, warps_each, rows.n, 8 * self.size))
        job = self.centers, self.K, round_up(ceil_div(rows.n, n_slices), 32), *holes, self.parts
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
        lossy = float(np.finfo(self.dtype).eps) ** 0.25
        kernel("conclude", "central_moments", self.dtype).threads(
            n_entries, self.summed(), self.centers, K, d, self.is_matrix, n_pooled, lossy, out
        )
        found = download(result)
        shape = {"full": (K, d, d), "tied": (d, d)}.get(self.kind, (K, d))
        covariances = found[spreads:].reshape(shape)
        moments = (
            found[counts:means].copy(),
            found[means:spreads].reshape(K, d).copy(),
            covariances.mean(axis=1) if self.kind == "spherical" else covariances,
        )
        return Found(total_of(found), moments, not found[N_TOTALS])
