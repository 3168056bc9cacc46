"""Thresholds on a log density: from a false-alarm rate, or from labelled rows."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc, chdtri, stdtrit

from .._core.quantiles import quantiles
from .._core.types import Array
from ._density import Fitted

_ENOUGH_ALARMS = 400
_MOST_WIDENING = 10


class Threshold(NamedTuple):
    threshold: float
    f_score: float
    precision: float
    recall: float


def gaussian_threshold(
    fit: Fitted, X: Array, weights: Array | None, rate: float, share: float = 1.0
) -> float:
    """The χ² quantile of one Gaussian. It is wider if few rows leave the parameters in doubt, and
    gives way to the rows' own quantile if they show it to be wrong. X is that share of them.
    """
    density, limit = fit.density, float(chdtri(fit.dimension, rate))
    peak = float(density.peaks()[0])
    if fit.is_thin():
        return peak - _predicted_limit(fit, _left_out_distances(fit, X), weights, rate, limit) / 2
    # So many rows tell a wrong rate as well as all would. An odd stride meets few cycles.
    some = slice(None, None, int(len(X) * rate / _ENOUGH_ALARMS) | 1)
    flagged, shares = density.distances(X[some]) > limit, None if weights is None else weights[some]
    if _is_plausible(flagged, shares, share * fit.n_rows * len(flagged) / len(X), rate):
        return peak - limit / 2
    return empirical_threshold(density.completed_scores(X), weights, rate)


def held_out_threshold(
    fit: Fitted, scores: Array, held_out: Array, weights: Array | None, rate: float
) -> float:
    """From the rows' scores, and those that they have under fits to other rows."""
    # Where the peak would be, if the scores were those of a Gaussian.
    peak = float(quantiles(scores, 0.5, weights) + chdtri(fit.dimension, 0.5) / 2)
    return (
        peak
        - _predicted_limit(
            fit, 2 * (peak - held_out), weights, rate, float(chdtri(fit.dimension, rate))
        )
        / 2
    )


def _predicted_limit(
    fit: Fitted, distances: Array, weights: Array | None, rate: float, least: float
) -> float:
    """The cube root of a squared distance is close to normal (Wilson and Hilferty)."""
    low, middle, high = np.cbrt(quantiles(distances, [0.25, 0.5, 0.75], weights))
    width = fit.density.means.shape[1] if fit.shrinkage else fit.dimension
    deviation = max((high - low) / 1.349, middle * math.sqrt(2 / 9 / width))
    limit = max(least, float(middle - deviation * stdtrit(fit.n_rows - 1, rate)) ** 3)
    if _is_plausible(distances > limit, weights, fit.n_rows, rate):
        return limit
    # A row that alone varies in some column is without limit far from the others.
    return min(-empirical_threshold(-distances, weights, rate), _MOST_WIDENING * limit)


def _is_plausible(flagged: Array, weights: Array | None, n: float, rate: float) -> bool:
    """By the binomial's tails: the chances of so many alarms or more, and of so few or fewer."""
    count = n * np.average(flagged, weights=weights)
    many = betainc(count, n - count + 1, rate) if count else 1
    few = betainc(n - count, count + 1, 1 - rate) if count < n else 1
    return bool(min(many, few) > 0.05)


def empirical_threshold(scores: Array, weights: Array | None, rate: float) -> float:
    """At most that share of the rows lie below it. It is clear of their rounding, so ties pass."""
    level = float(quantiles(scores, rate, weights))
    return level - 1e-5 * (1 + abs(level))


def _left_out_distances(fit: Fitted, X: Array) -> Array:
    """Each row's squared distance under the fit to the others."""
    density, n = fit.density, max(fit.n_rows, 2)
    if density.covariance_type == "diag":
        squares = np.nan_to_num(np.square((X - density.means) * density.factors), nan=1)
        return (n * squares / np.maximum(n - 1 - squares, 1e-6)).sum(axis=1)
    # By Sherman and Morrison's formula, with an allowance for the variances that it shrinks toward.
    inside = density.distances(X.astype(np.float64, copy=False))
    outside = n * inside / np.maximum(n - 1 - (1 - fit.shrinkage) * inside, 1e-6)
    # No eigenvalue of the shrunk correlations is under the shrinkage.
    plain = np.nansum(np.square(X - density.means) / density.covariances[0].diagonal(), axis=1)
    outside = np.minimum(outside, np.maximum(inside, plain / max(fit.shrinkage, 0.02)))
    return outside * (1 + (fit.shrinkage > 0) * 3 / max(n - 4, 1))


def anomaly_flags(y: Any, n_rows: int) -> Array:
    """Which rows are anomalies: the 1s among 0s and 1s, or the −1s among −1s and 1s."""
    try:
        labels = np.asarray(y, dtype=np.float64)
    except TypeError, ValueError:
        labels = np.full(n_rows, np.nan)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.shape != (n_rows,):
        raise ValueError(
            f"y must have one label for each of the {n_rows} rows, not {labels.shape}."
        )
    if not any(np.isin(labels, pair).all() for pair in ([0, 1], [-1, 1])):
        raise ValueError(
            "y must hold 0 and 1, or booleans, with 1 for an anomaly; or 1 and -1, with -1 for one."
        )
    if n_rows == 0:
        raise ValueError("There are no rows.")
    if labels.min() == labels.max():
        raise ValueError(
            f"Every label is {labels[0]:g}, but y needs both normal rows and anomalies."
        )
    return labels == (-1 if labels.min() < 0 else 1)


def best_threshold(scores: Array, flags: Array, weights: Array | None, beta: float) -> Threshold:
    """Of those with the best Fβ, the one that flags fewest. It is midway between two scores."""
    order = scores.argsort()
    order = order if weights is None else order[weights[order] > 0]
    scores, flags = scores[order].astype(np.float64), flags[order]
    weights = np.ones(len(order)) if weights is None else weights[order]
    cuts = np.flatnonzero(np.r_[scores[1:] > scores[:-1], True])
    caught, flagged = np.cumsum(weights * flags)[cuts], np.cumsum(weights)[cuts]
    if not 0 < caught[-1] < flagged[-1]:
        raise ValueError("sample_weight leaves only one class, but both are needed.")
    f_scores = (1 + beta**2) * caught / (beta**2 * caught[-1] + flagged)
    best = int((f_scores >= f_scores.max() * (1 - 1e-14)).argmax())
    last = scores[cuts[best]]
    following = scores[cuts[best] + 1] if best + 1 < len(cuts) else last + 1 + abs(last) * 1e-6
    threshold = max((last + following) / 2, np.nextafter(last, np.inf))
    found = threshold, f_scores[best], caught[best] / flagged[best], caught[best] / caught[-1]
    return Threshold(*map(float, found))
