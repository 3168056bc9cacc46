"""SCIPY_ARRAY_API=1 python -m bench.cuda [--suite NAME] [--match PATTERN] [--alone]"""

import argparse
import re
import warnings
from functools import partial

import torch
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from . import calls, fits
from .timing import Ceilings, kernel_seconds, measure_ceilings, megabytes, seconds

#: An iteration's time is that between fits of these lengths.
SHORT, LONG = 2, 20


def measure(fit: fits.Fit, ceilings: Ceilings, alone: bool) -> str:
    means, whole = seconds(partial(fit.ours, LONG))
    each = (whole - seconds(partial(fit.ours, SHORT))[1]) / (LONG - SHORT)
    allowed = 100 + fit.X.nbytes / 1e7
    lines = [
        f"  latentx: {1e3 * each:.3f} ms an iteration, {1e3 * whole:.1f} ms a fit; "
        f"{megabytes(partial(fit.ours, SHORT)):.0f} MB of {allowed:.0f}; target {fit.target}"
    ]
    for name, settings in () if alone else fit.peers.items():
        short, peer = min(
            ((seconds(partial(s, SHORT), 1)[1], s) for s in settings), key=lambda t: t[0]
        )
        theirs, long = seconds(partial(peer, LONG), 1 if short > 0.03 else 3)
        # Rounding sends a few rows of k-means to other clusters, and the difference grows.
        tolerance = 1e-5 if fit.X.dtype == torch.float64 else 3e-2
        assert_allclose(means, theirs.cpu(), atol=tolerance, err_msg=name)
        step = (long - short) / (LONG - SHORT)
        ratios = f"{step / each:.1f}× and {long / whole:.1f}×"
        lines.append(f"  {name}: {1e3 * step:.2f} ms and {1e3 * long:.1f} ms: {ratios}")

    times = kernel_seconds(partial(fit.ours, LONG))
    times.subtract(kernel_seconds(partial(fit.ours, SHORT)))
    parts = []
    for name, total in times.most_common(6):
        if (step := total / (LONG - SHORT)) > 0.02 * each:
            parts.append(f"{name[:20]} {1e3 * step:.3f} ms")
            if name in fit.work:
                operations, dtype = fit.work[name]
                rate = operations / step / ceilings.flops[dtype]
                parts[-1] += (
                    f" ({rate:.0%} of products, {fit.X.nbytes / step / ceilings.bandwidth:.0%} of "
                    "copies)"
                )
    return "\n".join([*lines, "  " + "; ".join(parts)])


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.cuda", description=__doc__)
    parser.add_argument("--suite", choices=("targets", "shapes", "calls"), action="append")
    parser.add_argument("--match", default="", help="only workloads whose name matches this")
    parser.add_argument("--alone", action="store_true", help="time no peer")
    options = parser.parse_args()
    suites = options.suite or ["targets"]

    warnings.simplefilter("ignore", ConvergenceWarning)
    torch.set_default_device("cuda")
    print(ceilings := measure_ceilings())
    for suite, name, make in fits.workloads():
        if suite in suites and re.search(options.match, name):
            print(name, measure(make(), ceilings, options.alone), sep="\n", flush=True)
            torch.cuda.empty_cache()
    for line in calls.lines(options.match) if "calls" in suites else ():
        print(line, flush=True)


if __name__ == "__main__":
    main()
