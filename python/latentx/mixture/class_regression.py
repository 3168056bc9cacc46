"""Latent-class regression: covariates set the weights of the classes."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.cells import Cells
from .._core.estimator import atomic, public
from .._core.inputs import check_weights, column_indices
from .._core.progress import Progress
from .._core.randomness import RandomStream
from .._core.types import Array, ClassModel, LinearMaps
from ._answers import Answers
from ._class_base import in_type_of
from ._class_em import ClassEM, classes_of
from ._gate import GatedEM, Point, Units, units_of
from ._scored import Scored
from .bernoulli import BernoulliMixture
from .categorical import CategoricalMixture


class GatedClassEM(GatedEM):
    """The one part is the classes' table of probabilities."""

    def __init__(
        self, plain: ClassEM, rows: Answers, weights: Array | None, covariates: Array, alpha: float
    ) -> None:
        super().__init__(covariates, units_of(covariates, weights), alpha, plain.total, plain.tol)
        self.plain, self.rows, self.weights = plain, rows, weights

    def expect(self, gate: LinearMaps, parts: tuple[Array, ...]) -> tuple[float, float, Array, Any]:
        classes = classes_of(np.ones(len(parts[0])), parts[0])
        model = classes.model(self.plain.offsets)
        total, gate_sums, *sums = kernels.gated_class_statistics(
            self.rows, self.weights, model, gate
        )
        return total, self.plain.alpha * classes.sum_of_logs, gate_sums, sums

    def maximise(self, at: Point, fraction: float) -> tuple[Array, ...]:
        return self._normalised(at, at.sums[1], self.plain.alpha)

    def valid(self, parts: Sequence[Array], last: Point) -> tuple[Array, ...]:
        return self._normalised(last, np.maximum(parts[0], last.parts[0] / 10), 0.0)

    def start(self, weights: Array, table: Array) -> Point:
        gate = np.zeros((1, len(weights), len(self.gate_units.factors)))
        logs = np.log(np.maximum(weights, 1e-6))
        gate[..., -1] = logs - logs.mean()
        return self.point(gate, (table,))

    def _normalised(self, last: Point, counts: Array, alpha: float) -> tuple[Array, ...]:
        old = last.parts[0]
        table = kernels.class_update(_unweighted(old, self.plain.offsets), counts, alpha)[0]
        return (self.plain.held.keep("probabilities", old, table),)


def _unweighted(table: Array, offsets: Array) -> ClassModel:
    return np.ones(len(table)), table, offsets, np.empty((0, 0)), np.empty((0, 0))


