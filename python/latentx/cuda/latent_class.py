"""The passes of a latent-class model over dense, discrete rows."""

from functools import lru_cache
from itertools import pairwise
from typing import Any

import cupy
import numpy as np

from .._core.backend import lacking
from .._core.types import Array, ClassModel, ClassRows, Moments
from .launch import C_TYPES, Kernel, ceil_div, kernel, round_up
from .panel import (
    N_TOTALS,
    Outputs,
    Panel,
    add_parts,
    even_group,
    scores_beside,
    slices_for,
    total_of,
)
from .transfer import Chunks, Parameters, download, empty_beside, rows_of, shaped

_MOST_LEVELS = 1024
_NO_FAULT = 2**62


def pack_answers(
    X: Array, levels: Array, offsets: Array, radices: Array, starts: Array, lenient: bool
) -> tuple[Array | None, int]:
    n_groups, code = len(starts) - 1, np.dtype(np.uint16 if radices.max() > 256 else np.uint8)
    given = Parameters(
        levels=(levels, np.float64),
        offsets=(shaped(offsets, (X.shape[1] + 1,), "The levels", np.int64), np.int64),
        radices=(radices, np.int64),
        starts=(starts, np.int64),
    )
    book = given.levels, given.offsets, given.radices, given.starts, n_groups, lenient
    codes, bad = empty_beside(X, (n_groups, len(X)), code), cupy.full(1, _NO_FAULT, np.int64)
    pack = kernel("answers", "pack_answers", CELL=C_TYPES[X.dtype.char], CODE=C_TYPES[code.char])
    for first, cells, out in Chunks([X], outputs=[codes.T]):
        n_warps = ceil_div(len(cells), 32) * ceil_div(n_groups, 4)
        pack.warps(
            n_warps,
            (cells, len(cells), X.shape[1], *rows_of(cells)[2:4]),
            book,
            out,
            rows_of(out).column_step,
            first,
            bad,
        )
    fault = int(download(bad)[0])
    return (codes, -1) if fault == _NO_FAULT else (None, fault)


def class_scores(rows: ClassRows, model: ClassModel, output: str) -> Array:
    own = _Pass(rows, model)
    scores = scores_beside(own.codes, own.K, output, np.float64)
    for _, codes, out in own.start(outputs=[scores]):
        own.run(codes, Outputs(output, out))
    own.panel.totals.total()
    return scores


