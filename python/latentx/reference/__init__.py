"""The mathematics of every kernel, in plain NumPy, with the native module's signatures.

Everything is computed in float64. A kernel raises OverflowError if a row gives a result that is
not finite.
"""

from .core.column_moments import column_moments
from .core.exp_log import exp_nonpositive, log
from .core.rows import is_canonical
from .mixture.gaussian import (
    gaussian_labels,
    gaussian_log_densities,
    gaussian_log_likelihood,
    gaussian_moments,
    gaussian_responsibilities,
    gaussian_statistics,
)
from .mixture.gaussian_factorize import factor_products, gaussian_factorize, precision_factors
from .mixture.gaussian_sample import gaussian_sample
from .mixture.kmeans import (
    kmeans_assign,
    kmeans_distances,
    kmeans_farthest,
    kmeans_inertia,
    kmeans_predict,
    kmeans_totals,
    kmeans_update,
)
from .mixture.kmeans_seed import kmeans_seed

__all__ = [
    "column_moments",
    "exp_nonpositive",
    "factor_products",
    "gaussian_factorize",
    "gaussian_labels",
    "gaussian_log_densities",
    "gaussian_log_likelihood",
    "gaussian_moments",
    "gaussian_responsibilities",
    "gaussian_sample",
    "gaussian_statistics",
    "is_canonical",
    "kmeans_assign",
    "kmeans_distances",
    "kmeans_farthest",
    "kmeans_inertia",
    "kmeans_predict",
    "kmeans_seed",
    "kmeans_totals",
    "kmeans_update",
    "log",
    "precision_factors",
]
