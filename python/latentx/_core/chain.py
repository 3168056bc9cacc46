"""What the estimators that sample share."""

from collections.abc import Iterator
from itertools import islice, tee
from typing import Any

import numpy as np

from . import settings
from .em import warn
from .estimator import Estimator
from .progress import watched
from .types import Array


def check_chain(estimator: Estimator) -> None:
    settings.check_choice("family", estimator.family, "auto", "gaussian", "bernoulli")
    settings.check_between("concentration", estimator.concentration, 1e-8, 1e8)
    settings.check_count("burn_in", estimator.burn_in, 0)
    settings.check_count("max_iter", estimator.max_iter, 1)
    settings.check_count("n_draws", estimator.n_draws, 1)
    settings.check_verbose(estimator.verbose)


def evenly(length: int, count: int) -> range:
    """Up to `count` evenly spaced places below `length`, which end at the last."""
    return range(length - 1, -1, -max(length // count, 1))[:count][::-1]


def is_not_binary(values: Array) -> Any:
    return (values != 0) & (values != 1) & ~np.isnan(values)


def run_chain[State](
    estimator: Estimator, sweeps: Iterator[tuple[State, float]]
) -> Iterator[tuple[State, bool]]:
    """From states and their objectives: each state after the burn-in, and whether to keep it."""
    burn_in, kept = estimator.burn_in, evenly(estimator.max_iter, estimator.n_draws)
    total, history = burn_in + estimator.max_iter, []
    states, objectives = tee(islice(sweeps, total))
    shown = watched(
        (objective for _, objective in objectives), "log joint", total, estimator.verbose
    )
    for number, (objective, (state, _)) in enumerate(zip(shown, states, strict=True), -burn_in):
        history.append(objective)
        if number >= 0:
            yield state, number in kept
    _report(estimator, history)


def _report(estimator: Estimator, history: list[float]) -> None:
    """A chain has converged if, early on, it came near the level of its second half."""
    trace = estimator.history_ = np.array(history[estimator.burn_in :])
    estimator.n_iter_ = n = len(trace)
    reached, late = max(history[: estimator.burn_in + n // 10 + 1]), trace[n // 2 :]
    estimator.converged_ = bool(n < 20 or late.mean() - reached < 4 * late.std() + 10)
    if not estimator.converged_:
        warn(f"{type(estimator).__name__} was still climbing after its burn-in. Raise burn_in.")
