"""The mixture of independent binary features."""

import math
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from .._core import frames, settings
from .._core.backend import kernels
from .._core.cells import bad_cell
from .._core.estimator import public
from .._core.inputs import feature_names, new_rows, training_rows
from .._core.types import Array, Names, Table
from ._answers import Answers, binarized, encode
from ._class_base import LatentClasses
from ._codebook import Codebook, binary_codebook, row_blocks

_NOT_BINARY = "a binary column holds 0, 1 or NaN. Set binarize, or use CategoricalMixture."
#: Past this share of stored cells, packed bits are quicker than a sparse matrix, and smaller.
_PACKED_DENSITY = 0.1


class _SparseCells:
    """What `LatentClasses` needs of `Cells`, for a CSR matrix."""

    def __init__(self, X: Table, names: Names, row_numbers: Array | None = None) -> None:
        self.block, self.shape, self.names, self.row_numbers = X, X.shape, names, row_numbers

    def take(self, rows: Array) -> _SparseCells:
        return _SparseCells(self.block[rows], self.names, rows)

    def encode(self, threshold: float | None) -> Answers:
        X = self.block
        if threshold is not None and threshold < 0:
            raise ValueError(
                "binarize must not be negative for sparse X: that would make it dense."
            )
        values = binarized(X.data, threshold)
        starts, columns, radix = X.indptr.astype(np.int64), X.indices, 2
        digits: Array | int = 1
        if not (ones := values == 1).all():
            holes = np.isnan(values)
            if (bad := ~(ones | holes | (values == 0))).any():
                row = np.searchsorted(starts, bad.argmax(), side="right") - 1
                row = row if self.row_numbers is None else self.row_numbers[row]
                raise bad_cell(row, self.names, columns[bad][0], values[bad][0].item(), _NOT_BINARY)
            stored = np.flatnonzero(ones | holes)
            starts, columns = np.searchsorted(stored, starts), columns[stored]
            digits, radix = np.int32(1) + holes[stored], 2 + int(holes.any())
        slots = columns.astype(np.int32) * np.int32(radix) + digits
        return Answers(np.full(X.shape[1], radix), starts, slots)


