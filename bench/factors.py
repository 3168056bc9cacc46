"""Factor analysis and PPCA against scikit-learn, and their mixture against the reference."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from sklearn import decomposition

from latentx import PPCA, FactorAnalysis, MixtureOfFactorAnalyzers, polychoric_correlations

from . import scaling
from .data import factor_rows, held_as
from .harness import Case, Workload, against_reference

#: rows, columns, factors fitted, factors planted
Shape = tuple[int, int, int, int]
MAIN = {(50_000, 200, 10, 10): 50, (200, 5000, 10, 10): 5}
OTHER_SHAPES = [
    *[(101, 7, 2, 2), (301, 25, 5, 5), (301, 25, 5, 2), (100_003, 9, 2, 2), (1001, 301, 20, 5)],
    *[(5003, 1003, 30, 30), (3001, 4001, 5, 5), (37, 50_021, 3, 3), (2003, 101, 101, 5)],
]


def fit(cls: type, shape: Shape, target: float | None = None, form: str = "array") -> Case:
    """Equal quality: the likelihood is at least the peer's, by our own scoring of both."""
    n, d, k, planted = shape
    X = held_as(factor_rows(n, d, planted), form)
    rows = np.asarray(X, np.float64)

    def likelihood(fitted: Any) -> float:
        model = PPCA(0).fit(rows[:2])
        model.mean_, model.noise_variance_ = fitted.mean_, fitted.noise_variance_
        model.components_ = fitted.components_
        if isinstance(fitted, decomposition.PCA):
            # It divides by n − 1, and averages its noise over the rank and not the columns.
            spreads = fitted.explained_variance_ * (1 - 1 / n)
            model.noise_variance_ = noise = (rows.var(axis=0).sum() - spreads.sum()) / (d - k)
            lengths = np.sqrt(np.maximum(spreads - noise, 0))
            model.components_ = fitted.components_ * lengths[:, None]
        return model.score(rows)

    def agree(ours: Any, theirs: Any) -> None:
        assert likelihood(ours) >= likelihood(theirs) - 1e-6, (likelihood(ours), likelihood(theirs))

    peer = decomposition.FactorAnalysis if cls is FactorAnalysis else decomposition.PCA
    return Case(
        lambda: cls(k).fit(X),
        {"scikit-learn": lambda: peer(k).fit(X)},
        agree,
        target,
        flops=n * d * min(n, d) if target else 0,
        with_reference=min(n, d) < 2000,
    )


def call(method: str, n: int, d: int, k: int, form: str) -> Case:
    X = held_as(factor_rows(max(n, 2000), d, k), form)
    ours, theirs = FactorAnalysis(k).fit(X[:2000]), decomposition.FactorAnalysis(k).fit(X[:99])
    for name in ("components_", "noise_variance_", "mean_"):
        setattr(theirs, name, getattr(ours, name).astype(np.float64))
    ours, theirs = (partial(getattr(model, method), X[:n]) for model in (ours, theirs))
    return Case(ours, {"scikit-learn": theirs}, partial(assert_allclose, rtol=1e-4, atol=1e-4))


def mixed_rows(n: int, d: int, K: int, q: int, missing: float) -> np.ndarray:
    parts = [factor_rows(n // K, d, q, missing, seed) + seed % 2 for seed in range(K)]
    return np.random.default_rng(0).permutation(np.concatenate(parts))


def mixture(method: str, n: int, d: int, K: int, q: int, missing: float = 0) -> Case:
    X = mixed_rows(n, d, K, q, missing)
    options = {"max_iter": 10, "tol": 0, "accelerate": False, "random_state": 0}
    begun = MixtureOfFactorAnalyzers(K, q, **options).fit(X[:4000])
    start = begun.weights_, begun.means_, begun.components_, begun.noise_variance_
    model = MixtureOfFactorAnalyzers.from_parameters(*start, **options)
    if method == "fit":
        return against_reference(lambda: model.fit(X).history_, 10)
    if method == "sample":
        return against_reference(lambda: model.sample(n)[0])
    return against_reference(partial(getattr(model, method), X))


def holed(cls: type, n: int, d: int, k: int) -> Case:
    X = factor_rows(n, d, k, missing=0.1)
    return against_reference(lambda: cls(k).fit(X).history_[-1], 10)


def ordinal(n: int, d: int) -> Case:
    X = np.clip(np.round(factor_rows(n, d, 3) / 2), -2, 3)
    return against_reference(partial(polychoric_correlations, X), 10)


def label(shape: Shape) -> str:
    return "{}×{}, {} factors of {}".format(*shape)


def workloads() -> Iterator[Workload]:
    for shape, target in MAIN.items():
        yield "targets", f"factors {label(shape)}", partial(fit, FactorAnalysis, shape, target)
        yield "targets", f"ppca {label(shape)}", partial(fit, PPCA, shape)
        for form in ["float32", "frame"]:
            name = f"factors {label(shape)} {form}"
            yield "calls", name, partial(fit, FactorAnalysis, shape, form=form)
    for cls in (FactorAnalysis, PPCA):
        name = f"{cls.__name__} 20000×200, 10 factors, 10% missing"
        yield "targets", name, partial(holed, cls, 20_000, 200, 10)
    for missing in (0, 0.1):
        name = f"analysers 20000×200, K=8, 5 factors, {missing:.0%} missing"
        yield "targets", name, partial(mixture, "fit", 20_000, 200, 8, 5, missing)
    yield "targets", "polychoric 20000×50", partial(ordinal, 20_000, 50)

    for shape in OTHER_SHAPES:
        yield "shapes", f"factors {label(shape)}", partial(fit, FactorAnalysis, shape)
        if shape[2] < shape[1]:
            yield "shapes", f"ppca {label(shape)}", partial(fit, PPCA, shape)
    for sizes in [(300_000, 5, 4, 1), (5000, 784, 10, 20)]:
        name = "analysers {}×{}, K={}, {} factors".format(*sizes)
        yield "shapes", name, partial(mixture, "fit", *sizes)

    sizes = [(1, 25, 5), (1_000_000, 9, 2), (50_000, 200, 10), (200, 2000, 10)]
    for method, size, form in product(
        ["transform", "score_samples"], sizes, ["array", "float32", "frame"]
    ):
        name = "factors {} {}×{}, {} factors {}".format(method, *size, form)
        yield "calls", name, partial(call, method, *size, form)
    for method, missing in [("predict", 0), ("predict_proba", 0.1), ("impute", 0.1), ("sample", 0)]:
        name = f"analysers {method} 20000×200, {missing:.0%} missing"
        yield "calls", name, partial(mixture, method, 20_000, 200, 8, 5, missing)

    def ten_iterations(X: np.ndarray) -> Any:
        options = {"max_iter": 10, "tol": 0, "accelerate": False, "random_state": 0}
        return MixtureOfFactorAnalyzers(8, 5, **options).fit(X)

    def five_iterations(X: np.ndarray) -> Any:
        return FactorAnalysis(10, solver="svd", tol=0, max_iter=5).fit(X)

    for kind in (scaling.threads, scaling.growth):
        for name, run in [("analysers", ten_iterations), ("factors", five_iterations)]:
            yield (
                "scaling",
                f"{name} {kind.__name__} 200000×200",
                lambda kind=kind, run=run: kind(run, mixed_rows(200_000, 200, 8, 5, 0)),
            )
