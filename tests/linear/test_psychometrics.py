"""Rotations, tests, ordinal answers and the report, against R's results and direct searches."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import optimize, stats
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning

from latentx import FactorAnalysis, parallel_analysis, polychoric_correlations
from support import factor_rows, with_holes

ROTATIONS = ["varimax", "quartimax", "promax", "oblimin"]


@pytest.fixture
def children(read_csv):
    return read_csv("holzinger_swineford")[[f"x{j}" for j in range(1, 10)]]


def sums_of_squares(loadings):
    return np.sort(np.square(loadings).sum(axis=0))[::-1]


def test_harman_as_factanal(read_csv):
    fit = FactorAnalysis(4, rotation="varimax", kaiser=True)
    fit.fit_covariance(read_csv("harman74_cor"), 145)
    assert_allclose(fit.uniquenesses_[:5], [0.4385, 0.7801, 0.6435, 0.6512, 0.3520], atol=5e-5)
    assert_allclose(fit.goodness_of_fit_[:2], [226.68, 186], atol=5e-3)
    assert_allclose(
        fit.summary().parts["factors"]["variance"], [3.647, 2.872, 2.657, 2.290], atol=5e-4
    )


def test_holzinger_and_swineford_as_factanal(children, each_backend):
    fit = FactorAnalysis(3).fit(children)
    assert fit.loglike_[-1] == pytest.approx(-3706.540, abs=1e-3)
    shares = [0.5125, 0.7487, 0.5428, 0.2792, 0.2429, 0.3052, 0.5022, 0.4686, 0.5432]
    assert_allclose(fit.uniquenesses_, shares, atol=1e-4)
    assert_allclose(fit.goodness_of_fit_[:2], [22.377, 12], atol=5e-4)


def test_holzinger_and_swineford_as_psych(children):
    fit = FactorAnalysis(3, rotation="oblimin").fit((children - children.mean()) / children.std())
    pairs = np.sort(fit.factor_correlations_[np.triu_indices(3, 1)])
    assert_allclose(pairs, [0.216, 0.270, 0.326], atol=5e-4)
    assert fit.kmo_ == pytest.approx(0.7522, abs=5e-5)
    assert_allclose(fit.sphericity_[:2], [904.10, 36], atol=5e-3)


def varimax_by_svd(A, eps):
    """The usual iteration, which stops when its criterion grows by less than a share eps."""
    T, last = np.eye(A.shape[1]), 0
    while True:
        L = A @ T
        left, values, right = np.linalg.svd(A.T @ (L**3 - L * np.square(L).mean(axis=0)))
        T = left @ right
        if values.sum() < last * (1 + eps):
            return T
        last = values.sum()


def test_bfi_as_factanal(read_csv):
    answers = read_csv("bfi").dropna()
    fit = FactorAnalysis(5).fit(answers)
    assert fit.loglike_[-1] == pytest.approx(-98506.951, abs=5e-4)
    assert_allclose(fit.goodness_of_fit_[:2], [1490.59, 185], atol=5e-3)
    # R's figures are those of an iteration that stops at 1e-5, a little short of the optimum.
    A = fit.loadings_
    early, late = (
        A @ varimax_by_svd(A / np.linalg.norm(A, axis=1)[:, None], eps) for eps in (1e-5, 1e-15)
    )
    assert_allclose(sums_of_squares(early), [2.687, 2.320, 2.034, 1.978, 1.557], atol=5e-4)
    rotated = FactorAnalysis(5, rotation="varimax", kaiser=True).fit(answers)
    assert_allclose(sums_of_squares(rotated.loadings_), sums_of_squares(late), atol=1e-5)


def test_bfi_polychoric_as_psych(read_csv, each_backend):
    answers = read_csv("bfi").dropna()[["N1", "N2", "N3", "N4", "N5"]]
    assert_allclose(polychoric_correlations(answers)[0], [1, 0.775, 0.621, 0.450, 0.421], atol=5e-4)


@pytest.mark.parametrize("kaiser", [False, True])
@pytest.mark.parametrize("rotation", ROTATIONS)
def test_rotation_leaves_the_model_as_it_is(rotation, kaiser, each_backend):
    X = np.c_[factor_rows(300, 9, 2), np.ones(300)]
    plain, fit = (
        FactorAnalysis(2).fit(X),
        FactorAnalysis(2, rotation=rotation, kaiser=kaiser).fit(X),
    )
    L, phi = fit.components_.T, fit.factor_correlations_
    assert_allclose(
        L @ phi @ L.T + np.diag(fit.noise_variance_), plain.get_covariance(), atol=1e-12
    )
    assert_allclose(fit.score_samples(X), plain.score_samples(X))
    assert_allclose(fit.communalities_, plain.communalities_)
    assert_allclose(phi.diagonal(), 1)
    assert np.array_equal(phi, np.eye(2)) == (rotation in ROTATIONS[:2])


@pytest.mark.parametrize("rotation", ROTATIONS[:2])
def test_orthogonal_rotations_are_scikit_learns(rotation):
    X = factor_rows(500, 12, 3) * np.linspace(1, 2, 12)
    theirs = decomposition.FactorAnalysis(3, rotation=rotation, svd_method="lapack", tol=1e-9)
    ours = FactorAnalysis(3, rotation=rotation).fit(X)
    assert_allclose(np.abs(ours.components_), np.abs(theirs.fit(X).components_), atol=0.02)


@pytest.mark.parametrize(
    ("rotation", "correlation", "error"),
    [("varimax", 0, 1e-6), ("quartimax", 0, 1e-6), ("oblimin", 0.4, 1e-6), ("promax", 0.4, 0.01)],
)
def test_a_symmetric_simple_structure_is_found(rotation, correlation, error):
    """With correlated factors, the unrotated ones are a stationary point of every criterion."""
    pattern = np.kron(np.eye(2), [0.8, 0.7, 0.6])
    matrix = pattern.T @ [[1, correlation], [correlation, 1]] @ pattern
    np.fill_diagonal(matrix, 1)
    fit = FactorAnalysis(2, rotation=rotation).fit_covariance(matrix, 10**6)
    assert_allclose(fit.components_[np.argsort(-fit.components_[:, 0])], pattern, atol=error)
    assert fit.factor_correlations_[0, 1] == pytest.approx(correlation, abs=2 * error)


@pytest.mark.parametrize("holes", [0, 0.15])
def test_the_tests_have_uniform_p_values_under_their_hypotheses(holes):
    def fit(k, seed):
        return FactorAnalysis(k).fit(with_holes(factor_rows(400, 6, k, seed), holes))

    assert (
        stats.kstest([fit(1, s).goodness_of_fit_.p_value for s in range(150)], "uniform")[1] > 0.01
    )
    assert stats.kstest([fit(0, s).sphericity_.p_value for s in range(150)], "uniform")[1] > 0.01


def ordinal(n, d, k):
    latent = factor_rows(n, d, k)
    return np.digitize(latent / latent.std(axis=0), [-0.3, 0.8, 1.5]).astype(float), latent


def test_a_polychoric_correlation_maximises_its_likelihood():
    X = with_holes(ordinal(400, 2, 1)[0], 0.1)
    cuts = [
        np.r_[-9, stats.norm.ppf([np.mean(x[x >= 0] <= level) for level in range(3)]), 9]
        for x in X.T
    ]
    counts = pd.crosstab(X[:, 0], X[:, 1]).to_numpy()

    def loss(rho):
        normal = stats.multivariate_normal(cov=[[1, rho], [rho, 1]])
        corners = normal.cdf(np.stack(np.meshgrid(*cuts, indexing="ij"), axis=-1))
        return -(counts * np.log(np.diff(np.diff(corners, axis=0)))).sum()

    direct = optimize.minimize_scalar(loss, bounds=(-0.9, 0.9), options={"xatol": 1e-8}).x
    assert polychoric_correlations(X)[0, 1] == pytest.approx(direct, abs=1e-6)


def test_ordinal_answers_give_the_loadings_of_what_lies_under_them():
    X, latent = ordinal(50_000, 6, 1)
    truth = FactorAnalysis(1).fit(latent).loadings_
    fit = FactorAnalysis(1, correlation="polychoric").fit(with_holes(X, 0.2))
    assert_allclose(fit.loadings_, truth, atol=0.01)
    assert np.abs(FactorAnalysis(1).fit(X).loadings_ - truth).min() > 0.03


def test_polychoric_correlations_of_awkward_answers(each_backend, rng):
    X, counts = ordinal(200, 3, 1)[0], rng.integers(0, 3, 200)
    expected = polychoric_correlations(X.repeat(counts, axis=0))
    assert_allclose(polychoric_correlations(X**3 - 7, sample_weight=counts), expected)
    odd = polychoric_correlations(np.c_[X[:, 0], X[:, 0], -X[:, 0], np.ones(200)])
    assert_allclose(odd[0], [1, 1, -1, 0], atol=2e-4)
    with pytest.raises(ValueError, match="more than 32 values in column 'age'"):
        polychoric_correlations(pd.DataFrame(X).assign(age=np.arange(200)))
    X[:100, 0] = X[100:, 2] = np.nan
    with pytest.raises(ValueError, match="both column 0 and column 2"):
        polychoric_correlations(X)


@pytest.mark.filterwarnings("ignore:.*Heywood")
def test_polychoric_correlations_that_are_not_definite_are_repaired():
    with pytest.warns(ConvergenceWarning, match="not positive definite"):
        fit = FactorAnalysis(1, correlation="polychoric").fit(ordinal(25, 12, 1)[0] > 1)
    assert np.isfinite(fit.components_).all()


@pytest.mark.parametrize("holes", [0, 0.2])
@pytest.mark.parametrize(("n", "d", "k"), [(500, 20, 0), (500, 20, 3), (60, 200, 4)])
def test_parallel_analysis_finds_the_planted_number(n, d, k, holes):
    X = np.c_[with_holes(factor_rows(n, d, k), holes), np.ones(n)]
    assert parallel_analysis(X, quantile=0.99).n_factors == k


def test_parallel_analysis_has_the_thresholds_of_simulated_tables(rng):
    X = factor_rows(40, 6, 1)
    found = parallel_analysis(X, n_draws=3000)
    tables = rng.normal(size=(3000, 6, 40))
    simulated = np.quantile(
        [np.linalg.eigvalsh(np.corrcoef(table)) for table in tables], 0.95, axis=0
    )
    assert_allclose(found.thresholds, simulated[::-1], atol=0.03)
    assert_allclose(found.eigenvalues, np.linalg.eigvalsh(np.corrcoef(X.T))[::-1])
    assert_allclose(parallel_analysis(np.cov(X.T), n_samples=40, n_draws=3000)[1:], found[1:])


def test_the_summary_shows_names_as_text_and_becomes_a_frame():
    names = ["<b>&", "a\nb", *(f"q{j}" for j in range(68))]
    fit = FactorAnalysis(2, rotation="promax").fit(
        pd.DataFrame(factor_rows(300, 70, 2), columns=names)
    )
    summary = fit.summary()
    assert "&lt;b&gt;&amp;" in summary._repr_html_()
    assert "<b>" not in summary._repr_html_()
    assert all(text in repr(summary) for text in ["a\\nb", "…", "q67", "r with F2", "χ²"])
    assert summary.to_frame()["variable"].tolist() == names
    assert_array_equal(summary.to_frame()[["F1", "F2"]], fit.loadings_)
    assert summary.parts["factors"]["variance"].sum() == pytest.approx(fit.communalities_.sum())
