"""The choice of a mixture's size and covariance type."""

import warnings
from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import KFold, check_cv
from sklearn.utils import _safe_indexing

from .._core import em, settings
from .._core.cells import as_table
from .._core.inputs import check_enough_rows, check_weights, total_weight
from .._core.tables import Table
from .._core.types import Array
from ._base import Mixture


class Selection(NamedTuple):
    #: The chosen mixture, fitted to all the rows.
    best: Any
    #: A row for each candidate.
    table: Table


def select_n_components(
    estimator: Mixture,
    X: Any,
    candidates: Iterable[int],
    criterion: str = "bic",
    *,
    covariance_types: Iterable[str] | None = None,
    cv: Any = 5,
    sample_weight: Any = None,
) -> Selection:
    """Fit a mixture at several sizes, and keep the best.

    A fit with a collapsed component has an unbounded likelihood, so it wins only if all have one.

    Parameters
    ----------
    estimator : a latentx mixture
        It is not changed. Its copies keep its other parameters, but a `GaussianMixture` with a
        loose `tol` gets a tight one, with `accelerate=True`, at least 1000 iterations and, on up
        to 10,000 rows, at least 5 starts.
    X : table
        Whatever its `fit` takes.
    candidates : iterable of int
        The numbers of components.
    criterion : {"bic", "aic", "icl", "held-out"}, default="bic"
        The last is the mean log-likelihood of rows that the fit did not see, and the highest wins.
    covariance_types : iterable of str or None, default=None
        For Gaussian mixtures, the types to try at each size. None is the estimator's own.
    cv : int, splitter or iterable of (train, test), default=5
        The folds of "held-out". A number makes that many, after one fixed shuffle.
    sample_weight : array of shape (n_samples,) or None, default=None
        A weight of w counts as w copies of its row.

    Returns
    -------
    best, table
        The table has "n_components", "log_likelihood", "n_parameters", "bic", "aic", "icl",
        "converged", "collapsed" and "chosen"; and "covariance_type" and "held-out" if asked for.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import GaussianMixture, select_n_components
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([0, 6, 12], 100)[:, None]
    >>> best, table = select_n_components(GaussianMixture(random_state=0), X, range(1, 6))
    >>> best.n_components
    3
    """
    if not isinstance(estimator, Mixture):
        raise ValueError(f"estimator must be a latentx mixture, not {estimator!r}.")
    estimator._check_settings()
    settings.check_choice("criterion", criterion, "bic", "aic", "icl", "held-out")
    X = X.tocsr() if sparse.issparse(X) else as_table(X)
    weights, grid = (
        check_weights(sample_weight, X.shape[0]),
        _grid(estimator, X, candidates, covariance_types),
    )
    folds = []
    if criterion == "held-out":
        splitter = (
            KFold(cv, shuffle=True, random_state=0)
            if isinstance(cv, (int, np.integer))
            else check_cv(cv)
        )
        if not (folds := list(splitter.split(X))):
            raise ValueError("cv must give at least one fold.")

    rows: list[dict[str, Any]] = []
    best, least = None, (True, np.inf)
    for choice in grid:
        candidate = estimator._for_comparison(total_weight(weights, X.shape[0])).set_params(
            **choice
        )
        # The table tells how each candidate ended; only the chosen one is warned about.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            row = {**choice, **_report(candidate.fit(X, sample_weight=weights), X, weights)}
            if folds:
                row["held-out"] = _held_out(candidate._for_parts_of(X, weights), X, weights, folds)
        rank = row["collapsed"], -row[criterion] if folds else row[criterion]
        if best is None or rank < least:
            best, least, chosen = candidate, rank, len(rows)
        rows.append(row)
    if rows[chosen]["collapsed"]:
        em.warn("Every candidate has a collapsed component. Try fewer components or columns.")
    elif len(sound := {row.get("covariance_type") for row in rows if not row["collapsed"]}) < len(
        kinds := {row.get("covariance_type") for row in rows}
    ):
        em.warn(
            f"Every candidate of the types {sorted(map(str, kinds - sound))} has collapsed, so "
            "none could win. Drop constant or dependent columns."
        )
    if not rows[chosen]["converged"]:
        em.warn("The chosen candidate did not converge. Raise max_iter or tol.")
    columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
    columns["chosen"] = np.arange(len(rows)) == chosen
    return Selection(best, Table(f"Candidates, by {criterion}", columns, ranked_by=criterion))


def _grid(
    estimator: Mixture, X: Any, candidates: Any, covariance_types: Any
) -> list[dict[str, Any]]:
    sizes = list(candidates) if isinstance(candidates, Iterable) else []
    if not sizes:
        raise ValueError("candidates must list some numbers of components, such as range(1, 9).")
    for size in sizes:
        settings.check_count("Each of candidates", size, 1)
    check_enough_rows(X, "max(candidates)", max(sizes))
    if covariance_types is None:
        return [{"n_components": size} for size in sizes]
    types = [covariance_types] if isinstance(covariance_types, str) else list(covariance_types)
    if not types or not hasattr(estimator, "covariance_type"):
        raise ValueError(
            "covariance_types must list some types, and is for Gaussian mixtures only."
        )
    for kind in types:
        clone(estimator).set_params(covariance_type=kind)._check_settings()
    return [{"n_components": size, "covariance_type": kind} for size, kind in product(sizes, types)]


def _report(fit: Mixture, X: Any, weights: Array | None) -> dict[str, Any]:
    return {
        **fit._criteria(X, weights),
        "icl": fit.icl(X, sample_weight=weights),
        "converged": fit.converged_,
        "collapsed": bool(np.any(getattr(fit, "collapsed_", False))),
    }


def _held_out(
    template: Mixture, X: Any, weights: Array | None, folds: list[tuple[Array, Array]]
) -> float:
    shares = np.ones(X.shape[0]) if weights is None else weights
    total = counted = 0.0
    for train, test in folds:
        if len(test := np.asarray(test)[shares[test] > 0]):
            own = None if weights is None else weights[train]
            try:
                fit = clone(template).fit(_safe_indexing(X, train), sample_weight=own)
            except ValueError as error:
                raise ValueError(f"Among the training rows of one fold: {error}") from error
            total += (
                fit.score(_safe_indexing(X, test), sample_weight=shares[test]) * shares[test].sum()
            )
            counted += shares[test].sum()
    return total / counted
