"""What every kind of mixture offers: labels, weights, held parameters and acceleration."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import entr
from sklearn.base import clone

from estimators import analysers, binary, codes, continuous, mixed
from latentx import (
    BayesianGaussianMixture,
    BernoulliMixture,
    CategoricalMixture,
    GaussianMixture,
    MixedTypeMixture,
    MixtureOfFactorAnalyzers,
)
from support import COVARIANCE_TYPES, blobs, may_not_converge, with_holes

#: The class, its data, and what `fixed` can name with the attribute that shows it.
GAUSSIAN = {"weights": "weights_", "means": "means_", "covariances": "covariances_"}
KINDS = [
    (GaussianMixture, continuous, GAUSSIAN),
    (BayesianGaussianMixture, continuous, GAUSSIAN),
    (BernoulliMixture, binary, {"weights": "weights_", "means": "means_"}),
    (CategoricalMixture, codes, {"weights": "weights_", "probabilities": "probabilities_"}),
    (
        MixedTypeMixture,
        mixed,
        {name: name + "_" for name in ["weights", "probabilities", "means", "variances"]},
    ),
    (
        MixtureOfFactorAnalyzers,
        analysers,
        {name: name + "_" for name in ["weights", "means", "components", "noise_variance"]},
    ),
]
each_kind = pytest.mark.parametrize(
    ("cls", "data", "held"), KINDS, ids=[k[0].__name__ for k in KINDS]
)
pytestmark = may_not_converge


def flat(value):
    return np.hstack(value) if isinstance(value, list) else np.asarray(value)


def begun(cls, X, k=3, **options):
    """A fit that is one iteration old, and that the next `fit` continues."""
    fit = cls(k, n_init=1, max_iter=1, random_state=0, warm_start=True).fit(X)
    return fit.set_params(**{"max_iter": 20, "tol": 0, **options})


def assert_same_parameters(one, other, held, **tolerance):
    for attribute in held.values():
        assert_allclose(flat(getattr(one, attribute)), flat(getattr(other, attribute)), **tolerance)


@each_kind
def test_weights_are_copies(cls, data, held, rng):
    X, counts = with_holes(data(), 0.1), rng.integers(0, 4, 300)
    labels = np.where(rng.random(300) < 0.1, rng.integers(3, size=300), -1)
    copies = X.repeat(counts, axis=0)
    weighted = begun(cls, X).fit(X, sample_weight=counts, labels=labels)
    repeated = begun(cls, X).fit(copies, labels=labels.repeat(counts))
    assert_same_parameters(weighted, repeated, held, rtol=1e-6, atol=1e-9)
    assert_allclose(weighted.history_, repeated.history_)
    for method in ["score", "bic", "aic", "icl", "entropy"]:
        assert_allclose(
            getattr(weighted, method)(X, sample_weight=counts), getattr(weighted, method)(copies)
        )


@each_kind
def test_with_every_label_known_the_classes_are_fitted_apart(cls, data, held, rng):
    X, labels = data(), rng.permutation(np.repeat([0, 1, 2], [50, 100, 150]))
    fit = cls(3, random_state=0)
    assert_array_equal(fit.fit_predict(X, labels=labels), labels)
    assert_allclose(fit.weights_, [1 / 6, 2 / 6, 3 / 6], atol=0.01)
    if cls is CategoricalMixture:
        means = fit.probabilities_[0] @ fit.categories_[0]
    else:
        means = fit.means_[:, 0]
    assert_allclose(means, [X[labels == k, 0].mean() for k in range(3)], atol=0.05)


@each_kind
@pytest.mark.parametrize("seed", range(4))
def test_a_few_labels_number_the_components(cls, data, held, seed):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=400)
    X = 1.0 * (rng.random((400, 24)) < np.where(np.arange(24) % 3 == truth[:, None], 0.95, 0.05))
    if data in (continuous, analysers):
        X += 0.1 * rng.normal(size=X.shape)
    labels = np.where((np.arange(400) < 12) & (truth != 1), truth, -1)
    assert np.mean(cls(3, random_state=seed).fit(X, labels=labels).predict(X) == truth) > 0.98


@each_kind
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0, 1], "one for each row"),
        ([3] * 300, r"labels\[0\] is 3"),
        (["a"] * 300, "whole numbers"),
    ],
)
def test_bad_labels_are_named(cls, data, held, labels, message):
    with pytest.raises(ValueError, match=message):
        cls(3).fit(data(), labels=labels)


@each_kind
@pytest.mark.parametrize("accelerate", [False, True])
def test_fixed_parameters_do_not_move_and_the_others_do(cls, data, held, accelerate):
    X = data()
    for name in held:
        before, after = begun(cls, X), begun(cls, X, fixed=name, accelerate=accelerate).fit(X)
        for other, attribute in held.items():
            same = np.array_equal(flat(getattr(before, attribute)), flat(getattr(after, attribute)))
            assert same == (other == name), (name, other)
        assert np.diff(after.history_).min() > -1e-6
        assert after.n_parameters_ < before.n_parameters_


@each_kind
def test_single_components_can_be_fixed(cls, data, held):
    X, name = data(), list(held)[1]
    before, after = begun(cls, X), begun(cls, X, fixed={name: [0, 2]}).fit(X)
    moved = (flat(getattr(before, held[name])) != flat(getattr(after, held[name]))).any(axis=1)
    assert moved.tolist() == [False, True, False]


def test_free_weights_share_what_a_fixed_one_leaves():
    X = np.repeat([[0.0], [10], [20]], [50, 10, 40], axis=0) + blobs(100, 1, 1, spread=0)
    start = {"weights_init": [0.2, 0.4, 0.4], "means_init": [[0], [10], [20]]}
    assert_allclose(
        GaussianMixture(3, fixed={"weights": 0}, **start).fit(X).weights_, [0.2, 0.16, 0.64]
    )


@each_kind
def test_a_fixed_parameter_needs_a_value(cls, data, held):
    with pytest.raises(ValueError, match="fixed holds the weights, but nothing gives"):
        cls(2, fixed="weights").fit(data())
    for components in [[2], "all", [0.5]]:
        with pytest.raises(ValueError, match="must list components from 0 to 1"):
            cls(2, fixed={"weights": components}).fit(data())


@each_kind
def test_a_mixture_built_from_parameters_answers_like_the_fitted_one(cls, data, held):
    X = with_holes(data(), 0.1)
    fit, options = cls(3, random_state=0).fit(X), {"random_state": 0}
    arguments = [getattr(fit, attribute) for attribute in held.values()]
    if cls is BayesianGaussianMixture:
        arguments[0] = fit.weight_concentration_
        options.update(
            mean_precision=fit.mean_precision_, degrees_of_freedom=fit.degrees_of_freedom_
        )
    if cls is MixedTypeMixture:
        options.update(column_types=fit.column_types_)
    if cls is CategoricalMixture:
        options.update(categories=fit.categories_)
    built = cls.from_parameters(*arguments, **options)
    for method in ["score_samples", "predict_proba", "impute", "bic"]:
        assert_allclose(getattr(built, method)(X), getattr(fit, method)(X), atol=1e-9)
    assert_allclose(built.sample(9)[0], fit.sample(9)[0])
    assert clone(built).fit(X).score(X) > fit.score(X) - 0.05


@each_kind
def test_acceleration_reaches_the_same_maximum_in_fewer_iterations(cls, data, held):
    X = with_holes(data(), 0.4)
    tol = 1e-8 if cls is BayesianGaussianMixture else 1e-11
    plain, quick = (
        begun(cls, X, 2, tol=tol, max_iter=5000, accelerate=a).fit(X) for a in (False, True)
    )
    assert quick.history_[-1] == pytest.approx(plain.history_[-1], abs=1e-6)
    assert quick.n_iter_ < 0.8 * plain.n_iter_


@each_kind
def test_the_criteria_follow_their_definitions(cls, data, held):
    X = data()
    fit = cls(3, random_state=0).fit(X)
    total, entropy = fit.score_samples(X).sum(), entr(fit.predict_proba(X)).sum()
    assert fit.aic(X) == pytest.approx(-2 * total + 2 * fit.n_parameters_)
    assert fit.bic(X) == pytest.approx(-2 * total + np.log(300) * fit.n_parameters_)
    assert fit.icl(X) == pytest.approx(fit.bic(X) + 2 * entropy)
    assert fit.relative_entropy(X) == pytest.approx(1 - entropy / (300 * np.log(3)))


@each_kind
def test_a_row_with_nothing_observed_gets_the_weights(cls, data, held):
    X = data()
    X[0] = np.nan
    fit = cls(2, random_state=0).fit(X)
    assert fit.score_samples(X[:1])[0] == pytest.approx(0, abs=1e-12)
    assert_allclose(fit.predict_proba(X[:1])[0], fit.weights_, atol=0.01)


@each_kind
def test_weights_that_are_proportions_leave_the_criteria_as_they_are(cls, data, held):
    X = data()
    fit = cls(2, random_state=0).fit(X)
    assert fit.bic(X, sample_weight=np.full(300, 1 / 300)) == pytest.approx(fit.bic(X))


@each_kind
def test_a_warm_start_refuses_columns_in_another_order(cls, data, held):
    frame = pd.DataFrame(data()).add_prefix("x")
    with pytest.raises(ValueError, match="order"):
        begun(cls, frame).fit(frame.iloc[:, ::-1])


@pytest.mark.parametrize("cls", [GaussianMixture, BernoulliMixture])
def test_a_label_needs_a_component_of_some_weight(cls):
    with pytest.raises(ValueError, match="labels has 1, but that component starts with weight 0"):
        cls(2, weights_init=[1, 0]).fit(binary(), labels=np.arange(300) % 2)


problems = {
    "seed": st.integers(0, 10_000),
    "k": st.integers(1, 4),
    "holes": st.sampled_from([0, 0.1, 0.4]),
    "labelled": st.booleans(),
    "accelerate": st.booleans(),
}


def assert_never_falls(estimator, X, seed, k, holes, labelled, accelerate):
    rng = np.random.default_rng(seed)
    labels = (
        np.where(rng.random(len(X)) < 0.1, rng.integers(k, size=len(X)), -1) if labelled else None
    )
    estimator.set_params(
        n_components=k, n_init=1, tol=0, max_iter=25, accelerate=accelerate, random_state=seed
    )
    estimator.fit(with_holes(X, holes), sample_weight=rng.random(len(X)) + 0.5, labels=labels)
    steps = np.r_[estimator.lower_bounds_[0], estimator.history_]
    assert np.diff(steps).min() > -1e-11 * np.abs(steps).max()


@pytest.mark.parametrize(
    "cure", [{}, {"covariance_prior": "auto"}, {"min_eigenvalue": 0.8}], ids=str
)
@given(kind=st.sampled_from(COVARIANCE_TYPES), **problems)
def test_gaussian_em_never_goes_down(cure, kind, **problem):
    X = blobs(400, 3, 3, spread=1, seed=problem["seed"])
    assert_never_falls(GaussianMixture(covariance_type=kind, reg_covar=0, **cure), X, **problem)


@given(
    kind=st.sampled_from(COVARIANCE_TYPES),
    sticks=st.sampled_from(["process", "distribution"]),
    **problems,
)
def test_the_variational_bound_never_goes_down(kind, sticks, **problem):
    options = {"covariance_type": kind, "weight_concentration_prior_type": f"dirichlet_{sticks}"}
    X = blobs(100, 3, 3, spread=1, seed=problem["seed"])
    assert_never_falls(BayesianGaussianMixture(reg_covar=0, **options), X, **problem)


@pytest.mark.parametrize(("cls", "data", "held"), KINDS[2:5])
@given(alpha=st.sampled_from([0, 1e-3, 2.0]), **problems)
def test_latent_class_em_never_goes_down(cls, data, held, alpha, **problem):
    options = {"reg_covar": 0} if cls is MixedTypeMixture else {}
    assert_never_falls(cls(alpha=alpha, **options), data(600), **problem)
