"""Mixtures of experts and latent-class regression, against the reference."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from latentx import (
    CategoricalMixture,
    LatentClassRegression,
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
)

from . import scaling
from .harness import Case, Workload, against_reference

SHORT = {"n_init": 1, "max_iter": 10, "tol": 0, "random_state": 0}


def data(n: int, d: int, k: int, n_classes: int = 0) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X, width = rng.normal(size=(n, d)), max(n_classes, 1)
    experts = (X @ rng.normal(size=(d, k)) * 3 / d**0.5 + rng.gumbel(size=(n, k))).argmax(axis=1)
    outputs = (X @ rng.normal(size=(d, k * width)) * 3 / d**0.5).reshape(n, k, width)[
        np.arange(n), experts
    ]
    noisy = outputs + rng.gumbel(size=outputs.shape)
    return X, noisy.argmax(axis=1) if n_classes else noisy[:, 0]


def model_of(k: int, n_classes: int, **options: Any) -> Any:
    return (MixtureOfExpertsClassifier if n_classes else MixtureOfExpertsRegressor)(k, **options)


def fit(
    n: int, d: int, k: int, n_classes: int = 0, target: float | None = None, **options: Any
) -> Case:
    X, y = data(n, d, k, n_classes)
    model = model_of(k, n_classes, **(options or SHORT))
    return against_reference(lambda: model.fit(X, y).history_[-1], target)


def classes(n: int, k: int, target: float | None = None) -> Case:
    Z, labels = data(n, 4, 1, k)
    rng = np.random.default_rng(1)
    levels = rng.dirichlet(np.ones(5), (k, 30)).cumsum(axis=2)[labels]
    X = np.c_[Z, (levels[..., :-1] < rng.random((n, 30, 1))).sum(axis=2)]
    model = LatentClassRegression(CategoricalMixture(k, **SHORT), [0, 1, 2, 3])
    return against_reference(lambda: model.fit(X).history_[-1], target)


def call(method: str, n: int, n_classes: int = 0, form: Any = np.asarray) -> Case:
    X, y = data(200_000, 16, 4, n_classes)
    model = model_of(4, n_classes, **SHORT).fit(form(X[:5000]), y[:5000])
    arguments = [form(X[:n]), y[:n]][: 1 + (method in ("log_density", "responsibilities"))]
    return against_reference(partial(getattr(model, method), *arguments))


def workloads() -> Iterator[Workload]:
    yield "targets", "experts regressor 200000×16, K=8", partial(fit, 200_000, 16, 8, 0, 10)
    yield (
        "targets",
        "experts classifier 200000×16, K=4, 3 classes",
        partial(fit, 200_000, 16, 4, 3, 10),
    )
    yield "targets", "latent-class regression 100000×30, K=8", partial(classes, 100_000, 8, 10)
    for sizes in [
        (133, 1, 3),
        (1_000_003, 2, 5),
        (20_011, 101, 3),
        (50_021, 7, 21),
        (20_011, 33, 2, 10),
    ]:
        yield "shapes", f"experts {sizes}", partial(fit, *sizes)
    for sizes in [(133, 1, 3), (50_000, 10, 4), (50_000, 10, 3, 2)]:
        yield "shapes", f"experts {sizes}, defaults", partial(fit, *sizes, random_state=0)
    for n in (1, 200_000):
        for method in ("predict", "gate_weights", "log_density", "responsibilities", "sample"):
            yield "calls", f"experts {method} {n}×16", partial(call, method, n)
        yield "calls", f"experts predict_proba {n}×16", partial(call, "predict_proba", n, 3)
        for form in (np.float32, pd.DataFrame):
            yield (
                "calls",
                f"experts predict {n}×16 {form.__name__}",
                partial(call, "predict", n, 0, form),
            )
    for kind in (scaling.threads, scaling.growth):
        yield (
            "scaling",
            f"experts {kind.__name__}",
            lambda kind=kind: kind(
                lambda X: model_of(8, 0, **SHORT).fit(X[:, 1:], X[:, 0]),
                np.column_stack(data(1_000_000, 16, 8)[::-1]),
            ),
        )
