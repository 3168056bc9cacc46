"""Every call that users make, on the card and from the host, beside the native backend."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

import latentx
from latentx import (
    BayesianGaussianMixture,
    BernoulliMixture,
    GaussianAnomalyDetector,
    GaussianMixture,
    KernelDensity,
    KMeans,
)

from . import data, peers
from .timing import megabytes, seconds

SCORES = ("fit", "predict", "predict_proba", "score_samples")
BRIEF = {"max_iter": 10, "tol": 0, "random_state": 0}


def _holed(X: torch.Tensor) -> torch.Tensor:
    return torch.where(torch.rand(X.shape) < 0.1, torch.nan, X)


def _workloads() -> Iterator[tuple[str, Any, Callable[[], torch.Tensor], tuple[str, ...]]]:
    rows = partial(data.clusters, 1_000_000, 16, 16, torch.float32)
    wide = partial(data.clusters, 4_000_000, 32, 1, torch.float32)
    yield "full 1e6×16 K=16", GaussianMixture(16, **BRIEF), rows, SCORES
    yield (
        "full, by columns",
        GaussianMixture(16, **BRIEF),
        lambda: rows().T.contiguous().T,
        SCORES[::3],
    )
    yield (
        "full, 10% holes",
        GaussianMixture(16, **BRIEF),
        lambda: _holed(rows()[:200_000]),
        SCORES[::3],
    )
    diagonal = GaussianMixture(16, covariance_type="diag", **BRIEF)
    yield "diag, 10% holes", diagonal, lambda: _holed(rows()[:200_000]), SCORES[::3]
    yield "Bayesian 1e6×16 K=16", BayesianGaussianMixture(16, **BRIEF), rows, SCORES[::3]
    methods = "fit", "predict", "transform", "score"
    yield "k-means 1e6×16 K=64", KMeans(64, **BRIEF), rows, methods
    binary = partial(data.answers, 200_000, 784, 20, torch.float32)
    yield "Bernoulli 2e5×784 K=20", BernoulliMixture(20, **BRIEF), binary, SCORES
    for kind in ("diag", "full"):
        detector = GaussianAnomalyDetector(kind)
        yield f"anomaly, {kind}, 4e6×32", detector, wide, ("fit", "predict", "score_samples")
    for d, bandwidth in [(2, 0.05), (8, 0.5), (50, 1.0)]:
        points = partial(data.clusters, 50_000, d, 8, torch.float64)
        yield f"density 5e4×{d}", KernelDensity(bandwidth=bandwidth), points, SCORES[::3]


def lines(pattern: str) -> Iterator[str]:
    yield f"{'ms':<44}{'card':>8}{'MB':>6}{'host':>8}{'native':>8}{'one row':>9}"
    for name, estimator, make, methods in _workloads():
        if not re.search(pattern, name):
            continue
        X = make()
        host, fitted = X.cpu().numpy(), clone(estimator).fit(X)
        for method in methods:
            call = getattr(clone(estimator) if method == "fit" else fitted, method)
            ours, on_card = seconds(partial(call, X))
            with latentx.backend("cuda"):
                sent = seconds(partial(call, host))[1]
            theirs, native = seconds(partial(call, host), 1)
            if isinstance(ours, torch.Tensor):
                assert np.isclose(ours.cpu(), theirs, rtol=1e-3, atol=1e-3).mean() > 0.999
            one = "" if method == "fit" else f"{1e3 * seconds(partial(call, X[:1]))[1]:.3f}"
            times = f"{1e3 * on_card:8.2f}{megabytes(partial(call, X)):6.0f}{1e3 * sent:8.1f}"
            yield f"{name + ': ' + method:<44}{times}{1e3 * native:8.1f}{one:>9}"
        if isinstance(estimator, KernelDensity):
            theirs, peer = seconds(partial(peers.parzen, X, X, estimator.bandwidth))
            assert_allclose(ours.cpu(), theirs.cpu(), atol=1e-8)
            yield f"{name + ': batched PyTorch':<44}{1e3 * peer:8.2f}"
