"""Maximum-likelihood factor analysis."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.algebra import inverse_or_zero, positive_peaks, product
from .._core.blocks import is_large
from .._core.diagnosis import column_name, on_rows
from .._core.estimator import atomic, public
from .._core.frames import is_frame, ordered_levels, with_ranks
from .._core.inputs import feature_names, new_rows, training_rows
from .._core.large import blockwise, raw_blocks
from .._core.low_rank import LowRank, single
from .._core.randomness import RandomStream
from .._core.scatter import Scatter
from .._core.summary import summary_with
from .._core.tables import Table
from .._core.types import Array
from . import polychoric
from ._adequacy import ChiSquare, Correlations, free_fit
from ._bartlett import bartlett_scores
from ._factor_base import FactorModel
from ._factor_fit import FactorSearch, Fit, at_boundary, noise_floors
from ._matrices import check_covariance
from ._rotation import ROTATIONS, rotate
from ._rows import Rows
from ._summary import summarise


@public
class FactorAnalysis(FactorModel):
    """x = μ + Λᵀ z + independent noise: a drop-in for `sklearn.decomposition.FactorAnalysis`.

    NaN marks a missing value, which every method integrates out.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of factors. None is as many as X has rows or columns.
    solver : {"lbfgs", "svd", "em"}, default="lbfgs"
        Quasi-Newton steps on the noise variances; Barber's and scikit-learn's iteration; or EM.
    tol : float, default=1e-2
        "svd" and "em" stop when the total log-likelihood gains less than this. "lbfgs" stops when
        less than tol / 1e6 is left to gain.
    max_iter : int, default=1000
        The most iterations from one start.
    n_init : int or "auto", default="auto"
        The number of starts, except for "em". With "auto", "lbfgs" makes one, and then screens up
        to 32 by short climbs. With holes, the starts are tried on rows with means in their holes.
    noise_variance_init : array of shape (n_features,) or None, default=None
        The first start. None takes it from the data.
    rotation : {"varimax", "quartimax", "promax", "oblimin"} or None, default=None
        The last two let the factors correlate.
    kaiser : bool, default=False
        Give every column the same communality while rotating, as R's `varimax` does.
    correlation : {"pearson", "polychoric"}, default="pearson"
        "polychoric" is for ordinal answers; see `polychoric_correlations`.
    scores : {"regression", "bartlett"}, default="regression"
        What `transform` gives: the factors' posterior mean, or their unbiased estimate.
    random_state : int, RandomState, Generator or None, default=0
        Draws further starts, and the rows of `sample`.
    verbose : int, default=0
        Show a progress bar.
    copy, svd_method, iterated_power
        As in scikit-learn, and of no effect: X is never written, and the axes are always exact.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The loadings Λ, in the units of X. After an oblique rotation they are the pattern.
    mean_, noise_variance_ : ndarray of shape (n_features,)
        The mean and the diagonal of Ψ.
    factor_correlations_ : ndarray of shape (n_components, n_components)
        Φ, which makes the covariance Λᵀ Φ Λ + Ψ.
    loadings_ : ndarray of shape (n_features, n_components)
        The loadings of the standardised columns.
    communalities_, uniquenesses_ : ndarray of shape (n_features,)
        The shares of each column's variance that the factors explain, and leave.
    heywood_ : ndarray of shape (n_features,)
        Whether a column's noise is at the boundary, 0.
    goodness_of_fit_, sphericity_ : (statistic, df, p_value) or None
        The χ² tests that these factors suffice, and that the columns are uncorrelated.
    kmo_, feature_kmo_ : float, ndarray of shape (n_features,), or None
        The Kaiser-Meyer-Olkin measure of adequacy, in all and for each column.
    loglike_ : list of float
        The total log-likelihood after each iteration.
    n_samples_ : float
        The number of rows, or what their weights stand for.
    n_parameters_ : int
        The number of free parameters.
    converged_, n_iter_, history_
        Of the start that was kept, and its mean log-likelihood after each iteration.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import FactorAnalysis
    >>> correlations = [[1, 0.72, 0.63], [0.72, 1, 0.56], [0.63, 0.56, 1]]
    >>> FactorAnalysis(1).fit_covariance(correlations, 200).components_.round(3).tolist()
    [[0.9, 0.8, 0.7]]
    """

    _levels: dict[int, list[Any]]

    def __init__(
        self,
        n_components: int | None = None,
        *,
        solver: str = "lbfgs",
        tol: float = 1e-2,
        max_iter: int = 1000,
        n_init: int | str = "auto",
        noise_variance_init: Any = None,
        rotation: str | None = None,
        kaiser: bool = False,
        correlation: str = "pearson",
        scores: str = "regression",
        random_state: Any = 0,
        verbose: int = 0,
        copy: bool = True,
        svd_method: str = "randomized",
        iterated_power: int = 3,
    ) -> None:
        self.n_components = n_components
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.noise_variance_init = noise_variance_init
        self.rotation = rotation
        self.kaiser = kaiser
        self.correlation = correlation
        self.scores = scores
        self.random_state = random_state
        self.verbose = verbose
        self.copy = copy
        self.svd_method = svd_method
        self.iterated_power = iterated_power

    @atomic
    def fit_covariance(self, covariance: Any, n_samples: int, *, mean: Any = None) -> Self:
        """Fit to the covariances or correlations of `n_samples` rows. The mean is 0 unless given.

        A frame's columns name the variables.
        """
        self._check_settings()
        settings.check_count("n_samples", n_samples, 2)
        matrix = check_covariance("covariance", covariance)
        training_rows(self, covariance)
        d, self.n_samples_ = len(matrix), float(n_samples)
        self._levels, self._described = {}, self._description("a given matrix")
        if is_frame(covariance) and hasattr(mean, "reindex"):
            mean = mean.reindex(covariance.columns)
        center = np.zeros(d) if mean is None else settings.check_numbers("mean", mean, (d,))
        scatter, k = Scatter.of_matrix(matrix), self._size(n_samples, d)
        search = self._factor_search(scatter, center, matrix.diagonal(), k, matrix.dtype)
        self._fit_complete(search, matrix.dtype)
        self._stream = tuple(summary_with(None, n_samples, center, matrix))
        return self

    @blockwise(width=lambda self: len(self.components_))
    def transform(self, X: Any) -> Array:
        """Each row's factor scores, of the kind that `scores` names, from its observed values."""
        settings.check_choice("scores", self.scores, "regression", "bartlett")
        if self.scores == "bartlett":
            X = new_rows(self, self._numbered(X))
            parts = self.mean_, self.components_, self.noise_variance_
            return on_rows(bartlett_scores, X, *parts, allow_nan=True, names=feature_names(self))
        factors = self._factors(X)
        return factors if self._root is None else product(factors, self._root.T)

    def summary(self) -> Table:
        """The standardised loadings, the variance that each factor explains, and the tests."""
        check_is_fitted(self)
        return summarise(self)

    @property
    def goodness_of_fit_(self) -> ChiSquare | None:
        check_is_fitted(self)
        return self._tests[0] and ChiSquare(*self._tests[0])

    @property
    def sphericity_(self) -> ChiSquare | None:
        check_is_fitted(self)
        return self._tests[1] and ChiSquare(*self._tests[1])

    def _model(self) -> LowRank:
        loadings = self.components_ if self._root is None else self._root.T @ self.components_
        return single(self.mean_, loadings, self.noise_variance_)

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_choice("solver", self.solver, "lbfgs", "svd", "em")
        settings.check_count("n_init", self.n_init, 1, "auto")
        if self.rotation is not None:
            settings.check_choice("rotation", self.rotation, *ROTATIONS)
        settings.check_flag("kaiser", self.kaiser)
        settings.check_choice("correlation", self.correlation, "pearson", "polychoric")
        settings.check_choice("scores", self.scores, "regression", "bartlett")
        settings.check_flag("copy", self.copy)
        settings.check_choice("svd_method", self.svd_method, "randomized", "lapack")
        settings.check_count("iterated_power", self.iterated_power, 0)

    def _is_summable(self) -> bool:
        return self.correlation != "polychoric"

    def _training_rows(self, X: Any, sample_weight: Any) -> Rows:
        self._levels = {}
        if self.correlation == "polychoric":
            X = (
                np.asarray(raw_blocks(self, X).whole("polychoric correlations"))
                if is_large(X)
                else X
            )
            self._levels = ordered_levels(X)
        return super()._training_rows(self._numbered(X), sample_weight)

    def _fit(self, rows: Rows) -> Self:
        is_ordinal = self.correlation == "polychoric"
        self._described = self._description("polychoric" if is_ordinal else "Pearson")
        scatter = polychoric.ordinal_scatter(rows) if is_ordinal else rows.scatter(n_solves=5)
        self.n_samples_, k = rows.count, self._size(*rows.shape)
        search = self._factor_search(scatter, rows.mean, rows.variances, k, rows.dtype)
        if is_ordinal or not rows.has_holes:
            self._fit_complete(search, rows.dtype)
        else:
            with RandomStream(self.random_state) as stream:
                fit = search.fit_with_holes(rows, self._n_starts(), stream)
            self._store(search, fit, rows.dtype)
            self._test(*free_fit(rows, search.floors, fit[0].parameters), fit[1])
        self._stream = rows.stream(rows.mean, None if is_ordinal else vars(scatter).get("matrix"))
        return self

    def _factor_search(
        self, scatter: Scatter, mean: Array, variances: Array, k: int, dtype: np.dtype[Any]
    ) -> FactorSearch:
        start = self.noise_variance_init
        if start is not None:
            start = settings.check_above("noise_variance_init", start, mean.shape)
        tol = self.tol / self.n_samples_ / (1e6 if self.solver == "lbfgs" else 1)
        floors = noise_floors(mean, variances, dtype)
        return FactorSearch(
            scatter, mean, variances, floors, k, self.solver, tol, self._search(), start
        )

    def _n_starts(self) -> int | None:
        return None if isinstance(self.n_init, str) else int(self.n_init)

    def _description(self, source: str) -> str:
        weighting = ["Kaiser"] if self.kaiser and self.rotation else []
        return ", ".join([self.rotation or "unrotated", *weighting, source])

    def _numbered(self, X: Any) -> Any:
        levels = vars(self).get("_levels")
        return with_ranks(X, levels) if levels else X

    def _fit_complete(self, search: FactorSearch, dtype: np.dtype[Any]) -> None:
        with RandomStream(self.random_state) as stream:
            fit = search.fit(self._n_starts(), stream)
        self._store(search, fit, dtype)
        known = search.correlations
        self._test(known, known.saturated(search.floors) if known else 0, fit[1])

    def _store(self, search: FactorSearch, fit: Fit, dtype: np.dtype[Any]) -> None:
        run, objective = fit
        _, (mean,), (loadings,), (noise,) = run.parameters
        loadings = loadings * (search.variances > 0)
        self.heywood_ = at_boundary(loadings, noise, search.floors, search.variances)
        if search.n_factors >= np.count_nonzero(search.variances) - 1:
            # So many factors leave the noise undetermined, and small only by choice.
            self.heywood_ &= noise < 10 * search.floors
        common = np.square(loadings).sum(axis=0)
        scales = inverse_or_zero(np.sqrt(common + noise))
        pattern, correlations = self._rotated(loadings, scales)
        self.components_, self.mean_, self.noise_variance_ = (
            array.astype(dtype) for array in (pattern, mean, noise)
        )
        self.loadings_, self.factor_correlations_ = (pattern * scales).T, correlations
        self.communalities_, self.uniquenesses_ = (
            common / (common + noise),
            noise / (common + noise),
        )
        is_oblique = self.rotation in ("promax", "oblimin")
        self._root = np.linalg.cholesky(correlations) if is_oblique else None

        em.report(self, run, [*run.objectives, objective][1:])
        self.loglike_ = (self.n_samples_ * self.history_).tolist()
        if len(cases := np.flatnonzero(self.heywood_)):
            named = ", ".join(column_name(feature_names(self), j) for j in cases[:3])
            em.warn(
                f"The noise variance of {named}{', …' * (len(cases) > 3)} is at the boundary, 0 (a "
                "Heywood case). There may be too many factors, too few rows or duplicated columns; "
                "see heywood_."
            )

    def _rotated(self, loadings: Array, scales: Array) -> tuple[Array, Array]:
        """The pattern, with signs that make its standardised sums positive, and Φ."""
        correlations = np.eye(len(loadings))
        if self.rotation is not None:
            # scikit-learn's own rotations keep its units and its order.
            is_oblique = self.rotation in ("promax", "oblimin")
            is_theirs = not (is_oblique or self.kaiser)
            T = rotate(loadings if is_theirs else loadings * scales, self.rotation, self.kaiser)
            loadings = np.linalg.solve(T, loadings)
            if is_oblique:
                correlations = T.T @ T
            if not is_theirs:
                explained = (correlations @ loadings * loadings * np.square(scales)).sum(axis=1)
                order = np.argsort(-explained, kind="stable")
                loadings, correlations = loadings[order], correlations[np.ix_(order, order)]
        sums = (standardised := loadings * scales).sum(axis=1)
        signs = np.where(np.abs(sums) > 1e-4, np.sign(sums), positive_peaks(standardised))
        return loadings * signs[:, None], correlations * np.outer(signs, signs) + 0.0

    def _test(self, known: Correlations | None, saturated: float, objective: float) -> None:
        self.kmo_: float | None = None
        self.feature_kmo_: Array | None = None
        self._tests: list[Any] = [None, None]
        if known is not None and known.inverse is not None:
            self.kmo_, self.feature_kmo_ = known.kmo()
            tests = (
                known.test(self.n_samples_, len(self.components_), 2 * (saturated - objective)),
                known.test(self.n_samples_, 0, known.dependence),
            )
            self._tests = [test and tuple(test) for test in tests]
