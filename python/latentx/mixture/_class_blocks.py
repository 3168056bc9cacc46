"""Latent classes of rows that come in blocks."""

from copy import copy
from typing import Any

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.blocks import Blocks, add
from .._core.inputs import column_labels, total_weight
from .._core.types import Array, ClassModel
from ._answers import Answers
from ._class_em import ClassEM, Classes, Counts
from ._codebook import levels_in, united
from ._held import Held

#: A block's answers, weights and labels; or None if it has no weight.
Counted = tuple[Answers, Array | None, Array | None] | None


class BlockCells:
    """What `LatentClasses` needs of `Cells`. The estimator reads each block as new rows."""

    def __init__(
        self, estimator: Any, blocks: Blocks, weights: Array | None, labels: Array | None
    ) -> None:
        self.estimator, self.blocks, self.known = estimator, blocks, (weights, labels)
        self.shape, self.names = blocks.shape, column_labels(estimator)

    def levels(self) -> list[Array]:
        return self.blocks.reduce(_levels, united, copy(self.estimator), rows=self.known[:1])

    def encoded(self) -> Blocks:
        return self.blocks.mapped(_encoded, copy(self.estimator), rows=self.known)

    def sample(self, least: int, stream: np.random.RandomState) -> Counted:
        rows = self.blocks.sampled_rows(stream, least, *self.known)
        weights, labels = (None if each is None else each[rows] for each in self.known)
        factor = total_weight(self.known[0], self.shape[0]) / total_weight(weights, len(rows))
        scaled = factor * (np.ones(len(rows)) if weights is None else weights)
        return _encoded(self.blocks.take(rows), scaled, labels, self.estimator)


def _levels(block: Any, weights: Array | None, estimator: Any) -> list[Array] | None:
    if weights is not None and not weights.any():
        return None
    cells = estimator._read(block, reset=False)
    return levels_in(cells if weights is None else cells.take(np.flatnonzero(weights)))


def _encoded(block: Any, weights: Array | None, labels: Array | None, estimator: Any) -> Counted:
    if weights is not None and not weights.any():
        return None
    cells, weights, labels = estimator._kept(estimator._read(block, reset=False), weights, labels)
    rows = estimator._encode_for_fit(cells)
    if labels is None:
        rows, weights = rows.merged(weights)
    return rows, weights, labels


def _on_block(block: Counted, kernel: str, model: ClassModel, with_labels: bool) -> Any:
    return block and getattr(kernels, kernel)(*block[:2], block[2] if with_labels else None, model)


def _least_score(block: Counted, estimator: Any) -> float | None:
    return block and float(estimator._scores_of(block[0], "log_densities").min())


class BlockClassEM(ClassEM):
    def __init__(
        self, cells: BlockCells, offsets: Array, alpha: float, held: Held, tol: float
    ) -> None:
        self.cells, self.blocks, self.offsets = cells, cells.encoded(), offsets
        self.alpha, self.held, self.step, self.tol = alpha, held, None, tol
        self.total = total_weight(cells.known[0], cells.shape[0])

    def log_likelihood(self, parameters: Classes) -> float:
        return self.blocks.reduce(
            _on_block, add, "class_log_likelihood", parameters.model(self.offsets), True
        )

    def least_score(self, estimator: Any) -> float:
        return self.blocks.reduce(_least_score, min, copy(estimator))

    def best_run(
        self,
        given: dict[str, Array],
        n_starts: int,
        search: em.Search,
        stream: np.random.RandomState,
    ) -> em.Run[Classes]:
        """The starts, and the search among them, are on a sample."""
        sample = self.cells.sample(1000 * self.held.n_components, stream)
        assert sample is not None
        part = ClassEM(*sample, self.offsets, self.alpha, self.held, None, self.tol)
        part.pooled = self.pooled
        if part.needed_starts(given, n_starts) == 1:
            return em.best_run(self, part._starts(given, 1, stream), search)
        found = part.best_run(given, n_starts, search, stream).parameters
        return em.best_run(self, [self._softened(found)], search)

    def _counts(self, model: ClassModel, with_labels: bool) -> tuple[float, *Counts]:
        return self.blocks.reduce(_on_block, add, "class_statistics", model, with_labels)
