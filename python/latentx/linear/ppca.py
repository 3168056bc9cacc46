"""Probabilistic principal component analysis."""

from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.algebra import positive_peaks
from .._core.estimator import public
from .._core.low_rank import LEAST_SHARED_NOISE, LowRankEM, single
from .._core.scatter import Scatter
from .._core.types import Array
from ._factor_base import FactorModel
from ._holes import fit_with_holes
from ._rows import Rows, SummedRows


@public
class PPCA(FactorModel):
    """Factor analysis with one noise variance for all columns (Tipping and Bishop, 1999).

    Complete data has a closed form. NaN marks a missing value, and is fitted by EM.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of factors. None is as many as X has rows or columns.
    solver : {"auto", "full", "truncated"}, default="auto"
        "full" forms the covariance, or the rows' Gram matrix if that is smaller. "truncated" finds
        only the leading axes, by passes over X. "auto" takes whichever should be faster.
    tol : float, default=1e-8
        With holes, stop when the mean log-likelihood changes by less than this.
    max_iter : int, default=1000
        The most iterations of EM.
    random_state : int, RandomState, Generator or None, default=None
        Draws the rows of `sample`. The fit is not random.
    verbose : int, default=0
        Show a progress bar for EM.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The loadings: the principal axes, each as long as its deviation less the noise.
    mean_ : ndarray of shape (n_features,)
        The mean.
    noise_variance_ : float
        The mean variance of the axes that are left out.
    explained_variance_, explained_variance_ratio_ : ndarray of shape (n_components,)
        The variance along each axis, noise included, and its share of the total.
    n_parameters_ : int
        The number of free parameters.
    converged_, n_iter_, history_
        Of EM, and the mean log-likelihood after each iteration. The closed form counts as one.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import PPCA
    >>> model = PPCA(1).fit([[3.0, 0.0], [-3.0, 0.0], [0.0, 1.0], [0.0, -1.0]])
    >>> model.components_.round(3).tolist(), round(model.noise_variance_, 3)
    ([[2.0, 0.0]], 0.5)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str = "auto",
        tol: float = 1e-8,
        max_iter: int = 1000,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_choice("solver", self.solver, "auto", "full", "truncated")

    def _fit(self, rows: Rows) -> Self:
        (n, d), k, dtype, scatter = rows.shape, self._size(*rows.shape), rows.dtype, rows.scatter()
        floor = LEAST_SHARED_NOISE * (unit := rows.variances.mean() or 1.0)
        methods = {"full": "gram" if n < d else "covariance", "truncated": "passes"}
        # The holes hold their columns' means, which add no variance.
        variances = rows.variances * rows.seen
        loadings, noise, objective = closed_form(
            scatter,
            variances,
            k,
            floor,
            None if isinstance(rows, SummedRows) else methods.get(self.solver),
        )
        run = em.Run(single(rows.mean, loadings, noise), [objective], converged=True)
        if rows.has_holes:

            def refit(covariance: Array, _: Array) -> tuple[Array, Array]:
                found = closed_form(Scatter.of_matrix(covariance), covariance.diagonal(), k, floor)
                return found[0], np.full(d, found[1])

            floors, units = np.full(d, floor), np.full(d, np.sqrt(unit))
            problem = LowRankEM(rows.X, True, rows.weights, floors, units, self.tol, isotropic=True)
            start = single(rows.mean, loadings, noise + (rows.variances - variances).mean())
            run, objective = fit_with_holes(problem, rows, start, self._search(True), refit)

        _, (mean,), (loadings,), ((noise, *_),) = run.parameters
        self.mean_, self.noise_variance_ = mean.astype(dtype), float(noise)
        self.components_ = (loadings * positive_peaks(loadings)[:, None]).astype(dtype)
        signal = np.square(loadings).sum(axis=1)
        self.explained_variance_ = (signal + noise).astype(dtype)
        self.explained_variance_ratio_ = ((signal + noise) / (signal.sum() + d * noise)).astype(
            dtype
        )
        self._stream = rows.stream(rows.mean, vars(scatter).get("matrix"))
        em.report(self, run, [*run.objectives, objective][1:])
        if noise <= 2 * floor:
            em.warn(
                f"The {k} components leave no noise (X has too few rows, or columns that are "
                "constant, dependent or in very different units), so only a floor bounds the "
                "likelihood. Lower n_components, or standardise."
            )
        return self


def closed_form(
    scatter: Scatter, variances: Array, k: int, floor: float, method: str | None = None
) -> tuple[Array, float, float]:
    """The loadings, the noise variance and the mean log-likelihood."""
    d, total = len(variances), variances.sum()
    unit = total / d or 1.0
    values, vectors = scatter.axes(k, (variances > 0) / np.sqrt(unit), None, 1e-7, method)
    values = np.maximum(values * unit, 0)
    # With an axis for every column, the last is the noise.
    kept = min(k, d - 1)
    noise = max((total - values[:kept].sum()) / (d - kept), floor)
    excess = np.maximum(values - noise, 0)
    deviance = d * np.log(2 * np.pi * noise) + np.log1p(excess / noise).sum()
    deviance += (total - excess.sum()) / noise
    return np.sqrt(excess)[:, None] * vectors, noise, -deviance / 2
