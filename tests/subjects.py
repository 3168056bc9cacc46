"""Every listed estimator of every family, with arguments for each of its public methods."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import sparse
from sklearn.base import clone

from estimators import (
    CONTESTS,
    GRAPH_MODELS,
    ITEM_MODELS,
    MODELS,
    RECOMMENDERS,
    counts,
    exam,
    ratings,
    season,
)
from latentx import LatentDirichletAllocation

#: Methods that change the estimator. `calls` leaves them out.
LEARNING = ("fit", "partial_fit", "enrol", "select_threshold", "add_items", "fold_in")

RATED = {
    "Elo": [1500, 1600],
    "Glicko": [(1500, 200)] * 2,
    "Glicko2": [(1500, 200, 0.06)] * 2,
    "TrueSkill": [[(25, 8)], [(30, 2), (20, 5)]],
}


@dataclass(frozen=True)
class Subject:
    estimator: object
    #: From a size to the arguments of `fit`.
    training: Callable

    def make(self, **settings):
        return clone(self.estimator).set_params(**settings)

    def fit(self, n=300):
        return self.make().fit(*self.training(n))

    def calls(self, fitted, X=None):
        """By name, each method that only reads the estimator, ready to be called."""
        rows, y = self.training(300)
        rows = rows if X is None else X
        width = getattr(fitted, "n_features_in_", 1)
        values = {
            **dict.fromkeys(("X", "X_test", "A", "B"), rows),
            "y": y,
            "pairs": rows if hasattr(fitted, "players_") else [[0, 1], [2, 5]],
            "teams": [[0, 1], [2, 3]],
            "player": 0,
            "given": {0: 1.0},
            "columns": [0],
            "labels": [0, 1],
            "abilities": [-1.0, 2.0],
            "comp_cov": np.eye(width),
            "random_state": 0,
        }
        found = {}
        for name, wanted in _methods(type(fitted)):
            if hasattr(fitted, name):
                given = {key: values[key] for key in wanted}
                if name == "inverse_transform":
                    given["X"] = fitted.transform(self.training(300)[0])
                if name == "rate":
                    given["teams"] = RATED[type(fitted).__name__]
                if name in ("score", "evaluate") and y is not None:
                    given["y"] = y
                if name in ("score", "evaluate") and hasattr(fitted, "items_") and y is not None:
                    given["X"] = np.column_stack(
                        [(ids := self.training(300)[0])[:, 0], ids[::-1, 1]]
                    )
                found[name] = partial(_call, name, **given)
        return found

    def results(self, fitted):
        found = (call(fitted) for call in self.calls(fitted).values())
        return [np.asarray(each) for each in found if isinstance(each, (float, np.ndarray))]

    def __str__(self):
        return " ".join(repr(self.estimator).split())[:90]


def _call(name, fitted, **given):
    return getattr(fitted, name)(**given)


@cache
def _methods(cls):
    found = []
    for name, method in inspect.getmembers(cls, inspect.isfunction):
        if not name.startswith(("_", "get_", "set_", *LEARNING)):
            _, *others = inspect.signature(method).parameters.values()
            named = (p for p in others if p.kind != p.VAR_KEYWORD)
            wanted = [p.name for p in named if p.default is p.empty or p.name == "random_state"]
            found.append((name, wanted))
    return found


def _rows(model, n):
    return (X := model.data(n)), model.targets(X)


def _graph(n):
    members = sparse.csr_array(np.random.default_rng(0).random((n // 10, 8)) < 0.15) * 1.0
    return (members @ members.T).sign(), None


SUBJECTS = [
    Subject(estimator, cache(training))
    for estimators, training in [
        *(([model.estimator], partial(_rows, model)) for model in MODELS),
        (
            [
                LatentDirichletAllocation(3, learning_method=name, burn_in=5, random_state=0)
                for name in ("cvb0", "gibbs")
            ],
            lambda n: (counts(n), None),
        ),
        (GRAPH_MODELS, _graph),
        (RECOMMENDERS, lambda n: ratings(n // 5)),
        (CONTESTS, lambda n: season(n)[:2]),
        (ITEM_MODELS, lambda n: (exam(n)[0], None)),
    ]
    for estimator in estimators
]
