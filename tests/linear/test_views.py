"""CCA, PLS and probabilistic CCA."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import linalg, optimize, stats
from sklearn import cross_decomposition
from sklearn.exceptions import ConvergenceWarning

from latentx import CCA, PLSRegression, ProbabilisticCCA
from support import factor_rows, with_holes

MODELS = [CCA, PLSRegression, ProbabilisticCCA]


def views(n=200, p=5, q=4, seed=0):
    both = factor_rows(n, p + q, 3, seed) * np.linspace(1, 3, p + q) + 2
    return both[:, :p], both[:, p:]


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize(
    ("cls", "shape"),
    [
        (CCA, (200, 5, 4)),
        (CCA, (200, 3, 9)),
        *(
            (PLSRegression, shape)
            for shape in [(200, 5, 4), (200, 4, 9), (30, 80, 3), (900, 300, 1)]
        ),
    ],
)
def test_a_drop_in_has_scikit_learns_results(cls, shape, scale, each_backend):
    X, Y = views(*shape)
    Y = Y[:, 0] if shape[2] == 1 else Y
    peer = getattr(cross_decomposition, cls.__name__)(3, scale=scale, tol=1e-24, max_iter=10**5)
    ours, theirs = cls(3, scale=scale).fit(X, Y), peer.fit(X, Y)
    for name in vars(theirs):
        if name[0] != "_" and name[-1] == "_" and name != "n_iter_":
            assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-7, err_msg=name)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-7)
    scores = ours.transform(X, Y)
    assert_allclose(scores, theirs.transform(X, Y), atol=1e-7)
    assert_allclose(
        np.hstack(ours.inverse_transform(*scores)), np.hstack(theirs.inverse_transform(*scores))
    )


@pytest.mark.parametrize("cls", [CCA, ProbabilisticCCA])
def test_holzinger_and_swineford_as_cancor(cls, read_csv):
    tests = read_csv("holzinger_swineford")
    fit = cls(3).fit(tests.loc[:, "x1":"x3"], tests.loc[:, "x4":"x9"])
    assert_allclose(fit.correlations_, [0.554237, 0.184873, 0.132303], atol=5e-7)


@given(seed=st.integers(0, 10_000), scale=st.booleans(), power=st.integers(0, 6))
def test_correlations_are_the_cosines_of_principal_angles_in_any_units(seed, scale, power):
    X, Y = views(40, seed=seed)
    expected = np.cos(linalg.subspace_angles(X - X.mean(0), Y - Y.mean(0)))[::-1]
    X = X * np.logspace(-power, power, 5)
    fit = CCA(4, scale=scale).fit(X, Y)
    assert_allclose(fit.correlations_, expected, atol=1e-9)
    u, v = fit.transform(X, Y)
    assert_allclose(np.corrcoef(u.T, v.T)[:4], np.c_[np.eye(4), np.diag(expected)], atol=1e-6)


def test_the_ridge_solves_the_regularised_eigenproblem():
    X, Y = views(30, 50, 6)
    R, fit = np.corrcoef(X.T, Y.T), CCA(2, alpha=(0.5, 0.1)).fit(X, Y)
    between = R[:50, 50:] @ np.linalg.solve(R[50:, 50:] + 0.1 * np.eye(6), R[50:, :50])
    expected = linalg.eigh(between, R[:50, :50] + 0.5 * np.eye(50))[1][:, :-3:-1]
    assert_allclose(np.abs(np.corrcoef(expected.T, fit.x_rotations_.T)[[0, 1], [2, 3]]), 1)
    u, v = fit.transform(X, Y)
    assert_allclose(fit.correlations_, np.corrcoef(u.T, v.T)[[0, 1], [2, 3]])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [True, False])
def test_constant_and_dependent_columns_leave_the_correlations(dtype, scale):
    X, Y = views()
    padded = np.c_[np.full(200, 0.1), X, X[:, 0] - 0.3 * X[:, 1]].astype(dtype)
    fit = CCA(3, scale=scale).fit(padded, Y)
    assert_allclose(fit.correlations_, CCA(3).fit(X, Y).correlations_, atol=1e-6)
    assert_allclose(fit.x_rotations_[0], 0, atol=1e-12)


def test_too_few_rows_and_too_many_components_are_named():
    X, Y = views(12, 9, 4)
    with pytest.warns(UserWarning, match="12 rows are too few.*alpha"):
        CCA().fit(X, Y)
    with pytest.warns(ConvergenceWarning, match="correlation is 1.*alpha"):
        assert np.isfinite(ProbabilisticCCA().fit(X, Y).score(X, Y))
    with pytest.warns(UserWarning, match="X has rank 1"):
        assert CCA().fit(X[:, [0, 0]], Y).correlations_[1] == 0
    with pytest.warns(UserWarning, match="after 2 components"):
        assert_array_equal(PLSRegression(3).fit(X[:, [0, 1, 0]], Y).x_weights_[:, 2], 0)
    for cls in MODELS:
        with pytest.raises(ValueError, match="n_components=10 is more than"):
            cls(10).fit(X, Y)


@pytest.mark.parametrize("cls", [CCA, PLSRegression])
def test_a_constant_target_is_predicted(cls):
    X, _ = views()
    with pytest.warns(UserWarning, match="rank 0|constant"):
        assert_allclose(cls(1).fit(X, np.full(200, 0.1)).predict(X), 0.1)


@pytest.mark.parametrize("cls", [PLSRegression, ProbabilisticCCA])
def test_all_the_components_give_least_squares(cls):
    X, Y = views(200, 4, 6)
    design = np.c_[X, np.ones(200)]
    expected = design @ np.linalg.lstsq(design, Y, rcond=None)[0]
    assert_allclose(cls(4).fit(X, Y).predict(X), expected, atol=1e-7)


@pytest.mark.parametrize("cls", MODELS)
def test_weights_are_copies(cls, rng):
    (X, Y), counts = views(), rng.integers(0, 4, 200)
    weighted = cls().fit(X, Y, sample_weight=counts)
    repeated = cls().fit(X.repeat(counts, axis=0), Y.repeat(counts, axis=0))
    assert_allclose(weighted.transform(X, Y), repeated.transform(X, Y), atol=1e-9)


@pytest.mark.parametrize("cls", MODELS)
def test_a_bad_second_view_is_named(cls):
    X, Y = views()
    frame = pd.DataFrame(Y, columns=list("abcd"))
    fit = cls().fit(X, frame)
    for bad, message in [
        (frame.iloc[:, ::-1], "columns of the fit"),
        (Y[:, :2], "y has 2 columns"),
        (frame.assign(b=np.inf), "y contains infinity in row 0, column 'b'"),
        (frame.assign(b="no"), "y has text in row 0, column 'b'"),
    ]:
        with pytest.raises(ValueError, match=message):
            fit.transform(X, bad)
    with pytest.raises(ValueError, match="inconsistent numbers of samples: 200 and 9"):
        fit.fit(X, Y[:9])


def joint_of(fit):
    loadings = np.r_[fit.x_loadings_, fit.y_loadings_]
    noise = linalg.block_diag(fit.x_noise_covariance_, fit.y_noise_covariance_)
    return np.r_[fit.x_mean_, fit.y_mean_], loadings @ loadings.T + noise, loadings


@pytest.mark.parametrize("holes", [0, 0.2])
def test_the_probabilistic_fit_is_the_direct_maximum(holes):
    both = with_holes(np.hstack(views(100, 2, 2)), holes)
    seen = ~np.isnan(both)

    def loss(p):
        root = linalg.block_diag(p[4:8].reshape(2, 2), p[8:12].reshape(2, 2))
        C = np.where(
            seen[:, None] & seen[..., None], np.outer(p[:4], p[:4]) + root @ root.T, np.eye(4)
        )
        e = np.nan_to_num(both - p[12:])[..., None]
        return (
            (e * np.linalg.solve(C, e)).sum()
            + np.linalg.slogdet(C)[1].sum()
            + seen.sum() * np.log(2 * np.pi)
        ) / 200

    direct = optimize.minimize(loss, np.r_[1, -1, 2, 1, 3, 0, 0, 3, 3, 0, 0, 3, 2, 2, 2, 2])
    X, Y = np.split(both, 2, axis=1)
    assert ProbabilisticCCA(1).fit(X, Y).score(X, Y) == pytest.approx(-direct.fun, abs=1e-7)


def test_rows_with_holes_are_conditioned_on_what_they_have():
    fit = ProbabilisticCCA(2).fit(*views())
    (mean, C, loadings), both = joint_of(fit), with_holes(np.hstack(views(30)), 0.3)
    X, Y = both[:, :5], both[:, 5:]
    predicted, deviations = fit.predict(X, return_std=True)
    covariances, factors = fit.predict(X, return_cov=True)[1], fit.transform(X, Y)
    for i, e in enumerate(both - mean):
        seen = np.flatnonzero(~np.isnan(e))
        assert_allclose(
            factors[i], e[seen] @ np.linalg.solve(C[np.ix_(seen, seen)], loadings[seen])
        )
        seen = seen[seen < 5]
        gain = np.linalg.solve(C[np.ix_(seen, seen)], C[seen, 5:])
        assert_allclose(predicted[i], mean[5:] + e[seen] @ gain)
        assert_allclose(covariances[i], C[5:, 5:] - C[5:, seen] @ gain)
        assert_allclose(deviations[i] ** 2, covariances[i].diagonal())


def test_the_probabilistic_methods_are_those_of_the_joint_gaussian():
    X, Y = views()
    fit = ProbabilisticCCA(2, alpha=0.05).fit(X, Y)
    (mean, C, loadings), both = joint_of(fit), np.c_[X, Y]
    x, y, every = np.arange(5), np.arange(5, 9), np.arange(9)
    logs = [
        stats.multivariate_normal(mean[j], C[np.ix_(j, j)]).logpdf(both[:, j])
        for j in (x, y, every)
    ]
    assert_allclose(fit.score_samples(X), logs[0])
    assert_allclose(fit.score_samples(X, Y), logs[2])
    assert_allclose(fit.log_likelihood_ratio(X, Y), logs[2] - logs[0] - logs[1])
    for seen, given_views in [(x, (X,)), (y, (None, Y)), (every, (X, Y))]:
        gain = np.linalg.solve(C[np.ix_(seen, seen)], loadings[seen])
        assert_allclose(fit.transform(*given_views), (both - mean)[:, seen] @ gain)
    for seen, other, predict in [(x, y, fit.predict), (y, x, fit.predict_x)]:
        gain = np.linalg.solve(C[np.ix_(seen, seen)], C[np.ix_(seen, other)])
        found, covariance = predict(both[:, seen], return_cov=True)
        assert_allclose(found, mean[other] + (both - mean)[:, seen] @ gain)
        assert_allclose(covariance, C[np.ix_(other, other)] - C[np.ix_(other, seen)] @ gain)
        assert_allclose(predict(both[:, seen], return_std=True)[1][7] ** 2, covariance.diagonal())
    drawn = np.hstack(fit.sample(200_000, random_state=0))
    assert_allclose(np.cov(drawn.T), C, atol=0.02 * C.max())
