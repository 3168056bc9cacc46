"""The same iterations in tensor code. Each starts from the first k rows, and returns the means.

Sums over the rows are batched products over `runs` of them, which suits cuBLAS when the result is
small. The benchmark keeps the fastest number of runs.
"""

import math

import sklearn
import torch
from pomegranate.distributions import Normal
from pomegranate.gmm import GeneralMixtureModel
from sklearn.mixture import GaussianMixture
from torch import Tensor

FLOOR = 1e-6
ALPHA = 1e-3


def _start(X: Tensor, k: int) -> tuple[Tensor, Tensor, Tensor]:
    identity = torch.eye(X.shape[1], dtype=X.dtype)
    return torch.full((k,), 1 / k, dtype=X.dtype), X[:k].clone(), identity.repeat(k, 1, 1)


def _whitening(weights: Tensor, covariances: Tensor) -> tuple[Tensor, Tensor]:
    """L⁻¹, and log π − ½ log |Σ|."""
    lower = torch.linalg.cholesky_ex(covariances)[0]
    identity = torch.eye(lower.shape[-1], dtype=lower.dtype)
    inverse = torch.linalg.solve_triangular(lower, identity.expand_as(lower), upper=False)
    return inverse, weights.log() + inverse.diagonal(0, 1, 2).log().sum(1)


def _covariances(seconds: Tensor, means: Tensor) -> Tensor:
    floor = FLOOR * torch.eye(means.shape[1], dtype=means.dtype)
    return seconds - means[:, :, None] * means[:, None] + floor


def scikit_learn(X: Tensor, k: int, n_iter: int, covariance_type: str = "full") -> Tensor:
    weights, means, identities = _start(X, k)
    precisions = {
        "full": identities,
        "tied": identities[0],
        "diag": torch.ones_like(means),
        "spherical": torch.ones_like(weights),
    }[covariance_type]
    mixture = GaussianMixture(
        k,
        covariance_type=covariance_type,
        max_iter=n_iter,
        tol=0,
        reg_covar=FLOOR,
        init_params="random_from_data",
        weights_init=weights,
        means_init=means,
        precisions_init=precisions,
    )
    with sklearn.config_context(array_api_dispatch=True):
        return mixture.fit(X).means_


def pomegranate(X: Tensor, k: int, n_iter: int) -> Tensor:
    weights, means, covariances = _start(X, k)
    parts = [Normal(*own, check_data=False) for own in zip(means, covariances, strict=True)]
    mixture = GeneralMixtureModel(parts, weights, max_iter=n_iter, tol=-math.inf, check_data=False)
    return torch.stack([part.means for part in mixture.fit(X).distributions])


