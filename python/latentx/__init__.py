"""Fast latent-variable models with the scikit-learn interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core.backend import backend
from ._core.config import show_config

if TYPE_CHECKING:
    from . import plot as plot
    from .ability.bradley_terry import BradleyTerry
    from .ability.elo import Elo
    from .ability.glicko import Glicko
    from .ability.glicko2 import Glicko2
    from .ability.rasch import Rasch
    from .ability.through_time import TrueSkillThroughTime
    from .ability.trueskill import TrueSkill
    from .anomaly.detector import GaussianAnomalyDetector
    from .anomaly.split import anomaly_split
    from .linear.cca import CCA
    from .linear.factor_analysis import FactorAnalysis
    from .linear.fast_ica import FastICA
    from .linear.ica import ICA
    from .linear.parallel_analysis import parallel_analysis
    from .linear.plda import PLDA
    from .linear.pls import PLSRegression
    from .linear.polychoric import polychoric_correlations
    from .linear.ppca import PPCA
    from .linear.probabilistic_cca import ProbabilisticCCA
    from .membership.binary_factorization import BinaryMatrixFactorization
    from .membership.clique_covariance import CliqueCovariance
    from .membership.cliques import CliqueDecomposition
    from .membership.lda import LatentDirichletAllocation
    from .mixture.bayesian import BayesianGaussianMixture
    from .mixture.bernoulli import BernoulliMixture
    from .mixture.categorical import CategoricalMixture
    from .mixture.class_regression import LatentClassRegression
    from .mixture.classifier import MixtureClassifier
    from .mixture.dirichlet_process import DirichletProcessMixture
    from .mixture.experts_classifier import MixtureOfExpertsClassifier
    from .mixture.experts_regressor import MixtureOfExpertsRegressor
    from .mixture.factor_analyzers import MixtureOfFactorAnalyzers
    from .mixture.gaussian import GaussianMixture
    from .mixture.kernel_density import KernelDensity
    from .mixture.kmeans import KMeans
    from .mixture.mixed_type import MixedTypeMixture
    from .mixture.polya import polya_partitions
    from .mixture.selection import select_n_components
    from .recommend.collaborative import CollaborativeFilter
    from .recommend.content_based import ContentBasedRecommender
    from .recommend.cost import collaborative_cost
    from .recommend.metrics import ranking_metrics

__all__ = [
    "CCA",
    "ICA",
    "PLDA",
    "PPCA",
    "BayesianGaussianMixture",
    "BernoulliMixture",
    "BinaryMatrixFactorization",
    "BradleyTerry",
    "CategoricalMixture",
    "CliqueCovariance",
    "CliqueDecomposition",
    "CollaborativeFilter",
    "ContentBasedRecommender",
    "DirichletProcessMixture",
    "Elo",
    "FactorAnalysis",
    "FastICA",
    "GaussianAnomalyDetector",
    "GaussianMixture",
    "Glicko",
    "Glicko2",
    "KMeans",
    "KernelDensity",
    "LatentClassRegression",
    "LatentDirichletAllocation",
    "MixedTypeMixture",
    "MixtureClassifier",
    "MixtureOfExpertsClassifier",
    "MixtureOfExpertsRegressor",
    "MixtureOfFactorAnalyzers",
    "PLSRegression",
    "ProbabilisticCCA",
    "Rasch",
    "TrueSkill",
    "TrueSkillThroughTime",
    "anomaly_split",
    "backend",
    "collaborative_cost",
    "parallel_analysis",
    "polya_partitions",
    "polychoric_correlations",
    "ranking_metrics",
    "select_n_components",
    "show_config",
]
__version__ = "0.4.0"

# Models load on first use, because importing scikit-learn takes about a second.
_MODULES = {
    "BayesianGaussianMixture": ".mixture.bayesian",
    "BernoulliMixture": ".mixture.bernoulli",
    "BinaryMatrixFactorization": ".membership.binary_factorization",
    "BradleyTerry": ".ability.bradley_terry",
    "CCA": ".linear.cca",
    "CategoricalMixture": ".mixture.categorical",
    "CliqueCovariance": ".membership.clique_covariance",
    "CliqueDecomposition": ".membership.cliques",
    "CollaborativeFilter": ".recommend.collaborative",
    "ContentBasedRecommender": ".recommend.content_based",
    "DirichletProcessMixture": ".mixture.dirichlet_process",
    "Elo": ".ability.elo",
    "FactorAnalysis": ".linear.factor_analysis",
    "FastICA": ".linear.fast_ica",
    "GaussianAnomalyDetector": ".anomaly.detector",
    "GaussianMixture": ".mixture.gaussian",
    "Glicko": ".ability.glicko",
    "Glicko2": ".ability.glicko2",
    "ICA": ".linear.ica",
    "KMeans": ".mixture.kmeans",
    "KernelDensity": ".mixture.kernel_density",
    "LatentClassRegression": ".mixture.class_regression",
    "LatentDirichletAllocation": ".membership.lda",
    "MixedTypeMixture": ".mixture.mixed_type",
    "MixtureClassifier": ".mixture.classifier",
    "MixtureOfExpertsClassifier": ".mixture.experts_classifier",
    "MixtureOfExpertsRegressor": ".mixture.experts_regressor",
    "MixtureOfFactorAnalyzers": ".mixture.factor_analyzers",
    "PLDA": ".linear.plda",
    "PLSRegression": ".linear.pls",
    "PPCA": ".linear.ppca",
    "ProbabilisticCCA": ".linear.probabilistic_cca",
    "Rasch": ".ability.rasch",
    "TrueSkill": ".ability.trueskill",
    "TrueSkillThroughTime": ".ability.through_time",
    "anomaly_split": ".anomaly.split",
    "collaborative_cost": ".recommend.cost",
    "parallel_analysis": ".linear.parallel_analysis",
    "polya_partitions": ".mixture.polya",
    "polychoric_correlations": ".linear.polychoric",
    "ranking_metrics": ".recommend.metrics",
    "select_n_components": ".mixture.selection",
}


def __getattr__(name: str) -> Any:
    # It needs matplotlib, so it is not in __all__, and `from latentx import *` works without it.
    if name == "plot":
        return import_module(".plot", __name__)
    if name not in _MODULES:
        raise AttributeError(f"module 'latentx' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(_MODULES[name], __name__), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