def class_log_likelihood(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> float:
    own = _Pass(rows, model)
    for _, codes, weights, known in own.start(sample_weight, labels):
        own.run(codes, Outputs("log_likelihood", None, weights, known))
    return own.panel.totals.total()


def class_statistics(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> tuple[float, Array, Moments]:
    own = _Pass(rows, model)
    K, size, count = own.K, 8 * own.K * own.slots.n_planes, own.kernel("count_slots")
    scale = 2.0**62 / (1.0 if sample_weight is None else float(sample_weight.max()))
    chunks = own.start(sample_weight, labels)
    warps_each = ceil_div(own.slots.n_planes, 8) * ceil_div(K, own.group)
    parts = cupy.zeros((slices_for(count.wave // 2, warps_each, chunks.size, 8 * size), size))
    for _, codes, weights, known in chunks:
        own.run(codes, Outputs("shares", None, weights, known, own.given.zeros))
        n_rows, panel = len(codes), own.panel.struct(len(codes))
        own.kernel("slice_shares").threads(K * ceil_div(n_rows, 32) * 4, panel, scale)
        per_slice = round_up(ceil_div(n_rows, len(parts)), 32)
        count.warps(len(parts) * warps_each, own.planes, panel, per_slice, parts)

    sums, result = cupy.empty(size), cupy.empty(N_TOTALS + K + K * own.n_levels)
    add_parts(parts, len(parts), size, sums)
    own.panel.totals.add_to(result)
    out = (result.data.ptr + 8 * at for at in (N_TOTALS, N_TOTALS + K))
    own.kernel("count_levels").threads(
        K * len(rows[0]), sums, K, own.slots.struct, own.slots.n_planes, scale, *out
    )
    found = download(result)
    moments = found[N_TOTALS : N_TOTALS + K].copy(), np.empty((K, 0)), np.empty((K, 0))
    return total_of(found), found[N_TOTALS + K :].reshape(K, -1), moments


class _Slots:
    """The kernels' struct of that name, for one way of packing the columns."""

    def __init__(self, radices: Array, starts: Array, offsets: Array) -> None:
        sizes = [int(radices[first:end].prod()) for first, end in pairwise(starts)]
        codes, levels, firsts = np.arange(max(sizes)), [], []
        groups: list[int] = []
        bits: list[Array] = []
        for group, (first, end) in enumerate(pairwise(starts)):
            digits = np.unravel_index(codes % sizes[group], radices[first:end], "F")
            for j in range(first, end):
                firsts.append(len(bits))
                for digit in range(1, radices[j]):
                    level = offsets[j] + digit
                    levels.append((level if level < offsets[j + 1] else -1, offsets[j]))
                    bits.append(digits[j - first] == digit)
            spare = -len(bits) % 8
            bits, levels = bits + spare * [codes < 0], levels + spare * [(-1, -1)]
            groups += (len(bits) // 8 - len(groups)) * [group]
        self.n_planes = round_up(len(groups) + 1, 4)
        spare = 8 * self.n_planes - len(bits)
        self._given = given = Parameters(
            groups=(np.array(groups + spare // 8 * [0]), np.int64),
            bytes=(np.packbits(bits + spare * [codes >= 0], 0, "little"), np.uint8),
            levels=(np.array(levels + spare * [(-1, -1)]), np.int32),
            offsets=(offsets, np.int64),
            firsts=(np.array(firsts), np.int64),
            radices=(radices, np.int64),
        )
        columns = given.offsets, given.firsts, given.radices, len(radices)
        self.struct = given.groups, given.bytes, len(codes), given.levels, *columns
        # Another stream may be the next to use it.
        cupy.cuda.get_current_stream().synchronize()


@lru_cache(4)
def _slots(card: int, *arrays: bytes) -> _Slots:
    return _Slots(*(np.frombuffer(array, np.int64) for array in arrays))


class _Pass:
    def __init__(self, rows: ClassRows, model: ClassModel) -> None:
        radices, starts, cells, measurements, _ = rows
        if cells.ndim == 1 or measurements is not None or radices.max() > _MOST_LEVELS:
            raise lacking(
                f"classes of sparse rows, continuous columns or over {_MOST_LEVELS} levels"
            )
        self.codes, self.K, self.n_levels = cells.T, len(model[0]), int(model[2][-1])
        self.group = even_group(self.K, 8)
        arrays = (np.asarray(array, np.int64).tobytes() for array in (radices, starts, model[2]))
        self.slots = slots = _slots(cupy.cuda.runtime.getDevice(), *arrays)
        with np.errstate(divide="ignore"):
            self.given = Parameters(
                table=(shaped(model[1], (self.K, self.n_levels), "The probabilities"), np.float64),
                log_weights=(np.log(shaped(model[0], (self.K,), "weights_")), np.float64),
                zeros=(np.zeros(self.K), np.float64),
            )
        count = self.K * slots.n_planes
        self.odds, parts, self.bases = (
            cupy.empty(8 * count, np.int64),
            cupy.empty(count),
            cupy.empty(self.K),
        )
        self.kernel("arrange_odds").threads(
            count,
            self.given.table,
            self.K,
            self.n_levels,
            slots.struct,
            slots.n_planes,
            self.odds,
            parts,
        )
        add_parts(parts, slots.n_planes, self.K, self.bases)

    def kernel(self, name: str) -> Kernel:
        return kernel("classes", name, CODE=C_TYPES[self.codes.dtype.char], GROUP=self.group)

    def start(self, *inputs: Any, outputs: Any = ()) -> Chunks:
        count = self.slots.n_planes
        chunks = Chunks([self.codes, *inputs], outputs=outputs, workspace=8 * self.K + 2 + count)
        self.panel = Panel(self.K, chunks.size, np.float64)
        self.planes = cupy.empty((count, chunks.size), np.uint8), count, chunks.size
        return chunks

    def run(self, codes: Any, outputs: Outputs) -> None:
        n_rows, codes = (
            len(codes),
            codes.T if codes.strides[0] == codes.itemsize else codes.T.copy(),
        )
        self.kernel("expand_codes").threads(
            self.slots.n_planes * ceil_div(n_rows, 64) * 16,
            *(codes, rows_of(codes).row_step, n_rows, self.slots.struct, self.planes),
        )
        arguments = self.planes, self.odds, self.given.log_weights, self.bases
        self.panel.fill(self.kernel("log_joints"), arguments, n_rows, outputs, 64, self.group)
