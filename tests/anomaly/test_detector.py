"""The anomaly detector's densities, thresholds and explanations."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import integrate, stats
from sklearn.metrics import fbeta_score, precision_score, recall_score, roc_auc_score

from latentx import GaussianAnomalyDetector, anomaly_split
from support import blobs, factor_rows, with_holes

each_kind = pytest.mark.parametrize("kind", ["diag", "full"])
OPTIONS = [{}, {"n_components": 2}, {"gaussianize": True}, {"robust": True}]


def flagged(detector, X):
    return np.mean(detector.predict(X) == -1)


@each_kind
def test_scores_are_marginal_log_densities(kind, each_backend):
    X = factor_rows(300, 4, 2) * [1, 1e-4, 1e3, 1] + 9
    fit, C = GaussianAnomalyDetector(kind).fit(X), np.cov(X.T, bias=True)
    units = np.sqrt(C.diagonal())
    R = C / np.outer(units, units) if kind == "full" else np.eye(4)
    for x, found in zip(holed := with_holes(X[:30], 0.2), fit.score_samples(holed), strict=True):
        seen = ~np.isnan(x)
        normal = stats.multivariate_normal(cov=R[np.ix_(seen, seen)])
        assert found == pytest.approx(
            normal.logpdf(((x - X.mean(0)) / units)[seen]) - np.log(units[seen]).sum()
        )


@each_kind
def test_the_threshold_is_the_chi_square_quantile_and_the_signs_agree(kind, rng):
    X = rng.normal(size=(1000, 2))
    fit = GaussianAnomalyDetector(kind).fit(X)
    assert 2 * (fit.score_samples(fit.means_)[0] - fit.threshold_) == pytest.approx(
        9.210340, abs=1e-6
    )
    assert 0.005 <= flagged(fit, X) <= 0.015
    assert_array_equal(fit.predict(X) == -1, fit.decision_function(X) < 0)
    assert_allclose(fit.decision_function(X), fit.score_samples(X) - fit.offset_)


@each_kind
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_tied_values_get_equal_labels(kind, options):
    X = np.r_[np.full(20, 2.0), 3, 7][:, None]
    fit = GaussianAnomalyDetector(kind, random_state=0, **options).fit(X)
    assert (fit.predict(X[:20]) == 1).all()
    assert fit.score_samples(X).argmin() == 21 or "n_components" in options


@pytest.mark.parametrize(
    ("kind", "n", "d"),
    [
        ("diag", 20, 100),
        ("diag", 200, 5),
        ("full", 20, 100),
        ("full", 50, 30),
        ("full", 200, 30),
        ("full", 5000, 8),
    ],
)
def test_new_normal_rows_raise_about_the_asked_share_of_alarms(kind, n, d):
    shares = []
    for seed in range(20):
        X = factor_rows(n + 1000, d, 2 * (kind == "full"), seed)
        fit = GaussianAnomalyDetector(kind, false_alarm_rate=0.02).fit(X[:n])
        shares.append(flagged(fit, X[n:]))
        assert flagged(fit, X[n:] + 3 * np.random.default_rng(0).normal(size=(1000, d))) > 0.8
    assert 0.005 < np.mean(shares) < 0.04


@each_kind
@pytest.mark.parametrize("options", OPTIONS[:3], ids=str)
def test_the_rate_holds_for_rows_that_are_not_gaussian(kind, options, rng):
    X = rng.standard_t(4, (40_000, 3))
    fit = GaussianAnomalyDetector(kind, random_state=0, **options).fit(X[:20_000])
    assert flagged(fit, X[20_000:]) == pytest.approx(0.01, abs=0.004)


@each_kind
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_units_constant_columns_and_holes_do_not_move_the_labels(kind, options):
    X, units = with_holes(blobs(2000, 3, 2), 0.1), np.array([1e-7, 1, 1e5])
    X = X[~np.isnan(X).all(axis=1)]
    plain, moved = (GaussianAnomalyDetector(kind, random_state=0, **options) for _ in range(2))
    padded = np.c_[X * units, np.full(len(X), 0.1)]
    assert_allclose(
        moved.fit(padded).decision_function(padded), plain.fit(X).decision_function(X), atol=0.02
    )
    assert flagged(plain, X[np.isnan(X).any(axis=1)]) < 0.02
    assert flagged(moved, padded + np.r_[0, 0, 0, 0.01]) == 1


def test_redundant_columns_change_no_label_but_must_agree():
    X = factor_rows(3000, 3, 1)
    padded = np.c_[X, X[:, 0] - 2 * X[:, 1], X[:, 2]]
    plain, fit = (GaussianAnomalyDetector("full").fit(rows) for rows in (X, padded))
    assert_allclose(fit.decision_function(padded), plain.decision_function(X), atol=1e-4)
    assert flagged(fit, padded + np.r_[0, 0, 0, 0.1, 0]) == 1


@each_kind
@pytest.mark.parametrize("n", [60, 900])
def test_weights_are_copies(kind, n, rng):
    X, counts = rng.standard_t(3, (n, 20)), rng.integers(0, 4, n)
    weighted = GaussianAnomalyDetector(kind).fit(X, sample_weight=counts)
    repeated = GaussianAnomalyDetector(kind).fit(X.repeat(counts, axis=0))
    assert_allclose(weighted.decision_function(X), repeated.decision_function(X), atol=1e-8)


@given(seed=st.integers(0, 10_000), beta=st.sampled_from([0.5, 1, 2]))
def test_the_selected_threshold_is_the_best_of_all(seed, beta):
    rng = np.random.default_rng(seed)
    X, y = np.round(2 * rng.normal(size=(14, 1))), np.r_[True, False, rng.random(12) < 0.3]
    fit = GaussianAnomalyDetector().fit([[-1], [0], [1]])
    found, scores = fit.select_threshold(X, y, beta=beta), fit.score_samples(X)
    assert found.f_score == pytest.approx(
        max(fbeta_score(y, scores <= s, beta=beta) for s in set(scores))
    )
    alarms = fit.predict(X) == -1
    assert_allclose(found[2:], [precision_score(y, alarms), recall_score(y, alarms)])
    for labels in (y.astype(int), np.where(y, -1, 1), pd.Series(y)):
        assert fit.select_threshold(X, labels, beta=beta) == found


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([0, 0, 0], "Every label is 0"),
        ([1, 1, 1], "Every label is 1"),
        ([0, 1, -1], "0 and 1"),
        (list("aba"), "0 and 1"),
        ([0, 1], "one label for each"),
    ],
)
def test_bad_labels_are_named_and_leave_the_threshold(y, message):
    fit = GaussianAnomalyDetector().fit(X := [[-1], [0], [1]])
    before = fit.threshold_
    with pytest.raises(ValueError, match=message):
        fit.select_threshold(X, y)
    assert fit.threshold_ == before


def test_the_split_follows_the_course(rng):
    y = pd.Series(rng.permutation(np.repeat([1, -1], [10_000, 20])), index=np.arange(10_020)[::-1])
    train, validation, y_validation, test, y_test = anomaly_split(y.to_frame(), y, random_state=0)
    assert train[0].value_counts().to_dict() == {1: 6000}
    for part, labels in [(validation, y_validation), (test, y_test)]:
        assert part[0].equals(labels)
        assert labels.value_counts().to_dict() == {1: 2000, -1: 10}
    assert sorted([*train.index, *validation.index, *test.index]) == list(range(10_020))


@pytest.mark.parametrize(
    ("draw", "power"),
    [
        (np.exp, 0),
        (lambda z: (z + 5) ** 2, None),
        (lambda z: 1e4 - 1e-3 * np.exp(z), 2),
        (lambda z: z, 1),
    ],
)
def test_skewed_features_become_gaussian_and_the_density_integrates_to_one(draw, power, rng):
    z = rng.normal(size=(5000, 1))
    fit = GaussianAnomalyDetector(gaussianize=True).fit(X := draw(z))
    assert power is None or fit.powers_[0] == pytest.approx(power, abs=0.1)
    assert abs(np.corrcoef(fit.explain(X)["z"], z[:, 0])[0, 1]) > 0.999
    grid = np.median(X) + X.std() * np.sinh(np.linspace(-7, 7, 200_001))
    assert integrate.trapezoid(np.exp(fit.score_samples(grid[:, None])), grid) == pytest.approx(
        1, abs=1e-4
    )
    assert fit.explain(X[:1])["expected"][0] == pytest.approx(np.median(X), abs=0.05 * X.std())


@each_kind
@pytest.mark.parametrize("distance", [6, 1e9])
def test_a_robust_fit_ignores_a_quarter_of_the_rows(kind, distance, rng):
    X = np.c_[factor_rows(2000, 4, int(kind == "full")), rng.random(2000) < 0.2]
    clean = GaussianAnomalyDetector(kind).fit(X[500:])
    X[:500, :2] += distance * np.array([1.5, -1]) * np.sign(clean.covariances_.ravel()[:2])
    fit = GaussianAnomalyDetector(kind, robust=True).fit(X)
    assert not fit.support_[:500].any()
    assert_allclose(fit.covariances_, clean.covariances_, atol=0.03)
    assert flagged(fit, X[:500]) == 1
    assert flagged(fit, X[500:]) < 0.025
    assert flagged(GaussianAnomalyDetector(kind).fit(X), X[:500]) < 0.1


def test_high_cpu_with_low_traffic_is_caught_and_explained(rng):
    load = rng.normal(size=(2000, 1))
    frame = pd.DataFrame(
        50 + 10 * (load * [0, 1, 1] + [1, 0.2, 0.2] * rng.normal(size=(2000, 3))),
        columns=["disk", "cpu", "<traffic>"],
    )
    odd = pd.DataFrame([[50, 62, 38]], columns=frame.columns)
    assert GaussianAnomalyDetector().fit(frame).predict(odd) == 1
    fit = GaussianAnomalyDetector("full").fit(frame)
    assert fit.predict(odd) == -1
    told = fit.explain(odd).to_frame().set_index("feature")
    assert told.index[-1] == "disk"
    assert_allclose(told["expected"][["cpu", "<traffic>"]], [38.5, 61.5], atol=0.3)
    assert "&lt;traffic&gt;" in fit.explain(odd)._repr_html_()


@each_kind
@pytest.mark.parametrize("n_components", [1, 2])
def test_explanations_are_the_conditionals_and_add_up(kind, n_components):
    X = blobs(600, 4, 2, spread=9)
    fit = GaussianAnomalyDetector(kind, n_components=n_components, random_state=0).fit(X)
    told = fit.explain(holed := with_holes(X[:12], 0.25)).to_frame().set_index(["row", "feature"])
    for i, x in enumerate(holed):
        k = np.nansum(np.square(x - fit.means_), axis=1).argmin()
        e, seen = x - fit.means_[k], ~np.isnan(x)
        C = fit.covariances_[k] if kind == "full" else np.diag(fit.covariances_[k])
        half = e[seen] @ np.linalg.solve(C[np.ix_(seen, seen)], e[seen]) / 2
        assert told.loc[i, "contribution"].sum() == pytest.approx(half)
        for j in range(4):
            others = seen & (np.arange(4) != j)
            gain = np.linalg.solve(C[np.ix_(others, others)], C[others, j])
            z = (e[j] - gain @ e[others]) / np.sqrt(C[j, j] - gain @ C[others, j])
            assert_allclose(
                told.loc[(i, f"x{j}"), ["expected", "z"]], [fit.means_[k, j] + gain @ e[others], z]
            )


def test_the_courses_servers(data_folder):
    with (
        np.load(data_folder / "servers_2d.npz") as small,
        np.load(data_folder / "servers_11d.npz") as large,
    ):
        fit = GaussianAnomalyDetector().fit(small["X"])
        assert_allclose(
            [fit.means_[0], fit.covariances_[0]], [[14.1122, 14.9977], [1.8326, 1.7097]], atol=5e-5
        )
        assert fit.select_threshold(small["Xval"], small["yval"]).f_score == pytest.approx(0.875)
        fit.threshold_ = np.log(8.99e-05)
        assert (fit.predict(small["X"]) == -1).sum() == 6
        assert fit.fit(large["X"]).select_threshold(
            large["Xval"], large["yval"]
        ).f_score == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("name", "kind", "area"),
    [
        ("thyroid", "diag", 0.985),
        ("thyroid", "full", 0.982),
        ("cardio", "diag", 0.963),
        ("cardio", "full", 0.945),
    ],
)
def test_known_areas_under_the_curve(data_folder, name, kind, area):
    with np.load(data_folder / f"anomaly_{name}.npz") as stored:
        X, y = stored["X"], stored["y"]
    train = (y == 0) & (np.arange(len(y)) % 2 == 0)
    scores = GaussianAnomalyDetector(kind).fit(X[train]).score_samples(X[~train])
    assert roc_auc_score(y[~train], -scores) == pytest.approx(area, abs=5e-4)
