"""Times one case on every side, after checking that they did the same work."""

import ctypes
import re
import statistics
import time
import timeit
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from numpy.testing import assert_allclose

import latentx

from .machine import Machine

Call = Callable[[], Any]


@dataclass
class Case:
    ours: Call
    #: The ratio is that of the fastest peer.
    peers: dict[str, Call]
    #: Raises unless (our result, another side's result) show the same work.
    agree: Callable[[Any, Any], None] = lambda ours, theirs: None
    target: float | None = None
    #: The dense algorithm's arithmetic and reads. Skipped work can take the share past 100%.
    flops: float = 0
    bytes_read: float = 0
    dtype: str = "float64"
    with_reference: bool = True
    #: What to run a peer under, by its name.
    contexts: dict[str, Callable[[], AbstractContextManager[Any]]] = field(default_factory=dict)
    note: str = ""
    #: With no peer: the seconds to stay under, and what to say of our result. It raises if wrong.
    deadline: float | None = None
    describe: Callable[[Any], str] | None = None


def against_reference(call: Call, target: float | None = None) -> Case:
    """For what no peer does. `call` returns numbers."""
    return Case(
        call,
        {"the reference": call},
        partial(assert_allclose, rtol=1e-6, atol=1e-6),
        target,
        with_reference=False,
        contexts={"the reference": partial(latentx.backend, "reference")},
    )


#: suite, name, and a function that makes the case, so that only one case's data exists at a time
Workload = tuple[str, str, Callable[[], Case]]

HEADER = (
    f"{'workload':<58}{'ours':>9}{'reference':>10}{'peer':>9}{'ratio':>8}{'target':>8}"
    f"{'MB: ours':>9}{'peer':>6}{'%GEMM':>6}{'%RAM':>5}  peers and notes"
)


@dataclass
class Timing:
    result: Any
    seconds: float
    megabytes: float


def _resident(field_name: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field_name}:\s*(\d+)", status)[0]) / 1024


def _timed(call: Call) -> tuple[float, Any]:
    started, result = time.perf_counter(), call()
    return time.perf_counter() - started, result


def with_added_memory(call: Call) -> tuple[Any, float]:
    """The result, and how far the call raised the resident memory, in megabytes."""
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident("VmRSS")
    return call(), _resident("VmHWM") - before


def time_call(call: Call, repeats: int) -> Timing:
    """The median time after a warm-up, and the memory that the warm-up added."""
    # The last side's threads may still be spinning.
    time.sleep(0.25)
    (elapsed, result), megabytes = with_added_memory(partial(_timed, call))
    number = max(1, int(0.05 / elapsed))
    times = timeit.repeat(call, number=number, repeat=repeats if elapsed > 0.2 else 2 * repeats + 1)
    return Timing(result, statistics.median(times) / number, megabytes)


def _duration(seconds: float) -> str:
    unit, scale = ("s", 1) if seconds >= 1 else ("ms", 1e3) if seconds >= 1e-3 else ("µs", 1e6)
    return f"{seconds * scale:.3g} {unit}"


def measure(name: str, case: Case, machine: Machine, repeats: int, with_reference: bool) -> str:
    ours = time_call(case.ours, repeats)
    peers = {}
    for peer, call in case.peers.items():
        with case.contexts.get(peer, nullcontext)():
            peers[peer] = time_call(call, repeats)
        case.agree(ours.result, peers[peer].result)
    reference = "-"
    if with_reference and case.with_reference:
        with latentx.backend("reference"):
            timing = time_call(case.ours, 1)
        case.agree(ours.result, timing.result)
        reference = _duration(timing.seconds)

    if case.describe:
        late = "!" * (ours.seconds > (case.deadline or ours.seconds))
        target = f"{late}{case.deadline:g} s" if case.deadline else ""
        times = f"{_duration(ours.seconds):>9}{reference:>10}{target:>25}"
        return f"{name:<58}{times}{ours.megabytes:>9.0f}{'':>19}{case.describe(ours.result)}"
    fastest = min(peers.values(), key=lambda timing: timing.seconds)
    ratio = fastest.seconds / ours.seconds
    target = "" if case.target is None else f"{'!' * (ratio < case.target)}{case.target:g}×"
    shares = (case.flops / machine.flops[case.dtype], case.bytes_read / machine.bandwidth)
    gemm, ram = (f"{100 * least / ours.seconds:.0f}" if least else "" for least in shares)
    listed = [f"{peer} {_duration(timing.seconds)}" for peer, timing in peers.items()]
    notes = "; ".join(filter(None, [", ".join(listed if len(peers) > 1 else peers), case.note]))
    return (
        f"{name:<58}{_duration(ours.seconds):>9}{reference:>10}{_duration(fastest.seconds):>9}"
        f"{ratio:>7.3g}×{target:>8}{ours.megabytes:>9.0f}{fastest.megabytes:>6.0f}"
        f"{gemm:>6}{ram:>5}  {notes}"
    )
