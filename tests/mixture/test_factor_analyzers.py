"""What is particular to the mixture of factor analysers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from latentx import (
    PPCA,
    FactorAnalysis,
    GaussianMixture,
    MixtureClassifier,
    MixtureOfFactorAnalyzers,
    select_n_components,
)
from support import factor_rows, may_not_converge, with_holes

KINDS = [{"noise": n, "isotropic": i} for n in ("separate", "shared") for i in (False, True)]


def planted(d=8, K=3, q=2, apart=4.0):
    rng = np.random.default_rng(0)
    parts = apart * rng.normal(size=(K, d)), rng.normal(size=(K, q, d)), rng.uniform(0.2, 1, (K, d))
    weights = np.arange(2, K + 2) / np.arange(2, K + 2).sum()
    return MixtureOfFactorAnalyzers.from_parameters(weights, *parts, random_state=0)


def covariances(fit):
    diagonals = fit.noise_variance_[:, None] * np.eye(fit.n_features_in_)
    return fit.components_.swapaxes(1, 2) @ fit.components_ + diagonals


@pytest.mark.parametrize("holes", [0, 0.3])
def test_it_answers_as_the_gaussian_mixture_that_it_is(holes, each_backend):
    ours = planted(apart=0.5)
    dense = GaussianMixture.from_parameters(ours.weights_, ours.means_, covariances(ours))
    X = with_holes(dense.sample(300, random_state=0)[0], holes)
    for method in ["score_samples", "predict_proba", "predict", "impute", "entropy"]:
        assert_allclose(getattr(ours, method)(X), getattr(dense, method)(X), atol=1e-12)


@pytest.mark.parametrize("holes", [0, 0.2])
def test_planted_parameters_are_recovered_from_samples(holes):
    truth = planted()
    X = with_holes(truth.sample(60_000)[0], holes)
    fit = MixtureOfFactorAnalyzers(3, 2, random_state=0).fit(X)
    order = np.argsort(fit.weights_)
    assert_allclose(fit.weights_[order], truth.weights_, atol=0.01)
    assert_allclose(fit.means_[order], truth.means_, atol=0.05)
    assert_allclose(covariances(fit)[order], covariances(truth), atol=0.2)
    assert fit.lower_bound_ == pytest.approx(fit.score(X))
    assert fit.score(X) > truth.score(X)


@pytest.mark.parametrize("single", [FactorAnalysis(2), PPCA(2)], ids=str)
def test_one_component_is_factor_analysis_or_ppca(single):
    X = factor_rows(300, 9, 2)
    fit = MixtureOfFactorAnalyzers(1, 2, isotropic=isinstance(single, PPCA), tol=1e-12).fit(X)
    assert_allclose(covariances(fit)[0], single.fit(X).get_covariance(), atol=1e-4)
    assert fit.bic(X) == pytest.approx(single.bic(X))


@pytest.mark.parametrize(
    ("kind", "n_noises"), list(zip(KINDS, [24, 3, 8, 1], strict=True)), ids=str
)
def test_the_noise_is_tied_as_asked_and_counted(kind, n_noises):
    fit = MixtureOfFactorAnalyzers(3, 2, random_state=0, **kind).fit(planted().sample(900)[0])
    assert len(np.unique(fit.noise_variance_)) == n_noises
    assert fit.n_parameters_ == 2 + 3 * 8 + 3 * (16 - 1) + n_noises


def test_rows_too_wide_for_a_covariance():
    X, labels = planted(d=50_000, K=2, apart=1).sample(60)
    found = MixtureOfFactorAnalyzers(2, 2, noise="shared", random_state=0).fit_predict(X)
    assert len(set(zip(found, labels, strict=True))) == 2


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_common_change_of_units_and_a_constant_column_change_nothing(kind):
    X = np.c_[planted().sample(500)[0], np.full(500, 0.1)]
    fits = [
        MixtureOfFactorAnalyzers(3, 2, random_state=0, **kind).fit(X * s) for s in (1, 1e-5, 1e7)
    ]
    for fit, s in zip(fits[1:], (1e-5, 1e7), strict=True):
        assert_allclose(
            fit.noise_variance_[:, :8] / s**2, fits[0].noise_variance_[:, :8], rtol=1e-5
        )


def test_a_component_with_too_few_rows_is_reported():
    X = np.r_[factor_rows(200, 6, 2), 1e3 + factor_rows(3, 6, 2)]
    with pytest.warns(ConvergenceWarning, match="has collapsed"):
        fit = MixtureOfFactorAnalyzers(2, 2, random_state=0).fit(X)
    assert fit.collapsed_.tolist() == (fit.weights_ < 0.5).tolist()
    assert np.isfinite(fit.score_samples(X)).all()
    with pytest.raises(ValueError, match="n_factors=7 is more than n_features=6"):
        MixtureOfFactorAnalyzers(2, 7).fit(X)


def test_it_serves_selection_and_classification():
    X, labels = planted().sample(900)
    template = MixtureOfFactorAnalyzers(n_factors=2, random_state=0)
    assert select_n_components(template, X, range(1, 6)).best.n_components == 3
    classifier = MixtureClassifier(template).fit(X, labels)
    assert classifier.score(X, labels) > 0.99
    assert_allclose(classifier.predict_proba(1e3 * X[:3]), [classifier.class_prior_] * 3)


@may_not_converge
@given(
    seed=st.integers(0, 10_000),
    kind=st.sampled_from(KINDS),
    holes=st.sampled_from([0, 0.3]),
    accelerate=st.booleans(),
)
def test_em_never_goes_down(seed, kind, holes, accelerate):
    X = with_holes(planted(apart=1).sample(200, random_state=seed)[0], holes)
    options = {"tol": 0, "max_iter": 25, "accelerate": accelerate, "random_state": seed}
    fit = MixtureOfFactorAnalyzers(1 + seed % 4, 1 + seed % 3, **kind, **options).fit(X)
    assert np.diff(fit.history_).min() > -1e-9
