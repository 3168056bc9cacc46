"""The estimators that the tests of the common contract run on."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier, is_regressor

from latentx import (
    CCA,
    ICA,
    PLDA,
    PPCA,
    BayesianGaussianMixture,
    BernoulliMixture,
    BinaryMatrixFactorization,
    BradleyTerry,
    CategoricalMixture,
    CliqueCovariance,
    CliqueDecomposition,
    CollaborativeFilter,
    ContentBasedRecommender,
    DirichletProcessMixture,
    Elo,
    FactorAnalysis,
    FastICA,
    GaussianAnomalyDetector,
    GaussianMixture,
    Glicko,
    Glicko2,
    KernelDensity,
    KMeans,
    LatentClassRegression,
    LatentDirichletAllocation,
    MixedTypeMixture,
    MixtureClassifier,
    MixtureOfExpertsClassifier,
    MixtureOfExpertsRegressor,
    MixtureOfFactorAnalyzers,
    PLSRegression,
    ProbabilisticCCA,
    Rasch,
    TrueSkill,
    TrueSkillThroughTime,
)
from support import COVARIANCE_TYPES, blobs, factor_rows, feature_rows, source_rows, topic_rows


def continuous(n=300):
    """Small whole numbers, which every dtype holds exactly."""
    return np.round(4 * blobs(n, 4, 3))


def binary(n=300):
    return 1.0 * (blobs(n, 6, 2, spread=1.5) > 0)


def codes(n=300):
    return np.clip(np.round(blobs(n, 4, 2, spread=1.5)), -2, 2) + 2


def mixed(n=300):
    X = continuous(n)
    X[:, 2] = X[:, 2] > np.median(X[:, 2])
    return X


def season(n=500, n_players=20):
    """Pairs, outcomes with some draws, times, who was at home, and the players' skills."""
    rng = np.random.default_rng(0)
    skills, first, home = (
        rng.normal(size=n_players),
        rng.integers(n_players, size=n),
        rng.integers(-1, 2, n),
    )
    pairs = np.c_[first, (first + rng.integers(1, n_players, n)) % n_players]
    leads = skills[pairs] @ [1, -1] + 0.4 * home + rng.logistic(size=n)
    return pairs, (leads > 0.2) / 2 + (leads > -0.2) / 2, np.arange(n) // 10, home, skills


def exam(n=300, n_items=7, n_levels=2):
    """Answers under the partial-credit model, the abilities, and the difficulties."""
    rng, levels = np.random.default_rng(0), np.arange(n_levels)
    theta, difficulties = rng.normal(size=n), np.linspace(-1.2, 1, n_items)
    logits = np.subtract.outer(theta, difficulties)[..., None] * levels + levels * levels[::-1] / 2
    return 1.0 * (logits + rng.gumbel(size=logits.shape)).argmax(axis=2), theta, difficulties


def factored(n=300):
    return np.round(4 * factor_rows(n, 11, 2)[:, :8])


def analysers(n=300):
    return np.round(4 * factor_rows(n, 8, 1) + 5 * alternating(range(n))[:, None])


def other_view(X):
    return factor_rows(len(X), 11, 2)[:, 8:]


def sources(n=300):
    return np.round(4 * source_rows(n, 4)[0])


def people(n=300):
    return np.round(4 * factor_rows(n, 5, 1) + 6 * factor_rows(12, 5, 2, seed=1)[dozen(range(n))])


def ratings(n_users=60, n_items=40, share=0.4):
    """(user, item) rows and stars from 1 to 5. Every user and every item has some."""
    stars = np.clip(np.round(3 + factor_rows(n_users, n_items, 2) / 1.5), 1, 5)
    rated = np.random.default_rng(1).random(stars.shape) < share
    return np.argwhere(rated), stars[rated]


def counts(n=300):
    return 1.0 * topic_rows(n, 12, 3, 10)[0]


def dyads(n=300):
    return np.round(2 * feature_rows(n, 9, 2, 2)[0])


def answers_and_age(n=300):
    X = binary(n)
    return np.c_[X, np.round(3 * X.sum(axis=1) + blobs(n, 1, 1)[:, 0])]


