"""The extension module. Those for the other instruction sets have the same functions.

`latentx.reference` has a twin of each kernel, whose docstring says what it computes.
"""

from typing import Any

import numpy as np

from ._core.types import (
    Array,
    ClassModel,
    ClassRows,
    Documents,
    GaussianModel,
    LinearMaps,
    Lists,
    LowRankModel,
    LowRankSums,
    Memberships,
    Moments,
    ParzenTree,
    Ratings,
    RowPrior,
    SparseRows,
    Table,
    Tally,
    Vectors,
)

def get_num_threads() -> int: ...
def work_alone(alone: bool) -> None: ...
def set_num_threads(count: int) -> None: ...
def is_canonical(X: Table) -> bool: ...
def column_moments(X: Table, sample_weight: Array | None) -> tuple[Array, Array, Array]: ...
def hole_patterns(X: Array) -> Array: ...
def floor_eigenvalues(matrices: Array, floor: float) -> Array: ...
def exp_nonpositive(values: Array) -> Array: ...
def log(values: Array) -> Array: ...
def gaussian_scores(X: Array, has_holes: bool, model: GaussianModel, output: str) -> Array: ...
def gaussian_log_likelihood(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> float: ...
def gaussian_statistics(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: GaussianModel,
) -> tuple[float, Moments]: ...
def gaussian_impute(X: Array, model: GaussianModel) -> Array: ...
def gaussian_moments(
    X: Array, sample_weight: Array | None, covariance_type: str, centers: Array, memberships: Array
) -> Moments: ...
def gaussian_factorize(
    covariance_type: str, means: Array, covariances: Array, floors: Array, dtype: np.dtype[Any]
) -> tuple[Array, Array, Array]: ...
def precision_factors(precisions: Array) -> Array | None: ...
def factor_products(factors: Array) -> Array: ...
def gaussian_sample(
    covariance_type: str,
    weights: Array,
    means: Array,
    covariances: Array,
    seed: int,
    n_samples: int,
) -> tuple[Array, Array]: ...
def kmeans_assign(
    X: Table,
    sample_weight: Array | None,
    centers: Array,
    labels: Array,
    margins: Array | None,
    drifts: Array,
) -> Tally: ...
def kmeans_totals(
    X: Table, sample_weight: Array | None, centers: Array, labels: Array
) -> Tally: ...
def kmeans_farthest(
    X: Table, sample_weight: Array | None, centers: Array, labels: Array, count: int
) -> Array: ...
def kmeans_update(
    centers: Array, masses: Array, residuals: Array
) -> tuple[Array, Array, float, float]: ...
def kmeans_predict(X: Table, centers: Array) -> Array: ...
def kmeans_inertia(X: Table, sample_weight: Array | None, centers: Array) -> float: ...
def kmeans_distances(X: Table, centers: Array) -> Array: ...
def kmeans_seed(
    X: Table, sample_weight: Array | None, n_clusters: int, n_trials: int, uniforms: Array
) -> Array: ...
def survey_levels(X: Array, most_levels: int) -> tuple[Array, Array, Array] | None: ...
def pack_answers(
    X: Array, levels: Array, offsets: Array, radices: Array, starts: Array, lenient: bool
) -> tuple[Array | None, int]: ...
def class_scores(rows: ClassRows, model: ClassModel, output: str) -> Array: ...
def class_log_likelihood(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> float: ...
def class_statistics(
    rows: ClassRows, sample_weight: Array | None, labels: Array | None, model: ClassModel
) -> tuple[float, Array, Moments]: ...
def class_update(model: ClassModel, level_counts: Array, alpha: float) -> tuple[Array, float]: ...
def class_sample(model: ClassModel, seed: int, n_samples: int) -> tuple[Array, Array]: ...
def parzen_tree(X: Array, weights: Array) -> tuple[ParzenTree, Array]: ...
def parzen_log_sums(
    X: Array,
    tree: ParzenTree,
    kernel: str,
    bandwidth: float,
    rtol: float,
    log_atols: Array,
    left_out: Array | None,
) -> Array: ...
def clique_sweeps(
    graph: Lists,
    memberships: Memberships,
    switches: Array,
    beta: float,
    threshold: float,
    n_sweeps: int,
    seed: int,
) -> Memberships: ...
def clique_switches(
    graph: Lists, memberships: Memberships, switches: Array, beta: float, a: float, b: float
) -> Array: ...
def clique_log_likelihood(
    graph: Lists, memberships: Memberships, switches: Array, beta: float
) -> float: ...
def clique_cover(graph: Lists, most: int, effort: float, seed: int) -> tuple[Lists, int]: ...
def clique_needed(graph: Lists, groups: Lists) -> Array: ...
def clique_polish(
    graph: Lists, starts: list[Lists], n_groups: int, effort: float, seed: int
) -> list[Lists]: ...
def fit_clique_blocks(sample: Array, precision: Array, cliques: Lists, blocks: Array) -> Array: ...
def fit_conditionally(
    sample: Array, precision: Array, graph: Lists, order: Array, covariance: Array
) -> Array: ...
def project(X: Array, center: Array | None, matrix: Array, offset: Array | None) -> Array: ...
def cross_product(
    left: Array, X: Array, center: Array | None, sample_weight: Array | None
) -> Array: ...
def times_scatter(
    vectors: Array, X: Array, center: Array | None, sample_weight: Array | None
) -> Array: ...
def scatter(
    tables: list[Array], centers: list[Array | None], sample_weight: Array | None
) -> Array: ...
def gram(X: Array, center: Array | None, sample_weight: Array | None, scales: Array) -> Array: ...
def leading_eigenpairs(
    matrix: Array, scales: Array, k: int, start: Array, tolerance: float
) -> tuple[Array, Array]: ...
def leading_axes(
    X: Array,
    center: Array | None,
    sample_weight: Array | None,
    scales: Array,
    k: int,
    start: Array,
    tolerance: float,
) -> tuple[Array, Array]: ...
def low_rank_scores(X: Array, has_holes: bool, model: LowRankModel, output: str) -> Array: ...
def low_rank_factors(X: Array, has_holes: bool, model: LowRankModel) -> Array: ...
def low_rank_impute(X: Array, model: LowRankModel) -> Array: ...
def low_rank_statistics(
    X: Array,
    has_holes: bool,
    sample_weight: Array | None,
    labels: Array | None,
    model: LowRankModel,
) -> tuple[float, LowRankSums]: ...
def low_rank_update(
    model: LowRankModel, sums: LowRankSums, free: Array
) -> tuple[Array, Array, Array, Array]: ...
def low_rank_sample(model: LowRankModel, seed: int, n_samples: int) -> tuple[Array, Array]: ...
def scoring_step(vectors: Array, damping: Array, gradient: Array) -> Array: ...
def rotate_factors(
    loadings: Array, start: Array, oblique: bool, gamma: float
) -> tuple[Array, float, bool]: ...
def polychoric(
    codes: Array, sample_weight: Array | None, thresholds: Array, starts: Array
) -> Array: ...
def source_statistics(
    X: Array, center: Array | None, sample_weight: Array | None, unmixing: Array, contrast: str
) -> tuple[Array, Array]: ...
def source_log_densities(
    X: Array, center: Array | None, unmixing: Array, signs: Array
) -> Array: ...
def noisy_sources(
    fields: Array,
    sample_weight: Array | None,
    couplings: Array,
    signs: Array,
    start: Array,
    n_sweeps: int,
) -> tuple[Array, Array, Array]: ...
def screen_factors(
    correlations: Array, loadings: Array, noise: Array, n_steps: int
) -> tuple[Array, Array]: ...
def number_ids(ids: Array) -> tuple[Array, Array]: ...
def yeo_johnson(X: Array, origins: Array, scales: Array, powers: Array) -> tuple[Array, Array]: ...
def half_step(
    ratings: Ratings,
    own: Array,
    others: Vectors,
    prior: RowPrior,
    gram: Array | None,
    n_steps: int,
    tolerance: float,
) -> tuple[Array, Array | None, Array]: ...
def rating_gradients(ratings: Ratings, own: Array, others: Array) -> tuple[Array, Array]: ...
def sparse_half_step(
    ratings: Ratings,
    own: SparseRows,
    others: SparseRows,
    n_columns: int,
    precision: float,
    tolerance: float,
) -> Array: ...
def paired_dots(first: Array, second: Array, rows: Array, columns: Array) -> Array: ...
def top_items(
    queries: Array,
    panels: Array | None,
    scales: Array | None,
    offsets: Array,
    seen: tuple[Array, Array, Array],
    n: int,
) -> Array: ...
def read_answers(X: Array) -> Array | None: ...
def answer_totals(patterns: tuple[Array, ...], answers: Array, table: Array) -> Array: ...
def answer_counts(
    patterns: tuple[Array, ...], answers: Array, amounts: Array | None, n_items: int, n_levels: int
) -> Array: ...
def ability_posteriors(
    patterns: tuple[Array, ...],
    totals: Array,
    sample_weight: Array | None,
    log_normalisers: Array,
    grid: Array,
    log_prior: Array,
) -> tuple[Array, Array]: ...
def item_moments(
    patterns: tuple[Array, ...],
    theta: Array,
    sample_weight: Array | None,
    slopes: Array,
    offsets: Array,
) -> tuple[Array, Array]: ...
def conditional_counts(
    patterns: tuple[Array, ...], totals: Array, sample_weight: Array | None, chances: Array
) -> tuple[float, Array]: ...
def elo(games: tuple[Any, ...], standings: Array, k: float) -> tuple[Array, Array, Array]: ...
def glicko(
    games: tuple[Any, ...],
    standings: Array,
    periods: Array | None,
    tau: float,
    most_variance: float,
) -> tuple[Array, Array, Array]: ...
def trueskill(
    games: tuple[Any, ...], standings: Array, beta: float, margin: float, drift: float
) -> tuple[Array, Array, Array]: ...
def rate_game(
    teams: Any, ranks: Any, shares: Any, beta: float, margin: float, drift: float
) -> list[list[tuple[float, float]]]: ...
def smooth_skills(
    games: tuple[Any, ...],
    skills: tuple[Any, ...],
    messages: Array | None,
    beta: float,
    margin: float,
) -> tuple[Array, Array, Array, float]: ...
def pair_terms(
    games: tuple[Any, ...], sample_weight: Array | None, theta: Array, probit: bool, draw: float
) -> tuple[float, Array, Array, float, float]: ...
def pair_product(games: tuple[Any, ...], v: Array) -> tuple[Array, Array]: ...
def pair_groups(players: Array, n_players: int) -> Array: ...
def first_repeat(starts: Array, labels: Array, n_labels: int) -> int: ...
def unnest_teams(games: Any) -> tuple[Array, Array, Array]: ...
def grid_normalisers(slopes: Array, offsets: Array, grid: Array) -> Array: ...
def grid_moments(slopes: Array, offsets: Array, grid: Array, exposures: Array) -> Array: ...
def topic_weights(table: Array, totals: Array, eta: float) -> tuple[Array, Array, float]: ...
def topic_posteriors(
    corpus: Documents,
    weights: Array,
    offsets: Array,
    alpha: Array,
    start: Array | None,
    max_iter: int,
    tolerance: float,
    counts: Array | None,
) -> tuple[Array, Array]: ...
def collapsed_posteriors(
    corpus: Documents,
    table: Array,
    totals: Array,
    least: float,
    alpha: Array,
    shares: Array | None,
    max_iter: int,
    tolerance: float,
    counts: Array | None,
    with_claims: bool,
) -> tuple[Any, Array, float]: ...
def draw_topics(
    places: Lists,
    assignments: Array,
    eta: float,
    seeds: tuple[Array, Array],
    seed: int,
    topics: Array,
    tally: Array | None,
) -> None: ...
def draw_assignments(
    documents: Lists, topics: Array, alpha: Array, seed: int, assignments: Array
) -> tuple[Array, float]: ...
def partition_sweep(
    X: Array,
    prior: tuple[Any, Any],
    concentration: float,
    most: int,
    n_proposals: int,
    with_gibbs: bool,
    seed: int,
    labels: Array,
) -> float: ...
def summary_partition(draws: Array, labels: Array) -> float: ...
def pool_rows(X: Array, groups: Array, n_groups: int) -> tuple[Array, Array]: ...
def logistic_cells(
    sums: Array, counts: Array, logits: Array, with_slopes: bool
) -> tuple[float, Array, Array]: ...
def flip_features(
    sums: Array,
    counts: Array,
    effects: Array,
    log_odds: Array,
    precision: float,
    codes: Array,
    n_pairs: int,
    choice: str,
    seed: int,
) -> Array: ...
def expert_statistics(
    gate: LinearMaps,
    experts: LinearMaps,
    targets: tuple[Array, Array | None],
    sample_weight: Array | None,
) -> tuple[float, Array, Array]: ...
def expert_scores(
    gate: LinearMaps, experts: LinearMaps, targets: tuple[Array, Array | None], output: str
) -> Array: ...
def gate_weights(gate: LinearMaps, n_rows: int) -> Array: ...
def blend_experts(
    gate: LinearMaps, experts: LinearMaps, softmax: bool, noise: Array | None
) -> tuple[Array, Array | None]: ...
def gated_class_scores(
    rows: ClassRows, model: ClassModel, gate: LinearMaps, output: str
) -> Array: ...
def gated_class_statistics(
    rows: ClassRows, sample_weight: Array | None, model: ClassModel, gate: LinearMaps
) -> tuple[float, Array, Array, Array]: ...
