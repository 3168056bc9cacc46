"""Mixtures of experts, and latent classes under a gate."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from scipy.special import expit, logsumexp, softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression, LogisticRegression

from latentx import BernoulliMixture, CategoricalMixture, GaussianMixture, LatentClassRegression
from latentx import MixtureOfExpertsClassifier as Classifier
from latentx import MixtureOfExpertsRegressor as Regressor
from support import may_not_converge, with_holes

GATE, NOISE = np.array([[3.0, 0], [-1.5, 2.5], [-1.5, -2.5]]), np.array([0.1, 0.3, 0.5])
SLOPES = np.array([[[2.0, 0], [0, 1]], [[-1, 1], [2, 2]], [[0, -3], [-2, 0]]])


def planted(n):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, 2))
    experts = (X @ GATE.T + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return X, np.einsum("nij,nj->ni", SLOPES[experts], X) + NOISE[experts, None] * rng.normal(
        size=(n, 2)
    )


def test_planted_experts_are_recovered():
    model = Regressor(3, random_state=0).fit(*planted(20_000))
    order = np.argsort(model.noise_variance_[:, 0, 0])
    assert_allclose(model.coef_[order], SLOPES, atol=0.03)
    assert_allclose(model.gate_coef_[order], GATE, atol=0.15)
    assert_allclose(
        model.noise_variance_[order] / NOISE[:, None, None] ** 2, [np.eye(2)] * 3, atol=0.06
    )


def test_every_answer_follows_from_the_attributes():
    X, Y = planted(300)
    X, Y = X * [1e-3, 50] + [0, 1e3], Y * [7, 0.1] - 3
    model = Regressor(3, random_state=0).fit(X, Y)
    gate, means = (
        softmax(X @ model.gate_coef_.T + model.gate_intercept_, axis=1),
        np.einsum("kij,nj->nki", model.coef_, X) + model.intercept_,
    )
    joint = (
        np.log(gate)
        + np.array(
            [
                stats.multivariate_normal.logpdf(Y - means[:, k], cov=model.noise_variance_[k])
                for k in range(3)
            ]
        ).T
    )
    mean, std = model.predict(X, return_std=True)
    law, squares = (
        model.predict_distribution(X),
        means**2 + np.einsum("kii->ki", model.noise_variance_),
    )
    for ours, theirs in [
        (model.gate_weights(X), gate),
        (law.weights, gate),
        (law.means, means),
        (model.weights_, gate.mean(axis=0)),
        (mean, np.einsum("nk,nki->ni", gate, means)),
        (std**2, np.einsum("nk,nki->ni", gate, squares) - mean**2),
        (model.log_density(X, Y), logsumexp(joint, axis=1)),
        (model.responsibilities(X, Y), softmax(joint, axis=1)),
        (model.log_likelihood_, logsumexp(joint, axis=1).sum()),
    ]:
        assert_allclose(ours, theirs, rtol=1e-8, atol=1e-10)
    assert model.bic(X, Y) == pytest.approx(-2 * model.log_likelihood_ + (6 + 3 * 9) * np.log(300))
    draws = model.sample(X[:3], 40_000)
    assert (np.abs(draws.mean(axis=0) - mean[:3]) < 0.025 * std[:3]).all()
    assert_allclose(draws.std(axis=0), std[:3], rtol=0.15)


def test_samples_have_both_modes(rng):
    x = rng.uniform(1, 2, (500, 1))
    model = Regressor(gate="constant", random_state=0).fit(
        x, rng.choice([-1, 1], 500, p=[0.3, 0.7]) * x[:, 0] + 0.05 * rng.normal(size=500)
    )
    draws, law = model.sample(np.full((5000, 1), 1.5)), model.predict_distribution([[1.5]])
    assert_allclose(law.means, [[1.5, -1.5]], atol=0.02)
    assert_array_equal(model.gate_coef_, 0)
    levels = stats.norm.cdf(draws[:, None], law.means, np.sqrt(law.variances)) @ law.weights[0]
    assert stats.kstest(levels, "uniform").pvalue > 1e-3


def test_far_from_the_data(rng):
    x = np.linspace(-1, 1, 200)[:, None]
    y = np.abs(x[:, 0]) + 0.01 * rng.normal(size=200)
    model = Regressor(random_state=0).fit(x, y)
    assert np.isfinite(model.gate_coef_).all()
    assert_allclose(model.gate_weights([[-1e6], [0], [1e6]]).sum(axis=1), 1)
    assert_allclose(model.predict([[-1e6], [1e6]]), 1e6, rtol=0.02)
    assert_allclose(model.weights_, 0.5, atol=0.02)


@pytest.mark.parametrize(("alpha", "tolerance"), [(0, 1e-10), (1e-8, 1e-9)])
def test_one_expert_is_least_squares(alpha, tolerance):
    X, Y = planted(200)
    X, weights = np.c_[X, np.ones(200), X[:, 0] - X[:, 1]], np.arange(200) % 4
    theirs = LinearRegression().fit(X, Y, weights).predict(X)
    assert_allclose(Regressor(1, alpha=alpha).fit(X, Y, weights).predict(X), theirs, atol=tolerance)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_one_expert_is_logistic_regression(rng, n_classes):
    X = stats.zscore(rng.normal(size=(300, 3)))
    y = (X @ rng.normal(size=(3, n_classes)) + rng.gumbel(size=(300, n_classes))).argmax(axis=1)
    # A weight of w on each row is a penalty of 1 / w.
    weights, ones = np.full(300, 10.0 * (1 + (n_classes == 2))), np.c_[X, np.ones(300)]
    theirs = LogisticRegression(fit_intercept=False, tol=1e-10).fit(ones, y, weights)
    assert_allclose(
        Classifier(1, tol=1e-14).fit(X, y).predict_proba(X), theirs.predict_proba(ones), atol=1e-5
    )


def test_the_classifier_stops_at_a_maximum_and_recovers_its_experts(rng):
    X = stats.zscore(rng.normal(size=(12_000, 2)))
    chances = expit(4 * X[:, 0]) * expit(3 * X[:, 1]) + expit(-4 * X[:, 0]) * expit(-3 * X[:, 1])
    y = np.where(rng.random(12_000) < chances, "yes", "no")
    model = Classifier(tol=1e-13, random_state=0).fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - chances).mean() < 0.015

    def objective(theta):
        logits = np.c_[X, np.ones(12_000)] @ theta.reshape(6, 3).T
        each = softmax(logits[:, 2:].reshape(-1, 2, 2), axis=2)[
            np.arange(12_000), :, 1 * (y == "yes")
        ]
        return (
            np.log((softmax(logits[:, :2], axis=1) * each).sum(axis=1)).sum() - 0.05 * theta @ theta
        )

    theta = np.r_[
        np.c_[model.gate_coef_, model.gate_intercept_],
        np.c_[model.coef_.reshape(4, 2), model.intercept_.ravel()],
    ].ravel()
    assert objective(theta) == pytest.approx(12_000 * model.history_[-1])
    assert np.abs(optimize.approx_fprime(theta, objective, 1e-7)).max() < 2e-3
    assert model.log_density(X, y).sum() == pytest.approx(model.log_likelihood_)
    with pytest.raises(ValueError, match=r"y\[1\] is 'maybe'"):
        model.log_density(X[:2], ["no", "maybe"])


@may_not_converge
@given(
    st.integers(0, 999),
    st.integers(3, 40),
    st.integers(1, 3),
    st.sampled_from([Regressor, Classifier]),
    st.sampled_from(["softmax", "constant"]),
    st.booleans(),
)
def test_the_objective_never_falls(seed, n, k, kind, gate, has_priors):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(3, size=(n, 2)), rng.integers(2, size=n)
    priors = {} if has_priors else {"alpha": 0, "gate_alpha": 0}
    model = kind(k, gate=gate, n_init=2, max_iter=40, random_state=seed, **priors).fit(X, y)
    assert (np.diff(model.history_) > -1e-9).all()
    assert np.isfinite(model.log_density(X, y)).all()


def test_weights_are_copies_and_units_do_not_matter():
    X, Y = planted(600)
    copies, options = np.arange(600) % 3, {"tol": 1e-13, "random_state": 0}
    repeated = Regressor(3, **options).fit(X.repeat(copies, axis=0), Y.repeat(copies, axis=0))
    weighted = Regressor(3, **options).fit(X * [1e-6, 1e4], Y * 100, copies)
    assert_allclose(weighted.predict(X * [1e-6, 1e4]) / 100, repeated.predict(X), atol=1e-4)
    assert weighted.log_likelihood_ == pytest.approx(repeated.log_likelihood_ - 1200 * np.log(100))


def test_bad_targets_are_named():
    X, Y = planted(20)
    with pytest.raises(ValueError, match="y contains NaN in row 3"):
        Regressor().fit(X, np.where(np.arange(20) == 3, np.nan, 1))
    with pytest.raises(ValueError, match="y has 1 columns, but the model needs 2"):
        Regressor(1).fit(X, Y).log_density(X, Y[:, 0])


@pytest.mark.parametrize("seed", range(3))
def test_known_answers(read_csv, seed):
    tones, crash = read_csv("tonedata"), read_csv("mcycle")
    lines = Regressor(gate="constant", random_state=seed).fit(
        tones[["stretchratio"]], tones["tuned"]
    )
    assert lines.log_likelihood_ == pytest.approx(141.198, abs=5e-4)
    assert_allclose(
        np.c_[lines.intercept_, lines.coef_], [[1.916, 0.043], [-0.019, 0.992]], atol=6e-4
    )
    assert (
        Regressor(3, random_state=seed).fit(crash[["times"]], crash["accel"]).log_likelihood_
        > -580.5
    )


def test_party_sets_the_class_weights_of_voters(read_csv):
    voters = read_csv("election")
    voters = voters[[*voters.columns[:12], "PARTY"]].dropna()
    model = LatentClassRegression(CategoricalMixture(3), "PARTY", random_state=0).fit(voters)
    assert model.log_likelihood_ == pytest.approx(-16222.323, abs=1.3)
    model.set_params(gate_alpha=0, mixture__alpha=0, mixture__tol=1e-12).fit(voters)
    assert (round(model.log_likelihood_, 3), model.n_parameters_) == (-16222.323, 112)
    assert model.bic(voters) == pytest.approx(-2 * model.log_likelihood_ + 112 * np.log(1300))


def survey(n):
    rng = np.random.default_rng(0)
    Z, means = rng.normal(size=(n, 2)), rng.choice([0.15, 0.85], (3, 12))
    classes = (Z @ GATE.T / 2 + [1, 0, -1] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    return np.c_[Z, with_holes(1.0 * (rng.random((n, 12)) < means[classes]), 0.1)], means


def test_a_planted_gate_on_classes_is_recovered():
    X, means = survey(20_000)
    model = LatentClassRegression(BernoulliMixture(3), [0, 1], random_state=0).fit(X)
    assert_allclose(model.means_, means, atol=0.02)
    assert_allclose(
        np.c_[model.gate_coef_, model.gate_intercept_], np.c_[GATE / 2, [1, 0, -1]], atol=0.08
    )
    X[:, 2:] = np.nan
    assert_allclose(model.predict_proba(X), model.gate_weights(X), atol=1e-12)
    assert_allclose(model.score_samples(X), 0, atol=1e-12)


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame])
def test_answers_in_words_give_the_same_classes(kind):
    X = survey(400)[0]
    words = {
        f"q{j}": [None if np.isnan(v) else "ny"[int(v)] for v in X[:, j]] for j in range(2, 14)
    }
    frame = kind({**words, "age": X[:, 0], "pay": X[:, 1]})
    model = LatentClassRegression(CategoricalMixture(3), ["age", "pay"], random_state=0).fit(frame)
    plain = LatentClassRegression(BernoulliMixture(3), [0, 1], random_state=0).fit(X)
    assert_allclose(model.predict_proba(frame), plain.predict_proba(X), atol=1e-3)
    assert model.categories_[0].tolist() == ["n", "y"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": 5}, r"column 5.*must be known"),
        ({"covariates": range(14)}, "no answers"),
        ({"mixture": GaussianMixture()}, "mixture must be"),
        ({"mixture": BernoulliMixture(fixed="weights")}, "cannot hold"),
    ],
)
def test_bad_covariates_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        LatentClassRegression(**options).fit(survey(50)[0])


@pytest.mark.parametrize("k", [1, 2, 4])
def test_spare_experts_and_the_prior_add_no_noise(rng, k):
    x = rng.uniform(-1, 1, (400, 1))
    model = Regressor(k, random_state=0).fit(x, 2 * x[:, 0] + 1e-3 * rng.normal(size=400))
    assert np.median(model.predict(x, return_std=True)[1]) == pytest.approx(1e-3, rel=0.2)
    assert Regressor(k, random_state=0).fit(x, np.full(400, 3.0)).predict([[0]], True)[1] < 0.01


def test_an_outlying_x_does_not_flatten_the_fit(rng):
    X = rng.normal(size=(400, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert Classifier(random_state=0).fit(np.r_[X, [[9999, 0]]], np.r_[y, True]).score(X, y) > 0.95


def test_experts_with_too_few_rows_are_reported(rng):
    X = rng.normal(size=(100, 30))
    with pytest.warns(ConvergenceWarning, match="hardly more rows"):
        Regressor(3, random_state=0).fit(X, X[:, 0] + rng.normal(size=100))
