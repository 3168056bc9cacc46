"""The likelihood of a Gaussian whose covariance has zeros, and the two ways to climb it."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.em import Problem
from .._core.holes import pattern_order
from .._core.scale import column_spread
from .._core.types import Array, Lists, Names, Table
from ._newton import MOST_ENTRIES, newton_steps

#: By item size: the share of each variance that is added if the data may be singular.
_RIDGES = {8: 1e-6, 4: 1e-4}
_PLAIN_SWEEPS = 20


class Gaussian(NamedTuple):
    mean: Array
    covariance: Array
    #: The upper triangular U with U Uᵀ the precision, and that precision.
    factor: Array
    precision: Array
    #: Whether the covariance needed jitter.
    is_singular: bool
    #: The cliques' blocks, end to end, while their sum is the covariance.
    blocks: Array | None = None


def gaussian_of(mean: Array, covariance: Array, blocks: Array | None = None) -> Gaussian:
    zeros = np.zeros(len(mean))
    _, factor, singular = kernels.gaussian_factorize(
        "tied", zeros[None], covariance, zeros, zeros.dtype
    )
    return Gaussian(mean, covariance, factor, kernels.factor_products(factor), singular[0], blocks)


def fit_to(moments: Array, model: Gaussian) -> float:
    """−½ (log |Σ| + tr Σ⁻¹ S)"""
    return float(np.log(model.factor.diagonal()).sum() - (model.precision * moments).sum() / 2)


@dataclass
class Sample:
    """Standardised rows. With no holes, only their second moments about 0 are kept."""

    origin: Array
    units: Array
    #: What the units take from a row's log density, on average.
    log_volume: float
    moments: Array
    #: Added to the variances.
    ridge: float
    X: Array | None = None
    weights: Array | None = None
    is_centered: bool = True

    def expected(self, model: Gaussian) -> tuple[float, tuple[Array, Array]]:
        """The mean log-likelihood, less the ridge's penalty; and the mean and covariance to fit."""
        d = len(model.mean)
        if self.X is None:
            mean, moments = model.mean, self.moments
            score = fit_to(moments, model) - d / 2 * math.log(2 * math.pi)
        else:
            parameters = "tied", np.ones(1), model.mean[None], model.factor, None, None
            total, (count, (mean,), moments) = kernels.gaussian_statistics(
                self.X, True, self.weights, None, parameters
            )
            score = total / count[0]
            if self.is_centered:
                mean, moments = model.mean, moments + np.outer(mean, mean)
        return float(score - self.ridge * model.precision.trace() / 2), (
            mean,
            moments + self.ridge * np.eye(d),
        )


def standardised(X: Array, weights: Array | None, is_centered: bool, names: Names) -> Sample:
    means, variances, n_missing = column_spread(X, weights, each=True, allow_nan=True, names=names)
    origin, identity = 0 * means if is_centered else means, np.eye(X.shape[1])
    units = np.sqrt(variances + np.square(means - origin))
    units[units == 0] = 1
    ridge = _RIDGES[X.dtype.itemsize]
    if n_missing.any():
        order = pattern_order(X)
        rows, weights = (X[order] - origin) / units, None if weights is None else weights[order]
        log_volume = np.average(~np.isnan(rows), axis=0, weights=weights) @ np.log(units)
        # There is no telling beforehand whether the completed rows will be singular.
        return Sample(origin, units, log_volume, identity, ridge, rows, weights, is_centered)
    everyone = np.zeros(len(X), np.int32)
    _, (mean,), moments = kernels.gaussian_moments(X, weights, "tied", means[None], everyone)
    moments = (moments + np.outer(mean - origin, mean - origin)) / np.outer(units, units)
    is_singular = kernels.precision_factors(moments - ridge / 100 * identity) is None
    return Sample(origin, units, np.log(units).sum(), moments, ridge * is_singular)


class _Fitting(Problem[Gaussian, tuple[Array, Array]]):
    def __init__(self, sample: Sample, lists: Lists, tol: float) -> None:
        self.sample, self.lists, self.tol = sample, lists, tol

    def statistics(self, parameters: Gaussian) -> tuple[float, tuple[Array, Array]]:
        return self.sample.expected(parameters)

    def has_converged(self, parameters: Gaussian, change: float) -> bool:
        # The objective's rounding error grows with the precision's entries.
        return bool(abs(change) < self.tol + (self.tol > 0) * 1e-15 * parameters.precision.trace())

    def at(self, coordinates: Sequence[Array], last: Gaussian) -> Gaussian | None:
        try:
            found = self._from(*coordinates)
        except OverflowError:
            return None
        return None if found.is_singular else found

    @abstractmethod
    def _from(self, mean: Array, values: Array) -> Gaussian: ...


