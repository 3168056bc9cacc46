"""Rasch against R, against enumeration and quadrature, and on awkward answers."""

import itertools
import math
import pickle
import pickletools

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import minimize
from scipy.special import expit, log_expit, log_softmax, logsumexp, softmax
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

import latentx
from estimators import ITEM_MODELS, exam
from latentx import Rasch
from support import assert_identical, with_holes

METHODS = ["marginal", "conditional", "joint", "bayesian"]
each_model = pytest.mark.parametrize("model", ITEM_MODELS, ids=repr)
each_method = pytest.mark.parametrize("method", METHODS)
X = with_holes(exam(300, 7, 3)[0], 0.15)


def test_lsat6_conditional(read_csv):
    fit = Rasch("conditional").fit(read_csv("lsat6"))
    assert fit.log_likelihood_ == pytest.approx(-1091.5697, abs=6e-5)
    assert_allclose(fit.difficulties_, [-1.2561, 0.4749, 1.2360, 0.1684, -0.6232], atol=6e-5)
    assert_allclose(fit.difficulties_se_, [0.1044, 0.0699, 0.0688, 0.0726, 0.0859], atol=6e-5)


def test_conditional_with_gaps_and_with_partial_credit(read_csv):
    fit = Rasch("conditional").fit(read_csv("ability"))
    assert fit.log_likelihood_ == pytest.approx(-8630.217, abs=6e-4)
    assert_allclose(fit.difficulties_[:4], [-0.9529, -1.2539, -1.3360, -0.7653], atol=6e-5)
    fit = Rasch("conditional").fit(read_csv("bfi")[[f"N{j}" for j in range(1, 6)]].dropna())
    assert fit.log_likelihood_ == pytest.approx(-12905.433, abs=6e-4)
    assert fit.thresholds_.size - 1 == 24


def test_lsat6_marginal(read_csv):
    fit = Rasch().fit(read_csv("lsat6"))
    assert fit.ability_std_ == pytest.approx(0.7551, abs=6e-5)
    assert_allclose(fit.difficulties_, [-2.7300, -0.9986, -0.2399, -1.3065, -2.0994], atol=6e-5)


@pytest.mark.parametrize(
    ("name", "discrimination", "expected"),
    [
        *[("lsat6", False, -2466.938), ("lsat7", False, -2664.901), ("ability", False, -12693.891)],
        *[("lsat6", True, -2466.653), ("lsat7", True, -2658.805), ("ability", True, -12612.701)],
        ("bronco", False, -952.324),
    ],
)
def test_marginal_likelihoods(read_csv, name, discrimination, expected):
    fit = Rasch(discrimination=discrimination).fit(table := read_csv(name))
    assert fit.log_likelihood_ == pytest.approx(expected, abs=6e-4)
    assert fit.score(table) * len(table) == pytest.approx(expected, abs=6e-4)
    if name == "bronco":
        assert (np.argsort(-fit.difficulties_)[:3] + 1).tolist() == [18, 19, 17]


def hessian_of(loss, x, h=1e-3):
    steps = h * np.eye(len(x))
    return np.array(
        [
            [loss(x + a + b) - loss(x + a - b) - loss(x - a + b) + loss(x - a - b) for a in steps]
            for b in steps
        ]
    ) / (4 * h * h)


@pytest.mark.parametrize("form", ["credit", "slopes", "unordered"])
def test_marginal_against_gauss_hermite(form):
    rows, (nodes, weights) = X[:, :4], np.polynomial.hermite_e.hermegauss(61)
    given = rows[:, :, None] == np.arange(3)

    def tables(x):
        slopes = (
            np.c_[np.zeros(4), x[8:].reshape(4, 2)]
            if form == "unordered"
            else x[8:, None] * np.tile(range(3), (4, 1))
        )
        return slopes, np.c_[np.zeros(4), x[:8].reshape(4, 2)]

    start = np.r_[np.zeros(8), {"credit": [1], "slopes": [1] * 4, "unordered": [1, 2] * 4}[form]]

    def loss(x):
        slopes, offsets = tables(x)
        logs = np.einsum(
            "pik,ikq->pq", given, log_softmax(slopes[..., None] * nodes - offsets[..., None], 1)
        )
        prior = 0.02 * np.square(x - start)[8:].sum() * (form != "credit")
        return prior - logsumexp(logs, 1, weights / weights.sum()).sum()

    def difficulties(x):
        slopes, offsets = tables(x)
        return offsets[:, 2] / (2 if form == "credit" else slopes[:, 2])

    x = minimize(loss, start, jac="3-point", options={"gtol": 1e-6}).x
    fit = Rasch(
        discrimination=form == "slopes", answers="unordered" if form == "unordered" else "ordered"
    ).fit(rows)
    assert fit.history_[-1] == pytest.approx(-loss(x), abs=1e-4)
    assert_allclose([fit.slopes_ * fit.ability_std_, fit.offsets_], tables(x), atol=1e-4)
    jacobian = (
        np.array([difficulties(x + h) - difficulties(x - h) for h in 1e-6 * np.eye(len(x))]) / 2e-6
    )
    variances = np.diag(jacobian.T @ np.linalg.solve(hessian_of(loss, x), jacobian))
    assert_allclose(fit.difficulties_se_**2, variances, rtol=1e-3)