@public
class LatentClassRegression(Scored):
    """Latent classes whose weights are a softmax of some columns, the covariates.

    The other columns are the answers, and the model is that of p(answers | covariates).

    Parameters
    ----------
    mixture : BernoulliMixture, CategoricalMixture or None, default=None
        The model of the answers, whose settings also govern the fit. It is not changed. None is
        `CategoricalMixture(2)`.
    covariates : column or list of columns, default=-1
        By name or by position. They must be numbers, with no holes.
    gate_alpha : float, default=1e-3
        The standardised coefficients have the prior N(0, 1 / gate_alpha).
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts. None leaves it to the mixture's.

    Attributes
    ----------
    gate_coef_, gate_intercept_ : ndarray of shape (n_components, n_covariates) and (n_components,)
        The classes' logits, which sum to 0. The difference of two is their log odds.
    weights_ : ndarray of shape (n_components,)
        The classes' shares of the training rows. The largest comes first, unless a start is given.
    means_, or categories_ and probabilities_
        As for the mixture, for the columns that are answers.
    log_likelihood_, history_, converged_, n_iter_, n_parameters_, n_features_in_, feature_names_in_
        As for `BernoulliMixture`.

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import BernoulliMixture, LatentClassRegression
    >>> rng = np.random.default_rng(0)
    >>> age = rng.uniform(20, 80, 2000)
    >>> agrees = (age - 50) / 10 > rng.logistic(size=2000)
    >>> X = np.c_[rng.random((2000, 5)) < np.where(agrees, 0.9, 0.1)[:, None], age]
    >>> model = LatentClassRegression(BernoulliMixture(2), covariates=5, random_state=0).fit(X)
    >>> print(f"{np.ptp(model.gate_coef_):.1f}")
    0.1
    """

    def __init__(
        self,
        mixture: Any = None,
        covariates: Any = -1,
        *,
        gate_alpha: float = 1e-3,
        random_state: Any = None,
    ) -> None:
        self.mixture = mixture
        self.covariates = covariates
        self.gate_alpha = gate_alpha
        self.random_state = random_state

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None) -> Self:
        """Estimate the parameters; `y` is ignored. A weight of w counts as w copies of its row."""
        mixture, cells = self._template(), Cells(self, X, reset=True)
        self._columns = column_indices(self, self.covariates, "covariates")
        if len(self._columns) == cells.shape[1]:
            raise ValueError(
                f"covariates takes all {cells.shape[1]} feature(s) of X, which leaves no answers."
            )
        weights, answers = check_weights(sample_weight, cells.shape[0]), self._answers(cells)
        covariates = self._covariates(cells)
        self._mixture = mixture.fit(answers, sample_weight=weights)
        counted, kept, _ = mixture._counted(mixture._read(answers, reset=False), weights, None)
        rows, offsets = mixture._encode_for_fit(counted), mixture._codebook().offsets
        plain = ClassEM(
            rows, kept, None, offsets, mixture.alpha, mixture._held(), None, mixture.tol
        )
        covariates = covariates if weights is None else covariates[weights > 0]
        problem = GatedClassEM(plain, rows, kept, covariates, self.gate_alpha)

        # The best fit without covariates is one start, but they may favour another.
        is_given, starts = bool(mixture._given_start()), [mixture._classes()]
        with RandomStream(mixture.random_state) as stream:
            starts += plain._starts({}, 0 if is_given else mixture.n_init // 6, stream)
        search = em.Search(
            mixture.max_iter, Progress("log posterior") if mixture.verbose else None, True
        )
        run = problem.best((problem.start(*start[:2]) for start in starts), len(starts), search)
        found = run.parameters
        shares = found.sums[0] / plain.total
        order = np.arange(len(shares)) if is_given else np.argsort(-shares, kind="stable")
        self._units, self._gate = tuple(problem.gate_units), found.gate[:, order]
        self.weights_, self.log_likelihood_ = shares[order], found.log_likelihood
        self.gate_coef_, self.gate_intercept_ = problem.gate_units.raw(self._gate[0])
        mixture._store(classes_of(self.weights_, found.parts[0][order]))
        em.report(self, run, em.history_of(run))
        return self

    def gate_weights(self, X: Any) -> Array:
        """p(class | covariates), of shape (n_samples, n_components). The answers are not read."""
        gate = self._gate_on(cells := Cells(self, X, reset=False))
        return kernels.gate_weights(gate, cells.shape[0])

    @property
    def means_(self) -> Array:
        check_is_fitted(self)
        return self._mixture.means_

    @property
    def categories_(self) -> list[Array]:
        check_is_fitted(self)
        return self._mixture.categories_

    @property
    def probabilities_(self) -> list[Array]:
        check_is_fitted(self)
        return self._mixture.probabilities_

    @property
    def n_parameters_(self) -> int:
        check_is_fitted(self)
        return self._mixture.n_parameters_ + (len(self.weights_) - 1) * len(self._columns)

    def _template(self) -> Any:
        settings.check_between("gate_alpha", self.gate_alpha, 0, 1e12)
        mixture = CategoricalMixture(2) if self.mixture is None else self.mixture
        if not isinstance(mixture, (BernoulliMixture, CategoricalMixture)):
            raise ValueError(
                f"mixture must be a BernoulliMixture or a CategoricalMixture, not {mixture!r}."
            )
        mixture._check_settings()
        if "weights" in mixture._held():
            raise ValueError(
                "The covariates set the weights, so the mixture cannot hold them fixed."
            )
        mixture = clone(mixture)
        return (
            mixture
            if self.random_state is None
            else mixture.set_params(random_state=self.random_state)
        )

    def _answers(self, cells: Cells) -> Any:
        columns = np.delete(np.arange(cells.shape[1]), self._columns)
        return _safe_indexing(cells.source, columns.tolist(), axis=1)

    def _covariates(self, cells: Cells) -> Array:
        values = cells.numbers(self._columns, "a covariate must be a number. Encode it first.")
        if (bad := ~(np.abs(values) < 1e100)).any():
            row, place = np.argwhere(bad)[0].tolist()
            raise cells.refuse(
                row,
                self._columns[place],
                "a covariate must be known, and below 1e100. Drop that row.",
            )
        return values

    def _gate_on(self, cells: Cells) -> LinearMaps:
        return Units(*self._units).on(self._covariates(cells), self._gate)

    def _scores(self, X: Any, output: str) -> Array:
        cells, mixture = Cells(self, X, reset=False), self._mixture
        rows = mixture._encode(mixture._read(self._answers(cells), reset=False))
        model = _unweighted(mixture._table, mixture._codebook().offsets)
        scores = kernels.gated_class_scores(rows, model, self._gate_on(cells), output)
        if output == "log_densities" and mixture._table.min() == 0:
            scores[mixture._scores_of(rows, output) == -np.inf] = -np.inf
        return in_type_of(cells, scores)
