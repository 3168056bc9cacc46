"""From `random_state` to a stream of random numbers, as scikit-learn draws them."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from . import settings
from .types import Array

_spare: list[np.random.RandomState] = []


class RandomStream:
    """A `with` block's `RandomState`.

    Making one costs as much as a small fit and seeding one costs nothing, so those for integer
    seeds are borrowed and handed back.
    """

    def __init__(self, random_state: Any) -> None:
        settings.check_seed(random_state)
        self._borrowed = isinstance(random_state, (int, np.integer))
        if self._borrowed:
            try:
                self._stream = _spare.pop()
            except IndexError:
                self._stream = np.random.RandomState()
            self._stream.seed(int(random_state))
        elif isinstance(random_state, np.random.Generator):
            self._stream = np.random.RandomState(random_state.bit_generator)
        else:
            self._stream = check_random_state(random_state)

    def __enter__(self) -> np.random.RandomState:
        return self._stream

    def __exit__(self, *_: object) -> None:
        if self._borrowed:
            _spare.append(self._stream)


def draw_seed(stream: np.random.RandomState) -> int:
    """For a kernel's own stream."""
    return int(stream.random_sample() * 2**53)


def sampling_seed(estimator: Any, n_samples: Any, random_state: Any) -> int:
    """Checks the arguments of `sample`. `random_state` replaces the estimator's own."""
    check_is_fitted(estimator)
    settings.check_count("n_samples", n_samples, 1)
    n_bytes = 8.0 * n_samples * (getattr(estimator, "n_features_in_", 1) + 1)
    settings.check_memory(n_bytes, f"{n_samples} rows", "Draw fewer at a time.")
    own = getattr(estimator, "random_state", None)
    with RandomStream(own if random_state is None else random_state) as stream:
        return draw_seed(stream)


def shuffled_rows(stream: np.random.RandomState, n_rows: int, count: int) -> Array:
    """The rows of `stream.choice(n_rows, count, replace=False)`, in less memory."""
    rows = np.arange(n_rows, dtype=np.min_scalar_type(n_rows))
    stream.shuffle(rows)
    return rows[:count].astype(np.intp)


def choose_rows(
    stream: np.random.RandomState, n_rows: int, count: int, weights: Array | None
) -> Array:
    """`count` different rows, as `stream.choice` draws them when it is given their chances."""
    if weights is not None:
        if (available := np.count_nonzero(weights)) < count:
            raise ValueError(
                f"A random start needs {count} rows, but only {available} have a positive "
                "sample_weight. Ask for fewer components or clusters."
            )
        return stream.choice(n_rows, size=count, replace=False, p=weights / weights.sum())
    # Equal chances need no array of them: each round draws ranks among the rows that are left.
    rows = np.empty(0, dtype=np.intp)
    while len(rows) < count:
        ranks = (stream.random_sample(count - len(rows)) * (n_rows - len(rows))).astype(np.intp)
        drawn = ranks + np.searchsorted(np.sort(rows) - np.arange(len(rows)), ranks, side="right")
        rows = np.array([*rows, *dict.fromkeys(drawn.tolist())])
    return rows
