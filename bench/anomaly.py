"""GaussianAnomalyDetector against NumPy and SciPy by hand, and scikit-learn's covariances."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy import linalg
from sklearn.covariance import EllipticEnvelope, EmpiricalCovariance
from sklearn.preprocessing import PowerTransformer

from latentx import GaussianAnomalyDetector

from .data import factor_rows, held_as
from .harness import Case, Workload, against_reference

MAIN = (1_000_000, 32)
OTHER_SHAPES = [(307, 2), (5_000_011, 3), (20_011, 301)]


def by_hand(kind: str, X: Any) -> np.ndarray:
    """The squared distances."""
    Z = np.asarray(X) - np.asarray(X).mean(axis=0)
    if kind == "diag":
        np.square(Z, out=Z)
        return Z @ (1 / Z.mean(axis=0))
    Z = (
        Z
        @ linalg.solve_triangular(
            np.linalg.cholesky(Z.T @ Z / len(Z)), np.eye(Z.shape[1], dtype=Z.dtype), lower=True
        ).T
    )
    return np.einsum("ij,ij->i", Z, Z)


def fit_and_score(
    kind: str, shape: tuple[int, int], target: float | None = None, form: str = "array"
) -> Case:
    X = held_as(factor_rows(*shape, 3), form)
    peers = {"by hand": partial(by_hand, kind, X)}
    if kind == "full":
        peers["scikit-learn"] = lambda: EmpiricalCovariance().fit(X).mahalanobis(X)

    def agree(ours: np.ndarray, theirs: np.ndarray) -> None:
        is_reference = theirs.mean() < 0
        gaps = ours - theirs if is_reference else ours + theirs / 2
        assert_allclose(gaps, gaps[0], atol=0.5 if form == "float32" else 1e-6)

    return Case(lambda: GaussianAnomalyDetector(kind).fit(X).score_samples(X), peers, agree, target)


def one_row(**options: Any) -> Case:
    X = factor_rows(2000, 32, 3)
    call = partial(GaussianAnomalyDetector(random_state=0, **options).fit(X).score_samples, X[:1])
    return Case(call, {}, deadline=3e-5, describe=lambda _: "")


def option(name: str) -> Case:
    X = factor_rows(20_000, 16, 3)
    if name == "robust":
        X[:2000] += 9
        peer = lambda: EllipticEnvelope(random_state=0).fit(X).score_samples(X)  # noqa: E731
    else:
        X = np.exp(X / 3)
        peer = lambda: -by_hand("full", PowerTransformer().fit_transform(X))  # noqa: E731
    return Case(
        lambda: GaussianAnomalyDetector("full", **{name: True}).fit(X).score_samples(X),
        {"scikit-learn": peer},
    )


def call(method: str) -> Case:
    X = factor_rows(20_000, 32, 3, missing=0.05 * (method == "predict"))
    detector = GaussianAnomalyDetector("full").fit(X)
    if method == "explain":
        return against_reference(lambda: detector.explain(X)["contribution"])
    labels = [np.arange(len(X)) % 50 == 0] * (method == "select_threshold")
    return against_reference(partial(getattr(detector, method), X, *labels))


def workloads() -> Iterator[Workload]:
    for kind in ("diag", "full"):
        yield (
            "targets",
            "anomaly {} {}×{}".format(kind, *MAIN),
            partial(fit_and_score, kind, MAIN, 5),
        )
    for options in [
        {},
        {"covariance_type": "full"},
        {"covariance_type": "full", "n_components": 4, "gaussianize": True},
    ]:
        yield (
            "targets",
            f"anomaly 1×32 {' '.join(map(str, options.values()))}",
            partial(one_row, **options),
        )
    for kind, shape in product(["diag", "full"], OTHER_SHAPES):
        yield "shapes", "anomaly {} {}×{}".format(kind, *shape), partial(fit_and_score, kind, shape)
    for kind, form in product(["diag", "full"], ["float32", "frame"]):
        yield "calls", f"anomaly {kind} {form}", partial(fit_and_score, kind, MAIN, form=form)
    for name in ("robust", "gaussianize"):
        yield "calls", f"anomaly {name} 20000×16", partial(option, name)
    for method in ("predict", "explain", "select_threshold"):
        yield "calls", f"anomaly {method} 20000×32", partial(call, method)
