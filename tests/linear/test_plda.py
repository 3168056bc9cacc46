"""The latent identity model against joint Gaussians that are written out in full."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special, stats

from latentx import PLDA
from support import factor_rows, may_not_converge

FORMS = [{"n_within_components": 3}, {"form": "two-covariance"}, {"n_mixtures": 2}]


def people(n_people, d=4, most=5, seed=0):
    y = np.repeat(np.arange(n_people), np.random.default_rng(seed).integers(1, most + 1, n_people))
    return factor_rows(len(y), d, 1, seed) + factor_rows(n_people, d, 2, seed + 1)[y] + 3, y


def covariances(fit):
    """The weight, mean, and covariances between and within people, of each cluster."""
    parts = fit.mean_, fit.components_, fit.within_components_, fit.noise_variance_
    clusters = [parts] if len(fit.weights_) == 1 else zip(*parts, strict=True)
    for weight, (mean, F, G, noise) in zip(fit.weights_, clusters, strict=True):
        yield weight, mean, F.T @ F, G.T @ G + np.diag(noise)


def one_person(fit, X):
    """log p(the rows, all of one person)"""
    n, logs = len(X), []
    for weight, mean, B, W in covariances(fit):
        joint = np.kron(np.ones((n, n)), B) + np.kron(np.eye(n), W)
        logs.append(
            np.log(weight) + stats.multivariate_normal(np.tile(mean, n), joint).logpdf(X.ravel())
        )
    return special.logsumexp(logs)


def ratio(fit, A, B):
    return one_person(fit, np.r_[A, B]) - one_person(fit, A) - one_person(fit, B)


def test_repeated_enrolment_counts(each_backend):
    fit, three = PLDA.from_parameters([0], [[1]], [[1]]), np.ones((3, 1))
    assert fit.log_likelihood_ratio([[1]], [[1]]) == pytest.approx(0.310508, abs=1e-6)
    assert fit.log_likelihood_ratio(three, [[1]], a_ids=[0] * 3) == pytest.approx(
        0.460002, abs=1e-6
    )
    assert fit.log_likelihood_ratio([[1]], three, b_ids=[0] * 3) == pytest.approx(
        0.460002, abs=1e-6
    )


@pytest.mark.parametrize("form", ["subspace", "two-covariance"])
def test_more_columns_than_rows(form, rng):
    X, y = rng.normal(size=(12, 30)), np.repeat(range(5), [1, 2, 3, 3, 3])
    fit = PLDA(20, form=form).fit(X, y)
    assert len(fit.components_) == 4
    ratios = fit.log_likelihood_ratio(*[np.r_[X, rng.normal(size=(5, 30))]] * 2)
    assert np.abs(ratios).max() < 1e3
    assert_allclose(ratios, ratios.T, atol=1e-9)


@pytest.mark.parametrize("form", FORMS, ids=str)
def test_every_score_is_that_of_the_joint_gaussian(form, each_backend):
    X, y = people(60)
    fit = PLDA(2, random_state=0, **form).fit(X, y)
    sets = [X[y == person] for person in range(60)]
    assert len(X) * fit.history_[-1] == pytest.approx(sum(one_person(fit, rows) for rows in sets))
    assert_allclose(fit.score_samples(X[:5]), [one_person(fit, x[None]) for x in X[:5]])

    expected = np.array([[ratio(fit, a, b) for b in sets[:7]] for a in sets[:9]])
    A, B = y < 9, y < 7
    assert_allclose(fit.log_likelihood_ratio(X[A], X[B], a_ids=y[A], b_ids=y[B]), expected)
    assert_allclose(fit.verify(X[:9], X[9:18]), fit.log_likelihood_ratio(X[:9], X[9:18]).diagonal())
    against = np.array([[ratio(fit, x[None], rows) for rows in sets] for x in X[:2]])
    assert_allclose(fit.predict_proba(X[:2]), special.softmax(against, axis=1), atol=1e-12)
    assert_allclose(fit.log_likelihood_ratio(X, X[:2], a_ids=y), against.T)


def test_balanced_people_give_the_closed_form(rng):
    y = np.arange(2000) // 4
    X = factor_rows(2000, 3, 1) + 2 * factor_rows(500, 3, 2, seed=1)[y]
    means = X.reshape(500, 4, 3).mean(axis=1)
    within = np.cov((X - means[y]).T, bias=True) * 4 / 3
    ((_, _, B, W),) = covariances(PLDA(form="two-covariance", tol=1e-13).fit(X, y))
    assert_allclose(W, within, atol=1e-5)
    assert_allclose(B, np.cov(means.T, bias=True) - within / 4, atol=1e-5)


def test_planted_subspaces_are_recovered(rng):
    F, G, noise = rng.normal(size=(2, 9)), rng.normal(size=(2, 9)), rng.uniform(0.2, 1, 9)
    y = rng.integers(20_000, size=60_000)
    X = (
        rng.normal(size=(20_000, 2))[y] @ F
        + rng.normal(size=(60_000, 11)) @ np.r_[G, np.diag(noise**0.5)]
    )
    fit = PLDA(2, 2, tol=1e-8).fit(X, y)
    assert_allclose(fit.components_.T @ fit.components_, F.T @ F, atol=0.15)
    assert_allclose(fit.noise_variance_, noise, atol=0.03)
    ((_, mean, B, W),) = covariances(fit)
    assert_allclose(
        fit.transform(X[:9]), np.linalg.solve(B + W, (X[:9] - mean).T).T @ fit.components_.T
    )
    rebuilt = PLDA.from_parameters(mean, B, W)
    assert_allclose(rebuilt.verify(X[:9], X[9:18]), fit.verify(X[:9], X[9:18]))


def test_a_mixture_finds_two_kinds_of_people():
    (A, a), (B, b) = people(300, seed=0), people(100, seed=5)
    X, y = np.r_[A, 3 * B + 25], np.r_[a, b + 300]
    fit = PLDA(n_mixtures=2, random_state=0).fit(X, y)
    assert_allclose(np.sort(fit.weights_), [0.25, 0.75], atol=0.01)
    assert fit.history_[-1] > PLDA().fit(X, y).history_[-1] + 0.5


def test_new_people_are_enrolled_and_strangers_are_unknown(rng):
    y = np.arange(900) // 3
    X = factor_rows(900, 12, 1) + 5 * rng.normal(size=(300, 12))[y]
    fit, names = PLDA().fit(X[:600], y[:600]), [f"new {person}" for person in y[600:750]]
    fit.enrol(X[600:750:3], names[::3]).enrol(X[601:750:3], names[::3])
    assert fit.predict(X[:750]).tolist() == [*y[:600], *names]
    assert fit.identify(X[2::3], unknown="?").tolist() == [*y[:600:3], *names[::3], *"?" * 50]
    kept = np.arange(600, 750) % 3 < 2
    at_once = PLDA().fit(X[:600], y[:600]).enrol(X[600:750][kept], np.array(names)[kept])
    assert_allclose(at_once.enrolled_ratios(X[:9]), fit.enrolled_ratios(X[:9]))
    assert fit.enrol(X[:1], [(1, "a")], replace=True).predict(X[:2]).tolist() == [(1, "a")] * 2


@pytest.mark.parametrize("form", FORMS[:2], ids=str)
def test_weights_are_copies_and_units_do_not_matter(form, rng):
    X, y = people(50)
    counts, units = rng.integers(0, 4, len(y)), np.array([1e-6, 1, 1e4, 1])
    weighted = PLDA(**form).fit(X, y, sample_weight=counts)
    repeated = PLDA(**form).fit((X * units).repeat(counts, axis=0), y.repeat(counts))
    assert_array_equal(weighted.classes_, repeated.classes_)
    assert_allclose(weighted.predict_proba(X), repeated.predict_proba(X * units), atol=1e-7)


def test_constant_and_duplicated_columns_leave_the_ratios():
    X, y = people(200)
    padded = np.c_[X, np.full(len(y), 0.1), X[:, 0]]
    ratios = [PLDA(4, tol=1e-9).fit(rows, y).verify(rows[1:], rows[:-1]) for rows in (X, padded)]
    assert_allclose(*ratios, atol=0.01)


def test_what_cannot_be_learned_or_answered_is_named():
    X, y = people(10)
    fit = PLDA().fit(X, y)
    for call, message in [
        (lambda: PLDA().fit(X, np.arange(len(X))), "Every person has one example"),
        (lambda: PLDA().fit(X, np.zeros(len(X))), "at least 2 people"),
        (lambda: PLDA().fit(X, [None, *y[1:]]), "missing id in row 0"),
        (lambda: fit.enrol(X, y[1:]), "one id for each"),
        (lambda: fit.verify(X, X[1:]), "pairs them in order"),
        (lambda: fit.verify(X, X * np.nan), "B contains NaN in row 0"),
        (lambda: fit.identify(X, unknown=3), "id of an enrolled person"),
        (lambda: PLDA.from_parameters([0], [[1]], [[0]]), "positive definite"),
        (lambda: PLDA.from_parameters([0], [[1]], [[1]]).predict([[1]]), "Nobody is enrolled"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@may_not_converge
@given(seed=st.integers(0, 10_000), d=st.integers(1, 40), form=st.sampled_from(FORMS))
def test_em_never_goes_down(seed, d, form):
    fit = PLDA(3, tol=0, max_iter=15, random_state=seed, **form).fit(*people(14, d, seed=seed))
    assert np.diff(fit.history_).min() > -1e-8
