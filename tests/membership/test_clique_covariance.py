"""CliqueCovariance."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.stats import multivariate_normal
from sklearn.covariance import EmpiricalCovariance
from sklearn.datasets import load_breast_cancer
from sklearn.exceptions import ConvergenceWarning

from latentx import CliqueCovariance, GaussianMixture
from support import blobs, may_not_converge, with_holes

#: Its middle triangle is a maximal clique that no least edge cover has.
SUN = nx.Graph([(0, 1), (1, 2), (0, 2), (0, 3), (1, 3), (1, 4), (2, 4), (0, 5), (2, 5)])


def allowed_in(graph):
    return nx.to_numpy_array(graph, sorted(graph), weight=None) + np.eye(len(graph)) > 0


def rows_for(graph, n, seed=0, smallest=0.1):
    """From a covariance with the graph's zeros, and that covariance."""
    rng, d = np.random.default_rng(seed), len(graph)
    noise = rng.normal(size=(d, d))
    covariance = (noise + noise.T) * allowed_in(graph) * (1 - np.eye(d))
    covariance += (smallest - np.linalg.eigvalsh(covariance)[0]) * np.eye(d)
    return rng.multivariate_normal(np.arange(d), covariance, n), covariance


def assert_at_a_constrained_maximum(fit, X, graph):
    K, allowed = fit.precision_, allowed_in(graph)
    assert not fit.covariance_[~allowed].any()
    assert np.linalg.eigvalsh(fit.covariance_)[0] > 0
    gradient = K @ np.cov(X.T, bias=True).reshape(K.shape) @ K - K
    assert_allclose(
        (gradient / np.sqrt(np.outer(K.diagonal(), K.diagonal())))[allowed], 0, atol=2e-5
    )
    assert np.diff(fit.history_).min(initial=0) > -1e-10
    assert fit.history_[-1] == pytest.approx(fit.score(X))


@given(d=st.integers(1, 9), density=st.floats(0.1, 0.9), seed=st.integers(0, 10**6))
def test_any_graph_gets_a_constrained_maximum(d, density, seed):
    graph = nx.gnp_random_graph(d, density, seed)
    X, _ = rows_for(graph, 100, seed)
    fit = CliqueCovariance(graph).fit(X)
    assert fit.is_decomposable_ == nx.is_chordal(graph)
    assert_at_a_constrained_maximum(fit, X, graph)


@given(d=st.integers(2, 12), density=st.floats(0.1, 0.6), seed=st.integers(0, 10**6))
def test_on_a_decomposable_graph_the_blocks_reach_what_conditional_fitting_does(d, density, seed):
    graph = nx.complete_to_chordal_graph(nx.gnp_random_graph(d, density, seed))[0]
    X, _ = rows_for(graph, 200, seed)
    blocks, icf = (CliqueCovariance(graph, method=method).fit(X) for method in ("cliques", "icf"))
    assert sorted(blocks.cliques_) == sorted(map(sorted, nx.find_cliques(graph)))
    assert blocks.score(X) == pytest.approx(icf.score(X), abs=1e-9)
    assert_allclose(blocks.covariance_, icf.covariance_, atol=1e-3)


def test_the_factor_has_a_triangular_block_on_each_clique(each_backend):
    X, _ = rows_for(SUN, 300)
    fit = CliqueCovariance(SUN).fit(X)
    Z, first = fit.factor_.toarray(), 0
    assert_allclose(Z @ Z.T, fit.covariance_, atol=1e-12)
    assert len(fit.cliques_) == 4
    for clique in fit.cliques_:
        Z[clique, first : first + 3] = np.triu(Z[clique, first : first + 3], 1)
        first += 3
    assert not Z.any()


