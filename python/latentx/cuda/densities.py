"""A Gaussian mixture on the card, in the form that suits its shape."""

import math
from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import cupy
import numpy as np
from scipy.special import betaln, gammaln

from .._core.types import Array, GaussianModel
from .holes import Filling
from .launch import ceil_div, kernel, lanes_for, round_up
from .moments import MomentSums
from .panel import Outputs, Panel, Totals, even_group
from .transfer import Parameters, Rows, padded, shaped

_HALF_LOG_2PI = math.log(2 * math.pi) / 2
#: The registers that a lane of the narrow pass may give to its components, and its widest rows.
_REGISTERS, _NARROW = 144, 8


class Model(NamedTuple):
    """Checked, and at the data's precision."""

    kind: str
    weights: Array
    means: Array
    #: Of shape (K, d, d), (1, d, d) if tied, or (K, d).
    factors: Array
    #: The log joint density at each mean.
    offsets: Array
    degrees: Array | None

    @property
    def is_matrix(self) -> bool:
        return self.factors.ndim == 3


def checked(model: GaussianModel, X: Array) -> Model:
    kind, K, d = model[0], len(model[2]), X.shape[1]
    means, weights = (
        shaped(model[2], (K, d), "means_", X.dtype),
        shaped(model[1], (K,), "weights_", X.dtype),
    )
    shape = {"full": (K, d, d), "tied": (d, d), "diag": (K, d), "spherical": (K,)}[kind]
    factors = shaped(model[3], shape, "precisions_cholesky_", X.dtype)
    if kind in ("full", "tied"):
        factors = factors.reshape(-1, d, d)
    else:
        factors = np.broadcast_to(factors.reshape(K, -1), (K, d))
    diagonals = factors.diagonal(0, 1, 2) if factors.ndim == 3 else factors
    with np.errstate(divide="ignore", invalid="ignore"):
        offsets = np.log(weights, dtype=np.float64) + np.log(diagonals, dtype=np.float64).sum(
            axis=1
        )
    offsets += (
        0 if model[4] is None else shaped(model[4], (K,), "log_factors")
    ) - d * _HALF_LOG_2PI
    degrees = None if model[5] is None else shaped(model[5], (K,), "degrees_of_freedom_")
    return Model(kind, weights, means, factors, offsets, degrees)


class Density(ABC):
    """`others` are more arrays for the card, in the data's type. They become part of `given`."""

    totals: Totals
    filling: Filling | None = None

    def __init__(self, model: Model, has_holes: bool, **others: Array | None) -> None:
        self.model, self.has_holes, self.others = model, has_holes, others
        (self.K, self.d), self.dtype = model.means.shape, model.means.dtype
        #: The bytes that it needs for each row of a chunk.
        self.workspace = float(self.dtype.itemsize * (self.K + 0.25))

    @abstractmethod
    def start(self, n_rows: int) -> None:
        """Go up to the card, for chunks of so many rows."""

    @abstractmethod
    def run(self, rows: Rows, outputs: Outputs, sums: MomentSums | None = None) -> None:
        """Meet the goal for a chunk, and add its moments to `sums`."""

    def _upload(self, width: int, factors: Array, **more: Array | None) -> None:
        model, dtype = self.model, self.dtype
        self.given = Parameters(
            means=(padded(model.means, width), dtype),
            factors=(factors, dtype),
            offsets=(model.offsets, dtype),
            degrees=(model.degrees, np.float64),
            tails=(None if model.degrees is None else _tails(model.degrees, self.d), np.float64),
            **{name: (values, dtype) for name, values in {**self.others, **more}.items()},
        )

    def _struct(self, factors: Any, width: int, step: int) -> tuple[Any, ...]:
        given, step = self.given, step * (self.model.kind != "tied")
        return given.means, factors, width, step, given.offsets, given.degrees, given.tails


def _tails(degrees: Array, d: int) -> Array:
    """log Γ(ν/2 + o) − log Γ(ν/2) − o log(ν/2), with o half the cells left by 0, 1, … d holes."""
    halves, o = degrees[:, None] / 2, np.arange(d, 0, -1) / 2
    return padded(gammaln(o) - betaln(halves, o) - o * np.log(halves), d + 1)


class Narrow(Density):
    """So small that a warp holds it in registers, with its moments about the means."""

    @staticmethod
    def most_owned(model: Model) -> int:
        d = model.means.shape[1]
        numbers = 3 * d + 4 + (d * (d + 1) if model.is_matrix else 2 * d)
        return 4 * _REGISTERS // (numbers * model.means.itemsize) * (d <= _NARROW)

    def __init__(self, model: Model, has_holes: bool, **others: Array | None) -> None:
        super().__init__(model, has_holes, **others)
        self.workspace = 0

    def start(self, n_rows: int) -> None:
        self._upload(self.d, self.model.factors)
        self.team = lanes_for(ceil_div(self.K, self.most_owned(self.model)))
        self.kernel = kernel(
            "narrow",
            "narrow_pass",
            self.dtype,
            WIDTH=self.d,
            MATRIX=self.model.is_matrix,
            TEAM=self.team,
            OWNED=ceil_div(self.K, self.team),
            SUMS="negligible" in self.others,
        )
        self.n_warps = min(self.kernel.wave, ceil_div(n_rows * self.team, 256))
        self.totals = Totals(self.n_warps)

    def run(self, rows: Rows, outputs: Outputs, sums: MomentSums | None = None) -> None:
        if sums:
            sums.reserve(self.n_warps)
        model = self._struct(self.given.factors, self.d, self.model.factors[0].size)
        per_warp = round_up(ceil_div(rows.n, self.n_warps), 32)
        out = self.totals.struct(outputs, self.n_warps)
        self.kernel.warps(self.n_warps, rows, model, self.K, per_warp, out, sums and sums.parts)


