"""How arrays reach the card and come back, and what is refused."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import latentx
from latentx import (
    BayesianGaussianMixture,
    BernoulliMixture,
    GaussianAnomalyDetector,
    GaussianMixture,
    KernelDensity,
    KMeans,
)
from support import assert_identical, blobs, may_not_converge, run_python

X = (blobs(300, 12, 3) > 0) * 1.0
BRIEF = {"max_iter": 2, "random_state": 0}
ESTIMATORS = [
    GaussianMixture(2, covariance_type="spherical", **BRIEF),
    BayesianGaussianMixture(2, **BRIEF),
    BernoulliMixture(2, n_init=1, **BRIEF),
    KMeans(2, **BRIEF),
    KernelDensity(),
    GaussianAnomalyDetector(),
]
each_estimator = pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda e: type(e).__name__)
pytestmark = may_not_converge

FIT_ON_A_CARD = """
    import latentx

    class OnACard:
        def __dlpack_device__(self):
            return 2, 0

    for enter in [latentx.backend("cuda").__enter__, lambda: latentx.KMeans().fit(OnACard())]:
        try:
            enter()
        except (ImportError, RuntimeError) as error:
            print(type(error).__name__, error)
"""


def per_row(estimator):
    return getattr(estimator, "score_samples", None) or estimator.transform


def test_with_no_cupy_the_error_says_what_to_install():
    errors = run_python(f"\n    import sys; sys.modules['cupy'] = None{FIT_ON_A_CARD}").stdout
    assert errors.count("ImportError The cuda backend needs CuPy") == 2
    assert "latentx[cuda]" in errors


def test_with_no_card_the_error_says_so():
    pytest.importorskip("cupy")
    errors = run_python(FIT_ON_A_CARD, CUDA_VISIBLE_DEVICES="").stdout
    assert errors.count("RuntimeError The cuda backend found no NVIDIA card") == 2


@each_estimator
def test_tensors_come_back_as_tensors(cupy, estimator):
    torch = pytest.importorskip("torch")
    rows = torch.tensor(X, device="cuda", requires_grad=True)
    weights = torch.arange(1, 301, device="cuda")
    found = per_row(clone(estimator).fit(rows, sample_weight=weights))(rows)
    assert found.device == rows.device
    expected = per_row(clone(estimator).fit(X, sample_weight=np.arange(1, 301)))(X)
    assert_allclose(found.cpu(), expected, rtol=1e-9)


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float16])
@each_estimator
def test_other_types_give_what_they_give_on_the_host(cupy, estimator, dtype):
    rows = X.astype(dtype)
    found = per_row(clone(estimator).fit(cupy.asarray(rows)))(cupy.asarray(rows)).get()
    assert_allclose(found, per_row(clone(estimator).fit(rows))(rows), rtol=1e-9, strict=True)


@each_estimator
def test_frames_keep_their_names(cupy, estimator):
    frame = pd.DataFrame(X).add_prefix("x")
    with latentx.backend("cuda"):
        fitted = clone(estimator).fit(frame)
        found = per_row(fitted)(frame)
    assert list(fitted.feature_names_in_) == list(frame)
    assert_allclose(found, per_row(clone(estimator).fit(X))(X), rtol=1e-9)


def test_fit_predict_and_impute_stay_on_the_card(cupy):
    holed = blobs(300, 4, 2)
    holed[::5, 1], labels = np.nan, np.where(np.arange(300) < 2, np.arange(300), -1)
    mixture = GaussianMixture(2, random_state=0)
    found = mixture.fit_predict(cupy.asarray(holed), labels=cupy.asarray(labels))
    assert_array_equal(found.get(), clone(mixture).fit_predict(holed, labels=labels))
    assert_allclose(mixture.impute(cupy.asarray(holed)).get(), mixture.impute(holed))
    for estimator in (KMeans(2, random_state=0), GaussianAnomalyDetector()):
        assert_array_equal(estimator.fit_predict(cupy.asarray(X)).get(), estimator.fit_predict(X))


def test_a_threshold_is_chosen_from_labels_on_the_card(cupy):
    detector, flags = GaussianAnomalyDetector().fit(X), X[:, :3].sum(axis=1) == 2
    found = detector.select_threshold(cupy.asarray(X), cupy.asarray(flags))
    assert_allclose(found, detector.select_threshold(X, flags))


@each_estimator
def test_bad_input_is_named_and_leaves_the_fit(cupy, estimator):
    rows, spoiled = cupy.asarray(X), cupy.asarray(X)
    spoiled[277, 5] = np.inf
    with pytest.raises(NotFittedError):
        per_row(clone(estimator))(rows)
    fitted = clone(estimator).fit(rows)
    for call in (fitted.fit, per_row(fitted)):
        for bad, message in [
            (spoiled, "infinity in row 277, column 5"),
            (rows[:0], "0 sample"),
            (rows[0], "Expected 2D array"),
            (rows.astype(complex), "Complex data"),
        ]:
            with pytest.raises(ValueError, match=message):
                call(bad)
    with pytest.raises(ValueError, match="has 11 features"):
        per_row(fitted)(rows[:, 1:])
    for weights in (rows[1:, 0], -rows[:, 0], 0 * rows[:, 0], spoiled[:, 5]):
        with pytest.raises(ValueError, match="sample_weight"):
            fitted.fit(rows, sample_weight=weights)
    assert_identical(fitted, clone(estimator).fit(rows))


def test_attributes_of_the_wrong_shape_are_refused(cupy):
    for name in ("weights_", "means_", "precisions_cholesky_"):
        mixture = GaussianMixture(2, **BRIEF).fit(X)
        setattr(mixture, name, getattr(mixture, name)[..., 1:])
        with pytest.raises(ValueError, match=f"{name} has shape"):
            mixture.predict(cupy.asarray(X))


def test_what_the_backend_lacks_does_not_run_on_the_cpu(cupy):
    mixture, detector = GaussianMixture().fit(X), GaussianAnomalyDetector("full").fit(X)
    rows, manhattan = cupy.asarray(X), KernelDensity(metric="manhattan").fit(X)
    for call in [
        lambda: KMeans(2).fit(sparse.csr_array(X)),
        lambda: BernoulliMixture(2).fit(sparse.coo_array(X)),
        lambda: latentx.FactorAnalysis(2).fit(X),
        lambda: latentx.CategoricalMixture(2).fit(X),
        lambda: manhattan.score_samples(X),
        lambda: detector.explain(X),
        mixture.sample,
    ]:
        with latentx.backend("cuda"), pytest.raises(NotImplementedError, match="backend lacks"):
            call()
    for call in [
        latentx.PPCA(2).fit,
        latentx.CategoricalMixture(2).fit,
        BernoulliMixture().fit(X).impute,
        manhattan.score_samples,
        detector.explain,
    ]:
        with pytest.raises(NotImplementedError, match="backend lacks"):
            call(rows)


@pytest.fixture
def pool(cupy):
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        yield pool


@pytest.mark.parametrize("d", [2, 16, 100])
@pytest.mark.parametrize(
    "estimator", [*ESTIMATORS[:4], ESTIMATORS[5]], ids=lambda e: type(e).__name__
)
def test_a_fit_adds_a_tenth_of_the_input_and_100_mb_at_most(cupy, pool, estimator, d):
    rows = cupy.random.default_rng(0).standard_normal((10**8 // d, d), np.float32)
    if isinstance(estimator, BernoulliMixture):
        rows = (rows > 0).astype(np.float32)
    pool.free_all_blocks()
    before = pool.total_bytes()
    clone(estimator).fit(rows)
    # k-means, which also starts a Gaussian mixture, has a label for each row.
    assert pool.total_bytes() - before < rows.nbytes / 10 + 100e6 + 4 * len(rows) * (d == 2)


def test_rows_that_do_not_fit_are_streamed(cupy, pool):
    rows = np.tile(blobs(10_000, 40, 3).astype(np.float32), (100, 1))
    pool.set_limit(size=rows.nbytes * 3 // 4)
    for estimator in (GaussianMixture(3, **BRIEF), KMeans(3, **BRIEF)):
        with latentx.backend("cuda"):
            found = per_row(clone(estimator).fit(rows))(rows)
        assert_allclose(found, per_row(clone(estimator).fit(rows))(rows), rtol=1e-4)


def test_too_little_memory_is_a_memory_error(cupy, pool):
    rows = cupy.asarray(blobs(100_000, 20, 3))
    pool.set_limit(size=pool.total_bytes() + 2**20)
    with pytest.raises(MemoryError, match="The card has too little free memory"):
        GaussianMixture(30).fit(rows)


def test_threads_with_their_own_streams_share_a_model(cupy):
    fits = [clone(estimator).fit(X) for estimator in ESTIMATORS]
    expected = [per_row(fit)(cupy.asarray(X)).get() for fit in fits]

    def serve(_):
        with cupy.cuda.Stream(non_blocking=True):
            return [per_row(fit)(cupy.asarray(X)).get() for fit in fits]

    with ThreadPoolExecutor(4) as threads:
        for found in threads.map(serve, range(20)):
            assert_identical(found, expected)
