"""The Bernoulli, categorical and mixed-type mixtures: their mathematics, and known answers."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import chisquare, norm

from estimators import binary
from latentx import BernoulliMixture, CategoricalMixture, GaussianMixture, MixedTypeMixture
from support import blobs, may_not_converge, with_holes

EXACT = {"alpha": 0, "tol": 1e-13, "max_iter": 50_000, "random_state": 0}
WEIGHTS = np.array([0.5, 0.3, 0.2])
TABLES = [np.random.default_rng(size).dirichlet(np.ones(size), 3) for size in (2, 3, 5)]
PATTERNS = np.array(list(product(range(2), range(3), range(5))), dtype=float)


def joint_by_enumeration(x):
    """p(x, k) and p(completed row, k): a sum over the complete rows that agree with x."""
    joint = np.array(
        [
            WEIGHTS * np.prod([t[:, int(v)] for t, v in zip(TABLES, row, strict=True)], axis=0)
            for row in PATTERNS
        ]
    )
    joint[~((x == PATTERNS) | np.isnan(x)).all(axis=1)] = 0
    return joint.sum(axis=0), joint


def test_scores_and_imputations_equal_enumeration(each_backend):
    mixture = CategoricalMixture.from_parameters(WEIGHTS, TABLES)
    X = np.array(list(product([0, 1, np.nan], [0, 1, 2, np.nan], [0, 1, 2, 3, 4, np.nan])))
    results = mixture.score_samples(X), mixture.predict_proba(X), mixture.impute(X)
    for x, score, shares, filled in zip(X, *results, strict=True):
        joint, completions = joint_by_enumeration(x)
        assert score == pytest.approx(np.log(joint.sum()), abs=1e-12)
        assert_allclose(shares, joint / joint.sum())
        chances = completions.sum(axis=1)
        assert filled.tolist() == [
            np.bincount(levels.astype(int), chances).argmax() for levels in PATTERNS.T
        ]


@may_not_converge
def test_one_iteration_equals_enumeration(each_backend):
    X = with_holes(PATTERNS, 0.3)
    fit = CategoricalMixture.from_parameters(WEIGHTS, TABLES, alpha=0.5, max_iter=1).fit(X)
    shares = np.array([(joint := joint_by_enumeration(x)[0]) / joint.sum() for x in X])
    assert_allclose(fit.weights_, shares.mean(axis=0))
    for column, table in zip(X.T, fit.probabilities_, strict=True):
        counts = shares.T @ (column[:, None] == np.arange(table.shape[1])) + 0.5
        assert_allclose(table, counts / counts.sum(axis=1, keepdims=True))


def test_samples_follow_the_model_and_are_not_sorted():
    mixture = CategoricalMixture.from_parameters(WEIGHTS, TABLES, random_state=0)
    X, labels = mixture.sample(200_000)
    counts = np.bincount((X @ [15, 5, 1]) * 3 + labels, minlength=90)
    expected = joint_by_enumeration(np.full(3, np.nan))[1].ravel()
    assert chisquare(counts, 200_000 * expected).pvalue > 1e-3
    assert 70 < (labels[:200] == 0).sum() < 130
    assert not np.array_equal(mixture.sample(50, random_state=1)[0], X[:50])


def test_a_mixed_density_is_the_product_of_its_columns(each_backend):
    means, variances = np.array([[0.0], [2], [5]]), np.array([[1.0], [4], [0.25]])
    types, levels = ["categorical", "continuous", "binary"], {0: ["x", "y", "z"]}
    mixture = MixedTypeMixture.from_parameters(
        WEIGHTS,
        [TABLES[1], TABLES[0]],
        means,
        variances,
        column_types=types,
        categories=levels,
        random_state=0,
    )
    joint = WEIGHTS * TABLES[1][:, 2] * TABLES[0][:, 1]
    densities = norm.pdf(1.5, means, np.sqrt(variances))[:, 0]
    rows = [["z", 1.5, 1], ["z", None, True]]
    assert_allclose(mixture.score_samples(rows), np.log([joint @ densities, joint.sum()]))
    assert mixture.impute(rows)[1, 1] == pytest.approx(joint @ means[:, 0] / joint.sum())
    X, labels = mixture.sample(30_000)
    assert X[labels == 1, 1].mean() == pytest.approx(2, abs=0.1)
    assert np.mean(X[labels == 1, 0] == "y") == pytest.approx(TABLES[1][1, 1], abs=0.02)
    assert mixture.n_parameters_ == 2 + 3 * (2 + 2 + 1)


def test_the_models_agree_where_they_overlap():
    X = with_holes(binary(), 0.2)
    scores = [
        cls(2, **EXACT).fit(X).score(X)
        for cls in (BernoulliMixture, CategoricalMixture, MixedTypeMixture)
    ]
    assert_allclose(scores, scores[0])
    X = with_holes(blobs(200, 3, 2), 0.2)
    gaussian = GaussianMixture(
        2, covariance_type="diag", tol=1e-12, max_iter=1000, n_init=5, random_state=0
    )
    assert MixedTypeMixture(2, **EXACT).fit(X).bic(X) == pytest.approx(gaussian.fit(X).bic(X))


@pytest.mark.parametrize("n", [5000, 60_000])
def test_planted_classes_are_recovered(n, rng):
    tables = [rng.dirichlet(np.ones(size) / 2, 3) for size in [2, 3, 5] * 4]
    means, variances = rng.normal(size=(3, 2)), 0.5 + rng.random((3, 2))
    types = ["categorical"] * 12 + ["continuous"] * 2
    X, _ = MixedTypeMixture.from_parameters(
        WEIGHTS, tables, means, variances, column_types=types
    ).sample(n, random_state=0)
    fit = MixedTypeMixture(
        3,
        column_types=types,
        categories={j: range(t.shape[1]) for j, t in enumerate(tables)},
        random_state=0,
    )
    fit.fit(with_holes(X, 0.2))
    error = 7 / np.sqrt(n)
    assert_allclose(fit.weights_, WEIGHTS, atol=error)
    assert_allclose(np.hstack(fit.probabilities_), np.hstack(tables), atol=error)
    assert_allclose([fit.means_, fit.variances_], [means, variances], atol=2 * error)


def test_long_products_do_not_underflow(each_backend):
    mixture = BernoulliMixture.from_parameters([0.25, 0.75], np.full((2, 2000), 0.5))
    for X in [np.tile([1, 0], (1, 1000)), np.tile([1, 0], (100, 1000))]:
        assert_allclose(mixture.score_samples(X), -1386.294361)
        assert_allclose(mixture.predict_proba(X)[0], [0.25, 0.75])


def test_a_pseudo_count_gives_an_unseen_outcome_its_share():
    assert BernoulliMixture(alpha=1).fit(np.zeros((8, 1))).score([[1]]) == pytest.approx(
        np.log(0.1)
    )
    assert np.isfinite(BernoulliMixture().fit(np.zeros((8, 1))).score([[1]]))


@pytest.mark.parametrize("value", [0, 1])
def test_with_no_pseudo_count_an_unseen_outcome_is_impossible(value, rng):
    X = np.c_[rng.integers(2, size=(500, 30)), np.full(500, value)]
    mixture = BernoulliMixture(2, alpha=0, n_init=1, tol=1e-4, random_state=0).fit(X)
    X[1, -1] = 1 - value
    assert_array_equal(np.flatnonzero(mixture.score_samples(X) == -np.inf), [1])
    assert_allclose(mixture.predict_proba(X).sum(axis=1), 1)


def test_fixed_probabilities_that_rule_out_a_row_show_in_the_likelihood():
    mixture = BernoulliMixture(2, means_init=[[1, 1], [0, 0]], fixed="means")
    assert mixture.fit([[0, 0], [1, 1]]).log_likelihood_ == pytest.approx(2 * np.log(0.5))
    assert mixture.fit([[0, 0], [1, 0]]).log_likelihood_ == -np.inf


def test_the_parameter_count():
    assert CategoricalMixture(3, n_init=1, random_state=0).fit(PATTERNS).n_parameters_ == 23


def test_a_class_does_not_sit_on_tied_values_if_another_start_avoids_it(rng):
    X = np.r_[np.round(3 * rng.normal(size=(150, 2))), np.round(9 + 3 * rng.normal(size=(150, 2)))]
    assert not MixedTypeMixture(4, random_state=0).fit(X).collapsed_.any()


def test_a_mixed_fit_follows_the_units(rng):
    frame = pd.DataFrame(
        {"a": np.repeat([0, 8.0], 100) + rng.normal(size=200), "b": rng.random(200) < 0.5}
    )
    small = frame.assign(a=1e-5 * frame.a)
    one, other = (MixedTypeMixture(2, random_state=0).fit(X).score(X) for X in (frame, small))
    assert other + np.log(1e-5) == pytest.approx(one, abs=1e-5)


@pytest.mark.parametrize(
    ("name", "complete", "k", "log_likelihood", "n_parameters"),
    [
        ("carcinoma", True, 2, "-317.2568", 15),
        ("carcinoma", True, 3, "-293.7050", 23),
        ("carcinoma", True, 4, "-289.2858", 31),
        ("values", True, 2, "-504.4677", 9),
        ("election", True, 3, "-16714.659", 110),
        ("election", False, 3, "-21311.536", 110),
    ],
)
def test_polcas_maxima(read_csv, name, complete, k, log_likelihood, n_parameters):
    frame = read_csv(name).iloc[:, :12]
    frame = frame.dropna() if complete else frame
    fit = CategoricalMixture(k, **EXACT).fit(frame)
    assert f"{fit.log_likelihood_:.{len(log_likelihood.partition('.')[2])}f}" == log_likelihood
    assert fit.n_parameters_ == n_parameters
    for seed in range(10):
        default = CategoricalMixture(k, random_state=seed).fit(frame)
        assert default.score(frame) > float(log_likelihood) / len(frame) - 1e-3


def test_polcas_class_shares(read_csv):
    fit = BernoulliMixture(2, **EXACT).fit(read_csv("values") - 1)
    assert_allclose(fit.weights_, [0.7208, 0.2792], atol=5e-5)
