"""The sizes and the start of a latent identity model, or one from given covariances."""

from typing import Any

import numpy as np

from .._core import em, settings
from .._core.algebra import eigenpairs, inverse_or_zero
from .._core.backend import kernels
from .._core.low_rank import loadings_of
from .._core.progress import Progress
from .._core.types import Array
from ..mixture.kmeans import KMeans
from ._identity import Identity
from ._identity_em import Clusters, IdentityEM, People
from ._matrices import check_covariance
from ._rows import Rows
lazy from .plda import PLDA


def fit_identities(
    plda: PLDA, rows: Rows, codes: Array, counts: Array
) -> tuple[em.Run[Clusters], float, Array]:
    """The climb, the objective that it ends at, and the people's means."""
    n_people, d, K = len(counts), len(rows.mean), plda.n_mixtures
    if n_people < 2 * K:
        raise ValueError(
            f"y has {n_people} class{'es' * (n_people > 1)}, but PLDA needs at least 2 people for "
            f"each of its n_mixtures={K}."
        )
    if counts.max() > 1e10:
        raise ValueError("sample_weight gives one person over 1e10 examples. Scale it down.")
    people = People(rows, codes, counts, by_person=K > 1)
    if len(codes) == n_people or not (people.variances > 1e-13 * rows.variances).any():
        raise ValueError(
            "Every person has one example, or copies of one, so nothing shows how a person's "
            "examples vary. Give several examples of some people."
        )
    spare = max(counts.sum() - n_people, 1) / K
    n_within, least_share = plda.n_within_components, 0.0
    if plda.form == "two-covariance":
        n_within, least_share = d, 0.0 if spare >= 2 * d else d / (d + spare) / 2
    elif n_within is None:
        n_within = int(spare / 5)
    problem = IdentityEM(rows, people, n_within, least_share, plda.tol * d)

    shares = np.ones((1, n_people))
    if K > 1:
        standardised = (people.means - rows.mean) * inverse_or_zero(rows.deviations)
        labels = KMeans(K, n_init=5, random_state=plda.random_state).fit(standardised).labels_
        shares = np.where(labels == np.arange(K)[:, None], 1.0, 1e-3 / n_people)
        shares /= shares.sum(axis=0)
    start = problem.start(shares, min(plda.n_components or d, d, n_people // K - 1))
    progress = Progress("log-likelihood") if plda.verbose else None
    run = em.best_run(problem, [start], em.Search(plda.max_iter, progress))
    return run, problem.statistics(run.parameters)[0], people.means


def given_identity(mean: Any, between: Any, within: Any) -> Identity:
    mean = settings.check_numbers("mean", mean, (None,))
    B, W = (
        check_covariance(name, settings.check_numbers(name, matrix, 2 * mean.shape))
        for name, matrix in [("between", between), ("within", within)]
    )
    if kernels.precision_factors(W) is None:
        raise ValueError("within must be positive definite.")
    # W = Gᵀ G + Ψ for any Ψ that is under it in every direction.
    scales = W.diagonal() ** -0.5
    noise = W.diagonal() * max(eigenpairs(W, scales=scales).values[-1], 1e-12)
    values, vectors = eigenpairs(B, scales=scales)
    between = np.sqrt(np.maximum(values, 0))[:, None] * vectors / scales
    return Identity.of(mean, between, loadings_of(eigenpairs(W, scales=noise**-0.5), noise), noise)
