"""What a detector keeps between batches: their summary, and an even sample for its threshold."""

from typing import NamedTuple

import numpy as np

from .._core.summary import Summary
from .._core.types import Array

_MOST_ROWS, _MOST_VALUES = 50_000, 2**21


class Sample(NamedTuple):
    rows: Array
    weights: Array
    #: A uniform number for each row. Those with the least are kept.
    keys: Array


def with_batch(
    kept: list[Array], X: Array, weights: Array | None, before: Summary | None
) -> Sample:
    keys = np.random.default_rng(before.n_rows if before else 0).random(len(X))
    count = max(min(_MOST_ROWS, _MOST_VALUES // X.shape[1]), 1000)
    weights = np.ones(len(X)) if weights is None else weights
    new = _least(Sample(X, weights, np.where(weights > 0, keys, np.inf)), count)
    return _least(Sample(*map(np.concatenate, zip(kept, new, strict=True))), count) if kept else new


def _least(sample: Sample, count: int) -> Sample:
    bar = np.partition(sample.keys, count)[count] if len(sample.keys) > count else np.inf
    return Sample(*(part[sample.keys < bar] for part in sample))
