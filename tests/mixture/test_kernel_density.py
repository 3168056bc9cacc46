"""KernelDensity."""

import inspect
import pickle
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import quad
from scipy.spatial.distance import cdist
from scipy.special import gamma, logsumexp
from scipy.stats import kstest, norm
from sklearn.neighbors import KernelDensity as Peer

from latentx import KernelDensity
from support import blobs

KERNELS = ["gaussian", "tophat", "epanechnikov", "exponential", "linear", "cosine"]
each_kernel = pytest.mark.parametrize("kernel", KERNELS)
each_rule = pytest.mark.parametrize("rule", ["scott", "silverman", "loo"])


def test_every_parameter_method_and_attribute_is_there():
    ours, theirs = (inspect.signature(cls).parameters for cls in (KernelDensity, Peer))
    assert all(ours[name].default == theirs[name].default for name in theirs)
    X = blobs(50, 2, 2)
    assert {name for name in dir(Peer().fit(X)) if name[0] != "_"} <= set(
        dir(KernelDensity().fit(X))
    )
    assert_allclose(KernelDensity().fit(X).tree_.data, X)


@each_kernel
@pytest.mark.parametrize("d", [1, 3])
def test_densities_equal_scikit_learns(kernel, d, rng):
    X, weights = blobs(500, d, 3), rng.random(500)
    ours, theirs = (
        cls(kernel=kernel, bandwidth=1.3).fit(X, sample_weight=weights)
        for cls in (KernelDensity, Peer)
    )
    assert_allclose(ours.score_samples(X + 0.1), theirs.score_samples(X + 0.1), rtol=1e-7)
    assert ours.score(X) == pytest.approx(theirs.score(X))


@pytest.mark.parametrize(
    "options",
    [
        {"metric": "manhattan"},
        {"metric": "haversine"},
        {"metric": "minkowski", "metric_params": {"p": 3}},
    ],
)
def test_other_metrics_equal_scikit_learns(options, rng):
    X = rng.random((100, 2))
    ours, theirs = (cls(bandwidth=0.2, **options).fit(X) for cls in (KernelDensity, Peer))
    assert_allclose(pickle.loads(pickle.dumps(ours)).score_samples(X), theirs.score_samples(X))
    with pytest.raises(ValueError, match="no bounds"):
        KernelDensity(bounds=(0, 1), **options).fit(X)


@pytest.mark.parametrize("kernel", KERNELS[:2])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_same_seed_gives_scikit_learns_samples(kernel, weighted, rng):
    X, weights = blobs(300, 2, 3), rng.random(300) if weighted else None
    ours, theirs = (
        cls(kernel=kernel, bandwidth=0.4).fit(X, sample_weight=weights)
        for cls in (KernelDensity, Peer)
    )
    assert_allclose(ours.sample(100, 3), theirs.sample(100, 3))


def test_weights_survive_pickling():
    density = KernelDensity().fit([[0], [3]], sample_weight=[1, 4])
    assert pickle.loads(pickle.dumps(density)).score([[0]]) == pytest.approx(-2.484899, abs=1e-6)


@pytest.mark.parametrize("options", [{}, {"leaf_size": 2, "algorithm": "ball_tree"}])
def test_the_tails_are_exact(options, rng, each_backend):
    X, far = rng.normal(size=(500, 2)), 6 * rng.normal(size=(200, 2))
    expected = logsumexp(-cdist(far, X, "sqeuclidean") / 0.02, axis=1) - np.log(500 * 0.02 * np.pi)
    assert_allclose(
        KernelDensity(bandwidth=0.1, **options).fit(X).score_samples(far), expected, rtol=1e-10
    )
    assert KernelDensity(bandwidth=0.1).fit([[0]]).score([[50]]) == pytest.approx(
        -124998.616353, abs=1e-6
    )


def test_an_offset_costs_no_digits(rng):
    X = np.round(rng.normal(size=(300, 3)) * 64) / 64
    near, far = (
        KernelDensity(bandwidth=0.3).fit(X + shift).score_samples(X + shift)
        for shift in (0, 2.0**30)
    )
    assert_allclose(far, near, rtol=1e-12)


@each_kernel
@pytest.mark.parametrize("d", range(1, 7))
def test_each_kernel_integrates_to_1_and_its_samples_follow_it(kernel, d):
    density = KernelDensity(kernel=kernel, bandwidth=0.5).fit(np.zeros((1, d)))

    def mass_within(radius):
        def shell(r):
            return r ** (d - 1) * np.exp(density.score([[r] + [0] * (d - 1)]))

        return 2 * np.pi ** (d / 2) / gamma(d / 2) * quad(shell, 0, radius)[0]

    assert mass_within(40 if kernel in ("gaussian", "exponential") else 0.5) == pytest.approx(1)
    radii = np.linalg.norm(density.sample(100_000, 0), axis=1)
    for share in (0.2, 0.8):
        assert mass_within(np.quantile(radii, share)) == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(("rtol", "atol"), [(1e-3, 0), (0, 1e-5)])
def test_tolerances_bound_the_error(rtol, atol):
    X = blobs(5000, 2, 3)
    rough, exact = (
        KernelDensity(bandwidth=0.2, **o).fit(X).score_samples(X[:500])
        for o in ({"rtol": rtol, "atol": atol}, {})
    )
    assert_allclose(np.exp(rough), np.exp(exact), rtol=rtol, atol=atol)


