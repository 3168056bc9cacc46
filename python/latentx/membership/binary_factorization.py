"""Binary matrix factorisation (Meeds, Ghahramani, Neal and Roweis, 2007)."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .._core import settings
from .._core.algebra import product
from .._core.cells import Cells, bad_cell
from .._core.chain import check_chain, is_not_binary, run_chain
from .._core.diagnosis import explain_not_finite
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import (
    check_weights,
    column_labels,
    new_rows,
    other_rows,
    training_rows,
    whole_weights,
)
from .._core.randomness import RandomStream, shuffled_rows
from .._core.types import Array, Table
from ._dyad_chain import sweeps
from ._dyad_model import Model, State, likeliest_codes, means_of
from ._dyad_search import Fit, Search
from ._dyads import Dyads, bits_of, holes_of

#: A code has one bit to spare.
_MOST_FEATURES = 62
#: The search begins on this many rows and columns of a larger matrix, unless it is mostly zeros.
_SEARCH_SIZE = 600


@public
class BinaryMatrixFactorization(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """X ≈ U W Vᵀ, where the rows have binary features U and the columns binary features V.

    Real X has Gaussian noise, and binary X is 1 with the probability σ(U W Vᵀ). NaN is a hole. The
    zeros of a sparse matrix are values.

    Parameters
    ----------
    n_row_features, n_column_features : int, default=8
        The most features of each kind, up to 62. The prior switches off those that are not needed.
    concentration : float, default=1.0
        α: each of K features is held with a probability ~ Beta(α / K, 1).
    family : {"auto", "gaussian", "bernoulli"}, default="auto"
        "auto" is "bernoulli" if X has only 0, 1 and NaN.
    weight_variance : float or None, default=None
        Of the Gaussian prior on W. None is the mean square of real X, and 10 for binary X.
    noise_variance : float or None, default=None
        Of real X. None learns it.
    patience : int, default=20
        The search for the chain's start ends after this many new features in a row have failed.
    burn_in, max_iter : int, default=50 and 150
        The sweeps that are discarded, and those that follow.
    n_draws : int, default=50
        How many draws to keep for predictions, evenly spaced.
    random_state : int, RandomState, Generator or None, default=None
        Draws the search and the chain.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    row_features_ : ndarray of shape (n_samples, n_row_features)
    column_features_ : ndarray of shape (n_features, n_column_features)
        The most probable U and V that were found, as 0 and 1. The commonest feature comes first,
        and those that are switched off are all 0.
    weights_ : ndarray of shape (n_row_features, n_column_features)
        The most probable W given those.
    n_row_features_, n_column_features_ : int
        How many are in use.
    noise_variance_ : float
        Its estimate given those features; NaN for binary X.
    family_ : str
        The family that was used.
    history_ : ndarray of shape (n_iter_,)
        log p(X, U, V | W, noise) at each sweep after the burn-in.
    converged_ : bool
        False if that was plainly still climbing.
    n_iter_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import BinaryMatrixFactorization
    >>> X = np.kron([[3.0, 0.0], [0.0, -2.0]], np.ones((5, 5)))
    >>> X[0, 0] = np.nan
    >>> model = BinaryMatrixFactorization(random_state=0).fit(X)
    >>> model.n_row_features_, round(float(model.reconstruct()[0, 0]), 1)
    (2, 3.0)
    """

    row_features_: Array
    _draws: list[tuple[Any, ...]]

    def __init__(
        self,
        n_row_features: int = 8,
        n_column_features: int = 8,
        *,
        concentration: float = 1.0,
        family: str = "auto",
        weight_variance: float | None = None,
        noise_variance: float | None = None,
        patience: int = 20,
        burn_in: int = 50,
        max_iter: int = 150,
        n_draws: int = 50,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_row_features = n_row_features
        self.n_column_features = n_column_features
        self.concentration = concentration
        self.family = family
        self.weight_variance = weight_variance
        self.noise_variance = noise_variance
        self.patience = patience
        self.burn_in = burn_in
        self.max_iter = max_iter
        self.n_draws = n_draws
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Sample the posterior; `y` is ignored. A weight must be a whole number of copies."""
        self._check_settings()
        X = training_rows(self, X, accept_sparse=True)
        copies = whole_weights(check_weights(sample_weight, X.shape[0]))
        counted = X if copies is None else X[np.arange(X.shape[0]).repeat(copies)]
        is_binary = self.family == "auto" and not is_not_binary(_values(counted)).any()
        self.family_ = "bernoulli" if is_binary or self.family == "bernoulli" else "gaussian"
        self._check_cells(X)
        model, precision = self._model_of(dyads := Dyads(counted))
        with RandomStream(self.random_state) as stream:
            search = Search(model, dyads, stream)
            best = self._search(search, precision)
            chain = run_chain(self, sweeps(model, dyads, best.state, stream))
            self._draws = [_packed(state) for state, is_kept in chain if is_kept]
            last = search.run(_unpacked(self._draws[-1]), 0)
        self._settings = tuple(vars(model).values())
        self._store(last if last.score > best.score + 1e-3 else best)
        self._rows = None if copies is None else np.where(copies > 0, copies.cumsum() - 1, -1)
        if self._rows is not None:
            self.row_features_ = self.row_features_[self._rows]
            if (absent := np.flatnonzero(self._rows < 0)).size:
                self.row_features_[absent] = self._features_of(X[absent])
        return self

    def reconstruct(self) -> Array:
        """The posterior mean of every cell of the training matrix, holes included."""
        check_is_fitted(self)
        n_bytes = 24.0 * len(self._draws[0][0]) * self.n_features_in_
        settings.check_memory(n_bytes, "The dense matrix", "Use inverse_transform on some rows.")
        model = Model(*self._settings)
        means: Any = sum(means_of(model, _unpacked(draw)) for draw in self._draws) / len(
            self._draws
        )
        if self._rows is None:
            return means
        return np.where(
            self._rows[:, None] < 0, self.inverse_transform(self.row_features_), means[self._rows]
        )

    def transform(self, X: Any) -> Array:
        """The most probable features of new rows, given `column_features_` and `weights_`."""
        X = self._read(X)
        return self._features_of(X).astype(X.dtype)

    def inverse_transform(self, X: Any) -> Array:
        """The means of rows that have those features."""
        check_is_fitted(self)
        features = other_rows(X, "X", len(self.weights_))
        explain_not_finite(features)
        effects = product(self.weights_, self.column_features_.T.astype(np.float64))
        return Model(*self._settings).mean_of(product(features, effects))

    def impute(self, X: Any) -> Any:
        """A copy of rows, old or new, with each hole's posterior mean given the rest of its row."""
        rows, model = self._read(X), Model(*self._settings)
        places = holes_of(rows)
        holed, owners = np.unique(places[0], return_inverse=True)
        guesses, dyads = np.zeros(len(owners)), Dyads(rows[holed])
        for number, state in enumerate(map(_unpacked, self._draws) if len(holed) else ()):
            state = state.recoded(0, likeliest_codes(model, dyads, 0, state, 8 * number))
            guesses += means_of(model, state, (owners, places[1])) / len(self._draws)
        if sparse.issparse(rows):
            filled = rows.copy()
            filled.data[np.isnan(filled.data)] = guesses
            return filled
        is_hole = np.isnan(rows)
        by_column = np.split(
            guesses[np.argsort(places[1], kind="stable")], is_hole.sum(axis=0).cumsum()
        )
        fills = {j: (is_hole[:, j], values) for j, values in enumerate(by_column) if len(values)}
        return Cells(self, X, reset=False).filled(fills)

    @property
    def _n_features_out(self) -> int:
        return len(self.weights_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _check_settings(self) -> None:
        check_chain(self)
        settings.check_count("patience", self.patience, 0)
        for name in ("n_row_features", "n_column_features"):
            settings.check_count(name, getattr(self, name), 1)
            settings.check_between(name, getattr(self, name), 1, _MOST_FEATURES)
        for name in ("weight_variance", "noise_variance"):
            if getattr(self, name) is not None:
                settings.check_between(name, getattr(self, name), 1e-100, 1e100)

    def _check_cells(self, X: Table) -> None:
        names, values = column_labels(self), _values(X)
        explain_not_finite(X, allow_nan=True, names=names)
        is_binary = self.family_ == "bernoulli"
        if (bad := is_not_binary(values) if is_binary else np.abs(values) > np.float64(1e50)).any():
            cells = X.tocoo() if sparse.issparse(X) else None
            row, j = (
                np.argwhere(bad)[0] if cells is None else (cells.row[bad][0], cells.col[bad][0])
            )
            reason = "the bernoulli family has 0, 1 or NaN." if is_binary else "the most is 1e50."
            raise bad_cell(row, names, j, X[row, j].item(), reason)

    def _read(self, X: Any) -> Table:
        X = new_rows(self, X, accept_sparse=True)
        self._check_cells(X)
        return X

    def _model_of(self, dyads: Dyads) -> tuple[Model, float]:
        """With the noise's precision to start from."""
        n, mean, squares = dyads.moments()
        if n == 0:
            raise ValueError("X has only NaN, so there is nothing to learn from.")
        sizes = int(self.n_row_features), int(self.n_column_features)
        if self.family_ == "bernoulli":
            if self.noise_variance is not None:
                raise ValueError("noise_variance is not for the bernoulli family. Set family.")
            return Model(
                sizes, self.concentration, 1 / (self.weight_variance or 10), True, None
            ), 0.0
        size = squares / n or 1.0
        if size < 1e-100:
            raise ValueError("The values of X are too small: scale them up, to above 1e-50.")
        # The prior keeps the noise above about a millionth of the variance, and above rounding.
        prior = 1.0, n / 2 * max(1e-6 * (size - mean**2), 1e-13 * size)
        noise = None if self.noise_variance else prior
        model = Model(sizes, self.concentration, 1 / (self.weight_variance or size), False, noise)
        return model, 1 / (self.noise_variance or size)

    def _search(self, search: Search, precision: float) -> Fit:
        model, X = search.model, search.dyads.X
        shape = np.minimum(X.shape, _SEARCH_SIZE)
        n_cells = float(X.shape[0]) * X.shape[1]
        if 2 * shape.prod() > n_cells or np.count_nonzero(_values(X)) < n_cells / 10:
            return search.run(search.start(precision), self.patience)
        rows, columns = (
            shuffled_rows(search.stream, n, m) for n, m in zip(X.shape, shape, strict=True)
        )
        strip = X[:, np.sort(columns)]
        part = Search(model, Dyads(strip[rows]), search.stream)
        state = part.run(part.start(precision), self.patience).state
        state = state.recoded(0, likeliest_codes(model, Dyads(strip), 0, state))
        state = state.recoded(1, likeliest_codes(model, search.dyads, 1, state))
        return search.run(state, self.patience // 4)

    def _store(self, fit: Fit) -> None:
        orders = [np.argsort(-sizes, kind="stable") for sizes in fit.blocks.sizes]
        features = [
            bits_of(fit.state.codes[side], len(order))[:, order].astype(np.int64)
            for side, order in enumerate(orders)
        ]
        self.row_features_, self.column_features_ = features
        self.weights_ = fit.state.weights[np.ix_(*orders)]
        self.n_row_features_, self.n_column_features_ = fit.blocks.shape
        self.noise_variance_ = 1 / fit.state.precision if fit.state.precision else np.nan
        rows, columns = (own @ (1 << np.arange(own.shape[1])) for own in features)
        self._summary = _packed(State((rows, columns), self.weights_, fit.state.precision))

    def _features_of(self, X: Table) -> Array:
        codes = likeliest_codes(Model(*self._settings), Dyads(X), 0, _unpacked(self._summary))
        return bits_of(codes, len(self.weights_))


def _values(X: Table) -> Array:
    return X.data if sparse.issparse(X) else X


def _packed(state: State) -> tuple[Any, ...]:
    """As a plain tuple, with small codes."""
    return *(codes.astype(np.min_scalar_type(codes.max())) for codes in state.codes), *state[1:]


def _unpacked(draw: tuple[Any, ...]) -> State:
    return State((draw[0].astype(np.int64), draw[1].astype(np.int64)), *draw[2:])