def kinked(X):
    return np.abs(continuous(len(X))[:, 0]) + blobs(len(X), 1, 1, seed=1)[:, 0]


def dozen(X):
    return np.arange(len(X)) % 12


def alternating(X):
    return np.arange(len(X)) % 2


@dataclass
class Model:
    estimator: object
    #: A parameter, and values to search over.
    grid: tuple[str, list]
    data: Callable = continuous
    targets: Callable = lambda X: None
    #: Parameters that let it take the data of scikit-learn's checks.
    for_checks: dict = field(default_factory=dict)
    #: For a search, if it has no `score`.
    scoring: Callable | None = None

    def make(self):
        return clone(self.estimator)

    def fit(self, X, **options):
        return self.make().fit(X, self.targets(X), **options)

    def __str__(self):
        return " ".join(repr(self.estimator).split())


SIZES, FEW = ("n_components", [1, 3]), ("n_components", [1, 2])
EXPERTS = ("n_experts", [1, 2])
DETECTORS = ("covariance_type", ["diag", "full"])
MODELS = [
    *(
        Model(GaussianMixture(2, covariance_type=kind, n_init=2, random_state=0), SIZES)
        for kind in COVARIANCE_TYPES
    ),
    Model(KMeans(2, n_init=3, random_state=0), ("n_clusters", [1, 3])),
    Model(
        GaussianMixture(
            2, init_params="split", covariance_prior="auto", accelerate=True, random_state=0
        ),
        SIZES,
    ),
    *(
        Model(
            BayesianGaussianMixture(2, covariance_type=kind, max_iter=1000, random_state=0), SIZES
        )
        for kind in ["full", "diag"]
    ),
    Model(
        BernoulliMixture(2, n_init=4, random_state=0), SIZES, binary, for_checks={"binarize": 0.5}
    ),
    Model(
        CategoricalMixture(2, n_init=4, random_state=0),
        SIZES,
        codes,
        for_checks={"handle_unknown": "missing"},
    ),
    Model(MixedTypeMixture(2, n_init=4, random_state=0), SIZES, mixed),
    Model(KernelDensity(bandwidth="scott"), ("bandwidth", [1.0, 3.0])),
    Model(MixtureClassifier(), ("background_weight", [0, 1e-4]), targets=alternating),
    Model(
        CliqueCovariance(edges=[(0, 1), (1, 2)]),
        ("assume_centered", [False, True]),
        for_checks={"edges": None},
    ),
    Model(FactorAnalysis(2), FEW, factored),
    Model(FactorAnalysis(2, solver="em", rotation="oblimin", scores="bartlett"), FEW, factored),
    Model(PPCA(2), FEW, factored),
    Model(MixtureOfFactorAnalyzers(2, random_state=0), FEW, analysers),
    Model(CCA(), FEW, factored, other_view, for_checks={"n_components": 1}),
    Model(PLSRegression(), FEW, factored, other_view, for_checks={"n_components": 1}),
    Model(ProbabilisticCCA(), FEW, factored, other_view, for_checks={"n_components": 1}),
    Model(
        FastICA(random_state=0),
        FEW,
        sources,
        scoring=lambda fit, X, y=None: np.abs(fit.transform(X)).mean(),
    ),
    Model(ICA(tol=1e-11, random_state=0), FEW, sources),
    Model(PLDA(), FEW, people, dozen),
    Model(
        PLDA(2, 1, n_mixtures=2, random_state=0), FEW, people, dozen, for_checks={"n_mixtures": 1}
    ),
    Model(GaussianAnomalyDetector(), DETECTORS),
    Model(GaussianAnomalyDetector("full", robust=True, gaussianize=True), DETECTORS),
    Model(GaussianAnomalyDetector("full", n_components=2, random_state=0), DETECTORS),
    *(
        Model(LatentDirichletAllocation(3, max_iter=3, random_state=0, **options), SIZES, counts)
        for options in [{}, {"learning_method": "online", "learn_doc_topic_prior": True}]
    ),
    Model(
        DirichletProcessMixture(burn_in=30, max_iter=10, random_state=0),
        ("concentration", [0.5, 2]),
    ),
    Model(
        BinaryMatrixFactorization(3, 3, patience=4, burn_in=2, max_iter=4, random_state=0),
        ("n_row_features", [1, 3]),
        dyads,
        scoring=lambda fit, X, y=None: -np.abs(fit.inverse_transform(fit.transform(X)) - X).mean(),
    ),
    Model(
        MixtureOfExpertsRegressor(n_init=4, random_state=0),
        EXPERTS,
        targets=kinked,
        # The check of weights has 9 rows of 30 columns, where only the priors fix the fit.
        for_checks={"alpha": 1.0, "gate_alpha": 1.0, "tol": 1e-14},
    ),
    Model(
        MixtureOfExpertsClassifier(n_init=2, random_state=0),
        EXPERTS,
        targets=lambda X: kinked(X) > 6,
    ),
    Model(
        LatentClassRegression(BernoulliMixture(2, n_init=6), random_state=0),
        ("gate_alpha", [1e-3, 1]),
        answers_and_age,
        for_checks={"mixture__binarize": 0.5},
    ),
]
#: These take ratings, and have a contract of their own in tests/recommend.
FEATURES = np.round(factor_rows(40, 6, 2)) * (np.arange(240).reshape(40, 6) % 7 < 3)
RECOMMENDERS = [
    CollaborativeFilter(random_state=0),
    CollaborativeFilter(3, alpha=2, random_state=0),
    CollaborativeFilter(3, alpha=2, solver="lbfgs", center="item", biases=False, random_state=0),
    CollaborativeFilter(3, feedback="implicit", random_state=0),
    ContentBasedRecommender(FEATURES),
    ContentBasedRecommender(sparse.csr_array(FEATURES), alpha=2),
]
#: These take games or answers, and have contracts of their own in tests/ability.
CONTESTS = [BradleyTerry(), Elo(), Glicko(), Glicko2(), TrueSkill(), TrueSkillThroughTime()]
ITEM_MODELS = [
    *(Rasch(method) for method in ("marginal", "conditional", "joint", "bayesian")),
    Rasch(discrimination=True),
    Rasch("bayesian", answers="unordered"),
]
#: These take a graph in place of rows, so only some of the contract's tests apply.
GRAPH_MODELS = [
    CliqueDecomposition(random_state=0),
    CliqueDecomposition(3, random_state=0),
    CliqueDecomposition(30, method="variational", random_state=0),
]


