"""The searches for the maximum likelihood of factor analysis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core import em
from .._core.algebra import correlation_root, eigenpairs, inverse_or_zero
from .._core.backend import kernels
from .._core.low_rank import LEAST_NOISE, LowRank, LowRankEM, canonical, loadings_of, single
from .._core.scatter import Scatter
from .._core.types import Array
from ._adequacy import Correlations
from ._holes import fit_with_holes
from ._profile import Point, Profile
from ._rows import Rows

#: The noise of a constant column, which is scikit-learn's.
_CONSTANT_NOISE = 1e-12
#: A noise variance under this share of what the other columns leave unexplained is at the boundary.
_HEYWOOD = 0.005
_SCREENING_STEPS = 80
_WIDEST_INVERTED = 600

#: A climb, and the mean log-likelihood that it ends at.
Fit = tuple[em.Run[LowRank], float]


def noise_floors(mean: Array, variances: Array, dtype: np.dtype[np.floating]) -> Array:
    rounding = np.square(4 * float(np.finfo(dtype).eps) * mean)
    return np.where(variances > 0, LEAST_NOISE * variances, np.maximum(rounding, _CONSTANT_NOISE))


def at_boundary(loadings: Array, noise: Array, floors: Array, variances: Array) -> Array:
    """Which columns are Heywood cases. The loadings must be unrotated."""
    squares = np.square(loadings) / noise
    own_share = 1 - (squares / (1 + squares.sum(axis=1, keepdims=True))).sum(axis=0)
    return (variances > 0) & ((own_share < _HEYWOOD) | (noise < 10 * floors))


@dataclass
class FactorSearch:
    scatter: Scatter
    mean: Array
    variances: Array
    floors: Array
    n_factors: int
    solver: str
    #: For each row.
    tol: float
    search: em.Search
    noise_init: Array | None

    @cached_property
    def correlations(self) -> Correlations | None:
        """None if the covariance is not formed, or is too large to invert for the tests alone."""
        if not self._has_matrix() or len(self.variances) > _WIDEST_INVERTED:
            return None
        return Correlations(self.scatter.matrix, self.variances)

    def fit(self, n_init: int | None, stream: np.random.RandomState) -> Fit:
        """With no `n_init`, other starts are screened, and the best is climbed if it promises."""
        if self.solver == "em":
            return self._by_em()
        profile, d = self._profile(), len(self.variances)

        def climb(noise: Array) -> em.Run[Point]:
            return em.best_run(profile, [profile.point(noise, None, 1e-3)], self.search)

        run = climb(self._first_noise())
        drawn = (self.variances * _shares(stream, d) for _ in range((n_init or 1) - 1))
        for other in map(climb, drawn if n_init else self._screened(run.parameters, stream)):
            run = other if profile.improves(other, run) else run
        best = run.parameters
        model = single(self.mean, loadings_of(best.axes, best.noise), best.noise)
        return em.Run(model, run.objectives, run.converged), best.log_likelihood

    def fit_with_holes(self, rows: Rows) -> Fit:
        """From the fit to the rows with their columns' means in the holes."""
        seen = 1 - rows.n_missing / len(rows.X)
        filled = replace(self, variances=self.variances * seen, solver="lbfgs")
        profile = filled._profile()
        start = profile.point(filled._first_noise(), None, 1e-3)
        if self.noise_init is None:
            start = em.best_run(profile, [start], em.Search(20)).parameters
        loadings = loadings_of(start.axes, start.noise, 0.01) / np.sqrt(seen)
        noise = np.maximum(start.noise / seen, np.maximum(0.02 * self.variances, self.floors))

        def refit(covariance: Array, last: Array) -> tuple[Array, Array]:
            variances = covariance.diagonal() * (self.variances > 0)
            inner = replace(self, scatter=Scatter.of_matrix(covariance), variances=variances)
            steps = inner._profile()
            found = em.best_run(steps, [steps.point(last)], em.Search(100)).parameters
            return loadings_of(found.axes, found.noise), found.noise

        return fit_with_holes(
            self._em(rows.X, True, rows.weights),
            rows,
            single(self.mean, loadings, noise),
            replace(self.search, accelerate=self.solver != "em"),
            None if self.solver == "em" else refit,
        )

    def _has_matrix(self) -> bool:
        return self.scatter.method(self.n_factors) == "covariance" and bool(self.variances.any())

    def _profile(self) -> Profile:
        is_fast = self.solver == "lbfgs"
        return Profile(self.scatter, self.variances, self.floors, self.n_factors, self.tol, is_fast)

    def _em(self, X: Array, has_holes: bool, weights: Array | None) -> LowRankEM:
        units = np.sqrt(self.variances + self.floors)
        return LowRankEM(X, has_holes, weights, self.floors, units, self.tol)

    def _by_em(self) -> Fit:
        X, weights = self.scatter.X, self.scatter.weights
        if self._has_matrix():
            # These few rows have the mean and the covariance of all.
            deviations = np.sqrt(self.variances)
            scales = inverse_or_zero(deviations)
            root = correlation_root(scales[:, None] * self.scatter.matrix * scales) * deviations
            X, weights = np.sqrt(len(root)) * np.r_[root, -root], None
        center = self.mean * (not self._has_matrix())
        start, problem = self._profile().point(self._first_noise()), self._em(X, False, weights)
        model = single(center, loadings_of(start.axes, start.noise, 0.01), start.noise)
        run = em.best_run(problem, [model], self.search)
        _, _, (loadings,), (noise,) = run.parameters
        objective = problem.statistics(run.parameters)[0]
        run.parameters = single(self.mean, canonical(loadings, noise), noise)
        return run, objective

    def _first_noise(self) -> Array:
        """No start depends on the columns' units."""
        if self.noise_init is not None:
            return self.noise_init
        d, known = int(np.count_nonzero(self.variances)), self.correlations
        if self.n_factors >= d - 1 > 0:
            # Any noise up to the least eigenvalue fits exactly.
            if not self._has_matrix():
                return self.floors
            scales = inverse_or_zero(np.sqrt(self.variances))
            return eigenpairs(self.scatter.matrix, d, scales).values[-1] * self.variances
        if known is None or known.inverse is None:
            return self.variances / 2
        # Jöreskog's: most of the variance that the other columns cannot predict.
        noise = self.variances * (1 - self.n_factors / (2 * d))
        noise[self.variances > 0] /= known.inverse.diagonal()
        return noise

    def _screened(self, found: Point, stream: np.random.RandomState) -> Iterator[Array]:
        """The noise that short climbs from random starts end at, if that beats `found`."""
        k, live, known = self.n_factors, self.variances > 0, self.correlations
        d = int(live.sum())
        cost = k * d * (d + 4 * k)
        if known is None or self.solver != "lbfgs" or self.noise_init is not None:
            return
        if not 0 < k < d - 1 or cost > 2e6 or (cost > 3e4 and not self._is_doubtful(found)):
            return
        n_starts = 32 if cost < 3e4 else 16 if cost < 2e5 else 8
        loadings = stream.standard_normal((d, k, n_starts)) / np.sqrt(2 * k)
        noise = _shares(stream, (d, n_starts))
        # The first is the maximum in hand, so that it is judged as the others are.
        loadings[..., 0] = (
            loadings_of(found.axes, found.noise, 0.01)[:, live] / known.deviations
        ).T
        noise[:, 0] = found.noise[live] / self.variances[live]
        noise, logs = kernels.screen_factors(known.matrix, loadings, noise, _SCREENING_STEPS)
        if logs.max() > logs[0] + 1e-6:
            start = self.floors.copy()
            start[live] = noise[:, logs.argmax()] * self.variances[live]
            yield start

    def _is_doubtful(self, found: Point) -> bool:
        """Other maxima go with boundaries, and with a last factor that barely beats the next."""
        scales, loadings = (
            (self.variances > 0) / np.sqrt(found.noise),
            loadings_of(found.axes, found.noise),
        )
        if at_boundary(loadings, found.noise, self.floors, self.variances).any():
            return True
        values = self.scatter.axes(self.n_factors + 1, scales, found.axes.vectors, 0.1).values
        return bool(values[-2] - 1 < 4 * (values[-1] - 1))


def _shares(stream: np.random.RandomState, shape: int | tuple[int, int]) -> Array:
    """Random uniquenesses."""
    return stream.uniform(0.1, 1, shape) ** 2
