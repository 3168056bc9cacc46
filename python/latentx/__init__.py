"""Fast latent-variable models with the scikit-learn interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core.backend import backend
from ._core.config import show_config

if TYPE_CHECKING:
    from .membership.clique_covariance import CliqueCovariance
    from .membership.cliques import CliqueDecomposition
    from .mixture.bayesian import BayesianGaussianMixture
    from .mixture.bernoulli import BernoulliMixture
    from .mixture.categorical import CategoricalMixture
    from .mixture.classifier import MixtureClassifier
    from .mixture.gaussian import GaussianMixture
    from .mixture.kernel_density import KernelDensity
    from .mixture.kmeans import KMeans
    from .mixture.mixed_type import MixedTypeMixture
    from .mixture.selection import select_n_components

__all__ = [
    "BayesianGaussianMixture",
    "BernoulliMixture",
    "CategoricalMixture",
    "CliqueCovariance",
    "CliqueDecomposition",
    "GaussianMixture",
    "KMeans",
    "KernelDensity",
    "MixedTypeMixture",
    "MixtureClassifier",
    "backend",
    "select_n_components",
    "show_config",
]
__version__ = "0.1.0"

# Models load on first use, because importing scikit-learn takes about a second.
_MODULES = {
    "BayesianGaussianMixture": ".mixture.bayesian",
    "BernoulliMixture": ".mixture.bernoulli",
    "CategoricalMixture": ".mixture.categorical",
    "CliqueCovariance": ".membership.clique_covariance",
    "CliqueDecomposition": ".membership.cliques",
    "GaussianMixture": ".mixture.gaussian",
    "KMeans": ".mixture.kmeans",
    "KernelDensity": ".mixture.kernel_density",
    "MixedTypeMixture": ".mixture.mixed_type",
    "MixtureClassifier": ".mixture.classifier",
    "select_n_components": ".mixture.selection",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'latentx' has no attribute {name!r}")
    globals()[name] = found = getattr(import_module(_MODULES[name], __name__), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
