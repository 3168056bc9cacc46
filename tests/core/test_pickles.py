"""Stored models open in every later release."""

import pickle
import pickletools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import skops.io
from numpy.testing import assert_allclose
from sklearn.base import clone

import latentx
from estimators import FEATURES, MODELS, continuous, exam, outputs, ratings, season
from fitted import STORED, load, small_fits, stored_names
from latentx import KMeans
from latentx._core.estimator import FORMAT_VERSION
from support import assert_identical

ESTIMATORS = [name for name in latentx.__all__ if isinstance(getattr(latentx, name), type)]


def through_skops(fitted):
    return skops.io.loads(skops.io.dumps(fitted), [f"latentx.{name}" for name in ESTIMATORS])


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_pickle_names_only_public_classes_and_arrays(model):
    fitted = model.fit(model.data())
    stored = pickle.dumps(fitted, protocol=3)
    names = {name for opcode, name, _ in pickletools.genops(stored) if opcode.name == "GLOBAL"}
    assert f"latentx {type(fitted).__name__}" in names
    assert all(name.startswith(("latentx ", "numpy")) for name in names), names
    assert_identical(pickle.loads(stored), fitted)


def test_a_newer_format_is_refused():
    state = {**KMeans().__getstate__(), "_latentx_format": FORMAT_VERSION + 1}
    with pytest.raises(ValueError, match="Upgrade latentx"):
        KMeans().__setstate__(state)


def test_every_estimator_has_a_fixture_in_the_current_format():
    assert stored_names() == set(ESTIMATORS), "tests/fitted.py stores the others."


@pytest.mark.parametrize("name", sorted(path.stem for path in STORED.glob("*.pickle")))
def test_stored_models_open_whole_and_answer_as_they_did(name):
    """Each file holds (fitted estimator, rows, outputs) triples. Never write one again."""
    for fitted, X, expected in load(name):
        assert expected
        for ours, theirs in zip(outputs(fitted, X), expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
        assert vars(fitted).keys() >= vars(fitted_afresh(fitted)).keys()


def test_a_mixture_of_format_1_goes_on_learning():
    learners = [fitted for fitted, _, _ in load("format_1") if hasattr(fitted, "partial_fit")]
    assert len(learners) > 5
    for fitted in learners:
        X = next(model for model in MODELS if type(model.estimator) is type(fitted)).data()
        before = fitted.score(X)
        assert fitted.partial_fit(X).score(X) > before - 0.01 * abs(before)


def test_skops_stores_every_estimator():
    seen = set()
    for fitted, X in small_fits():
        if hasattr(getattr(fitted, "item_features", None), "toarray"):
            fitted.set_params(item_features=None)
        loaded = through_skops(fitted)
        assert_identical(loaded, fitted)
        assert_identical(outputs(loaded, X), outputs(fitted, X))
        assert repr(loaded) == repr(fitted)
        seen.add(type(loaded).__name__)
    assert seen == set(ESTIMATORS)


def test_skops_keeps_ids_that_are_no_text():
    ids = np.fromiter([7, "7", False, ("a", 1), b"b", 0.5], object)
    pairs, y = season(60, 6)[:2]
    pairs = ids[pairs]
    answers = np.c_[np.arange(40).repeat(6), np.tile(ids, 40)]
    for fitted, ask in [
        (latentx.Elo().fit(pairs, y), lambda model: model.win_probability(pairs)),
        (latentx.CollaborativeFilter().fit(pairs, y), lambda model: model.predict(pairs)),
        (
            latentx.Rasch().fit(answers, right := exam(40, 6)[0].ravel()),
            lambda model: model.transform(answers, right),
        ),
    ]:
        assert_identical(ask(through_skops(fitted)), ask(fitted))


def test_skops_stores_a_fit_to_a_frame_of_text_and_holes():
    frame = pd.DataFrame(continuous()).add_prefix("x")
    frame = frame.assign(x0=frame.x0 > 0, x1=np.where(frame.x1 > 0, "yes", "no"))
    frame = frame.astype({"x1": "category"}).mask(np.eye(300, 4, dtype=bool))
    fitted = latentx.MixedTypeMixture(2, n_init=2, random_state=0).fit(frame)
    assert through_skops(fitted).impute(frame).equals(fitted.impute(frame))


def test_a_fit_needs_no_frame_or_graph_among_its_parameters():
    """skops cannot store those, so the manual says to clear them."""
    X, (pairs, stars) = continuous(), ratings()
    content = latentx.ContentBasedRecommender(pd.DataFrame(FEATURES).add_prefix("x"))
    for fitted, rows, name in [
        (latentx.CliqueCovariance(nx.path_graph(4)).fit(X), X, "graph"),
        (content.fit(pairs, stars), pairs, "item_features"),
    ]:
        expected = outputs(fitted, rows)
        assert_identical(outputs(through_skops(fitted.set_params(**{name: None})), rows), expected)


def fitted_afresh(stored):
    if hasattr(stored, "nodes_"):
        return clone(stored).fit(stored.reconstruct())
    if hasattr(stored, "recommend"):
        return clone(stored).fit(*ratings())
    if hasattr(stored, "players_"):
        return clone(stored).fit(*season()[:2])
    if hasattr(stored, "difficulties_"):
        return clone(stored).fit(exam()[0])
    model = next(model for model in MODELS if type(model.estimator) is type(stored))
    return model.fit(model.data())
