"""CCA and PLSRegression against scikit-learn, and ProbabilisticCCA against the reference."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn import cross_decomposition

from latentx import CCA, PLSRegression, ProbabilisticCCA

from .data import factor_rows, held_as
from .harness import Case, Workload, against_reference

#: rows, columns of X and of y, components
Shape = tuple[int, int, int, int]
MAIN = (50_000, 50, 40, 10)
OTHER_SHAPES = [(31, 3, 3, 2), (1_000_003, 5, 3, 2), (2003, 501, 301, 5), (20_011, 1001, 1, 1)]


def data(shape: Shape, form: str) -> tuple[Any, np.ndarray]:
    n, p, q, k = shape
    both = factor_rows(n, p + q, k)
    return held_as(both[:, :p].copy(), form), both[:, p:].copy()


def fit(cls: type, shape: Shape, target: float | None = None, form: str = "array") -> Case:
    (X, Y), peer = data(shape, form), getattr(cross_decomposition, cls.__name__)

    def quality(model: Any) -> float:
        if cls is PLSRegression:
            return model.score(X, Y)
        u, v = (np.asarray(scores, np.float64) for scores in model.transform(X, Y))
        return np.mean([np.corrcoef(a, b)[0, 1] for a, b in zip(u.T, v.T, strict=True)])

    return Case(
        lambda: cls(shape[3]).fit(X, Y),
        {"scikit-learn": lambda: peer(shape[3]).fit(X, Y)},
        lambda ours, theirs: assert_allclose(quality(ours), quality(theirs), atol=1e-3),
        target,
    )


def call(method: str, n: int, form: str) -> Case:
    X, Y = data(MAIN, form)
    ours, theirs = (
        partial(getattr(cls(5, tol=1e-14, max_iter=9999).fit(X[:999], Y[:999]), method), X[:n])
        for cls in (PLSRegression, cross_decomposition.PLSRegression)
    )
    return Case(ours, {"scikit-learn": theirs}, partial(assert_allclose, atol=1e-3))


def probabilistic(method: str) -> Case:
    X, Y = data(MAIN, "array")
    model = ProbabilisticCCA(10).fit(X, Y)
    if method == "fit":
        return against_reference(lambda: model.fit(X, Y).correlations_)
    return against_reference(partial(getattr(model, method), X, Y))


def label(shape: Shape) -> str:
    return "{}×({}, {}), {} components".format(*shape)


def workloads() -> Iterator[Workload]:
    yield "targets", f"cca {label(MAIN)}", partial(fit, CCA, MAIN, 50)
    yield "targets", f"pls {label(MAIN)}", partial(fit, PLSRegression, MAIN)
    yield "targets", f"probabilistic cca {label(MAIN)}", partial(probabilistic, "fit")
    for shape in OTHER_SHAPES:
        yield "shapes", f"cca {label(shape)}", partial(fit, CCA, shape)
    for shape in [*OTHER_SHAPES, (101, 20_011, 2, 5), (5003, 3001, 1, 10), (2003, 11, 2001, 3)]:
        yield "shapes", f"pls {label(shape)}", partial(fit, PLSRegression, shape)
    for form in ["float32", "frame"]:
        yield "calls", f"cca {label(MAIN)} {form}", partial(fit, CCA, MAIN, form=form)
    for method, n, form in product(
        ["predict", "transform"], [1, MAIN[0]], ["array", "float32", "frame"]
    ):
        yield "calls", f"pls {method} {n}×{MAIN[1]} {form}", partial(call, method, n, form)
    for method in ["score_samples", "transform"]:
        yield "calls", f"probabilistic cca {method}", partial(probabilistic, method)