def test_conditional_against_enumeration():
    fit = Rasch("conditional").fit(rows := X[:, :4])

    def log_likelihood(offsets):
        total = 0.0
        for row in rows:
            asked = np.flatnonzero(~np.isnan(row))
            rivals = [
                a
                for a in itertools.product(range(3), repeat=len(asked))
                if sum(a) == np.nansum(row)
            ]
            logs = -offsets[asked, np.array(rivals, int)].sum(axis=1)
            total += -offsets[asked, row[asked].astype(int)].sum() - logsumexp(logs)
        return total

    assert log_likelihood(fit.offsets_) == pytest.approx(fit.log_likelihood_)
    for step in 1e-4 * np.eye(12).reshape(-1, 4, 3)[::2]:
        assert abs(log_likelihood(fit.offsets_ + step) - log_likelihood(fit.offsets_ - step)) < 1e-7


def test_joint_solves_the_likelihood_equations_and_reports_the_fit():
    fit = Rasch("joint").fit(rows := with_holes(exam(400, 9, 2)[0], 0.1))
    rows, theta = rows[~fit.extreme_persons_], fit.abilities_[~fit.extreme_persons_]
    gaps = np.where(np.isnan(rows), np.nan, theta[:, None] - fit.difficulties_)
    residuals, variances = rows - expit(gaps), expit(gaps) * expit(-gaps)
    assert_allclose(np.r_[np.nansum(residuals, 0), np.nansum(residuals, 1)], 0, atol=1e-4)
    assert fit.log_likelihood_ == pytest.approx(np.nansum(log_expit(gaps * (2 * rows - 1))))
    assert_allclose(fit.difficulties_se_, np.nansum(variances, 0) ** -0.5, rtol=1e-5)
    assert_allclose(
        fit.abilities_se_[~fit.extreme_persons_], np.nansum(variances, 1) ** -0.5, rtol=1e-5
    )
    assert_allclose(fit.infit_, np.nansum(residuals**2, 0) / np.nansum(variances, 0))
    assert_allclose(fit.outfit_, np.nanmean(residuals**2 / variances, 0))
    assert_allclose(
        fit.person_outfit_[~fit.extreme_persons_], np.nanmean(residuals**2 / variances, 1)
    )
    assert_allclose(
        fit.information(theta[:1]),
        (expit(theta[0] - fit.difficulties_) * expit(fit.difficulties_ - theta[0])).sum(),
    )


@each_model
def test_planted_items_and_persons_are_recovered(model):
    rows, theta, difficulties = exam(4000, 30, 3)
    fit = clone(model).fit(with_holes(rows, 0.2))
    assert_allclose(
        fit.difficulties_ - fit.difficulties_.mean(), difficulties - difficulties.mean(), atol=0.2
    )
    assert fit.reliability_ == pytest.approx(
        np.corrcoef(fit.abilities_, theta)[0, 1] ** 2, abs=0.02
    )
    assert_allclose([fit.infit_, fit.outfit_], 1, atol=0.15)
    assert fit.ability_std_ == pytest.approx(1, abs=0.1)


def test_unordered_answers_and_slopes_are_recovered(rng):
    slopes, offsets = (
        np.c_[np.zeros(12), rng.normal(0.5, 1, (12, 3))],
        np.c_[np.zeros(12), rng.normal(0, 0.5, (12, 3))],
    )
    chances = softmax(slopes * rng.normal(size=(20_000, 1, 1)) - offsets, axis=2)
    fit = Rasch(answers="unordered").fit(
        (chances.cumsum(axis=2) < rng.random((20_000, 12, 1))).sum(axis=2)
    )
    assert_allclose([fit.slopes_, fit.offsets_], [slopes, offsets], atol=0.15)


