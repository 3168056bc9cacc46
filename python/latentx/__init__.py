"""Fast latent-variable models with the scikit-learn interface."""

from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from ._core.backend import backend
from ._core.config import show_config

# Models load on first use, because importing scikit-learn takes about a second.
lazy from .ability.bradley_terry import BradleyTerry
lazy from .ability.elo import Elo
lazy from .ability.glicko import Glicko
lazy from .ability.glicko2 import Glicko2
lazy from .ability.rasch import Rasch
lazy from .ability.through_time import TrueSkillThroughTime
lazy from .ability.trueskill import TrueSkill
lazy from .anomaly.detector import GaussianAnomalyDetector
lazy from .anomaly.split import anomaly_split
lazy from .linear.cca import CCA
lazy from .linear.factor_analysis import FactorAnalysis
lazy from .linear.fast_ica import FastICA
lazy from .linear.ica import ICA
lazy from .linear.parallel_analysis import parallel_analysis
lazy from .linear.plda import PLDA
lazy from .linear.pls import PLSRegression
lazy from .linear.polychoric import polychoric_correlations
lazy from .linear.ppca import PPCA
lazy from .linear.probabilistic_cca import ProbabilisticCCA
lazy from .membership.binary_factorization import BinaryMatrixFactorization
lazy from .membership.clique_covariance import CliqueCovariance
lazy from .membership.cliques import CliqueDecomposition
lazy from .membership.lda import LatentDirichletAllocation
lazy from .mixture.bayesian import BayesianGaussianMixture
lazy from .mixture.bernoulli import BernoulliMixture
lazy from .mixture.categorical import CategoricalMixture
lazy from .mixture.class_regression import LatentClassRegression
lazy from .mixture.classifier import MixtureClassifier
lazy from .mixture.dirichlet_process import DirichletProcessMixture
lazy from .mixture.experts_classifier import MixtureOfExpertsClassifier
lazy from .mixture.experts_regressor import MixtureOfExpertsRegressor
lazy from .mixture.factor_analyzers import MixtureOfFactorAnalyzers
lazy from .mixture.gaussian import GaussianMixture
lazy from .mixture.kernel_density import KernelDensity
lazy from .mixture.kmeans import KMeans
lazy from .mixture.mixed_type import MixedTypeMixture
lazy from .mixture.polya import polya_partitions
lazy from .mixture.selection import select_n_components
lazy from .recommend.collaborative import CollaborativeFilter
lazy from .recommend.content_based import ContentBasedRecommender
lazy from .recommend.cost import collaborative_cost
lazy from .recommend.metrics import ranking_metrics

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


# `plot` needs matplotlib. It is no name of this module until it is asked for, so that `help` and
# `from latentx import *` work without that.
if TYPE_CHECKING:
    from . import plot as plot
else:

    def __getattr__(name: str) -> ModuleType:
        if name != "plot":
            raise AttributeError(f"module 'latentx' has no attribute {name!r}")
        return import_module(".plot", __name__)
