"""GaussianMixture against scikit-learn."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn.mixture import GaussianMixture as Peer
from threadpoolctl import threadpool_limits

from latentx import GaussianMixture

from . import scaling
from .data import clusters, held_as, label
from .harness import Case, Workload

SHAPES = [(1_000_000, 2, 8), (200_000, 16, 16), (30_000, 64, 32), (10_000, 256, 8)]
TARGETS = {"full": [40, 30, 15, 10], "diag": [20, 15, 5, 5]}
OTHER_SHAPES = [(101, 3, 2), (5003, 7, 5), (50_001, 23, 3), (20_011, 5, 200), (3001, 411, 3)]
TYPES = ["full", "tied", "diag", "spherical"]


def ten_iterations(cls: type, covariance_type: str, k: int, X: np.ndarray) -> Any:
    d = X.shape[1]
    precisions = {
        "full": np.tile(np.eye(d), (k, 1, 1)) if covariance_type == "full" else None,
        "tied": np.eye(d),
        "diag": np.ones((k, d)),
        "spherical": np.ones(k),
    }[covariance_type]
    return cls(
        k,
        covariance_type=covariance_type,
        max_iter=10,
        tol=0,
        reg_covar=1e-6 if X.dtype == np.float64 else 1e-4,
        weights_init=np.full(k, 1 / k, X.dtype),
        means_init=X[:k],
        precisions_init=precisions.astype(X.dtype),
    ).fit(X)


def same_fit(ours: Any, theirs: Any) -> None:
    tolerance = 1e-6 if ours.means_.dtype == np.float64 else 1e-2
    assert ours.n_iter_ == theirs.n_iter_
    for name in ("weights_", "means_", "covariances_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=tolerance, atol=tolerance)


def equal_work(
    covariance_type: str,
    shape: tuple[int, int, int],
    apart: bool = False,
    dtype: str = "float64",
    target: float | None = None,
) -> Case:
    n, d, k = shape
    X = clusters(n, d, k, apart, dtype)
    ours = partial(ten_iterations, GaussianMixture, covariance_type, k, X)
    shared = np.mean(ours().predict_proba(X).max(axis=1) < 0.99)
    # Ten E-steps and M-steps, and the E-step that scores the result.
    per_step = {"full": k * d * (d + 3), "tied": d * (d + 1) + 2 * k * d}.get(
        covariance_type, 4 * k * d
    )
    return Case(
        ours,
        {"scikit-learn": partial(ten_iterations, Peer, covariance_type, k, X)},
        same_fit,
        target,
        flops=21 * n * per_step,
        bytes_read=12 * X.nbytes,
        dtype=dtype,
        note=f"{shared:.0%} of rows shared",
    )


def default_fit(shape: tuple[int, int, int], form: str, target: float | None, **given: Any) -> Case:
    X = held_as(clusters(*shape, apart=shape[0] == 272), form)

    def fit(cls: type) -> Any:
        return cls(shape[2], random_state=0, **given).fit(X)

    def as_good(ours: Any, theirs: Any) -> None:
        # In float32 scikit-learn's seeding rounds its way to other rows, and so to other optima.
        assert ours.score(X) > theirs.score(X) - (0.05 if form == "float32" else 1e-6)

    # On small data scikit-learn's threads can cost it more than they gain, so it gets both.
    names = ["scikit-learn", "on 1 thread"] if shape[0] < 10_000 else ["scikit-learn"]
    return Case(
        partial(fit, GaussianMixture),
        dict.fromkeys(names, partial(fit, Peer)),
        as_good,
        target,
        contexts={"on 1 thread": partial(threadpool_limits, 1)},
    )


def call(
    method: str,
    covariance_type: str,
    shape: tuple[int, int, int],
    n_rows: int,
    form: str = "array",
    target: float | None = None,
) -> Case:
    data = held_as(clusters(*shape), form)
    ours = GaussianMixture(shape[2], covariance_type=covariance_type, max_iter=2, random_state=0)
    theirs = Peer(shape[2], covariance_type=covariance_type, random_state=0)
    fitted = vars(ours.fit(data[:20_000])).items()
    vars(theirs).update({name: value for name, value in fitted if name.endswith("_")})
    argument = n_rows if method == "sample" else data[:n_rows]

    def agree(a: Any, b: Any) -> None:
        if method == "sample":
            assert a[0].shape == b[0].shape
            assert abs(a[0].mean() - b[0].mean()) < 20 / np.sqrt(n_rows)
        elif method == "predict":
            assert np.mean(a != b) <= (1e-3 if form == "float32" else 0)
        else:
            tolerance = 1e-3 if form == "float32" else 1e-8
            assert_allclose(a, b, rtol=tolerance, atol=tolerance)

    return Case(
        partial(getattr(ours, method), argument),
        {"scikit-learn": partial(getattr(theirs, method), argument)},
        agree,
        target,
    )


def workloads() -> Iterator[Workload]:
    for kind, apart in product(TARGETS, [False, True]):
        for shape, target in zip(SHAPES, TARGETS[kind], strict=True):
            name = f"gaussian {kind} {label(*shape)} {'apart' if apart else 'overlapping'}"
            yield "targets", name, partial(equal_work, kind, shape, apart, target=target)
    small = (272, 2, 2)
    yield "targets", "gaussian default fit 272×2", partial(default_fit, small, "array", 10)
    one_row = partial(call, "score_samples", "full", small, 1, target=10)
    yield "targets", "gaussian score_samples of one row", one_row

    for kind, shape, dtype in product(TYPES, SHAPES[1:3] + OTHER_SHAPES, ["float64", "float32"]):
        name = f"gaussian {kind} {label(*shape)} {dtype}"
        yield "shapes", name, partial(equal_work, kind, shape, dtype=dtype)

    forms, medium = ["array", "frame", "float32"], (100_000, 10, 6)
    for shape, form in product([small, medium], forms):
        name = f"gaussian default fit {label(*shape)} {form}"
        yield "calls", name, partial(default_fit, shape, form, None)
    for start in ["k-means++", "random_from_data", "random"]:
        name = f"gaussian fit {label(*medium)} from {start}"
        yield "calls", name, partial(default_fit, medium, "array", None, init_params=start)
    methods = ["predict", "predict_proba", "score_samples", "score", "sample"]
    for method, kind, shape in product(methods, TYPES, [SHAPES[0], medium, SHAPES[3]]):
        for n_rows, form in product([1, shape[0]], forms):
            if form == "array" or (kind == "full" and shape == medium and method != "sample"):
                name = f"gaussian {method} {kind} {label(n_rows, *shape[1:])} {form}"
                yield "calls", name, partial(call, method, kind, shape, n_rows, form)

    for kind, (n, d, k) in product(TARGETS, SHAPES):
        fit = partial(ten_iterations, GaussianMixture, kind, k)
        for check, rows in [(scaling.threads, n), (scaling.growth, 10 * n)]:
            name = f"gaussian {check.__name__} {kind} {label(rows, d, k)}"
            yield "scaling", name, lambda c=check, f=fit, s=(rows, d, k): c(f, clusters(*s))