class OnPanel(Density):
    def start(self, n_rows: int) -> None:
        self.panel = Panel(self.K, n_rows, self.dtype)
        self.totals = self.panel.totals

    def shares(self) -> tuple[Any, ...]:
        return self.panel.cells, self.panel.step, None, None

    @abstractmethod
    def expected(self) -> tuple[Any, ...]:
        """As `Rows`: what each component expects in the holes of the last chunk."""


def cells_for(d: int, dtype: np.dtype[Any]) -> int:
    """How many a lane reads at once, when it takes differences."""
    return 16 // dtype.itemsize if d > 8 else 2


class Diagonal(OnPanel):
    def start(self, n_rows: int) -> None:
        super().start(n_rows)
        self.cells, scales, holes = cells_for(self.d, self.dtype), self.model.factors, {}
        self.width = round_up(self.d, 4 * self.cells)
        if self.has_holes:
            logs = np.log(scales, dtype=np.float64)
            holes = {
                "absences": padded(_HALF_LOG_2PI - logs, self.width),
                "fills": self.model.means,
                "variances": np.exp(-2 * logs),
            }
        nothing = dict.fromkeys(("absences", "fills", "variances"))
        self._upload(self.width, padded(scales, self.width), **{**nothing, **holes})

    def run(self, rows: Rows, outputs: Outputs, sums: MomentSums | None = None) -> None:
        given, group = self.given, even_group(self.K, 4 if self.has_holes else 8)
        diagonal = kernel(
            "diagonal",
            "diagonal",
            self.dtype,
            ALIGNED=rows.is_aligned,
            CELLS=self.cells,
            GROUP=group,
            HOLES=self.has_holes,
        )
        model = self._struct(given.factors, self.width, self.width)
        self.panel.fill(diagonal, (rows, model, given.absences), rows.n, outputs, group=group)
        if sums:
            sums.add(rows, self.shares(), (given.fills, given.variances))

    def expected(self) -> tuple[Any, ...]:
        return self.given.fills, 1, self.d, 0, 1, self.d


class Full(OnPanel):
    def __init__(self, model: Model, has_holes: bool, **others: Array | None) -> None:
        super().__init__(model, has_holes, **others)
        self.workspace *= 1 + has_holes * self.d

    def start(self, n_rows: int) -> None:
        super().start(n_rows)
        factors, self.n_blocks = self.model.factors, ceil_div(self.d, 8)
        self._upload(8 * self.n_blocks, factors)
        count = len(factors) * self.n_blocks**2
        self.blocks = cupy.empty(512 * count, np.uint8)
        self.constants = {"SPAN": min(self.n_blocks, 8), "ONE_SPAN": self.n_blocks <= 8}
        self.constants["HELD"] = self.n_blocks * self.dtype.itemsize <= 32
        self.arranged = False
        self.filling = Filling(self.model.means, factors, self.panel) if self.has_holes else None

    def run(self, rows: Rows, outputs: Outputs, sums: MomentSums | None = None) -> None:
        self.rows = rows = self.filling.fill(rows) if self.filling else rows
        constants = {**self.constants, "ALIGNED": rows.is_aligned}
        if not self.arranged:
            count, self.arranged = len(self.model.factors), True
            kernel("whiten", "arrange_factors", self.dtype, **constants).warps(
                count * self.n_blocks**2,
                self.given.factors,
                count,
                self.d,
                self.n_blocks,
                self.blocks,
            )
        model = self._struct(self.blocks, 8 * self.n_blocks, self.n_blocks**2)
        whiten = kernel("whiten", "whiten", self.dtype, **constants)
        self.panel.fill(
            whiten, (rows, model, self.filling and self.filling.counts), rows.n, outputs
        )
        if sums:
            sums.add(rows, self.shares())
            if self.filling:
                self.filling.add_covariances()

    def expected(self) -> tuple[Any, ...]:
        return self.rows


def density_of(model: Model, has_holes: bool, **others: Array | None) -> Density:
    is_plain = not has_holes and model.degrees is None and "moved" not in others
    if is_plain and len(model.means) <= 32 * Narrow.most_owned(model):
        return Narrow(model, has_holes, **others)
    return (Full if model.is_matrix else Diagonal)(model, has_holes, **others)