def test_a_learned_prior_beats_none_when_answers_are_few():
    rows, _, difficulties = exam(25, 200, 2)
    plain, shrunk = (Rasch(method).fit(rows).difficulties_ for method in ("marginal", "bayesian"))
    assert np.std(shrunk - difficulties) < 0.9 * np.std(plain - difficulties)


@pytest.mark.usefixtures("each_backend")
def test_perfect_and_missing_answers():
    rows = [[1, 1, 1, 1, np.nan], [1, 1, 1, 0, np.nan]]
    assert Rasch.from_parameters([0] * 5, scoring="mode").transform(rows)[0, 0] == pytest.approx(
        1.042597
    )
    assert Rasch.from_parameters([0] * 5, scoring="ml").transform(rows)[1, 0] == pytest.approx(
        math.log(3)
    )


def test_a_long_test_does_not_underflow():
    test, row = Rasch.from_parameters(np.zeros(2000)), np.tile([[1, 0]], 1000)
    assert_allclose(np.ravel(test.transform(row, return_std=True)), [0, 0.0447], atol=5e-5)
    assert test.score(row) == pytest.approx(2000 * math.log(0.5) - math.log(501) / 2, abs=1e-3)


@each_model
def test_extreme_items_and_persons_are_finite_and_flagged(model):
    rows = np.c_[exam(200, 6, 2)[0], np.ones(200), np.zeros(200)]
    rows[0, :6], rows[1, :7], rows[2] = 1, [0] * 6 + [np.nan], np.nan
    rows[0, 7] = np.nan
    fit = clone(model).fit(rows)
    assert fit.extreme_items_.tolist() == [False] * 6 + [True] * 2
    assert fit.extreme_persons_[:3].all()
    assert np.isfinite(
        np.r_[fit.abilities_, fit.difficulties_, fit.difficulties_se_, fit.infit_]
    ).all()
    assert (
        fit.difficulties_[6]
        < fit.difficulties_[:6].min()
        < fit.difficulties_[:6].max()
        < fit.difficulties_[7]
    )
    assert_allclose(fit.transform(rows)[:, 0], fit.abilities_)


@pytest.mark.parametrize("scoring", ["mean", "mode", "ml"])
def test_a_higher_total_gives_a_higher_ability(scoring):
    test = Rasch.from_parameters([-9, -1, 0, 0.1, 4, 12], scoring=scoring)
    assert (np.diff(test.transform(np.tri(7, 6, -1)[:, ::-1])[:, 0]) > 0).all()


@each_model
def test_the_long_form_equals_the_table(model):
    wide = pd.DataFrame(X, [f"p{p:03}" for p in range(len(X))], [f"item {j}" for j in range(7)])
    long = (
        wide.rename_axis("person")
        .reset_index()
        .melt("person", var_name="item", value_name="answer")
    )
    long, expected = long.sample(frac=1, random_state=0), clone(model).fit(wide)
    asked = long.dropna()
    for arguments in [
        (long,),
        (pl.DataFrame(long.to_dict("list")),),
        (asked[["person", "item"]], asked["answer"]),
    ]:
        fit = clone(model).fit(*arguments)
        assert fit.items_.tolist() == expected.items_.tolist() == list(wide)
        assert fit.persons_.tolist() == list(wide.index)
        assert_allclose(fit.difficulties_, expected.difficulties_, atol=1e-6)
        assert_allclose(expected.transform(*arguments)[:, 0], expected.abilities_, atol=1e-9)


@each_model
def test_other_forms_of_the_same_answers(model):
    expected = clone(model).fit(X)
    frames = pd.DataFrame(X, dtype="Int8"), pl.DataFrame(X).fill_nan(None)
    for rows in [
        X + 1,
        np.asfortranarray(X, np.float32),
        X.tolist(),
        np.ma.masked_invalid(X),
        *frames,
    ]:
        assert_array_equal(clone(model).fit(rows).abilities_, expected.abilities_)
    with latentx.backend("reference"):
        assert_allclose(clone(model).fit(X).abilities_, expected.abilities_, atol=1e-6)


