"""The count, the mean and the covariance of rows, which add up exactly over blocks and batches."""

from typing import Any, NamedTuple

import numpy as np

from . import settings
from .backend import kernels
from .blocks import Blocks
from .diagnosis import explain_not_finite
from .estimator import Estimator
from .inputs import near_one, total_weight
from .scale import Spread, checked_spread
from .types import Array, Names

#: A `fit` to rows in memory keeps their covariance up to this width.
WIDEST_KEPT = 256


class Summary(NamedTuple):
    #: The rows of positive weight, their weight, and the sum of its squares.
    n_rows: int
    total: float
    squares: float
    mean: Array
    #: Or only its diagonal.
    covariance: Array

    @property
    def n_effective(self) -> float:
        """As `effective_count`."""
        return max(self.total, self.total / self.squares * self.total)

    def spread(
        self, columns: slice, dtype: np.dtype[Any], names: Names, called: str = "X"
    ) -> Spread:
        variances = (self.covariance if self.covariance.ndim == 1 else self.covariance.diagonal())[
            columns
        ]
        found = Spread(self.mean[columns], variances.copy(), np.zeros(len(variances)))
        return checked_spread(found, dtype, each=True, names=names, called=called)


def summary_with(weights: Array | None, n_rows: int, mean: Array, covariance: Array) -> Summary:
    if weights is None:
        return Summary(n_rows, float(n_rows), float(n_rows), mean, covariance)
    sums = float(weights.sum()), float(np.square(weights).sum())
    return Summary(int(np.count_nonzero(weights)), *sums, mean, covariance)


def summary_of(
    tables: list[Any], weights: Array | None, names: list[Names], is_full: bool = True
) -> Summary:
    """Of complete rows, which are arrays or blocks; the second table is called y."""
    n_bytes = 32.0 * is_full * sum(table.shape[1] for table in tables) ** 2
    settings.check_memory(n_bytes, "The covariance", "Use fewer columns.")
    X, Y = tables[0], tables[1] if len(tables) > 1 else None
    if isinstance(X, Blocks):
        return X.reduce(_summary, merged, names, is_full, rows=[Y, weights])
    found = _summary(X, Y, weights, names, is_full)
    assert found is not None
    return found


def _summary(
    X: Array, Y: Array | None, weights: Array | None, names: list[Names], is_full: bool
) -> Summary | None:
    if weights is not None and not weights.any():
        return None
    tables, scaled, means, variances = [X] if Y is None else [X, Y], near_one(weights), [], []
    for table, own, called in zip(tables, names, "Xy", strict=False):
        mean, variance, n_missing = kernels.column_moments(table, scaled)
        if n_missing.any() or not np.isfinite(variance).all():
            explain_not_finite(table, names=own, called=called)
            raise ValueError(f"The values of {called} are too large to square. Rescale the data.")
        means.append(mean)
        variances.append(variance)
    covariance = np.concatenate(variances)
    if is_full:
        covariance = kernels.scatter(tables, list(means), scaled) / total_weight(scaled, len(X))
    return summary_with(weights, len(X), np.concatenate(means), covariance)


def merged(first: Summary, second: Summary) -> Summary:
    total = first.total + second.total
    a, b, gap = first.total / total, second.total / total, second.mean - first.mean
    between = np.square(gap) if first.covariance.ndim == 1 else np.outer(gap, gap)
    covariance = a * first.covariance + b * second.covariance + a * b * between
    squares = first.squares + second.squares
    return Summary(first.n_rows + second.n_rows, total, squares, first.mean + b * gap, covariance)


def with_more(
    earlier: Summary | None,
    tables: list[Array],
    weights: Array | None,
    names: list[Names],
    is_full: bool = True,
) -> Summary:
    found = summary_of(tables, weights, names, is_full)
    if earlier and earlier.covariance.ndim != found.covariance.ndim:
        raise ValueError("partial_fit needs the covariance_type of the earlier fit.")
    return merged(earlier, found) if earlier else found


def earlier_summary(estimator: Estimator) -> Summary | None:
    """What `partial_fit` adds to, or None if there is no fit yet."""
    if "_stream" not in vars(estimator):
        return None
    if estimator._stream is None:
        raise ValueError(
            "partial_fit cannot add to this fit, which kept no covariance of its rows: they were "
            "wide or had holes, it had other settings, or an earlier release stored it. Clone the "
            "estimator, and give "
            "every batch to partial_fit."
        )
    return Summary(*estimator._stream[:5])
