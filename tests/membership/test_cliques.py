"""CliqueDecomposition's discrete searches, and what it takes and gives."""

import pickle
from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.special import expit
from threadpoolctl import threadpool_limits

from estimators import GRAPH_MODELS
from latentx import CliqueDecomposition
from support import assert_identical

each_model = pytest.mark.parametrize("model", GRAPH_MODELS, ids=str)
KARATE = nx.karate_club_graph()


def fit(*graph, limit=None, seed=0, **options):
    return CliqueDecomposition(limit, random_state=seed).fit(*graph, **options)


def pairs_in(groups):
    return {frozenset(pair) for group in groups for pair in combinations(group, 2)}


def n_wrong(graph, groups):
    return len(pairs_in(groups) ^ pairs_in(edge for edge in graph.edges() if edge[0] != edge[1]))


def least_cover(graph):
    """By branching on the maximal cliques of an uncovered edge."""
    cliques = [pairs_in([clique]) for clique in nx.find_cliques(graph)]

    def can_cover(left, n):
        edge = next(iter(left), None)
        return not left or (n > 0 and any(can_cover(left - c, n - 1) for c in cliques if edge in c))

    return next(n for n in range(99) if can_cover(pairs_in(graph.edges), n))


def graph_of(n, bits):
    graph = nx.empty_graph(n)
    graph.add_edges_from(pair for i, pair in enumerate(combinations(range(n), 2)) if bits >> i & 1)
    return graph


def assert_least_cover(graph, expected, seed=0):
    found = fit(graph, seed=seed)
    assert n_wrong(graph, found.cliques_) == found.n_errors_ == 0
    assert found.min_cliques_ <= len(found.cliques_) == expected
    assert set(map(frozenset, found.cliques_)) <= set(map(frozenset, nx.find_cliques(graph)))


def test_every_graph_of_up_to_7_vertices_gets_its_least_cover():
    for graph in nx.graph_atlas_g():
        assert_least_cover(graph, least_cover(graph))


@settings(max_examples=300)
@given(density=st.sampled_from([0.4, 0.6, 0.75, 0.85]), seed=st.integers(0, 10**6))
def test_graphs_of_8_vertices_get_their_least_cover(density, seed):
    graph = nx.gnp_random_graph(8, density, seed)
    assert_least_cover(graph, least_cover(graph), seed)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("name", "least"), [("polbooks", 139), ("football", 195), ("dolphins", 80)]
)
def test_the_proved_minima_of_real_graphs(data_folder, name, least, seed):
    assert_least_cover(nx.read_gml(data_folder / f"{name}.gml"), least, seed)


def test_the_proved_minima_of_networkxs_graphs():
    assert_least_cover(KARATE, 35)
    assert_least_cover(nx.les_miserables_graph(), 53)


@pytest.mark.parametrize(("n_pairs", "least"), [(4, 5), (10, 6), (15, 7)])
def test_the_cocktail_party_graphs_known_minimum(n_pairs, least):
    """Gregory and Pullman: the least k with n_pairs ≤ C(k − 1, ⌈k / 2⌉)."""
    found = fit(nx.complete_multipartite_graph(*[2] * n_pairs))
    assert (found.n_errors_, len(found.cliques_)) == (0, least)


