"""Cases in which latentx is its own peer: on one thread, and on ten times the rows."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from .harness import Case


def threads(fit: Callable[[np.ndarray], Any], X: np.ndarray) -> Case:
    return Case(
        partial(fit, X),
        {"ours on 1 thread": partial(fit, X)},
        lambda ours, alone: np.testing.assert_array_equal(ours.history_, alone.history_),
        target=1.7,
        with_reference=False,
        contexts={"ours on 1 thread": partial(threadpool_limits, 1)},
    )


def growth(fit: Callable[[np.ndarray], Any], X: np.ndarray) -> Case:
    """The ratio reaches 1 if X costs at most twelve fits of a tenth of it."""
    tenth = X[: X.shape[0] // 10]
    return Case(
        partial(fit, X),
        {"ours on a tenth, 12 times": lambda: [fit(tenth) for _ in range(12)][-1]},
        lambda whole, part: np.testing.assert_equal(whole.n_iter_, part.n_iter_),
        target=1,
        with_reference=False,
        note=f"memory limit {0.1 * X.nbytes / 2**20 + 50:.0f} MB"
        if isinstance(X, np.ndarray)
        else "",
    )
