"""The E-step of a Gaussian mixture, in the form that suits the model."""

from abc import ABC, abstractmethod
from typing import Any

import cupy
import numpy as np
from scipy.special import betaln, gammaln

from .._core.types import Array
from .holes import Filling
from .launch import ceil_div, kernel, lanes_for, round_up
from .model import HALF_LOG_2PI, Model, lossy, times
from .moments import MomentSums
from .panel import Outputs, Panel, Totals, even_group
from .transfer import Parameters, Rows, padded

#: The registers that a lane of the narrow pass may give to its components, and its widest rows.
_REGISTERS, _NARROW = 144, 8
#: The blocks of columns that a warp whitens at once.
_SPAN = 8


class Density(ABC):
    """For one pass. With `negligible`, the responsibilities below that are not shares."""

    totals: Totals

    def __init__(self, model: Model, has_holes: bool, negligible: Array | None = None) -> None:
        self.model, self.has_holes, self.negligible = model, has_holes, negligible
        (self.K, self.d), self.dtype = model.means.shape, model.means.dtype

    @property
    def workspace(self) -> float:
        """The bytes that it needs for each row of a chunk."""
        return self.dtype.itemsize * (self.K + 0.25)

    @abstractmethod
    def start(self, n_rows: int) -> None:
        """Go up to the card, for chunks of so many rows."""

    @abstractmethod
    def run(self, rows: Rows, outputs: Outputs) -> None:
        """Meet the goal for a chunk."""

    def _upload(self, **arrays: Array | None) -> None:
        degrees = self.model.degrees
        self.given = Parameters(
            degrees=(degrees, np.float64),
            tails=(None if degrees is None else _tails(degrees, self.d), np.float64),
            negligible=(self.negligible, self.dtype),
            **{name: (values, self.dtype) for name, values in arrays.items()},
        )

    def _struct(self, factors: Any, step: int) -> tuple[Any, ...]:
        given, step = self.given, step * (self.model.kind != "tied")
        return given.means, factors, step, given.offsets, given.degrees, given.tails


def _tails(degrees: Array, d: int) -> Array:
    """log Γ(ν/2 + o) − log Γ(ν/2) − o log(ν/2), with o half the cells left by 0, 1, … d holes."""
    halves, o = degrees[:, None] / 2, np.arange(d, 0, -1) / 2
    return padded(gammaln(o) - betaln(halves, o) - o * np.log(halves), d + 1)


class Narrow(Density):
    """So small that a warp holds it in registers, together with its moments about the means."""

    @staticmethod
    def most_owned(model: Model) -> int:
        d = model.means.shape[1]
        numbers = 3 * d + 4 + (d * (d + 1) if model.is_matrix else 2 * d)
        return 4 * _REGISTERS // (numbers * model.means.itemsize) * (d <= _NARROW)

    @property
    def workspace(self) -> float:
        return 0

    def start(self, n_rows: int) -> None:
        model = self.model
        self._upload(means=model.means, factors=model.factors, offsets=model.offsets)
        self.sums, self.n_warps = MomentSums(model.kind, model.means), 0

    def run(self, rows: Rows, outputs: Outputs) -> None:
        team, has_sums = (
            lanes_for(ceil_div(self.K, self.most_owned(self.model))),
            outputs.goal == "shares",
        )
        shape = {"MATRIX": self.model.is_matrix, "TEAM": team, "OWNED": ceil_div(self.K, team)}
        narrow = rows.kernel("narrow", "narrow_pass", SUMS=has_sums, STUDENT=False, **shape)
        if not self.n_warps:
            self.n_warps = min(narrow.wave, ceil_div(rows.n * team, 256))
            self.totals = Totals(self.n_warps)
        if has_sums:
            self.sums.reserve(self.n_warps)
        model = self._struct(self.given.factors, self.model.factors[0].size)
        per_warp = round_up(ceil_div(rows.n, self.n_warps), 32)
        out = self.totals.struct(outputs, self.n_warps)
        narrow.warps(self.n_warps, rows, model, self.K, per_warp, out, self.sums.parts)


class OnPanel(Density):
    def start(self, n_rows: int) -> None:
        self.panel = Panel(self.K, n_rows, self.dtype)
        self.totals = self.panel.totals
        self.options = {"HOLES": self.has_holes, "STUDENT": self.model.degrees is not None}


def cells_for(d: int, dtype: np.dtype[Any]) -> int:
    """How many a lane reads at once, when it takes differences."""
    return 16 // dtype.itemsize if d > 8 else 2


