"""KMeans against scikit-learn, faiss and scikit-learn-intelex."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.cluster import KMeans as Peer
from threadpoolctl import threadpool_limits

from latentx import KMeans

from . import scaling
from .data import clusters, documents, held_as, label
from .harness import Case, Workload

MAIN = (500_000, 32, 64)
OTHER_SHAPES = [
    (1003, 3, 4),
    (2_000_000, 2, 8),
    (200_003, 3, 256),
    (100_003, 13, 5),
    (50_000, 128, 1000),
    (20_000, 784, 10),
]
SPARSE_SHAPES = [(2000, 5000, 8), (100_000, 30_000, 50)]


def make(shape: tuple[int, int, int], form: str, apart: bool = False) -> Any:
    return documents(*shape) if form == "sparse" else held_as(clusters(*shape, apart), form)


def twenty_iterations(cls: type, k: int, X: Any) -> Any:
    first = X[:k].toarray() if sparse.issparse(X) else X[:k]
    return cls(k, init=first, n_init=1, max_iter=20, tol=0).fit(X)


def by_faiss(k: int, n_iter: int, single: np.ndarray) -> Any:
    import faiss

    model = faiss.Kmeans(single.shape[1], k, niter=n_iter, max_points_per_centroid=len(single))
    model.train(single, init_centroids=single[:k])
    return SimpleNamespace(cluster_centers_=model.centroids, n_iter_=n_iter)


def equal_work(
    shape: tuple[int, int, int], form: str, apart: bool = False, target: float | None = None
) -> Case:
    n, d, k = shape
    X = make(shape, form, apart)
    ours = partial(twenty_iterations, KMeans, k, X)
    n_iter = ours().n_iter_
    peers = {"scikit-learn": partial(twenty_iterations, Peer, k, X)}
    if form != "sparse":
        # faiss takes only float32; the conversion is not timed.
        peers["faiss"] = partial(by_faiss, k, n_iter, X.astype(np.float32))
        if find_spec("sklearnex"):
            from sklearnex.cluster import KMeans as Intel

            peers["intelex"] = partial(twenty_iterations, Intel, k, X)

    def agree(a: Any, b: Any) -> None:
        # Rounding in float32 moves a few rows, and then the centres; the inertia still agrees.
        if b.cluster_centers_.dtype == np.float64 and form != "sparse":
            assert_allclose(a.cluster_centers_, b.cluster_centers_, atol=1e-8)
        scorer = KMeans(k)
        scorer.cluster_centers_ = b.cluster_centers_
        assert_allclose(a.inertia_, -scorer.score(X), rtol=1e-3)
        assert abs(a.n_iter_ - b.n_iter_) <= 1

    if form == "sparse":
        return Case(ours, peers, agree, note=f"{n_iter} iterations")
    flops, n_bytes = 2 * (n_iter + 1) * n * d * k, (n_iter + 1) * X.nbytes
    return Case(
        ours, peers, agree, target, flops, n_bytes, X.dtype.name, note=f"{n_iter} iterations"
    )


def default_fit(
    shape: tuple[int, int, int], form: str, apart: bool = False, target: float | None = None
) -> Case:
    X = make(shape, form, apart)

    def fit(cls: type) -> Any:
        return cls(shape[2], random_state=0).fit(X)

    def as_good(ours: Any, theirs: Any) -> None:
        # In float32 scikit-learn's seeding rounds its way to other rows, and so to other optima.
        assert ours.inertia_ <= theirs.inertia_ * (1.02 if form == "float32" else 1 + 1e-9)

    names = ["scikit-learn", "on 1 thread"] if shape[0] < 10_000 else ["scikit-learn"]
    return Case(
        partial(fit, KMeans),
        dict.fromkeys(names, partial(fit, Peer)),
        as_good,
        target,
        contexts={"on 1 thread": partial(threadpool_limits, 1)},
        note=f"{fit(KMeans).n_iter_} iterations",
    )


def call(method: str, shape: tuple[int, int, int], n_rows: int, form: str) -> Case:
    X = make(shape, form)
    ours = KMeans(shape[2], max_iter=2, random_state=0).fit(X[:5000])
    theirs = Peer(shape[2], max_iter=1, init="random", n_init=1).fit(X[:5000])
    theirs.cluster_centers_ = ours.cluster_centers_

    def agree(a: Any, b: Any) -> None:
        if method == "predict":
            assert np.mean(a != b) <= (1e-3 if form == "float32" else 0)
        else:
            tolerance = 1e-3 if form == "float32" else 1e-6
            assert_allclose(a, b, rtol=tolerance, atol=tolerance)

    rows = X[:n_rows]
    peers = {"scikit-learn": partial(getattr(theirs, method), rows)}
    return Case(partial(getattr(ours, method), rows), peers, agree)


def workloads() -> Iterator[Workload]:
    for apart in [False, True]:
        data = f"{label(*MAIN)} {'apart' if apart else 'overlapping'}"
        for form in ["float64", "float32"]:
            yield "targets", f"kmeans {data} {form}", partial(equal_work, MAIN, form, apart, 3)
        yield "targets", f"kmeans default fit {data}", partial(default_fit, MAIN, "array", apart, 5)

    dense = product(OTHER_SHAPES, ["float64", "float32"])
    for shape, form in [*dense, *product(SPARSE_SHAPES, ["sparse"])]:
        yield "shapes", f"kmeans {label(*shape)} {form}", partial(equal_work, shape, form)

    held = [
        *product([OTHER_SHAPES[0], OTHER_SHAPES[3]], ["array", "frame", "float32"]),
        *product([OTHER_SHAPES[1], OTHER_SHAPES[5]], ["array", "frame"]),
        *product(SPARSE_SHAPES, ["sparse"]),
    ]
    for shape, form in held:
        name = f"kmeans default fit {label(*shape)} {form}"
        yield "calls", name, partial(default_fit, shape, form)
    for method, (shape, form) in product(
        ["predict", "transform", "score"], [*held, (OTHER_SHAPES[4], "array")]
    ):
        for n_rows in [1, shape[0]]:
            name = f"kmeans {method} {label(n_rows, *shape[1:])} {form}"
            yield "calls", name, partial(call, method, shape, n_rows, form)

    n, d, k = MAIN
    fit = partial(twenty_iterations, KMeans, k)
    for check, rows in [(scaling.threads, n), (scaling.growth, 10 * n)]:
        name = f"kmeans {check.__name__} {label(rows, d, k)}"
        yield "scaling", name, lambda c=check, s=(rows, d, k): c(fit, clusters(*s))
