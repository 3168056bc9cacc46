"""A softmax gate over linear experts, or over latent classes."""

import numpy as np

from ..._core.types import Array, LinearMaps
from ..core.passes import centred
from ..core.rows import require_finite
from .responsibilities import normalise, scores_of

Targets = tuple[Array, Array | None]


def expert_statistics(
    gate: LinearMaps, experts: LinearMaps, targets: Targets, sample_weight: Array | None
) -> tuple[float, Array, Array]:
    """Σ w log p(y | x), and the sums of the gate and of the experts.

    With targets (Y, constants), log p(y | x, k) = constants[k] − ½ |maps[k] z|², z is (x, 1, y),
    and the sums are the lower triangles of Σ r z zᵀ. With (classes, None), p(y | x, k) is the
    softmax of maps[k] z, z is (x, 1), and the sums are those of `Softmax.sums`, as the gate's are.
    """
    weigher, parts = Softmax(gate, len(targets[0])), _Experts(experts, targets)
    log_densities, responsibilities = normalise(weigher.logs[0] + parts.log_densities)
    weights = np.ones(len(log_densities)) if sample_weight is None else sample_weight
    shares = responsibilities * weights
    return float(weights @ log_densities), weigher.sums(shares[None]), parts.sums(shares)


def expert_scores(gate: LinearMaps, experts: LinearMaps, targets: Targets, output: str) -> Array:
    """Each row's log p(y | x), responsibilities, their entropy, or its likeliest expert."""
    joint = Softmax(gate, len(targets[0])).logs[0] + _Experts(experts, targets).log_densities
    return scores_of(joint, output, np.dtype(np.float64))


def gate_weights(gate: LinearMaps, n_rows: int) -> Array:
    """The softmax of the maps, for each row."""
    return np.ascontiguousarray(np.exp(Softmax(gate, n_rows).logs[0].T))


def blend_experts(
    gate: LinearMaps, experts: LinearMaps, softmax: bool, noise: Array | None
) -> tuple[Array, Array | None]:
    """Σ_k g_k m_k, for m_k the maps of group k or their softmax; and Σ_k g_k (noise_k + miss²)."""
    n = len(np.asarray(experts[0]))
    shares = gate_weights(gate, n).T
    values = np.exp(Softmax(experts, n).logs) if softmax else experts[2] @ _design(experts, n)
    means = require_finite(np.einsum("kn,kjn->jn", shares, values))
    if noise is None:
        return means.T, None
    with np.errstate(over="ignore", invalid="ignore"):
        squares = np.square(values - means) + noise[..., None]
    return means.T, require_finite(np.einsum("kn,kjn->nj", shares, squares))


class Softmax:
    """Of each group of maps. Arrays are groups × members × rows."""

    def __init__(self, maps: LinearMaps, n_rows: int) -> None:
        self.design = _design(maps, n_rows)
        values = maps[2] @ self.design
        values -= require_finite(values.max(axis=1, keepdims=True))
        self.logs = values - np.log(np.exp(values).sum(axis=1, keepdims=True))

    def sums(self, hits: Array) -> Array:
        """The gradients of Σ hits log p, and then the lower triangles of Σ w p (1 − p) z zᵀ.

        Here w = Σ hits over the group. A group of two has one triangle, since both are the same.
        """
        chances, weights = np.exp(self.logs), hits.sum(axis=1, keepdims=True)
        curvatures = (weights * chances * (1 - chances))[:, : 1 if hits.shape[1] == 2 else None]
        gradients = (hits - weights * chances) @ self.design.T
        return np.r_[
            gradients.ravel(), _triangles(self.design, curvatures.reshape(-1, hits.shape[2]))
        ]


class _Experts:
    def __init__(self, maps: LinearMaps, targets: Targets) -> None:
        self.y, constants = targets
        self.softmax = Softmax(maps, len(self.y)) if constants is None else None
        if constants is not None:
            self.design = np.r_[_design(maps, len(self.y)), centred(self.y, None).T]
            with np.errstate(over="ignore"):
                squares = np.square(maps[2] @ self.design).sum(axis=1)
            self.log_densities = constants[:, None] - squares / 2
        elif self.softmax:
            self.log_densities = self.softmax.logs[:, self.y, np.arange(len(self.y))]

    def sums(self, shares: Array) -> Array:
        if self.softmax is None:
            return _triangles(self.design, shares)
        chosen = self.y == np.arange(self.softmax.logs.shape[1])[:, None]
        return self.softmax.sums(shares[:, None] * chosen)


def _design(maps: LinearMaps, n_rows: int) -> Array:
    ones = np.ones((1, n_rows))
    return ones if maps[0] is None else np.r_[centred(maps[0], maps[1]).T, ones]


def _triangles(design: Array, weights: Array) -> Array:
    lower = np.tril_indices(len(design))
    return np.concatenate([((design * own) @ design.T)[lower] for own in weights])
