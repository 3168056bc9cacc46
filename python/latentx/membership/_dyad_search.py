"""The search for features that starts the sampler, and that sums it up.

Single flips cannot turn one set of features into another that explains the matrix as well or
better. So this search adds, drops and combines whole features, and judges each move by the
posterior with W and the features' probabilities integrated out.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from .._core.algebra import eigenpairs, product
from .._core.backend import kernels
from .._core.randomness import draw_seed
from .._core.types import Array
from ._dyad_basis import other_basis
from ._dyad_model import Blocks, Model, State, blocks_of, likeliest_codes
from ._dyad_start import spectral_codes
from ._dyads import Dyads, Groups, Pool, bits_of, groups_of


@dataclass
class Fit:
    state: State
    score: float
    groups: list[Groups]
    blocks: Blocks
    root: Array
    #: The pools that are known, by side.
    pools: dict[int, Pool]


class Search:
    def __init__(self, model: Model, dyads: Dyads, stream: np.random.RandomState) -> None:
        self.model, self.dyads, self.stream = model, dyads, stream
        self.squares = dyads.moments()[2]

    def start(self, precision: float) -> State:
        rows, columns = (np.zeros(n, np.int64) for n in self.dyads.shape)
        empty = State((rows, columns), np.zeros(self.model.n_features), precision)
        codes = spectral_codes(self.dyads, min(self.model.n_features), self.stream)
        return empty if codes is None else empty._replace(codes=codes)

    def run(self, state: State, patience: int) -> Fit:
        """Until that many births in a row have failed, and every other move too."""
        best = self.fit(state)
        for side in (0, 1) if min(best.blocks.shape) else ():
            # Before any flip makes up for a complement.
            if (other := self._rebased(best, side)).score > best.score + 1:
                best = other
        best = self._settled(best)
        for _ in range(50 + 20 * sum(self.model.n_features)):
            trials = (self._settled(trial) for trial in self._moves(best, patience))
            better = next((trial for trial in trials if trial.score > best.score + 1), None)
            if better is None:
                break
            best = better
        return best

    def fit(self, state: State, side: int = 0, pool: Pool | None = None) -> Fit:
        """The best weights and noise for those codes. `pool` is that side's, if it is known."""
        model, groups = self.model, [groups_of(state.codes[0]), groups_of(state.codes[1])]
        pool = pool or self.dyads.pool(side, groups[1 - side])
        blocks, precision = blocks_of(model, groups, side, pool, self.squares), state.precision
        for _ in range(4):
            w, root = blocks.mode(state.weights, precision)
            linear, last = blocks.linear(w), precision
            if model.noise_prior:
                n_spent = w.size - model.weight_precision * np.square(root).sum()
                precision = (max(blocks.n_values - n_spent, 0) + 2 * model.noise_prior[0]) / (
                    blocks.misfit(linear) + 2 * model.noise_prior[1]
                )
            if w.size * abs(precision - last) <= 0.1 * last:
                break
        score = blocks.log_joint(w, linear, precision) + sum(map(np.sum, blocks.log_priors))
        score += np.log(root.diagonal()).sum() + w.size * math.log(model.weight_precision) / 2
        if model.noise_prior:
            score += model.noise_prior[0] * math.log(precision) - model.noise_prior[1] * precision
        weights = np.zeros(model.n_features)
        weights[blocks.places] = w.reshape(blocks.shape)
        return Fit(
            State(state.codes, weights, precision), score, groups, blocks, root, {side: pool}
        )

    def _pool(self, fit: Fit, side: int) -> Pool:
        if side not in fit.pools:
            fit.pools[side] = self.dyads.pool(side, fit.groups[1 - side])
        return fit.pools[side]

    def _with(self, fit: Fit, side: int, codes: Array) -> Fit:
        return self.fit(fit.state.recoded(side, codes), side, self._pool(fit, side))

    def _settled(self, fit: Fit) -> Fit:
        """Flips on both sides in turn, and drops what is not needed, while that gains."""
        for _ in range(30):
            before = fit.score
            for side in (0, 1):
                sizes, codes = fit.blocks.sizes[side], fit.state.codes[side]
                flipped = kernels.flip_features(
                    *self._pool(fit, side),
                    self.model.effects(side, fit.state.weights, fit.groups[1 - side]),
                    self.model.log_odds(side, sizes, len(codes)),
                    fit.state.precision,
                    codes,
                    2 * len(fit.blocks.used[side]),
                    "best",
                    draw_seed(self.stream),
                )
                fit = fit if np.array_equal(flipped, codes) else self._with(fit, side, flipped)
            if fit.score > before + 0.5 + 1e-4 * fit.blocks.n_values:
                continue
            gain, side, k = max(self._drops(fit), default=(-math.inf, 0, 0))
            if gain < -5 or (fewer := self._without(fit, side, k)).score <= fit.score:
                break
            fit = fewer
        return fit

    def _without(self, fit: Fit, side: int, k: int) -> Fit:
        return self._with(fit, side, fit.state.codes[side] & ~(1 << k))

    def _drops(self, fit: Fit) -> Iterator[tuple[float, int, int]]:
        """What dropping each feature would gain, by the density of its weights at 0."""
        blocks, w = fit.blocks, fit.state.weights[fit.blocks.places]
        roots = fit.root.reshape(*w.shape, w.size)
        for side, used in enumerate(blocks.used):
            own, root = (w.T, roots.transpose(1, 0, 2)) if side else (w, roots)
            spreads = np.einsum("kai,kbi->kab", root, root)
            spreads += 1e-12 * spreads * np.eye(own.shape[1])
            losses = (own * np.linalg.solve(spreads, own[..., None])[..., 0]).sum(axis=1)
            losses += np.linalg.slogdet(spreads * self.model.weight_precision)[1]
            unused = self.model.log_priors(side, np.zeros(1), self.dyads.shape[side])
            gains = unused - blocks.log_priors[side][used] - losses / 2
            yield from (
                (gain, side, k) for gain, k in zip(gains.tolist(), used.tolist(), strict=True)
            )

    def _moves(self, fit: Fit, patience: int) -> Iterator[Fit]:
        for side in (0, 1) if min(fit.blocks.shape) else ():
            # A member may be several flips from the code that suits it.
            codes = likeliest_codes(self.model, self.dyads, side, fit.state)
            if not np.array_equal(codes, fit.state.codes[side]):
                yield self._with(fit, side, codes)
        for side in (0, 1, 0, 1) if min(fit.blocks.shape) else ():
            if (other := self._rebased(fit, side)) is not fit:
                yield other
        drops = sorted(self._drops(fit), reverse=True)
        others = [(side, fit.state.codes[side] & ~(1 << k)) for _, side, k in drops[:3]]
        others += [(side, codes) for side in (0, 1) for codes in self._combined(fit, side)]
        self.stream.shuffle(order := np.arange(max(len(others), patience)))
        for number, index in enumerate(order):
            if index < len(others):
                yield self._with(fit, *others[index])
            if number < patience:
                yield self._born(fit, [(0, 1), (0,), (0, 1), (1,)][number % 4])

    def _rebased(self, fit: Fit, side: int) -> Fit:
        blocks, groups, weights = fit.blocks, fit.groups, fit.state.weights[fit.blocks.places]
        bits, others = (blocks.columns, blocks.rows) if side else (blocks.rows, blocks.columns)
        values, axes = eigenpairs(product(others.T * groups[1 - side].sizes, others))
        means = product(
            bits, product(weights.T if side else weights, axes.T * np.sqrt(values.clip(0)))
        )
        noise = sum(self.dyads.shape) / (fit.state.precision or 0.25) / 4
        basis = other_basis(bits, groups[side].sizes, means, noise, self.stream)
        if {own.tobytes() for own in basis.T} == {own.tobytes() for own in bits.T}:
            return fit
        codes = basis.astype(np.int64) @ (1 << np.arange(basis.shape[1]))
        state = fit.state.recoded(side, codes[groups[side].members])
        return self.fit(state._replace(weights=0 * state.weights), side, self._pool(fit, side))

    def _combined(self, fit: Fit, side: int) -> Iterator[Array]:
        """b ← a xor b, which keeps the span of features that are nested or disjoint."""
        groups, used, codes = fit.groups[side], fit.blocks.used[side], fit.state.codes[side]
        bits = bits_of(groups.codes, self.model.n_features[side])[:, used]
        both = np.einsum("g,ga,gb->ab", groups.sizes, bits, bits)
        least = np.minimum.outer(both.diagonal(), both.diagonal())
        exceptions = np.minimum(both, least - both) / least + np.eye(len(used))
        for cell in np.argsort(exceptions, axis=None, kind="stable")[: 4 * len(used)]:
            if exceptions.flat[cell] < 0.15:
                a, b = used[list(divmod(cell, len(used)))]
                yield codes ^ (codes >> a & 1) << b

    def _born(self, fit: Fit, sides: tuple[int, ...]) -> Fit:
        """With a block of the residuals as a new feature, in a free place or for a random one."""
        side, sign = self.stream.randint(2), self.stream.choice([-1, 1])
        members = [np.zeros(n, bool) for n in self.dyads.shape]
        members[1 - side][self.stream.randint(self.dyads.shape[1 - side])] = True
        for _ in range(4):
            members[side] = _leaders(sign * self._residuals(fit.state, side, members[1 - side]))
            side = 1 - side
        state = fit.state._replace(weights=fit.state.weights.copy())
        for side in sides:
            free = np.flatnonzero(fit.blocks.sizes[side] == 0)
            k = free[0] if len(free) else self.stream.randint(self.model.n_features[side])
            state = state.recoded(
                side, state.codes[side] & ~(1 << k) | members[side].astype(np.int64) << k
            )
            (state.weights.T if side else state.weights)[k] = 0
        return self.fit(state)

    def _residuals(self, state: State, side: int, chosen: Array) -> Array:
        """For each member of a side, their sum over the chosen members of the other."""
        others, own = (
            groups_of(np.where(chosen, state.codes[1 - side] * 2 + 1, 0)),
            groups_of(state.codes[side]),
        )
        sums, counts = self.dyads.pool(side, others)
        effects = self.model.effects(side, state.weights, others._replace(codes=others.codes >> 1))
        means = self.model.mean_of(product(bits_of(own.codes, len(effects)), effects))
        return np.einsum("gi,g", sums - counts * means[own.members].T, others.codes & 1)


def _leaders(values: Array) -> Array:
    """The set of greatest values whose mean, given to each, explains most."""
    ordered = -np.sort(-values)
    return values >= ordered[(ordered.cumsum() / np.sqrt(np.arange(1, len(values) + 1))).argmax()]
