"""Gaussian mixtures on data with holes, against StepMix and the reference."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from latentx import GaussianMixture

from . import scaling
from .data import clusters, label, with_holes
from .harness import Case, Workload, against_reference
from .stepmix_peer import from_start

MAIN = (50_000, 16, 8)
OTHER_SHAPES = [(272, 2, 2), (500_003, 3, 4), (50_003, 11, 1), (20_011, 25, 2), (3001, 100, 5)]


def iterate(covariance_type: str, means: np.ndarray, n_iter: int, X: np.ndarray) -> Any:
    k, d = means.shape
    eye = {"full": np.tile(np.eye(d), (k, 1, 1)), "tied": np.eye(d), "diag": np.ones((k, d))}
    return GaussianMixture(
        k,
        covariance_type=covariance_type,
        max_iter=n_iter,
        tol=0,
        weights_init=np.full(k, 1 / k),
        means_init=means,
        precisions_init=eye[covariance_type],
    ).fit(X)


def diagonal(shape: tuple[int, int, int], apart: bool = False, target: float | None = None) -> Case:
    """StepMix's update differs from ours, so we iterate until we reach its likelihood."""
    complete = clusters(*shape, apart)
    X, means = with_holes(complete, 0.1), complete[: shape[2]]
    peer = partial(
        from_start, "gaussian_diag_nan", {"means": means, "covariances": 1 + 0 * means}, 10, X
    )
    goal = peer().score(X) - 1e-9
    n_iter = max(10, 1 + int(np.argmax(iterate("diag", means, 100, X).history_ >= goal)))

    def as_good(ours: Any, _: Any) -> None:
        assert ours.score(X) >= goal

    note = f"{n_iter} iterations to its 10"
    return Case(
        partial(iterate, "diag", means, n_iter, X), {"StepMix": peer}, as_good, target, note=note
    )


def matrices(
    kind: str,
    shape: tuple[int, int, int],
    share: float,
    apart: bool = False,
    target: float | None = None,
) -> Case:
    complete = clusters(*shape, apart)
    X = with_holes(complete, share)
    return against_reference(
        lambda: iterate(kind, complete[: shape[2]], 10, X).covariances_, target
    )


def call(method: str, kind: str, n_rows: int) -> Case:
    complete = clusters(*MAIN)
    X = with_holes(complete, 0.1)
    fitted = iterate(kind, complete[: MAIN[2]], 3, X)
    return against_reference(partial(getattr(fitted, method), X[:n_rows]))


def default_fit(kind: str) -> Case:
    X = with_holes(clusters(*MAIN), 0.1)
    return against_reference(
        lambda: GaussianMixture(8, covariance_type=kind, random_state=0).fit(X).means_
    )


def workloads() -> Iterator[Workload]:
    for apart in [False, True]:
        name = f"{label(*MAIN)} {'apart' if apart else 'overlapping'}"
        yield "targets", f"holes diag {name}", partial(diagonal, MAIN, apart, 20)
        yield "targets", f"holes full {name}", partial(matrices, "full", MAIN, 0.1, apart, 20)
    for shape in OTHER_SHAPES:
        yield "shapes", f"holes diag {label(*shape)}", partial(diagonal, shape)
        for kind, share in [("full", 0.1), ("full", 0.5), ("tied", 0.1)]:
            yield (
                "shapes",
                f"holes {kind} {label(*shape)} {share:.0%}",
                partial(matrices, kind, shape, share),
            )
    for kind in ["full", "diag"]:
        yield "calls", f"holes default fit {kind} {label(*MAIN)}", partial(default_fit, kind)
        for method, n_rows in product(["predict_proba", "score", "impute"], [2, MAIN[0]]):
            yield (
                "calls",
                f"holes {method} {kind} {label(n_rows, *MAIN[1:])}",
                partial(call, method, kind, n_rows),
            )
        n, d, k = MAIN
        fit = partial(iterate, kind, clusters(*MAIN)[:k], 10)
        for check, rows in [(scaling.threads, n), (scaling.growth, 10 * n)]:
            yield (
                "scaling",
                f"holes {check.__name__} {kind} {label(rows, d, k)}",
                lambda c=check, f=fit, s=(rows, d, k): c(f, with_holes(clusters(*s), 0.1)),
            )
