"""EM for latent classes, and the search among its many maxima."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.randomness import choose_rows
from .._core.types import Array, ClassModel, Moments
from ._answers import Answers
from ._gaussian_update import Gaussians, GaussianUpdate, require_spread
from ._held import Held

type Counts = tuple[Array, Moments]

_TINY = float(np.finfo(np.float64).tiny)
NO_COLUMNS = np.empty((0, 0))
#: The search among starts uses this many rows at most, or this many for each class.
_SEARCH_ROWS, _SEARCH_ROWS_EACH = 20_000, 1000


class Classes(NamedTuple):
    weights: Array
    #: The probability of each level of each discrete column, and the sum of their logs.
    table: Array
    sum_of_logs: float
    #: The continuous columns, if there are any.
    gaussians: Gaussians | None

    def model(self, offsets: Array) -> ClassModel:
        if self.gaussians is None:
            return self.weights, self.table, offsets, NO_COLUMNS, NO_COLUMNS
        return self.weights, self.table, offsets, self.gaussians[1], self.gaussians[3]

    def in_order(self, order: Array) -> Classes:
        parts: list[Any] = [part if part is None else part[order] for part in self.gaussians or ()]
        gaussians = Gaussians(*parts) if parts else None
        return Classes(self.weights[order], self.table[order], self.sum_of_logs, gaussians)


def classes_of(
    weights: Array, probabilities: Array, means: Array | None = None, variances: Array | None = None
) -> Classes:
    gaussians = None
    if means is not None and variances is not None and means.size:
        gaussians = Gaussians(weights, means, variances, variances**-0.5)
    return Classes(
        weights, probabilities, float(np.log(np.maximum(probabilities, _TINY)).sum()), gaussians
    )


class ClassEM(em.Problem[Classes, Counts]):
    """Maximises (log-likelihood + α Σ log p) / total weight."""

    def __init__(
        self,
        rows: Answers,
        weights: Array | None,
        labels: Array | None,
        offsets: Array,
        alpha: float,
        held: Held,
        step: GaussianUpdate | None,
        tol: float,
    ) -> None:
        self.rows, self.weights = rows.merged(weights) if labels is None else (rows, weights)
        self.labels, self.offsets = labels, offsets
        self.alpha, self.held, self.step, self.tol = alpha, held, step, tol
        self.total = float(rows.n_rows if weights is None else weights.sum())

    def log_likelihood(self, parameters: Classes) -> float:
        model = parameters.model(self.offsets)
        return kernels.class_log_likelihood(self.rows, self.weights, self.labels, model)

    def objective(self, parameters: Classes, log_likelihood: float) -> float:
        return (log_likelihood + self.alpha * parameters.sum_of_logs) / self.total

    def statistics(self, parameters: Classes) -> tuple[float, Counts]:
        found = self._counts(parameters.model(self.offsets), True)
        return self.objective(parameters, found[0]), found[1:]

    def _counts(self, model: ClassModel, with_labels: bool) -> tuple[float, *Counts]:
        return kernels.class_statistics(
            self.rows, self.weights, self.labels if with_labels else None, model
        )

    def least_score(self, estimator: Any) -> float:
        return float(estimator._scores_of(self.rows, "log_densities").min())

    def update(self, parameters: Classes, statistics: Counts) -> Classes:
        level_counts, moments = statistics
        gaussians = None
        if self.step:
            gaussians = require_spread(
                "diag", self.step.floors, self.step(parameters.gaussians, moments)
            )
        return self._normalised(parameters, moments[0], level_counts, self.alpha, gaussians)

    def improves(self, run: em.Run[Classes], best: em.Run[Classes]) -> bool:
        # A class that sits on repeated values has an unbounded likelihood, and means nothing.
        collapsed = [_has_collapsed(each.parameters) for each in (run, best)]
        return collapsed[1] if collapsed[0] != collapsed[1] else super().improves(run, best)

    def coordinates(self, parameters: Classes) -> Sequence[tuple[Array, Array | float]]:
        own: list[tuple[Array, Array | float]] = [
            (parameters.weights, 1.0),
            (parameters.table, 1.0),
        ]
        if self.step and parameters.gaussians and self.pooled.gaussians:
            units = np.sqrt(self.pooled.gaussians.covariances[0])
            own += self.step.coordinates(parameters.gaussians, units)[1:]
        return own

    def at(self, coordinates: Sequence[Array], last: Classes) -> Classes | None:
        weights, table, *rest = coordinates
        gaussians = None
        if self.step and last.gaussians:
            gaussians = self.step.at([weights, *rest], last.gaussians)
            if gaussians is None:
                return None
        weights, table = np.maximum(weights, last.weights / 10), np.maximum(table, last.table / 10)
        return self._normalised(last, weights, table, 0.0, gaussians)

    def _normalised(
        self,
        last: Classes,
        counts: Array,
        level_counts: Array,
        alpha: float,
        gaussians: Gaussians | None,
    ) -> Classes:
        table, sum_of_logs = kernels.class_update(last.model(self.offsets), level_counts, alpha)
        weights = self.held.weights(last.weights, counts)
        if "probabilities" in self.held:
            found = classes_of(weights, self.held.keep("probabilities", last.table, table))
            return found._replace(gaussians=gaussians)
        return Classes(weights, table, max(sum_of_logs, -1e300), gaussians)

    @cached_property
    def pooled(self) -> Classes:
        """One class for all the rows; its table holds their counts."""
        means = variances = None
        if self.step and self.rows.measurements is not None:
            means, variances, _ = kernels.column_moments(self.rows.measurements, self.weights)
            means, variances = means[None], variances[None] + np.maximum(self.step.floors, _TINY)
        even = classes_of(np.ones(1), np.ones((1, self.offsets[-1])), means, variances)
        return even._replace(table=self._counts(even.model(self.offsets), False)[1])

    def needed_starts(self, given: dict[str, Array], n_starts: int) -> int:
        needed = {"probabilities": len(self.offsets) > 1, "means": self.step is not None}
        is_given = all(name in given for name, is_needed in needed.items() if is_needed)
        all_known = self.labels is not None and self.labels.min() >= 0
        return 1 if is_given or all_known or self.held.n_components == 1 else n_starts

    def best_run(
        self,
        given: dict[str, Array],
        n_starts: int,
        search: em.Search,
        stream: np.random.RandomState,
    ) -> em.Run[Classes]:
        """Many short climbs, on a sample if the rows are many; then the best to the end."""
        n_starts = self.needed_starts(given, n_starts)
        n_rows = max(_SEARCH_ROWS, _SEARCH_ROWS_EACH * self.held.n_components)
        part = (
            self._sample(n_rows, stream) if n_starts > 1 and self.rows.n_rows > 2 * n_rows else self
        )
        starts = part._starts(given, n_starts, stream)
        heats = [(12, -(-n_starts // 3)), (48, -(-n_starts // 12))] if n_starts > 1 else []
        run = em.best_of_many(part, starts, search, heats)
        if part is self:
            return run
        # Levels that the sample lacks must not stay impossible.
        found = run.parameters
        return em.best_run(self, [self._softened(found)], search)

    def _softened(self, found: Classes) -> Classes:
        counts = found.table + 1e-3 * self.pooled.table / self.total
        return self._normalised(found, found.weights, counts, 0.0, found.gaussians)

    def _sample(self, n_rows: int, stream: np.random.RandomState) -> Self:
        """Rows drawn by their weights, and all those that have labels, with the same total."""
        weights = np.ones(self.rows.n_rows) if self.weights is None else self.weights
        known = np.zeros(len(weights), bool) if self.labels is None else self.labels >= 0
        cumulative = np.where(known, 0, weights).cumsum()
        drawn = np.searchsorted(cumulative, stream.random_sample(n_rows) * cumulative[-1])
        shares = np.bincount(drawn, minlength=len(weights)) * (cumulative[-1] / n_rows)
        shares[known] = weights[known]
        part, rows = copy(self), np.flatnonzero(shares)
        part.rows, part.weights = self.rows.take(rows), shares[rows]
        part.labels = None if self.labels is None else self.labels[rows]
        return part

    def _starts(
        self, given: dict[str, Array], count: int, stream: np.random.RandomState
    ) -> Iterator[Classes]:
        """In turn: classes that lean toward one row each, and classes that lean at random."""
        k, pooled = self.held.n_components, self.pooled
        marginal = kernels.class_update(pooled.model(self.offsets), pooled.table, 1.0)[0]
        parts: dict[str, Any] = {
            "weights": np.full(k, 1 / k),
            "probabilities": marginal.repeat(k, axis=0),
        }
        if pooled.gaussians:
            parts["means"], parts["variances"] = (
                p.repeat(k, axis=0) for p in pooled.gaussians[1:3]
            )
        flat = classes_of(**parts).model(self.offsets)
        for index in range(count):
            leanings, parts["means"] = self._prototypes(flat, stream, use_labels=index % 2 == 0)
            noise = stream.random_sample(leanings.shape)
            counts = (
                leanings + marginal * (0.9 + 0.2 * noise) if index % 2 == 0 else marginal * noise
            )
            parts["probabilities"] = kernels.class_update(flat, counts, 0.0)[0]
            yield classes_of(**{**parts, **given})

    def _prototypes(
        self, flat: ClassModel, stream: np.random.RandomState, use_labels: bool
    ) -> tuple[Array, Array]:
        """The level counts and the means of a row for each class, or of its labelled rows."""
        k, n_rows = self.held.n_components, self.rows.n_rows
        rows = np.resize(choose_rows(stream, n_rows, min(k, n_rows), self.weights), k)
        labels, weights = np.arange(k, dtype=np.int32), np.ones(k)
        if use_labels and self.labels is not None:
            known = np.flatnonzero(self.labels >= 0)
            free = np.setdiff1d(labels, self.labels[known])
            rows, labels = np.r_[rows[free], known], np.r_[free, self.labels[known]]
            weights = np.r_[
                weights[free], np.ones(len(known)) if self.weights is None else self.weights[known]
            ]
        _, level_counts, moments = kernels.class_statistics(
            self.rows.take(rows), weights, labels, flat
        )
        return level_counts, moments[1]


def _has_collapsed(parameters: Classes) -> bool:
    gaussians = parameters.gaussians
    return (
        gaussians is not None
        and gaussians.collapsed is not None
        and bool(gaussians.collapsed.any())
    )
