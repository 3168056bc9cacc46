"""PLDA's scoring against one matrix product, and its other calls against the reference."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from latentx import PLDA

from .data import factor_rows
from .harness import Case, Workload, against_reference


def data(n: int, d: int, n_people: int) -> tuple[np.ndarray, np.ndarray]:
    people = np.random.default_rng(0).permutation(n) % n_people
    return factor_rows(n, d, 20) + factor_rows(n_people, d, 40, seed=1)[people] / 4, people


def trials(n: int, d: int, dtype: str = "float64", target: float | None = None) -> Case:
    """The model has an identity factor for every feature."""
    X, people = data(2 * n + 20 * d, d, 4 * d)
    model = PLDA().fit(X[2 * n :], people[2 * n :])
    A, B = X[:n].astype(dtype), X[n : 2 * n].astype(dtype)
    return Case(
        lambda: model.log_likelihood_ratio(A, B).shape,
        {"one matrix product": lambda: (A @ B.T).shape},
        np.testing.assert_equal,
        target,
        flops=2 * n * n * d,
        dtype=dtype,
    )


def fit(n: int, d: int, n_people: int, n_mixtures: int = 1) -> Case:
    X, people = data(n, d, n_people)
    model = PLDA(n_mixtures=n_mixtures, max_iter=10, tol=0, random_state=0)
    return against_reference(lambda: model.fit(X, people).history_[-1])


def call(method: str, n: int) -> Case:
    X, people = data(20_000, 200, 1000)
    arguments = [X[:n], X[::-1][:n]] if method == "verify" else [X[:n]]
    return against_reference(partial(getattr(PLDA().fit(X, people), method), *arguments))


def workloads() -> Iterator[Workload]:
    name = "plda 10000×10000 trials, 200 features"
    yield "targets", name, partial(trials, 10_000, 200, target=round(1 / 1.5, 3))
    yield "targets", "plda fit 100000×200, 2000 people", partial(fit, 100_000, 200, 2000)
    yield "shapes", f"{name} float32", partial(trials, 10_000, 200, "float32")
    yield "shapes", "plda 3001×3001 trials, 17 features", partial(trials, 3001, 17)
    for sizes in [(201, 4001, 20), (1_000_003, 11, 100_000), (20_011, 101, 501, 3)]:
        yield "shapes", f"plda fit {sizes}", partial(fit, *sizes)
    for method in ["predict", "predict_proba", "transform", "score_samples", "verify"]:
        for n in (1, 20_000):
            yield "calls", f"plda {method} {n}×200, 1000 people", partial(call, method, n)
