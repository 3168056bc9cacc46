"""The Polya prior on partitions: that of weights ~ Dirichlet(α / K), or of its limit."""

import math
from typing import Any

import numpy as np
from scipy.special import gammaln

from .._core import settings
from .._core.randomness import RandomStream, draw_seed
from .._core.types import Array


def polya_partitions(
    n_points: int,
    concentration: float = 1.0,
    max_components: int | None = None,
    *,
    n_draws: int = 1,
    random_state: Any = None,
) -> Array:
    """Draw partitions from the prior of `DirichletProcessMixture`.

    Parameters
    ----------
    n_points : int
        The size of the set to partition.
    concentration : float, default=1.0
        α. The greater it is, the more clusters there are.
    max_components : int or None, default=None
        K, for weights ~ Dirichlet(α / K). None is the Dirichlet process.
    n_draws : int, default=1
        The number of partitions.
    random_state : int, RandomState, Generator or None, default=None
        Draws them.

    Returns
    -------
    ndarray of shape (n_draws, n_points)
        Each point's cluster. They are numbered in order of appearance.

    Examples
    --------
    >>> from latentx import polya_partitions
    >>> labels = polya_partitions(50, 2.0, 1000, n_draws=100_000, random_state=0)
    >>> print(f"{(labels.max(axis=1) + 1).mean():.1f}")
    7.0
    """
    settings.check_count("n_points", n_points, 1)
    settings.check_count("n_draws", n_draws, 1)
    settings.check_between("concentration", concentration, 1e-8, 1e8)
    check_most(max_components)
    settings.check_memory(48.0 * n_points * n_draws, "The partitions", "Draw fewer at a time.")
    with RandomStream(random_state) as stream:
        rng = np.random.default_rng(draw_seed(stream))
    # Point i copies an earlier point, or else, with the chance α / (i + α), picks a component.
    places = np.arange(n_points)
    picks = rng.random((n_draws, n_points)) * (places + concentration)
    sources = np.minimum(picks, places).astype(np.intp)
    draws, pickers = np.nonzero(sources == places)
    if max_components is not None:
        components = rng.integers(max_components, size=len(draws))
        order = np.lexsort((components, draws))
        is_new = np.r_[True, (np.diff(components[order]) != 0) | (np.diff(draws[order]) != 0)]
        sources[draws[order], pickers[order]] = pickers[order][is_new][is_new.cumsum() - 1]
    numbers = (sources == places).cumsum(axis=1) - 1
    while not np.array_equal(earlier := np.take_along_axis(sources, sources, 1), sources):
        sources = earlier
    return np.take_along_axis(numbers, sources, 1)


def check_most(max_components: Any) -> None:
    if max_components is not None:
        settings.check_count("max_components", max_components, 1)
        settings.check_between("max_components", max_components, 1, 1e15)


def log_prior(sizes: Array, concentration: float, most: int | None) -> float:
    """Of a partition whose clusters have those sizes."""
    share, k = concentration / most if most else 0.0, len(sizes)
    clusters = (gammaln(sizes + share) + np.log(concentration - share * np.arange(k))).sum()
    rising = math.lgamma(concentration + sizes.sum()) - math.lgamma(concentration)
    return float(clusters - k * math.lgamma(1 + share) - rising)


def next_weights(sizes: Array, concentration: float, most: int | None) -> Array:
    """The chance that one more point joins each cluster, and last that it starts one."""
    share = concentration / most if most else 0.0
    spare = (most - len(sizes)) * share if most else concentration
    return np.append(sizes + share, spare) / (sizes.sum() + concentration)


def redraw_concentration(
    sizes: Array, alpha: float, most: int | None, prior: Array, stream: np.random.RandomState
) -> float:
    """Metropolis steps on log α, under a Gamma(shape, rate) prior."""

    def log_posterior(value: float) -> float:
        return log_prior(sizes, value, most) + prior[0] * math.log(value) - prior[1] * value

    level, stride = log_posterior(alpha), 2.4 / math.sqrt(len(sizes) + prior[0])
    for _ in range(2):
        trial = alpha * math.exp(stride * stream.standard_normal())
        bar = level - stream.standard_exponential()
        if 1e-8 <= trial <= 1e8 and (found := log_posterior(trial)) > bar:
            alpha, level = trial, found
    return alpha
