"""Lloyd's algorithm on blocks of rows, which keeps nothing for a row between passes."""

from dataclasses import dataclass
from zlib import crc32

import numpy as np

from .._core.backend import kernels
from .._core.blocks import Blocks, add
from .._core.diagnosis import on_rows
from .._core.em import Problem, Run
from .._core.types import Array, Table
from ._lloyd import rows_of

#: The inertia, each cluster's weight and its Σ w (x − centre), and a checksum of each block's
#: labels.
Totals = tuple[float, Array, Array, list[int]]


@dataclass(slots=True)
class Centers:
    centers: Array
    checksums: list[int]
    settled: bool = False
    inertia: float = 0.0
    masses: Array | None = None


def totals_of(X: Table, weights: Array | None, centers: Array) -> Totals:
    labels = np.full(X.shape[0], -1, np.int32)
    found = on_rows(
        kernels.kmeans_assign, X, weights, centers, labels, None, np.zeros(len(centers))
    )
    return *found[1:], [crc32((labels if weights is None else labels[weights > 0]).data)]


def labels_of(X: Table, centers: Array) -> Array:
    return on_rows(kernels.kmeans_predict, X, centers)


def _farthest(
    X: Table, weights: Array | None, centers: Array, count: int
) -> list[tuple[float, Array, int, float]]:
    """Rows apart from their centres: minus the distance, the row, its cluster and its weight."""
    labels = labels_of(X, centers)
    places = kernels.kmeans_farthest(X, weights, centers, labels, count)
    return [
        (
            -float(np.square(row - centers[labels[i]]).sum()),
            row,
            int(labels[i]),
            1.0 if weights is None else weights[i],
        )
        for i, row in zip(places, rows_of(X, places), strict=True)
    ]


class BlockLloyd(Problem[Centers, Totals]):
    """Takes the steps of `Lloyd`."""

    def __init__(self, X: Blocks, weights: Array | None, variances: Array, tol: float) -> None:
        self.X, self.weights, self.tol = X, weights, tol * float(variances.mean())

    def start(self, centers: Array) -> Centers:
        return Centers(centers, [])

    def statistics(self, parameters: Centers) -> tuple[float, Totals]:
        totals = self.X.reduce(totals_of, add, parameters.centers, rows=[self.weights])
        return totals[0], totals

    def update(self, parameters: Centers, statistics: Totals) -> Centers:
        centers, (_, masses, residuals, checksums) = parameters.centers, statistics
        has_moved, masses, residuals = (
            checksums != parameters.checksums,
            masses.copy(),
            residuals.copy(),
        )
        if len(empty := np.flatnonzero(masses == 0)):
            far = self.X.reduce(_farthest, add, centers, len(empty), rows=[self.weights])
            for k, (_, row, old, weight) in zip(
                empty, sorted(far, key=lambda entry: entry[0]), strict=False
            ):
                for cluster, change in [(old, -weight), (k, weight)]:
                    masses[cluster] += change
                    residuals[cluster] += change * (row - centers[cluster])
                has_moved = True
        moved, _, shift, _ = kernels.kmeans_update(centers, masses, residuals)
        return Centers(moved, checksums, not has_moved or shift <= self.tol)

    def has_converged(self, parameters: Centers, change: float) -> bool:
        return parameters.settled

    def finish(self, run: Run[Centers]) -> None:
        p = run.parameters
        p.centers = p.centers.astype(self.X.dtype)
        p.inertia, p.masses, _, _ = self.statistics(p)[1]

    def improves(self, run: Run[Centers], best: Run[Centers]) -> bool:
        return run.parameters.inertia < best.parameters.inertia * (1 - 1e-12)
