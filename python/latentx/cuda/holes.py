"""Holes under full covariances: each component gets a copy of the rows with them filled."""

from typing import Any

import cupy
import numpy as np

from .._core.extension import native
from .._core.types import Array
from .model import Model
from .panel import Panel
from .transfer import PARTS_BYTES, Chunks, Parameters, Rows, download, empty_beside, rows_of


def hole_patterns(X: Array) -> Array:
    patterns = empty_beside(X, (len(X),), np.uint16)
    for _, cells, out in Chunks([X], outputs=[patterns]):
        (rows := rows_of(cells)).kernel("holes", "survey_holes").threads(
            rows.n, rows, None, out, None
        )
    return patterns


class Filling:
    """For the chunks of one pass."""

    def __init__(self, model: Model, panel: Panel) -> None:
        means, factors = model.means, model.factors
        self.panel, self.dtype, (K, d) = panel, means.dtype, means.shape
        self.factors = factors.astype(np.float64)
        precisions = native.factor_products(self.factors)
        self.given = Parameters(means=(means, self.dtype), precisions=(precisions, np.float64))
        self.d, self.precision_step = d, d * d * (len(factors) > 1)
        self.counts = cupy.empty(panel.n_rows, np.int32)
        self.copies = cupy.empty((K, panel.n_rows, d), self.dtype)
        self.scratch = cupy.empty(0)

    def fill(self, rows: Rows) -> Rows:
        """The copies. The panel gets the holes' terms of the log densities."""
        found = cupy.zeros(1, np.int32)
        rows.kernel("holes", "survey_holes").threads(rows.n, rows, self.counts, None, found)
        most = int(download(found)[0])
        each = most * (most + 5) // 2 + 1
        n_threads = max(min(int(PARTS_BYTES / 8 / each), self.panel.n_components * rows.n), 32)
        if self.scratch.size < each * n_threads:
            self.scratch = cupy.empty(max(each * n_threads, int(PARTS_BYTES / 8)))
        self.rows, self.n_threads, given = rows, n_threads, self.given
        self.job = given.means, given.precisions, self.precision_step, self.scratch, n_threads, most
        self.filled = copies = Rows(self.copies, rows.n, self.d, 1, self.panel.n_rows * self.d)
        rows.kernel("holes", "fill_holes").threads(
            n_threads, rows, self.job, copies, self.panel.struct(rows.n)
        )
        return copies

    def start_covariances(self, total_weight: float) -> None:
        """In units of the features' deviations, the sums lie between ± total_weight."""
        K, _, d = self.copies.shape
        inverses = np.linalg.inv(self.factors)
        variances = np.broadcast_to(np.einsum("kij,kij->kj", inverses, inverses), (K, d))
        self.units = cupy.asarray(2.0**30 / np.sqrt(variances) / np.sqrt(total_weight))
        self.covariances = cupy.zeros((K, d * (d + 1) // 2, 2), np.int64)

    def add_covariances(self) -> None:
        """Those of the holes of the last chunk, by the shares in the panel."""
        panel = self.panel.struct(self.rows.n)
        self.rows.kernel("holes", "add_hole_covariances").threads(
            self.n_threads, self.rows, self.job, panel, self.units, self.covariances
        )

    def total_covariances(self) -> Any:
        """Their lower triangles, on the card."""
        i, j = map(cupy.asarray, np.tril_indices(self.d))
        whole, fraction = self.covariances[..., 0], self.covariances[..., 1]
        return (whole + fraction * 2.0**-30) / self.units[:, i] / self.units[:, j]
