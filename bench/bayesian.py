"""BayesianGaussianMixture against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn.mixture import BayesianGaussianMixture as Peer

from latentx import BayesianGaussianMixture

from . import scaling
from .data import clusters, label
from .gaussian import OTHER_SHAPES, TYPES, same_fit
from .harness import Case, Workload

MAIN = (200_000, 16, 16)


def ten_iterations(cls: type, covariance_type: str, k: int, X: np.ndarray) -> Any:
    """It takes no given start; this one costs both sides the least."""
    start = "kmeans" if covariance_type == "tied" else "random_from_data"
    options = {"max_iter": 10, "tol": 0, "reg_covar": 1e-6, "init_params": start, "random_state": 0}
    return cls(n_components=k, covariance_type=covariance_type, **options).fit(X)


def equal_work(
    kind: str, shape: tuple[int, int, int], apart: bool = False, target: float | None = None
) -> Case:
    X = clusters(*shape, apart)
    ours, peer = (
        partial(ten_iterations, cls, kind, shape[2], X) for cls in (BayesianGaussianMixture, Peer)
    )
    return Case(ours, {"scikit-learn": peer}, same_fit, target)


def call(method: str, n_rows: int) -> Case:
    X = clusters(*MAIN)
    ours, theirs = (
        ten_iterations(cls, "full", MAIN[2], X[:20_000]) for cls in (BayesianGaussianMixture, Peer)
    )

    def agree(a: Any, b: Any) -> None:
        # Its score is not a density, but with this many rows it is near one.
        assert_allclose(np.mean(a), np.mean(b), atol=0.2 if method == "score_samples" else 1e-6)

    return Case(
        partial(getattr(ours, method), X[:n_rows]),
        {"scikit-learn": partial(getattr(theirs, method), X[:n_rows])},
        agree,
    )


def workloads() -> Iterator[Workload]:
    for apart in [False, True]:
        name = f"bayesian full {label(*MAIN)} {'apart' if apart else 'overlapping'}"
        yield "targets", name, partial(equal_work, "full", MAIN, apart, 30)
    for kind, shape in product(TYPES, OTHER_SHAPES):
        yield "shapes", f"bayesian {kind} {label(*shape)}", partial(equal_work, kind, shape)
    for method, n_rows in product(["predict", "predict_proba", "score_samples"], [1, MAIN[0]]):
        yield (
            "calls",
            f"bayesian {method} {label(n_rows, *MAIN[1:])}",
            partial(call, method, n_rows),
        )
    fit, (n, d, k) = partial(ten_iterations, BayesianGaussianMixture, "full", MAIN[2]), MAIN
    for check, rows in [(scaling.threads, n), (scaling.growth, 10 * n)]:
        yield (
            "scaling",
            f"bayesian {check.__name__} {label(rows, d, k)}",
            lambda c=check, s=(rows, d, k): c(fit, clusters(*s)),
        )
