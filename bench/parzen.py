"""KernelDensity against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn.neighbors import KernelDensity as Peer

from latentx import KernelDensity

from .data import clusters
from .harness import Case, Workload, against_reference

#: training rows, features, queries
MAIN = [(20_000, 8, 5000), (100_000, 2, 2000)]
OTHER_SHAPES = [(101, 1, 101), (200_003, 1, 1001), (5003, 3, 50_001), (3001, 100, 1001)]


def same_densities(ours: np.ndarray, theirs: np.ndarray) -> None:
    # scikit-learn's running bounds lose the digits of densities far below the largest.
    assert_allclose(np.exp(ours - ours.max()), np.exp(theirs - ours.max()), atol=1e-6)


def data(shape: tuple[int, int, int], apart: bool = False) -> tuple[np.ndarray, np.ndarray, float]:
    """Training rows, queries, and Scott's bandwidth for one cluster's deviation of 1."""
    n, d, m = shape
    X = clusters(n + m, d, 8, apart)
    return X[:n], X[n:], n ** (-1 / (d + 4))


def fit_and_score(
    shape: tuple[int, int, int],
    apart: bool = False,
    target: float | None = None,
    scale: float = 1,
    **options: Any,
) -> Case:
    X, queries, bandwidth = data(shape, apart)

    def run(cls: type) -> np.ndarray:
        return cls(bandwidth=scale * bandwidth, **options).fit(X).score_samples(queries)

    def agree(a: np.ndarray, b: np.ndarray) -> None:
        if "rtol" in options:
            assert_allclose(np.exp(a), np.exp(b), rtol=3 * options["rtol"], atol=1e-9)
        else:
            same_densities(a, b)

    return Case(partial(run, KernelDensity), {"scikit-learn": partial(run, Peer)}, agree, target)


def call(method: str, shape: tuple[int, int, int]) -> Case:
    X, queries, bandwidth = data(shape)
    arguments = {"fit": [X], "score_samples": [queries], "sample": [len(queries), 0]}[method]
    ours, theirs = (
        partial(getattr(cls(bandwidth=bandwidth).fit(X), method), *arguments)
        for cls in (KernelDensity, Peer)
    )

    def agree(a: Any, b: Any) -> None:
        check = assert_allclose if method == "sample" else same_densities
        check(*(result.score_samples(X[:9]) if method == "fit" else result for result in (a, b)))

    return Case(ours, {"scikit-learn": theirs}, agree)


def extra(name: str) -> Case:
    X, queries, bandwidth = data((5000, 2, 5000))
    if name == "loo":
        return against_reference(lambda: round(KernelDensity(bandwidth="loo").fit(X).bandwidth_, 3))
    density = KernelDensity(bandwidth=bandwidth, bounds=(0, 12)).fit(np.abs(X))
    return against_reference(partial(density.score_samples, np.abs(queries)))


def label(shape: tuple[int, int, int]) -> str:
    return "{}×{}, {} queries".format(*shape)


def workloads() -> Iterator[Workload]:
    for shape, apart in product(MAIN, [False, True]):
        name = f"parzen {label(shape)} {'apart' if apart else 'overlapping'}"
        yield "targets", name, partial(fit_and_score, shape, apart, 50)
    for shape in OTHER_SHAPES:
        yield (
            "shapes",
            f"parzen {label(shape)}",
            partial(fit_and_score, shape, scale=1 + shape[1] // 20),
        )
    for shape in [(20_000, 3, 2000), (100_000, 2, 500)]:
        # scikit-learn's cosine kernel is normalised only in odd dimensions.
        for kernel in ["tophat", "epanechnikov", "exponential", "linear"] + ["cosine"] * (
            shape[1] % 2
        ):
            yield (
                "shapes",
                f"parzen {kernel} {label(shape)}",
                partial(fit_and_score, shape, scale=2, kernel=kernel),
            )
        yield "shapes", f"parzen rtol=1e-3 {label(shape)}", partial(fit_and_score, shape, rtol=1e-3)
    for method, shape in product(
        ["fit", "score_samples", "sample"], [(272, 2, 1), (100_000, 2, 1), (1000, 8, 100_000)]
    ):
        yield "calls", f"parzen {method} {label(shape)}", partial(call, method, shape)
    for name in ["loo", "bounds"]:
        yield "calls", f"parzen {name} 5000×2", partial(extra, name)
