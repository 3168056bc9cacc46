"""Likelihood ratios that two sets of examples show one person."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logsumexp

from .._core.algebra import product
from .._core.backend import kernels
from .._core.types import Array
from ._identity import Identity


class Examples(NamedTuple):
    """Sums over each set's examples. All but the counts have a first axis for the clusters."""

    counts: Array
    fields: Array
    #: Σ log N(x; μ, W). With one cluster it cancels, and is left at 0.
    logs: Array

    @classmethod
    def of_rows(cls, X: Array, models: Sequence[Identity]) -> Self:
        rows, logs = X.astype(np.float64, copy=False), np.zeros((len(models), len(X)))
        for k, model in enumerate(models if len(models) > 1 else []):
            logs[k] = kernels.low_rank_scores(rows, False, model.spread(), "log_densities")
        fields = [model.fields(rows) for model in models]
        return cls(np.ones(len(X)), fields[0][None] if len(fields) == 1 else np.array(fields), logs)

    def grouped(self, codes: Array, n_sets: int, weights: Array | None = None) -> Self:
        n = len(codes)
        shares = np.ones(n) if weights is None else weights
        sums = sparse.csc_array((shares, codes, np.arange(n + 1)), (n_sets, n))
        fields = np.array([sums @ fields for fields in self.fields])
        return type(self)(sums @ self.counts, fields, (sums @ self.logs.T).T)

    def joined(self, other: Self) -> Self:
        fields, logs = (np.concatenate(p, axis=1) for p in zip(self[1:], other[1:], strict=True))
        return type(self)(np.r_[self.counts, other.counts], fields, logs)

    def part(self, sets: slice) -> Self:
        return type(self)(self.counts[sets], self.fields[:, sets], self.logs[:, sets])


class Trials:
    """log p(a and b together) − log p(a) − log p(b), where a cluster is part of an identity."""

    def __init__(self, weights: Array, models: Sequence[Identity]) -> None:
        self.models = [model for weight, model in zip(weights, models, strict=True) if weight > 0]
        self.used = np.flatnonzero(weights)
        self.log_weights = np.log(weights[self.used])

    def log_joint(self, sets: Examples) -> Array:
        """log π_k p(set | k), for the clusters in use."""
        evidence = [m.evidence(sets.fields[k], sets.counts) for k, m in self._clusters()]
        return self.log_weights[:, None] + sets.logs[self.used] + evidence

    def matched(self, a: Examples, b: Examples) -> Array:
        """Of each set of `a` with the same set of `b`."""
        both = Examples(*map(np.add, a, b, strict=True))
        together, first, second = (self._total(sets) for sets in (both, a, b))
        return together - first - second

    def all_pairs(self, a: Examples, b: Examples, dtype: np.dtype[Any]) -> Array:
        own_a, own_b = (sets.logs[self.used] - self._total(sets) for sets in (a, b))
        # The terms of a ratio are about λ in size, and float32 can cancel only so much.
        is_mild = max(model.ratios.sum() for model in self.models) < 1e4
        work = dtype if is_mild else np.dtype(np.float64)
        ratios = None
        for (k, model), log_weight, first, second in zip(
            self._clusters(), self.log_weights, own_a, own_b, strict=True
        ):
            sides = (a.fields[k], a.counts, first + log_weight), (b.fields[k], b.counts, second)
            term = _joint_evidence(model.ratios, *sides, work)
            ratios = term if ratios is None else np.logaddexp(ratios, term, out=ratios)
        assert ratios is not None
        return ratios.astype(dtype, copy=False)

    def _total(self, sets: Examples) -> Array:
        joint = self.log_joint(sets)
        return joint[0] if len(joint) == 1 else logsumexp(joint, axis=0)

    def _clusters(self) -> Iterator[tuple[Any, Identity]]:
        return zip(self.used, self.models, strict=True)


#: Fields, counts, and a term to add for each set.
Side = tuple[Array, Array, Array]


def _joint_evidence(ratios: Array, a: Side, b: Side, dtype: np.dtype[Any]) -> Array:
    """½ Σ c (s + t)² + ½ Σ log c with c = 1 / (1 + (m + n) λ), as one product for each count m."""
    (s, m, own_a), (t, n, own_b) = a, b
    sizes_a, (sizes_b, which) = np.unique(m), np.unique(n, return_inverse=True)
    if len(sizes_a) > max(len(sizes_b), 4):
        return _joint_evidence(ratios, b, a, dtype).T
    out = np.empty((len(m), len(n)) if len(sizes_a) > 1 else 0, dtype)
    for size in sizes_a:
        rows = m == size if len(sizes_a) > 1 else slice(None)
        gains = 1 / (1 + (size + sizes_b[:, None]) * ratios)
        scaled = t * (gains[which] if len(gains) > 1 else gains)
        by_column = (
            np.einsum("ia,ia->i", scaled, t) + np.log(gains).sum(axis=1)[which]
        ) / 2 + own_b
        # ½ Σ c s² depends on the other's count, so it takes a column for each count, or each λ.
        squares = np.square(s[rows]) / 2
        right: list[Array]
        if len(gains) < len(ratios):
            squares = product(squares, gains.T) + own_a[rows, None]
            left, right = [squares], [which[:, None] == np.arange(len(gains))]
        else:
            left, right = [squares, own_a[rows, None]], [gains[which], np.ones((len(n), 1))]
        block = kernels.project(
            np.hstack([s[rows], *left, np.ones((len(squares), 1))], dtype=dtype),
            None,
            np.hstack([scaled, *right, by_column[:, None]], dtype=dtype).T,
            None,
        )
        if len(sizes_a) == 1:
            return block
        out[rows] = block
    return out
