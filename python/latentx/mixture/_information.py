"""Standard errors of a latent-class model, from the observed information.

The information is taken in log-odds against each distribution's likeliest level, and in means and
log variances. With g_k the gradient of log π_k p(x | k) and s = Σ r_k g_k, a row adds
s sᵀ − Σ r_k (g_k g_kᵀ + the Hessian of that log), which is Louis's identity.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from scipy.linalg import block_diag

from .._core.backend import kernels
from .._core.types import Array, ClassModel
from ._answers import Answers

MOST_PARAMETERS = 5000
#: A probability below this is on the boundary, where it is held.
_BOUNDARY = 1e-9
_SINGULAR = (
    "The data does not determine the parameters, so there are no standard errors: the model is not "
    "identified, or is not at a maximum for this X. Use fewer classes, or a lower tol. If "
    "continuous columns hold codes, make them categorical by column_types."
)


def standard_errors(
    rows: Answers,
    weights: Array | None,
    labels: Array | None,
    model: ClassModel,
    alpha: float,
    free: Mapping[str, Array],
) -> tuple[Array, Array, Array, Array]:
    """Of the weights, the table, the means and the variances.

    `free` marks the classes whose parameters of that name were not held.
    """
    shares, table, offsets, _, factors = model
    n_classes, n_levels = table.shape
    c = 0 if rows.measurements is None else rows.measurements.shape[1]
    is_free = {
        name: free.get(name, np.ones(n_classes, bool))
        for name in ("weights", "probabilities", "means", "variances")
    }
    # Free weights share what the held ones leave.
    mass = shares[is_free["weights"]].sum()
    ratios = np.where(is_free["weights"], shares / (mass or 1), 0)
    odds = _free_levels(ratios, np.array([0, n_classes]))
    own = [
        np.r_[
            _free_levels(table[k], offsets) if is_free["probabilities"][k] else [],
            n_levels + np.flatnonzero(np.repeat([is_free["means"][k], is_free["variances"][k]], c)),
        ].astype(np.intp)
        for k in range(n_classes)
    ]
    bounds = np.cumsum([len(odds), *map(len, own)])
    if bounds[-1] > MOST_PARAMETERS:
        raise ValueError(
            f"The model has {bounds[-1]} free parameters, but standard errors are offered for up "
            f"to {MOST_PARAMETERS}. Use fewer classes or columns."
        )
    places = [np.r_[: len(odds), first:end] for first, end in pairwise(bounds)]

    information, step = (
        np.zeros((bounds[-1], bounds[-1])),
        max(64, 2**21 // (bounds[-1] + n_levels + 1)),
    )
    for first in range(0, rows.n_rows, step):
        some = np.arange(first, min(first + step, rows.n_rows))
        block = _Block(rows.take(some), model, None if labels is None else labels[some])
        w = np.ones(len(some)) if weights is None else weights[some]
        scores = np.zeros((len(some), bounds[-1]))
        for k, (place, r) in enumerate(zip(places, block.responsibilities.T, strict=True)):
            of_weights = is_free["weights"][k] * ((odds == k) - ratios[odds])
            gradients, curvature = block.derivatives(k, w * r, alpha * (first == 0), own[k])
            gradients = np.c_[np.tile(of_weights, (len(some), 1)), gradients]
            scores[:, place] += r[:, None] * gradients
            of_odds = is_free["weights"][k] * (w @ r) * _spread(ratios[odds])
            information[np.ix_(place, place)] += (
                block_diag(of_odds, curvature) - (gradients.T * (w * r)) @ gradients
            )
        information += (scores.T * w) @ scores
    covariance = _inverse(information)

    errors = np.zeros((n_classes, n_levels + 2 * c))
    for k, (first, end) in enumerate(pairwise(bounds)):
        jacobian = block_diag(
            _column_spreads(table[k], offsets, np.ones(len(offsets) - 1)),
            np.eye(c),
            np.diag(factors[k] ** -2) if c else np.eye(0),
        )
        errors[k] = _propagated(jacobian[:, own[k]], covariance[first:end, first:end])
    of_shares = _propagated(mass * _spread(ratios)[:, odds], covariance[: len(odds), : len(odds)])
    # Along a ridge, only the faint prior gives information.
    if max(of_shares.max(), errors[:, :n_levels].max(initial=0)) > 1:
        raise ValueError(_SINGULAR)
    return (
        of_shares,
        errors[:, :n_levels],
        errors[:, n_levels : n_levels + c],
        errors[:, n_levels + c :],
    )


class _Block:
    def __init__(self, rows: Answers, model: ClassModel, labels: Array | None) -> None:
        self.model, self.measurements, offsets = model, rows.measurements, model[2]
        self.responsibilities = kernels.class_scores(rows, model, "responsibilities")
        if labels is not None:
            self.responsibilities[labels >= 0] = np.eye(len(model[0]))[labels[labels >= 0]]
        digits, sizes = rows.digits(), np.diff(offsets)
        self.column_of = np.repeat(np.arange(len(sizes)), sizes)
        self.observed = digits < sizes
        self.indicators = (
            digits[:, self.column_of] == np.arange(offsets[-1]) - offsets[self.column_of]
        )

    def derivatives(
        self, k: int, shares: Array, alpha: float, chosen: Array
    ) -> tuple[Array, Array]:
        """The gradient of each row's log p(x | k), and minus the total Hessian with the prior's."""
        _, table, offsets, means, factors = self.model
        gradients = self.indicators - self.observed[:, self.column_of] * table[k]
        curvature = _column_spreads(
            table[k], offsets, shares @ self.observed + alpha * np.diff(offsets)
        )
        if self.measurements is not None:
            seen = ~np.isnan(self.measurements)
            z = np.where(seen, (self.measurements - means[k]) * factors[k], 0)
            gradients = np.c_[gradients, z * factors[k], (z**2 - seen) / 2]
            of_means, mixed, of_logs = (
                np.diag(shares @ part)
                for part in (seen * factors[k] ** 2, z * factors[k], z**2 / 2)
            )
            curvature = block_diag(curvature, np.block([[of_means, mixed], [mixed, of_logs]]))
        return gradients[:, chosen], curvature[np.ix_(chosen, chosen)]


def _free_levels(probabilities: Array, offsets: Array) -> Array:
    free = probabilities > _BOUNDARY
    for first, end in pairwise(offsets):
        free[first + probabilities[first:end].argmax()] = False
    return np.flatnonzero(free)


def _spread(p: Array) -> Array:
    """diag(p) − p pᵀ, which is both ∂p / ∂log-odds and minus the Hessian of any log p."""
    return np.diag(p) - np.outer(p, p)


def _column_spreads(probabilities: Array, offsets: Array, scales: Array) -> Array:
    parts = zip(scales, pairwise(offsets), strict=True)
    return block_diag(
        np.eye(0), *(scale * _spread(probabilities[first:end]) for scale, (first, end) in parts)
    )


def _propagated(jacobian: Array, covariance: Array) -> Array:
    return np.sqrt(np.maximum(((jacobian @ covariance) * jacobian).sum(axis=1), 0))


def _inverse(information: Array) -> Array:
    scales = np.sqrt(np.abs(np.diagonal(information))) + 1e-150
    values, vectors = np.linalg.eigh(information / np.outer(scales, scales))
    if len(values) and values[0] < 1e-5:
        raise ValueError(_SINGULAR)
    return (vectors / values) @ vectors.T / np.outer(scales, scales)
