"""The searches for the maximum likelihood of factor analysis."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .._core import em
from .._core.algebra import correlation_root, eigenpairs, inverse_or_zero, product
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
        if self.solver == "em":
            return self._by_em()
        run = self._best(n_init, stream)
        best = run.parameters
        model = single(self.mean, loadings_of(best.axes, best.noise), best.noise)
        return em.Run(model, run.objectives, run.converged), best.log_likelihood

    def _best(self, n_init: int | None, stream: np.random.RandomState) -> em.Run[Point]:
        """With no `n_init`, one other start is climbed if it promises to lead higher."""
        profile, d = self._profile(), len(self.variances)

        def climb(noise: Array) -> em.Run[Point]:
            return em.best_run(profile, [profile.point(noise, None, 1e-3)], self.search)

        run = climb(self._first_noise())
        drawn = (self.variances * _shares(stream, d) for _ in range((n_init or 1) - 1))
        for other in map(climb, drawn if n_init else self._screened(run.parameters, stream)):
            run = other if profile.improves(other, run) else run
        return run

    def fit_with_holes(self, rows: Rows, n_init: int | None, stream: np.random.RandomState) -> Fit:
        """From the fit to the rows with their columns' means in the holes."""
        filled = replace(self, variances=self.variances * rows.seen, solver="lbfgs", tol=1e-5)
        filled.search = em.Search(0 if self.noise_init is not None else 30)
        start = filled._best(n_init, stream).parameters
        loadings = loadings_of(start.axes, start.noise, 0.01) / np.sqrt(rows.seen)
        noise = np.maximum(start.noise / rows.seen, np.maximum(0.02 * self.variances, self.floors))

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
        if known.dependence < 1e-10:
            return self.variances
        # Jöreskog's: most of the variance that the other columns cannot predict.
        noise = self.variances * (1 - self.n_factors / (2 * d))
        noise[self.variances > 0] /= known.inverse.diagonal()
        return noise

    def _screened(self, found: Point, stream: np.random.RandomState) -> Iterator[Array]:
        """The noise that short climbs from random starts end at, if that beats `found`."""
        k, live = self.n_factors, self.variances > 0
        d = int(live.sum())
        cost = k * d * (d + 4 * k)
        if self.solver != "lbfgs" or self.noise_init is not None or not 0 < k < d - 1:
            return
        if cost > 3e4:
            axes = self.scatter.axes(k + 1, live / np.sqrt(found.noise), found.axes.vectors, 0.1)
            if not self._is_doubtful(found, axes.values):
                return
            if cost > 2e6 or len(live) > _WIDEST_INVERTED:
                yield from self._other_subspace(found, axes.values[-1], stream)
                return
        n_starts, deviations = (
            32 if cost < 3e4 else 16 if cost < 2e5 else 8,
            np.sqrt(self.variances[live]),
        )
        loadings = stream.standard_normal((d, k, n_starts)) / np.sqrt(2 * k)
        noise = _shares(stream, (d, n_starts))
        # The first is the maximum in hand, so that it is judged as the others are.
        loadings[..., 0] = (loadings_of(found.axes, found.noise, 0.01)[:, live] / deviations).T
        noise[:, 0] = found.noise[live] / self.variances[live]
        # On a copy, so that the climbs of wide rows stay on their Gram matrix.
        matrix = copy(self.scatter).matrix[np.ix_(live, live)] / np.outer(deviations, deviations)
        noise, logs = kernels.screen_factors(matrix, loadings, noise, _SCREENING_STEPS)
        if logs.max() > logs[0] + 1e-6:
            start = self.floors.copy()
            start[live] = noise[:, logs.argmax()] * self.variances[live]
            yield start

    def _other_subspace(
        self, found: Point, following: float, stream: np.random.RandomState
    ) -> Iterator[Array]:
        """If there are more real axes than factors, the best of short climbs from mixes of them."""
        (n, d), k, profile = self.scatter.X.shape, self.n_factors, self._profile()
        if following < 2 * (1 + np.sqrt(d / (n or d))) ** 2:
            return
        size, scales = min(k + 4, d, n or d), (self.variances > 0) / np.sqrt(found.noise)
        axes = self.scatter.axes(size, scales, found.axes.vectors, 0.1)

        def start(turn: Array) -> Point:
            common = np.square(product(turn[:k], loadings_of(axes, found.noise))).sum(axis=0)
            return profile.point(
                np.maximum(self.variances - common, 0.01 * self.variances), None, 0.1
            )

        starts = map(start, np.linalg.qr(stream.standard_normal((6, size, size)))[0])
        yield em.best_of_many(profile, starts, em.Search(10), [(4, 2)]).parameters.noise

    def _is_doubtful(self, found: Point, values: Array) -> bool:
        """Other maxima go with boundaries, and with a last factor that barely beats the next."""
        loadings = loadings_of(found.axes, found.noise)
        on_boundary = at_boundary(loadings, found.noise, self.floors, self.variances).any()
        return bool(on_boundary or values[-2] - 1 < 4 * (values[-1] - 1))


def _shares(stream: np.random.RandomState, shape: int | tuple[int, int]) -> Array:
    """Random uniquenesses."""
    return stream.uniform(0.1, 1, shape) ** 2
