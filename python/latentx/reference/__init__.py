"""The mathematics of every kernel, in plain NumPy, with the native module's signatures.

Everything is computed in float64. A kernel raises OverflowError if a row gives a result that is
not finite.
"""

from .._core.extension import native
from .ability.bradley_terry import first_repeat, pair_groups, pair_product, pair_terms
from .ability.elo import elo, glicko
from .ability.grid import grid_moments, grid_normalisers
from .ability.items import (
    ability_posteriors,
    answer_counts,
    answer_totals,
    conditional_counts,
    item_moments,
    read_answers,
)
from .ability.trueskill import rate_game, smooth_skills, trueskill, unnest_teams
from .anomaly.yeo_johnson import yeo_johnson
from .core.column_moments import column_moments
from .core.eigenvalues import floor_eigenvalues
from .core.exp_log import exp_nonpositive, log
from .core.hole_patterns import hole_patterns
from .core.krylov import leading_axes, leading_eigenpairs
from .core.number_ids import number_ids
from .core.passes import cross_product, gram, project, scatter, times_scatter
from .core.pool_rows import pool_rows
from .core.rows import is_canonical
from .linear.noisy_sources import noisy_sources
from .linear.polychoric import polychoric
from .linear.rotation import rotate_factors
from .linear.scoring import scoring_step
from .linear.screening import screen_factors
from .linear.sources import source_log_densities, source_statistics
from .membership.binary_features import logistic_cells
from .membership.covariance import fit_clique_blocks, fit_conditionally
from .membership.topics import collapsed_posteriors, topic_posteriors, topic_weights
from .membership.variational import clique_log_likelihood, clique_sweeps, clique_switches
from .mixture.answers import pack_answers, survey_levels
from .mixture.experts import blend_experts, expert_scores, expert_statistics, gate_weights
from .mixture.gaussian import (
    gaussian_impute,
    gaussian_log_likelihood,
    gaussian_moments,
    gaussian_scores,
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
from .mixture.latent_class import (
    class_log_likelihood,
    class_sample,
    class_scores,
    class_statistics,
    class_update,
    gated_class_scores,
    gated_class_statistics,
)
from .mixture.low_rank import (
    low_rank_factors,
    low_rank_impute,
    low_rank_sample,
    low_rank_scores,
    low_rank_statistics,
    low_rank_update,
)
from .mixture.parzen import parzen_log_sums, parzen_tree
from .recommend.half_step import half_step, paired_dots, rating_gradients, sparse_half_step
from .recommend.top_items import top_items

# Discrete searches and samplers have no twin. Enumeration of tiny cases is their oracle.
clique_cover = native.clique_cover
clique_needed = native.clique_needed
clique_polish = native.clique_polish
draw_assignments = native.draw_assignments
draw_topics = native.draw_topics
flip_features = native.flip_features
partition_sweep = native.partition_sweep
summary_partition = native.summary_partition

__all__ = [
    "ability_posteriors",
    "answer_counts",
    "answer_totals",
    "blend_experts",
    "class_log_likelihood",
    "class_sample",
    "class_scores",
    "class_statistics",
    "class_update",
    "clique_log_likelihood",
    "clique_sweeps",
    "clique_switches",
    "collapsed_posteriors",
    "column_moments",
    "conditional_counts",
    "cross_product",
    "elo",
    "exp_nonpositive",
    "expert_scores",
    "expert_statistics",
    "factor_products",
    "first_repeat",
    "fit_clique_blocks",
    "fit_conditionally",
    "floor_eigenvalues",
    "gate_weights",
    "gated_class_scores",
    "gated_class_statistics",
    "gaussian_factorize",
    "gaussian_impute",
    "gaussian_log_likelihood",
    "gaussian_moments",
    "gaussian_sample",
    "gaussian_scores",
    "gaussian_statistics",
    "glicko",
    "gram",
    "grid_moments",
    "grid_normalisers",
    "half_step",
    "hole_patterns",
    "is_canonical",
    "item_moments",
    "kmeans_assign",
    "kmeans_distances",
    "kmeans_farthest",
    "kmeans_inertia",
    "kmeans_predict",
    "kmeans_seed",
    "kmeans_totals",
    "kmeans_update",
    "leading_axes",
    "leading_eigenpairs",
    "log",
    "logistic_cells",
    "low_rank_factors",
    "low_rank_impute",
    "low_rank_sample",
    "low_rank_scores",
    "low_rank_statistics",
    "low_rank_update",
    "noisy_sources",
    "number_ids",
    "pack_answers",
    "pair_groups",
    "pair_product",
    "pair_terms",
    "paired_dots",
    "parzen_log_sums",
    "parzen_tree",
    "polychoric",
    "pool_rows",
    "precision_factors",
    "project",
    "rate_game",
    "rating_gradients",
    "read_answers",
    "rotate_factors",
    "scatter",
    "scoring_step",
    "screen_factors",
    "smooth_skills",
    "source_log_densities",
    "source_statistics",
    "sparse_half_step",
    "survey_levels",
    "times_scatter",
    "top_items",
    "topic_posteriors",
    "topic_weights",
    "trueskill",
    "unnest_teams",
    "yeo_johnson",
]
