"""Stepwise EM (Cappé and Moulines, 2009): the running statistics move toward each batch's."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from . import settings
from .estimator import Estimator
from .types import Array

#: A step takes this share of the rows so far, within these bounds; or more, for many components.
_STEP_SHARE, _LEAST_ROWS, _MOST_ROWS = 0.005, 128, 8192


def check_stream(estimator: Estimator, name: str, attribute: str, decay: Any) -> None:
    """The parameter of that name must be the length of that attribute, if there is a fit."""
    settings.check_between("decay", decay, 0.5, 1)
    if attribute in vars(estimator) and (size := len(vars(estimator)[attribute])) != getattr(
        estimator, name
    ):
        raise ValueError(f"partial_fit needs the {name} of the earlier fit, {size}.")


def steps(
    n_rows: int, n_components: int, weights: Array | None, seen: float, decay: float
) -> Iterator[tuple[slice, float, float]]:
    """For each step: its rows, its size, and the weight seen after it.

    The rows of a step are spread over the batch, which may be sorted. A batch that is only a part
    of a step gets that part of its size, or else a few rows would outweigh all the others.
    """
    so_far = n_rows + seen / (1 if weights is None else weights.mean())
    size = max(min(_STEP_SHARE * so_far, _MOST_ROWS), _LEAST_ROWS, 50 * n_components)
    count, part = max(int(n_rows / size), 1), min(n_rows / size, 1)
    for first in range(count):
        rows = slice(first, None, count)
        weight = float(len(range(n_rows)[rows]) if weights is None else weights[rows].sum())
        if weight > 0:
            seen += weight
            yield rows, max(part * min(weight / seen / part, 1) ** decay, weight / seen), seen


def factors(old: Array, new: Array, step: float, seen: float) -> tuple[float, float]:
    """For the running statistics and a batch's, from the weight that each gives every component."""
    return (1 - step) * seen / old.sum(), step * seen / new.sum()


def report_steps(estimator: Estimator, objectives: list[float]) -> None:
    estimator.history_, estimator.n_iter_ = np.array(objectives), len(objectives)
    estimator.converged_ = False
