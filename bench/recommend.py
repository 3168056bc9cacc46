"""The recommenders against cmfrec, implicit and Surprise."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import surprise
from cmfrec import CMF
from implicit.cpu.als import AlternatingLeastSquares
from numpy.testing import assert_allclose
from scipy import sparse
from threadpoolctl import threadpool_limits

from latentx import CollaborativeFilter, ContentBasedRecommender

from . import scaling
from .harness import Case, Workload, against_reference

#: ratings, users, items
Shape = tuple[int, int, int]
MAIN = (1_000_000, 6000, 3700)
OTHER_SHAPES = [
    ((2003, 101, 67), 5),
    ((1_000_003, 200_003, 50_021), 20),
    ((300_007, 3001, 1009), 200),
]
#: As its manual asks.
ONE_BLAS_THREAD = {"implicit": partial(threadpool_limits, 1, "blas")}


def data(shape: Shape, dtype: str = "float64") -> tuple[np.ndarray, np.ndarray]:
    """Distinct, long-tailed pairs, and stars from biases, 10 fading factors and noise."""
    (n, *sizes), rng = shape, np.random.default_rng(0)
    chances = [rng.lognormal(0, spread, size) for size, spread in zip(sizes, (1, 1.4), strict=True)]
    users, items = (rng.choice(len(p), 2 * n, p=p / p.sum()) for p in chances)
    cells = rng.permutation(np.unique(users * sizes[1] + items))[:n]
    pairs, y = np.c_[divmod(cells, sizes[1])], rng.normal(3.5, 0.7, len(cells))
    for factor in range(10):
        y += (
            rng.normal(0, 0.45 * 0.8**factor, sizes[0])[pairs[:, 0]]
            * rng.normal(size=sizes[1])[pairs[:, 1]]
        )
    for side, size in enumerate(sizes):
        y += rng.normal(0, 0.4, size)[pairs[:, side]]
    return pairs, np.clip(np.round(y), 1, 5).astype(dtype)


def rmse(predicted: np.ndarray, y: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(np.clip(predicted, y.min(), y.max()) - y))))


def explicit(shape: Shape, k: int, target: float | None = None, dtype: str = "float64") -> Case:
    """The peer works in float32, which is its default."""
    pairs, y = data((shape[0] + shape[0] // 20, *shape[1:]), dtype)
    (pairs, held), (y, truth) = (np.split(part, [len(y) * 20 // 21]) for part in (pairs, y))
    R = sparse.coo_matrix((y, pairs.T), shape[1:])

    def agree(ours: Any, theirs: Any) -> None:
        found = theirs.predict(*held.T) if isinstance(theirs, CMF) else theirs.predict(held)
        assert rmse(ours.predict(held), truth) < rmse(found, truth) + 0.002

    return Case(
        lambda: CollaborativeFilter(k, alpha=20, max_iter=15, tol=0, random_state=0).fit(R),
        {
            "cmfrec": lambda: CMF(
                k, lambda_=20, niter=15, verbose=False, precompute_for_predictions=False
            ).fit(R)
        },
        agree,
        target,
    )


def counts(shape: Shape, dtype: str) -> Any:
    pairs, y = data(shape, dtype)
    return sparse.csr_matrix((y, pairs.T), shape[1:])


def implicit_models(R: Any, k: int) -> tuple[Any, Any]:
    """The peer takes the confidences, 1 + count, and works in float32."""
    confidences = R.astype(np.float32)
    confidences.data += 1
    options = {"alpha": 20, "confidence": 1, "max_iter": 15, "tol": 0, "random_state": 0}

    def peer() -> Any:
        model = AlternatingLeastSquares(k, regularization=20, iterations=15, random_state=0)
        model.fit(confidences, show_progress=False)
        return model

    return lambda: CollaborativeFilter(k, feedback="implicit", **options).fit(R), peer


def implicit_fit(shape: Shape, k: int, target: float | None = None, dtype: str = "float32") -> Case:
    R = counts(shape, dtype)
    cells = R.tocoo()

    def cost(model: Any) -> float:
        names = ["user_factors", "item_factors"]
        U, V = (np.float64(getattr(model, n if hasattr(model, n) else f"{n}_")) for n in names)
        # Those with no counts take no part in the fit, and ours get a typical vector after it.
        U, V = U * (R.getnnz(axis=1) > 0)[:, None], V * (R.getnnz(axis=0) > 0)[:, None]
        p = np.einsum("ia,ia->i", U[cells.row], V[cells.col])
        listed = ((1 + cells.data) * np.square(1 - p) - np.square(p)).sum()
        return listed + np.vdot(U.T @ U, V.T @ V) + 20 * (np.vdot(U, U) + np.vdot(V, V))

    def agree(ours: Any, theirs: Any) -> None:
        assert cost(ours) < 1.002 * cost(theirs), (cost(ours), cost(theirs))

    ours, peer = implicit_models(R, k)
    return Case(ours, {"implicit": peer}, agree, target, contexts=ONE_BLAS_THREAD)


def serve(
    method: str, shape: Shape, k: int, n: int, asked: int | None, target: float | None = None
) -> Case:
    R = counts(shape, "float32")
    ours = CollaborativeFilter(k, feedback="implicit", alpha=2, max_iter=3, random_state=0).fit(R)
    with ONE_BLAS_THREAD["implicit"]():
        theirs = AlternatingLeastSquares(k)
    theirs.user_factors, theirs.item_factors = ours.user_factors_, ours.item_factors_
    rated = np.flatnonzero(R.getnnz(axis=int(method == "recommend")))
    ids = rated if asked is None else int(rated[asked])
    if method == "recommend":
        rows = R[ids]
        calls = lambda: ours.recommend(ids, n)[1], lambda: theirs.recommend(ids, rows, n)[1]
    else:
        calls = (
            lambda: ours.similar_items(ids, n, metric="cosine", min_ratings=0)[1],
            lambda: theirs.similar_items(ids, n + 1)[1][..., 1:],
        )

    def agree(a: np.ndarray, b: np.ndarray) -> None:
        assert_allclose(a[a == a], b[a == a], atol=1e-4)

    return Case(calls[0], {"implicit": calls[1]}, agree, target, contexts=ONE_BLAS_THREAD)


def one_user(k: int) -> Case:
    model = CollaborativeFilter(k, alpha=20, max_iter=2).fit(*data((500_000, 3000, 10_000)))
    return Case(
        partial(model.recommend, 7), {}, deadline=1e-4, describe=lambda _: "", with_reference=False
    )


def movielens() -> Case:
    """Each peer gets the best of a grid, judged on the held-out ratings themselves."""
    table = pd.read_csv(Path(os.environ["LATENTX_DATA"]) / "movielens_small_ratings.csv.gz").iloc[
        :, :3
    ]
    is_held = np.random.default_rng(0).random(len(table)) < 0.1
    train, (*held, truth) = (
        table[~is_held].set_axis(["UserId", "ItemId", "Rating"], axis=1),
        table[is_held].T.to_numpy(),
    )
    held = np.array(held, int).T
    by_cmfrec = min(
        rmse(CMF(k, lambda_=ridge, verbose=False).fit(train).predict(*held.T), truth)
        for k, ridge in product([20, 50, 100], [5, 10, 15, 20, 30])
    )
    loaded = surprise.Dataset.load_from_df(
        train, surprise.Reader(rating_scale=(0.5, 5))
    ).build_full_trainset()
    grid = product([50, 150], [0.05, 0.1], [0.01, 0.02])
    models = (
        surprise.SVD(k, 50, reg_all=r, lr_all=rate, random_state=0).fit(loaded)
        for k, r, rate in grid
    )
    by_surprise = min(rmse([m.predict(*pair).est for pair in held.tolist()], truth) for m in models)

    def describe(model: Any) -> str:
        ours = rmse(model.predict(held), truth)
        assert ours <= min(by_cmfrec, by_surprise)
        return f"RMSE {ours:.4f}; tuned cmfrec {by_cmfrec:.4f}; tuned Surprise {by_surprise:.4f}"

    fit = partial(CollaborativeFilter(random_state=0).fit, train.iloc[:, :2], train["Rating"])
    return Case(fit, {}, describe=describe, with_reference=False)


def alone(shape: Shape, **options: Any) -> Case:
    pairs, y = data(shape)

    def describe(model: Any) -> str:
        limit = 40 * len(y) + 8 * model.n_factors * sum(shape[1:])
        return f"{model.n_iter_} sweeps, {model.n_factors_} factors; limit {limit / 2**20:.0f} MB"

    fit = partial(CollaborativeFilter(random_state=0, **options).fit, pairs, y)
    return Case(fit, {}, describe=describe, with_reference=False)


def with_reference(form: str) -> Case:
    pairs, y = data((200_000, 2000, 3000))
    if form in ("dense", "sparse"):
        size, density = (30, 1) if form == "dense" else (5000, 0.004)
        features = sparse.random(3000, size, density, "csr", random_state=0)
        model = ContentBasedRecommender(
            features.toarray() if form == "dense" else features, alpha=10
        )
    else:
        options = {"alpha": 20, "solver": "lbfgs"} if form == "lbfgs" else {}
        model = CollaborativeFilter(max_iter=10, tol=0, random_state=0, **options)
    return against_reference(lambda: model.fit(pairs, y).predict(pairs[:99]), 10)


def call(method: str, form: str) -> Case:
    pairs, y = data(MAIN)
    X = pairs if form == "array" else pd.DataFrame(pairs).astype(str if form == "strings" else int)
    model = CollaborativeFilter(50, alpha=20, max_iter=15, tol=0, random_state=0).fit(X, y)
    peer = CMF(50, lambda_=20, niter=15, verbose=False, precompute_for_predictions=False)
    frame = pd.DataFrame(X).set_axis(["UserId", "ItemId"], axis=1).assign(Rating=y)
    if method == "fit":
        return Case(
            partial(model.fit, X, y), {"cmfrec": partial(peer.fit, frame)}, with_reference=False
        )
    peers = {"cmfrec": partial(peer.fit(frame).predict, frame["UserId"], frame["ItemId"])}
    return Case(
        partial(model.predict, X),
        peers,
        lambda a, b: assert_allclose(rmse(a, y), rmse(b, y), atol=0.01),
    )


def label(shape: Shape, k: int) -> str:
    return "{} of {}×{}, rank {}".format(*shape, k)


def workloads() -> Iterator[Workload]:
    for dtype in ("float64", "float32"):
        yield "targets", f"ratings {label(MAIN, 50)} {dtype}", partial(explicit, MAIN, 50, 4, dtype)
        yield (
            "targets",
            f"implicit {label(MAIN, 64)} {dtype}",
            partial(implicit_fit, MAIN, 64, 2, dtype),
        )
    yield "targets", "top 10 for all users", partial(serve, "recommend", MAIN, 64, 10, None, 2)
    for k in (32, 64):
        yield "targets", f"top 10 of 10000 items for one user, rank {k}", partial(one_user, k)
    if os.environ.get("LATENTX_DATA"):
        yield "targets", "MovieLens small, defaults", movielens
    yield "targets", f"ratings {label(MAIN, 32)}, defaults", partial(alone, MAIN)
    for form in ("variational", "lbfgs", "dense", "sparse"):
        yield "targets", f"200000 ratings, {form}", partial(with_reference, form)
    large = (20_000_000, 140_000, 27_000)
    yield (
        "scaling",
        f"ratings {label(large, 50)}",
        partial(alone, large, n_factors=50, alpha=20, max_iter=15, tol=0),
    )
    yield "scaling", f"ratings {label(large, 32)}, defaults", partial(alone, large)
    yield (
        "scaling",
        f"implicit {label(large, 32)}, defaults",
        partial(alone, large, feedback="implicit"),
    )

    for shape, k in OTHER_SHAPES:
        yield "shapes", f"ratings {label(shape, k)}", partial(explicit, shape, k)
        yield "shapes", f"implicit {label(shape, k)}", partial(implicit_fit, shape, k)
    for method, n, asked in product(["recommend", "similar_items"], [10, 500], [None, 7]):
        name = f"{method} {n} for {'one' if asked else 'all'}"
        yield "calls", name, partial(serve, method, MAIN, 64, n, asked)
    for method, form in product(["fit", "predict"], ["array", "frame", "strings"]):
        yield "calls", f"ratings {method} {form}", partial(call, method, form)

    def sweeps(table: np.ndarray) -> Any:
        return CollaborativeFilter(50, alpha=20, max_iter=15, tol=0, random_state=0).fit(
            table[:, :2], table[:, 2]
        )

    for kind in (scaling.threads, scaling.growth):
        name = f"ratings {kind.__name__} 4000000"
        yield (
            "scaling",
            name,
            lambda kind=kind: kind(sweeps, np.c_[data((4_000_000, 12_000, 7000))]),
        )