class ConditionalFitting(_Fitting):
    """`lists` holds each variable's neighbours. If the sweeps are slow, each gets a Newton step."""

    def __init__(self, sample: Sample, lists: Lists, tol: float, order: Array) -> None:
        super().__init__(sample, lists, tol)
        self.order, self.n_sweeps = order.astype(np.int32), 0
        rows = np.repeat(np.arange(len(order)), np.diff(lists[0]))
        upper = rows < lists[1]
        self.entries = np.r_[order, rows[upper]], np.r_[order, lists[1][upper]]

    def update(self, parameters: Gaussian, statistics: tuple[Array, Array]) -> Gaussian:
        mean, moments = statistics
        self.n_sweeps += 1
        best, score = parameters._replace(mean=mean), fit_to(moments, parameters)
        with suppress(OverflowError, np.linalg.LinAlgError):
            swept = kernels.fit_conditionally(
                moments, best.precision, self.lists, self.order, best.covariance
            )
            # Near a singular covariance, rounding can spoil a sweep.
            if (found := self.at([mean, swept], best)) and fit_to(moments, found) >= score:
                best, score = found, fit_to(moments, found)
        is_slow = self.n_sweeps > _PLAIN_SWEEPS or best.covariance is parameters.covariance
        if is_slow and len(self.entries[0]) <= MOST_ENTRIES and self._is_unsettled(moments, best):
            for step in newton_steps(moments, best.precision, *self.entries):
                if (found := self.at([mean, best.covariance + step], best)) and fit_to(
                    moments, found
                ) > score:
                    return found
        return best

    def coordinates(self, parameters: Gaussian) -> Sequence[tuple[Array, Array | float]]:
        return [(parameters.mean, 1.0), (parameters.covariance, 1.0)]

    def _is_unsettled(self, moments: Array, at: Gaussian) -> bool:
        """Whether the gradient is more than rounding, which alone can make a sweep lose."""
        K, (i, j) = at.precision, self.entries
        gradient = (K @ moments @ K - K)[i, j]
        return bool((np.abs(gradient) > 1e-6 * np.sqrt(K[i, i] * K[j, j])).any())

    def _from(self, mean: Array, values: Array) -> Gaussian:
        return gaussian_of(mean, values)


class BlockFitting(_Fitting):
    """Σ = Z Zᵀ, as a sum of one positive semidefinite block on each of the cliques in `lists`."""

    def __init__(self, sample: Sample, lists: Lists, tol: float) -> None:
        super().__init__(sample, lists, tol)
        self.d = len(sample.moments)
        self.cliques = [lists[1][first:end] for first, end in pairwise(lists[0])]
        self.cells = np.concatenate(
            [np.add.outer(c * np.intp(self.d), c).ravel() for c in self.cliques]
        )
        sizes = np.diff(lists[0])
        firsts = np.cumsum(sizes**2) - sizes**2
        #: For each size of clique, those that have it and the places of their blocks.
        self.stacks = [
            (
                which := np.flatnonzero(sizes == m),
                firsts[which, None, None] + np.arange(m * m).reshape(m, m),
            )
            for m in np.unique(sizes)
        ]

    def start(self) -> Gaussian:
        """The identity, shared equally among each variable's cliques."""
        rows, columns = np.divmod(self.cells, self.d)
        return self._summed(np.zeros(self.d), (rows == columns) / np.bincount(self.lists[1])[rows])

    def update(self, parameters: Gaussian, statistics: tuple[Array, Array]) -> Gaussian:
        assert parameters.blocks is not None
        mean, moments = statistics
        return self._summed(
            mean,
            kernels.fit_clique_blocks(moments, parameters.precision, self.lists, parameters.blocks),
        )

    def coordinates(self, parameters: Gaussian) -> Sequence[tuple[Array, Array | float]]:
        assert parameters.blocks is not None
        return [(parameters.mean, 1.0), (parameters.blocks, 1.0)]

    def factor(self, blocks: Array) -> Table:
        """Z, in which each clique has a lower triangular block of columns on its variables."""
        entries = []
        for which, places in self.stacks:
            values, vectors = np.linalg.eigh(blocks[places])
            roots = vectors * np.sqrt(np.maximum(values, 0))[:, None]
            upper = np.linalg.qr(roots.swapaxes(1, 2))[1]
            upper *= np.where(upper.diagonal(0, 1, 2) < 0, -1, 1)[..., None]
            column, row = np.triu_indices(places.shape[1])
            firsts = self.lists[0][which, None]
            entries.append((upper[:, column, row], self.lists[1][firsts + row], firsts + column))
        data, rows, columns = (
            np.concatenate(parts, axis=None) for parts in zip(*entries, strict=True)
        )
        return sparse.csc_array((data, (rows, columns)), (self.d, len(self.lists[1])))

    def _from(self, mean: Array, values: Array) -> Gaussian:
        for _, places in self.stacks:
            values[places] = kernels.floor_eigenvalues(values[places], 0.0)
        return self._summed(mean, values)

    def _summed(self, mean: Array, blocks: Array) -> Gaussian:
        total = np.bincount(self.cells, blocks, self.d**2).reshape(self.d, self.d)
        return gaussian_of(mean, (total + total.T) / 2, blocks)