def test_on_a_cycle_the_blocks_fall_short_and_conditional_fitting_finishes(rng, each_backend):
    graph = nx.cycle_graph(4)
    covariance = np.eye(4) + 0.65 * nx.to_numpy_array(graph)
    covariance[0, 1] = covariance[1, 0] = -0.65
    X = rng.multivariate_normal(np.zeros(4), covariance, 500)
    short, fit = (CliqueCovariance(graph, method=method).fit(X) for method in ("cliques", "auto"))
    assert short.score(X) < fit.score(X) - 0.1
    assert fit.factor_ is None

    free = np.nonzero(np.triu(allowed_in(graph)))

    def loss(values):
        upper = np.zeros((4, 4))
        upper[free] = values
        matrix = upper + np.triu(upper, 1).T
        is_valid = np.linalg.eigvalsh(matrix)[0] > 1e-6
        return -multivariate_normal.logpdf(X, X.mean(axis=0), matrix).mean() if is_valid else 1e3

    assert fit.score(X) == pytest.approx(-minimize(loss, covariance[free]).fun, abs=1e-7)


@pytest.mark.parametrize("assume_centered", [False, True])
def test_a_complete_graph_is_scikit_learns_empirical_covariance(assume_centered):
    X = blobs(100, 4, 2)
    ours, theirs = (
        cls(assume_centered=assume_centered).fit(X)
        for cls in (CliqueCovariance, EmpiricalCovariance)
    )
    for name in ["location_", "covariance_", "precision_"]:
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-10)
    for method in ["score", "mahalanobis"]:
        assert_allclose(getattr(ours, method)(X + 1), getattr(theirs, method)(X + 1))
    assert ours.error_norm(np.eye(4)) == pytest.approx(theirs.error_norm(np.eye(4)))
    ours.set_params(store_precision=False).fit(X)
    assert ours.precision_ is None
    assert_allclose(ours.get_precision(), theirs.precision_)


@pytest.mark.parametrize("graph", [SUN, nx.cycle_graph(6)])
def test_units_weights_and_holes(graph, rng):
    X, truth = rows_for(graph, 20_000)
    fit, units, counts = (
        CliqueCovariance(graph).fit(X),
        np.geomspace(1e-6, 1e6, 6),
        rng.integers(3, size=20_000),
    )
    assert_allclose(
        CliqueCovariance(graph).fit(X * units).covariance_,
        fit.covariance_ * np.outer(units, units),
        rtol=1e-4,
    )
    weighted = CliqueCovariance(graph).fit(X, sample_weight=counts)
    assert_allclose(
        weighted.covariance_,
        CliqueCovariance(graph).fit(X.repeat(counts, axis=0)).covariance_,
        rtol=1e-4,
    )
    holed = CliqueCovariance(graph).fit(with_holes(X, 0.2))
    assert_allclose(holed.covariance_, truth, atol=0.05 * truth.max())
    assert holed.score(with_holes(X, 0.2)) > fit.score(with_holes(X, 0.2))


def test_with_holes_a_complete_graph_is_one_gaussian():
    X = with_holes(blobs(200, 3, 2), 0.3)
    fit, gaussian = (
        CliqueCovariance().fit(X),
        GaussianMixture(tol=1e-13, max_iter=1000, random_state=0).fit(X),
    )
    assert_allclose(fit.covariance_, gaussian.covariances_[0], atol=1e-3)
    assert_allclose(fit.location_, gaussian.means_[0], atol=1e-4)
    assert fit.history_[-1] == pytest.approx(gaussian.lower_bound_, abs=1e-4)


def test_nodes_are_matched_to_columns_by_name_or_by_number():
    X = blobs(50, 3, 1)
    frame, expected = (
        pd.DataFrame(X, columns=list("abc")),
        CliqueCovariance([[1, 0, 1], [0, 1, 0], [1, 0, 1]]).fit(X),
    )
    named, numbered = nx.Graph([("c", "a"), ("b", "b")]), nx.Graph([(2, 0), (1, 1)])
    for model in [
        CliqueCovariance(named),
        CliqueCovariance(numbered),
        CliqueCovariance(edges=[("c", "a")]),
        CliqueCovariance(edges=[(0, 2)]),
    ]:
        assert_allclose(model.fit(frame).covariance_, expected.covariance_)
    with pytest.raises(ValueError, match="'z', which is neither"):
        CliqueCovariance(edges=[("a", "z")]).fit(frame)
    with pytest.raises(ValueError, match="graph has 2 nodes, but X has 3 columns"):
        CliqueCovariance(np.eye(2)).fit(X)


