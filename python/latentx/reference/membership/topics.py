"""The variational passes of latent Dirichlet allocation. Tables are words × topics."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from scipy.special import digamma, gammaln

from ..._core.types import Array, Documents

#: Weights stay above exp of this, so that a product of two does not underflow.
_LEAST_LOG = -300


def topic_weights(table: Array, totals: Array, eta: float) -> tuple[Array, Array, float]:
    """exp(E log β − offset) under Dirichlet(λ), where a word's offset makes its greatest weight 1.

    Also the offsets, and Σ (λ − η) E log β − Σ [log Γ(λ) − log Γ(η)].
    """
    table = np.asarray(table, np.float64)
    logs = digamma(table) - digamma(totals)
    offsets = logs.max(axis=1)
    terms = ((table - eta) * logs - gammaln(table) + gammaln(eta)).sum()
    return np.exp(np.maximum(logs - offsets[:, None], _LEAST_LOG)), offsets, float(terms)


def topic_posteriors(
    corpus: Documents,
    weights: Array,
    offsets: Array,
    alpha: Array,
    start: Array | None,
    max_iter: int,
    tolerance: float,
    counts: Array | None,
) -> tuple[Array, Array]:
    """Each document's γ = α + θ Σ_w c_w β_w / (θ · β_w), with θ = exp ψ(γ); and its bound.

    The iterations run from `start`, or ones, until the mean change is below the tolerance. The
    expected counts are added to `counts`.
    """
    n = len(corpus[0]) - 1
    gammas, bounds = np.ones((n, len(alpha))) if start is None else start.copy(), np.empty(n)
    for d, (_, words, amounts, copies) in enumerate(_each(corpus)):
        beta, gamma = weights[words], gammas[d]
        theta, shift = _exp_digamma(gamma)
        for _ in range(max_iter):
            last, gamma = gamma, alpha + theta * ((amounts / (beta @ theta)) @ beta)
            theta, shift = _exp_digamma(gamma)
            if np.abs(gamma - last).mean() < tolerance:
                break
        norms, level = beta @ theta, digamma(gamma.sum())
        gammas[d] = gamma
        bounds[d] = (
            amounts @ (np.log(norms) + offsets[words] + shift - level)
            + ((alpha - gamma) * (digamma(gamma) - level) + gammaln(gamma) - gammaln(alpha)).sum()
            + (gammaln(alpha.sum()) - gammaln(gamma.sum()))
        )
        if counts is not None:
            counts[words] += beta * theta * (copies * amounts / norms)[:, None]
    return gammas, bounds


def collapsed_posteriors(
    corpus: Documents,
    table: Array,
    totals: Array,
    least: float,
    alpha: Array,
    shares: Array | None,
    max_iter: int,
    tolerance: float,
    counts: Array | None,
    with_claims: bool,
) -> tuple[Array | None, Array, float]:
    """CVB0 in float32: φ_w ∝ (γ − own share) β_w, with γ = α + Σ c_w φ_w, into `shares`.

    If `least` is positive, the table counts these very `shares`: φ starts from them, and β leaves
    out a word's own too. Σ c_w φ_w is added to `counts`. Returns γ, if there are no shares; zeros,
    or each topic's Σ_d E [ψ(α + n) − ψ(α)]; and the log-likelihood of each word given all the
    others.
    """
    table, totals, prior = (np.asarray(part, np.float32) for part in (table, totals, alpha))
    gammas, claims, total = [], np.zeros(len(alpha)), 0.0
    for entries, words, amounts, copies in _each(corpus):
        c = amounts.astype(np.float32)
        own, norms = np.minimum(c, 1)[:, None], np.ones_like(c)
        phi = (
            shares[entries] if shares is not None and least else np.zeros((len(c), len(alpha)), "f")
        )
        counted = own * phi * np.float32(min(copies, 1))
        part = np.maximum(table[words] - counted, np.float32(least))
        beta, gamma = part / np.maximum(totals - counted, part), prior + c @ phi
        for _ in range(max_iter):
            terms = np.maximum(gamma - own * phi, prior) * beta
            norms = terms.sum(axis=1)
            phi = terms / norms[:, None]
            last, gamma = gamma, prior + c @ phi
            if np.abs(gamma - last).mean() < tolerance:
                break
        gammas.append(gamma)
        if with_claims:
            # A word's first token is a Bernoulli draw, and its others a Poisson count.
            means = gamma - prior
            chances = 1 - (1 - own * phi).prod(axis=0) * np.exp((own * phi).sum(axis=0) - means)
            sizes = np.maximum(means / np.maximum(chances, 1e-6), 1)
            claims += copies * chances * (digamma(alpha + sizes) - digamma(alpha))
        total += copies * (amounts @ np.log(norms / (amounts.sum() - own[:, 0] + alpha.sum())))
        if shares is not None:
            shares[entries] = phi
        if counts is not None:
            counts[words] += np.float32(copies) * c[:, None] * phi
    return np.array(gammas, np.float64) if shares is None else None, claims, float(total)


def _each(corpus: Documents) -> Iterator[tuple[slice, Array, Array, float]]:
    starts, words, amounts, weights = corpus
    for d, (first, end) in enumerate(pairwise(starts)):
        entries = slice(first, end)
        yield entries, words[entries], amounts[entries], 1.0 if weights is None else weights[d]


def _exp_digamma(gamma: Array) -> tuple[Array, float]:
    """exp(ψ(γ) − shift), and the shift."""
    logs = digamma(gamma)
    shift = logs.max()
    return np.exp(np.maximum(logs - shift, _LEAST_LOG)), shift
