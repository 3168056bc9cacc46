"""The estimators that the tests of the common contract run on."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from sklearn.base import clone

from latentx import GaussianMixture, KMeans
from support import COVARIANCE_TYPES, blobs


def continuous(n=300):
    """Small whole numbers, which every dtype holds exactly."""
    return np.round(4 * blobs(n, 4, 3))


@dataclass
class Model:
    estimator: object
    #: A parameter, and values to search over.
    grid: tuple[str, list]
    data: Callable = continuous
    targets: Callable = lambda X: None

    def make(self):
        return clone(self.estimator)

    def fit(self, X, **options):
        return self.make().fit(X, self.targets(X), **options)

    def __str__(self):
        return " ".join(repr(self.estimator).split())


SIZES = ("n_components", [1, 3])
MODELS = [
    *(
        Model(GaussianMixture(2, covariance_type=kind, n_init=2, random_state=0), SIZES)
        for kind in COVARIANCE_TYPES
    ),
    Model(KMeans(2, n_init=3, random_state=0), ("n_clusters", [1, 3])),
]


def outputs(fitted, X):
    """The results of every method that takes only rows."""
    names = ["predict", "predict_proba", "score_samples", "transform", "score"]
    return [getattr(fitted, name)(X) for name in names if hasattr(fitted, name)]


def expected_failures(estimator):
    """Checks that need one start: scikit-learn's KMeans fails them, and its mixtures have none."""
    if not isinstance(estimator, GaussianMixture):
        return {}
    reason = "it shuffles the weighted rows, which keeps the law of the start but not the start"
    return {"check_sample_weight_equivalence_on_dense_data": reason}