@public
class BernoulliMixture(LatentClasses):
    """Latent classes of binary features, for dense, boolean or sparse data with NaN for holes.

    Parameters
    ----------
    n_components : int, default=1
        The number of classes. They come out largest first, unless labels or a start number them.
    alpha : float, default=1e-3
        A pseudo-count for each outcome: the prior Beta(1 + alpha, 1 + alpha). With 0, the fit is by
        maximum likelihood, and a row that no class can produce scores −inf.
    binarize : float or None, default=None
        Values above this count as 1, and the others as 0. With None, X must be binary.
    tol : float, default=1e-8
        Stop when the objective changes by less than this.
    max_iter : int, default=5000
        The most iterations from one start.
    n_init : int, default=48
        The number of starts. All climb a little, and only the best few go on to the end.
    weights_init, means_init : array or None, default=None
        Replace that part of the start. They have the shapes of the fitted attributes.
    fixed : str, list of str, dict or None, default=None
        Of "weights" and "means", those to hold at their `*_init` values, or at the last fit's with
        `warm_start`. A dict, such as {"means": [0]}, gives the classes to hold.
    accelerate : bool, default=False
        Extrapolate by SQUAREM, where that does not lower the objective.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and the rows of `sample`.
    warm_start : bool, default=False
        Make each `fit` continue from the last.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    weights_ : ndarray of shape (n_components,)
        The classes' shares.
    means_ : ndarray of shape (n_components, n_features)
        The probability of a 1.
    log_likelihood_, lower_bound_ : float
        The total and the mean log-likelihood of the training rows, without the prior.
    history_ : ndarray of shape (n_iter_,)
        The objective after each iteration: (log-likelihood + alpha × Σ log p) / n_samples.
    converged_, n_iter_, lower_bounds_, n_parameters_, n_features_in_, feature_names_in_
        As for `GaussianMixture`.

    Examples
    --------
    >>> from numpy import nan
    >>> from latentx import BernoulliMixture
    >>> X = [[1, 1, 0], [1, 1, 0], [1, nan, 0], [0, 0, 1], [0, 0, 1]]
    >>> BernoulliMixture(2, random_state=0).fit(X).impute([[0, nan, nan]]).tolist()
    [[0.0, 0.0, 1.0]]
    """

    _HELD: ClassVar[dict[str, str]] = {"weights": "weights", "means": "probabilities"}

    def __init__(
        self,
        n_components: int = 1,
        *,
        alpha: float = 1e-3,
        binarize: float | None = None,
        tol: float = 1e-8,
        max_iter: int = 5000,
        n_init: int = 48,
        weights_init: Any = None,
        means_init: Any = None,
        fixed: Any = None,
        accelerate: bool = False,
        random_state: Any = None,
        warm_start: bool = False,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.alpha = alpha
        self.binarize = binarize
        self.tol = tol
        self.max_iter = max_iter
        self.n_init = n_init
        self.weights_init = weights_init
        self.means_init = means_init
        self.fixed = fixed
        self.accelerate = accelerate
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls, weights: Any, means: Any, *, feature_names: Any = None, **params: Any
    ) -> Self:
        """A mixture that is ready to use, and a start for `fit`; `params` go to the constructor."""
        means = settings.check_numbers("means", means, (None, None))
        weights = settings.check_shares("weights", weights, means.shape[:1])
        self = cls(len(means), weights_init=weights, means_init=means, **params)
        self._name_features(means.shape[1], feature_names)
        return self._adopt(binary_codebook(means.shape[1]))

    @property
    def means_(self) -> Array:
        check_is_fitted(self)
        return self._table[:, 1::2].copy()

    def impute(self, X: Any, *, expected: bool = False) -> Any:
        """A copy of X with the likelier value in each hole, or with its probability if `expected`.

        With `binarize`, the copy is of the binarised X, as the rows of `sample` are.
        """
        cells = self._read(X, reset=False)
        shares = self._scores_of(self._encode(cells), "responsibilities")
        if self.binarize is not None:
            cells = self._read(X := _binarized_copy(cells, self.binarize), reset=False)
        means = self.means_

        def guesses(chances: Array) -> Array:
            return chances if expected else (chances > 0.5).astype(np.float64)

        if isinstance(cells, _SparseCells):
            filled = cells.block.copy()
            holes = np.flatnonzero(np.isnan(filled.data))
            own = shares[np.searchsorted(filled.indptr, holes, side="right") - 1]
            filled.data[holes] = guesses(
                np.einsum("ik,ki->i", own, means[:, filled.indices[holes]])
            )
            filled.eliminate_zeros()
            return filled
        if cells.block is not None and not frames.is_frame(X):
            filled = np.array(cells.block)
            for rows in row_blocks(*filled.shape) if filled.dtype.kind == "f" else ():
                np.copyto(filled[rows], guesses(shares[rows] @ means), where=np.isnan(filled[rows]))
            return filled
        masks = enumerate(cells.column(j).holes() for j in range(cells.shape[1]))
        return cells.filled(
            {j: (at, guesses(shares[at] @ means[:, j])) for j, at in masks if at.any()}
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read(self, X: Any, *, reset: bool) -> Any:
        if not sparse.issparse(X):
            return super()._read(X, reset=reset)
        X = (training_rows if reset else new_rows)(self, X, accept_sparse=True)
        if X.shape[1] > 2**29:
            raise ValueError(
                f"X has {X.shape[1]} columns, but the most is 2**29. Drop the empty ones."
            )
        return _SparseCells(X, feature_names(self))

    def _learn_codebook(self, cells: Any) -> Codebook:
        return binary_codebook(cells.shape[1])

    def _encode(self, cells: Any) -> Answers:
        if isinstance(cells, _SparseCells):
            return cells.encode(self.binarize)
        return encode(cells, self._codebook(), lambda _: _NOT_BINARY, threshold=self.binarize)

    def _encode_for_fit(self, cells: Any) -> Answers:
        rows = self._encode(cells)
        if rows.cells.ndim == 1 and len(rows.cells) > _PACKED_DENSITY * math.prod(cells.shape):
            return encode(cells, self._codebook(), lambda _: _NOT_BINARY, threshold=self.binarize)
        return rows

    def _check_settings(self) -> None:
        super()._check_settings()
        if self.binarize is not None:
            settings.check_numbers("binarize", self.binarize, ())

    def _given_start(self) -> dict[str, Array]:
        given = super()._given_start()
        if self.means_init is not None:
            means = settings.check_numbers(
                "means_init", self.means_init, (self.n_components, self.n_features_in_)
            )
            if means.min() < 0 or means.max() > 1:
                raise ValueError("The means, or means_init, are probabilities, from 0 to 1.")
            given["probabilities"] = np.stack([1 - means, means], axis=2).reshape(len(means), -1)
        return given

    def _named(self, table: Array, means: Array, variances: Array) -> dict[str, Any]:
        return {"means": table[:, 1::2]}

    def _draw(self, seed: int, n_samples: int) -> tuple[Array, Array]:
        ranks, labels = kernels.class_sample(self._model(), seed, n_samples)
        return ranks.astype(np.float64), labels


def _binarized_copy(cells: Any, threshold: float) -> Any:
    if isinstance(cells, _SparseCells):
        X = cells.block.copy()
        X.data[:] = binarized(X.data, threshold)
        return X
    numbers = 1.0 * binarized(cells.numbers(np.arange(cells.shape[1]), _NOT_BINARY), threshold)
    if not frames.is_frame(cells.source):
        return numbers
    seen = enumerate(~np.isnan(numbers.T))
    return frames.fill_holes(cells.source, {j: (at, numbers[at, j]) for j, at in seen})
