"""The likelihoods of the items: marginal, conditional and joint."""

from abc import abstractmethod
from itertools import count
from typing import Any

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.lbfgs import Lbfgs
from .._core.types import Array
from ._ascent import Ascent, Point
from ._items import Grid, Items, modes
from ._responses import Responses

#: The cells that the passes of a Hessian by differences may read, and its longest side.
_MOST_WORK, _MOST_PARAMETERS = 4e9, 2000


class Calibration(Ascent):
    """x holds the free cells of a table with a row for each item: its offsets, and then any slopes.

    `counts` (items, levels) are of the answers given, and `exists` marks the levels that an item
    has.
    """

    def __init__(self, counts: Array, exists: Array, n_slopes: int = 0) -> None:
        self.counts, self.exists, (self.n_items, self.n_levels) = counts, exists, counts.shape
        self.levels = np.tile(np.arange(float(self.n_levels)), (self.n_items, 1))
        self.lowest = exists.argmax(axis=1)[:, None]
        has_offset = exists & (self.levels > self.lowest)
        has_slope = (
            has_offset if n_slopes > 1 else has_offset.any(axis=1, keepdims=True)[:, :n_slopes]
        )
        self.free, self.lbfgs = np.hstack([has_offset, has_slope]), Lbfgs(12)
        #: What one evaluation costs, in cells.
        self.work = 0.0

    def start(self) -> Array:
        logs = -np.log(self.counts + 0.5)
        table = np.ones(self.free.shape)
        table[:, : self.n_levels] = logs - np.take_along_axis(logs, self.lowest, 1)
        return table[self.free]

    def table(self, x: Array) -> Array:
        table = np.zeros(self.free.shape)
        table[self.free] = x[: np.count_nonzero(self.free)]
        return table

    def items(self, x: Array) -> Items:
        """On the scale that is reported."""
        return Items(self.levels, np.where(self.exists, self.table(x)[:, : self.n_levels], np.inf))

    def blocks(self, at: Point) -> Array:
        """For each item, about the information in its row of the table if abilities were known."""
        counts = (self.counts + 0.5) * self.exists
        shares = counts / counts.sum(axis=1, keepdims=True)
        return counts[:, :, None] * (np.eye(self.n_levels) - shares[:, None])

    def inverse_blocks(self, at: Point) -> Array:
        both, identity = self.free[:, :, None] & self.free[:, None], np.eye(self.free.shape[1])
        return np.linalg.inv(np.where(both, self.blocks(at) + 1e-9 * identity, identity)) * both

    def precondition(self, inverses: Array, v: Array) -> Array:
        return np.einsum("iab,ib->ia", inverses, self.table(v))[self.free]

    def direction(self, at: Point) -> Array:
        if self.length > 0.05:
            self.inverses = self.inverse_blocks(at)
        return self.lbfgs.direction(-at.gradient, lambda v: self.precondition(self.inverses, v))

    def moved(self, before: Point, after: Point) -> None:
        self.lbfgs.remember(after.x - before.x, before.gradient - after.gradient)

    def solve(self, tol: float, max_iter: int, verbose: int) -> em.Run[Point]:
        self.tol = tol
        return self.climb(self.start(), max_iter, verbose)

    @abstractmethod
    def log_likelihood(self, at: Point) -> float: ...

    def errors(self, x: Array, gradients: Array) -> Array:
        """The standard errors of one number for each item, from its gradients in the item's row."""
        at = self.point_at(x)
        if not self._affords_hessian(x):
            return np.sqrt(np.einsum("ia,iab,ib->i", gradients, self.inverse_blocks(at), gradients))
        hessian = (
            np.array(
                [at.gradient - self.point_at(x + step).gradient for step in 1e-6 * np.eye(len(x))]
            )
            * 1e6
        )
        jacobian, owners = np.zeros((self.n_items, len(x))), self.free.nonzero()[0]
        jacobian[owners, np.arange(len(owners))] = gradients[self.free]
        jacobian = self._as_reported(jacobian)
        covariance = np.linalg.pinv(
            (hessian + hessian.T) / 2, 1e-5 * self._has_free_origin + 1e-14, hermitian=True
        )
        return np.sqrt(np.abs(((jacobian @ covariance) * jacobian).sum(axis=1)))

    _has_free_origin = False

    def _affords_hessian(self, x: Array) -> bool:
        return 0 < len(x) <= _MOST_PARAMETERS and len(x) * self.work <= _MOST_WORK

    def _as_reported(self, jacobian: Array) -> Array:
        return jacobian


