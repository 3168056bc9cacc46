"""Standard errors of the latent-class models."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from estimators import binary
from latentx import BernoulliMixture, CategoricalMixture, MixedTypeMixture
from support import with_holes

EXACT = {"alpha": 0, "tol": 1e-14, "max_iter": 50_000, "random_state": 0}


def test_one_class_has_the_textbook_errors(rng):
    X = np.c_[rng.normal(size=400), rng.random(400) < 0.3]
    errors = MixedTypeMixture(reg_covar=0, **EXACT).fit(X).standard_errors(X)
    variance, p = X[:, 0].var(), X[:, 1].mean()
    assert_allclose(errors.means, [[np.sqrt(variance / 400)]])
    assert_allclose(errors.variances, [[variance * np.sqrt(2 / 400)]])
    assert_allclose(errors.probabilities[0], np.sqrt(p * (1 - p) / 400))
    assert errors.weights.tolist() == [0]


@pytest.mark.parametrize("labelled", [False, True])
def test_they_equal_those_of_a_hessian_by_finite_differences(labelled, rng):
    types = ["categorical", "binary", "continuous"]

    def build(v):
        tables = [np.c_[t, 1 - t.sum(axis=1)] for t in (v[1:5].reshape(2, 2), v[5:7, None])]
        return MixedTypeMixture.from_parameters(
            [v[0], 1 - v[0]],
            tables,
            v[7:9, None],
            v[9:, None],
            column_types=types,
            reg_covar=0,
            **EXACT,
        )

    truth = build(np.array([0.6, 0.6, 0.3, 0.2, 0.3, 0.8, 0.3, 0, 3, 1, 2]))
    X, classes = truth.sample(600)
    X, weights = with_holes(X, 0.15), rng.integers(1, 3, 600)
    labels = np.where(labelled & (rng.random(600) < 0.2), classes, -1)
    fit = truth.fit(X, sample_weight=weights, labels=labels)

    def vector(w, tables, means, variances):
        return np.r_[w[0], tables[0][:, :2].ravel(), tables[1][:, 0], means[:, 0], variances[:, 0]]

    def log_likelihood(v):
        model = build(v)
        own = np.log(model.predict_proba(X)[np.arange(600), labels])
        return weights @ (model.score_samples(X) + np.where(labels >= 0, own, 0))

    best, steps = (
        vector(fit.weights_, fit.probabilities_, fit.means_, fit.variances_),
        1e-4 * np.eye(11),
    )
    signs = [(1, 1), (1, -1), (-1, 1), (-1, -1)]
    hessian = [
        [sum(s * t * log_likelihood(best + s * a + t * b) for s, t in signs) / 4e-8 for a in steps]
        for b in steps
    ]
    errors = fit.standard_errors(X, sample_weight=weights, labels=labels)
    expected = np.sqrt(np.diag(np.linalg.inv(np.negative(hessian))))
    assert_allclose(
        vector(errors.weights, errors.probabilities, errors.means, errors.variances),
        expected,
        rtol=1e-3,
    )


def test_sparse_and_categorical_forms_agree():
    X = with_holes(binary(), 0.1)
    fit = BernoulliMixture(2, random_state=0).fit(X)
    errors = fit.standard_errors(X)
    assert_allclose(fit.standard_errors(sparse.csr_array(X)).means, errors.means)
    other = CategoricalMixture(2, random_state=0).fit(X).standard_errors(X)
    assert_allclose(np.stack(other.probabilities, axis=1)[:, :, 1], errors.means, rtol=1e-3)


def test_fixed_parameters_have_no_error():
    X = binary()
    fit = BernoulliMixture(2, random_state=0, warm_start=True).fit(X)
    errors = fit.set_params(fixed={"means": [1], "weights": [0, 1]}).fit(X).standard_errors(X)
    assert errors.means[0].all()
    assert not errors.means[1].any()
    assert not errors.weights.any()


@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_parameters_on_the_boundary_have_next_to_none(read_csv, alpha):
    X = read_csv("carcinoma") - 1
    fit = BernoulliMixture(3, alpha=alpha, random_state=0).fit(X)
    errors, extreme = fit.standard_errors(X).means, np.abs(fit.means_ - 0.5) > 0.499
    assert extreme.any()
    assert errors[extreme].max() < 0.005 < errors[~extreme].min()


@pytest.mark.parametrize("alpha", [0, 1e-3])
def test_a_model_that_is_not_identified_is_refused(alpha):
    X = binary()[:, :2]
    with pytest.raises(ValueError, match="not identified"):
        BernoulliMixture(2, alpha=alpha, random_state=0).fit(X).standard_errors(X)


def test_too_many_parameters_are_refused():
    with pytest.raises(ValueError, match="offered for up to 5000"):
        BernoulliMixture.from_parameters([1], np.full((1, 6000), 0.5)).standard_errors(
            np.ones((2, 6000))
        )
