"""The latent identity model, x = μ + Fᵀ h(person) + N(0, W) with W = Gᵀ G + Ψ, and its evidence.

F is turned so that F W⁻¹ Fᵀ = diag(λ). Then all that n examples say of h is n and the field
s = Σ F W⁻¹ (x − μ): its posterior has precision 1 + n λ and mean s / (1 + n λ).
"""

from typing import NamedTuple, Self

import numpy as np

from .._core.algebra import eigenpairs, positive_peaks, product
from .._core.backend import kernels
from .._core.low_rank import LowRank, single
from .._core.types import Array


class Identity(NamedTuple):
    mean: Array
    #: F (f, d), G (g, d) and the diagonal of Ψ.
    between: Array
    within: Array
    noise: Array
    #: F W⁻¹ and λ.
    projection: Array
    ratios: Array

    @classmethod
    def of(cls, mean: Array, between: Array, within: Array, noise: Array) -> Self:
        explained = kernels.low_rank_factors(between, False, single(0 * mean, within, noise))
        projection = (between - product(explained, within)) / noise
        ratios, turn = eigenpairs(product(projection, between.T))
        between = product(turn, between)
        signs = positive_peaks(between / np.sqrt(noise + np.square(within).sum(axis=0)))[:, None]
        projection = product(turn * signs, projection)
        return cls(mean, between * signs, within, noise, projection, np.maximum(ratios, 0))

    def spread(self) -> LowRank:
        """N(μ, W)"""
        return single(self.mean, self.within, self.noise)

    def fields(self, X: Array) -> Array:
        return kernels.project(X, self.mean, self.projection.T, None)

    def evidence(self, fields: Array, counts: Array) -> Array:
        """log p(examples) − Σ log N(x; μ, W), for each person."""
        if len(counts) and counts.min() == counts.max():
            precisions = 1 + counts[0] * self.ratios
            squares = np.einsum("ia,ia,a->i", fields, fields, 1 / precisions)
            return (squares - np.log1p(counts[0] * self.ratios).sum()) / 2
        precisions = 1 + counts[:, None] * self.ratios
        distinct, which = np.unique(counts, return_inverse=True)
        volumes = np.log1p(distinct[:, None] * self.ratios).sum(axis=1)[which]
        return (np.einsum("ia,ia->i", fields, fields / precisions) - volumes) / 2
