"""Clique matrices, which have no peer: against deadlines, known minima and the reference."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
from sklearn.covariance import EmpiricalCovariance

from latentx import CliqueCovariance, CliqueDecomposition

from . import graphs
from .harness import Case, Workload, against_reference

MINIMA = {"polbooks": 139, "football": 195, "dolphins": 80, "karate": 35, "les miserables": 53}
BUILT_IN = {"karate": nx.karate_club_graph, "les miserables": nx.les_miserables_graph}
PLANTED = partial(graphs.planted, 100_000, 49_000)
#: How to make the graph, and a number of groups to ask for.
OTHERS = {
    "heavy-tailed": (partial(graphs.planted, 100_000, 49_000, 0.7), 1000),
    "100 communities of 100": (partial(graphs.communities, 100, 100, 0.8), 100),
    "no triangles": (partial(graphs.bipartite, 100_000, 1_000_000), 1000),
    "G(1000, 1/2)": (partial(graphs.communities, 1, 1000, 0.5), 10),
    "3^100 maximal cliques": (partial(graphs.multipartite, 100, 3), 10),
}


def real(name: str) -> nx.Graph:
    if name in BUILT_IN:
        return BUILT_IN[name]()
    return nx.read_gml(Path(os.environ["LATENTX_DATA"]) / f"{name}.gml")


def decompose(
    make: Callable[[], Any],
    deadline: float | None = None,
    most_cliques: float = np.inf,
    most_errors: float = np.inf,
    form: str = "graph",
    **options: Any,
) -> Case:
    graph = make()

    def describe(fit: CliqueDecomposition) -> str:
        assert len(fit.cliques_) <= most_cliques
        assert fit.n_errors_ <= most_errors
        is_cover = "max_cliques" not in options and hasattr(fit, "min_cliques_")
        bound = f" (no fewer than {fit.min_cliques_})" if is_cover else ""
        return f"{len(fit.cliques_)} groups{bound}, {fit.n_errors_} wrong pairs"

    return Case(
        lambda: CliqueDecomposition(random_state=0, **options).fit(**{form: graph}),
        {},
        lambda ours, plain: describe(plain),
        with_reference=options.get("method") == "variational" and deadline is not None,
        deadline=deadline,
        describe=describe,
    )


def covariance_problem(graph: nx.Graph, n: int) -> np.ndarray:
    rng, d = np.random.default_rng(0), len(graph)
    noise = rng.normal(size=(d, d))
    covariance = (noise + noise.T) * nx.to_numpy_array(graph, range(d))
    covariance += (1 - np.linalg.eigvalsh(covariance)[0]) * np.eye(d)
    return rng.multivariate_normal(np.zeros(d), covariance, n)


def covariance_fit(graph: nx.Graph, n: int) -> Case:
    X = covariance_problem(graph, n)
    return against_reference(lambda: CliqueCovariance(graph).fit(X).history_[-1], target=10)


def covariance_call(method: str, n_rows: int) -> Case:
    X = covariance_problem(nx.path_graph(50), 50_000)
    calls = [
        partial(getattr(cls().fit(X), method), X[:n_rows])
        for cls in (CliqueCovariance, EmpiricalCovariance)
    ]
    return Case(
        calls[0], {"scikit-learn": calls[1]}, partial(np.testing.assert_allclose, rtol=1e-8)
    )


def workloads() -> Iterator[Workload]:
    has_data = bool(os.environ.get("LATENTX_DATA"))
    books = partial(real, "polbooks")
    for init in ["edges", "random", "cover"] * has_data:
        options = {"method": "variational", "max_cliques": 200, "init": init}
        yield (
            "targets",
            f"cliques variational polbooks from {init}",
            partial(decompose, books, 0.3, 147, 15, **options),
        )
    for name, least in MINIMA.items():
        if has_data or name in BUILT_IN:
            yield (
                "targets",
                f"cliques cover {name}",
                partial(decompose, partial(real, name), 1, least, 0),
            )
    if has_data:
        yield (
            "targets",
            "cliques 10 groups polbooks",
            partial(decompose, books, None, 10, 286, max_cliques=10),
        )
    yield (
        "targets",
        "cliques cover planted, 1e6 edges",
        partial(decompose, PLANTED, 30, most_errors=0),
    )
    for name, graph in [
        ("band", nx.power(nx.path_graph(200), 3)),
        ("grid", nx.convert_node_labels_to_integers(nx.grid_graph([10, 20]))),
    ]:
        yield (
            "targets",
            f"clique covariance 20000×200 {name}",
            partial(covariance_fit, graph, 20_000),
        )

    for name, (make, limit) in OTHERS.items():
        yield "shapes", f"cliques cover {name}", partial(decompose, make, most_errors=0)
        yield (
            "shapes",
            f"cliques {limit} groups {name}",
            partial(decompose, make, max_cliques=limit),
        )
    yield (
        "shapes",
        "cliques variational planted, 1e6 edges",
        partial(decompose, PLANTED, method="variational"),
    )

    forms = {
        "edges": lambda: np.transpose(PLANTED().nonzero()),
        "graph": lambda: nx.Graph(PLANTED()),
    }
    for form, make in forms.items():
        yield (
            "calls",
            f"cliques cover planted, as {'networkx' if form == 'graph' else form}",
            partial(decompose, make, form=form),
        )
    for method in ["score", "mahalanobis"]:
        for n_rows in [2, 50_000]:
            yield (
                "calls",
                f"clique covariance {method} {n_rows}×50",
                partial(covariance_call, method, n_rows),
            )
    yield (
        "scaling",
        "cliques cover planted, 1e5 edges",
        partial(decompose, partial(graphs.planted, 10_000, 4900)),
    )
    yield "scaling", "cliques cover planted, 1e6 edges", partial(decompose, PLANTED)
