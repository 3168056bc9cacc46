"""Binary matrix factorisation, against enumeration and on planted features."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.special import betaln, expit, log_expit, logsumexp, softmax

from latentx import BinaryMatrixFactorization as BMF
from support import assert_frequencies, assert_identical, feature_rows, with_holes

REAL = np.array([[1.2, np.nan], [0.9, -0.7], [-0.1, 0.4]])
BINARY = np.array([[1, np.nan], [1, 0], [0, 1]])


def enumerated(X, noise):
    """With two row features and one column feature: each state's chance, and the hole's mean."""
    seen, logs, holes = ~np.isnan(X), [], []
    nodes, shares = np.polynomial.hermite_e.hermegauss(40)
    grid, log_shares = (
        np.sqrt(2) * np.array(list(product(nodes, nodes))),
        np.log(np.outer(shares, shares).ravel()),
    )
    precisions = (
        np.exp(np.linspace(-8, 22, 300))[:, None]
        if noise is None
        else np.array([[1 / (noise or 1)]])
    )
    for codes in product(range(4), range(4), range(4), range(2), range(2)):
        U, v = np.array(codes[:3])[:, None] >> np.arange(2) & 1, np.array(codes[3:])
        prior = betaln(U.sum(axis=0) + 0.75, 4 - U.sum(axis=0)).sum() + betaln(
            v.sum() + 1.5, 3 - v.sum()
        )
        design = U[:, None] * v[:, None]
        if noise == 0:
            terms = log_expit((2 * X[seen] - 1) * (grid @ design[seen].T)).sum(axis=1) + log_shares
            guesses = expit(grid @ design[0, 1])
        else:
            values, axes = np.linalg.eigh(2 * design[seen] @ design[seen].T)
            variances, y = values.clip(0) + 1 / precisions, X[seen] @ axes
            terms = stats.norm.logpdf(y, 0, np.sqrt(variances)).sum(axis=1)
            terms += (np.log(precisions) - 2.5e-6 * np.nanvar(X) * precisions)[:, 0]
            guesses = (y / variances) @ axes.T @ design[seen] @ design[0, 1] * 2
        logs.append(prior + logsumexp(terms))
        holes.append(softmax(terms) @ guesses)
    return softmax(logs), softmax(logs) @ holes


@pytest.mark.parametrize(
    ("X", "noise"),
    [(REAL, 0.4), (REAL, None), (BINARY, 0)],
    ids=["real", "learned noise", "binary"],
)
def test_the_chain_has_the_exact_posterior(X, noise):
    options = {"concentration": 1.5, "weight_variance": 2, "noise_variance": noise or None}
    model = BMF(2, 1, max_iter=16_000, n_draws=16_000, random_state=0, **options).fit(X)
    codes = np.array([np.r_[rows, columns] for rows, columns, *_ in model._draws], int)
    chances, hole = enumerated(X, noise)
    assert_frequencies(codes @ [64, 16, 4, 2, 1], chances)
    assert model.reconstruct()[0, 1] == pytest.approx(hole, abs=0.025)


def agreement(planted, found):
    return (planted[:, :, None] == found[:, None]).mean(axis=0).max(axis=1).min()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("sizes", "noise", "share"),
    [((60, 50, 3, 3), 0.5, 0), ((100, 80, 4, 4), 0.0, 0.2), ((200, 150, 5, 5), 1, 0.3)],
    ids=str,
)
def test_planted_features_are_recovered(sizes, noise, share, seed):
    X, U, V, means = feature_rows(*sizes, noise, seed)
    model = BMF(random_state=0).fit(with_holes(X, share))
    assert (model.n_row_features_, model.n_column_features_) == sizes[2:]
    assert min(agreement(U, model.row_features_), agreement(V, model.column_features_)) > 0.99
    assert np.abs(model.reconstruct() - means).mean() < 0.05
    assert (
        np.abs(model.row_features_ @ model.weights_ @ model.column_features_.T - means).mean()
        < 0.05
    )
    assert model.noise_variance_ == pytest.approx(noise**2, rel=0.1, abs=1e-4)


def test_a_large_matrix_is_searched_in_part():
    X, U, V, _ = feature_rows(1500, 700, 4, 3)
    model = BMF(burn_in=2, max_iter=3, random_state=0).fit(X)
    assert agreement(U, model.row_features_) == agreement(V, model.column_features_) == 1


def test_planted_features_of_binary_data_are_recovered(rng):
    _, U, V, _ = feature_rows(300, 250, 3, 3)
    chances = expit(U @ np.array([[4, -2, 0], [-1, 3, -3], [-3, 0, 3]]) @ V.T)
    X = with_holes(1.0 * (rng.random(chances.shape) < chances), 0.2)
    model = BMF(random_state=0).fit(X)
    assert (model.family_, model.n_row_features_, model.n_column_features_) == ("bernoulli", 3, 3)
    assert min(agreement(U, model.row_features_), agreement(V, model.column_features_)) > 0.98
    assert np.abs(model.reconstruct() - chances).mean() < 0.01
    assert np.abs(model.impute(X) - chances)[np.isnan(X)].mean() < 0.01


def test_noise_switches_every_feature_off(rng):
    model = BMF(random_state=0).fit(X := rng.normal(size=(60, 40)))
    assert (model.n_row_features_, model.n_column_features_) == (0, 0)
    assert_array_equal(model.inverse_transform(model.transform(X)), 0)


def test_new_rows_get_features_and_their_holes_are_filled():
    X, U, _, means = feature_rows(150, 60, 3, 3)
    model, new = BMF(random_state=0).fit(X[:100]), with_holes(X[100:], 0.3)
    assert agreement(U[100:], model.transform(new)) == 1
    filled, holes = model.impute(new), np.isnan(new)
    assert_array_equal(filled[~holes], new[~holes])
    assert np.abs(filled - means[100:])[holes].mean() < 0.05
    assert_allclose(model.impute(new[7:8]), filled[7:8])
    assert_allclose(model.impute(pd.DataFrame(new)), filled)
    assert_allclose(model.impute(sparse.csr_array(new)).toarray(), filled)
    assert_array_equal(model.impute(X), X)
    assert_array_equal(model.transform(sparse.csr_array((1, 60))), 0)
    assert_allclose(model.impute(np.full((1, 60), np.nan))[0], X.mean(axis=0), atol=1)


def test_sparse_scaled_and_weighted_data_give_the_same_fit():
    X, copies = with_holes(np.round(feature_rows(40, 30, 2, 2)[0]), 0.1), np.arange(40) % 3
    plain = BMF(max_iter=20, random_state=0).fit(X.repeat(copies, axis=0))
    for form, scale in [(sparse.csc_array, 1), (np.array, 2.0**-30)]:
        model = BMF(max_iter=20, random_state=0).fit(form(X * scale), sample_weight=copies)
        assert_identical(model.row_features_.repeat(copies, axis=0), plain.row_features_)
        assert_allclose(
            model.reconstruct().repeat(copies, axis=0) / scale, plain.reconstruct(), atol=1e-9
        )
        assert_array_equal(model.row_features_[copies == 0], plain.transform(X[copies == 0]))


@pytest.mark.parametrize(
    "X",
    [
        [[2.5]],
        np.zeros((4, 3)),
        np.full((5, 4), 7.0),
        np.c_[np.arange(5.0), np.full(5, np.nan)],
        1e6 + np.eye(6),
    ],
)
def test_degenerate_matrices_are_fitted(X):
    seen = ~np.isnan(X)
    assert_allclose(BMF(random_state=0).fit(X).reconstruct()[seen], np.asarray(X)[seen], atol=2.6)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (REAL, {"family": "bernoulli"}, "row 0, column 0"),
        (REAL * np.nan, {}, "only NaN"),
        (REAL * 1e60, {}, "1e50"),
        (REAL, {"n_row_features": 63}, "1 to 62"),
        (BINARY, {"noise_variance": 1}, "not for the bernoulli"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        BMF(**options).fit(X)


def test_a_large_offset_takes_one_feature():
    X, _, _, means = feature_rows(80, 60, 3, 2, 0.3)
    model = BMF(random_state=0).fit(with_holes(X, 0.2) + 1e5)
    assert np.abs(model.reconstruct() - 1e5 - means).mean() < 0.05
    assert model.noise_variance_ == pytest.approx(0.09, rel=0.1)
