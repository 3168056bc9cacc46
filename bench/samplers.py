"""The Dirichlet-process mixture and binary matrix factorisation, which have no peer or twin."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.metrics import adjusted_rand_score

from latentx import BinaryMatrixFactorization, DirichletProcessMixture

from .harness import Case, Workload


def clusters(n: int, d: int, k: int, is_binary: bool = False) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=n)
    X = rng.normal(size=(k, d))[labels] * (1 if is_binary else 1 + 16 / d) + rng.normal(size=(n, d))
    return 1.0 * (X > 0) if is_binary else X, labels


def dyads(n: int, m: int, k: int, is_binary: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """A tenth of the cells are holes."""
    rng = np.random.default_rng(0)
    U, V = (rng.random((size, k)) < 0.4 for size in (n, m))
    means = U @ (rng.normal(size=(k, k)) + np.diag(3 * (-1) ** np.arange(k))) @ V.T
    means = expit(means) if is_binary else means
    X = 1.0 * (rng.random((n, m)) < means) if is_binary else means + rng.normal(size=(n, m))
    X[rng.random((n, m)) < 0.1] = np.nan
    return X, means


def partition(*sizes: Any) -> Case:
    X, labels = clusters(*sizes)

    def describe(fit: Any) -> str:
        return (
            f"{fit.n_clusters_} clusters, Rand index {adjusted_rand_score(labels, fit.labels_):.3f}"
        )

    return Case(
        partial(DirichletProcessMixture(random_state=0).fit, X),
        {},
        with_reference=False,
        describe=describe,
    )


def factorise(*sizes: Any, form: Any = np.asarray) -> Case:
    X, means = dyads(*sizes)
    most = max(8, sizes[2] + 3)

    def describe(fit: Any) -> str:
        error = np.sqrt(np.square(fit.reconstruct() - means)[np.isnan(X)].mean())
        return f"{fit.n_row_features_}, {fit.n_column_features_} features, error {error:.3f}"

    model = BinaryMatrixFactorization(most, most, random_state=0)
    return Case(partial(model.fit, form(X)), {}, with_reference=False, describe=describe)


def call(kind: Any, X: np.ndarray, method: str, n: int) -> Case:
    model = kind(max_iter=100, random_state=0).fit(X[:2000])
    arguments = {"sample": [n], "reconstruct": []}.get(method, [X[:n]])
    return Case(
        partial(getattr(model, method), *arguments), {}, with_reference=False, describe=lambda _: ""
    )


def workloads() -> Iterator[Workload]:
    for suite, sizes in [
        ("targets", (10_000, 16, 10)),
        ("targets", (10_000, 100, 10, True)),
        ("shapes", (272, 2, 2)),
        ("shapes", (100_000, 2, 8)),
        ("shapes", (2003, 51, 5)),
    ]:
        yield suite, f"dirichlet process {sizes}", partial(partition, *sizes)
    for suite, sizes in [
        ("targets", (2000, 1000, 6)),
        ("targets", (2000, 1000, 4, True)),
        ("shapes", (60, 50, 3)),
        ("shapes", (601, 503, 12)),
        ("shapes", (50_021, 41, 4)),
    ]:
        yield suite, f"binary factorisation {sizes}", partial(factorise, *sizes)
    yield (
        "shapes",
        "binary factorisation (600, 500, 4, True) sparse",
        partial(factorise, 600, 500, 4, True, form=sparse.csr_array),
    )
    for n in (1, 20_000):
        for method in ("predict", "score_samples", "sample"):
            yield (
                "calls",
                f"dirichlet process {method} {n}×16",
                lambda method=method, n=n: call(
                    DirichletProcessMixture, clusters(20_000, 16, 10)[0], method, n
                ),
            )
        for method in ("transform", "impute", "reconstruct")[: 2 + (n > 1)]:
            yield (
                "calls",
                f"binary factorisation {method} {n}×200",
                lambda method=method, n=n: call(
                    BinaryMatrixFactorization, dyads(20_000, 200, 4)[0], method, n
                ),
            )