@each_model
def test_weights_are_copies(model, rng):
    weights = rng.integers(0, 4, len(X))
    ours, theirs = (
        clone(model).fit(X, sample_weight=weights),
        clone(model).fit(X.repeat(weights, axis=0)),
    )
    for name in ("difficulties_", "difficulties_se_", "infit_", "reliability_", "log_likelihood_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=2e-5, err_msg=name)


@each_model
def test_pickles_refits_and_threads_change_nothing(model):
    rows = with_holes(exam(9000, 12, 2)[0], 0.02)
    stored = pickle.dumps(fit := clone(model).fit(rows), protocol=3)
    names = {name for opcode, name, _ in pickletools.genops(stored) if opcode.name == "GLOBAL"}
    assert all(name.startswith(("latentx ", "numpy")) for name in names), names
    used = clone(model).fit(X)
    assert "extreme" in str(used.summary())
    with threadpool_limits(1):
        assert_identical(used.fit(rows), pickle.loads(stored))
    assert_array_equal(pickle.loads(stored).difficulties_se_, fit.difficulties_se_)


@each_model
@given(
    arrays(
        float,
        st.tuples(st.integers(2, 9), st.integers(1, 4)),
        elements=st.sampled_from([0, 1, 1, 2, np.nan]),
        fill=st.nothing(),
    )
)
def test_any_table_gives_finite_estimates_or_a_reason(model, rows):
    try:
        fit = clone(model).fit(rows)
    except ValueError as error:
        reasons = "no answers", "Nobody has", "only one answer", "Use method='marginal'"
        assert any(reason in str(error) for reason in reasons)  # noqa: PT017
    else:
        assert np.isfinite(
            np.r_[fit.abilities_, fit.difficulties_, fit.reliability_, fit.outfit_]
        ).all()
        assert not np.isnan(
            np.r_[fit.abilities_se_, fit.difficulties_se_, fit.score_samples(rows)]
        ).any()


@pytest.mark.parametrize("method", ["conditional", "joint"])
def test_items_that_nothing_links_are_refused(method):
    rows = exam(200, 6, 2)[0]
    rows[:100, :4] = rows[100:, 4:] = np.nan
    with pytest.raises(ValueError, match="no maximum: no answers place item 4"):
        Rasch(method).fit(rows)


def test_bad_answers_are_named_and_leave_the_fit():
    fit = Rasch().fit(X)
    for value in (0.5, -1, 255, np.inf):
        bad = X.copy()
        bad[5, 2] = value
        for call in (fit.fit, fit.transform):
            with pytest.raises(ValueError, match="row 5, column 2"):
                call(bad)
    for call, arguments, message in [
        (fit.transform, [np.full((1, 7), 3)], "gives item 0 the answer 3"),
        (fit.transform, [X[:, 1:]], "has 6 features"),
        (fit.transform, [[("me", 9)], [1]], "Row 0 has the item 9"),
        (fit.fit, [np.c_[X, np.full(len(X), np.nan)]], "Nobody has answered item 7"),
        (
            fit.fit,
            [[("a", 1), ("b", 1), ("a", 1)], [0, 1, 1]],
            "In row 2, 'a' answers an item for the second",
        ),
        (fit.fit, [[("a", 1), (None, 1)], [0, 1]], "missing id in row 1"),
        (fit.fit, [[("a", 1), ("b", 1)], [0, 0.5]], "0.5 in row 1"),
        (Rasch("joint", discrimination=True).fit, [X], "rests on raw scores"),
    ]:
        with pytest.raises(ValueError, match=message):
            call(*arguments)
    assert_identical(fit, Rasch().fit(X))
    for name in fit.get_params():
        with pytest.raises(ValueError, match=name):
            Rasch(**{name: "wrong"}).fit(X)
    for call in (Rasch().summary, lambda: Rasch().transform(X), lambda: Rasch().information(0)):
        with pytest.raises(NotFittedError):
            call()


def test_samples_follow_the_model():
    test = Rasch.from_parameters([[-1, 0.5], [1, 0]], [0.7, 2], ability_std=1.5)
    rows, theta = test.sample(100_000, random_state=0)
    tables = np.array(list(itertools.product(range(3), repeat=2)))
    assert_allclose(
        np.bincount(np.int64(rows @ [3, 1])) / len(rows),
        np.exp(test.score_samples(tables)),
        atol=5e-3,
    )
    assert_allclose(
        (test.answer_probabilities(theta) @ range(3)).mean(axis=0), rows.mean(axis=0), atol=1e-2
    )
    assert_allclose(test.thresholds_, [[-1, 0.5], [1, 0]])


def test_it_works_in_scikit_learn():
    rows, theta, _ = exam(300, 7, 3)
    steps = make_pipeline(Rasch().set_output(transform="pandas"), LogisticRegression())
    assert steps.fit(rows, theta > 0).score(rows, theta > 0) > 0.75
    assert list(steps[0].transform(rows)) == ["ability"]
    assert (
        not GridSearchCV(Rasch(), {"discrimination": [False, True]})
        .fit(rows)
        .best_params_["discrimination"]
    )
