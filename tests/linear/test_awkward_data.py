"""The linear models on data that is valid but hard on the arithmetic, or is held in odd ways."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import cross_decomposition, decomposition
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine

from latentx import (
    CCA,
    ICA,
    PLDA,
    PPCA,
    FactorAnalysis,
    FastICA,
    MixtureOfFactorAnalyzers,
    PLSRegression,
    ProbabilisticCCA,
    parallel_analysis,
    polychoric_correlations,
)
from support import factor_rows, may_not_converge, source_rows, with_holes


@may_not_converge
@pytest.mark.parametrize("rotation", ["promax", "oblimin"])
@pytest.mark.parametrize(
    ("load", "k"), [(load_wine, 3), (load_breast_cancer, 6), (load_iris, None)]
)
def test_oblique_rotations_do_not_depend_on_units(load, k, rotation):
    X = load().data
    raw, scaled = (
        FactorAnalysis(k, rotation=rotation, kaiser=np.True_).fit(Z) for Z in (X, X / X.std(0))
    )
    assert_allclose(raw.loadings_, scaled.loadings_, atol=1e-3)
    assert np.abs(raw.loadings_).max() < 2


@may_not_converge
def test_bartlett_scores_of_rows_with_few_values_have_least_norm():
    X = load_wine().data
    fit, holed = FactorAnalysis(6, scores="bartlett").fit(X), with_holes(X, 0.7)
    scales = fit.noise_variance_**-0.5
    for x, found in zip((holed - fit.mean_) * scales, fit.transform(holed), strict=True):
        design = (fit.components_ * scales).T * ~np.isnan(x)[:, None]
        assert_allclose(found, np.linalg.lstsq(design, np.nan_to_num(x), rcond=1e-10)[0], atol=1e-6)


@pytest.mark.parametrize("weight", [0, 3])
def test_the_tests_count_holes_by_their_weight(weight):
    X, counts = with_holes(100 * factor_rows(200, 6, 1), 0.1), np.repeat([1, weight], 100)
    X[100:, 0] = np.nan
    weighted = FactorAnalysis(1).fit(X, sample_weight=counts)
    assert_allclose(
        weighted.sphericity_[0], FactorAnalysis(1).fit(X.repeat(counts, 0)).sphericity_[0]
    )


def test_columns_that_are_missing_together_make_no_factors(rng):
    tables = rng.normal(size=(30, 400, 10))
    tables[:, 40:, :5] = np.nan
    assert sum(parallel_analysis(X, n_draws=40).n_factors > 0 for X in tables) <= 6


@may_not_converge
def test_one_hole_leads_to_the_maximum_of_the_complete_rows():
    X = load_diabetes().data.copy()
    complete = FactorAnalysis(1).fit(X)
    X[0, 0] = np.nan
    assert FactorAnalysis(1).fit(X).score(X) >= complete.score(X)


@may_not_converge
@pytest.mark.parametrize("d", [80, 700])
def test_too_few_factors_on_wide_rows_are_as_likely_as_scikit_learns(d):
    for seed in range(30 if d < 100 else 8):
        X = factor_rows(40, d, 5, seed)
        theirs = decomposition.FactorAnalysis(2).fit(X)
        assert FactorAnalysis(2).fit(X).loglike_[-1] >= 40 * theirs.score(X) - 1e-4


def test_uncorrelated_columns_have_no_loadings():
    assert_allclose(FactorAnalysis(1).fit_covariance(np.eye(5), 100).components_, 0, atol=1e-7)


def test_labels_and_ordered_categories_are_read_as_such():
    frame = pd.DataFrame(np.digitize(factor_rows(300, 4, 1), [-1, 1]), columns=list("abcd"))
    fit = FactorAnalysis(1).fit_covariance(frame.cov(), 300, mean=frame.mean()[::-1])
    assert_allclose(fit.mean_, frame.mean())
    words = ["never", "sometimes", "always"]
    worded = frame.assign(b=pd.Categorical.from_codes(frame["b"], words, ordered=True))
    enum = pl.DataFrame({name: list(cells) for name, cells in worded.items()}).cast(
        {"b": pl.Enum(words)}
    )
    model = FactorAnalysis(1, correlation="polychoric")
    expected = model.fit_transform(frame)
    for table in (worded, enum):
        assert_allclose(polychoric_correlations(table), polychoric_correlations(frame))
        assert_allclose(model.fit_transform(table), expected)
    with pytest.raises(ValueError, match="Column 'b' has 'often'"):
        model.transform(worded.assign(b="often"))


def test_ppca_measures_noise_beside_a_huge_column():
    X = factor_rows(200, 10, 2) * np.r_[1e5, np.ones(9)]
    expected = decomposition.PCA(3, svd_solver="full").fit(X).noise_variance_ * 199 / 200
    assert PPCA(3).fit(X).noise_variance_ == pytest.approx(expected, rel=1e-4)


def test_a_warm_start_under_tied_noise_climbs_again():
    X = np.r_[factor_rows(100, 6, 1), 2 * factor_rows(100, 6, 1, seed=1) + 20]
    warm = MixtureOfFactorAnalyzers(np.int8(2), np.int8(1), random_state=0).fit(X)
    cold = MixtureOfFactorAnalyzers(2, noise="shared", random_state=0).fit(X)
    parts = warm.weights_, warm.means_, warm.components_, warm.noise_variance_
    with pytest.raises(ValueError, match="noise_variance must repeat"):
        MixtureOfFactorAnalyzers.from_parameters(*parts, noise="shared")
    warm.set_params(noise="shared", warm_start=True).fit(X)
    assert warm.score(X) == pytest.approx(cold.score(X), abs=1e-3)


def test_pls_of_float32_spectra_is_scikit_learns(rng):
    amounts, peaks = (
        rng.random((60, 30)),
        np.exp(-((np.linspace(0, 1, 400) - rng.random((30, 1))) ** 2) / 0.05),
    )
    X, y = np.float32(amounts @ peaks + 1e-5 * rng.normal(size=(60, 400))), amounts[:, 0]
    ours, theirs = (cls(15).fit(X, y) for cls in (PLSRegression, cross_decomposition.PLSRegression))
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=1e-3)


def test_the_rounding_of_one_column_hides_nothing_in_the_others(rng):
    a, y, z = rng.normal(size=(3, 500))
    X = np.float32(np.c_[a, a + 0.01 * y, 1e5 + z])
    assert CCA(1).fit(X, y).correlations_[0] > 0.9999
    assert ProbabilisticCCA(1).fit(X, y + 0.01 * z[::-1]).correlations_[0] > 0.999
    assert PLSRegression(3).fit(X, y).score(X, y) > 0.9999


def test_cca_keeps_the_digits_of_nearly_dependent_columns(rng):
    x = rng.uniform(10, 20, 500)
    best = np.corrcoef(np.polynomial.Legendre.fit(x, np.sin(x), 8)(x), np.sin(x))[0, 1]
    assert CCA(1).fit(x[:, None] ** np.arange(1, 9), np.sin(x)).correlations_[0] == pytest.approx(
        best
    )


def test_a_ridge_on_the_wrong_view_is_no_cure(rng):
    with pytest.warns(UserWarning, match="60 rows are too few"):
        CCA(alpha=(0.5, 0)).fit(rng.normal(size=(60, 40)), rng.normal(size=(60, 70)))


def test_ica_in_extreme_units():
    X, units = source_rows(2000, 4)[0], np.array([1e-18, 1, 1, 1e18])
    fit = ICA(random_state=0)
    assert fit.fit(X * units).score(X * units) == pytest.approx(fit.fit(X).score(X))
    for noise in (1e-4, "auto"):
        with pytest.raises(ValueError, match="like units"):
            ICA(noise_variance=noise).fit(X * [1e6, 1, 1, 1])


@pytest.mark.parametrize(
    "model", [FastICA(fun="cube", random_state=0), ICA(random_state=0)], ids=str
)
def test_a_huge_row_of_no_weight_has_no_effect(model):
    X = np.float32(source_rows(500, 3)[0])
    X[0] = 1e20
    weighted = model.fit(X, sample_weight=np.arange(500) > 0).components_
    assert_allclose(weighted, model.fit(X[1:]).components_, atol=1e-3)


def people(n=120):
    y = np.arange(n) // 4
    return 0.1 * factor_rows(n, 6, 1) + 3 * factor_rows(n // 4, 6, 2)[y], y


@pytest.mark.parametrize(
    "ids",
    [
        lambda y: pd.Series(y + 2**60, dtype="Int64"),
        lambda y: [(int(person), "a") for person in y],
        lambda y: [str(person) if person % 2 else int(person) for person in y],
        lambda y: y.astype("datetime64[ns]"),
        lambda y: y.astype("S"),
    ],
)
def test_plda_gives_ids_back_as_they_came(ids):
    X, y = people()
    fit = PLDA().fit(X, given := ids(y))
    assert fit.score(X, given) == 1
    assert list(fit.identify(X, unknown=pd.NA)) == list(given)


def test_plda_with_no_factors_within_people_and_at_its_limits():
    X, y = people()
    assert PLDA().fit(X[:16:2], y[:16:2]).score(X[:16], y[:16]) == 1
    fit = PLDA(n_within_components=0).fit(X, y)
    with pytest.raises(ValueError, match="lies too far"):
        fit.predict(np.full((1, 6), 1e20, np.float32))
    with pytest.raises(ValueError, match="over 1e10 examples"):
        fit.fit(X, y, sample_weight=1e16)
