"""This machine's limits: its matrix-product rate and its memory bandwidth."""

import timeit
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import joblib
import numpy as np
import threadpoolctl


@dataclass
class Machine:
    flops: dict[str, float]
    bandwidth: float
    blas: str

    def __str__(self) -> str:
        rates = ", ".join(f"{rate / 1e9:.0f} in {name}" for name, rate in self.flops.items())
        return (
            f"matrix product   GFLOP/s: {rates} ({self.blas})\n"
            f"memory reads     GB/s: {self.bandwidth / 1e9:.1f}"
        )


def measure_machine() -> Machine:
    flops = {}
    for dtype in ("float64", "float32"):
        A = np.ones((2400, 2400), dtype)
        B = A.copy()
        flops[dtype] = 2 * len(A) ** 3 / min(timeit.repeat(lambda A=A, B=B: A @ B, number=1))

    # Far more than the caches hold, read once by every core.
    parts = np.array_split(np.ones(2**27), joblib.cpu_count())
    with ThreadPoolExecutor(len(parts)) as pool:
        seconds = min(timeit.repeat(lambda: list(pool.map(np.max, parts)), number=1))
    blas = next(info for info in threadpoolctl.threadpool_info() if info["user_api"] == "blas")
    return Machine(flops, 2**30 / seconds, f"{blas['internal_api']} {blas.get('architecture', '')}")
