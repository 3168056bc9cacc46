"""Variational Bayes for a factorisation, which learns its own regularisation.

Each entry has an independent Gaussian posterior. A column's prior has its own variance, which
shrinks away factors that the ratings do not support, and a mean that is linear in the logarithm of
the row's number of ratings: what is seldom rated differs from what is often rated. Each user's
noise precision has a Gamma prior about the common one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from .._core.algebra import eigenpairs, product
from .._core.backend import kernels
from .._core.quantiles import quantiles
from .._core.types import Array
from ._base import ITEMS, USERS
from ._factors import NOISE_STRENGTH, Side, noise_precisions
from ._ratings import Grouped
from ._solvers import Descent

#: Sweeps under the first priors: with no doubt, and then with it. Learned from a random start, the
#: priors would shrink every factor away. In thin ratings, which get few factors, that takes longer.
_WARM_UP, _THIN_WARM_UP, _FEW_FACTORS = (4, 4), (10, 25), 16
#: The prior of a trend's slope, and of a bias's variance, count for this many rows.
_SLOPE_STRENGTH, _BIAS_STRENGTH = 5.0, 2.0
BIAS_SHARE = 0.2
#: No user's noise variance is under this share of the pooled one.
_LEAST_SHARE = 0.85


def most_factors(ratings: Sequence[Grouped]) -> int:
    """Beyond about this many, the factors' doubt drowns the signal and all are shrunk away.

    A user with n ratings and an item with m have 1 / (1/n + 1/m) between them for each number.
    """
    typical = [float(quantiles(counts := listed.counts(), 0.5, counts)) for listed in ratings]
    return math.ceil(0.75 / (1 / typical[0] + 1 / typical[1]))


def trend_means(trend: Array, counts: Array, dtype: np.dtype[np.floating]) -> Array:
    return trend[0].astype(dtype) + np.log1p(counts).astype(dtype)[:, None] * trend[1].astype(dtype)


@dataclass
class VariationalBayes(Descent):
    """The objective is the bound on the log evidence, for each rating."""

    #: Of the ratings.
    variance: float
    #: Whether the prior means are learned; if not, they stay as they are.
    has_trends: bool
    trends: list[Array | None] = field(default_factory=lambda: [None, None])

    def __post_init__(self) -> None:
        self.counts = [listed.counts() for listed in self.ratings]
        self.noise = self.least_noise = 0.2 * self.variance
        self.objective = -math.inf

    def warm_up(self, sides: list[Side]) -> None:
        """Ends on the principal axes, so that a few factors hold what the ratings support."""
        users = sides[USERS]
        n_plain, n_doubting = (
            _WARM_UP if len(users.precisions) - 2 > _FEW_FACTORS else _THIN_WARM_UP
        )
        users.scales = np.full(len(users.vectors), 1 / self.noise, users.vectors.dtype)
        for index in (ITEMS, USERS) * n_plain:
            sides[index].solve(self.ratings[index], sides[1 - index])
        users.variances = np.zeros_like(users.vectors)
        for _ in range(n_doubting):
            self._sweep(sides, learns=False)
        first, second = (
            kernels.scatter([side.vectors], [None], counts * (side.precisions[0] / counts.sum()))
            for side, counts in zip(sides, self.counts, strict=True)
        )
        turn = np.eye(len(first))
        turn[:-2, :-2] = eigenpairs((first + second)[:-2, :-2]).vectors.T
        for side in sides:
            assert side.variances is not None
            side.vectors, side.variances = (
                product(side.vectors, turn),
                product(side.variances, turn**2),
            )

    def update(self, parameters: list[Side], statistics: None) -> list[Side]:
        if math.isfinite(self.objective):
            self._drop_dead_factors(parameters)
        bound = self._sweep(parameters, learns=True)
        self.settled, self.objective = abs(bound - self.objective) < self.tol, bound
        return parameters

    def _sweep(self, sides: list[Side], learns: bool) -> float:
        divergence = 0.0
        for side in (ITEMS, USERS):
            errors = sides[side].solve(self.ratings[side], sides[1 - side])
            divergence += self._fit_prior(side, sides[side]) if learns else 0
        return (self._fit_noise(sides[USERS], errors, learns) - divergence) / self.counts[
            USERS
        ].sum()

    def _fit_prior(self, index: int, side: Side) -> float:
        """Returns the divergence from the posterior, with the terms of the priors' own priors."""
        assert side.variances is not None
        assert side.means is not None
        counts, free = self.counts[index], np.isfinite(side.precisions)
        rated, slopes = (counts > 0).astype(side.vectors.dtype), 0.0
        n = float(rated.sum(dtype=np.float64))

        def total(table: Array, weights: Array = rated) -> Array:
            return np.einsum("i,ia->a", weights, table, dtype=np.float64)

        if self.has_trends:
            logs = np.log1p(counts)
            gaps = (logs - logs.sum() / n) * rated
            slopes = total(side.vectors, gaps) * free / (np.square(gaps).sum() + _SLOPE_STRENGTH)
            trend = np.array([(total(side.vectors) - slopes * logs.sum()) / n, slopes])
            side.means, self.trends[index] = trend_means(trend, counts, side.vectors.dtype), trend
        strengths = np.r_[np.zeros(len(free) - 2), _BIAS_STRENGTH, _BIAS_STRENGTH]
        usual = BIAS_SHARE * self.variance
        spreads = total(np.square(side.vectors - side.means) + side.variances)
        spreads += _SLOPE_STRENGTH * np.square(slopes) + strengths * usual
        side.precisions = np.divide(n + strengths, spreads, side.precisions.copy(), where=free)
        precisions, strengths = side.precisions[free], strengths[free]
        volume = total(np.log(side.variances[:, free])) + n * np.log(precisions)
        volume += strengths * np.log(precisions * usual)
        return float((spreads[free] * precisions - n - strengths - volume).sum() / 2)

    def _fit_noise(self, users: Side, errors: Array, learns: bool) -> float:
        """Returns the expected log-likelihood, with the log prior of the noise precisions."""
        counts, rated = self.counts[USERS], self.counts[USERS] > 0
        least = max(_LEAST_SHARE * errors.sum() / counts.sum(), 1e-6 * self.variance)
        # A floor that rose would lower the bound.
        self.least_noise = min(least, self.least_noise) if learns else least
        for _ in range(3):
            scales = noise_precisions(counts, errors, self.noise, self.least_noise)
            self.noise = 1 / scales[rated].mean()
        users.scales, shares = scales.astype(users.vectors.dtype), scales[rated] * self.noise
        prior = NOISE_STRENGTH * (np.log(shares) - shares + 1).sum()
        return float((counts * np.log(scales / (2 * math.pi)) - scales * errors).sum() + prior) / 2

    def _drop_dead_factors(self, sides: list[Side]) -> None:
        """Those whose means are as nothing beside their doubt, on both sides. One stays."""
        shares = [
            np.einsum("ia,ia->a", side.vectors, side.vectors, dtype=np.float64)[:-2]
            * side.precisions[:-2]
            / np.count_nonzero(counts)
            for side, counts in zip(sides, self.counts, strict=True)
        ]
        sizes = np.maximum(*shares)
        if (kept := np.r_[sizes >= min(0.01, sizes.max(initial=0)), True, True]).all():
            return
        for side in sides:
            side.vectors, side.precisions, side.means, side.variances = (
                np.ascontiguousarray(np.asarray(part)[..., kept])
                for part in (side.vectors, side.precisions, side.means, side.variances)
            )