def batched(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    """All components in one product for each step, through a rows × components × features array."""
    (n, d), (weights, means, covariances) = X.shape, _start(X, k)
    columns = torch.cat([X, torch.ones_like(X[:, :1])], 1).view(runs, -1, d + 1).mT.contiguous()
    for _ in range(n_iter):
        inverse, offsets = _whitening(weights, covariances)
        affine = torch.cat([inverse, -inverse @ means[:, :, None]], 2).view(k * d, -1)
        whitened = (affine.expand(runs, -1, -1) @ columns).view(runs, k, d, -1)
        lengths = torch.linalg.vector_norm(whitened, dim=2)
        shares = torch.addcmul(offsets[:, None], lengths, lengths, value=-0.5).softmax(1)
        torch.mul(shares[:, :, None], columns[:, None, :d], out=whitened)
        sums = (whitened.view(runs, k * d, -1) @ columns.mT).sum(0).view(k, d, d + 1)
        counts = shares.sum((0, 2))
        weights, means = counts / n, sums[:, :, d] / counts[:, None]
        covariances = _covariances(sums[:, :, :d] / counts[:, None, None], means)
    return means


def expanded(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    """Stores every product of two features of each row, which takes d / 2 times the memory of X."""
    (n, d), (weights, means, covariances) = X.shape, _start(X, k)
    i, j = torch.tril_indices(d + 1, d + 1)
    columns = torch.cat([X, torch.ones_like(X[:, :1])], 1).view(runs, -1, d + 1).mT.contiguous()
    products, sums = columns[:, i].mul_(columns[:, j]), X.new_empty(k, d + 1, d + 1)
    for _ in range(n_iter):
        inverse, offsets = _whitening(weights, covariances)
        affine = torch.cat([inverse, -inverse @ means[:, :, None]], 2)
        terms = (affine.mT @ affine)[:, i, j] * torch.where(i == j, -0.5, -1.0)
        terms[:, -1] += offsets
        shares = (terms.expand(runs, -1, -1) @ products).softmax(1)
        sums[:, i, j] = sums[:, j, i] = (shares @ products.mT).sum(0)
        counts = sums[:, d, d]
        weights, means = counts / n, sums[:, d, :d] / counts[:, None]
        covariances = _covariances(sums[:, :d, :d] / counts[:, None, None], means)
    return means


def batched_diagonal(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    (n, d), (weights, means, _) = X.shape, _start(X, k)
    variances = torch.ones_like(means)
    powers = torch.cat([X * X, X, torch.ones_like(X[:, :1])], 1).view(runs, -1, 2 * d + 1)
    for _ in range(n_iter):
        offsets = weights.log() - (variances.log() + means**2 / variances).sum(1) / 2
        terms = torch.cat([-0.5 / variances, means / variances, offsets[:, None]], 1)
        sums = ((terms.expand(runs, -1, -1) @ powers.mT).softmax(1) @ powers).sum(0)
        weights, means = sums[:, -1] / n, sums[:, d:-1] / sums[:, -1:]
        variances = sums[:, :d] / sums[:, -1:] - means**2 + FLOOR
    return means


def batched_tied(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    """The quadratic term is the same for all components, and the rows' scatter never changes."""
    n, (weights, means, covariances) = len(X), _start(X, k)
    rows, scatter, covariance = X.view(runs, -1, X.shape[1]), X.T @ X / n, covariances[0]
    for _ in range(n_iter):
        slopes = torch.linalg.solve_ex(covariance, means.T)[0].T
        offsets = weights.log() - (slopes * means).sum(1) / 2
        shares = torch.baddbmm(offsets[:, None], slopes.expand(runs, -1, -1), rows.mT).softmax(1)
        counts = shares.sum((0, 2))
        weights, means = counts / n, (shares @ rows).sum(0) / counts[:, None]
        covariance = scatter - (means.T * weights) @ means + FLOOR * covariances[0]
    return means


def lloyd(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    """Each run adds into its own sums, so that its atomics collide less."""
    centers, ones = X[:k].clone(), torch.ones_like(X[:, 0])
    firsts = torch.arange(runs).repeat(len(X) // runs) * k
    for _ in range(n_iter):
        places = torch.addmm((centers**2).sum(1), X, centers.T, alpha=-2).argmin(1) + firsts
        sums = X.new_zeros(runs * k, X.shape[1]).index_add_(0, places, X).view(runs, k, -1).sum(0)
        counts = X.new_zeros(runs * k).index_add_(0, places, ones).view(runs, k).sum(0)
        centers = sums / counts[:, None]
    return centers


def bernoulli(X: Tensor, k: int, n_iter: int, runs: int) -> Tensor:
    weights, means = torch.full((k,), 1 / k, dtype=X.dtype), 0.45 + 0.1 * X[:k]
    rows = X.view(runs, -1, X.shape[1])
    for _ in range(n_iter):
        offsets = weights.log() + torch.log1p(-means).sum(1)
        shares = torch.addmm(offsets, X, torch.logit(means).T).softmax(1)
        counts, ones = shares.sum(0), (shares.view(runs, -1, k).mT @ rows).sum(0)
        weights, means = counts / len(X), (ones + ALPHA) / (counts[:, None] + 2 * ALPHA)
    return means


def parzen(points: Tensor, X: Tensor, bandwidth: float) -> Tensor:
    """Log densities under a Gaussian kernel."""
    (n, d), halves = points.shape, (points**2).sum(1) / (-2 * bandwidth**2)
    logs = [
        torch.addmm(halves, rows, points.T, alpha=bandwidth**-2).logsumexp(1)
        for rows in X.split(2**28 // n)
    ]
    constant = math.log(n) + d * math.log(bandwidth * math.sqrt(2 * math.pi))
    return torch.cat(logs) - (X**2).sum(1) / (2 * bandwidth**2) - constant
