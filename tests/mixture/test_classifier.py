"""MixtureClassifier."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.datasets import load_iris
from sklearn.naive_bayes import BernoulliNB, CategoricalNB, GaussianNB

from estimators import binary, codes
from latentx import (
    BayesianGaussianMixture,
    BernoulliMixture,
    CategoricalMixture,
    GaussianMixture,
    KernelDensity,
    KMeans,
    MixedTypeMixture,
    MixtureClassifier,
)
from support import COVARIANCE_TYPES, blobs, may_not_converge, with_holes

CONTINUOUS = [
    *(GaussianMixture(2, covariance_type=kind, random_state=0) for kind in COVARIANCE_TYPES),
    BayesianGaussianMixture(2, max_iter=1000, random_state=0),
    MixedTypeMixture(2, n_init=3, random_state=0),
    KernelDensity(bandwidth="scott"),
    KernelDensity(bandwidth=2, kernel="exponential"),
]


@pytest.mark.parametrize(
    ("mixture", "peer", "X"),
    [
        (
            GaussianMixture(covariance_type="diag", reg_covar=0),
            GaussianNB(var_smoothing=0),
            blobs(300, 3, 3),
        ),
        (BernoulliMixture(alpha=1), BernoulliNB(), binary()),
        (BernoulliMixture(alpha=1), BernoulliNB(), sparse.coo_array(binary())),
        (CategoricalMixture(alpha=1), CategoricalNB(), codes()[:, :2] - codes()[:, :2].min(axis=0)),
    ],
)
def test_one_component_is_naive_bayes(mixture, peer, X, rng):
    y, weights = rng.choice(["a", "b", "c"], 300), rng.integers(3, size=300)
    ours = MixtureClassifier(mixture, background_weight=0).fit(X, y, sample_weight=weights)
    assert_allclose(ours.predict_proba(X), peer.fit(X, y, sample_weight=weights).predict_proba(X))
    assert ours.classes_.tolist() == ["a", "b", "c"]


@pytest.mark.parametrize("mixture", CONTINUOUS, ids=str)
def test_far_from_the_data_it_gives_the_priors_and_near_it_the_same_answers(mixture):
    X, y = (
        np.r_[blobs(300, 2, 2, seed=1), 0.5 * blobs(100, 2, 2, seed=2) + 6],
        np.repeat([0, 1], [300, 100]),
    )
    angles = np.linspace(0, 6, 13)
    far = np.vstack([radius * np.c_[np.cos(angles), np.sin(angles)] for radius in (1e4, 1e9, 1e30)])
    guarded, bare = (MixtureClassifier(mixture, background_weight=w).fit(X, y) for w in (1e-4, 0))
    assert_allclose(guarded.predict_proba(far), [[0.75, 0.25]] * len(far), atol=1e-3)
    assert np.abs(bare.predict_proba(far[:13]) - [0.75, 0.25]).max() > 0.2
    assert_allclose(guarded.predict_proba(X), bare.predict_proba(X), atol=0.01)


def test_the_background_is_the_books_unless_a_component_is_broader(rng):
    X, y = load_iris(return_X_y=True)
    background = MixtureClassifier().fit(X, y).background_
    assert_allclose(background.means_[0], X.mean(axis=0))
    assert_allclose(background.covariances_[0], 10 * np.cov(X.T, bias=True), atol=2e-5)
    X, y = (
        np.r_[rng.normal(size=(2000, 2)), rng.normal(size=(10, 2)) * [1, 100]],
        np.repeat([0, 1], [2000, 10]),
    )
    fit = MixtureClassifier().fit(X, y)
    assert (
        np.linalg.eigvalsh(fit.background_.covariances_[0] - fit.mixtures_[1].covariances_[0]).min()
        > 0
    )
    assert_allclose(fit.predict_proba([[0, 1e5]])[0], fit.class_prior_)


def test_holes_are_marginalised_and_priors_can_be_given():
    X, y = load_iris(return_X_y=True)
    fit = MixtureClassifier(priors=[0.2, 0.3, 0.5]).fit(with_holes(X, 0.15), y)
    assert fit.score(X, y) > 0.93
    assert_allclose(fit.predict_proba(np.full((1, 4), np.nan))[0], [0.2, 0.3, 0.5])


def test_classes_share_their_levels_and_column_types(rng):
    frame = pd.DataFrame(
        {
            "town": ["Ayr"] * 20 + ["Bath"] * 20,
            "size": np.r_[[1, 2] * 10, 3:23],
            "x": rng.normal(size=40),
        }
    )
    fit = MixtureClassifier(MixedTypeMixture()).fit(frame, y := np.repeat([False, True], 20))
    assert fit.score(frame, y) == 1
    assert fit.mixtures_[0].column_types_ == fit.mixtures_[1].column_types_


@may_not_converge
def test_a_column_that_is_constant_in_one_class_follows_the_units(rng):
    X, y = rng.normal(size=(100, 2)), np.arange(100) % 2
    X[y == 0, 1] = 0
    one, other = (MixtureClassifier().fit(s * X, y).predict_proba(s * X) for s in (1, 1e-5))
    assert_allclose(one, other, atol=1e-3)


def test_faults_name_the_class_or_the_setting():
    X, y = blobs(20, 2, 1), ["rare"] * 2 + ["usual"] * 18
    with pytest.raises(ValueError, match="class 'rare': X has too few rows"):
        MixtureClassifier(GaussianMixture(3)).fit(X, y)
    with pytest.raises(ValueError, match="mixture must be"):
        MixtureClassifier(KMeans()).fit(X, y)


@pytest.mark.parametrize(
    "mixture", [GaussianMixture(reg_covar=0.1), BernoulliMixture(), KernelDensity()]
)
def test_a_bad_cell_is_named_by_its_row_in_x(mixture):
    X = binary()
    X[201, 3] = np.inf
    with pytest.raises(ValueError, match="row 201, column 3"):
        MixtureClassifier(mixture).fit(X, np.arange(300) % 2)


@pytest.mark.parametrize("units", [[1e4, 1], [1e-2, 1]])
def test_a_kernel_on_a_column_that_is_constant_in_one_class_follows_its_units(units, rng):
    y = np.repeat([0, 1], 300)
    X, others = rng.normal(size=(2, 600, 2)) * np.c_[np.ones(600), 3 * y] * units
    assert (
        MixtureClassifier(KernelDensity(bandwidth="scott", per_feature=True))
        .fit(X, y)
        .score(others, y)
        > 0.8
    )
