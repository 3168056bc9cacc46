"""Mixtures of factor analysers, x = μ_k + Λ_kᵀ z + noise with a diagonal covariance Ψ_k."""

import numpy as np

from ..._core.types import Array, LowRankModel, LowRankSums
from ..core.random import components_at, normals
from ..core.rows import require_finite, weights_of
from .responsibilities import normalise, scores_of


class Posterior:
    """Of each row's factors under component k. With M = I + Λ Ψ⁻¹ Λᵀ over the features that
    are seen, and e = x − μ, their covariance is M⁻¹ and their mean is M⁻¹ Λ Ψ⁻¹ e.
    """

    def __init__(self, X: Array, has_holes: bool, model: LowRankModel, k: int) -> None:
        weight, mean, loadings, noise = (np.asarray(part[k], np.float64) for part in model)
        (q, d), weighted = loadings.shape, loadings / noise
        self.seen = ~np.isnan(X) if has_holes else np.ones((1, d), bool)
        self.residuals = require_finite(np.where(self.seen, X - mean, 0) if has_holes else X - mean)
        if has_holes:
            terms = (weighted[:, None] * loadings).reshape(q * q, d)
            precisions = (self.seen @ terms.T).reshape(len(X), q, q) + np.eye(q)
        else:
            precisions = (weighted @ loadings.T + np.eye(q))[None]
        fields = self.residuals @ weighted.T
        self.covariances = np.linalg.inv(precisions)
        self.means = (
            np.linalg.solve(precisions, fields[..., None])[..., 0]
            if has_holes
            else np.linalg.solve(precisions[0], fields.T).T
        )
        distances = np.square(self.residuals) @ (1 / noise) - (fields * self.means).sum(axis=1)
        volumes = np.linalg.slogdet(precisions)[1] + self.seen @ np.log(2 * np.pi * noise)
        with np.errstate(divide="ignore"):
            self.log_joint = np.log(weight) - (distances + volumes) / 2


def _posteriors(X: Array, has_holes: bool, model: LowRankModel) -> tuple[list[Posterior], Array]:
    posteriors = [Posterior(X, has_holes, model, k) for k in range(len(model[0]))]
    return posteriors, np.array([posterior.log_joint for posterior in posteriors])


def low_rank_scores(X: Array, has_holes: bool, model: LowRankModel, output: str) -> Array:
    """Each row's log density, responsibilities, their entropy, or its likeliest component."""
    return scores_of(_posteriors(X, has_holes, model)[1], output, X.dtype)


def low_rank_factors(X: Array, has_holes: bool, model: LowRankModel) -> Array:
    """The mean of each row's factors under the first component."""
    return Posterior(X, has_holes, model, 0).means.astype(X.dtype)


def low_rank_impute(X: Array, model: LowRankModel) -> Array:
    """X with Σ_k p(k | x_O) (μ_k + Λ_kᵀ E[z | x_O, k]) in its holes."""
    posteriors, log_joint = _posteriors(X, True, model)
    expected = sum(
        shares[:, None] * (model[1][k] + posteriors[k].means @ model[2][k])
        for k, shares in enumerate(normalise(log_joint)[1])
    )
    return np.where(np.isnan(X), expected, X).astype(X.dtype)


def low_rank_statistics(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: LowRankModel,
) -> tuple[float, LowRankSums]:
    """The E-step: the log-likelihood, and the sums of `LowRankSums`."""
    posteriors, log_joint = _posteriors(X, has_holes, model)
    log_densities, responsibilities = normalise(log_joint, labels)
    weights = weights_of(X, sample_weight)
    latent, cross, squares, seen = [], [], [], []
    for posterior, r in zip(posteriors, responsibilities * weights, strict=True):
        u = np.c_[posterior.means, np.ones(len(X))]
        spreads = np.pad(posterior.covariances, [(0, 0), (0, 1), (0, 1)])
        cross.append((u.T * r) @ posterior.residuals)
        squares.append(r @ np.square(posterior.residuals))
        if has_holes:
            moments = r[:, None, None] * (u[:, :, None] * u[:, None] + spreads)
            latent.append(moments.sum(axis=0))
            seen.append(moments[:, *np.tril_indices(u.shape[1])].T @ posterior.seen)
        else:
            latent.append((u.T * r) @ u + r.sum() * spreads[0])
    by_feature = np.array(seen) if has_holes else None
    sums = np.array(latent), np.array(cross), np.array(squares), by_feature
    return float(weights @ log_densities), sums


def low_rank_update(
    model: LowRankModel, sums: LowRankSums, free: Array
) -> tuple[Array, Array, Array, Array]:
    """Each feature's regression on (z, 1): the means, the loadings, and for each feature the
    expected sum of squared residuals and the weight that it is over.

    `free` (K, 2) says whether a component's loadings, and its mean, may move. A slight damping
    keeps the coefficients that the data says nothing about where they are.
    """
    _, means, loadings, _ = model
    latent, cross, squares, seen = sums
    (K, q, d), cross = loadings.shape, cross.swapaxes(1, 2)[..., None]
    moments = latent[:, None]
    if seen is not None:
        moments, (a, b) = np.empty((K, d, q + 1, q + 1)), np.tril_indices(q + 1)
        moments[..., a, b] = moments[..., b, a] = seen.swapaxes(1, 2)
    moving = np.repeat(free, [q, 1], axis=1)[:, None, :, None]
    damping = (1e-12 * latent[:, -1, -1] + 1e-100)[:, None, None, None] * np.eye(q + 1)
    system = moments * moving * moving.swapaxes(2, 3) + damping
    coefficients = np.pad(loadings.swapaxes(1, 2), [(0, 0), (0, 0), (0, 1)])[..., None]
    coefficients = coefficients + np.linalg.solve(system, (cross - moments @ coefficients) * moving)
    residuals = squares + (coefficients * (moments @ coefficients - 2 * cross)).sum(axis=(2, 3))
    return (
        means + coefficients[:, :, q, 0],
        coefficients[:, :, :q, 0].swapaxes(1, 2).copy(),
        np.maximum(residuals, 0),
        np.broadcast_to(moments[..., q, q], (K, d)).copy(),
    )


def low_rank_sample(model: LowRankModel, seed: int, n_samples: int) -> tuple[Array, Array]:
    """Rows and their components. Each row takes q + d normal numbers, the factors first."""
    weights, means, loadings, noise = (np.asarray(part, np.float64) for part in model)
    (K, q, d), labels = loadings.shape, components_at(seed, weights, n_samples)
    draws = normals(seed, n_samples * (q + d)).reshape(n_samples, q + d)
    X = means[labels] + draws[:, q:] * np.sqrt(noise)[labels]
    for k in range(K):
        X[labels == k] += draws[labels == k, :q] @ loadings[k]
    return X, labels