def test_exponentially_many_maximal_cliques_are_no_obstacle():
    found = fit(np.arange(300)[:, None] // 3 != np.arange(300) // 3)
    assert found.n_errors_ == 0
    assert len(found.cliques_) < 45


def test_planted_cliques_are_rebuilt(rng):
    planted = [rng.choice(3000, size, replace=False).tolist() for size in rng.integers(3, 9, 2000)]
    found = fit(edges=[pair for clique in planted for pair in combinations(clique, 2)])
    assert pairs_in(found.cliques_) == pairs_in(planted)
    assert len(found.cliques_) <= 2000


@settings(max_examples=300)
@given(bits=st.integers(1, 2**15 - 1), limit=st.integers(1, 2))
def test_a_limited_number_of_groups_has_the_fewest_errors_of_any(bits, limit):
    graph = graph_of(6, bits)
    masks = [
        sum(
            1 << i
            for i, pair in enumerate(combinations(range(6), 2))
            if all(group >> v & 1 for v in pair)
        )
        for group in range(64)
    ]
    fewest = min(
        ((groups[0] | groups[-1]) ^ bits).bit_count() for groups in product(masks, repeat=limit)
    )
    found = fit(graph, limit=limit)
    assert len(found.cliques_) <= limit
    assert n_wrong(graph, found.cliques_) == found.n_errors_ == fewest


@pytest.mark.parametrize("seed", range(5))
def test_ten_groups_of_political_books(data_folder, seed):
    graph = nx.read_gml(data_folder / "polbooks.gml")
    found = fit(graph, limit=10, seed=seed)
    assert len(found.cliques_) == 10
    assert n_wrong(graph, found.cliques_) == found.n_errors_ <= 286


@pytest.mark.parametrize("n_groups", [6, 40])
def test_noisy_communities_are_recovered(n_groups):
    graph = nx.planted_partition_graph(n_groups, 20, 0.8, 0.1 / n_groups, seed=0)
    found, planted = fit(graph, limit=n_groups), graph.graph["partition"]
    assert found.n_errors_ <= n_wrong(graph, planted)
    assert len(pairs_in(found.cliques_) ^ pairs_in(planted)) < 0.01 * len(pairs_in(planted))


@pytest.mark.parametrize("fewer", [2, 4])
def test_a_limit_just_below_the_minimum_costs_one_pair_for_each_clique(data_folder, fewer):
    assert fit(nx.read_gml(data_folder / "polbooks.gml"), limit=139 - fewer).n_errors_ <= fewer


def test_a_limit_that_allows_an_exact_cover_gets_one():
    found = fit(KARATE, limit=50)
    assert (found.n_errors_, len(found.cliques_)) == (0, 35)


A = nx.to_numpy_array(KARATE)
EDGES = np.array(KARATE.edges)
FORMS = {
    "weights": lambda: {"graph": A},
    "booleans": lambda: {"graph": A > 0},
    "negative": lambda: {"graph": -A.astype(np.float16)},
    "loops": lambda: {"graph": A + np.eye(34)},
    "lists": lambda: {"graph": A.tolist()},
    "frame": lambda: {"graph": pd.DataFrame(A).iloc[::-1]},
    "csr": lambda: {"graph": sparse.csr_array(A)},
    "dok": lambda: {"graph": sparse.dok_matrix(A)},
    "stored zeros": lambda: {
        "graph": sparse.coo_array((A.ravel(), tuple(np.indices(A.shape).reshape(2, -1))))
    },
    "multigraph": lambda: {"graph": nx.MultiGraph(KARATE)},
    "edge array": lambda: {"edges": EDGES},
    "edges twice": lambda: {"edges": [*EDGES[::-1].tolist(), *EDGES[:, ::-1].tolist(), (3, 3)]},
    "edge iterator": lambda: {"edges": iter(KARATE.edges), "nodes": range(34)},
    "edge frame": lambda: {"edges": pd.DataFrame(EDGES, columns=["from", "to"])},
    "polars edges": lambda: {"edges": pl.DataFrame(EDGES)},
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_graph_gives_the_same_cliques(form):
    assert fit(**FORMS[form]()).cliques_ == fit(KARATE).cliques_


@each_model
def test_names_come_back_and_the_results_agree(model):
    graph = nx.relabel_nodes(KARATE, lambda v: [f"n{v}", (v, "x"), 10**20 + v][v % 3])
    found = pickle.loads(pickle.dumps(model.fit(graph)))
    assert found.nodes_ == list(graph)
    Z = found.membership_.toarray()
    assert [[found.nodes_[v] for v in np.flatnonzero(column)] for column in Z.T] == found.cliques_
    assert_array_equal(found.reconstruct().toarray(), (Z @ Z.T > 0) & ~np.eye(34, dtype=bool))
    assert found.n_errors_ == n_wrong(graph, found.cliques_)
    chances = found.edge_probability(combinations(graph, 2))
    if model.method == "auto":
        assert_allclose(chances, expit(10 * (Z @ Z.T - 0.5))[np.triu_indices(34, 1)])
    assert np.mean((chances > 0.5) == found.reconstruct().toarray()[np.triu_indices(34, 1)]) > 0.99
    with pytest.raises(ValueError, match="'zed' is not one of the graph's nodes"):
        found.edge_probability([("n0", "zed")])


@each_model
@pytest.mark.parametrize("n", [0, 1, 5])
def test_a_graph_with_no_edges(model, n):
    for graph in [nx.empty_graph(n), np.eye(n), sparse.csr_array((n, n))]:
        found = model.fit(graph)
        assert (found.cliques_, found.n_errors_, found.membership_.shape) == ([], 0, (n, 0))
        assert found.reconstruct().nnz == 0
    assert model.fit(edges=[], nodes=range(n)).nodes_ == list(range(n))


@each_model
def test_isolated_vertices_in_a_matrix_beyond_32_bits_of_cells(model):
    graph = sparse.coo_array(
        ([1, 1, 1], ([5, 69_999, 69_999], [69_999, 5, 69_999])), shape=(70_000, 70_000)
    )
    assert model.fit(graph).cliques_ == [[5, 69_999]]


@each_model
def test_results_depend_on_the_seed_alone(model):
    with threadpool_limits(1, "latentx"):
        alone = pickle.loads(pickle.dumps(model.fit(KARATE)))
    model.fit(nx.path_graph(3))
    with threadpool_limits(4, "latentx"):
        assert_identical(model.fit(KARATE), alone)


def test_an_edge_of_weight_0_is_none():
    assert fit(nx.Graph([(0, 1, {"weight": 0}), (1, 2, {"weight": -3}), (2, 3)])).cliques_ == [
        [1, 2],
        [2, 3],
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"graph": nx.DiGraph([(0, 1)])}, "directed"),
        ({"graph": np.triu(A)}, "not symmetric: it has 4 from 0 to 1, and 0 back"),
        ({"graph": sparse.csr_array(np.tril(A))}, "not symmetric"),
        ({"graph": EDGES}, r"must be square.*edges="),
        ({"graph": A * np.nan}, "NaN"),
        ({"graph": nx.Graph([(0, 1, {"weight": np.nan})])}, "NaN"),
        ({"graph": pd.DataFrame(np.eye(2), list("ab"), list("ac"))}, "the same nodes"),
        ({}, "either a graph or edges"),
        ({"graph": A, "edges": EDGES}, "not both"),
        ({"edges": [(0, 1), (0, 1, 2)]}, r"item 1 is \(0, 1, 2\)"),
        ({"edges": ["ab"]}, "item 0 is 'ab'"),
        ({"edges": nx.grid_2d_graph(2, 3)}, "is a Graph"),
        ({"edges": [(0, 1)], "nodes": 5}, "nodes must list"),
        ({"graph": [("a", "b"), ("b", "c")]}, "use edges="),
        ({"graph": pd.crosstab(pd.Series([0, 1]), pd.Series([1, 2]))}, "the same nodes"),
        ({"edges": np.ones((4, 3))}, "two columns"),
        ({"edges": [(0, np.nan)]}, "missing value"),
        ({"edges": [(0, 1)], "nodes": [0]}, "1 is not one of the nodes"),
        ({"edges": [(0, 1)], "nodes": [0, 1, 1]}, "occurs twice"),
    ],
)
def test_a_bad_graph_is_named_and_leaves_the_last_fit(arguments, message):
    model = fit(KARATE)
    with pytest.raises(ValueError, match=message):
        model.fit(**arguments)
    assert_identical(model, fit(KARATE))


def test_every_parameter_is_checked():
    for name in CliqueDecomposition().get_params():
        with pytest.raises(ValueError, match=name):
            CliqueDecomposition(**{name: object()}).fit(KARATE)
