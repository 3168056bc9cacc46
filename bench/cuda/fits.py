"""Fits of a fixed number of iterations, beside peers that do the same work."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import torch

from latentx import BernoulliMixture, GaussianMixture, KMeans

from . import data, peers

DTYPES = (torch.float32, torch.float64)
#: The numbers of runs that a batched peer may cut the rows into.
RUNS = (1, 10, 250)


@dataclass
class Fit:
    X: torch.Tensor
    #: From a number of iterations to the fitted means. A peer has one or more settings.
    ours: Callable[[int], np.ndarray]
    peers: dict[str, list[Callable[[int], torch.Tensor]]]
    #: By kernel: the dense algorithm's operations in an iteration, and their type.
    work: dict[str, tuple[float, torch.dtype]] = field(default_factory=dict)
    target: float | None = None


def _settings(peer: Callable[..., torch.Tensor], X: torch.Tensor, k: int) -> list[Any]:
    return [partial(peer, X, k, runs=runs) for runs in RUNS if len(X) % runs == 0]


def gaussian(
    shape: tuple[int, int, int],
    dtype: torch.dtype,
    kind: str = "full",
    target: float | None = None,
    apart: bool = False,
) -> Fit:
    n, d, k = shape
    X = data.clusters(n, d, k, dtype, apart)
    precisions = {"tied": np.eye(d), "diag": np.ones((k, d))}.get(kind)
    start = {
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k].cpu().numpy(),
        "precisions_init": np.tile(np.eye(d), (k, 1, 1)) if precisions is None else precisions,
    }

    def ours(n_iter: int) -> np.ndarray:
        settings = {"covariance_type": kind, "max_iter": n_iter, "tol": 0, "reg_covar": peers.FLOOR}
        return GaussianMixture(k, **settings, **start).fit(X).means_

    batched = {"full": peers.batched, "tied": peers.batched_tied, "diag": peers.batched_diagonal}
    others = {"batched": _settings(batched[kind], X, k)}
    if target:
        others["scikit-learn"] = [partial(peers.scikit_learn, X, k)]
        others["pomegranate"] = [partial(peers.pomegranate, X, k)]
        others["expanded"] = _settings(peers.expanded, X, k)
    each = n * k * (d * (d + 4) if kind == "full" else 4 * d)
    work = dict.fromkeys(
        ("whiten", "diagonal", "expanded", "moments", "dense_moments"), (each, dtype)
    )
    return Fit(X, ours, others, {**work, "narrow_pass": (2 * each, dtype)}, target)


def kmeans(shape: tuple[int, int, int], dtype: torch.dtype, target: float | None = None) -> Fit:
    n, d, k = shape
    X = data.clusters(n, d, k, dtype)
    start = X[:k].cpu().numpy()

    def ours(n_iter: int) -> np.ndarray:
        return KMeans(k, init=start, max_iter=n_iter, tol=0).fit(X).cluster_centers_

    work = {"nearest": (2 * n * d * k, torch.float32), "tally": (0, dtype)}
    return Fit(X, ours, {"batched": _settings(peers.lloyd, X, k)}, work, target)


def bernoulli(shape: tuple[int, int, int], dtype: torch.dtype, target: float | None = None) -> Fit:
    n, d, k = shape
    X = data.answers(n, d, k, dtype)
    start = {"weights_init": np.full(k, 1 / k), "means_init": 0.45 + 0.1 * X[:k].cpu().numpy()}

    def ours(n_iter: int) -> np.ndarray:
        return BernoulliMixture(k, max_iter=n_iter, tol=0, alpha=peers.ALPHA, **start).fit(X).means_

    # A number in fixed point is 8 bytes.
    work = dict.fromkeys(("log_joints", "count_slots"), (16 * n * d * k, torch.int8))
    return Fit(X, ours, {"batched": _settings(peers.bernoulli, X, k)}, work, target)


def workloads() -> Iterator[tuple[str, str, Callable[[], Fit]]]:
    """The suite, the name, and a function that makes the case."""
    rows = [
        ("targets", "full", gaussian, (10_000_000, 2, 8), {"target": 10}),
        ("targets", "full", gaussian, (2_000_000, 16, 16), {"target": 10}),
        ("targets", "full", gaussian, (300_000, 64, 32), {"target": 3}),
        ("targets", "full", gaussian, (100_000, 256, 8), {"target": 2}),
        ("targets", "k-means", kmeans, (5_000_000, 32, 64), {"target": 3}),
        ("targets", "k-means", kmeans, (1_000_000, 128, 1024), {"target": 3}),
        ("targets", "Bernoulli", bernoulli, (1_000_000, 784, 20), {"target": 3}),
        *(
            ("shapes", "full", gaussian, shape, {})
            for shape in [(5000, 7, 5), (3_000_000, 5, 11), (500_000, 39, 64), (200_000, 23, 300)]
        ),
        ("shapes", "full", gaussian, (50_000, 411, 3), {}),
        ("shapes", "full, apart", gaussian, (300_000, 64, 32), {"apart": True}),
        *(
            ("shapes", kind, gaussian, shape, {"kind": kind})
            for kind, shape in product(["diag", "tied"], [(2_000_000, 16, 16), (300_000, 64, 32)])
        ),
        ("shapes", "diag", gaussian, (1_000_000, 60, 512), {"kind": "diag"}),
        *(
            ("shapes", "k-means", kmeans, shape, {})
            for shape in [(20_000, 13, 7), (10_000_000, 3, 16), (200_000, 771, 100)]
        ),
        *(
            ("shapes", "Bernoulli", bernoulli, shape, {})
            for shape in [(20_000, 784, 20), (5_000_000, 50, 5), (200_000, 2001, 100)]
        ),
    ]
    for (suite, name, make, (n, d, k), options), dtype in product(rows, DTYPES):
        label = f"{name} {n}×{d} K={k} {str(dtype).removeprefix('torch.')}"
        yield suite, label, partial(make, (n, d, k), dtype, **options)
