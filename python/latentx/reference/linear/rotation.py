"""Rotation of factors by gradient projection (Jennrich, 2001 and 2002)."""

from collections import deque

import numpy as np

from ..._core.types import Array


def rotate_factors(
    loadings: Array, start: Array, oblique: bool, gamma: float
) -> tuple[Array, float, bool]:
    """The T that minimises the oblimin criterion, that criterion, and whether it converged.

    For loadings A (k, d), the rotated loadings L are Tᵀ A if T is orthogonal, and T⁻¹ A if only
    its columns have length 1. The criterion is ¼ Σ_{a≠b} (Σ_j L²_aj L²_bj − γ Σ L²_a Σ L²_b / d).
    """

    def at(near: Array) -> tuple[Array, float, Array]:
        T = near / np.linalg.norm(near, axis=0) if oblique else np.matmul(*np.linalg.svd(near)[::2])
        inverse = np.linalg.pinv(T)
        L = inverse @ loadings
        others = np.square(L).sum(axis=0) - np.square(L)
        others -= gamma * others.mean(axis=1, keepdims=True)
        relative = (L * others) @ L.T
        gradient = -inverse.T @ relative if oblique else T @ (relative.T - relative) / 2
        if oblique:
            gradient -= T * (T * gradient).sum(axis=0)
        return T, float((np.square(L) * others).sum() / 4), gradient

    scale = np.square(np.square(loadings).sum(axis=0)).sum()
    T, criterion, gradient = at(start)
    # Barzilai and Borwein's steps need only beat the worst of the last few criteria.
    recent, step = deque([criterion], maxlen=8), 1 / scale
    for _ in range(5000):
        if (slope := np.linalg.norm(gradient)) <= 1e-13 * scale:
            break
        step = min(step, 0.25 / slope)
        trial = at(T - step * gradient)
        if not trial[1] <= max(recent) + 1e-14 * scale - 1e-4 * step * slope**2:
            step /= 4
            continue
        bend = np.vdot(trial[0] - T, trial[2] - gradient)
        step = np.square(trial[0] - T).sum() / bend if bend > 0 else 4 * step
        T, criterion, gradient = trial
        recent.append(criterion)
    return T, criterion, bool(np.linalg.norm(gradient) <= 1e-7 * scale)