@each_rule
@pytest.mark.parametrize("data", ["normal", "tied", "constant"])
def test_every_rule_follows_the_scale(rule, data, rng):
    x = {
        "normal": rng.normal(size=500),
        "tied": np.r_[np.full(20, 2.0), 3, 7],
        "constant": np.full(5, 2.0),
    }[data]
    widths = np.array(
        [KernelDensity(bandwidth=rule).fit(s * x[:, None]).bandwidth_ for s in (1, 0.01, 1000)]
    )
    assert widths[0] > 0.01
    assert_allclose(widths, widths[0] * np.array([1, 0.01, 1000]), rtol=1e-6)


def test_the_rules_formulas(rng):
    X = rng.normal(size=(500, 1))
    assert KernelDensity(bandwidth="scott").fit(X).bandwidth_ == pytest.approx(X.std() * 500**-0.2)
    assert KernelDensity(bandwidth="silverman").fit(X).bandwidth_ == pytest.approx(
        X.std() * 375**-0.2
    )
    proportions = KernelDensity(bandwidth="scott").fit(X, sample_weight=np.full(500, 1 / 500))
    assert proportions.bandwidth_ == pytest.approx(X.std() * 500**-0.2)


@each_rule
def test_a_width_for_each_feature_follows_its_units(rule):
    X, units = blobs(300, 2, 2), np.array([1e-3, 50])
    one, other = (
        KernelDensity(bandwidth=rule, per_feature=True).fit(rows) for rows in (X, X * units)
    )
    assert_allclose(
        other.score_samples(X * units), one.score_samples(X) - np.log(units).sum(), atol=1e-6
    )
    assert_allclose(other.sample(20, 0), one.sample(20, 0) * units, rtol=1e-6)


@each_rule
def test_weights_are_copies(rule, rng):
    X, counts = blobs(100, 2, 2), rng.integers(4, size=100)
    weighted = KernelDensity(bandwidth=rule).fit(X, sample_weight=counts)
    assert_allclose(
        weighted.score_samples(X),
        KernelDensity(bandwidth=rule).fit(X.repeat(counts, axis=0)).score_samples(X),
    )


@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "epanechnikov"])
def test_the_left_out_bandwidth_beats_a_fine_grid(kernel):
    X = blobs(60, 2, 3)

    def left_out(h):
        return sum(
            KernelDensity(kernel=kernel, bandwidth=h).fit(np.delete(X, i, 0)).score(X[[i]])
            for i in range(60)
        )

    found = KernelDensity(kernel=kernel, bandwidth="loo").fit(X).bandwidth_
    assert left_out(found) >= max(map(left_out, np.geomspace(0.1, 10, 30))) - 1e-2


@each_kernel
@pytest.mark.parametrize("bandwidth", [0.1, 1.7])
def test_a_bounded_density_integrates_to_1_and_its_samples_follow_it(kernel, bandwidth, rng):
    density = KernelDensity(kernel=kernel, bandwidth=bandwidth, bounds=(0, 1)).fit(
        rng.random((30, 1)) ** 3
    )
    edges = np.linspace(0, 1, 20_001)
    masses = np.exp(density.score_samples((edges[1:] + edges[:-1])[:, None] / 2)) / 20_000
    assert masses.sum() == pytest.approx(1, abs=2e-4 if kernel == "tophat" else 1e-6)
    assert (
        kstest(
            density.sample(5000, 0)[:, 0], lambda x: np.interp(x, edges[1:], masses.cumsum())
        ).pvalue
        > 1e-3
    )
    assert (density.score_samples([[-0.01], [1.01]]) == -np.inf).all()


def test_bounds_in_several_features_equal_a_sum_over_mirror_images(rng):
    X, queries, widths = rng.random((40, 3)), rng.random((25, 3)), np.array([0.3, 0.5, 0.2])
    density = KernelDensity(bandwidth=widths, bounds=[(0, 1), (0, None), (None, None)]).fit(X)
    images = [X * [a, b, 1] + [2 * m, 0, 0] for a, b, m in product([1, -1], [1, -1], range(-3, 4))]
    expected = norm.pdf(queries[:, None], np.vstack(images), widths).prod(axis=2).sum(axis=1) / 40
    assert_allclose(density.score_samples(queries), np.log(expected), atol=1e-12)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": (0, 1)}, "2 in row 1, column 0, outside the bounds"),
        ({"bounds": (3, 0)}, "below its high"),
        ({"bounds": (0, 3), "bandwidth": 100}, "10 times the width"),
        ({"bandwidth": [1, 2]}, "shape"),
        ({"bandwidth": 0}, "above 0"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        KernelDensity(**options).fit([[0.5], [2]])


def test_the_left_out_search_stays_within_the_limit_on_images(rng):
    X = rng.random((60, 4))
    assert np.isfinite(KernelDensity(bounds=(0, 1), bandwidth="loo").fit(X).score(X))
    with pytest.raises(ValueError, match="mirror images"):
        KernelDensity(bounds=(0, 1), bandwidth=1, kernel="exponential").fit(X)


def test_a_float32_value_on_a_bound_is_inside():
    X = np.float32([[0.1], [0.05]])
    assert np.isfinite(KernelDensity(bandwidth=0.01, bounds=(0, 0.1)).fit(X).score(X))
