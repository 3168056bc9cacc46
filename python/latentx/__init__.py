"""Fast latent-variable models with the scikit-learn interface."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core.backend import backend
from ._core.config import show_config

if TYPE_CHECKING:
    from .mixture.gaussian import GaussianMixture
    from .mixture.kmeans import KMeans

__all__ = ["GaussianMixture", "KMeans", "backend", "show_config"]
__version__ = "0.1.0"

# Estimators load on first use, because importing scikit-learn takes about a second.
_ESTIMATORS = {
    "GaussianMixture": ".mixture.gaussian",
    "KMeans": ".mixture.kmeans",
}


def __getattr__(name: str) -> Any:
    if name not in _ESTIMATORS:
        raise AttributeError(f"module 'latentx' has no attribute {name!r}")
    globals()[name] = estimator = getattr(import_module(_ESTIMATORS[name], __name__), name)
    return estimator


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
