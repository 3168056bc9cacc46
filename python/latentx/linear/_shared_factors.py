"""The likeliest factors that two views share, from complete rows or from rows with holes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

from .._core import em
from .._core.algebra import correlation_root, inverse_or_zero, positive_peaks
from .._core.backend import kernels
from .._core.low_rank import LEAST_NOISE
from .._core.types import Array
from ._factor_fit import noise_floors
from ._holes import ExpectedCovariance, Gaussian
from ._roots import basis_of, canonical_pairs, standardised_roots
from ._rows import Rows


class SharedFactors(NamedTuple):
    """Each list has an entry for each view."""

    correlations: Array
    means: list[Array]
    #: With their ridges and floors.
    covariances: list[Array]
    #: As columns, the directions that give canonical variates of variance 1.
    axes: list[Array]
    ranks: list[int]

    def loadings(self) -> list[Array]:
        pairs = zip(self.covariances, self.axes, strict=True)
        return [covariance @ axes * np.sqrt(self.correlations) for covariance, axes in pairs]

    def joint(self) -> Gaussian:
        (first, second), covariance = self.loadings(), block_diag(*self.covariances)
        covariance[: len(first), len(first) :] = first @ second.T
        covariance[len(first) :, : len(first)] = second @ first.T
        return Gaussian(np.concatenate(self.means), covariance)


def shared_factors(
    views: Sequence[Rows], ridges: Sequence[float], k: int
) -> tuple[SharedFactors, em.Run[Gaussian] | None]:
    """With the climb, if there are holes."""

    def solve(
        roots: list[Array], means: list[Array], deviations: list[Array], rounding: list[Array]
    ) -> SharedFactors:
        bases = list(map(basis_of, roots, rounding, strict=True))
        values, directions = canonical_pairs(bases, [ridge + LEAST_NOISE for ridge in ridges], k)
        # Factors past the views' ranks explain nothing.
        spare, covariances, axes = (0, k - len(values)), [], []
        for v, units in enumerate(deviations):
            floors = noise_floors(means[v], units**2, views[v].X.dtype) + ridges[v] * units**2
            covariances.append(kernels.scatter([roots[v] * units], [None], None) + np.diag(floors))
            found = bases[v].right.T @ directions[v] * inverse_or_zero(units)[:, None]
            axes.append(np.pad(found, [(0, 0), spare]))
        signs, ranks = positive_peaks(axes[0].T * deviations[0]), [len(b.lengths) for b in bases]
        return SharedFactors(
            np.pad(values, spare), means, covariances, [a * signs for a in axes], ranks
        )

    if not any(view.has_holes for view in views):
        parts = ((view.mean, view.deviations, view.rounding()) for view in views)
        return solve(standardised_roots(*views), *map(list, zip(*parts, strict=True))), None

    both, p = (
        Rows(np.hstack([view.X for view in views]), views[0].weights, None, allow_nan=True),
        [len(views[0].mean)],
    )

    def of_moments(free: Gaussian) -> SharedFactors:
        deviations = np.sqrt(free.covariance.diagonal()) * (both.variances > 0)
        scales = inverse_or_zero(deviations)
        roots = np.split(correlation_root(scales[:, None] * free.covariance * scales), p, axis=1)
        return solve(
            roots,
            *(np.split(part, p) for part in (free.mean, deviations, np.full(len(scales), 3e-7))),
        )

    floors = noise_floors(both.mean, both.variances, both.X.dtype)
    problem = ExpectedCovariance(both, floors, 1e-9, lambda free, _: of_moments(free).joint())
    start = Gaussian(both.mean, np.diag(both.variances + floors))
    # A ridge makes the likelihood an unsound judge of a leap.
    run = em.best_run(problem, [start], em.Search(1000, accelerate=not any(ridges)))
    _, (mean,), (covariance,) = problem.statistics(run.parameters)[1]
    return of_moments(Gaussian(mean, covariance)), run
