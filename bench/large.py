"""Memory maps, Dask and streams. A file of 8 GB is written to the temporary folder."""

import atexit
import re
import tempfile
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose

from latentx import GaussianMixture, KMeans

from .harness import Case, Workload


def rows(n: int, d: int, k: int, seed: int = 0) -> np.ndarray:
    """Shuffled, from clusters that are the same for every seed."""
    centers, rng = (
        np.random.default_rng(0).normal(size=(k, d)) * 4 / d**0.5,
        np.random.default_rng(seed + 1),
    )
    X = rng.standard_normal((n, d))
    for part in np.array_split(X, n // 10**6 + 1):
        part += centers[rng.integers(k, size=len(part))]
    return X


def anonymous_megabytes() -> float:
    return int(re.findall(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def mapped() -> Case:
    X = np.memmap(tempfile.TemporaryFile(), np.float64, "w+", shape=(64 * 10**6, 16))  # noqa: SIM115
    for seed, part in enumerate(np.split(X, 64)):
        part[:] = rows(*part.shape, 16, seed)

    def fit() -> float:
        peaks, done = [anonymous_megabytes()], threading.Event()

        def watch() -> None:
            while not done.wait(0.002):
                peaks.append(anonymous_megabytes())

        threading.Thread(target=watch, daemon=True).start()
        GaussianMixture(16, max_iter=3, tol=0, random_state=0).fit(X)
        done.set()
        return max(peaks)

    def describe(peak: float) -> str:
        assert peak < 500
        return f"the process peaked at {peak:.0f} MB of anonymous memory"

    return Case(fit, {}, with_reference=False, describe=describe)


@cache
def cluster() -> Any:
    from distributed import Client

    client = Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, memory_limit=0
    )
    atexit.register(client.close)
    return client


def on_workers(n: int, d: int, k: int) -> tuple[Any, np.ndarray]:
    """Twenty blocks that are made on the workers, and the same rows here."""
    import dask
    import dask.array as da

    cluster()
    shape = n // 20, d
    parts = [
        da.from_delayed(dask.delayed(rows)(*shape, k, seed), shape, float) for seed in range(20)
    ]
    return da.concatenate(parts).persist(), np.concatenate(
        [rows(*shape, k, seed) for seed in range(20)]
    )


def mixture() -> Case:
    spread, X = on_workers(2 * 10**7, 16, 16)
    start = {
        "weights_init": np.full(16, 1 / 16),
        "means_init": X[:16],
        "precisions_init": [np.eye(16)] * 16,
    }
    model = GaussianMixture(16, max_iter=5, tol=0, **start)
    peers = {"ours in memory": lambda: model.fit(X).means_}
    return Case(
        lambda: model.fit(spread).means_,
        peers,
        lambda a, b: assert_allclose(a, b, atol=1e-9),
        round(1 / 1.3, 3),
        with_reference=False,
    )


def kmeans() -> Case:
    from dask_ml import cluster as theirs

    spread, X = on_workers(4 * 10**6, 32, 64)
    options = {"n_clusters": 64, "init": X[:64].copy(), "max_iter": 10, "tol": 0}
    return Case(
        lambda: KMeans(**options).fit(spread).cluster_centers_,
        {"dask-ml": lambda: theirs.KMeans(**options).fit(spread).cluster_centers_},
        lambda a, b: assert_allclose(a, b, atol=1e-6),
        5,
        with_reference=False,
    )


def stream() -> Case:
    X = rows(10**7, 16, 8)

    def one_pass() -> GaussianMixture:
        model = GaussianMixture(8, random_state=0)
        for batch in np.split(X, 1000):
            model.partial_fit(batch)
        return model

    def agree(streamed: GaussianMixture, whole: GaussianMixture) -> None:
        gap = whole.score(X) - streamed.score(X)
        case.note = f"log-likelihood {gap:.5f} a row below it"
        assert gap < 0.01

    batch = GaussianMixture(8, tol=1e-5, random_state=0)
    case = Case(one_pass, {"ours in one batch": lambda: batch.fit(X)}, agree, with_reference=False)
    return case


def workloads() -> Iterator[Workload]:
    yield "targets", "memory map of 8 GB, 64e6×16, K=16, 3 iterations", mapped
    yield "targets", "partial_fit, 1000 batches of 10000×16, K=8", stream
    yield "targets", "dask mixture 2e7×16, K=16, 5 iterations", mixture
    yield "targets", "dask k-means 4e6×32, K=64, 10 iterations", kmeans
