"""KMeans against scikit-learn, against brute force, and on awkward data."""

import inspect

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans as Peer
from sklearn.exceptions import ConvergenceWarning
from threadpoolctl import threadpool_limits

from latentx import KMeans
from support import assert_identical, blobs, may_not_converge

seeds = st.integers(0, 2**32 - 1)
dtypes = st.sampled_from([np.float32, np.float64])


def first_rows_drawn(X, n_clusters, random_state):
    return sparse.csr_array(X)[random_state.permutation(X.shape[0])[:n_clusters]].toarray()


def test_every_parameter_method_and_attribute_is_there():
    ours, theirs = (inspect.signature(cls).parameters.values() for cls in (KMeans, Peer))
    assert [(p.name, p.default, p.kind) for p in ours] == [
        (p.name, p.default, p.kind) for p in theirs
    ]
    X = blobs(50, 2, 2)
    assert {name for name in dir(Peer().fit(X)) if name[0] != "_"} <= set(dir(KMeans().fit(X)))


@pytest.mark.parametrize("init", ["k-means++", "random", first_rows_drawn])
@pytest.mark.parametrize("shape", [(301, 1, 4), (2003, 6, 7), (5001, 33, 20)])
@pytest.mark.parametrize("form", ["dense", "sparse", "weighted"])
def test_the_fit_is_that_of_scikit_learn(init, shape, form, rng):
    X = blobs(*shape, spread=1)
    X = sparse.csr_array(X * (X > -0.5)) if form == "sparse" else X
    weights = rng.random(shape[0]) if form == "weighted" else None
    # scikit-learn's tolerance ignores the weights.
    options = {"init": init, "n_init": 3, "random_state": 0, "tol": 1e-4 * (weights is None)}
    ours, theirs = (
        cls(shape[2], **options).fit(X, sample_weight=weights) for cls in (KMeans, Peer)
    )
    assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert ours.n_iter_ == theirs.n_iter_
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-10)
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-6)
    assert ours.score(X, sample_weight=weights) == pytest.approx(-theirs.inertia_, rel=1e-10)


@may_not_converge
@given(seeds, dtypes, st.integers(1, 40), st.integers(1, 30), st.integers(1, 30), st.integers(0, 4))
def test_bounds_and_screening_never_change_a_label(seed, dtype, d, k, max_iter, magnitude):
    X = (blobs(700, d, 5, spread=1, seed=seed) + 10.0**magnitude).astype(dtype)
    fitted = KMeans(k, max_iter=max_iter, tol=0, random_state=seed).fit(X)
    distances = cdist(X, fitted.cluster_centers_, "sqeuclidean")
    assert_allclose(distances[np.arange(len(X)), fitted.labels_], distances.min(axis=1), rtol=1e-12)
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert fitted.inertia_ == fitted.history_[-1] == pytest.approx(distances.min(axis=1).sum())
    assert len(fitted.history_) == fitted.n_iter_
    assert (np.diff(fitted.history_) <= 1e-6 * fitted.inertia_).all()


def test_rows_on_the_edge_of_a_tie_go_to_the_nearer_centre(rng):
    centers = rng.normal(size=(20, 16))
    model = KMeans(20, init=centers).fit(centers)
    X = (centers[0] + centers[1]) / 2 + rng.normal(size=(3000, 1)) * 1e-11 * (
        centers[0] - centers[1]
    )
    assert_array_equal(model.predict(X), cdist(X, centers).argmin(axis=1))


@given(seeds, st.integers(-100, 100))
def test_a_common_change_of_units_keeps_the_labels(seed, power):
    X = blobs(200, 3, 4, spread=1, seed=seed)
    usual, scaled = (KMeans(4, random_state=seed).fit(rows) for rows in (X, X * 10.0**power))
    assert_array_equal(scaled.labels_, usual.labels_)
    assert scaled.inertia_ == pytest.approx(usual.inertia_ * 100.0**power, rel=1e-12, abs=0)


@given(seeds)
def test_weights_equal_repeated_rows(seed):
    X, weights = blobs(200, 3, 4, 1, seed), np.random.default_rng(seed).integers(0, 4, 200)
    ours = KMeans(4, random_state=seed).fit(X, sample_weight=weights)
    theirs = KMeans(4, random_state=seed).fit(np.repeat(X, weights, axis=0))
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-12)
    assert_allclose(ours.history_, theirs.history_)


@pytest.mark.parametrize("init", ["k-means++", "random", np.c_[[5.0, 900]]])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_row_of_no_weight_has_no_effect(init, form, each_backend):
    X, weights = form(np.c_[[0.0, 2, 10, 12, 900]]), np.array([1.0, 3, 1, 1, 0])
    for seed in range(10):
        fitted = KMeans(2, init=init, random_state=seed).fit(X, sample_weight=weights)
        assert sorted(fitted.cluster_centers_.ravel()) == pytest.approx([1.5, 11])
        assert fitted.inertia_ == pytest.approx(5)
    assert weights.tolist() == [1, 3, 1, 1, 0]


