"""Lloyd's algorithm and its seeding, for `KMeans` and for the mixtures that start from it."""

import math
from dataclasses import dataclass, field

import numpy as np
from sklearn.utils import gen_batches

from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.em import Problem, Run
from .._core.inputs import total_weight
from .._core.types import Array, Table, Tally


def kmeans_plusplus(
    X: Table, weights: Array | None, n_clusters: int, stream: np.random.RandomState
) -> Array:
    """Centres by greedy k-means++, from the random numbers that scikit-learn would draw."""
    n_trials = 2 + int(math.log(n_clusters))
    uniforms = stream.random_sample(1 + (n_clusters - 1) * n_trials)
    return rows_of(X, on_rows(kernels.kmeans_seed, X, weights, n_clusters, n_trials, uniforms))


def rows_of(X: Table, rows: Array) -> Array:
    """Some rows as a dense float64 array."""
    dense = X[rows] if isinstance(X, np.ndarray) else X[rows].toarray()
    return np.ascontiguousarray(dense, dtype=np.float64)


@dataclass(slots=True)
class Partition:
    """The state of one run. Each pass revises it by the rows that change cluster."""

    centers: Array
    labels: Array
    masses: Array
    #: Each row's lead of its centre over the next nearest, and how far each centre has since moved.
    margins: Array | None
    drifts: Array
    inertia: float = 0.0
    #: How much each update and the assignment after it lowered the inertia.
    falls: list[float] = field(default_factory=list)
    settled: bool = False

    def history(self) -> list[float]:
        """The inertia after each iteration, counted back from the last so that nothing cancels."""
        return np.cumsum([self.inertia, *self.falls[:0:-1]])[::-1].tolist()


class Lloyd(Problem[Partition, Tally]):
    """Stops when no row moves, or the centres' squared shift is `tol` of the mean variance."""

    def __init__(self, X: Table, weights: Array | None, variances: Array, tol: float) -> None:
        self.X = X
        self.weights = weights
        self.tol = tol * float(variances.sum()) / len(variances)
        self.total = total_weight(weights, X.shape[0])

    def start(self, centers: Array) -> Partition:
        n_rows, n_clusters = self.X.shape[0], len(centers)
        # Margins take 4 bytes a row, which long narrow data cannot spare and gains little from.
        affordable = 4 * n_rows <= 0.05 * self.X.size * self.X.dtype.itemsize + 16e6
        labels = np.empty(n_rows, dtype=np.int32)
        labels.fill(-1)
        margins = np.zeros(n_rows, dtype=np.float32) if affordable else None
        return Partition(centers, labels, np.zeros(n_clusters), margins, np.zeros(n_clusters))

    def statistics(self, parameters: Partition) -> tuple[float, Tally]:
        p = parameters
        moved = on_rows(
            kernels.kmeans_assign, self.X, self.weights, p.centers, p.labels, p.margins, p.drifts
        )
        p.inertia += moved[1]
        p.masses += moved[2]
        if p.falls:
            p.falls[-1] -= moved[1]
        return p.inertia, moved

    def update(self, parameters: Partition, statistics: Tally) -> Partition:
        # About their own mean, the residuals of the rows that stayed add up to those that left.
        p, (n_moved, _, _, residuals) = parameters, statistics
        before = p.inertia
        # A running mass this small may be only the rounding of what left.
        if p.masses[p.masses.argmin()] < 1e-9 * self.total:
            residuals, before = self._recount(p), p.inertia
            if self._fill_empty_clusters(p):
                residuals, n_moved = self._recount(p), n_moved + 1
        p.centers, p.drifts, shift, gain = kernels.kmeans_update(p.centers, p.masses, residuals)
        p.falls.append(before - p.inertia + gain)
        p.inertia -= gain
        p.settled = n_moved == 0 or shift <= self.tol
        return p

    def has_converged(self, parameters: Partition, change: float) -> bool:
        return parameters.settled

    def finish(self, run: Run[Partition]) -> None:
        """Clear the running sums' rounding, and make labels and inertia those of the centres."""
        p = run.parameters
        residuals = self._recount(p)
        means = kernels.kmeans_update(p.centers, p.masses, residuals)[0]
        stored = means.astype(self.X.dtype, copy=False)
        correction = stored - p.centers
        p.drifts += np.sqrt(np.einsum("kj,kj->k", correction, correction))
        p.centers = stored
        self.statistics(p)
        self._recount(p)
        p.margins = None

    def improves(self, run: Run[Partition], best: Run[Partition]) -> bool:
        new, old = run.parameters, best.parameters
        if new.inertia >= old.inertia * (1 - 1e-12):
            return False
        # The same partition under other names is no better, whatever the rounding says.
        renaming = np.zeros(len(new.centers), dtype=np.int32)
        renaming[new.labels] = old.labels
        for rows in gen_batches(len(new.labels), 2**18):
            differs = renaming[new.labels[rows]] != old.labels[rows]
            if (differs if self.weights is None else self.weights[rows][differs]).any():
                return True
        return False

    def _recount(self, p: Partition) -> Array:
        """Set the inertia and the masses from all rows, and return the residuals."""
        _, p.inertia, p.masses, residuals = on_rows(
            kernels.kmeans_totals, self.X, self.weights, p.centers, p.labels
        )
        return residuals

    def _fill_empty_clusters(self, p: Partition) -> bool:
        """Give each empty cluster one of the rows farthest from their centres, if any is apart."""
        empty = np.flatnonzero(p.masses == 0)
        if len(empty) == 0:
            return False
        rows = kernels.kmeans_farthest(self.X, self.weights, p.centers, p.labels, len(empty))
        p.labels[rows] = empty[: len(rows)]
        if p.margins is not None:
            p.margins[rows] = 0
        return len(rows) > 0


class RoughLloyd(Lloyd):
    """For a mixture's start, which needs only the last labels."""

    def finish(self, run: Run[Partition]) -> None:
        if run.parameters.drifts.any():
            self.statistics(run.parameters)
