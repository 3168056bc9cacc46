"""Whether correlations suit factor analysis, and whether a number of factors accounts for them."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from .._core import em
from .._core.backend import kernels
from .._core.low_rank import LowRank
from .._core.types import Array
from ._holes import ExpectedCovariance, of_factors
from ._rows import Rows

#: With holes, the tests need a second EM fit, of a free covariance. It is made up to this width.
_WIDEST_TESTED = 100


class ChiSquare(NamedTuple):
    statistic: float
    df: int
    p_value: float


class Correlations:
    """Of the columns that are not constant. `inverse` is None if they are singular."""

    def __init__(self, covariance: Array, variances: Array) -> None:
        self.live = variances > 0
        self.deviations = np.sqrt(variances[self.live])
        self.matrix = covariance[np.ix_(self.live, self.live)] / self.deviations
        self.matrix /= self.deviations[:, None]
        d = len(self.matrix)
        _, (root,), (is_singular,) = kernels.gaussian_factorize(
            "full", np.zeros((1, d)), self.matrix[None], np.full(d, 1e-14), self.matrix.dtype
        )
        inverse = kernels.factor_products(root)
        self.inverse = None if is_singular or inverse.diagonal().max() > 1e11 else inverse
        #: −log |R|: twice the mean log-likelihood that independent columns fall short by.
        self.dependence = 2 * float(np.log(root.diagonal()).sum())

    def kmo(self) -> tuple[float, Array]:
        """Σ r² / (Σ r² + Σ partial r²) over the pairs: in all, and for each column."""
        assert self.inverse is not None
        scales = self.inverse.diagonal() ** -0.5
        plain, partial = (
            np.square(matrix - np.diag(matrix.diagonal())).sum(axis=0) + 1e-300
            for matrix in (self.matrix, scales[:, None] * self.inverse * scales)
        )
        by_column = np.zeros(len(self.live))
        by_column[self.live] = plain / (plain + partial)
        return float(plain.sum() / (plain + partial).sum()), by_column

    def saturated(self, noise: Array) -> float:
        """The greatest mean log-likelihood, with the constant columns at that noise."""
        volume = 2 * np.log(self.deviations).sum() - self.dependence
        volume += np.log(noise[~self.live]).sum() + len(noise) * math.log(2 * math.pi)
        return float(-(volume + len(self.matrix)) / 2)

    def test(self, n_rows: float, n_factors: int, discrepancy: float) -> ChiSquare | None:
        """The likelihood-ratio test with Bartlett's correction. With no factors it is his test of
        sphericity. `discrepancy` is twice the mean log-likelihood that the factors fall short by.
        """
        d = len(self.matrix)
        df = ((d - n_factors) ** 2 - d - n_factors) // 2
        multiplier = n_rows - 1 - (2 * d + 5) / 6 - 2 * n_factors / 3
        if df <= 0 or n_factors >= d or multiplier <= 0:
            return None
        statistic = float(multiplier * max(discrepancy, 0))
        return ChiSquare(statistic, int(df), float(chdtrc(df, statistic)))


def free_fit(rows: Rows, floors: Array, model: LowRank) -> tuple[Correlations | None, float]:
    """The likeliest correlations of rows with holes, and their mean log-likelihood."""
    d, live = len(rows.mean), rows.variances > 0
    if d > _WIDEST_TESTED or rows.n_distinct <= d or not live.any():
        return None, 0
    problem = ExpectedCovariance(rows, floors, 1e-4 / rows.count)
    run = em.best_run(problem, [of_factors(model)], em.Search(200, accelerate=True))
    if not run.converged:
        return None, 0
    covariance, saturated = run.parameters.covariance, run.objectives[-1]
    known = Correlations(covariance, covariance.diagonal() * live)
    apart = -(rows.seen * (np.log(2 * np.pi * (rows.variances + floors)) + live)).sum() / 2
    known.dependence = 2 * (saturated - apart)
    return known, saturated