class Marginal(Calibration):
    """Ability is a standard normal z. With no slopes in the table, x ends with the one they share.

    `slope_precision` is that of a prior about 1 on each step of slope. `step_precision`, unless it
    is 0, is that of one on the steps from each offset to the next, about their own mean.
    """

    def __init__(
        self,
        responses: Responses,
        weights: Array | None,
        counts: Array,
        exists: Array,
        n_slopes: int,
        slope_precision: float,
    ) -> None:
        super().__init__(counts, exists, n_slopes)
        self.responses, self.n_slopes, self.slope_precision = responses, n_slopes, slope_precision
        self.patterns, self.weights = responses.patterns, weights
        if not n_slopes:
            self.patterns, self.weights = (
                responses.groups.patterns,
                responses.groups.weights(weights),
            )
        self.total = float(len(responses) if weights is None else weights.sum())
        # From an item's slopes in the table to those of its levels.
        self.spread = np.eye(self.n_levels) if n_slopes > 1 else self.levels[:1].T
        self.usual = (
            self.levels - self.lowest if n_slopes > 1 else np.ones((self.n_items, n_slopes))
        )
        self.step_precision = 0.0
        self.grid = Grid.of_size(8)

    def start(self) -> Array:
        table = self.table(super().start())
        table[:, self.n_levels :] = self.usual
        return table[self.free] if self.n_slopes else np.append(table[self.free], 1.0)

    def items(self, x: Array) -> Items:
        own = super().items(x)
        if not self.n_slopes:
            return own
        return own._replace(
            slopes=np.einsum("ia,ka->ik", self.table(x)[:, self.n_levels :], self.spread)
        )

    def deviation(self, x: Array) -> float:
        """Of ability, on the scale that is reported."""
        return 1.0 if self.n_slopes else float(x[-1])

    def refine_grid(self, x: Array) -> bool:
        """Whether it had to be."""
        size = Grid.size_for(self.items(x).standardised(0, self.deviation(x)), self.patterns)
        if is_coarse := size > len(self.grid.nodes):
            self.grid = Grid.of_size(size + 8)
            self.work = len(self.grid.nodes) * (
                4 * len(self.patterns.of_row) + len(self.patterns.items) / 4
            )
        return is_coarse

    def point_at(self, x: Array) -> Point:
        items, z, C = (
            self.items(x).standardised(0, self.deviation(x)),
            self.grid.nodes,
            self.n_levels,
        )
        scores = None if self.n_slopes else self.responses.groups.scores
        totals = self.responses.totals(items.slopes) if scores is None else x[-1] * scores
        logs = kernels.grid_normalisers(*items, z)
        by_row, exposures = kernels.ability_posteriors(
            self.patterns, totals, self.weights, logs, *self.grid
        )
        evidence, means = by_row[:2] if self.weights is None else by_row[:2] * self.weights
        moments, table = kernels.grid_moments(*items, z, exposures), self.table(x)
        expected = moments.sum(axis=3)
        log_likelihood = evidence.sum() - (self.counts * table[:, :C]).sum()
        gradient, pulls = np.zeros(table.shape), -expected[1]
        gradient[:, :C] = expected[0] - self.counts
        if scores is None:
            gradient[:, C:] = np.einsum(
                "ik,ka->ia", pulls + self.responses.counts(means, C), self.spread
            )

        excess = (table[:, C:] - self.usual) * self.free[:, C:]
        gradient[:, C:] -= self.slope_precision * excess
        penalty = self.slope_precision * np.square(excess).sum()
        if precision := self.step_precision:
            steps, has_step = np.diff(table[:, :C]), self.free[:, 1:C]
            # The mean has a prior of its own, 0 ± 10.
            mean = steps[has_step].sum() / (has_step.sum() + 0.01 / precision)
            excess = (steps - mean) * has_step
            gradient[:, :C] += precision * np.diff(excess, prepend=0, append=0)
            penalty += precision * np.square(excess).sum() + 0.01 * mean**2
        flat = gradient[self.free]
        if scores is not None:
            # Only answers that follow the difficulties without fail would take it to infinity.
            beyond = max(abs(x[-1]) - 5, 0)
            shared = (means * scores).sum() + (pulls * self.levels).sum() - np.sign(x[-1]) * beyond
            flat, penalty = np.append(flat, shared), penalty + beyond**2
        return Point(x, log_likelihood - penalty / 2, flat, (log_likelihood, moments))

    def log_likelihood(self, at: Point) -> float:
        return float(at.curvature[0])

    def blocks(self, at: Point) -> Array:
        moments, C = at.curvature[1], self.n_levels
        flat, linear, square = moments.sum(axis=3)[..., None] * np.eye(C) - moments
        if self.step_precision:
            differences = np.diff(np.eye(C), axis=0)
            flat += self.step_precision * np.einsum(
                "is,sk,sl->ikl", self.free[:, 1:C], differences, differences
            )
        if not self.n_slopes:
            self.shared = np.einsum("ikl,ik,il->", square, self.levels, self.levels) + 1e-9
            return flat
        linear, square = -linear @ self.spread, self.spread.T @ square @ self.spread
        square += self.slope_precision * np.eye(self.n_slopes)
        return np.block([[flat, linear], [linear.swapaxes(1, 2), square]])

    def precondition(self, inverses: Array, v: Array) -> Array:
        own = super().precondition(inverses, v)
        # The items say as much as they like of a person, but the spread is learned from persons.
        return (
            own if self.n_slopes else np.append(own, v[-1] * (1 / self.shared + 0.5 / self.total))
        )

    def solve(self, tol: float, max_iter: int, verbose: int) -> em.Run[Point]:
        """Rough climbs settle the grid and the prior, and an exact one follows."""
        x, self.tol = self.start(), max(tol, 1e-2)
        objectives: list[float] = []
        self.refine_grid(x)
        for turn in count():
            run = self.climb(x, max_iter - len(objectives), verbose)
            x, objectives = run.parameters.x, objectives + run.objectives
            has_changed = (
                run.converged and turn < 30 and self._revise_prior(run.parameters)
            ) | self.refine_grid(x)
            if not run.converged or (self.tol == tol and not has_changed):
                break
            self.tol = self.tol if has_changed else tol
        return em.Run(run.parameters, objectives, run.converged)

    def _revise_prior(self, at: Point) -> bool:
        """Whether it has changed."""
        return False


