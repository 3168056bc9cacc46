"""For each public estimator: how to make it with k components, its data, and its peer."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse

import latentx

from .. import data

Training = tuple[Any, Any]
BRIEF = {"max_iter": 5, "tol": 0, "random_state": 0}


@dataclass
class Recipe:
    name: str
    #: From the number of components.
    settings: Callable[[int], dict[str, Any]]
    #: From the rows, the columns and the components, to X and y.
    training: Callable[[int, int, int], Training]
    #: The module of scikit-learn's class of that name, "reference", or None for a sampler.
    rival: str | None = "reference"
    variant: str = ""

    def make(self, k: int) -> Any:
        return getattr(latentx, self.name)(**self.settings(k))

    def make_peer(self, k: int) -> Any:
        return getattr(import_module(f"sklearn.{self.rival}"), self.name)(**self.settings(k))


def _alone(make: Callable[[int, int, int], Any]) -> Callable[[int, int, int], Training]:
    return lambda n, d, k: (make(n, d, k), None)


def _mixed(n: int, d: int, k: int) -> np.ndarray:
    return np.c_[data.clusters(n, d // 2, k), data.answers(n, d - d // 2, k, 2)]


def _with_covariate(n: int, d: int, k: int) -> np.ndarray:
    return np.c_[X := data.answers(n, d, k, 2), X[:, 0] + data.clusters(n, 1, 1)[:, 0]]


def _sources(n: int, d: int, k: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return rng.laplace(size=(n, d)) @ rng.normal(size=(d, d))


def _counts(n: int, d: int, k: int) -> np.ndarray:
    return np.ceil(5 * data.documents(n // 4, 5 * d, k, 2 * d if d < 30 else 100).toarray())


def _views(n: int, d: int, k: int) -> Training:
    both = data.factor_rows(n, d + max(d // 4, k), k)
    return both[:, :d].copy(), both[:, d:].copy()


def _labelled(n: int, d: int, k: int, each: int = 1) -> Training:
    labels = np.arange(n) % (k * each)
    return data.factor_rows(n, d, 2) + data.factor_rows(k * each, d, k, seed=1)[labels], labels


def _kinked(n: int, d: int, k: int) -> Training:
    X = data.clusters(n, d, 1)
    return X, np.abs(X[:, 0] - X[:, 0].mean()) + 0.2 * np.random.default_rng(1).normal(size=n)


def _above(n: int, d: int, k: int) -> Training:
    X, y = _kinked(n, d, k)
    return X, y > np.median(y)


def _graph(n: int, d: int, k: int) -> Any:
    n_nodes = n // 4
    groups = np.random.default_rng(0).integers(n_nodes, size=(n_nodes // 2, 2 + d.bit_length()))
    members = sparse.csr_array(
        (np.ones(groups.size), (groups.ravel(), np.indices(groups.shape)[0].ravel()))
    )
    return (members @ members.T).sign()


def _ratings(n: int, d: int, k: int) -> Training:
    """About d ratings from each of n / 10 users, of 5 d items."""
    stars = np.clip(np.round(3 + data.factor_rows(n // 10 + 9, 5 * d, 2) / 2), 1, 5)
    rated = np.random.default_rng(1).random(stars.shape) < 0.2
    return np.argwhere(rated), stars[rated]


def _games(n: int, d: int, k: int) -> Training:
    rng, n_players = np.random.default_rng(0), 3 * d
    first = rng.integers(n_players, size=n)
    pairs = np.c_[first, (first + rng.integers(1, n_players, n)) % n_players]
    return pairs, 1.0 * (rng.normal(size=n_players)[pairs] @ [1, -1] > rng.logistic(size=n))


def _exam(n: int, d: int, k: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    return 1.0 * (rng.normal(size=(n, 1)) - np.linspace(-1, 1, d) > rng.logistic(size=(n, d)))


def _sized(name: str = "n_components", **others: Any) -> Callable[[int], dict[str, Any]]:
    return lambda k: {name: k, **others}


def _fixed(**settings: Any) -> Callable[[int], dict[str, Any]]:
    return lambda k: settings


clusters, factors = _alone(data.clusters), _alone(data.factor_rows)
binary = _alone(partial(data.answers, levels=2))
ONE_START, SHORT_CHAIN = {**BRIEF, "n_init": 1}, {"burn_in": 3, "max_iter": 3, "random_state": 0}
FEATURES = data.factor_rows(2000, 12, 3)

RECIPES = [
    *(
        Recipe(
            name, _sized(covariance_type=kind, reg_covar=1e-2, **BRIEF), clusters, "mixture", kind
        )
        for name, kinds in [
            ("GaussianMixture", ["full", "tied", "diag", "spherical"]),
            ("BayesianGaussianMixture", ["full", "diag"]),
        ]
        for kind in kinds
    ),
    Recipe("KMeans", _sized("n_clusters", **BRIEF), clusters, "cluster"),
    Recipe("KernelDensity", _fixed(), lambda n, d, k: clusters(min(n, 3000), d, k), "neighbors"),
    Recipe("BernoulliMixture", _sized(**ONE_START), binary),
    Recipe("CategoricalMixture", _sized(**ONE_START), _alone(partial(data.answers, levels=4))),
    Recipe("MixedTypeMixture", _sized(**ONE_START), _alone(_mixed)),
    Recipe("MixtureOfFactorAnalyzers", _sized(n_factors=1, **ONE_START), clusters),
    Recipe("MixtureClassifier", _fixed(), _labelled),
    Recipe("MixtureOfExpertsRegressor", _sized("n_experts", **ONE_START), _kinked),
    Recipe("MixtureOfExpertsClassifier", _sized("n_experts", **ONE_START), _above),
    Recipe(
        "LatentClassRegression",
        lambda k: {"mixture": latentx.BernoulliMixture(k, **ONE_START), "random_state": 0},
        _alone(_with_covariate),
    ),
    Recipe("DirichletProcessMixture", _fixed(**SHORT_CHAIN), clusters, None),
    Recipe("FactorAnalysis", _sized(random_state=0), factors, "decomposition"),
    Recipe("PPCA", _sized(random_state=0), factors),
    Recipe("CCA", _sized(), _views, "cross_decomposition"),
    Recipe("PLSRegression", _sized(), _views, "cross_decomposition"),
    Recipe("ProbabilisticCCA", _sized(alpha=0.1), _views),
    Recipe("FastICA", _sized(**{**BRIEF, "tol": 1e-30}), _alone(_sources), "decomposition"),
    Recipe("ICA", _sized(**BRIEF), _alone(_sources)),
    Recipe("PLDA", _sized(**BRIEF), partial(_labelled, each=4)),
    Recipe(
        "LatentDirichletAllocation",
        _sized(max_iter=2, random_state=0),
        _alone(_counts),
        "decomposition",
    ),
    Recipe("CliqueDecomposition", _fixed(random_state=0), _alone(_graph), None),
    Recipe("CliqueCovariance", _fixed(edges=[(0, 1), (1, 2), (2, 3), (3, 0)]), factors),
    Recipe(
        "BinaryMatrixFactorization",
        _fixed(n_row_features=3, n_column_features=3, patience=2, **SHORT_CHAIN),
        factors,
        None,
    ),
    *(
        Recipe("GaussianAnomalyDetector", _fixed(covariance_type=kind), clusters, variant=kind)
        for kind in ("diag", "full")
    ),
    Recipe("CollaborativeFilter", _sized("n_factors", alpha=2, **BRIEF), _ratings),
    Recipe("ContentBasedRecommender", _fixed(item_features=FEATURES, alpha=2), _ratings),
    Recipe("Rasch", _fixed(), _alone(_exam)),
    Recipe("BradleyTerry", _fixed(), _games),
    *(
        Recipe(name, _fixed(), lambda n, d, k: _games(min(n, 3000), d, k))
        for name in ("Elo", "Glicko", "Glicko2", "TrueSkill")
    ),
    Recipe("TrueSkillThroughTime", _fixed(max_iter=2), lambda n, d, k: _games(min(n, 600), d, k)),
]
assert {recipe.name for recipe in RECIPES} == {
    name for name in latentx.__all__ if isinstance(getattr(latentx, name), type)
}
