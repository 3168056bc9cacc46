"""Memory maps and Dask input give what an array gives."""

import pickle
import tracemalloc
from itertools import pairwise

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import latentx
from estimators import binary, codes, continuous, counts, factored, other_view, outputs
from latentx import (
    CCA,
    PPCA,
    BayesianGaussianMixture,
    BernoulliMixture,
    CategoricalMixture,
    FactorAnalysis,
    GaussianAnomalyDetector,
    GaussianMixture,
    KMeans,
    LatentDirichletAllocation,
)
from latentx._core import blocks, extension
from latentx._core.backend import backend_name
from latentx._core.dask_blocks import DaskBlocks
from mortal import Mortal
from support import COVARIANCE_TYPES, assert_identical, blobs, may_not_converge, with_holes

pytestmark = [may_not_converge, pytest.mark.filterwarnings("ignore::ResourceWarning")]

N, CHUNKS = 600, (0, 170, 1, 0, 29, *[40] * 10, 0)
FEW = {"max_iter": 4, "tol": 0, "random_state": 0}
WEIGHTS = np.where((np.arange(N) // 40 == 7) | (np.arange(N) == 170), 0, np.arange(N) % 3 + 0.5)


def holed(data):
    X = with_holes(data(N), 0.1)
    X[160:240, 1] = np.nan
    return X


CASES = [
    *(
        (GaussianMixture(3, covariance_type=kind, **FEW), continuous(N))
        for kind in COVARIANCE_TYPES
    ),
    (GaussianMixture(3, init_params="split", accelerate=True, **FEW), holed(continuous)),
    (BayesianGaussianMixture(3, **FEW), continuous(N)),
    (BayesianGaussianMixture(2, covariance_type="diag", **FEW), holed(continuous)),
    (BernoulliMixture(2, n_init=1, **FEW), holed(binary)),
    (CategoricalMixture(2, n_init=1, **FEW), holed(codes)),
    (KMeans(3, n_init=2, tol=0, random_state=0), blobs(N, 4, 3)),
    (KMeans(3, init=np.outer([0, 1, 500], np.ones(4))), blobs(N, 4, 3)),
    (FactorAnalysis(2, rotation="varimax"), factored(N)),
    (PPCA(2), factored(N)),
    (CCA(2), factored(N)),
    (GaussianAnomalyDetector(), continuous(N)),
    (GaussianAnomalyDetector("full"), continuous(N)),
    (
        LatentDirichletAllocation(
            3, max_iter=3, seed_words=[[1]], learn_doc_topic_prior=True, random_state=0
        ),
        counts(N),
    ),
]
each_case = pytest.mark.parametrize(("model", "X"), CASES, ids=lambda value: type(value).__name__)


@pytest.fixture(scope="module")
def cluster():
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(**options) as own, Client(own, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(cluster):
    with dask.config.set(scheduler=cluster.get), cluster.as_current():
        yield cluster


@pytest.fixture
def mapped(tmp_path, monkeypatch):
    monkeypatch.setattr(blocks, "LARGE", 0)
    monkeypatch.setattr(blocks, "BLOCK", 320)

    def make(X):
        np.save(path := tmp_path / f"{len(list(tmp_path.iterdir()))}.npy", X)
        return np.load(path, mmap_mode="r")

    return make


def chunked(X):
    return da.from_array(X, chunks=(CHUNKS, 3))


def partitioned(X):
    frame = X if isinstance(X, pd.DataFrame) else pd.DataFrame(X).add_prefix("x")
    bounds = np.cumsum([0, *CHUNKS])
    return dd.from_delayed([dask.delayed(frame[a:b]) for a, b in pairwise(bounds)], meta=frame[:0])


def fit(model, X, y=None, **options):
    is_pair = isinstance(model, CCA)
    return clone(model).fit(X, other_view(range(N)) if is_pair and y is None else y, **options)


def row_outputs(fitted, X):
    names = ["predict", "predict_proba", "score_samples", "transform", "decision_function"]
    return [getattr(fitted, name)(X) for name in names if hasattr(fitted, name)]


def assert_same_fit(found, plain, X):
    for name, expected in vars(plain).items():
        if name.endswith("_") and name[0] != "_" and not isinstance(expected, str | None):
            assert_allclose(getattr(found, name), expected, rtol=1e-9, atol=1e-9, err_msg=name)
    for ours, theirs in zip(row_outputs(found, X), row_outputs(plain, X), strict=True):
        assert_allclose(ours, theirs, rtol=1e-9, atol=1e-9)


@each_case
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_a_memory_map_gives_the_same(mapped, model, X, weights):
    plain, found = (fit(model, rows, sample_weight=weights) for rows in (X, mapped(X)))
    assert_same_fit(found, plain, X)
    for ours, theirs in zip(outputs(plain, mapped(X)), outputs(plain, X), strict=True):
        assert_allclose(ours, theirs, rtol=1e-12, atol=1e-12, strict=True)


@each_case
def test_a_dask_array_gives_the_same(client, model, X):
    plain = fit(model, X, sample_weight=WEIGHTS)
    assert_same_fit(fit(model, chunked(X), sample_weight=da.from_array(WEIGHTS, 77)), plain, X)
    for lazy, theirs in zip(row_outputs(plain, chunked(X)), row_outputs(plain, X), strict=True):
        assert (lazy.shape, lazy.dtype) == (theirs.shape, theirs.dtype)
        assert_allclose(lazy.compute(), theirs, rtol=1e-12, atol=1e-12)


@each_case
def test_a_dask_frame_gives_the_same_on_local_threads(model, X):
    frame = partitioned(X)
    found = fit(model, frame)
    for lazy, theirs in zip(
        row_outputs(found, frame), row_outputs(plain := fit(model, X), X), strict=True
    ):
        assert_allclose(lazy.compute(), theirs, rtol=1e-9, atol=1e-9)
    if not isinstance(model, (CCA, LatentDirichletAllocation)):
        assert found.score(frame) == pytest.approx(plain.score(X))
    with pytest.raises(ValueError, match="feature names should match"):
        row_outputs(found, frame[list(frame.columns[::-1])])


@pytest.mark.parametrize("dtype", ["i1", ">f8", "f2", "f4"])
@pytest.mark.parametrize(
    "model",
    [
        GaussianMixture(2, **FEW),
        KMeans(2, random_state=0),
        PPCA(2),
        CategoricalMixture(2, n_init=1, **FEW),
    ],
    ids=str,
)
def test_other_types_are_converted_by_the_block(mapped, model, dtype):
    X = np.asfortranarray(continuous(N).astype(dtype))
    for ours, theirs in zip(
        row_outputs(fit(model, mapped(X)), mapped(X)), row_outputs(fit(model, X), X), strict=True
    ):
        assert_allclose(
            ours,
            theirs,
            rtol=1e-4 if dtype == "f4" else 1e-9,
            atol=1e-4 if dtype == "f4" else 1e-9,
            strict=True,
        )


@pytest.mark.parametrize(
    "model",
    [
        GaussianMixture(3, **FEW),
        PPCA(2),
        GaussianAnomalyDetector("full"),
        BernoulliMixture(2, binarize=0, n_init=2, **FEW),
    ],
    ids=str,
)
def test_a_memory_map_is_never_copied_whole(mapped, monkeypatch, model):
    monkeypatch.setattr(blocks, "BLOCK", 2**16)
    monkeypatch.setattr(blocks, "_SAMPLE_ROWS", 5000)
    X = mapped(
        np.tile(continuous(1000).astype(np.int8), (500, 4))
        + np.random.default_rng(0).integers(-9, 9, (500_000, 16), np.int8)
    )
    tracemalloc.start()
    clone(model).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.size / 2


@pytest.mark.parametrize(
    "model",
    [
        GaussianMixture(4, random_state=0),
        KMeans(4, random_state=0),
        BayesianGaussianMixture(4, random_state=0),
    ],
    ids=str,
)
def test_a_start_from_a_sample_finds_sorted_clusters(mapped, monkeypatch, model):
    monkeypatch.setattr(blocks, "_SAMPLE_ROWS", 100)
    labels = np.arange(4).repeat(750)
    X = blobs(3000, 3, 1) + 20 * np.eye(4, 3)[labels]
    assert adjusted_rand_score(labels, clone(model).fit_predict(mapped(X))) == 1


def test_the_search_among_starts_and_text_in_frames(client):
    frame = pd.DataFrame(
        np.array([*"abcde", None])[np.nan_to_num(holed(codes), nan=5).astype(int)]
    ).add_prefix("q")
    frame.iloc[-1, 0] = "rare"
    plain, found = (
        CategoricalMixture(2, tol=1e-10, random_state=0).fit(rows)
        for rows in (frame, partitioned(frame))
    )
    assert_identical(found.categories_, plain.categories_)
    assert found.log_likelihood_ == pytest.approx(plain.log_likelihood_, abs=1e-3)


def test_labels_sparse_chunks_and_a_lazy_second_view(client):
    X, known = continuous(N), np.where(np.arange(N) % 9 == 0, np.arange(N) % 2, -1)
    for model, rows in [
        (GaussianMixture(2, **FEW), X),
        (BernoulliMixture(2, n_init=1, **FEW), binary(N)),
    ]:
        assert_same_fit(
            fit(model, chunked(rows), labels=known), fit(model, rows, labels=known), rows
        )
    X = counts(N)
    for model in (
        KMeans(3, random_state=0),
        LatentDirichletAllocation(3, max_iter=2, random_state=0),
    ):
        assert_same_fit(
            fit(model, da.from_array(X, (170, -1)).map_blocks(sparse.csr_array)), fit(model, X), X
        )
    X, Y = factored(N), other_view(range(N))
    scores = CCA().fit_transform(chunked(X), da.from_array(Y, (77, 2)))
    assert_allclose(dask.compute(*scores), CCA().fit_transform(X, Y), atol=1e-9)
    with pytest.raises(ValueError, match="600 and 599"):
        CCA().fit(chunked(X), da.from_array(Y[1:]))


def test_results_are_lazy_and_keep_to_their_fit():
    def explode(block):
        raise RuntimeError("computed")

    X = continuous(N)
    model = KMeans(3, random_state=0).fit(chunked(X))
    lazy, expected = model.predict(chunked(X)), model.predict(X)
    assert_array_equal(model.labels_.compute(), expected)
    assert not hasattr(pickle.loads(pickle.dumps(model)), "labels_")
    assert_array_equal(model.fit(-X) and lazy.compute(), expected)
    doomed = model.transform(chunked(X).map_blocks(explode, meta=X))
    with pytest.raises(RuntimeError, match="computed"):
        doomed.compute()


@each_case
def test_a_bad_value_is_named_with_its_row(client, mapped, model, X):
    bad = X.copy()
    bad[[321, 590], 2] = np.inf
    fitted = fit(model, X)
    for rows in (mapped(bad), chunked(bad)):
        with pytest.raises(ValueError, match="infinity in row 321, column 2"):
            fit(model, rows)
        with pytest.raises(ValueError, match="infinity in row 321, column 2"):
            np.asarray(row_outputs(fitted, rows[:400])[0])


def test_what_needs_all_the_rows_reads_a_map_and_refuses_dask(mapped):
    for model, X in [
        (FactorAnalysis(2), holed(factored)),
        (GaussianAnomalyDetector(robust=True), continuous(N)),
        (LatentDirichletAllocation(2, learning_method="online", random_state=0), counts(N)),
    ]:
        assert_same_fit(fit(model, mapped(X)), fit(model, X), X)
        with pytest.raises(ValueError, match="needs all the rows at once"):
            fit(model, chunked(X))
    with pytest.raises(ValueError, match="0 sample"):
        KMeans().fit(chunked(X)[:0])


def test_a_killed_worker_changes_nothing(client, tmp_path):
    model, X = GaussianMixture(3, max_iter=12, tol=0, random_state=0), chunked(continuous(N))
    whole = fit(model, X, sample_weight=WEIGHTS)
    client.register_plugin(Mortal(str(tmp_path / "died")), name="mortal")
    assert_identical(fit(model, X, sample_weight=WEIGHTS), whole)
    assert (tmp_path / "died").exists()
    client.wait_for_workers(2)


def test_a_task_takes_one_thread_and_the_callers_backend():
    source = DaskBlocks(chunked(continuous(N)))
    with latentx.backend("reference"):
        seen = source.reduce(
            lambda _: [(extension.native.get_num_threads(), backend_name())], blocks.add
        )
    assert set(seen) == {(1, "reference")}


def test_frames_of_unknown_length_are_scored():
    X, Y = pd.DataFrame(factored(N)).add_prefix("x"), pd.DataFrame(other_view(range(N)))
    lazy, pairs = dd.from_pandas(X, 3), CCA().fit(X, Y)
    assert pairs.score(lazy, dd.from_pandas(Y, 2)) == pytest.approx(pairs.score(X, Y))
    with pytest.raises(ValueError, match="0 sample"):
        GaussianMixture().fit(X).bic(lazy[lazy.x0 > 1e9])


@pytest.mark.parametrize("model", [KMeans(2), PPCA(2), CCA()], ids=str)
def test_a_lazy_result_is_not_gathered_into_a_frame(model):
    model = clone(model).set_output(transform="pandas").fit(factored(N), other_view(range(N)))
    with pytest.raises(ValueError, match="pandas output is set"):
        model.transform(da.from_array(factored(N)))


def test_a_column_of_times_is_named():
    frame = pd.DataFrame({"x": np.arange(9.0), "day": pd.date_range("2020", periods=9)})
    for X in (frame, dd.from_pandas(frame, 2)):
        with pytest.raises(ValueError, match="times in column 'day'"):
            KMeans(2).fit(X)
