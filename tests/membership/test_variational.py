"""The variational updates of a clique matrix."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import betaln, expit, log_expit

import latentx
from latentx import CliqueDecomposition
from latentx._core.backend import kernels
from support import may_not_converge

DIAMOND = [(1, 2), (1, 3), (2, 3), (2, 4), (3, 4)]


def variational(limit=None, **options):
    return CliqueDecomposition(limit, **{"method": "variational", "random_state": 0, **options})


def arguments_of(graph, z):
    adjacency, z = nx.to_scipy_sparse_array(graph), sparse.csc_array(z)
    return (adjacency.indptr, adjacency.indices), (z.indptr, z.indices, z.data)


def log_likelihood(graph, M, beta):
    signs = 2 * (nx.to_numpy_array(graph, weight=None) + np.eye(len(graph))) - 1
    return np.tril(log_expit(signs * beta * (M - 0.5))).sum()


def test_a_switch_update_equals_the_difference_of_whole_likelihoods(rng, each_backend):
    graph, z, u = nx.gnp_random_graph(7, 0.5, 0), rng.random((7, 4)) ** 2, rng.uniform(0.3, 1, 4)
    y, expected = z * u, u.copy()
    for c in range(4):
        R, N = y @ y.T - np.outer(y[:, c], y[:, c]), expected.sum() - expected[c]
        gain = log_likelihood(graph, R + np.outer(z[:, c], z[:, c]), 2) - log_likelihood(
            graph, R, 2
        )
        expected[c] = expit(gain + betaln(1 + N + 1, 3 + 4 - N - 1) - betaln(1 + N, 3 + 4 - N))
    assert_allclose(kernels.clique_switches(*arguments_of(graph, z), u, 2.0, 1.0, 3.0), expected)
    assert kernels.clique_log_likelihood(*arguments_of(graph, z), u, 2.0) == pytest.approx(
        log_likelihood(graph, y @ y.T, 2)
    )


def test_settled_memberships_satisfy_the_fixed_point_equations(each_backend):
    graph, beta, start = nx.Graph(DIAMOND), 1.5, [[1.0, 0], [1, 1], [1, 1], [0, 1]]
    starts, vertices, chances = kernels.clique_sweeps(
        *arguments_of(graph, start), np.ones(2), beta, 0.0, 99, 0
    )
    z = sparse.csc_array((chances, vertices, starts)).toarray()
    signs = 2 * (nx.to_numpy_array(graph) + np.eye(4)) - 1
    for k, c in np.ndindex(4, 2):
        m = z @ z[k] - z[:, c] * z[k, c] - 0.5
        gain = log_expit(signs[k] * beta * (m + z[:, c])) - log_expit(signs[k] * beta * m)
        assert z[k, c] == pytest.approx(expit(2 * gain.sum()), abs=2e-3)


@pytest.mark.parametrize(
    "options",
    [{}, {"init": "edges"}, {"init": "random", "threshold": 0, "burn_in": 5, "n_init": 3}],
    ids=str,
)
def test_the_books_small_example(options, each_backend):
    found = variational(4, **options).fit(edges=DIAMOND)
    assert found.cliques_ == [[1, 2, 3], [2, 3, 4]]
    assert found.membership_probabilities_[0, 0] > 0.99


def test_both_backends_give_the_same_fit():
    graph = nx.karate_club_graph()
    ours = variational(50, init="edges").fit(graph)
    with latentx.backend("reference"):
        plain = variational(50, init="edges").fit(graph)
    assert ours.cliques_ == plain.cliques_
    assert_allclose(ours.history_, plain.history_)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("init", ["cover", "edges", "random"])
def test_political_books_are_explained_as_well_as_by_the_original_program(data_folder, init, seed):
    found = variational(200, prior=(1, 20), init=init, random_state=seed).fit(
        nx.read_gml(data_folder / "polbooks.gml")
    )
    assert len(found.cliques_) <= 147
    assert found.n_errors_ <= 15


@may_not_converge
def test_the_original_schedule_on_political_books(data_folder):
    options = {"init": "random", "threshold": 0, "burn_in": 5, "n_sweeps": 20, "max_iter": 10}
    found = variational(200, **options).fit(nx.read_gml(data_folder / "polbooks.gml"))
    assert len(found.cliques_) <= 147
    assert found.n_errors_ <= 15


@pytest.mark.parametrize("limit", [None, 2500])
def test_planted_cliques_are_found(limit, rng):
    planted = [sorted(rng.choice(2000, 6, replace=False).tolist()) for _ in range(300)]
    found = variational(limit).fit(
        edges=[pair for clique in planted for pair in combinations(clique, 2)]
    )
    assert sorted(found.cliques_) == sorted(planted)


@may_not_converge
def test_a_prior_against_columns_switches_off_more_of_them():
    graph = nx.karate_club_graph()
    few, many = (variational(60, init="random", prior=(1, b)).fit(graph) for b in (1e5, 20))
    assert len(few.cliques_) < 0.7 * len(many.cliques_)


def test_a_small_beta_accepts_missing_links():
    graph = nx.complete_graph(8)
    graph.remove_edges_from([(0, 1), (2, 3)])
    assert variational(1, beta=2).fit(graph).cliques_ == [list(range(8))]


def test_a_given_start_is_kept_and_not_written():
    start = sparse.csc_array([[1.0, 0], [1, 1], [1, 1], [0, 1]])
    assert variational(init=start, max_iter=0).fit(edges=DIAMOND).n_errors_ == 0
    assert variational(init=start).fit(edges=DIAMOND).n_errors_ == 0
    assert (start.data == 1).all()
    with pytest.raises(ValueError, match="a row for each of the 4 nodes"):
        variational(init=np.ones((3, 2))).fit(edges=DIAMOND)


def test_a_dense_sweep_of_a_large_graph_is_refused():
    with pytest.raises(ValueError, match="cost nodes² × columns"):
        variational(init="random").fit(nx.path_graph(5000))
