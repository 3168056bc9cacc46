"""X ≈ U W Vᵀ: the posterior of W given the features, and of one side's features given the rest."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from .._core.algebra import precision_root, product
from .._core.backend import kernels
from .._core.types import Array
from ._dyads import Dyads, Groups, Pool, bits_of, groups_of


@dataclass(frozen=True)
class Model:
    n_features: tuple[int, int]
    #: α: a feature's probability ~ Beta(α / K, 1).
    concentration: float
    weight_precision: float
    is_binary: bool
    #: The shape and the rate of the Gamma prior on the noise's precision, if that is learned.
    noise_prior: tuple[float, float] | None

    def sizes(self, side: int, groups: Groups) -> Array:
        """How many members have each feature."""
        return np.einsum("g,gk->k", groups.sizes, bits_of(groups.codes, self.n_features[side]))

    def log_priors(self, side: int, sizes: Array, n: int) -> Array:
        """Of each feature, with its probability integrated out."""
        share = self.concentration / self.n_features[side]
        return math.log(share) + special.betaln(sizes + share, n - sizes + 1)

    def log_odds(self, side: int, sizes: Array, n: int) -> Array:
        """For one more member. Features that are switched off stay so."""
        odds = (sizes + self.concentration / self.n_features[side]) / (n - sizes + 1)
        return np.where(sizes > 0, np.log(odds), -np.inf)

    def mean_of(self, linear: Array) -> Array:
        return special.expit(linear) if self.is_binary else linear

    def effects(self, side: int, weights: Array, others: Groups) -> Array:
        """What each feature of this side adds for each group of the other."""
        bits = bits_of(others.codes, self.n_features[1 - side])
        return product(weights.T if side else weights, bits.T)


class State(NamedTuple):
    #: Of the rows, and of the columns.
    codes: tuple[Array, Array]
    weights: Array
    #: Of the noise; 0 for binary data.
    precision: float

    def recoded(self, side: int, codes: Array) -> State:
        return self._replace(codes=(self.codes[0], codes) if side else (codes, self.codes[1]))


class Blocks:
    """The matrix pooled both ways, as a regression on the weights between the features in use."""

    def __init__(self, model: Model, groups: Sequence[Groups], pool: Pool, squares: float) -> None:
        self.model, self.pool, self.squares = model, pool, squares
        self.sizes = [model.sizes(side, groups[side]) for side in (0, 1)]
        self.used = [sizes.nonzero()[0] for sizes in self.sizes]
        self.rows, self.columns = (
            bits_of(groups[side].codes, model.n_features[side])[:, self.used[side]]
            for side in (0, 1)
        )
        self.shape = len(self.used[0]), len(self.used[1])
        self.places = self.used[0][:, None], self.used[1]
        self.n_values = pool.counts.sum()
        self.log_priors = [
            model.log_priors(side, self.sizes[side], len(groups[side].members)) for side in (0, 1)
        ]

    def linear(self, w: Array) -> Array:
        if not w.size:
            return np.zeros(self.pool.sums.shape)
        return product(product(self.rows, w.reshape(self.shape)), self.columns.T)

    def log_likelihood(self, linear: Array, precision: float) -> float:
        if self.model.is_binary:
            return kernels.logistic_cells(*self.pool, linear, False)[0]
        level = self.n_values * math.log(precision / (2 * math.pi))
        return (level - precision * self.misfit(linear)) / 2

    def misfit(self, linear: Array) -> float:
        """The sum of squared residuals."""
        sums, counts = self.pool
        return max(
            self.squares - float(np.einsum("ij,ij", linear, 2 * sums - counts * linear)), 0.0
        )

    def log_joint(self, w: Array, linear: Array, precision: float) -> float:
        penalty = self.model.weight_precision * float(np.square(w).sum()) / 2
        return self.log_likelihood(linear, precision) - penalty

    def mode(self, weights: Array, precision: float) -> tuple[Array, Array]:
        """The mode of W, found from `weights`, and R with R Rᵀ the inverse of its curvature."""
        w = weights[self.places].ravel()
        if not w.size:
            return w, np.empty((0, 0))
        if not self.model.is_binary:
            root = self._root(precision * self.pool.counts)
            return _solve(root, precision * self._gather(self.pool.sums)), root
        level, slopes, curvatures = kernels.logistic_cells(*self.pool, self.linear(w), True)
        for _ in range(50):
            root, gradient = (
                self._root(curvatures),
                self._gather(slopes) - self.model.weight_precision * w,
            )
            step = _solve(root, gradient)
            if (step * gradient).sum() < 0.05:
                return w + step, root
            before = level - self.model.weight_precision * np.square(w).sum() / 2
            for fraction in 0.5 ** np.arange(40):
                trial = w + fraction * step
                level, slopes, curvatures = kernels.logistic_cells(
                    *self.pool, self.linear(trial), True
                )
                if level - self.model.weight_precision * np.square(trial).sum() / 2 > before:
                    break
            w = trial
        return w, root

    def _gather(self, cells: Array) -> Array:
        return product(self.rows.T, product(cells, self.columns)).ravel()

    def _root(self, curvatures: Array) -> Array:
        k, m = self.shape
        first, second = (
            np.einsum("gi,gj->gij", b, b).reshape(len(b), -1) for b in (self.rows, self.columns)
        )
        by_pairs = product(first.T, product(curvatures, second)).reshape(k, k, m, m)
        hessian = by_pairs.transpose(0, 2, 1, 3).reshape(k * m, k * m)
        return precision_root(hessian + self.model.weight_precision * np.eye(k * m))


def _solve(root: Array, vector: Array) -> Array:
    return np.einsum("ij,j", root, np.einsum("ij,i", root, vector))


def blocks_of(
    model: Model, groups: Sequence[Groups], side: int, pool: Pool, squares: float
) -> Blocks:
    """From the pool of that side's members."""
    both = pool.by(groups[side])
    return Blocks(model, groups, Pool(*(t.T.copy() for t in both)) if side else both, squares)


