"""Rasch against girth, and against R's mirt if Rscript has it."""

import subprocess
import tempfile
from collections.abc import Iterator
from functools import partial
from typing import Any

import girth
import numpy as np
import pandas as pd

from latentx import Rasch

from . import scaling
from .data import with_holes
from .harness import Case, Workload, against_reference

MAIN = (50_000, 60)


def exam(n: int, n_items: int, n_levels: int = 2, spread: float = 0) -> np.ndarray:
    """Partial-credit answers, with discriminations whose logs have that deviation."""
    rng, levels = np.random.default_rng(0), np.arange(n_levels)
    gaps = np.subtract.outer(rng.normal(size=n), rng.normal(size=n_items))
    logits = (gaps * rng.lognormal(0, spread, n_items))[..., None] * levels
    return 1.0 * (logits + rng.gumbel(size=logits.shape)).argmax(axis=2)


def calibration(kind: str, shape: tuple[int, int], target: float | None = None) -> Case:
    """girth's marginal fit takes the abilities' deviation as known, and neither scores persons."""
    X = exam(*shape, spread=0.3 * (kind == "two-parameter"))
    model = Rasch(
        "conditional" if kind == "conditional" else "marginal",
        discrimination=kind == "two-parameter",
    )
    peers = {
        "marginal": girth.rasch_mml,
        "conditional": girth.rasch_conditional,
        "two-parameter": girth.twopl_mml,
    }

    def as_good(ours: Rasch, theirs: Any) -> None:
        if isinstance(theirs, Rasch):
            np.testing.assert_allclose(ours.difficulties_, theirs.difficulties_, atol=1e-4)
        elif kind == "conditional":
            np.testing.assert_allclose(ours.difficulties_, theirs["Difficulty"], atol=2e-3)
        else:
            slopes = np.broadcast_to(theirs["Discrimination"], shape[1])
            assert (
                ours.score(X) >= Rasch.from_parameters(theirs["Difficulty"], slopes).score(X) - 1e-6
            )

    return Case(
        partial(model.fit, X), {"girth": partial(peers[kind], X.T.astype(int))}, as_good, target
    )


def beside_mirt(kind: str) -> Case:
    """R times itself, so that neither its start nor its reading of the file counts."""
    X = exam(*MAIN, spread=0.3 * (kind == "2PL"))
    with tempfile.NamedTemporaryFile("w") as file:
        np.savetxt(file.name, X, "%d")
        script = (
            f"X <- read.table('{file.name}'); suppressMessages(library(mirt)); "
            f"t <- replicate(3, system.time(m <<- mirt(X, 1, '{kind}', verbose = FALSE))[[3]]); "
            "cat(median(t), format(extract.mirt(m, 'logLik'), digits = 12))"
        )
        output = subprocess.run(["Rscript", "-e", script], capture_output=True, check=True).stdout
    seconds, log_likelihood = map(float, output.split())

    def describe(ours: Rasch) -> str:
        assert ours.log_likelihood_ >= log_likelihood - 1e-6 * abs(log_likelihood)
        logs = f"{ours.log_likelihood_:.2f} and {log_likelihood:.2f}"
        return f"mirt {seconds:.3g} s; log-likelihoods {logs}"

    fit = partial(Rasch(discrimination=kind == "2PL").fit, X)
    deadline = float(f"{seconds / (10 if kind == '2PL' else 20):.3g}")
    return Case(fit, {}, with_reference=False, deadline=deadline, describe=describe)


def other(model: Rasch, shape: tuple[int, int, int], holes: float = 0) -> Case:
    X = with_holes(exam(*shape), holes)
    return against_reference(lambda: model.fit(X).difficulties_.round(4), 10)


def call(name: str, form: str, discrimination: bool) -> Case:
    X: Any = exam(*MAIN)
    if form == "frame":
        X = pd.DataFrame(X).add_prefix("q")
    elif form == "long":
        X = pd.DataFrame(X).rename_axis("person").reset_index()
        X = X.melt("person", var_name="item", value_name="answer").sample(frac=0.2, random_state=0)
    fit = Rasch(discrimination=discrimination).fit(X)
    calls = {
        "fit": lambda: fit.fit(X).difficulties_.round(4),
        "summary": lambda: fit.fit(X).summary()["infit"].round(4),
        "one row": lambda: fit.transform(X[:1]),
    }
    return against_reference(calls.get(name) or partial(getattr(fit, name), X))


def workloads() -> Iterator[Workload]:
    for kind, target in [("marginal", 20), ("conditional", 200), ("two-parameter", 10)]:
        yield "targets", f"Rasch, {kind}, 50000×60", partial(calibration, kind, MAIN, target)
        for shape in [(300, 8), (5003, 21)]:
            yield (
                "shapes",
                f"Rasch, {kind}, {shape[0]}×{shape[1]}",
                partial(calibration, kind, shape),
            )
    for kind in ("Rasch", "2PL"):
        yield "shapes", f"beside mirt, {kind}, 50000×60", partial(beside_mirt, kind)
    for name, model, shape, holes in [
        ("joint, 30% holes", Rasch("joint"), (20_000, 40, 2), 0.3),
        ("Bayesian, 90% holes", Rasch("bayesian"), (20_000, 400, 2), 0.9),
        ("conditional, 2% holes", Rasch("conditional"), (5000, 30, 4), 0.02),
        ("partial credit, 30% holes", Rasch(), (20_000, 40, 5), 0.3),
        ("unordered", Rasch(answers="unordered"), (20_000, 40, 4), 0),
    ]:
        yield (
            "targets",
            f"Rasch, {name}, {shape[0]}×{shape[1]}",
            partial(other, model, shape, holes),
        )
    for discrimination in (False, True):
        for name, form in [
            *((name, "array") for name in ("transform", "score_samples", "summary", "one row")),
            *((name, form) for name in ("fit", "transform") for form in ("frame", "long")),
        ]:
            title = f"Rasch {name}, {form}{', two-parameter' * discrimination}"
            yield "calls", title, partial(call, name, form, discrimination)
    slopes = lambda X: Rasch(discrimination=True).fit(X)  # noqa: E731
    yield "scaling", "two-parameter, threads", lambda: scaling.threads(slopes, exam(200_000, 60))
