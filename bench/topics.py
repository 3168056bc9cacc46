"""Topics beside scikit-learn, for equal work, and beside tomotopy, for equal quality."""

import os
import warnings
from collections.abc import Iterator
from copy import copy
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import decomposition

from latentx import LatentDirichletAllocation

from . import scaling
from .harness import Case, Workload

PRIORS = {"doc_topic_prior": 0.1, "topic_word_prior": 0.01, "random_state": 0}


@cache
def news() -> Any:
    return sparse.load_npz(Path(os.environ["LATENTX_DATA"]) / "ap_counts.npz").tocsr()


def generated(n: int, n_words: int, length: int, k: int = 50) -> Any:
    """Documents from k topics over a long-tailed vocabulary."""
    rng = np.random.default_rng(0)
    source = LatentDirichletAllocation(k, doc_topic_prior=0.1, max_iter=0).fit(
        np.ones((1, n_words))
    )
    source.components_ = rng.gamma(0.1, size=(k, n_words)) / np.arange(20, n_words + 20)
    return source.sample(n, length, random_state=0)[0]


def same_topics(ours: Any, theirs: Any) -> None:
    """scikit-learn drops the tokens whose weight is below the type's epsilon, so allow for some."""
    assert np.abs(ours.components_ - theirs.components_).sum() < 1e-3 * ours.components_.sum()


def equal_work(make: Any, k: int, target: float | None = None, **options: Any) -> Case:
    X, kinds = make(), (LatentDirichletAllocation, decomposition.LatentDirichletAllocation)
    ours, theirs = (partial(kind(k, random_state=0, **options).fit, X) for kind in kinds)
    return Case(lambda: copy(ours()), {"scikit-learn": theirs}, same_topics, target)


def tomotopy_topics(X: Any, k: int, n_sweeps: int) -> np.ndarray:
    import tomotopy

    model = tomotopy.LDAModel(k=k, alpha=0.1, eta=0.01, seed=0)
    model.optim_interval = 0
    for row in X:
        model.add_doc(row.indices.repeat(row.data.astype(int)).astype(str).tolist())
    with warnings.catch_warnings(action="ignore"):
        model.train(n_sweeps, workers=0)
    table = np.full((k, X.shape[1]), 0.01)
    rows = [model.get_topic_word_dist(topic, normalize=False) for topic in range(k)]
    table[:, np.array(list(model.used_vocabs), int)] = rows
    return table


def equal_quality(
    make: Any, k: int, n_sweeps: int, target: float | None = None, **options: Any
) -> Case:
    """Both sides' topics are scored by `completion_perplexity` on the last 246 documents."""
    X = make()
    model = LatentDirichletAllocation(k, **PRIORS, **options)

    def agree(*tables: np.ndarray) -> None:
        scores = []
        for table in tables:
            model.components_ = table
            scores.append(model.completion_perplexity(X[-246:]))
        case.note = "perplexity {:.0f} against {:.0f}".format(*scores)
        assert scores[0] <= scores[1], case.note

    peers = {"tomotopy": partial(tomotopy_topics, X[:-246], k, n_sweeps)}
    case = Case(lambda: model.fit(X[:-246]).components_, peers, agree, target, with_reference=False)
    return case


def call(method: str, n: int, form: str = "float64") -> Case:
    X = generated(3000, 5000, 150)
    rows = X[:n].toarray() if form == "dense" else X[:n].astype(form)
    kinds = LatentDirichletAllocation, decomposition.LatentDirichletAllocation
    ours, theirs = (getattr(kind(20, max_iter=2, random_state=0).fit(X), method) for kind in kinds)
    # The others differ by design, or change the model.
    agree = (
        partial(assert_allclose, rtol=1e-4, atol=5e-3)
        if method in ("transform", "score")
        else lambda *_: None
    )
    return Case(partial(ours, rows), {"scikit-learn": partial(theirs, rows)}, agree)


def own_call(method: str, learner: str, n: int) -> Case:
    X = generated(3000, 5000, 150)
    model = LatentDirichletAllocation(50, learning_method=learner, burn_in=10, **PRIORS).fit(X)
    run = partial(getattr(model, method), n if method in ("sample", "top_words") else X[:n])
    return Case(run, {}, with_reference=False, describe=lambda _: "")


def alone(make: Any, method: str, k: int) -> Case:
    X = make()
    model = LatentDirichletAllocation(k, learning_method=method, **PRIORS)
    return Case(
        partial(model.fit, X[:-246]),
        {},
        with_reference=False,
        describe=lambda fit: f"perplexity {fit.completion_perplexity(X[-246:]):.0f}",
    )


def fit(method: str, X: Any) -> Any:
    return LatentDirichletAllocation(50, learning_method=method, burn_in=0, **PRIORS).fit(X)


def workloads() -> Iterator[Workload]:
    if os.environ.get("LATENTX_DATA"):
        yield "targets", "topics AP, K=50, batch", partial(equal_work, news, 50, 15)
        yield (
            "targets",
            "topics AP, K=50, online",
            partial(equal_work, news, 50, learning_method="online"),
        )
        yield (
            "targets",
            "topics AP, K=50, cvb0",
            partial(equal_quality, news, 50, 1000, 15, learning_method="cvb0"),
        )
        yield (
            "targets",
            "topics AP, K=50, gibbs",
            partial(
                equal_quality, news, 50, 1000, learning_method="gibbs", burn_in=700, max_iter=300
            ),
        )
        yield "shapes", "topics AP, K=10, batch", partial(equal_work, news, 10)
        yield (
            "shapes",
            "topics AP, K=500, batch, priors 0.1",
            partial(equal_work, news, 500, doc_topic_prior=0.1, topic_word_prior=0.1, max_iter=3),
        )
        options = {"learning_method": "gibbs", "burn_in": 200, "max_iter": 100}
        yield "shapes", "topics AP, K=500, gibbs", partial(equal_quality, news, 500, 300, **options)
        yield "shapes", "topics AP, K=500, cvb0", partial(alone, news, "cvb0", 500)
    for sizes, k in [((20, 30, 10), 3), ((20_011, 5003, 9), 13), ((101, 20_011, 20_000), 21)]:
        yield "shapes", f"topics {sizes}, K={k}", partial(equal_work, partial(generated, *sizes), k)
    for method in ("batch", "online", "cvb0", "gibbs"):
        yield (
            "shapes",
            f"topics 1e7 tokens, K=50, {method}",
            partial(alone, partial(generated, 50_246, 30_000, 200), method, 50),
        )
        for kind in (scaling.threads, scaling.growth):
            make = partial(generated, 20_000, 5000, 100)
            yield (
                "scaling",
                f"topics {method} {kind.__name__}",
                lambda kind=kind, method=method, make=make: kind(partial(fit, method), make()),
            )
    for n in (1, 3000):
        for method in ("transform", "score", "perplexity", "partial_fit"):
            yield "calls", f"topics {method} {n}", partial(call, method, n)
        for form in ("int64", "float32", "dense"):
            yield "calls", f"topics transform {n} {form}", partial(call, "transform", n, form)
        for method in (
            "transform",
            "completion_perplexity",
            "coherence",
            "word_topics",
            "sample",
            "top_words",
        ):
            yield "calls", f"topics cvb0 {method} {n}", partial(own_call, method, "cvb0", n)
