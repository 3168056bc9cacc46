"""The detector keeps its false-alarm rate, and its sight, on thin, holed and spoiled rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_digits

from latentx import GaussianAnomalyDetector
from support import with_holes

each_kind = pytest.mark.parametrize("kind", ["diag", "full"])


def flagged(detector, X):
    return np.mean(detector.predict(X) == -1)


def correlated(n, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)) + rng.normal(size=(n, 1))


@each_kind
@pytest.mark.parametrize("n", [30, 50, 200])
def test_columns_that_one_row_varies_in_do_not_blind_it(kind, n, rng):
    for X in (rng.permutation(load_digits().data)[:n] for _ in range(5)):
        assert flagged(GaussianAnomalyDetector(kind).fit(X), X + 1000 * (np.arange(64) == 20)) == 1


@pytest.mark.parametrize(
    ("n", "d", "holes", "options"),
    [
        (120, 20, 0.3, {}),
        (60, 20, 0.3, {}),
        (300, 20, 0.3, {}),
        (20, 30, 0.1, {}),
        (20, 50, 0, {"gaussianize": True}),
        (200, 50, 0, {"gaussianize": True}),
        (60, 6, 0, {"n_components": 2}),
        (60, 50, 0, {"n_components": 2}),
    ],
    ids=str,
)
def test_few_rows_keep_the_rate_and_the_sight(n, d, holes, options):
    shares = []
    for seed in range(5):
        X = correlated(n + 1000, d, seed)
        fit = GaussianAnomalyDetector("full", random_state=0, **options).fit(
            with_holes(X[:n], holes)
        )
        shares.append(flagged(fit, X[n:]))
        assert flagged(fit, 10 * X[n:]) > 0.95
    assert np.mean(shares) < 0.05


@pytest.mark.parametrize("options", [{}, {"covariance_type": "full"}, {"n_components": 2}], ids=str)
def test_holes_in_constant_and_repeated_columns_are_no_evidence(options):
    X = np.c_[np.tile(correlated(4000, 2), 3), np.zeros((4000, 8))]
    fit = GaussianAnomalyDetector(random_state=0, **options).fit(X[:2000])
    X[:, 6:] = X[0] = np.nan
    assert flagged(fit, X) < 0.02
    assert fit.predict(X[:1]) == 1


@pytest.mark.parametrize("options", [{}, {"robust": True, "gaussianize": True}], ids=str)
def test_empty_rows_have_no_effect(options):
    X = correlated(300, 3)
    padded = GaussianAnomalyDetector(**options).fit(np.r_[np.full((700, 3), np.nan), X])
    assert_allclose(
        padded.decision_function(X), GaussianAnomalyDetector(**options).fit(X).decision_function(X)
    )


@each_kind
def test_a_column_that_few_rows_have_raises_few_alarms(kind):
    shares = []
    for seed in range(20):
        holed = (X := np.random.default_rng(seed).normal(size=(1000, 3))).copy()
        holed[5:, 2] = np.nan
        shares.append(flagged(GaussianAnomalyDetector(kind).fit(holed), X))
    assert np.mean(shares) < 0.04
    holed[1:, 2] = np.nan
    with pytest.raises(ValueError, match="only one value in column 2"):
        GaussianAnomalyDetector(kind).fit(holed)


@pytest.mark.parametrize(("d", "is_skewed"), [(6, False), (50, False), (4, True)])
def test_a_robust_fit_keeps_the_rate_on_clean_rows(d, is_skewed):
    X = np.exp(correlated(6000, d)) if is_skewed else correlated(6000, d)
    assert (
        flagged(GaussianAnomalyDetector(robust=True, gaussianize=is_skewed).fit(X[:3000]), X[3000:])
        < 0.025
    )


def test_a_transform_does_not_hide_anomalies_from_a_robust_fit(rng):
    X = rng.normal(size=(2000, 3)) + 6 * (np.arange(2000) < 400)[:, None]
    assert (
        not GaussianAnomalyDetector("full", robust=True, gaussianize=True)
        .fit(X)
        .support_[:400]
        .any()
    )


def test_a_robust_fit_looks_at_counts(rng):
    X = np.c_[rng.normal(size=(2000, 2)), rng.poisson(0.8, 2000)]
    X[:100, 2] = 100
    assert GaussianAnomalyDetector(robust=True).fit(X).predict([[0, 0, 50]]) == -1


def test_a_transform_takes_extreme_rows_and_the_other_precision(rng):
    X = np.c_[rng.lognormal(size=2000), np.full(2000, 1e9 + 0.1)]
    fit = GaussianAnomalyDetector(gaussianize=True).fit(X)
    assert flagged(fit, X.astype(np.float32)) < 0.02
    for row in (np.array([[-1e200, 0]]), np.float32([[-3e38, 0]])):
        assert -np.inf < fit.score_samples(row) < fit.threshold_


def test_rows_of_no_weight_do_not_move_the_selected_threshold():
    fit, X, y = GaussianAnomalyDetector().fit([[-1], [0], [1]]), [[0], [2], [3], [9]], [0, 0, 0, 1]
    assert fit.select_threshold(X, y, sample_weight=[1, 1, 0, 1]) == fit.select_threshold(
        [[0], [2], [9]], y[1:]
    )
