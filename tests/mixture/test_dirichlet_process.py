"""The Dirichlet-process mixture and its prior, against enumeration."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from scipy.special import betaln, gammaln, logsumexp, multigammaln, softmax
from sklearn.metrics import adjusted_rand_score, mutual_info_score

from latentx import DirichletProcessMixture, polya_partitions
from latentx._core import extension
from support import assert_frequencies, assert_identical, with_holes

PARTITIONS = np.array(
    [z for z in product(range(5), repeat=5) if all(z[i] <= max((-1, *z[:i])) + 1 for i in range(5))]
)
POINTS = np.array([[0.0, 0.3], [0.4, -0.2], [1.9, 1.0], [2.3, 1.8], [-1.0, 1.2]])
ANSWERS = np.array([[1, 1, 0], [1, np.nan, 0], [0, 0, 1], [0, 1, 1], [1, 0, np.nan]])
MEAN, SCALE = np.array([0.5, 0.2]), np.array([[1.0, 0.3], [0.3, 0.7]])
GAUSSIAN = {
    "mean_prior": MEAN,
    "covariance_prior": SCALE,
    "mean_precision_prior": 0.4,
    "degrees_of_freedom_prior": 3,
}


def numbered(draws):
    return np.searchsorted(PARTITIONS @ (places := 5 ** np.arange(4, -1, -1)), draws @ places)


def log_prior(z, alpha, most):
    sizes, rising = np.bincount(z), gammaln(alpha + len(z)) - gammaln(alpha)
    if most is None:
        return len(sizes) * np.log(alpha) + gammaln(sizes).sum() - rising
    orders = gammaln(most + 1) - gammaln(most - len(sizes) + 1)
    return orders + (gammaln(sizes + alpha / most) - gammaln(alpha / most)).sum() - rising


def gaussian_evidence(X, mean=MEAN, scale=SCALE, kappa=0.4, nu=3):
    (n, d), centre = X.shape, X.mean(axis=0)
    after = (
        scale
        + (X - centre).T @ (X - centre)
        + kappa * n / (kappa + n) * np.outer(centre - mean, centre - mean)
    )
    logs = nu * np.linalg.slogdet(scale)[1] - (nu + n) * np.linalg.slogdet(after)[1]
    return (
        (logs + d * np.log(kappa / (kappa + n)) - n * d * np.log(np.pi)) / 2
        + multigammaln((nu + n) / 2, d)
        - multigammaln(nu / 2, d)
    )


def binary_evidence(X):
    return (betaln(0.6 + (X == 1).sum(axis=0), 0.9 + (X == 0).sum(axis=0)) - betaln(0.6, 0.9)).sum()


def log_joint(X, evidence, z, alpha, most):
    return log_prior(z, alpha, most) + sum(evidence(X[z == k]) for k in range(z.max() + 1))


def log_joints(X, evidence, alpha, most):
    return np.array([log_joint(X, evidence, z, alpha, most) for z in PARTITIONS])


@pytest.mark.parametrize("isa", extension.instruction_sets())
@pytest.mark.parametrize("most", [None, 3])
@pytest.mark.parametrize("moves", [(0, True), (6, False)], ids=["gibbs", "split-merge"])
@pytest.mark.parametrize("family", ["gaussian", "bernoulli"])
def test_each_move_alone_has_the_exact_posterior(isa, most, moves, family):
    if family == "gaussian":
        X, prior, evidence = (
            POINTS,
            (0.4, 3),
            lambda X: gaussian_evidence(X, np.zeros(2), np.eye(2)),
        )
    else:
        X, prior, evidence = (
            np.float32(ANSWERS),
            (np.full(3, 0.6), np.full(3, 0.9)),
            binary_evidence,
        )
    sweep, z, draws = extension.load(isa).partition_sweep, np.zeros(5, np.int32), []
    for seed in range(20_000):
        found = sweep(X, prior, 1.3, most or 0, *moves, seed, z)
        draws.append(z.copy())
    assert found == pytest.approx(sum(evidence(X[z == k]) for k in range(z.max() + 1)), rel=1e-12)
    assert_frequencies(numbered(np.array(draws)), softmax(log_joints(X, evidence, 1.3, most)))


@pytest.mark.parametrize("most", [None, 3])
def test_a_learned_concentration_has_the_exact_posterior(most):
    options = {"learn_concentration": True, "concentration_prior": (2, 1.5), "max_components": most}
    model = DirichletProcessMixture(
        max_iter=15_000, n_draws=15_000, random_state=0, **options, **GAUSSIAN
    ).fit(POINTS)
    grid = np.linspace(0.005, 15, 600)
    joint = softmax(
        [[log_prior(z, a, most) for z in PARTITIONS] for a in grid]
        + stats.gamma.logpdf(grid, 2, scale=1 / 1.5)[:, None]
        + [sum(gaussian_evidence(POINTS[z == k]) for k in set(z)) for z in PARTITIONS]
    )
    assert_frequencies(numbered(model.partitions_.astype(int)), joint.sum(axis=0))
    assert model.concentration_ == pytest.approx(grid @ joint.sum(axis=1), rel=0.04)
    sizes = np.bincount(PARTITIONS.max(axis=1) + 1, joint.sum(axis=0))
    assert_allclose(
        model.n_clusters_posterior_, sizes[: len(model.n_clusters_posterior_)], atol=0.02
    )


@pytest.mark.parametrize("most", [None, 2])
@pytest.mark.parametrize(
    ("X", "evidence", "prior", "row"),
    [
        (POINTS, gaussian_evidence, GAUSSIAN, [3.0, -4.0]),
        (ANSWERS, binary_evidence, {"beta_prior": (0.6, 0.9)}, [0, np.nan, 1]),
    ],
)
def test_the_predictive_is_a_ratio_of_evidences(each_backend, X, evidence, prior, row, most):
    model = DirichletProcessMixture(
        1.3, max_components=most, max_iter=25, random_state=0, **prior
    ).fit(X)
    draws, more = model.partitions_.astype(int), np.r_[X, [row]]
    before = [log_joint(X, evidence, z, 1.3, most) for z in draws]
    after = [
        logsumexp(
            [log_joint(more, evidence, np.append(z, k), 1.3, most) for k in range(z.max() + 2)]
        )
        for z in draws
    ]
    assert_allclose(model.history_, before, rtol=1e-10)
    assert model.score_samples([row])[0] == pytest.approx(
        logsumexp(np.subtract(after, before)) - np.log(25), rel=1e-10
    )


def test_the_summary_has_the_least_variation_of_information():
    model = DirichletProcessMixture(random_state=0, **GAUSSIAN).fit(POINTS)
    distinct, counts = np.unique(model.partitions_, axis=0, return_counts=True)

    def loss(z):
        return mutual_info_score(z, z) - 2 * np.average(
            [mutual_info_score(z, d) for d in distinct], weights=counts
        )

    assert loss(model.labels_) == pytest.approx(min(map(loss, PARTITIONS)))


@pytest.mark.parametrize("most", [None, 1, 3])
def test_prior_draws_have_the_exact_law(most):
    draws = polya_partitions(5, 1.7, most, n_draws=100_000, random_state=0)
    assert_frequencies(numbered(draws), np.exp([log_prior(z, 1.7, most) for z in PARTITIONS]))


def planted(n, d, k, spread):
    rng = np.random.default_rng(0)
    labels = rng.integers(k, size=n)
    return spread * rng.normal(size=(k, d))[labels] + rng.normal(size=(n, d)), labels


@pytest.mark.parametrize(
    "shape",
    [(300, 2, 1, 1), (100, 10, 1, 1), (100, 20, 3, 3), (500, 40, 4, 1.5), (2000, 6, 25, 8)],
    ids=str,
)
def test_planted_gaussians_are_recovered(shape):
    X, labels = planted(*shape)
    model = DirichletProcessMixture(max_iter=50, random_state=0).fit(X)
    assert model.n_clusters_ == shape[2]
    assert adjusted_rand_score(labels, model.labels_) > 0.99
    assert (model.predict(X) == model.labels_).mean() > 0.99
    assert (np.diff(model.weights_) <= 0).all()


def test_splits_find_clusters_that_single_rows_cannot():
    X, labels = planted(400, 8, 3, 4)
    z = np.zeros(400, np.int32)
    for seed in range(20):
        extension.native.partition_sweep(X / 3, (0.01, 17), 1.0, 0, 5, True, seed, z)
    assert adjusted_rand_score(labels, z) > 0.99


def test_planted_classes_are_recovered_through_holes(rng):
    labels, means = rng.integers(5, size=600), rng.choice([0.1, 0.9], (5, 150))
    X = with_holes(1.0 * (rng.random((600, 150)) < means[labels]), 0.4)
    model = DirichletProcessMixture(max_iter=50, random_state=0).fit(X)
    assert (model.family_, adjusted_rand_score(labels, model.labels_)) == ("bernoulli", 1)
    assert np.abs(model.means_[model.labels_] - means[labels]).mean() < 0.04
    assert_allclose(model.sample(20_000)[0].mean(axis=0), np.nanmean(X, axis=0), atol=0.1)
    with pytest.raises(ValueError, match=r"row 0, column 0.*0, 1 or NaN"):
        model.predict(X + 2)


def test_units_constants_and_copies_of_columns_change_nothing():
    X, labels = planted(200, 3, 3, 5)
    plain, scales = DirichletProcessMixture(max_iter=40, random_state=0).fit(X), [1e-5, 1, 1e4]
    scaled = DirichletProcessMixture(max_iter=40, random_state=0).fit(X * scales + 7)
    assert_array_equal(scaled.partitions_, plain.partitions_)
    assert scaled.score(X * scales + 7) == pytest.approx(plain.score(X) - np.log(scales).sum())
    padded = np.c_[X, np.full(200, 3.0), X[:, 0] - X[:, 1]]
    assert adjusted_rand_score(
        labels, DirichletProcessMixture(random_state=0).fit_predict(padded)
    ) == adjusted_rand_score(labels, plain.labels_)


@pytest.mark.parametrize(
    "X",
    [
        [[1.5, 2.0]],
        np.full((9, 2), 3.0),
        np.tile([[0.1], [0.7], [1.3]], (20, 1)),
        np.random.default_rng(0).normal(size=(4, 30)),
    ],
)
def test_degenerate_rows_have_finite_scores(X):
    model = DirichletProcessMixture(random_state=0).fit(X)
    assert np.isfinite(model.score_samples(X)).all()


def test_samples_follow_the_predictive_density():
    model = DirichletProcessMixture(random_state=0).fit(planted(12, 1, 2, 5)[0])
    grid = np.sinh(np.linspace(-12, 12, 40_001))
    cdf = np.cumsum(np.exp(model.score_samples(grid[:, None])) * np.gradient(grid))
    assert cdf[-1] == pytest.approx(1, abs=1e-5)
    assert (
        stats.kstest(np.interp(model.sample(20_000)[0][:, 0], grid, cdf), "uniform").pvalue > 1e-3
    )


def test_weights_are_copies():
    X, copies = planted(60, 2, 2, 6)[0], np.arange(60) % 3
    weighted = DirichletProcessMixture(max_iter=30, random_state=0).fit(X, sample_weight=copies)
    repeated = DirichletProcessMixture(max_iter=30, random_state=0).fit(X.repeat(copies, axis=0))
    assert_identical(
        [weighted.partitions_, weighted.means_], [repeated.partitions_, repeated.means_]
    )
    assert_array_equal(weighted.labels_, repeated.predict(X))
    with pytest.raises(ValueError, match=r"sample_weight\[1\] is 0.5"):
        weighted.fit(X, sample_weight=copies / 2)


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        (with_holes(POINTS, 0.5), {}, "NaN in row"),
        (POINTS, {"family": "bernoulli"}, "row 0, column 1"),
        (POINTS, {"covariance_prior": [[1, 2], [2, 1]]}, "positive definite"),
        (POINTS, {"covariance_prior": 1e-20 * np.eye(2)}, "a million"),
        (POINTS, {"degrees_of_freedom_prior": 1}, "degrees_of_freedom_prior"),
        (ANSWERS, {"mean_prior": [0, 0, 0]}, "not for the bernoulli"),
    ],
)
def test_bad_input_is_named(X, options, message):
    with pytest.raises(ValueError, match=message):
        DirichletProcessMixture(**options).fit(X)


@pytest.mark.parametrize("seed", range(3))
def test_noise_columns_and_outliers_do_not_hide_clusters(rng, seed):
    labels = np.arange(3).repeat(100)
    X = rng.normal(size=(300, 2)) + 6 * labels[:, None]
    for rows in (
        np.c_[X, rng.normal(size=(300, 10))],
        np.r_[X, [[999, 999]]],
        np.r_[X, [[1e6, 1e6]]],
    ):
        found = DirichletProcessMixture(max_iter=30, random_state=seed).fit_predict(rows)
        assert adjusted_rand_score(labels, found[:300]) > 0.98
