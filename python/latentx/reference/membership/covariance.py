"""Sweeps that raise the Gaussian likelihood of a covariance with zeros."""

from itertools import pairwise

import numpy as np

from ..._core.types import Array, Lists
from ..core.eigenvalues import floor_eigenvalues


def fit_clique_blocks(sample: Array, precision: Array, cliques: Lists, blocks: Array) -> Array:
    """Σ is a sum of blocks, end to end in `blocks`, of which each in turn becomes the best.

    With K = Σ⁻¹ and P = K_·c K_cc⁻¹, block B enters only through K_cc⁻¹ = Ψ + B, a covariance for
    the sample covariance Pᵀ S P. Where that is the identity, B raises Ψ's eigenvalues to 1.
    """
    K, blocks, first = precision.copy(), blocks.copy(), 0
    for start, end in pairwise(cliques[0]):
        c, m = cliques[1][start:end], end - start
        block, first = blocks[first : first + m * m].reshape(m, m), first + m * m
        K_cc = K[np.ix_(c, c)]
        P, rest = np.linalg.solve(K_cc, K[c]).T, np.linalg.inv(K_cc) - block
        lower = np.linalg.cholesky(P.T @ sample @ P)
        white = np.linalg.solve(lower, np.linalg.solve(lower, rest).T)
        block[...] = lower @ (floor_eigenvalues(white, 1.0) - white) @ lower.T
        K += P @ (np.linalg.inv(rest + block) - K_cc) @ P.T
    return blocks


def fit_conditionally(
    sample: Array, precision: Array, graph: Lists, order: Array, covariance: Array
) -> Array:
    """In turn, x_i is regressed on its neighbours' entries of Ω x, with Ω = (Σ without i)⁻¹."""
    K, covariance, rows = precision, covariance.copy(), np.linalg.cholesky(sample).T
    for i in order:
        near = graph[1][graph[0][i] : graph[0][i + 1]]
        omega = K - np.outer(K[i], K[i] / K[i, i])
        predictors = rows @ omega[:, near]
        beta = np.linalg.lstsq(predictors, rows[:, i], rcond=0)[0]
        variance, residual = np.square(rows[:, i] - predictors @ beta).sum(), -beta @ omega[near]
        covariance[i, near] = covariance[near, i] = beta
        covariance[i, i] = variance - beta @ residual[near]
        residual[i] = 1
        K = omega + np.outer(residual, residual / variance)
    return covariance
