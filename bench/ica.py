"""FastICA against scikit-learn, and ICA against python-picard."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from picard import picard
from sklearn import decomposition

from latentx import ICA, FastICA

from . import scaling
from .data import held_as
from .harness import Case, Workload, against_reference

#: rows, columns, sources
Shape = tuple[int, int, int]
MAIN = (200_000, 32, 32)
OTHER_SHAPES = [(301, 2, 2), (1_000_003, 3, 3), (20_011, 101, 101), (5003, 501, 7), (301, 4001, 5)]


def data(shape: Shape, noise: float = 0) -> tuple[np.ndarray, np.ndarray]:
    """Half the sources are Laplacian and half uniform. With the mixing matrix."""
    (n, d, k), rng = shape, np.random.default_rng(0)
    sources = np.c_[rng.laplace(size=(n, k - k // 2)), rng.uniform(-2, 2, (n, k // 2))]
    mixing = rng.normal(size=(d, k))
    return sources @ mixing.T + (noise or 0.1 * (d > k)) * rng.normal(size=(n, d)), mixing


def amari(unmixing: np.ndarray, mixing: np.ndarray) -> float:
    """0 if the product is a scaled permutation."""
    P = np.abs(unmixing @ mixing)
    return sum((P.sum(axis) / P.max(axis) - 1).mean() for axis in (0, 1)) / 2


def fixed_point(
    shape: Shape, target: float | None = None, form: str = "array", **more: Any
) -> Case:
    X, mixing = data(shape)
    X = held_as(X, form)

    def agree(ours: Any, theirs: Any) -> None:
        assert_allclose(*(amari(fit.components_, mixing) for fit in (ours, theirs)), rtol=0.02)

    def run(cls: type) -> Any:
        return cls(shape[2], random_state=0, **more).fit(X)

    peers = {"scikit-learn": partial(run, decomposition.FastICA)}
    return Case(partial(run, FastICA), peers, agree, target)


def likelihood(shape: Shape, target: float | None = None) -> Case:
    """The peer solves the same problem, with no orthogonal constraint, and also its default one."""
    X, mixing = data(shape)

    def peer(**options: Any) -> np.ndarray:
        whitening, unmixing, _ = picard(X.T, n_components=shape[2], random_state=0, **options)
        return unmixing @ whitening

    def agree(ours: np.ndarray, theirs: np.ndarray) -> None:
        # Their densities differ, so the errors agree only up to the sample's noise.
        assert amari(ours, mixing) < 1.1 * amari(theirs, mixing) + 1 / np.sqrt(len(X))

    return Case(
        lambda: ICA(shape[2], random_state=0).fit(X).components_,
        {"picard": partial(peer, ortho=False, extended=True), "picard-o": peer},
        agree,
        target,
    )


def noisy() -> Case:
    X, _ = data((20_000, 16, 8), noise=0.5)
    model = ICA(8, noise_variance="auto", max_iter=10, random_state=0)
    return against_reference(lambda: model.fit(X).history_[-1], 10)


def call(method: str, n: int, form: str) -> Case:
    X = held_as(data(MAIN)[0], form)
    ours, theirs = FastICA(random_state=0).fit(X), decomposition.FastICA(max_iter=1).fit(X[:99])
    theirs.components_, theirs.mixing_, theirs.mean_ = ours.components_, ours.mixing_, ours.mean_
    ours, theirs = (partial(getattr(model, method), X[:n]) for model in (ours, theirs))
    return Case(ours, {"scikit-learn": theirs}, partial(assert_allclose, atol=1e-3))


def scores() -> Case:
    X, _ = data(MAIN)
    return against_reference(partial(ICA(random_state=0).fit(X).score_samples, X))


def label(shape: Shape) -> str:
    return "{}×{}, {} sources".format(*shape)


def workloads() -> Iterator[Workload]:
    yield "targets", f"fastica {label(MAIN)}", partial(fixed_point, MAIN, 6)
    yield "targets", f"ica {label(MAIN)}", partial(likelihood, MAIN, 15)
    yield "targets", "noisy ica 20000×16, 8 sources", noisy
    for shape in OTHER_SHAPES:
        yield "shapes", f"fastica {label(shape)}", partial(fixed_point, shape)
        yield "shapes", f"ica {label(shape)}", partial(likelihood, shape)
    for name, value in [
        ("form", "float32"),
        ("form", "frame"),
        ("algorithm", "deflation"),
        ("fun", "exp"),
        ("fun", "cube"),
    ]:
        yield "calls", f"fastica {label(MAIN)} {value}", partial(fixed_point, MAIN, **{name: value})
    for method, n, form in product(
        ["transform", "inverse_transform"], [1, MAIN[0]], ["array", "float32", "frame"]
    ):
        yield "calls", f"fastica {method} {n}×{MAIN[1]} {form}", partial(call, method, n, form)
    yield "calls", f"ica score_samples {label(MAIN)}", scores

    def ten_iterations(X: np.ndarray) -> Any:
        return FastICA(max_iter=10, tol=0, random_state=0).fit(X)

    for kind in (scaling.threads, scaling.growth):
        name = f"fastica {kind.__name__} 1000000×32"
        yield "scaling", name, lambda kind=kind: kind(ten_iterations, data((1_000_000, 32, 32))[0])
