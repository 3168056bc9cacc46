"""Small fits of every estimator.

`python tests/fitted.py NEW_FILE` stores those with no fixture in the current format.
"""

import pickle
import sys

import numpy as np
import pandas as pd
from sklearn.base import clone

from estimators import (
    CONTESTS,
    GRAPH_MODELS,
    ITEM_MODELS,
    MODELS,
    RECOMMENDERS,
    exam,
    outputs,
    ratings,
    season,
)
from latentx._core.estimator import FORMAT_VERSION
from support import ROOT

STORED = ROOT / "tests/core/stored"


def named(pairs):
    return np.char.add("id", pairs.astype(str)).astype(object)


def small_fits():
    """(fitted estimator, a few rows to ask it about), with ids and names of text."""
    for model in MODELS:
        X = model.data(120)
        yield model.fit(X), X[:4]
    edges = named(season(30, 10)[0])
    for estimator in GRAPH_MODELS:
        yield clone(estimator).fit(edges=edges), edges[:4]
    pairs, stars = ratings(12)
    pairs = np.c_[named(pairs[:, 0]), pairs[:, 1]]
    for estimator in RECOMMENDERS:
        yield clone(estimator).fit(pairs, stars), pairs[:4]
    pairs, y, days, home, _ = season(60, 6)
    dates = np.datetime64("2020-01-01") + np.timedelta64(20, "D") * days
    for estimator in CONTESTS:
        yield clone(estimator).fit(named(pairs), y, times=dates, home=home), named(pairs[:4])
    answers = pd.DataFrame(exam(60, 5)[0])
    for estimator in ITEM_MODELS:
        yield clone(estimator).fit(answers), answers.to_numpy()[:4]


def load(name):
    return pickle.loads((STORED / f"{name}.pickle").read_bytes())


def stored_names():
    """The estimators that have a fixture in the current format."""
    paths = STORED.glob(f"format_{FORMAT_VERSION}*.pickle")
    return {type(fitted).__name__ for path in paths for fitted, _, _ in load(path.stem)}


if __name__ == "__main__":
    done = stored_names()
    # SciPy's own pickles are not promised to last, so a sparse parameter stays out.
    triples = [
        (fitted, X, outputs(fitted, X))
        for fitted, X in small_fits()
        if type(fitted).__name__ not in done and b"scipy" not in pickle.dumps(fitted)
    ]
    with open(sys.argv[1], "xb") as file:
        pickle.dump(triples, file, protocol=4)
