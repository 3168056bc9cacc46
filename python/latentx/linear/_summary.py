"""The report of a factor analysis."""

import numpy as np

from .._core.inputs import column_labels
from .._core.tables import Table
from ._adequacy import ChiSquare
lazy from .factor_analysis import FactorAnalysis


def summarise(fit: FactorAnalysis) -> Table:
    (d, k), labels = fit.loadings_.shape, column_labels(fit)
    factors = [f"F{a + 1}" for a in range(k)]
    names = (f"x{j}" for j in range(d)) if labels is None else labels
    columns = {
        "variable": np.fromiter(names, dtype=object),
        **dict(zip(factors, fit.loadings_.T, strict=True)),
        "communality": fit.communalities_,
        "uniqueness": fit.uniquenesses_,
    }
    if fit.feature_kmo_ is not None:
        columns["KMO"] = fit.feature_kmo_
    if fit.heywood_.any():
        columns["Heywood"] = fit.heywood_

    correlations = fit.factor_correlations_
    explained = (fit.loadings_ @ correlations * fit.loadings_).sum(axis=0)
    by_factor = {
        "factor": np.array(factors, dtype=object),
        "variance": explained,
        "share": explained / d,
        "cumulative": np.cumsum(explained) / d,
    }
    if not np.array_equal(correlations, np.eye(k)):
        by_factor.update({f"r with {f}": r for f, r in zip(factors, correlations, strict=True)})
    title = f"Standardised loadings of {k} factors, from {fit.n_samples_:g} rows ({fit._described})"
    return Table(title, columns, _notes(fit, k), {"factors": Table("Factors", by_factor)})


def _notes(fit: FactorAnalysis, k: int) -> list[str]:
    notes = []
    if fit.kmo_ is None:
        notes.append(
            "There are no tests: the correlations are singular (too few rows, or dependent "
            "columns), or X is too wide."
        )
    else:
        notes.append(f"Kaiser-Meyer-Olkin adequacy: {fit.kmo_:.3f}")
        if fit.sphericity_:
            notes.append(f"Bartlett's test of sphericity: {_shown(fit.sphericity_)}")
        notes.append(
            f"Test that {k} factors suffice: {_shown(fit.goodness_of_fit_)}"
            if fit.goodness_of_fit_
            else f"There is no test of fit: {k} factors leave no degrees of freedom, or there are "
            "too few rows. The loadings may not be unique; use fewer."
        )
    if fit._described.endswith("polychoric"):
        notes.append(
            "The tests take polychoric correlations for measured ones, and reject too often."
        )
    if fit.heywood_.any():
        notes.append("A Heywood case has no noise left. There may be too many factors.")
    if not fit.converged_:
        notes.append("The fit did not converge.")
    return notes


def _shown(test: ChiSquare) -> str:
    return f"χ² = {test.statistic:.2f} on {test.df} df, p = {test.p_value:.3g}"