def outputs(fitted, X):
    """The results of every method that takes only rows, or pairs of nodes."""
    names = ["predict", "predict_proba", "score_samples", "transform", "edge_probability"]
    if hasattr(fitted, "players_"):
        return [fitted.win_probability(X), fitted.ratings_]
    names += ["decision_function"] if hasattr(fitted, "threshold_") else []
    names += [] if is_classifier(fitted) or is_regressor(fitted) else ["score"]
    return [getattr(fitted, name)(X) for name in names if hasattr(fitted, name)]


def expected_failures(estimator):
    """Checks that scikit-learn's own clusterers fail too, or that they are never given."""
    if isinstance(estimator, BernoulliMixture):
        reason = "it takes any estimator with predict_proba for a classifier"
        return {f"check_estimator_sparse_{kind}": reason for kind in ("array", "matrix")}
    if isinstance(estimator, LatentClassRegression):
        return {"check_estimators_pickle": "it makes holes in the covariates too"}
    starts_at_random = (
        LatentDirichletAllocation,
        DirichletProcessMixture,
        MixtureOfExpertsClassifier,
    )
    is_mixture = (
        hasattr(estimator, "warm_start")
        or isinstance(estimator, starts_at_random)
        or (
            isinstance(estimator, GaussianAnomalyDetector)
            and (estimator.n_components > 1 or estimator.gaussianize)
        )
    )
    if not is_mixture:
        return {}
    reason = "it shuffles the weighted rows, which changes the random start or the folds"
    kinds = ["dense", "sparse"][: 1 + isinstance(estimator, LatentDirichletAllocation)]
    return {f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in kinds}