class Bayesian(Marginal):
    """The steps' prior is learned by EM, with Laplace's approximation to their posterior."""

    def start(self) -> Array:
        self.step_precision = 0.5
        return super().start()

    def _revise_prior(self, at: Point) -> bool:
        C, precision, has_step = self.n_levels, self.step_precision, self.free[:, 1 : self.n_levels]
        steps, differences = np.diff(self.table(at.x)[:, :C])[has_step], np.diff(np.eye(C), axis=0)
        doubts = np.einsum(
            "sk,ikl,sl->is", differences, self.inverse_blocks(at)[:, :C, :C], differences
        )
        # Each step is as if measured with this exactness, so EM can run on with no new pass.
        exactness = np.maximum(1 / doubts[has_step] - precision, 1e-9)
        pulls = (steps - steps.mean()) * (exactness + precision)
        for _ in range(200):
            variances = 1 / (exactness + precision)
            # One more step, of variance 1, keeps the prior finite however few the items.
            precision = (len(steps) + 1) / (1 + (np.square(pulls * variances) + variances).sum())
        if has_changed := abs(np.log(precision / self.step_precision)) > 1e-4:
            self.step_precision = float(precision)
        return bool(has_changed)


class ByScores(Calibration):
    """With no law for ability: difficulties have a mean of 0, and perfect scores say nothing."""

    _has_free_origin = True

    def __init__(self, responses: Responses, weights: Array, counts: Array, exists: Array) -> None:
        super().__init__(counts, exists)
        groups = responses.groups
        kept = np.flatnonzero(totals := groups.weights(weights))
        self.patterns, self.scores, self.weights = (
            groups.patterns.take(kept),
            groups.scores[kept],
            totals[kept],
        )
        self.work = float(np.square(np.diff(self.patterns.starts) * (self.n_levels - 1.0)).sum())

    def log_likelihood(self, at: Point) -> float:
        return at.objective

    def items(self, x: Array) -> Items:
        own, steps = super().items(x), self.levels - self.lowest
        if not (varies := self.free.any(axis=1)).any():
            return own
        top = np.arange(self.n_items)[varies], own.ends()[1][varies]
        return own._replace(offsets=own.offsets - steps * (own.offsets[top] / steps[top]).mean())

    def _as_reported(self, jacobian: Array) -> Array:
        return jacobian - jacobian[self.free.any(axis=1)].mean(axis=0)


class Conditional(ByScores):
    """The answers given each person's raw score, which is free of ability."""

    def point_at(self, x: Array) -> Point:
        items = self.items(x)
        chances, logs = (part[..., 0] for part in items.curves(np.zeros(1)))
        try:
            of_scores, expected = kernels.conditional_counts(
                self.patterns, self.scores, self.weights, chances
            )
        except OverflowError:
            return Point(x, -np.inf, np.zeros(len(x)), None)
        of_answers = -(self.counts * np.where(self.exists, items.offsets + logs[:, None], 0)).sum()
        return Point(x, of_answers - of_scores, (expected - self.counts)[self.free], None)


class Joint(ByScores):
    """With each ability at its likeliest."""

    theta: Any = None

    def point_at(self, x: Array) -> Point:
        items, start = (
            self.items(x),
            np.zeros(len(self.scores)) if self.theta is None else self.theta,
        )
        self.theta = theta = modes(items, self.patterns, self.scores, 0.0, start)[0]
        by_row, products = kernels.item_moments(self.patterns, theta, self.weights, *items)
        objective = (self.weights * (theta * self.scores - by_row[0])).sum()
        objective -= (self.counts * np.where(self.exists, items.offsets, 0)).sum()
        expected = products.sum(axis=2)
        blocks = expected[:, :, None] * np.eye(self.n_levels) - products
        return Point(x, objective, (expected - self.counts)[self.free], blocks)

    def blocks(self, at: Point) -> Array:
        return at.curvature

    def _affords_hessian(self, x: Array) -> bool:
        """By custom, its errors take the abilities as known."""
        return False
