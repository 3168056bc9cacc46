"""Fits, factors, topics, cliques, items and ratings are drawn as the models hold them."""

from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.dates import date2num
from matplotlib.patches import Circle, Polygon, Wedge
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn.base import clone

from estimators import CONTESTS, counts, exam, season
from latentx import (
    CCA,
    ICA,
    PPCA,
    BradleyTerry,
    CliqueCovariance,
    CliqueDecomposition,
    FactorAnalysis,
    GaussianMixture,
    KMeans,
    LatentDirichletAllocation,
    MixtureOfFactorAnalyzers,
    Rasch,
    parallel_analysis,
    plot,
    select_n_components,
)
from support import blobs, factor_rows, may_not_converge, source_rows

X = factor_rows(200, 6, 2)


def texts(artists):
    return [artist.get_text() for artist in artists]


def labelled(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@may_not_converge
def test_convergence(ax):
    fit = GaussianMixture(3, max_iter=4, tol=0, random_state=0).fit(X)
    assert_array_equal(plot.convergence(fit, ax=ax).lines[0].get_xydata(), np.c_[1:5, fit.history_])
    assert ax.get_title() == "GaussianMixture: not converged"


def test_selection_shows_the_criterion_that_chose(ax):
    rows = blobs(100, 2, 2)
    result = select_n_components(
        GaussianMixture(random_state=0), rows, [2, 1], "aic", covariance_types=["full", "diag"]
    )
    lines = labelled(plot.selection(result, ax=ax))
    assert_array_equal(lines["diag"], np.c_[[1, 2], result.table["aic"][[3, 1]]])
    assert_allclose(lines["chosen"], [[2, result.best.aic(rows)]])
    lines = labelled(plot.selection(result.table, criterion="bic"))
    assert_allclose(lines["chosen"], [[2, result.best.bic(rows)]])


def test_a_collapsed_candidate_is_off_the_line(ax):
    rows = np.r_[blobs(60, 2, 1), np.full((20, 2), 30)]
    lines = labelled(plot.selection(select_n_components(GaussianMixture(), rows, [1, 2]), ax=ax))
    assert lines["collapsed"][:, 0].tolist() == [2]
    assert np.isnan(lines["candidates"][1, 1])


def test_centres_are_tiles_on_one_scale(ax):
    fit = KMeans(5, random_state=0).fit(X)
    plot.components(fit, (2, 3), n=4, per_row=2, ax=ax)
    centres = fit.cluster_centers_[:4]
    assert_array_equal([image.get_array() for image in ax.images], centres.reshape(4, 2, 3))
    assert {image.get_clim() for image in ax.images} == {(centres.min(), centres.max())}
    first, second, third, _ = (image.get_extent() for image in ax.images)
    assert first[1] < second[0]
    assert first[2] < third[3]
    assert ax.get_xlabel() == "the first 4 of 5"


def test_directions_are_each_scaled_about_zero(ax):
    fit = ICA(random_state=0).fit(source_rows(300, 4)[0])
    for image, column in zip(plot.components(fit, ax=ax).images, fit.mixing_.T, strict=True):
        assert_allclose(image.get_array().ravel(), column / np.abs(column).max())
        assert image.get_clim() == (-1, 1)


def test_sorted_loadings_keep_their_names(ax):
    fit = FactorAnalysis(2, rotation="varimax").fit(pd.DataFrame(X, columns=[*"abcdef"]))
    shown = plot.loadings(fit, sort=True, ax=ax).images[0].get_array()
    assert_array_equal(
        shown, fit.loadings_[["abcdef".index(n) for n in texts(ax.get_yticklabels())]]
    )
    assert np.diff(np.abs(shown).argmax(axis=1)).min() == 0
    assert_allclose(np.array(texts(ax.texts), float), shown.ravel(), atol=0.005)


def test_loadings_of_a_view_and_of_a_component(ax):
    fit = CCA(2).fit(X[:, :3], pd.DataFrame(X[:, 3:], columns=[*"uvw"]))
    assert_array_equal(plot.loadings(fit, view="y", ax=ax).images[0].get_array(), fit.y_loadings_)
    assert texts(ax.get_yticklabels()) == [*"uvw"]
    fit = MixtureOfFactorAnalyzers(2, random_state=0).fit(blobs(200, 4, 2))
    assert_array_equal(plot.loadings(fit, component=1).images[0].get_array(), fit.components_[1].T)


def test_scree(ax):
    lines = labelled(plot.scree(found := parallel_analysis(X, n_draws=5), ax=ax))
    assert_allclose(lines["data"][:, 1], np.linalg.eigvalsh(np.corrcoef(X.T))[::-1])
    assert_array_equal(lines["noise"][:, 1], found.thresholds)
    lines, values = labelled(plot.scree(PPCA(2).fit(X))), np.linalg.eigvalsh(np.cov(X.T, ddof=0))
    assert_allclose(lines["data"], np.c_[[1, 2], values[:-3:-1]])
    assert_allclose(lines["noise"][:, 1], values[:4].mean())


def test_each_source_rises_upward_in_its_own_band(ax):
    fit = ICA(random_state=0).fit(rows := source_rows(300, 3)[0])
    plot.sources(fit, rows, times=np.arange(300) / 2, which=[2, 0], ax=ax)
    assert texts(ax.get_yticklabels()) == ["2", "0"]
    for band, (line, k) in enumerate(zip(ax.lines, [2, 0], strict=True)):
        heights = ax.transData.transform(line.get_xydata())[:, 1]
        assert np.corrcoef(heights, rows @ fit.components_[k])[0, 1] == pytest.approx(1)
        assert 0.4 < np.abs(line.get_ydata() - band).max() < 0.5
        assert line.get_xdata()[-1] == 149.5


def test_each_word_is_on_a_bar_of_its_probability(ax):
    fit, words = (
        LatentDirichletAllocation(3, max_iter=3, random_state=0).fit(counts()),
        "abcdefghijkl",
    )
    plot.topic_words(fit, 4, topics=[2, 0], vocabulary=list(words), ax=ax)
    for place, (bars, k) in enumerate(zip(ax.containers, [2, 0], strict=True)):
        heading, top, *named = ax.texts[6 * place : 6 * place + 6]
        best = np.argsort(-(chances := fit.components_[k] / fit.components_[k].sum()))[:4]
        assert texts([heading, top]) == [f"Topic {k}", f"{chances.max():.2g}"]
        assert texts(named) == [words[j] for j in best]
        assert_allclose(bars.datavalues / bars.datavalues[0], chances[best] / chances.max())
        for bar, word in zip(bars, named, strict=True):
            assert bar.get_bbox().contains(*word.get_position())


def patches(ax, kind):
    return [patch for patch in ax.patches if type(patch) is kind]


def test_hulls_slices_and_edges_follow_the_cliques(ax):
    graph = nx.florentine_families_graph()
    fit, at = CliqueDecomposition(3, random_state=0).fit(graph), nx.circular_layout(graph)
    # The order of the edges and of their nodes is not that of the fit.
    plot.cliques(fit, edges=[edge[::-1] for edge in graph.edges], positions=at, ax=ax)
    for hull, clique in zip(patches(ax, Polygon), fit.cliques_, strict=True):
        assert {node for node in graph if hull.get_path().contains_point(at[node])} == set(clique)
        slices = [w for w in patches(ax, Wedge) if w.get_facecolor() == hull.get_edgecolor()]
        assert {tuple(w.center) for w in slices} == {tuple(at[node]) for node in clique}
    inside = {frozenset(pair) for clique in fit.cliques_ for pair in combinations(clique, 2)}
    name = {tuple(place): node for node, place in at.items()}
    solid, dashed = (
        {frozenset(name[tuple(end)] for end in line) for line in lines.get_segments()}
        for lines in ax.collections
    )
    edges = set(map(frozenset, graph.edges))
    assert (solid, dashed) == (edges & inside, edges - inside)


def test_the_layout_of_a_path_is_a_line(ax):
    plot.cliques(CliqueDecomposition().fit(nx.path_graph(6)), n=2, ax=ax)
    at = np.array([node.center for node in patches(ax, Circle)])
    assert_allclose(np.linalg.norm(at - at[0], axis=1), range(6), atol=0.02)
    assert ax.get_xlabel() == "the 2 largest of 5 cliques"


@pytest.mark.parametrize("n_nodes", [1, 3])
def test_a_graph_with_no_edges(n_nodes, ax):
    plot.cliques(CliqueDecomposition().fit(np.zeros((n_nodes, n_nodes))), ax=ax)
    assert len({tuple(node.center) for node in patches(ax, Circle)}) == n_nodes


def test_the_cliques_of_a_covariance(ax):
    frame = pd.DataFrame(X[:, :3], columns=[*"abc"])
    plot.cliques(CliqueCovariance(edges=[("a", "b"), ("b", "c")]).fit(frame), ax=ax)
    assert texts(ax.texts) == [*"abc"]
    assert len(ax.collections[0].get_segments()) == 2


def test_curves_of_right_answers(ax):
    plot.item_curves(Rasch.from_parameters([-1, 0, 2], [1, 2, 0.5]), [2, 0], ax=ax)
    lines = labelled(ax)
    assert_allclose(lines["2"][:, 1], expit(0.5 * (lines["2"][:, 0] - 2)))
    assert_allclose(lines["0"][:, 1], expit(lines["0"][:, 0] + 1))


def test_curves_of_ordered_answers(ax):
    model = Rasch.from_parameters([[-1, 2], [0, 1]])
    theta = plot.item_curves(model, 0, ax=ax).lines[0].get_xdata()
    chances = softmax([0 * theta, theta + 1, 2 * theta - 1], axis=0)
    assert_allclose([line.get_ydata() for line in ax.lines], chances)
    assert_allclose(plot.item_curves(model).lines[0].get_ydata(), [0, 1, 2] @ chances)


def test_the_map_weighs_persons_and_puts_the_hardest_item_first(ax):
    weights = 1 + np.arange(300) % 3
    fit = Rasch().fit(exam(n_levels=3)[0], sample_weight=weights)
    lines = labelled(plot.person_item_map(fit, ax=ax))
    order = list(map(int, texts(ax.get_yticklabels())))
    assert order == np.argsort(-fit.difficulties_).tolist()
    assert_array_equal(lines["items"], np.c_[fit.difficulties_[order], :7])
    assert_array_equal(lines["thresholds"][:, 0], fit.thresholds_[order].ravel())
    heights, expected = (
        ax.containers[0].datavalues,
        np.histogram(fit.abilities_, 30, weights=weights)[0],
    )
    assert_allclose(heights / heights.sum(), expected / weights.sum())


PAIRS, Y, TIMES, *_ = season(200, 8)
NAMES = np.char.add("team ", PAIRS.astype(str))


@pytest.mark.parametrize("model", CONTESTS, ids=str)
def test_ratings_and_their_intervals(model, ax):
    fit = clone(model).fit(NAMES, Y, times=np.datetime64("2020-01-01") + TIMES.astype("m8[D]"))
    best = np.argsort(-fit.ratings_)[:3]
    dots, _, (bars,) = plot.leaderboard(fit, 3, ax=ax).containers[0]
    assert texts(ax.get_yticklabels()) == fit.players_[best].tolist()
    assert_array_equal(dots.get_xydata(), np.c_[fit.ratings_[best], :3])
    ends = fit.ratings_[best, None] + 1.959964 * np.outer(fit.ratings_std_[best], [-1, 1])
    assert_allclose(np.array(bars.get_segments())[:, :, 0], ends, atol=1e-4)
    if hasattr(fit, "history"):
        ax, history = plot.skills(fit, "team 3", confidence=0.9544997), fit.history("team 3")
        assert_array_equal(
            labelled(ax)["team 3"], np.c_[date2num(history["time"]), history["rating"]]
        )
        top = ax.collections[0].get_paths()[0].vertices[:, 1].max()
        assert top == pytest.approx((history["rating"] + 2 * history["std"]).max())


def test_groups_that_never_met_differ_in_colour(ax):
    fit = BradleyTerry(alpha=0).fit([("a", "b"), ("b", "a"), ("c", "d"), ("d", "c")])
    first, second = plot.leaderboard(fit.leaderboard(), ax=ax).containers
    assert not np.array_equal(first[0].get_color(), second[0].get_color())


def test_names_that_do_not_fit_are_thinned_and_stay_on_their_rows(ax):
    board = CONTESTS[1].from_ratings([f"p{k}" for k in range(300)], -np.arange(300.0))
    labels = plot.leaderboard(board, 300, ax=ax).get_yticklabels()
    assert 20 < len(labels) < 50
    assert texts(labels) == [f"p{row}" for row in ax.get_yticks()]
