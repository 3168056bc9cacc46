"""select_n_components."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, cross_val_score

from latentx import (
    BernoulliMixture,
    CategoricalMixture,
    GaussianMixture,
    KMeans,
    select_n_components,
)
from support import COVARIANCE_TYPES, blobs


@pytest.mark.parametrize("criterion", ["bic", "aic", "icl", "held-out"])
def test_the_table_describes_the_fits_and_the_best_is_chosen(criterion):
    X, estimator = blobs(600, 2, 3, spread=10, seed=1), GaussianMixture(random_state=0)
    best, table = select_n_components(estimator, X, [1, 2, 3], criterion)
    row = pd.DataFrame(table).query("chosen").iloc[0]
    assert best.n_components == row.n_components == 3
    assert_allclose([row.bic, row.aic, row.icl], [best.bic(X), best.aic(X), best.icl(X)])
    assert not hasattr(estimator, "means_")


def test_held_out_scores_equal_cross_validation():
    X, estimator = blobs(200, 2, 2), GaussianMixture(tol=1e-6, max_iter=1000, random_state=0)
    table = select_n_components(estimator, X, [2], "held-out", cv=KFold(4)).table
    assert table["held-out"][0] == pytest.approx(
        cross_val_score(estimator.set_params(n_components=2), X, cv=4).mean()
    )


def test_a_level_that_one_fold_lacks_is_no_error():
    X = [["a", "x"]] * 20 + [["b", "y"]] * 20 + [["rare", "x"]]
    assert (
        select_n_components(
            CategoricalMixture(n_init=4, random_state=0), X, [1, 2], "held-out"
        ).best.n_components
        == 2
    )


def test_a_collapsed_fit_does_not_win():
    X = np.r_[blobs(100, 2, 1), np.full((5, 2), 9.0)]
    best, table = select_n_components(GaussianMixture(random_state=0), X, [1, 2])
    assert table["bic"][1] < table["bic"][0]
    assert table["collapsed"].tolist() == [False, True]
    assert best.n_components == 1


@pytest.mark.parametrize("seed", range(5))
def test_mclusts_choice_for_old_faithful(read_csv, seed):
    X = read_csv("faithful")
    best, _ = select_n_components(
        GaussianMixture(random_state=seed), X, range(1, 6), covariance_types=COVARIANCE_TYPES
    )
    assert (best.n_components, best.covariance_type) == (3, "tied")
    assert best.bic(X) == pytest.approx(2314.296, abs=1e-3)


def test_polcas_choice_for_carcinoma(read_csv):
    X = read_csv("carcinoma") - 1
    best, table = select_n_components(BernoulliMixture(alpha=0, random_state=0), X, [2, 3, 4])
    assert table["n_parameters"].tolist() == [15, 23, 31]
    assert best.bic(X) == pytest.approx(697.136, abs=5e-4)


@pytest.mark.parametrize(
    ("estimator", "options", "message"),
    [
        (KMeans(), {}, "must be a latentx mixture"),
        (GaussianMixture(), {"candidates": 3}, "such as range"),
        (GaussianMixture(), {"candidates": [0]}, "at least 1"),
        (GaussianMixture(), {"candidates": [1, 99]}, "too few rows"),
        (GaussianMixture(), {"criterion": "best"}, "criterion"),
        (GaussianMixture(), {"covariance_types": ["round"]}, "covariance_type"),
        (BernoulliMixture(), {"covariance_types": ["full"]}, "Gaussian mixtures only"),
    ],
)
def test_bad_arguments_are_named(estimator, options, message):
    with pytest.raises(ValueError, match=message):
        select_n_components(estimator, blobs(20, 2, 1), **{"candidates": [1], **options})


def test_a_type_that_cannot_win_is_warned_about():
    X = np.c_[blobs(100, 2, 2), np.ones(100)]
    with pytest.warns(ConvergenceWarning, match=r"types \['full'\] has collapsed"):
        select_n_components(
            GaussianMixture(random_state=0), X, [1, 2], covariance_types=["full", "spherical"]
        )