def likeliest_codes(
    model: Model, dyads: Dyads, side: int, state: State, seed: int | None = None
) -> Array:
    """For new members of a side: the best of the commonest codes, improved by flips.

    With a seed, draws from there.
    """
    own, others = groups_of(state.codes[side]), groups_of(state.codes[1 - side])
    pool, effects = dyads.pool(side, others), model.effects(side, state.weights, others)
    log_odds = model.log_odds(side, model.sizes(side, own), len(own.members))
    common = own.codes[np.argsort(-own.sizes, kind="stable")[:256]]
    bits = bits_of(common, len(effects))
    linear, precision = product(bits, effects).T, state.precision
    terms = (
        (linear, np.logaddexp(0, linear))
        if model.is_binary
        else (precision * linear, precision * linear**2 / 2)
    )
    prior = np.einsum("gk,k", bits, np.where(log_odds > -np.inf, log_odds, 0))
    scores = product(pool.sums.T, terms[0]) - product(pool.counts.T, terms[1]) + prior
    codes = common[scores.argmax(axis=1)]
    for step in range(3):
        choice = "best" if seed is None or step == 0 else "draw_alike"
        n_pairs = 4 * len(effects) if seed is None else int((log_odds > -np.inf).sum())
        codes = kernels.flip_features(
            *pool, effects, log_odds, precision, codes, n_pairs, choice, (seed or 0) + step
        )
    return codes


def means_of(model: Model, state: State, cells: tuple[Array, Array] | None = None) -> Array:
    """Of the whole matrix, or at those rows and columns."""
    rows, columns = map(groups_of, state.codes)
    bits = bits_of(rows.codes, model.n_features[0])
    means = model.mean_of(product(bits, model.effects(0, state.weights, columns)))
    if cells is not None:
        return means[rows.members[cells[0]], columns.members[cells[1]]]
    return means.take(columns.members, axis=1).take(rows.members, axis=0)
