"""The passes of a latent-class model over the data."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from ..._core.types import Array, ClassModel, ClassRows, LinearMaps, Moments, Table
from ..core.random import components_at, uniform_at
from .experts import Softmax
from .gaussian import expected_moments
from .gaussian_density import log_joint
from .holes import Conditionals
from .responsibilities import normalise, scores_of


def class_scores(rows: ClassRows, model: ClassModel, output: str) -> Array:
    """Each row's log density, responsibilities, their entropy, or its likeliest class."""
    joint, _ = _log_joint(rows, _Indicators(rows, model[2]), model)
    return scores_of(joint, output, np.dtype(np.float64))


def class_log_likelihood(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> float:
    """Σ w log p(x), with log p(x, k) for the rows that are labelled k."""
    log_densities, _ = normalise(_log_joint(rows, _Indicators(rows, model[2]), model)[0], labels)
    return float(log_densities.sum() if sample_weight is None else sample_weight @ log_densities)


def class_statistics(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> tuple[float, Array, Moments]:
    """The log-likelihood, each class's weight at each level, and the continuous moments."""
    indicators = _Indicators(rows, model[2])
    joint, given = _log_joint(rows, indicators, model)
    log_densities, responsibilities = normalise(joint, labels)
    weights = np.ones(len(log_densities)) if sample_weight is None else sample_weight
    shares: Array = responsibilities * weights
    if rows[3] is None:
        moments = shares.sum(axis=1), np.empty((len(shares), 0)), np.empty((len(shares), 0))
    else:
        moments = expected_moments(rows[3], given, "diag", model[3], shares)
    return float(weights @ log_densities), indicators.count(shares), moments


def gated_class_scores(rows: ClassRows, model: ClassModel, gate: LinearMaps, output: str) -> Array:
    """As `class_scores`, where the gate multiplies the classes' weights."""
    joint, _ = _log_joint(rows, _Indicators(rows, model[2]), model)
    return scores_of(joint + Softmax(gate, joint.shape[1]).logs[0], output, np.dtype(np.float64))


def gated_class_statistics(
    rows: ClassRows, sample_weight: Array | None, model: ClassModel, gate: LinearMaps
) -> tuple[float, Array, Array, Array]:
    """The log-likelihood, the gate's sums, each class's weight, and its weight at each level."""
    indicators = _Indicators(rows, model[2])
    joint, _ = _log_joint(rows, indicators, model)
    weigher = Softmax(gate, joint.shape[1])
    log_densities, responsibilities = normalise(joint + weigher.logs[0])
    weights = np.ones(len(log_densities)) if sample_weight is None else sample_weight
    shares: Array = responsibilities * weights
    total = float(weights @ log_densities)
    return total, weigher.sums(shares[None]), shares.sum(axis=1), indicators.count(shares)


def class_update(model: ClassModel, level_counts: Array, alpha: float) -> tuple[Array, float]:
    """p = (count + α) / Σ (count + α) in each column, or the old p for 0 / 0; and Σ log p."""
    counts, offsets = level_counts + alpha, model[2]
    totals = np.repeat(np.add.reduceat(counts, offsets[:-1], axis=1), np.diff(offsets), axis=1)
    probabilities = np.divide(counts, totals, out=model[1].copy(), where=totals > 0)
    with np.errstate(divide="ignore"):
        return probabilities, float(np.log(probabilities).sum())


def class_sample(model: ClassModel, seed: int, n_samples: int) -> tuple[Array, Array]:
    """The ranks (n, d) of the levels of independent rows, and their classes."""
    weights, probabilities, offsets = model[:3]
    labels, n_columns = components_at(seed, weights, n_samples), len(offsets) - 1
    counters = np.uint64(2**63) + np.arange(n_samples * n_columns, dtype=np.uint64)
    uniforms = uniform_at(seed, counters).reshape(n_samples, n_columns)
    codes = np.empty((n_samples, n_columns), np.uint16)
    for j, (first, end) in enumerate(pairwise(offsets)):
        cumulative = np.cumsum(probabilities[:, first:end], axis=1)[labels]
        codes[:, j] = (cumulative[:, :-1] <= uniforms[:, j, None] * cumulative[:, -1:]).sum(axis=1)
    return codes, labels


class _Indicators:
    """Which digit each cell has, as a sparse matrix that leaves out every column's digit 0."""

    def __init__(self, rows: ClassRows, offsets: Array) -> None:
        radices, starts, cells = rows[:3]
        self.radices, self.firsts = radices, np.cumsum(radices) - radices
        sizes = np.diff(offsets)
        self.levels = np.arange(offsets[-1]) + np.repeat(self.firsts - offsets[:-1], sizes)
        if cells.ndim == 2:
            digits = np.empty((len(radices), cells.shape[1]), np.int32)
            for codes, (first, end) in zip(cells, pairwise(starts), strict=True):
                for j in range(first, end):
                    codes, digits[j] = np.divmod(codes, np.int32(radices[j]))
            stored = digits.T > 0
            cells, starts = (digits.T + self.firsts)[stored], np.r_[0, stored.sum(axis=1).cumsum()]
        shape = len(starts) - 1, int(radices.sum())
        self.matrix: Table = sparse.csr_array((np.ones(len(cells)), cells, starts), shape)

    def add(self, by_level: Array) -> Array:
        """For each row, the sum over its observed cells of `by_level` (K, L); of shape (K, n)."""
        by_slot = np.zeros((len(by_level), self.matrix.shape[1]))
        by_slot[:, self.levels] = by_level
        zeros = by_slot[:, self.firsts]
        changes = by_slot - np.repeat(zeros, self.radices, axis=1)
        return zeros.sum(axis=1, keepdims=True) + (self.matrix @ changes.T).T

    def count(self, shares: Array) -> Array:
        """For each level, the sum of `shares` (K, n) over the rows that have it."""
        by_slot = (self.matrix.T @ shares.T).T
        rest = shares.sum(axis=1, keepdims=True) - np.add.reduceat(by_slot, self.firsts, axis=1)
        by_slot[:, self.firsts] = np.maximum(rest, 0)
        return by_slot[:, self.levels]


def _log_joint(
    rows: ClassRows, indicators: _Indicators, model: ClassModel
) -> tuple[Array, Conditionals | None]:
    """A probability of 0 counts as the least normal number."""
    weights, probabilities, _, means, factors = model
    discrete = indicators.add(np.log(np.maximum(probabilities, np.finfo(np.float64).tiny)))
    if rows[3] is None:
        with np.errstate(divide="ignore"):
            return discrete + np.log(weights)[:, None], None
    joint, given = log_joint(rows[3], rows[4], ("diag", weights, means, factors, None, None))
    return discrete + joint, given
