"""Times, memory and ceilings on the card."""

import statistics
import time
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import cupy
import torch


def seconds(call: Callable[[], Any], repeats: int = 3) -> tuple[Any, float]:
    """The result of a warm-up, and the median time after it."""
    result, times = call(), []
    while len(times) < repeats or (sum(times) < 0.03 and len(times) < 25):
        torch.cuda.synchronize()
        started = time.perf_counter()
        call()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - started)
    return result, statistics.median(times)


def megabytes(call: Callable[[], Any]) -> float:
    """All that CuPy takes from the card for a call, with the gaps in its pool."""
    pool = cupy.get_default_memory_pool()
    pool.free_all_blocks()
    before = pool.total_bytes()
    call()
    return (pool.total_bytes() - before) / 1e6


def kernel_seconds(call: Callable[[], Any]) -> Counter[str]:
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        call()
    return Counter({e.key: e.self_device_time_total / 1e6 for e in profile.key_averages()})


class Ceilings(NamedTuple):
    bandwidth: float
    #: Of cuBLAS's matrix product, at the accuracy of each type.
    flops: dict[torch.dtype, float]

    def __str__(self) -> str:
        rates = ", ".join(f"{rate / 1e12:.0f} T/s in {dtype}" for dtype, rate in self.flops.items())
        return (
            f"{torch.cuda.get_device_name()}: copies at {self.bandwidth / 1e12:.2f} TB/s; {rates}"
        )


def measure_ceilings() -> Ceilings:
    cells, flops = torch.randn(2, 2**28), {}
    for dtype in (torch.float32, torch.float64, torch.int8):
        square = (10 * torch.randn(4096, 4096)).to(dtype)
        product = torch._int_mm if dtype == torch.int8 else torch.mm
        flops[dtype] = 2 * 4096**3 / seconds(lambda p=product, a=square: p(a, a.T))[1]
    return Ceilings(cells.nbytes / seconds(lambda: cells[0].copy_(cells[1]))[1], flops)
