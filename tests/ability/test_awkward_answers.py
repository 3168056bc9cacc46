"""Rasch on answers as questionnaires really code them."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import clone

from estimators import ITEM_MODELS, exam
from latentx import Rasch

X = exam(400, 6, 4)[0] + 1
each_model = pytest.mark.parametrize("model", ITEM_MODELS, ids=repr)


@each_model
def test_answers_at_any_even_step(model):
    fit = clone(model).fit(X * 50)
    assert_array_equal(fit.abilities_, clone(model).fit(X).abilities_)
    assert np.unique(fit.sample(500)[0]).tolist() == [50, 100, 150, 200]
    with pytest.raises(ValueError, match="the answer 75"):
        fit.transform(np.full((1, 6), 75))


@pytest.mark.parametrize(("code", "count"), [(9, 30), (99, 1)])
def test_a_code_for_missing_answers_is_not_the_top_answer(code, count):
    coded = X.copy()
    coded[:count, 2] = code
    with pytest.raises(ValueError, match=f"If {code} marks a missing answer"):
        Rasch().fit(coded)


@each_model
def test_one_items_coding_does_not_move_the_others(model):
    shifted = X - np.eye(6)[0]
    assert_allclose(
        clone(model).fit(shifted).difficulties_, clone(model).fit(X).difficulties_, atol=1e-4
    )


@each_model
def test_the_items_alone_score_as_the_fit_does(model):
    fit = clone(model).fit(np.tile(X, (10, 1)))
    stored = pickle.dumps(fit.items_only())
    assert len(stored) < len(fit.persons_)
    assert_array_equal(pickle.loads(stored).transform(X), fit.transform(X))


@pytest.mark.parametrize("seed", range(6))
def test_on_multiple_choice_ability_means_right_answers(seed):
    rng = np.random.default_rng(seed)
    theta, key = rng.normal(size=1000), rng.integers(4, size=15)
    is_right = rng.random((1000, 15)) < expit(1.3 * theta[:, None] - rng.normal(size=15))
    chosen = np.where(is_right, key, (key + rng.integers(1, 4, is_right.shape)) % 4)
    assert np.corrcoef(Rasch(answers="unordered").fit(chosen).abilities_, theta)[0, 1] > 0.85


def test_items_that_are_worded_the_other_way_round():
    mixed = np.c_[X[:, :3], 5 - X[:, 3:]]
    with pytest.warns(UserWarning, match="reverse their answers"):
        Rasch().fit(mixed)
    fit = Rasch(discrimination=True).fit(np.c_[X[:, :4], 5 - X[:, 4:]])
    assert np.sign(fit.discriminations_).tolist() == [1, 1, 1, 1, -1, -1]


@pytest.mark.parametrize(
    "names", [["person", "item", "response"], ["student", "question", "right"]]
)
def test_a_long_form_is_not_read_as_three_items(names):
    cells = np.c_[np.indices((9, 6)).reshape(2, -1).T, X[:9].ravel()]
    with pytest.raises(ValueError, match="a row for each answer"):
        Rasch().fit(pd.DataFrame(cells, columns=names))


@each_model
def test_tiny_samples_converge(model):
    for first in range(0, 160, 8):
        if model.method in ("marginal", "bayesian"):
            assert clone(model).fit(X[first : first + 8]).converged_
        else:
            assert clone(model).fit(X[first : first + 100]).converged_
