"""FastICA, and ICA by maximum likelihood with and without noise."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn import decomposition

from latentx import ICA, FastICA
from support import may_not_converge, source_rows


def amari(unmixing, mixing):
    """0 if the product is a scaled permutation."""
    P = np.abs(unmixing @ mixing)
    return sum((P.sum(axis) / P.max(axis) - 1).mean() for axis in (0, 1)) / 2


def quintic(x, gain):
    return gain * x**5, (5 * gain * x**4).mean(axis=-1)


@pytest.mark.parametrize("algorithm", ["parallel", "deflation"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"n_components": 2},
        {"fun": "exp", "whiten": "arbitrary-variance"},
        {"fun": "cube", "w_init": np.tri(5)},
        {"fun_args": {"alpha": 1.7}},
        pytest.param({"fun": quintic, "fun_args": {"gain": 2}}, id="quintic"),
        {"whiten": False},
    ],
    ids=str,
)
def test_fast_ica_takes_scikit_learns_steps(algorithm, options, each_backend):
    X = source_rows(3000, 5)[0] + 3
    if options.get("whiten") is False:
        X = decomposition.PCA(whiten=True).fit_transform(X)
    ours, theirs = (
        cls(algorithm=algorithm, random_state=1, **options).fit(X)
        for cls in (FastICA, decomposition.FastICA)
    )
    for name in vars(theirs):
        if name[0] != "_" and name[-1] == "_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    assert_allclose(sources := ours.transform(X), theirs.transform(X), atol=1e-6)
    assert_allclose(ours.inverse_transform(sources), theirs.inverse_transform(sources), atol=1e-6)


@pytest.mark.parametrize(("n", "d"), [(4000, 300), (300, 900)])
def test_fast_ica_of_a_few_sources_in_many_columns_is_scikit_learns(n, d, rng):
    X = source_rows(n, 3)[0] @ rng.normal(size=(3, d)) + rng.normal(size=(n, d))
    ours, theirs = (cls(3, random_state=0).fit(X) for cls in (FastICA, decomposition.FastICA))
    assert_allclose(ours.transform(X), theirs.transform(X), atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("cls", [FastICA, ICA])
def test_rounding_is_never_a_source(cls, dtype, rng):
    X = (rng.uniform(-1, 1, (1000, 2)) @ [[1, 2, 3], [1, -1, 0]]).astype(dtype)
    with pytest.warns(UserWarning, match="X has rank 2"):
        assert cls(3, random_state=0).fit(X).components_.shape == (2, 3)
    fit, error = cls(2, random_state=0), 1e3 * np.finfo(dtype).eps
    sources = fit.fit_transform(X)
    assert_allclose(sources, fit.transform(X), atol=error)
    assert_allclose(fit.inverse_transform(sources), X, atol=error)
    assert_allclose(sources.var(axis=0), 1, atol=error)
    # The likelihood leaves the sources the correlation that they have by chance.
    assert abs(np.corrcoef(sources.T)[0, 1]) < (error if cls is FastICA else 2 / np.sqrt(1000))


@pytest.mark.parametrize("cls", [FastICA, ICA])
def test_columns_in_any_units_and_constant_ones_give_the_sources(cls):
    (X, mixing), units = source_rows(20_000, 4), np.array([1e-9, 1, 1e6, 1e3])
    with pytest.warns(UserWarning, match="X has rank 4"):
        fit = cls(random_state=0).fit(padded := np.c_[np.full(20_000, 0.1), X * units])
    assert amari(fit.components_[:, 1:] * units, mixing) < 0.04
    assert_allclose(fit.inverse_transform(fit.transform(padded))[:, 1:] / units, X, atol=1e-8)
    with pytest.raises(ValueError, match="Every column of X is constant"):
        cls().fit(np.ones((9, 2)))


@pytest.mark.parametrize(
    "model", [FastICA(tol=1e-12), ICA(), ICA(2, noise_variance="auto")], ids=str
)
def test_weights_are_copies(model, rng):
    X, counts = source_rows(500, 3)[0], rng.integers(0, 4, 500)
    weighted = model.set_params(random_state=0).fit(X, sample_weight=counts).transform(X)
    assert_allclose(weighted, model.fit(X.repeat(counts, axis=0)).transform(X), atol=1e-4)


@pytest.mark.parametrize("solver", ["picard", "natural-gradient"])
def test_sources_of_both_kinds_are_recovered(solver, each_backend):
    X, mixing = source_rows(20_000, 6)
    fit = ICA(solver=solver, random_state=0).fit(X)
    assert amari(fit.components_, mixing) < 0.05
    assert (fit.super_gaussian_ == (np.abs(fit.components_ @ mixing).argmax(axis=1) % 2 == 0)).all()
    assert_allclose(fit.components_, ICA(random_state=1).fit(X).components_, atol=1e-5)
    assert fit.n_iter_ < (15 if solver == "picard" else 1000)


def log_densities(S, heavy):
    flat = special.logsumexp(stats.norm.logpdf([S - 1, S + 1]), axis=0, b=0.5)
    return np.where(heavy, stats.hypsecant.logpdf(S), flat).sum(axis=-1)


@pytest.mark.parametrize("sources", ["auto", "super", "sub"])
def test_the_fit_is_a_maximum_of_the_stated_density(sources, rng):
    X = source_rows(2000, 4)[0]
    fit = ICA(sources=sources, random_state=0).fit(X)

    def logs(W):
        return log_densities((X - fit.mean_) @ W.T, fit.super_gaussian_) + np.linalg.slogdet(W)[1]

    W = fit.components_ * fit.source_scales_[:, None]
    assert_allclose(fit.score_samples(X), logs(W))
    assert fit.history_[-1] == pytest.approx(fit.score(X))
    assert all(logs(W + step).mean() < fit.score(X) for step in 1e-4 * rng.normal(size=(20, 4, 4)))


@pytest.mark.parametrize("k", [1, 2])
def test_the_density_integrates_to_one_and_samples_follow_it(k):
    X = source_rows(2000, 2)[0] / 3
    fit, axis = ICA(k, random_state=0).fit(X), np.linspace(-20, 20, 801)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    masses = np.exp(fit.score_samples(grid)) * 0.05**2
    assert masses.sum() == pytest.approx(1, abs=1e-6)
    assert fit.history_[-1] == pytest.approx(fit.score(X))
    drawn = fit.sample(200_000, random_state=0)
    assert fit.score(drawn) == pytest.approx(masses @ fit.score_samples(grid), abs=0.01)
    assert_allclose(np.cov(drawn.T), np.cov(grid.T, aweights=masses), atol=0.02)


def test_noise_on_heavy_tailed_sources_is_learned_and_removed():
    rng = np.random.default_rng(0)
    mixing = rng.normal(size=(7, 3)) / 3 + 0.5
    clean = stats.hypsecant.rvs(size=(20_000, 3), random_state=rng) @ mixing.T
    X = clean + rng.normal(size=clean.shape)
    fit, plain = ICA(3, noise_variance="auto", random_state=0).fit(X), ICA(3, random_state=0).fit(X)
    assert fit.noise_variance_ == pytest.approx(1, abs=0.03)
    assert amari(fit.components_, mixing) < amari(plain.components_, mixing)
    errors = [np.square(m.inverse_transform(m.transform(X)) - clean).mean() for m in (fit, plain)]
    assert errors[0] < 0.95 * errors[1]
    assert fit.history_[-1] == pytest.approx(fit.score(X))


def test_with_little_noise_the_fit_stays_at_the_noiseless_one():
    X = source_rows(2000, 3)[0]
    fit, plain = ICA(noise_variance=1e-6, random_state=0).fit(X), ICA(random_state=0).fit(X)
    assert fit.noise_variance_ == 1e-6
    assert_allclose(fit.score_samples(X), plain.score_samples(X), atol=1e-3)


def test_the_noisy_score_is_a_close_lower_bound(each_backend, rng):
    X = source_rows(400, 2)[0] @ [[1, 0, 0.5], [0, 1, 0.5]] / 2 + 0.3 * rng.normal(size=(400, 3))
    fit, axis = ICA(2, noise_variance=0.09, random_state=0).fit(X), np.linspace(-12, 12, 601)
    grid = np.stack(np.meshgrid(axis, axis), axis=-1).reshape(-1, 2)
    prior, rows = (
        log_densities(grid, fit.super_gaussian_),
        fit.inverse_transform(grid / fit.source_scales_),
    )
    for x, bound, mean in zip(X[:8], fit.score_samples(X), fit.transform(X), strict=False):
        joint = prior + stats.norm(x, 0.3).logpdf(rows).sum(axis=1)
        assert 0 < special.logsumexp(joint) + 2 * np.log(0.04) - bound < 0.2
        assert_allclose(mean * fit.source_scales_, special.softmax(joint) @ grid, atol=0.1)


@may_not_converge
@given(
    seed=st.integers(0, 10_000),
    n=st.integers(20, 500),
    k=st.integers(1, 6),
    solver=st.sampled_from(["picard", "natural-gradient"]),
)
def test_the_likelihood_never_falls(seed, n, k, solver):
    X = source_rows(n, k, seed)[0]
    fit = ICA(solver=solver, max_iter=50, random_state=seed).fit(X)
    assert np.diff(fit.history_).min(initial=0) > -1e-12
    assert fit.history_[-1] == pytest.approx(fit.score(X))
