"""The Bernoulli, categorical and mixed-type mixtures against StepMix."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy import sparse
from stepmix.stepmix import StepMix

from latentx import BernoulliMixture, CategoricalMixture, MixedTypeMixture

from . import scaling
from .data import answers, clusters, label, with_holes
from .harness import Case, Workload, against_reference
from .stepmix_peer import from_start

BINARY, CATEGORICAL = (20_000, 784, 20), (100_000, 30, 8)
CODES = {letter: float(code) for code, letter in enumerate("abcde")}
OTHER_SHAPES = [(216, 4, 2), (5003, 37, 3), (1_000_003, 9, 5), (20_011, 61, 100), (1001, 5003, 7)]


def start_of(d: int, k: int, levels: int) -> np.ndarray:
    """Probabilities (k, d, levels) near even ones, so that the first iterations share most rows."""
    return np.random.default_rng(1).dirichlet(np.full(levels, 3.0 * d), (k, d))


def twenty_iterations(start: np.ndarray, X: Any) -> Any:
    options = {"alpha": 0, "max_iter": 20, "tol": 0}
    if start.shape[2] == 2:
        return BernoulliMixture(len(start), means_init=start[:, :, 1], **options).fit(X)
    return CategoricalMixture(len(start), probabilities_init=start.swapaxes(0, 1), **options).fit(X)


def peer_iterations(start: np.ndarray, X: np.ndarray, suffix: str) -> StepMix:
    k, d, levels = start.shape
    if levels == 2:
        return from_start("binary" + suffix, {"pis": start[:, :, 1]}, 20, X)
    sizes = {"max_n_outcomes": levels, "total_outcomes": d * levels}
    return from_start("categorical" + suffix, {"pis": start.reshape(k, -1), **sizes}, 20, X)


def table_of(fit: Any) -> np.ndarray:
    if isinstance(fit, StepMix):
        return fit.get_parameters()["measurement"]["pis"]
    return fit.means_ if isinstance(fit, BernoulliMixture) else np.hstack(fit.probabilities_)


def same_fit(ours: Any, theirs: Any) -> None:
    assert ours.n_iter_ == theirs.n_iter_
    assert_allclose(ours.weights_, theirs.weights_, atol=1e-6)
    assert_allclose(table_of(ours), table_of(theirs), atol=1e-6)


def in_form(X: np.ndarray, form: str) -> Any:
    if form == "sparse":
        return sparse.csr_array(X)
    if form in ("text", "category"):
        frame = pd.DataFrame(np.array(list(CODES), object)[X.astype(int)]).add_prefix("x")
        return frame.astype("category" if form == "category" else str)
    return pd.DataFrame(np.asfortranarray(X)).add_prefix("x") if form == "frame" else X.astype(form)


def equal_work(
    shape: tuple[int, int, int],
    levels: int,
    holes: float = 0,
    apart: bool = False,
    form: str = "float64",
    target: float | None = None,
) -> Case:
    X, start = with_holes(answers(*shape, levels, apart), holes), start_of(*shape[1:], levels)
    ours = partial(twenty_iterations, start, held := in_form(X, form))
    shared = np.mean(ours().predict_proba(held).max(axis=1) < 0.99)
    peer = partial(peer_iterations, start, X, "_nan" if holes else "")
    return Case(ours, {"StepMix": peer}, same_fit, target, note=f"{shared:.0%} of rows shared")


def default_fit(shape: tuple[int, int, int], levels: int) -> Case:
    """Our many starts against its one."""
    X, k = answers(*shape, levels), shape[2]
    ours = (BernoulliMixture if levels == 2 else CategoricalMixture)(k, random_state=0)
    kind = "binary" if levels == 2 else "categorical"

    def as_good(a: Any, b: Any) -> None:
        assert a.score(X) > b.score(X) - 1e-4

    def peer() -> StepMix:
        return StepMix(k, measurement=kind, random_state=0, progress_bar=0).fit(X)

    return Case(partial(ours.fit, X), {"StepMix": peer}, as_good, with_reference=False)


def call(method: str, shape: tuple[int, int, int], levels: int, n_rows: int, form: str) -> Case:
    X, start = answers(*shape, levels), start_of(*shape[1:], levels)
    held = in_form(X, form)
    ours, theirs = twenty_iterations(start, held[:5000]), peer_iterations(start, X[:5000], "")
    given = n_rows if method == "sample" else held[:n_rows]

    def agree(a: Any, b: Any) -> None:
        if method == "sample":
            assert abs(a[0].mean() - b[0].mean()) < 5 / np.sqrt(n_rows)
        else:
            assert_allclose(a, b, atol=1e-5)

    def peer() -> Any:
        # StepMix takes only dense codes, so its user converts the rest.
        if form in ("text", "category") and method != "sample":
            return getattr(theirs, method)(
                np.column_stack([given[name].map(CODES) for name in given])
            )
        return getattr(theirs, method)(
            given.toarray() if form == "sparse" else np.asarray(given)[()]
        )

    return Case(partial(getattr(ours, method), given), {"StepMix": peer}, agree)


def mixed(n: int, holes: float) -> Case:
    X = with_holes(np.c_[clusters(n, 10, 8), answers(n, 20, 8, 5)], holes)
    types = ["continuous"] * 10 + ["categorical"] * 20
    mixture = partial(
        MixedTypeMixture, 8, column_types=types, n_init=1, max_iter=20, tol=0, random_state=0
    )
    return against_reference(lambda: mixture().fit(X).history_, target=10)


def workloads() -> Iterator[Workload]:
    for apart, holes in product([False, True], [0, 0.1]):
        kind = f"{'apart' if apart else 'overlapping'}{', NaN' * (holes > 0)}"
        yield (
            "targets",
            f"bernoulli {label(*BINARY)} {kind}",
            partial(equal_work, BINARY, 2, holes, apart, target=20),
        )
        yield (
            "targets",
            f"categorical {label(*CATEGORICAL)} {kind}",
            partial(equal_work, CATEGORICAL, 5, holes, apart, target=30),
        )
    for holes in [0, 0.1]:
        yield (
            "targets",
            f"mixed 100000×(10+20) K=8{', NaN' * (holes > 0)}",
            partial(mixed, 100_000, holes),
        )

    families = [
        ("bernoulli", 2, BINARY, ["float64", "bool", "frame", "sparse"]),
        ("categorical", 5, CATEGORICAL, ["float64", "int64", "category", "text"]),
    ]
    for name, levels, main, forms in families:
        for shape in OTHER_SHAPES:
            yield "shapes", f"{name} {label(*shape)}", partial(equal_work, shape, levels)
        for form in forms[1:]:
            yield (
                "calls",
                f"{name} {label(*main)} {form}",
                partial(equal_work, main, levels, form=form),
            )
        for shape in [(216, 4, 2), (2000, 12, 3), (50_000, 20, 5)]:
            yield (
                "calls",
                f"{name} default fit {label(*shape)}",
                partial(default_fit, shape, levels),
            )
        for method, n_rows, form in product(
            ["predict", "predict_proba", "score", "sample"], [1, main[0]], forms
        ):
            if form == "float64" or method == "predict_proba":
                yield (
                    "calls",
                    f"{name} {method} {label(n_rows, *main[1:])} {form}",
                    partial(call, method, main, levels, n_rows, form),
                )
        fit, (n, d, k) = partial(twenty_iterations, start_of(*main[1:], levels)), main
        for check, rows in [(scaling.threads, n), (scaling.growth, 10 * n)]:
            yield (
                "scaling",
                f"{name} {check.__name__} {label(rows, d, k)}",
                lambda c=check, f=fit, s=(rows, d, k, levels): c(f, answers(*s)),
            )
