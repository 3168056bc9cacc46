"""Counter-based random numbers."""

import numpy as np

from ..._core.types import Array


def uniform_at(seed: int, counters: Array) -> Array:
    """Those outputs of SplitMix64, as numbers strictly between 0 and 1."""
    u = np.uint64
    z = u(seed) + (counters + u(1)) * u(0x9E3779B97F4A7C15)
    z = (z ^ (z >> u(30))) * u(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> u(27))) * u(0x94D049BB133111EB)
    return (((z ^ (z >> u(31))) >> u(12)) + 0.5) * 2.0**-52


def components_at(seed: int, weights: Array, count: int) -> Array:
    """The components of a sample's rows. These draws count down from the far end of the stream."""
    cumulative = np.cumsum(weights, dtype=np.float64)
    levels = uniform_at(seed, ~np.arange(count, dtype=np.uint64)) * cumulative[-1]
    return np.searchsorted(cumulative[:-1], levels, side="right").astype(np.int64)


def normals(seed: int, count: int) -> Array:
    """By Box and Muller's transform: uniforms i and i + 32 of each 64 give normals i and i + 32."""
    uniforms = uniform_at(seed, np.arange(-(-count // 64) * 64, dtype=np.uint64)).reshape(-1, 2, 32)
    radii, angles = np.sqrt(-2 * np.log(uniforms[:, 0])), 2 * np.pi * uniforms[:, 1]
    return np.stack([radii * np.cos(angles), radii * np.sin(angles)], axis=1).ravel()[:count]
