"""Independent components by maximum likelihood."""

import math
from typing import Any, Self

import numpy as np

from .._core import em, settings
from .._core.algebra import positive_peaks
from .._core.backend import kernels
from .._core.diagnosis import on_rows
from .._core.estimator import atomic, public
from .._core.inputs import feature_names, new_rows, weighted_mean
from .._core.low_rank import LEAST_NOISE, single
from .._core.randomness import sampling_seed
from .._core.types import Array
from ._fixed_point import WhiteRows, in_parallel, named_contrast
from ._noisy import NoisyEM, NoisyMixing, infer_sources
from ._rows import Rows
from ._source_base import SourceModel
from ._unmixing import FLAT_DEVIATION, HEAVY_DEVIATION, Likelihood, Unmixing
from ._whitening import whitening_of


@public
class ICA(SourceModel):
    """x = μ + A s for independent sources s, with or without Gaussian noise.

    A super-Gaussian source has the density 1 / (π cosh s), and a sub-Gaussian one is an equal
    mixture of N(−1, 1) and N(1, 1), each at a scale of its own. Unlike `FastICA`, it does not force
    the sources to be uncorrelated in the sample.

    Parameters
    ----------
    n_components : int or None, default=None
        The number of sources, sought among the leading principal components. None is all that X
        has. No more than its rank are returned.
    sources : {"auto", "super", "sub"}, default="auto"
        The density of every source. "auto" chooses for each.
    solver : {"picard", "natural-gradient"}, default="picard"
        Preconditioned quasi-Newton steps, or Barber's W ← W + η (I − E[ψ(s) sᵀ]) W. Both start
        from a few steps of `FastICA`.
    noise_variance : float or "auto", default=0
        The variance of noise that is added to every column; "auto" takes it from the axes that
        hold no source, or from EM if there are none. Above 0, variational EM goes on from the
        noiseless fit.
    tol : float, default=1e-7
        Stop when no entry of the relative gradient is above this; with noise, when the mean bound
        changes by less.
    max_iter : int, default=1000
        The most iterations, and with noise as many again.
    random_state : int, RandomState, Generator or None, default=None
        Draws the start.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_features)
        The sources are components_ (x − mean_). They have variance 1, and the strongest comes
        first. With noise it is their prior that has variance 1, this is the pseudo-inverse of
        `mixing_`, and `transform` does better.
    mixing_ : ndarray of shape (n_features, n_components)
        A.
    mean_ : ndarray of shape (n_features,)
        The mean.
    super_gaussian_ : ndarray of shape (n_components,)
        Which sources have the heavy-tailed density.
    source_scales_ : ndarray of shape (n_components,)
        What to multiply each source by to give it that density.
    noise_variance_ : float
        σ², or 0.
    converged_, n_iter_, history_
        Of the last stage, and its mean log-likelihood, or bound, after each iteration.
    n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import ICA
    >>> rng = np.random.default_rng(0)
    >>> sources = np.c_[3 * rng.laplace(size=2000), rng.uniform(size=2000)]
    >>> ICA(random_state=0).fit(sources @ [[1, 2], [3, 1]]).super_gaussian_.tolist()
    [True, False]
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        sources: str = "auto",
        solver: str = "picard",
        noise_variance: float | str = 0.0,
        tol: float = 1e-7,
        max_iter: int = 1000,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.sources = sources
        self.solver = solver
        self.noise_variance = noise_variance
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Find the sources. A weight of w counts as w copies of its row."""
        settings.check_choice("sources", self.sources, "auto", "super", "sub")
        settings.check_choice("solver", self.solver, "picard", "natural-gradient")
        settings.check_amount("noise_variance", self.noise_variance, "auto")
        rows = self._training_rows(X, sample_weight)
        forward, backward = whitening = whitening_of(rows, self.n_components)
        run = self._unmix(WhiteRows(rows, rows.mean, forward))
        B, signs = run.parameters.B, run.parameters.signs
        mixing = np.linalg.solve(B.T, backward)
        # The axes that are left out are Gaussian, and share one variance.
        (k, d), total = forward.shape, rows.variances.sum()
        left = total - np.square(backward).sum()
        rest = max(left / max(d - k, 1), LEAST_NOISE * total / d)

        if self.noise_variance != 0:
            weakest = np.square(backward[-1]).sum()
            self._fit_noisy(
                rows, NoisyMixing(mixing, rest if k < d else 0.05 * weakest), signs, weakest
            )
            return self
        self.noise_variance_, self._rest = 0.0, rest if k < d else None
        volume = whitening.log_volume()
        self._log_volume = float(np.linalg.slogdet(B)[1] - volume)
        self._keep(rows, B @ forward, mixing, signs, np.linalg.norm(B, axis=1))
        others = (d - k) * math.log(2 * math.pi * rest) + left / rest if k < d else 0
        history = np.r_[run.objectives[1:], run.parameters.log_likelihood] - volume - others / 2
        em.report(self, run, history.tolist())
        return self

    def transform(self, X: Any, copy: bool = True) -> Array:
        """The sources of each row; with noise, their posterior means."""
        if not vars(self).get("noise_variance_"):
            return super().transform(X)
        X = new_rows(self, X)
        return (self._posterior(X)[0] / self.source_scales_).astype(X.dtype, copy=False)

    def score_samples(self, X: Any) -> Array:
        """The log density of each row; with noise, a lower bound on it."""
        X, names = new_rows(self, X), feature_names(self)
        if self.noise_variance_:
            logs = self._posterior(X)[1] + self._spherical(X, self.noise_variance_)
            return logs.astype(X.dtype, copy=False)
        unmixing = self.components_ * self.source_scales_[:, None]
        logs = self._log_volume + on_rows(
            kernels.source_log_densities, X, self.mean_, unmixing, self._signs(), names=names
        )
        if self._rest is not None:
            logs += self._outside(X.astype(np.float64, copy=False), self._rest)
        return logs.astype(X.dtype, copy=False)

    def score(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> float:
        """The weighted mean of `score_samples`."""
        return weighted_mean(self.score_samples(X), sample_weight)[0]

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> Array:
        """Independent rows. `random_state` replaces the estimator's own for this call."""
        rng = np.random.default_rng(sampling_seed(self, n_samples, random_state))
        (d, k), heavy = self.mixing_.shape, self.super_gaussian_
        sources = rng.random((n_samples, k))
        # The inverse of the heavy density's distribution function; and a normal about ±1.
        sources[:, heavy] = np.log(np.tan(np.pi / 2 * (1 - sources[:, heavy])))
        flat = sources[:, ~heavy]
        sources[:, ~heavy] = np.sign(flat - 0.5) + rng.standard_normal(flat.shape)
        X = self.inverse_transform(sources / self.source_scales_)
        if variance := self.noise_variance_ or self._rest:
            noise = math.sqrt(variance) * rng.standard_normal((n_samples, d))
            X += noise if self.noise_variance_ else noise - noise @ self._axes() @ self._axes().T
        return X

    def _unmix(self, white: WhiteRows) -> em.Run[Unmixing]:
        start = self._random_start(len(white.forward))
        W = in_parallel(named_contrast(white, "logcosh"), start, 1e-3, em.Search(15)).parameters
        problem = Likelihood(white, self.sources == "auto", self.solver == "picard", self.tol)
        given = np.full(len(W), 1.0 if self.sources == "super" else -1.0)
        signs = problem.stable_signs(W) if problem.switches else given
        first = problem.point(W * _deviations(signs)[:, None], signs)
        return em.best_run(problem, [first], self._search("log-likelihood"))

    def _fit_noisy(self, rows: Rows, start: NoisyMixing, signs: Array, weakest: float) -> None:
        least = LEAST_NOISE * rows.variances.mean()
        is_learned = isinstance(self.noise_variance, str)
        noise = max(start.noise, least) if is_learned else float(self.noise_variance)
        if noise < least or (is_learned and 0.05 * weakest < least):
            raise ValueError(
                f"A noise variance under {least:.3g} is lost in the rounding of the widest "
                "columns. Put the columns in like units, or set noise_variance=0."
            )
        # The bound is tighter with less noise, so the axes that hold no source measure it better.
        is_free = is_learned and len(signs) == len(rows.mean)
        problem = NoisyEM(rows, signs, least if is_free else None, self.tol)
        run = em.best_run(problem, [start._replace(noise=noise)], self._search("bound", True))
        mixing, self.noise_variance_ = run.parameters
        self._rest, self._log_volume = None, 0.0
        self._keep(rows, np.linalg.pinv(mixing.T), mixing, signs, _deviations(signs))
        em.report(self, run, [*run.objectives[1:], problem.statistics(run.parameters)[0]])

    def _keep(
        self, rows: Rows, unmixing: Array, mixing: Array, signs: Array, scales: Array
    ) -> None:
        factors = (positive_peaks(mixing) * scales)[:, None]
        order = np.argsort(-np.linalg.norm(mixing * factors, axis=1), kind="stable")
        self._store(
            rows.X.dtype,
            components_=(unmixing / factors)[order],
            mixing_=(mixing * factors)[order].T,
            mean_=rows.mean,
        )
        self.super_gaussian_, self.source_scales_ = signs[order] > 0, scales[order]

    def _signs(self) -> Array:
        return np.where(self.super_gaussian_, 1.0, -1.0)

    def _axes(self) -> Array:
        """Orthonormal columns that span the sources."""
        return np.linalg.qr(self.mixing_.astype(np.float64))[0]

    def _posterior(self, X: Array) -> tuple[Array, Array, Array]:
        model = NoisyMixing(self.mixing_.T / self.source_scales_[:, None], self.noise_variance_)
        rows, names = X.astype(np.float64, copy=False), feature_names(self)
        return on_rows(infer_sources, rows, self.mean_, None, model, self._signs(), names=names)

    def _spherical(self, X: Array, variance: float) -> Array:
        """log N(x; mean, variance I)"""
        model = single(self.mean_, np.empty((0, X.shape[1])), variance)
        rows = X.astype(np.float64, copy=False)
        return kernels.low_rank_scores(rows, False, model, "log_densities")

    def _outside(self, X: Array, variance: float) -> Array:
        """The log density of the part of each row that the sources do not span."""
        inside = kernels.project(X, self.mean_, self._axes(), None)
        spanned = np.einsum("ia,ia->i", inside, inside) / variance
        spanned += inside.shape[1] * math.log(2 * math.pi * variance)
        return self._spherical(X, variance) + spanned / 2


def _deviations(signs: Array) -> Array:
    return np.where(signs > 0, HEAVY_DEVIATION, FLAT_DEVIATION)
