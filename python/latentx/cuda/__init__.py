"""The backend for NVIDIA cards: the passes over the rows, with the native module's signatures.

An array with a line for each row may be on the card, as a `CardArray`, or on the host, from where
it is streamed. A result for each row is where the rows are. Parameters and statistics are NumPy
arrays. The steps between passes, which read no rows, are the native ones.
"""

from .._core.extension import native
from .columns import column_moments, yeo_johnson
from .gaussian import (
    gaussian_impute,
    gaussian_log_likelihood,
    gaussian_moments,
    gaussian_scores,
    gaussian_statistics,
    kmeans_distances,
    scatter,
)
from .holes import hole_patterns
from .kmeans import kmeans_assign, kmeans_farthest, kmeans_inertia, kmeans_predict, kmeans_totals
from .latent_class import class_log_likelihood, class_scores, class_statistics, pack_answers
from .parzen import parzen_log_sums
from .seeding import kmeans_seed

__all__ = [
    "class_log_likelihood",
    "class_scores",
    "class_statistics",
    "column_moments",
    "gaussian_impute",
    "gaussian_log_likelihood",
    "gaussian_moments",
    "gaussian_scores",
    "gaussian_statistics",
    "hole_patterns",
    "kmeans_assign",
    "kmeans_distances",
    "kmeans_farthest",
    "kmeans_inertia",
    "kmeans_predict",
    "kmeans_seed",
    "kmeans_totals",
    "pack_answers",
    "parzen_log_sums",
    "scatter",
    "yeo_johnson",
]

class_update = native.class_update
factor_products = native.factor_products
floor_eigenvalues = native.floor_eigenvalues
gaussian_factorize = native.gaussian_factorize
kmeans_update = native.kmeans_update
precision_factors = native.precision_factors
# The tree is the fitted model, which is NumPy arrays.
parzen_tree = native.parzen_tree