@pytest.mark.parametrize("graph", [nx.path_graph(4), nx.cycle_graph(4)])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_singular_data_gives_a_positive_definite_covariance_and_a_warning(graph, dtype, rng):
    x = rng.normal(size=(50, 2))
    X = np.c_[x[:, 0], 3 * x[:, 0], x[:, 1], np.ones(50)].astype(dtype)
    with pytest.warns(ConvergenceWarning, match="no spread in some direction"):
        fit = CliqueCovariance(graph).fit(X)
    assert np.linalg.eigvalsh(fit.covariance_.astype(float))[0] > 0
    assert np.isfinite(fit.score(X))


def test_fewer_rows_than_columns_suffice_for_separate_pairs():
    X = blobs(10, 30, 1)
    fit = CliqueCovariance(edges=np.arange(30).reshape(15, 2)).fit(X)
    assert_allclose(fit.covariance_[:2, :2], np.cov(X[:, :2].T, bias=True), atol=1e-5)


def test_labels_that_are_integers_are_not_positions(rng):
    frame = pd.DataFrame(rng.normal(size=(50, 4)), columns=[3, 2, 1, 0])
    frame[2] += frame[3]
    for model in [CliqueCovariance(frame.corr().abs() > 0.5), CliqueCovariance(edges=[(2, 3)])]:
        assert np.argwhere(np.triu(model.fit(frame).covariance_, 1)).tolist() == [[0, 1]]
    with pytest.raises(ValueError, match="use up"):
        CliqueCovariance(edges=zip([0], [1], strict=True)).fit(frame)


@pytest.mark.parametrize("kind", ["star", "band", 0.2, 0.5])
def test_strongly_correlated_data_reaches_one_maximum_in_either_order(kind):
    X, i = load_breast_cancer().data, np.arange(30)
    if isinstance(kind, float):
        adjacency = np.abs(np.corrcoef(X.T)) > kind
    else:
        adjacency = (i == 6) | (i[:, None] == 6) if kind == "star" else np.abs(i[:, None] - i) <= 2
    fit = CliqueCovariance(adjacency).fit(X)
    assert_at_a_constrained_maximum(fit, X, nx.Graph(adjacency & (i[:, None] != i)))
    if fit.is_decomposable_:
        assert_allclose((fit.factor_ @ fit.factor_.T).toarray(), fit.covariance_, rtol=1e-8)
        backward = CliqueCovariance(adjacency[::-1, ::-1]).fit(X[:, ::-1])
        assert backward.history_[-1] == pytest.approx(fit.history_[-1])


@pytest.mark.parametrize("seed", range(4))
@may_not_converge
def test_nearly_dependent_columns_are_no_error(seed, rng):
    X = rng.normal(size=(300, 1)) + 0.001 * rng.normal(size=(300, 8))
    fit = CliqueCovariance(nx.gnp_random_graph(8, 0.5, seed)).fit(X)
    assert fit.score(X) > CliqueCovariance(np.eye(8)).fit(X).score(X) + 10


@pytest.mark.parametrize("seed", range(4))
def test_too_few_rows_give_a_warning_and_no_error(seed):
    X = np.random.default_rng(seed).normal(size=(8, 12))
    with pytest.warns(ConvergenceWarning):
        fit = CliqueCovariance(nx.gnp_random_graph(12, 0.7, seed), n_init=1).fit(X)
    assert np.isfinite(fit.score(X))