class Diagonal(OnPanel):
    def start(self, n_rows: int) -> None:
        super().start(n_rows)
        model, self.cells = self.model, cells_for(self.d, self.dtype)
        self.width = width = round_up(self.d, 4 * self.cells)
        self._upload(
            means=padded(model.means, width),
            factors=padded(model.factors, width),
            offsets=model.offsets,
            absences=padded(HALF_LOG_2PI - np.log(model.factors), width)
            if self.has_holes
            else None,
        )

    def run(self, rows: Rows, outputs: Outputs) -> None:
        given, group = self.given, even_group(self.K, 4 if self.has_holes else 8)
        shape = {"CELLS": self.cells, "GROUP": group, **self.options}
        diagonal = rows.kernel("diagonal", "diagonal", **shape)
        model = self._struct(given.factors, self.width)
        self.panel.fill(diagonal, (rows, model, given.absences), rows.n, outputs, group=group)
        #: As `Rows`: what each component expects in the holes of that chunk.
        self.expected = given.means, 1, 0, 1, self.width


class Full(OnPanel):
    @property
    def workspace(self) -> float:
        return super().workspace * (1 + self.has_holes * self.d)

    def start(self, n_rows: int) -> None:
        super().start(n_rows)
        model, self.n_blocks = self.model, ceil_div(self.d, 8)
        means = padded(model.means, 8 * self.n_blocks)
        self._upload(means=means, factors=model.factors, offsets=model.offsets)
        count = len(model.factors) * self.n_blocks**2
        self.blocks = cupy.empty(512 * count, np.uint8)
        kernel("arrange", "arrange_factors", self.dtype).warps(
            count, self.given.factors, len(model.factors), self.d, self.n_blocks, self.blocks
        )
        self.filling = Filling(model, self.panel) if self.has_holes else None

    def run(self, rows: Rows, outputs: Outputs) -> None:
        self.expected = rows = self.filling.fill(rows) if self.filling else rows
        whiten = rows.kernel("whiten", "whiten", SPAN=_SPAN, **self.options)
        model = self._struct(self.blocks, self.n_blocks**2)
        holes = self.filling and self.filling.counts
        self.panel.fill(whiten, (rows, model, holes), rows.n, outputs)


class Expanded(OnPanel):
    """Diagonal or tied components that lie close, with their squares multiplied out."""

    @staticmethod
    def suits(model: Model) -> bool:
        if model.kind == "full" or len(model.means) < (2 if model.is_matrix else 8):
            return False
        # The terms are larger than the squared distance that they add up to by this factor.
        return float(np.square(model.whitened).mean(axis=1).max()) * lossy(model.means.dtype) < 0.5

    @property
    def workspace(self) -> float:
        return super().workspace + 3 * self.dtype.itemsize * self.model.is_matrix

    def start(self, n_rows: int) -> None:
        super().start(n_rows)
        model, width, z = self.model, round_up(self.d, 8), self.model.whitened
        self.shared = self.centred = None
        if model.is_matrix:
            powers = [times(z, np.triu(model.factors[0]).T)]
            one = Model("tied", model.weights[:1], model.origin[None], model.factors, np.zeros(1))
            self.centred, self.shared = Full(one, False), cupy.empty(n_rows, self.dtype)
            self.centred.start(n_rows)
        else:
            powers = [z * model.factors, np.square(model.factors, dtype=np.float64) / -2]
        self.span = even_group(ceil_div(self.K, 8), 32 // self.dtype.itemsize)
        terms = np.zeros((len(powers), round_up(self.K, 8 * self.span), width), self.dtype)
        terms[:, : self.K, : self.d] = powers
        self._upload(
            origin=padded(model.origin, width),
            blocks=terms.reshape(len(powers), -1, 8, width // 8, 8).transpose(1, 3, 0, 2, 4),
            offsets=model.offsets - np.einsum("kj,kj->k", z, z) / 2,
        )

    def run(self, rows: Rows, outputs: Outputs) -> None:
        if self.centred:
            self.centred.run(rows, Outputs("log_densities", self.shared))
        shape = {"SPAN": self.span, "POWERS": 2 - self.model.is_matrix}
        expanded = rows.kernel("expanded", "expanded", **shape)
        terms = self.given.origin, self.given.blocks, self.given.offsets, self.shared
        self.panel.fill(expanded, (rows, terms), rows.n, outputs, group=8 * self.span)


def density_of(
    model: Model, has_holes: bool, negligible: Array | None = None, on_panel: bool = False
) -> Density:
    form: type[Density] = Full if model.is_matrix else Diagonal
    if not has_holes and model.degrees is None:
        if not on_panel and len(model.means) <= 32 * Narrow.most_owned(model):
            form = Narrow
        elif Expanded.suits(model):
            form = Expanded
    return form(model, has_holes, negligible)
