"""What the latent-class models share: columns that are independent given the class."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils import Bunch
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.blocks import Blocks, is_large
from .._core.cells import Cells
from .._core.diagnosis import unobserved_column
from .._core.estimator import atomic
from .._core.inputs import check_enough_rows, check_weights, column_labels, total_weight
from .._core.large import raw_blocks
from .._core.randomness import RandomStream
from .._core.stepwise import check_stream, factors, report_steps, steps
from .._core.types import Array, ClassModel
from ._answers import Answers
from ._base import Mixture
from ._class_blocks import BlockCells, BlockClassEM
from ._class_em import NO_COLUMNS, ClassEM, Classes, classes_of
from ._codebook import Codebook
from ._covariances import blend_moments
from ._gaussian_update import GaussianUpdate
from ._held import Held
from ._information import standard_errors


class LatentClasses(Mixture):
    """The fitted state is `weights_`, `_table` and `_book`, the fields of a `Codebook`."""

    _book: tuple[Any, ...]
    _KEEPS_STREAM = _TAKES_BLOCKS = True
    #: The weight seen; and, or None: the variances' floors, and the running statistics.
    _stream: tuple[float, Any, Any] | None
    #: What `fixed` can name, and what the EM problem calls each.
    _HELD: ClassVar[dict[str, str]] = {"weights": "weights", "probabilities": "probabilities"}

    @atomic
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, labels: Any = None) -> Self:
        """Estimate the parameters; `y` is ignored.

        A weight of w counts as w copies of its row. `labels` gives the class of each row for which
        it is known, and −1 for the others.
        """
        self._check_settings()
        continues = self._continues()
        if continues and len(self.weights_) != self.n_components:
            raise ValueError(
                f"warm_start=True needs the n_components of the last fit, {len(self.weights_)}. "
                "Set warm_start=False to start afresh."
            )
        before, is_in_blocks = column_labels(self), self._TAKES_BLOCKS and is_large(X)
        cells = (partial(raw_blocks, self) if is_in_blocks else self._read)(X, reset=not continues)
        self._check_order(before)
        check_enough_rows(cells, "n_components", self.n_components)
        cells, weights, known = self._counted(cells, sample_weight, labels)
        if continues and not self._codebook_suits_settings():
            raise ValueError(
                "warm_start=True keeps the levels and column types of the last fit, which differ "
                "from those now set. Set warm_start=False to start afresh."
            )
        if not continues:
            self._book = tuple(self._learn_codebook(cells))
        book, held = self._codebook(), self._held()
        n_bytes = 100.0 * self.n_components * int(book.offsets[-1])
        settings.check_memory(n_bytes, "The classes' probabilities", "Use fewer classes or levels.")
        given = self._given_start()
        held.require(self._HELD.values() if continues else given)

        if is_in_blocks:
            problem: ClassEM = BlockClassEM(cells, book.offsets, self.alpha, held, self.tol)
        else:
            rows = self._encode_for_fit(cells)
            step = self._gaussian_step(rows, weights, held)
            problem = ClassEM(rows, weights, known, book.offsets, self.alpha, held, step, self.tol)
        is_observed = np.logical_or.reduceat(problem.pooled.table[0] > 0, book.offsets[:-1])
        if not is_observed.all():
            raise unobserved_column(column_labels(self), book.columns[is_observed.argmin()])

        search = self._search("log posterior" if self.alpha else "log-likelihood")
        if continues:
            run = em.best_run(problem, [self._classes()], search, self._last_objective())
        else:
            with RandomStream(self.random_state) as stream:
                run = problem.best_run(given, self.n_init, search, stream)
        fitted = run.parameters
        if not (continues or given) and known is None:
            fitted = fitted.in_order(np.argsort(-fitted.weights, kind="stable"))
        self.log_likelihood_ = problem.log_likelihood(fitted)
        self.lower_bound_, self.lower_bounds_ = self.log_likelihood_ / problem.total, run.objectives
        self._free = held.free()
        em.report(self, run, [*run.objectives, problem.objective(fitted, self.log_likelihood_)][1:])
        self._store(fitted)
        # Only probabilities that were not estimated can rule out a training row.
        is_given = "probabilities" in held or not run.objectives
        if is_given and problem.least_score(self) == -np.inf:
            self.log_likelihood_ = self.lower_bound_ = -np.inf
        self._stream = problem.total, problem.step and problem.step.floors, None
        return self

    @atomic
    def partial_fit(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, decay: float = 0.6
    ) -> Self:
        """Learn from one more batch, by stepwise EM. The first call is a `fit`, and sets the
        levels.

        A batch that is the share s of all the weight so far moves the statistics by s ** decay.
        """
        self._check_settings()
        check_stream(self, "n_components", "weights_", decay)
        if not hasattr(self, "weights_"):
            return self.fit(X, sample_weight=sample_weight)
        cells, weights, _ = self._counted(self._read(X, reset=False), sample_weight, None)
        rows, held, classes = self._encode(cells), self._held(), self._classes()
        before, floors, running = getattr(self, "_stream", None) or (
            total_weight(weights, rows.n_rows),
            None,
            None,
        )
        update = self._gaussian_step(rows, weights, held, floors)
        if running is None:
            means, variances = (
                classes.gaussians[1:3] if classes.gaussians else np.empty((2, self.n_components, 0))
            )
            moments = classes.weights, means, variances - (update.floors if update else 0)
            # With half a row at every level: EM is slow to raise a probability from nearly 0.
            running = classes.table * classes.weights[:, None] + 0.5 / max(before, 2), moments
        objectives, total = [], 0.0
        for some, step, seen in steps(rows.n_rows, self.n_components, weights, before, decay):
            part, own = (
                rows.take(np.arange(rows.n_rows)[some]),
                None if weights is None else weights[some],
            )
            problem = ClassEM(
                part, own, None, self._codebook().offsets, self.alpha, held, update, self.tol
            )
            log_likelihood, levels, moments = problem._counts(classes.model(problem.offsets), False)
            a, b = factors(running[1][0], moments[0], step, seen)
            running = (
                a * running[0] + b * levels,
                blend_moments("diag", running[1], moments, (a, b)),
            )
            classes = problem.update(classes, running)
            objectives.append(log_likelihood / problem.total)
            total += log_likelihood
        self._store(classes)
        self._stream = seen, update and update.floors, running
        self.log_likelihood_, self.lower_bound_, self.lower_bounds_ = (
            total,
            objectives[-1],
            objectives,
        )
        report_steps(self, objectives)
        return self

    def standard_errors(self, X: Any, *, sample_weight: Any = None, labels: Any = None) -> Bunch:
        """The standard errors of the parameters, from the information in the training data.

        The result has the names of the fitted attributes, without the last underscore, and their
        shapes. A parameter that is fixed, or on the boundary, has an error of 0 or nearly 0.
        """
        cells, weights, known = self._counted(self._read(X, reset=False), sample_weight, labels)
        rows = self._encode(cells)
        if known is None:
            rows, weights = rows.merged(weights)
        errors = standard_errors(rows, weights, known, self._model(), self.alpha, self._free)
        return Bunch(weights=errors[0], **self._named(*errors[1:]))

    @property
    def n_parameters_(self) -> int:
        """The number of free parameters. Those that are `fixed` do not count."""
        check_is_fitted(self)
        book = self._codebook()
        n_free = {name: int(free.sum()) for name, free in self._free.items()}
        n_levels, n_continuous = int(book.offsets[-1]), self.n_features_in_ - len(book.columns)
        each = {
            "weights": 1,
            "probabilities": n_levels - len(book.columns),
            "means": n_continuous,
            "variances": n_continuous,
        }
        total = sum(size * n_free.get(name, len(self.weights_)) for name, size in each.items())
        return total - (n_free.get("weights") != 0)

    @abstractmethod
    def _learn_codebook(self, cells: Any) -> Codebook: ...

    @abstractmethod
    def _encode(self, cells: Any) -> Answers: ...

    @abstractmethod
    def _named(self, table: Array, means: Array, variances: Array) -> dict[str, Any]:
        """Arrays shaped like the parameters, under the names and in the form that users see."""

    def _read(self, X: Any, *, reset: bool) -> Any:
        return Cells(self, X, reset=reset)

    def _codebook_suits_settings(self) -> bool:
        return True

    def _encode_for_fit(self, cells: Any) -> Answers:
        """For rows that will be read many times."""
        return self._encode(cells)

    def _codebook(self) -> Codebook:
        return Codebook(*self._book)

    def _by_column(self, table: Array) -> list[Array]:
        return [table[:, first:end] for first, end in pairwise(self._codebook().offsets)]

    def _counted(
        self, cells: Any, sample_weight: Any, labels: Any
    ) -> tuple[Any, Array | None, Array | None]:
        """Without the rows of no weight, whose values must not even become levels."""
        n_rows = cells.shape[0]
        weights, known = (
            check_weights(sample_weight, n_rows),
            self._check_labels(labels, n_rows),
        )
        if isinstance(cells, Blocks):
            return BlockCells(self, cells, weights, known), weights, known
        return self._kept(cells, weights, known)

    @staticmethod
    def _kept(
        cells: Any, weights: Array | None, known: Array | None
    ) -> tuple[Any, Array | None, Array | None]:
        if weights is None or weights.all():
            return cells, weights, known
        rows = np.flatnonzero(weights)
        return cells.take(rows), weights[rows], None if known is None else known[rows]

    def _held(self) -> Held:
        held = Held(self.fixed, tuple(self._HELD), self.n_components)
        held.rename(self._HELD)
        return held

    def _given_start(self) -> dict[str, Array]:
        """The arguments of `classes_of` that the caller has supplied."""
        if self.weights_init is None:
            return {}
        return {
            "weights": settings.check_shares(
                "weights_init", self.weights_init, (self.n_components,)
            )
        }

    def _gaussian_step(
        self, rows: Answers, weights: Array | None, held: Held, floors: Array | None = None
    ) -> GaussianUpdate | None:
        return None

    def _check_settings(self) -> None:
        super()._check_settings()
        settings.check_amount("alpha", self.alpha)

    def _classes(self) -> Classes:
        return classes_of(self.weights_, self._table)

    def _model(self) -> ClassModel:
        return self.weights_, self._table, self._book[3], NO_COLUMNS, NO_COLUMNS

    def _store(self, fitted: Classes) -> None:
        self.weights_, self._table = fitted.weights, fitted.table

    def _adopt(self, codebook: Codebook) -> Self:
        """Take the `*_init` parameters for fitted ones."""
        self._check_settings()
        self._book, self._free = tuple(codebook), self._held().free()
        self._store(
            classes_of(**{"probabilities": np.empty((self.n_components, 0)), **self._given_start()})
        )
        return self

    def _scores(self, X: Any, output: str) -> Array:
        cells = self._read(X, reset=False)
        return in_type_of(cells, self._scores_of(self._encode(cells), output))

    def _scores_of(self, rows: Answers, output: str) -> Array:
        scores = kernels.class_scores(rows, self._model(), output)
        # The kernels take a probability of 0 for the least normal number, whose log is −708.
        if output == "log_densities" and self._table.size and self._table.min() == 0:
            possible = np.sign(self.weights_), np.sign(self._table), *self._model()[2:]
            discrete = rows._replace(measurements=None)
            scores[kernels.class_scores(discrete, possible, output) < -350] = -np.inf
        return scores

    def _for_parts_of(self, X: Any, sample_weight: Array | None) -> Self:
        whole = clone(self)
        whole._check_settings()
        cells, weights, _ = whole._counted(whole._read(X, reset=True), sample_weight, None)
        whole._book = tuple(whole._learn_codebook(cells))
        return clone(self).set_params(**whole._shared_settings(whole._encode(cells), weights))

    def _shared_settings(self, rows: Answers, weights: Array | None) -> dict[str, Any]:
        """Parameters that stand for what has been learned of the columns."""
        return {}

    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture | None:
        return None


def in_type_of(cells: Any, scores: Array) -> Array:
    is_single = cells.block is not None and cells.block.dtype == np.float32
    return scores.astype(np.float32) if is_single and scores.dtype.kind == "f" else scores
