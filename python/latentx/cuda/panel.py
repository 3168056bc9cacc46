"""What the passes of all mixtures share: the panel of a chunk, and sums in a fixed order."""

from typing import Any, NamedTuple

import cupy
import numpy as np

from .launch import Kernel, ceil_div, kernel, round_up
from .transfer import PARTS_BYTES, download, empty_beside, require_finite

#: In the order of the kernels' `Goal`.
GOALS = (
    *("log_densities", "responsibilities", "labels", "entropies", "distances"),
    *("log_likelihood", "shares"),
)
#: The warps' totals are added up to this many on the card.
N_TOTALS = 32


def scores_beside(X: Any, n_components: int, output: str, dtype: Any) -> Any:
    by_component = output in ("responsibilities", "distances")
    shape = (len(X), n_components) if by_component else (len(X),)
    return empty_beside(X, shape, np.int64 if output == "labels" else dtype)


def add_parts(parts: Any, n_parts: int, size: int, sums: Any) -> None:
    width = 32 if n_parts < 8 or size > 2**17 else 4 if size > 2048 else 1
    kernel("conclude", "add_parts").warps(ceil_div(size, width), parts, n_parts, size, width, sums)


def slices_for(wave: int, warps_each: int, n_rows: int, bytes_each: int) -> int:
    """Into how many slices to cut a chunk, so that their warps fill the card twice over."""
    return max(min(2 * wave // warps_each, n_rows // 256, int(PARTS_BYTES // bytes_each)), 1)


class Outputs(NamedTuple):
    goal: str
    values: Any = None
    weights: Any = None
    labels: Any = None
    negligible: Any = None


class Totals:
    """Each warp's Σ weight × log p(x)."""

    def __init__(self, n_warps: int) -> None:
        self._cells, self._n_used = cupy.zeros(round_up(n_warps, N_TOTALS)), 0

    def struct(self, outputs: Outputs, n_warps: int) -> tuple[Any, ...]:
        self._n_used = max(self._n_used, n_warps)
        return GOALS.index(outputs.goal), *outputs[1:], self._cells

    def add_to(self, sums: Any) -> None:
        add_parts(self._cells, ceil_div(self._n_used, N_TOTALS), N_TOTALS, sums)

    def total(self) -> float:
        sums = cupy.empty(N_TOTALS)
        self.add_to(sums)
        return total_of(download(sums))


def total_of(sums: Any) -> float:
    return require_finite(sum(sums[:N_TOTALS].tolist()))


class Panel:
    """A number for each component and each row of a chunk, by tiles of 32 rows."""

    def __init__(self, n_components: int, n_rows: int, dtype: Any) -> None:
        self.n_components, self.n_rows, self.dtype = n_components, n_rows, np.dtype(dtype)
        self.cells = cupy.empty((n_rows // 32, n_components, 32), dtype)
        self.totals = Totals(n_rows * self.dtype.itemsize // 32)

    def struct(self, n_rows: int) -> tuple[Any, ...]:
        return self.cells, self.n_components, n_rows

    def fill(
        self,
        density: Kernel,
        arguments: tuple[Any, ...],
        n_rows: int,
        outputs: Outputs,
        tile: int = 32,
        group: int = 1,
    ) -> None:
        """Run a kernel whose warps take `tile` rows, and `group` components at a time."""
        n_tiles, K, panel = ceil_div(n_rows, tile), self.n_components, self.struct(n_rows)
        per_warp = round_up(ceil_div(K, max(4 * density.wave // n_tiles, 1)), group)
        n_warps = n_tiles if per_warp >= K else ceil_div(n_rows * self.dtype.itemsize, 32)
        out = self.totals.struct(outputs, n_warps)
        density.warps(n_tiles * ceil_div(K, per_warp), *arguments, panel, per_warp, out)
        if per_warp < K:
            kernel("conclude", "conclude_rows", self.dtype).warps(n_warps, panel, out)


def even_group(count: int, most: int) -> int:
    """The size of the fewest groups, of at most `most`, that waste the least."""
    return ceil_div(count, ceil_div(count, most))
