"""Stored models open in every later release."""

import pickle
import pickletools

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

from estimators import MODELS, exam, outputs, ratings, season
from latentx import KMeans
from latentx._core.estimator import FORMAT_VERSION
from support import ROOT, assert_identical

STORED = sorted((ROOT / "tests/core/stored").glob("*.pickle"))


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


def test_the_current_format_has_a_stored_example():
    assert f"format_{FORMAT_VERSION}" in [path.stem for path in STORED]


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_stored_models_open_whole_and_answer_as_they_did(path):
    """Each file holds (fitted estimator, rows, outputs) triples. Never write one again."""
    for fitted, X, expected in pickle.loads(path.read_bytes()):
        for ours, theirs in zip(outputs(fitted, X), expected, strict=True):
            assert_allclose(ours, theirs, rtol=1e-9, atol=1e-12)
        assert vars(fitted).keys() >= vars(fitted_afresh(fitted)).keys()


def test_a_mixture_of_format_1_goes_on_learning():
    stored = pickle.loads((ROOT / "tests/core/stored/format_1.pickle").read_bytes())
    learners = [fitted for fitted, _, _ in stored if hasattr(fitted, "partial_fit")]
    assert len(learners) > 5
    for fitted in learners:
        X = next(model for model in MODELS if type(model.estimator) is type(fitted)).data()
        before = fitted.score(X)
        assert fitted.partial_fit(X).score(X) > before - 0.01 * abs(before)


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
