"""The mixture of continuous, binary and categorical columns."""

from collections.abc import Sequence
from datetime import date, time, timedelta
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.backend import kernels
from .._core.cells import Cells, is_number
from .._core.diagnosis import column_name, explain_overflow
from .._core.estimator import public
from .._core.inputs import feature_names
from .._core.types import Array, ClassModel
from ._answers import Answers
from ._background import broad_gaussian
from ._base import Mixture
from ._class_em import Classes, classes_of
from ._codebook import BINARY, Codebook, as_floats, by_column, codebook_of, learn_levels
from ._gaussian_rows import GaussianRows, check_floors
from ._gaussian_update import GaussianUpdate, report_collapse
from ._held import Held
from ._levelled import LevelledClasses

_TYPES = ("continuous", "binary", "categorical")
_TEXT = "the column is continuous. Make that cell NaN, or call it 'categorical' in column_types."


@public
class MixedTypeMixture(LevelledClasses):
    """Latent classes of a table with continuous, binary and categorical columns, and holes.

    Given the class, the columns are independent, and the continuous ones are Gaussian.

    Parameters
    ----------
    n_components : int, default=1
        The number of classes. They come out largest first, unless labels or a start number them.
    column_types : "auto", list or dict, default="auto"
        "continuous", "binary" or "categorical" for every column, or for some by name or position.
        Of the others, text and categories are discrete, and so are booleans and columns with at
        most two different whole numbers. All other numbers, codes too, are continuous.
    reg_covar : float, array of shape (n_continuous,) or "auto", default="auto"
        Added to every variance, as in `GaussianMixture`.
    weights_init, probabilities_init, means_init, variances_init : default=None
        Replace that part of the start. They have the shapes of the fitted attributes.
    fixed : str, list of str, dict or None, default=None
        Of "weights", "probabilities", "means" and "variances", those to hold at their `*_init`
        values, or at the last fit's with `warm_start`. A dict gives the classes to hold.
    alpha, categories, handle_unknown
        As for `CategoricalMixture`. A column whose categories are given is discrete.
    tol, max_iter, n_init, accelerate, random_state, warm_start, verbose
        As for `BernoulliMixture`.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The classes' shares.
    column_types_ : list of str
        How each column is modelled. A discrete column with one or two levels is "binary".
    continuous_columns_, discrete_columns_ : ndarray
        The positions of the columns of each kind.
    means_, variances_ : ndarray of shape (n_components, n_continuous)
        Of the continuous columns.
    categories_, probabilities_ : list of ndarray
        Of the discrete columns, as in `CategoricalMixture`.
    collapsed_ : ndarray of shape (n_components,)
        Whether only the floor holds up one of the class's variances. Such a fit is kept only if
        every start ends so.
    log_likelihood_, lower_bound_, history_, lower_bounds_, converged_, n_iter_
        As for `BernoulliMixture`.
    n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from latentx import MixedTypeMixture
    >>> X = [[20.5, "rents"], [22, "rents"], [23.5, None], [60, "owns"], [64, "owns"]]
    >>> mixture = MixedTypeMixture(2, random_state=0).fit(X)
    >>> mixture.column_types_, mixture.means_.round(1).tolist()
    (['continuous', 'binary'], [[22.0], [62.0]])
    """

    _TAKES_BLOCKS = False
    _HELD: ClassVar[dict[str, str]] = {
        name: name for name in ("weights", "probabilities", "means", "variances")
    }

    def __init__(
        self,
        n_components: int = 1,
        *,
        column_types: Any = "auto",
        categories: Any = "auto",
        handle_unknown: str = "error",
        alpha: float = 1e-3,
        reg_covar: Any = "auto",
        tol: float = 1e-8,
        max_iter: int = 5000,
        n_init: int = 48,
        weights_init: Any = None,
        probabilities_init: Any = None,
        means_init: Any = None,
        variances_init: Any = None,
        fixed: Any = None,
        accelerate: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.column_types = column_types
        self.categories = categories
        self.handle_unknown = handle_unknown
        self.alpha = alpha
        self.reg_covar = reg_covar
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.weights_init = weights_init
        self.probabilities_init = probabilities_init
        self.means_init = means_init
        self.variances_init = variances_init
        self.fixed = fixed
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls,
        weights: Any,
        probabilities: Any,
        means: Any,
        variances: Any,
        *,
        column_types: Sequence[str],
        feature_names: Any = None,
        **params: Any,
    ) -> Self:
        """A mixture that is ready to use. `params` go to the constructor; `fit` starts from here.

        `column_types` lists every column. Levels not given in `categories` are 0, 1, 2 and so on.
        """
        weights = settings.check_shares("weights", weights, (None,))
        self = cls(
            len(weights),
            column_types=list(column_types),
            weights_init=weights,
            probabilities_init=[
                settings.check_shares("probabilities", table, (len(weights), None))
                for table in probabilities
            ],
            means_init=np.array(means),
            variances_init=np.array(variances),
            **params,
        )
        self._name_features(len(column_types), feature_names)
        types = self._given_types()
        return self._adopt_levels(
            np.flatnonzero([types.get(j) != "continuous" for j in range(len(column_types))])
        )

    @property
    def discrete_columns_(self) -> Array:
        check_is_fitted(self)
        return self._codebook().columns

    @property
    def continuous_columns_(self) -> Array:
        check_is_fitted(self)
        return self._continuous()

    @property
    def column_types_(self) -> list[str]:
        check_is_fitted(self)
        return self._types()

    def _types(self) -> list[str]:
        book = self._codebook()
        sizes = dict(zip(book.columns.tolist(), map(len, book.categories), strict=True))
        return [_TYPES[(j in sizes) + (sizes.get(j, 0) > 2)] for j in range(self.n_features_in_)]

    def _continuous(self) -> Array:
        is_continuous = np.ones(self.n_features_in_, bool)
        is_continuous[self._book[0]] = False
        return is_continuous.nonzero()[0]

    def _given_types(self) -> dict[int, str]:
        types = by_column(self, "column_types", self.column_types)
        for kind in types.values():
            settings.check_choice("Each of column_types", kind, *_TYPES)
        return types

    def _codebook_suits_settings(self) -> bool:
        fitted, given = self._types(), self._given_types().items()
        same = all((kind == "continuous") == (fitted[j] == "continuous") for j, kind in given)
        return same and super()._codebook_suits_settings()

    def _learn_codebook(self, cells: Cells) -> Codebook:
        given = by_column(self, "categories", self.categories)
        types = {**dict.fromkeys(given, "categorical"), **self._given_types()}
        discrete = np.flatnonzero(
            [
                types[j] != "continuous" if j in types else _looks_discrete(cells, j)
                for j in range(cells.shape[1])
            ]
        )
        categories = learn_levels(cells, discrete, given)
        for place, (j, levels) in enumerate(zip(discrete.tolist(), categories, strict=True)):
            if types.get(j) == "binary" and len(levels) > 2:
                raise ValueError(
                    f"column_types calls {column_name(cells.names, j)} binary, but it has "
                    f"{len(levels)} different values, among them {levels[:3].tolist()}."
                )
            if j not in given and levels.tolist() in ([0], [1]):
                categories[place] = BINARY.astype(levels.dtype)
        return codebook_of(discrete, categories)

    def _encode(self, cells: Cells) -> Answers:
        answers, continuous = super()._encode(cells), self._continuous()
        if not len(continuous):
            return answers
        measurements = cells.numbers(continuous, _TEXT)
        return answers._replace(
            measurements=measurements, has_holes=bool(np.isnan(measurements).any())
        )

    def _floors(self, measurements: Array, weights: Array | None) -> Array:
        names, continuous = feature_names(self), self._continuous()
        own_names = continuous.tolist() if names is None else np.asarray(names)[continuous]
        return GaussianRows(measurements, weights, None, "diag", self.reg_covar, own_names).floors

    def _gaussian_step(
        self, rows: Answers, weights: Array | None, held: Held, floors: Array | None = None
    ) -> GaussianUpdate | None:
        if rows.measurements is None:
            check_floors(self.reg_covar, 0)
            return None
        floors = self._floors(rows.measurements, weights) if floors is None else floors
        return GaussianUpdate("diag", floors, floors.dtype, held, spreads_name="variances")

    def _given_start(self) -> dict[str, Array]:
        given, shape = super()._given_start(), (self.n_components, len(self._continuous()))
        if self.means_init is not None:
            given["means"] = settings.check_numbers("means_init", self.means_init, shape)
        if self.variances_init is not None:
            given["variances"] = settings.check_above("variances_init", self.variances_init, shape)
        return given

    def _classes(self) -> Classes:
        return classes_of(self.weights_, self._table, self.means_, self.variances_)

    def _model(self) -> ClassModel:
        return self.weights_, self._table, self._book[3], self.means_, self.variances_**-0.5

    def _store(self, fitted: Classes) -> None:
        super()._store(fitted)
        if fitted.gaussians:
            self.means_, self.variances_ = fitted.gaussians.means, fitted.gaussians.covariances
            self.collapsed_ = report_collapse("diag", fitted.gaussians)
        else:
            self.means_, self.variances_ = np.empty((2, len(fitted.weights), 0))
            self.collapsed_ = np.zeros(len(fitted.weights), bool)

    def _scores_of(self, rows: Answers, output: str) -> Array:
        try:
            return super()._scores_of(rows, output)
        except OverflowError:
            raise explain_overflow(rows.measurements, allow_nan=True) from None

    def _fills(self, cells: Cells, responsibilities: Array) -> dict[int, tuple[Array, Array]]:
        fills = super()._fills(cells, responsibilities)
        for j, means in zip(self._continuous().tolist(), self.means_.T, strict=True):
            if (holes := cells.column(j).holes()).any():
                fills[j] = holes, responsibilities[holes] @ means
        return fills

    def _named(self, table: Array, means: Array, variances: Array) -> dict[str, Any]:
        return {**super()._named(table, means, variances), "means": means, "variances": variances}

    def _draw_measurements(self, seed: int, n_samples: int) -> Array:
        if not self.means_.size:
            return super()._draw_measurements(seed, n_samples)
        return kernels.gaussian_sample(
            "diag", self.weights_, self.means_, self.variances_, seed, n_samples
        )[0]

    def _shared_settings(self, rows: Answers, weights: Array | None) -> dict[str, Any]:
        shared = super()._shared_settings(rows, weights)
        shared["column_types"] = self._types()
        if rows.measurements is not None and isinstance(self.reg_covar, str):
            shared["reg_covar"] = self._floors(rows.measurements, weights)
        return shared

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture | None:
        """Broad in the continuous columns, with the pooled frequencies in the others."""
        if not fits[0].means_.size:
            return None
        starts = dict.fromkeys(
            ["weights_init", "probabilities_init", "means_init", "variances_init", "fixed"]
        )
        pooled = (
            clone(self).set_params(n_components=1, **starts).fit(X, sample_weight=sample_weight)
        )
        measurements = pooled._read(X, reset=False).numbers(pooled.continuous_columns_, _TEXT)
        spreads = [fit.variances_ for fit in fits]
        _, pooled.means_, pooled.variances_ = broad_gaussian(
            measurements, sample_weight, "diag", spreads, scale
        )
        return pooled


def _looks_discrete(cells: Cells, j: int) -> bool:
    column = cells.column(j)
    if column.is_declared:
        return True
    if (numbers := column.as_numbers()) is None:
        labels = column.labelled().labels or []
        if any(map(is_number, labels)):
            cells.numbers(np.array([j]), _TEXT)
        if any(isinstance(label, (date, time, timedelta)) for label in labels):
            raise ValueError(
                f"X has dates or times in {column_name(cells.names, j)}. Convert them to numbers, "
                "or call the column 'categorical' in column_types."
            )
        return True
    survey = kernels.survey_levels(as_floats(numbers[:, None]), 2)
    return survey is not None and bool((survey[0] == survey[0].round()).all())
