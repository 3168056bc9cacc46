"""Horn's choice of the number of factors."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from .._core import settings
from .._core.algebra import inverse_or_zero
from .._core.backend import kernels
from .._core.frames import is_frame
from .._core.inputs import check_weights, other_rows
from .._core.low_rank import single
from .._core.randomness import RandomStream, draw_seed
from .._core.types import Array
from ._matrices import check_covariance
from ._rows import Rows


class ParallelAnalysis(NamedTuple):
    n_factors: int
    #: Of the correlations, greatest first; and that quantile of each among uncorrelated data.
    eigenvalues: Array
    thresholds: Array


def parallel_analysis(
    X: Any,
    *,
    n_samples: int | None = None,
    quantile: float = 0.95,
    n_draws: int = 100,
    sample_weight: Any = None,
    random_state: Any = 0,
) -> ParallelAnalysis:
    """Count the leading eigenvalues of the correlations that beat those of pure noise.

    Parameters
    ----------
    X : table
        Rows, in which NaN is missing; or, with `n_samples`, a covariance or correlation matrix.
        Constant columns are left out.
    n_samples : int or None, default=None
        The number of rows behind that matrix.
    quantile : float, default=0.95
        How much of the noise an eigenvalue must beat.
    n_draws : int, default=100
        The number of noise tables, which have the shape and the holes of X.
    sample_weight : array of shape (n_samples,) or None, default=None
        A weight of w counts as w copies of its row.
    random_state : int, RandomState, Generator or None, default=0
        Draws the noise.

    Returns
    -------
    n_factors, eigenvalues, thresholds

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import parallel_analysis
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(500, 2)).repeat(4, axis=1) + rng.normal(size=(500, 8))
    >>> parallel_analysis(X).n_factors
    2
    """
    settings.check_count("n_draws", n_draws, 1)
    settings.check_positive("quantile", quantile)
    if quantile >= 1:
        raise ValueError(f"quantile must be between 0 and 1, not {quantile}.")
    holes = None
    if n_samples is None:
        names, X = list(X.columns) if is_frame(X) else None, other_rows(X, "X")
        rows = Rows(X, check_weights(sample_weight, len(X)), names, allow_nan=True)
        live, n = rows.variances > 0, round(rows.count)
        matrix = _correlations(rows)
        if rows.has_holes:
            holes = np.isnan(X[:, live]), rows.weights
    else:
        settings.check_count("n_samples", n_samples, 2)
        covariance, n = check_covariance("X", X, slack=1), int(n_samples)
        scales = inverse_or_zero(np.sqrt(covariance.diagonal()))
        live, matrix = scales > 0, scales[:, None] * covariance * scales
    if (d := int(live.sum())) == 0:
        raise ValueError("Every column of X is constant, so it has no correlations.")
    size = min(d, max(n - 1, 1), len(matrix))
    eigenvalues = np.linalg.eigvalsh(matrix)[::-1][:size]
    with RandomStream(random_state) as stream:
        draw = (
            partial(_holed_eigenvalues, *holes, n)
            if holes
            else partial(_noise_eigenvalues, max(n - 1, 1), d)
        )
        draws = [draw(stream)[:size] for _ in range(n_draws)]
    thresholds = np.quantile(draws, quantile, axis=0)
    beaten = np.r_[eigenvalues <= thresholds * (1 + 1e-12), True]
    return ParallelAnalysis(int(beaten.argmax()), eigenvalues, thresholds)


def _noise_eigenvalues(df: int, d: int, stream: np.random.RandomState) -> Array:
    """By Bartlett's decomposition of a Wishart matrix, whose cost does not grow with the rows."""
    root = np.triu(stream.standard_normal((min(df, d), d)))
    np.fill_diagonal(root, np.sqrt(stream.chisquare(df - np.arange(len(root)))))
    root /= np.linalg.norm(root, axis=0)
    return np.linalg.eigvalsh(root @ root.T)[::-1]


def _holed_eigenvalues(
    holes: Array, weights: Array | None, n: int, stream: np.random.RandomState
) -> Array:
    """Of noise with the same holes: columns that are missing together correlate more by chance."""
    d = holes.shape[1]
    if weights is not None:
        settings.check_memory(32.0 * n * d, "Noise tables", "Scale sample_weight down.")
        holes = holes[stream.choice(len(holes), n, p=weights / weights.sum())]
    noise = kernels.low_rank_sample(
        single(np.zeros(d), np.empty((0, d)), 1.0), draw_seed(stream), n
    )[0]
    holes = holes & ~holes.all(axis=0)
    return np.linalg.eigvalsh(
        _correlations(Rows(np.where(holes, np.nan, noise), None, None, allow_nan=True))
    )[::-1]


def _correlations(rows: Rows) -> Array:
    """With means in the holes; or, for wide rows, a smaller matrix with the same eigenvalues."""
    filled, scales = rows.scatter(), inverse_or_zero(np.sqrt(rows.variances * rows.seen))
    if len(rows.X) < len(scales):
        return kernels.gram(filled.X, rows.mean, rows.weights, scales) / rows.total
    return scales[:, None] * filled.matrix * scales
