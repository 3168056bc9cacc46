"""Ellipses, densities, profiles and anomalies are drawn where the models say."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.axes import Axes
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from estimators import answers_and_age, binary
from latentx import (
    PPCA,
    BernoulliMixture,
    CategoricalMixture,
    CliqueCovariance,
    DirichletProcessMixture,
    GaussianAnomalyDetector,
    GaussianMixture,
    KernelDensity,
    KMeans,
    LatentClassRegression,
    MixedTypeMixture,
    MixtureClassifier,
    MixtureOfFactorAnalyzers,
    plot,
)
from support import COVARIANCE_TYPES, as_matrices, blobs, with_holes

X = blobs(300, 3, 2)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def keys(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def rows(ax):
    return [text.get_text() for text in ax.get_yticklabels()]


def squared_distances(points, mean, covariance):
    return ((points - mean) @ np.linalg.inv(covariance) * (points - mean)).sum(axis=1)


def assert_ellipses(ax, means, covariances, columns, radius=2):
    angles = np.linspace(0, 6, 9)
    for patch, mean, covariance in zip(ax.patches, means, covariances, strict=True):
        rim = patch.get_patch_transform().transform(np.c_[np.cos(angles), np.sin(angles)])
        block = covariance[np.ix_(columns, columns)]
        assert_allclose(squared_distances(rim, mean[columns], block), radius**2)


@pytest.fixture
def contours(monkeypatch):
    """The vertices of each level of each call of `contour`."""
    found, contour = [], Axes.contour

    def recorded(*args, **kwargs):
        drawn = contour(*args, **kwargs)
        found.append([np.vstack([np.empty((0, 2)), *level]) for level in drawn.allsegs])
        return drawn

    monkeypatch.setattr(Axes, "contour", recorded)
    return found


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_ellipses_lie_at_that_many_deviations(kind, ax):
    frame = pd.DataFrame(with_holes(X, 0.05), columns=FRAME.columns)
    fit = GaussianMixture(2, covariance_type=kind, random_state=0).fit(frame)
    plot.ellipses(fit, frame, columns=["c", "a"], deviations=1.5, ax=ax)
    assert_ellipses(ax, fit.means_, as_matrices(kind, fit.covariances_, 2, 3), [2, 0], 1.5)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", "a")
    whole, dots = frame[["c", "a"]].notna().all(axis=1), ax.collections[0]
    assert_array_equal(dots.get_offsets()[whole], frame.loc[whole, ["c", "a"]])
    edges = np.array([patch.get_edgecolor() for patch in ax.patches])
    assert_array_equal(dots.get_facecolors()[whole, :3], edges[fit.predict(frame)][whole, :3])


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (
            MixtureOfFactorAnalyzers(2, random_state=0),
            lambda f: (
                f.means_,
                [
                    W.T @ W + np.diag(v)
                    for W, v in zip(f.components_, f.noise_variance_, strict=True)
                ],
            ),
        ),
        (
            DirichletProcessMixture(burn_in=30, max_iter=10, random_state=0),
            lambda f: (f.means_, f.covariances_),
        ),
        (GaussianAnomalyDetector(), lambda f: (f.means_, [np.diag(f.covariances_[0])])),
        (GaussianAnomalyDetector("full"), lambda f: (f.means_, f.covariances_)),
        (CliqueCovariance(edges=[(1, 2)]), lambda f: ([f.location_], [f.covariance_])),
    ],
)
def test_ellipses_of_the_other_gaussians(model, parameters, ax):
    plot.ellipses(model.fit(X), X, columns=[1, 2], min_weight=0, ax=ax)
    assert_ellipses(ax, *parameters(model), [1, 2])


def test_a_classifier_has_a_colour_for_each_class(ax):
    classes = np.where(X[:, 0] > np.median(X[:, 0]), "high", "low")
    fit = MixtureClassifier(GaussianMixture(2, random_state=0)).fit(FRAME, classes)
    plot.ellipses(fit, FRAME, columns=["b", "c"], ax=ax)
    means, covariances = (
        np.concatenate([getattr(m, name) for m in fit.mixtures_])
        for name in ("means_", "covariances_")
    )
    assert_ellipses(ax, means, covariances, [1, 2])
    first, second, third, fourth = (patch.get_edgecolor() for patch in ax.patches)
    assert first == second != third == fourth
    assert keys(ax) == ["high", "low"]


def test_light_components_are_left_out(ax):
    fit = GaussianMixture.from_parameters([0.3, 0.001, 0.699], X[:3], [np.eye(3)] * 3)
    assert keys(plot.ellipses(fit, ax=ax)) == ["0 (30%)", "2 (70%)"]


@pytest.fixture(scope="module")
def mixed():
    frame = FRAME.assign(a=np.array(["p", "q", "r"])[np.arange(300) % 3], d=X[:, 0] > 0)
    return MixedTypeMixture(2, n_init=2, random_state=0).fit(frame), frame


def test_a_mixed_model_is_drawn_in_its_continuous_columns(mixed, ax):
    fit, frame = mixed
    plot.ellipses(fit, frame, ax=ax)
    assert_ellipses(ax, fit.means_, [np.diag(v) for v in fit.variances_], [0, 1])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("b", "c")
    with pytest.raises(ValueError, match="'a', which is discrete"):
        plot.density(fit, columns=["a", "b"])


def test_a_curve_is_the_marginal_density(mixed, ax):
    fit, frame = mixed
    x, heights = plot.density(fit, frame, columns="c", ax=ax).lines[0].get_data()
    each = stats.norm.pdf(x[:, None], fit.means_[:, 1], np.sqrt(fit.variances_[:, 1]))
    assert_allclose(heights, each @ fit.weights_)
    assert sum(bar.get_width() * bar.get_height() for bar in ax.patches) == pytest.approx(1)


@pytest.mark.parametrize("model", [GaussianMixture(), PPCA(2), GaussianAnomalyDetector("full")])
def test_contours_enclose_the_stated_mass(model, contours, ax):
    plot.density(model.fit(FRAME), columns=["c", "b"], ax=ax)
    covariance = np.cov(X[:, [2, 1]].T)
    for key, points in zip(keys(ax)[::-1], contours[0], strict=True):
        inside = stats.chi2.cdf(squared_distances(points, X[:, [2, 1]].mean(axis=0), covariance), 2)
        # Three standard errors of a share among 5000 draws.
        assert_allclose(inside, float(key[:-1]) / 100, atol=0.021)


def test_a_flat_kernel_is_outlined(contours, ax):
    plot.density(KernelDensity(kernel="tophat").fit([[0, 0], [4, 0]]), ax=ax)
    (points,) = contours[0]
    assert_allclose(np.hypot(np.abs(points[:, 0] - 2) - 2, points[:, 1]), 1, atol=0.06)
    assert np.ptp(points[:, 0]) > 5.8


def test_a_model_without_marginals_says_so():
    with pytest.raises(ValueError, match="cannot integrate out columns, and this one has 3"):
        plot.density(KernelDensity().fit(X))


def profile_values(ax):
    return np.array([x[np.isfinite(x)] for x in (line.get_xdata() for line in ax.lines)])


def test_profiles_of_binary_answers(ax):
    fit = BernoulliMixture(2, n_init=2, random_state=0).fit(binary())
    assert_array_equal(
        profile_values(plot.profiles(fit, columns=[4, 1], ax=ax)), fit.means_[:, [4, 1]]
    )
    assert rows(ax) == ["x4", "x1"]
    assert ax.yaxis_inverted()


def test_profiles_of_a_mixed_model(mixed, ax):
    fit, _ = mixed
    plot.profiles(fit, ax=ax)
    overall = X[:, 1:].mean(axis=0)
    above = stats.norm.sf(overall, fit.means_, np.sqrt(fit.variances_))
    levels, flags = fit.probabilities_
    assert_allclose(profile_values(ax), np.c_[levels, above, flags[:, 1]], atol=1e-6)
    continuous = [f"b > {overall[0]:.4g}", f"c > {overall[1]:.4g}"]
    assert rows(ax) == ["a = p", "a = q", "a = r", *continuous, "d = True"]


def test_profiles_of_gaussians_are_standardised_and_centres_are_not(ax):
    fit = GaussianMixture(2, random_state=0).fit(X)
    standard = (fit.means_ - X.mean(axis=0)) / X.std(axis=0)
    assert_allclose(profile_values(plot.profiles(fit, ax=ax)), standard, atol=1e-5)
    fit = KMeans(2, random_state=0).fit(X)
    assert_array_equal(profile_values(plot.profiles(fit)), fit.cluster_centers_)


def test_profiles_leave_out_covariates(ax):
    frame = pd.DataFrame(answers_and_age()[:, ::-1], columns=["age", *"uvwxyz"])
    fit = LatentClassRegression(CategoricalMixture(2, n_init=2), "age", random_state=0).fit(frame)
    plot.profiles(fit, columns=["z", "u"], ax=ax)
    assert rows(ax) == ["z = 1", "u = 1"]
    assert_array_equal(profile_values(ax).T, [fit.probabilities_[j][:, 1] for j in (5, 0)])
    with pytest.raises(ValueError, match="'age', which is a covariate"):
        plot.profiles(fit, columns="age")


@pytest.mark.parametrize("options", [{}, {"n_components": 2}, {"gaussianize": True}])
def test_the_red_line_is_the_threshold(options, contours, ax):
    fit = GaussianAnomalyDetector("full", random_state=0, **options).fit(X[:, :2])
    plot.anomaly_contours(fit, X[:, :2], ax=ax)
    assert_allclose(fit.score_samples(contours[-1][0]), fit.threshold_, atol=0.01)
    flagged = fit.score_samples(X[:, :2]) < fit.threshold_
    assert flagged.any()
    assert_array_equal(ax.collections[1].get_offsets(), X[flagged, :2])


def test_a_distant_threshold_is_in_view(contours, ax):
    fit = GaussianAnomalyDetector().fit(X)
    fit.threshold_ = -60.0
    plot.anomaly_contours(fit, columns=[2, 0], ax=ax)
    ring, variances = contours[-1][0], fit.covariances_[0]
    # The missing column counts as one deviation from its mean.
    squared = 120 - np.log(2 * np.pi * variances).sum() - 1
    assert_allclose(np.ptp(ring, axis=0), 2 * np.sqrt(squared * variances[[2, 0]]), rtol=0.002)


def test_the_explanation_is_of_the_worst_row(ax):
    fit = GaussianAnomalyDetector().fit(FRAME)
    mean, deviations = X.mean(axis=0), np.sqrt(fit.covariances_[0])
    odd = pd.DataFrame(mean + deviations * [[1, 0, 0], [2, np.nan, -4]], columns=FRAME.columns)
    plot.explanation(fit, odd, ax=ax)
    assert (ax.get_title(), rows(ax)) == ("Row 1", ["c", "a", "b"])
    assert_allclose([bar.get_width() for bar in ax.patches], [8, 2, 0])
    assert ax.texts[0].get_text() == f"{odd['c'][1]:.4g}, expected {mean[2]:.4g}"
    assert ax.texts[2].get_text().startswith("missing")
    assert rows(plot.explanation(fit.explain(odd), row=0, n=1)) == ["a"]
