"""GaussianMixture on awkward data, where the mathematics says what is right."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from latentx import GaussianMixture
from support import COVARIANCE_TYPES, STARTS, as_matrices, assert_identical, blobs, may_not_converge

each_type = pytest.mark.parametrize("kind", COVARIANCE_TYPES)
each_start = pytest.mark.parametrize("start", STARTS)
seeds = st.integers(0, 2**32 - 1)
kinds = st.sampled_from(COVARIANCE_TYPES)


def from_known_start(kind, X, scales=1.0, **options):
    k, d = 3, X.shape[1]
    inverse = np.ones(d) / np.square(scales)
    precisions = {
        "full": np.tile(np.diag(inverse), (k, 1, 1)),
        "tied": np.diag(inverse),
        "diag": np.tile(inverse, (k, 1)),
        "spherical": np.full(k, inverse[0]),
    }[kind]
    start = {"weights_init": np.ones(k) / k, "means_init": X[:k], "precisions_init": precisions}
    return GaussianMixture(k, covariance_type=kind, tol=0, max_iter=5, **start, **options)


@each_type
@each_start
def test_default_fits_follow_small_units(kind, start, rng):
    X = rng.normal(size=(400, 2)) + np.repeat([[0, 0], [8, 0]], 200, axis=0)
    options = {"covariance_type": kind, "init_params": start, "random_state": 0}
    usual, small = (GaussianMixture(2, **options).fit(rows) for rows in (X, 1e-5 * X))
    assert_allclose(small.predict_proba(1e-5 * X), usual.predict_proba(X), atol=1e-4)
    assert small.score(1e-5 * X) == pytest.approx(usual.score(X) - 2 * np.log(1e-5), abs=1e-5)


@may_not_converge
@given(seeds, kinds, st.integers(1, 12))
def test_a_change_of_units_and_origin_changes_only_the_units(seed, kind, d):
    rng, X = np.random.default_rng(seed), blobs(300, d, 3, spread=0.5, seed=seed)
    scales = np.broadcast_to(10.0 ** rng.uniform(-30, 30, 1 if kind == "spherical" else d), d)
    Y = (X + 1e3) * scales
    usual = from_known_start(kind, X, reg_covar=1e-300).fit(X)
    scaled = from_known_start(kind, Y, scales, reg_covar=1e-300).fit(Y)
    if not usual.collapsed_.any():
        assert_allclose(scaled.predict_proba(Y), usual.predict_proba(X), atol=1e-7)
        assert scaled.score(Y) == pytest.approx(usual.score(X) - np.log(scales).sum(), abs=1e-8)


@may_not_converge
@given(seeds, kinds, st.integers(1, 12))
def test_weights_equal_repeated_rows(seed, kind, d):
    X = blobs(200, d, 3, spread=0.5, seed=seed)
    weights = np.r_[1, 1, 1, np.random.default_rng(seed).integers(0, 4, 197)]
    repeated = np.repeat(X, weights, axis=0)
    ours = from_known_start(kind, X, reg_covar=1e-3).fit(X, sample_weight=weights)
    theirs = from_known_start(kind, X, reg_covar=1e-3).fit(repeated)
    assert_allclose(ours.covariances_, theirs.covariances_, rtol=1e-8, atol=1e-10)
    for method in ["score", "aic", "bic"]:
        expected = getattr(theirs, method)(repeated)
        assert getattr(ours, method)(X, sample_weight=weights) == pytest.approx(expected, rel=1e-10)


@may_not_converge
@given(seeds, kinds, st.sampled_from(STARTS), st.integers(1, 6), st.integers(1, 4))
def test_em_never_goes_down(seed, kind, start, d, k):
    X = blobs(400, d, 3, spread=1, seed=seed)
    options = {"covariance_type": kind, "init_params": start, "random_state": seed}
    fitted = GaussianMixture(k, reg_covar=1e-12, tol=0, max_iter=20, **options).fit(X)
    assert fitted.collapsed_.any() or np.diff(fitted.history_).min() > -1e-11
    assert_allclose(fitted.predict_proba(X).sum(axis=1), 1, rtol=1e-14)


@each_type
def test_planted_parameters_are_recovered(kind, rng):
    means, weights = np.array([[-3.0, 0], [0, 2], [3, 0]]), [0.5, 0.3, 0.2]
    X = means[rng.choice(3, 50_000, p=weights)] + 0.8 * rng.normal(size=(50_000, 2))
    fitted = GaussianMixture(3, covariance_type=kind, tol=1e-7, random_state=0).fit(X)
    order = fitted.means_[:, 0].argsort()
    assert_allclose(fitted.means_[order], means, atol=0.03)
    assert_allclose(fitted.weights_[order], weights, atol=0.01)
    assert_allclose(as_matrices(kind, fitted.covariances_, 3, 2) - 0.64 * np.eye(2), 0, atol=0.03)


@each_type
@each_start
def test_a_row_of_no_weight_has_no_effect(kind, start):
    X, weights = np.c_[[0.0, 2, 10, 12, 900]], np.array([1.0, 3, 1, 1, 0])
    for seed in range(10):
        options = {"covariance_type": kind, "init_params": start, "random_state": seed}
        fitted = GaussianMixture(reg_covar=0, **options).fit(X, sample_weight=weights)
        assert fitted.means_.item() == pytest.approx(14 / 3)
    log_likelihood = -3 * (np.log(2 * np.pi * np.var([0, 2, 2, 2, 10, 12])) + 1)
    assert fitted.bic(X, sample_weight=weights) == pytest.approx(2 * np.log(6) - 2 * log_likelihood)
    assert weights.tolist() == [1, 3, 1, 1, 0]


@each_type
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e4), (np.float64, 1e12)])
def test_data_far_from_the_origin_keeps_its_variances(kind, dtype, offset):
    X = (blobs(5000, 10, 2) + offset).astype(dtype)
    far, near = (
        GaussianMixture(2, covariance_type=kind, random_state=0).fit(rows)
        for rows in (X, X.astype(np.float64) - offset)
    )
    assert_allclose(np.sort(far.covariances_, None), np.sort(near.covariances_, None), atol=1e-3)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kind", ["full", "tied"])
def test_dependent_columns(kind, dtype, rng, each_backend):
    x = 1e6 * rng.normal(size=50)
    X = np.c_[x, 3 * x, x + 1].astype(dtype)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        fitted = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    assert fitted.collapsed_.all()
    assert np.linalg.eigvalsh(fitted.covariances_.astype(float)).min() > 0
    assert np.isfinite(fitted.score_samples(X)).all()
    assert np.isfinite(fitted.sample(5)[0]).all()


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_a_component_on_repeated_rows_is_reported(kind, rng, each_backend):
    X = np.r_[rng.normal(size=(100, 2)), np.full((10, 2), 7.3)]
    model = GaussianMixture(2, covariance_type=kind, random_state=0)
    with pytest.warns(ConvergenceWarning, match="collapsed"):
        spike = model.fit_predict(X)[-1]
    assert np.flatnonzero(model.collapsed_).tolist() == [spike]
    assert np.isfinite(model.score(X))
    with pytest.raises(ValueError, match=f"Component {spike} collapsed"):
        model.set_params(reg_covar=0).fit(X)


@may_not_converge
def test_the_automatic_floor(rng):
    x = rng.normal(size=200)
    X = np.c_[1e-4 * x, 50 * x, np.where(x > 0, 0.3, 0.1 + 0.2), np.zeros(200)]
    fitted = GaussianMixture(covariance_type="diag").fit(X)
    floors = fitted.covariances_[0] - X.var(axis=0)
    assert_allclose(floors, [1e-6 * X[:, 0].var(), 1e-6, 1e-6, 1e-6], rtol=1e-4)


@each_type
@each_start
def test_no_start_stops_at_the_symmetric_point(kind, start, rng):
    X = np.c_[np.repeat([-5.0, 5.0], 1000) + rng.normal(size=2000)]
    for seed in range(25):
        fitted = GaussianMixture(2, covariance_type=kind, init_params=start, random_state=seed)
        assert_allclose(
            np.sort(fitted.fit(X).means_.ravel()), [-5, 5], atol=0.15, err_msg=str(seed)
        )


def test_reported_numbers_are_those_of_the_returned_model(rng):
    X = rng.normal(size=(60, 2))
    model = GaussianMixture(3, n_init=4, max_iter=2, random_state=0)
    with pytest.warns(ConvergenceWarning, match="in 2 iterations") as caught:
        labels = model.fit_predict(X)
    assert [warning.filename for warning in caught] == [__file__]
    assert model.lower_bound_ == model.history_[-1] == pytest.approx(model.score(X), abs=1e-13)
    assert (model.n_iter_, model.converged_, len(model.history_)) == (2, False, 2)
    assert_array_equal(labels, model.predict(X))


@pytest.mark.parametrize("seed", range(8))
def test_the_count_the_flag_and_the_warning_belong_to_the_kept_restart(seed, rng):
    X, stream = rng.normal(size=(60, 2)), np.random.RandomState(seed)
    with warnings.catch_warnings(action="ignore"):
        runs = [GaussianMixture(3, max_iter=12, random_state=stream).fit(X) for _ in range(4)]
    with warnings.catch_warnings(record=True, action="always") as caught:
        kept = GaussianMixture(3, max_iter=12, n_init=4, random_state=seed).fit(X)
    assert_identical(kept, max(runs, key=lambda run: round(run.lower_bounds_[-1], 10)))
    assert any("did not converge" in str(warning.message) for warning in caught) != kept.converged_


def test_supplied_parameters_are_not_altered(each_backend):
    start = {"weights_init": [1], "means_init": [[0, 0]], "precisions_init": [[[2, 1], [1, 3]]]}
    fitted = GaussianMixture(max_iter=0, **start).fit([[1, 2], [3, 5], [0, 1]])
    assert fitted.score_samples([[1, -1]]).item() == pytest.approx(-2.533158, abs=5e-7)
    assert_allclose(fitted.precisions_, start["precisions_init"])
    assert_allclose(fitted.covariances_, np.linalg.inv(start["precisions_init"]))


@may_not_converge
@each_type
def test_a_start_far_from_every_row_stays_finite(kind):
    X = blobs(200, 2, 2)
    means = [X[0], X[1], [1e6, 1e6]]
    fitted = GaussianMixture(3, covariance_type=kind, means_init=means, random_state=0).fit(X)
    assert fitted.weights_[2] == 0
    assert np.isfinite(fitted.score_samples(X)).all()
    assert set(fitted.sample(1000)[1]) == {0, 1}


@each_type
def test_one_gaussian_on_one_column_has_two_parameters(kind, rng):
    X = rng.normal(size=(50, 1))
    deviance = 50 * (np.log(2 * np.pi * X.var()) + 1)
    fitted = GaussianMixture(covariance_type=kind, reg_covar=0).fit(X)
    assert (fitted.aic(X), fitted.bic(X)) == pytest.approx(
        (deviance + 4, deviance + 2 * np.log(50))
    )


def test_samples_are_independent_and_can_be_drawn_again():
    fitted = GaussianMixture(2, random_state=0).fit(np.c_[[-6.0, -4, 4, 6]])
    draws = [fitted.sample(1000, random_state=seed) for seed in range(300)]
    assert {X.shape for X, _ in draws} == {(1000, 1)}
    counts = [labels[:200].sum() for _, labels in draws]
    assert np.mean(counts) == pytest.approx(100, abs=1.5)
    assert np.std(counts) == pytest.approx(7.07, abs=1)
    assert_identical(fitted.sample(10), fitted.sample(10))


def test_generators_seed_a_fit():
    X = blobs(100, 2, 3)
    fits = [GaussianMixture(3, random_state=np.random.default_rng(1)).fit(X) for _ in range(2)]
    assert_identical(*fits)


def test_verbose_shows_a_bar(capsys):
    GaussianMixture(2, verbose=1, n_init=2, random_state=0).fit(blobs(100, 2, 2))
    shown = capsys.readouterr().err
    assert "start 2" in shown
    assert "log-likelihood" in shown


def test_changing_the_type_after_a_fit_does_not_change_the_fit():
    X = blobs(100, 2, 2)
    fitted = GaussianMixture(2, covariance_type="diag", warm_start=True).fit(X)
    before = fitted.score(X)
    assert fitted.set_params(covariance_type="tied").score(X) == before
    with pytest.raises(ValueError, match="warm_start=True needs"):
        fitted.fit(X)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"n_components": 4}, np.eye(3), "n_samples=3 should be >= n_components=4"),
        ({}, [[1.0, 2.0]], "1 sample"),
        ({}, 1e200 * np.eye(3), "column 0 of X are too large"),
        ({}, np.float32(1e-20 * np.eye(3)), "column 0 of X are too small for float32"),
        ({"n_components": 2, "weights_init": [0.5, 0.6]}, np.eye(3), "sum is 1.1"),
        ({"means_init": [0, 0, 0]}, np.eye(3), r"means_init must have shape \(1, 3\)"),
        ({"precisions_init": [[[1, 2], [2, 1]]]}, np.eye(2), "positive definite"),
        ({"covariance_type": "diag", "precisions_init": [[1, 0]]}, np.eye(2), "must be positive"),
        ({"random_state": -1}, np.eye(3), "random_state must be from 0"),
    ],
)
def test_refusals_name_the_cause(options, X, message):
    with pytest.raises(ValueError, match=message):
        GaussianMixture(**options).fit(X)


def test_rows_too_far_to_score_are_refused_not_given_nan():
    with pytest.raises(ValueError, match="too far from the model"):
        GaussianMixture(2).fit(blobs(50, 2, 2)).predict_proba([[1e200, 0]])


def test_sizes_that_cannot_fit_are_refused_at_once():
    with pytest.raises(MemoryError, match="covariance_type='diag'"):
        GaussianMixture(2).fit(np.broadcast_to(1.0, (2, 10**7)))
    with pytest.raises(MemoryError, match="fewer at a time"):
        GaussianMixture().fit(blobs(9, 2, 1)).sample(10**15)


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
@pytest.mark.parametrize("d", [2, 20])
def test_float32_densities_of_clusters_far_apart(kind, d, rng):
    X = (rng.normal(size=(1000, d)) + 1e5 * (np.c_[:1000] % 2)).astype(np.float32)
    mixture = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X)
    assert_allclose(mixture.score_samples(X), mixture.score_samples(X.astype(float)), rtol=1e-5)