@pytest.mark.parametrize(("first", "second"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_fit_and_predict_in_different_types(first, second):
    fitted = KMeans(2, random_state=0).fit(first([[0], [1], [8], [9]]))
    assert fitted.cluster_centers_.dtype == first
    assert fitted.decode(fitted.predict(second([[2.0]]))).tolist() == [[0.5]]


def test_restarts_that_tie_go_by_their_order_on_any_number_of_threads(rng):
    X, stream = blobs(5000, 3, 3, spread=30), np.random.RandomState(0)
    first = KMeans(3, n_init=1, random_state=stream).fit(X)
    noise, fits = rng.normal(size=(5000, 3)), []
    for count in (1, 2, 4):
        with threadpool_limits(count):
            assert_identical(KMeans(3, n_init=8, random_state=0).fit(X), first)
            fits.append(KMeans(n_init=5, random_state=0).fit(noise))
    assert_identical(fits[:2], fits[1:])


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("form", [np.float64, np.float32, sparse.csr_array])
def test_more_clusters_than_distinct_points(init, form, each_backend):
    X = form(np.tile([[0.1], [0.7], [1.3]], (20, 1)))
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        fitted = KMeans(5, init=init, random_state=0).fit(X)
    assert fitted.n_iter_ <= 4
    assert fitted.inertia_ == pytest.approx(0, abs=1e-28)
    assert np.isfinite(fitted.cluster_centers_).all()
    assert_array_equal(fitted.labels_, np.tile(fitted.labels_[:3], 20))


def test_an_empty_cluster_takes_the_farthest_row():
    X, init = np.c_[[0.0, 1, 2, 10, 11, 30]], np.c_[[1.0, 11, 1000]]
    assert KMeans(3, init=init).fit(X).cluster_centers_.ravel().tolist() == [1, 10.5, 30]


@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_a_sparse_matrix_with_more_than_2_to_the_32_cells(index_type):
    X = sparse.csr_array(([1.0, 5.0, 9.0], ([0, 7, 69_999], [3, 8, 69_999])), (70_000, 70_000))
    X.indices, X.indptr = X.indices.astype(index_type), X.indptr.astype(index_type)
    fitted = KMeans(3, random_state=0).fit(X)
    assert fitted.cluster_centers_[fitted.labels_[-1], -1] == 9
    assert fitted.cluster_centers_[fitted.labels_[7], 8] == 5
    assert fitted.inertia_ == pytest.approx(1 - 1 / 69_998)


@pytest.mark.parametrize("format_name", ["csr", "csc", "coo", "lil", "dok", "bsr", "dia"])
@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.csr_matrix])
def test_every_sparse_format_equals_the_dense_array(format_name, kind, rng):
    X = rng.poisson(0.3, (40, 9)) * rng.integers(1, 50, (40, 9))
    X[3] = 0
    ours, dense = (KMeans(4, random_state=0).fit(A) for A in (kind(X).asformat(format_name), X))
    assert_array_equal(ours.labels_, dense.labels_)
    assert_allclose(ours.cluster_centers_, dense.cluster_centers_, atol=1e-12)


def test_cells_stored_twice_add_up_and_the_matrix_is_left_alone():
    X = sparse.csr_array((np.uint8([200, 100, 1]), [1, 1, 0], [0, 2, 3]), (2, 2))
    assert KMeans(1).fit(X).cluster_centers_.tolist() == [[0.5, 150]]
    assert (X.data.tolist(), X.indices.tolist()) == ([200, 100, 1], [1, 1, 0])


@pytest.mark.parametrize(("part", "value"), [("indices", 99), ("indices", -1), ("indptr", 99)])
def test_a_corrupt_sparse_matrix_is_refused(part, value):
    X = sparse.csr_array(np.eye(4))
    getattr(X, part)[1] = value
    with pytest.raises(ValueError, match="corrupt sparse matrix"):
        KMeans(2).fit(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, np.ma.masked_invalid])
def test_nan_is_named(form):
    with pytest.raises(ValueError, match="NaN in row 1, column 0"):
        KMeans(2).fit(form(np.array([[0, 1], [np.nan, 2], [3, 4]])))


def test_decode_rebuilds_any_shape_of_codes():
    X = blobs(500, 3, 4)
    quantiser = KMeans(4, random_state=0).fit(X)
    codes = quantiser.predict(X)
    assert np.square(quantiser.decode(codes) - X).sum() == pytest.approx(quantiser.inertia_)
    assert quantiser.decode(codes.astype(np.uint8).reshape(20, 25)).shape == (20, 25, 3)
    assert quantiser.decode([]).shape == (0, 3)
    for bad in ([4], [-1], [0.5], ["a"]):
        with pytest.raises(ValueError, match="labels must be integers"):
            quantiser.decode(bad)


def test_frames_come_out_on_request():
    frame = pd.DataFrame(blobs(30, 2, 2), columns=["a", "b"], index=range(5, 35))
    distances = KMeans(2).set_output(transform="pandas").fit_transform(frame)
    assert distances.columns.tolist() == ["kmeans0", "kmeans1"]
    assert distances.index.equals(frame.index)


def test_warnings_and_refusals():
    X = blobs(500, 3, 4, spread=0.5)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        assert not KMeans(max_iter=1).fit(X).converged_
    with pytest.warns(RuntimeWarning, match="one start is made"):
        KMeans(2, init=X[:2], n_init=3).fit(X)
    with pytest.raises(ValueError, match="n_samples=5 should be >= n_clusters=8"):
        KMeans().fit(X[:5])
    with pytest.raises(ValueError, match=r"init must have shape \(8, 3\)"):
        KMeans(init=X[:2]).fit(X)
