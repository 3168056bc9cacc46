"""The Bradley-Terry posterior, its mode by Newton's method, and its curvature there."""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse

from .._core.algebra import dot
from .._core.backend import kernels
from .._core.types import Array
from ._ascent import Ascent, Point

#: Standard errors of all the players take a dense matrix with a side of at most this.
MOST_DENSE = 10_000


class Information(NamedTuple):
    """Minus the Hessian, in the ratings, the covariates' weights, and the log odds of a draw."""

    players: Array
    #: Each game's entry in its log odds; and those of the covariates (n, p), or None.
    curvatures: Array
    design: Any
    #: The column of the draws, or None.
    draws: Array | None
    precisions: Array
    diagonal: Array
    n_players: int

    def stored(self) -> tuple[Any, ...]:
        """As plain arrays."""
        Z = self.design
        return tuple(
            self._replace(design=Z if Z is None else ((Z.data, Z.indices, Z.indptr), Z.shape))
        )

    @staticmethod
    def restored(stored: tuple[Any, ...]) -> Information:
        plain = Information(*stored)
        return plain._replace(design=plain.design and sparse.csr_array(*plain.design))

    def times(self, v: Array) -> Array:
        P, end = self.n_players, len(v) - (self.draws is not None)
        shifts = None if self.design is None else self.design @ v[P:end]
        sums, by_game = kernels.pair_product((self.players, self.curvatures, shifts), v[:P])
        product = self.precisions * v
        product[:P] += sums
        if self.design is not None:
            product[P:end] += self.design.T @ by_game
        if self.draws is not None:
            product[:-1] += self.draws[:-1] * v[-1]
            product[-1] += dot(self.draws, v)
        return product

    def solve(self, b: Array, accuracy: float) -> Array:
        """By conjugate gradients. Where there is no prior, `b` must not shift a whole group."""
        scales = 1 / np.maximum(self.diagonal, 1e-300)
        x, residual = np.zeros(len(b)), b.copy()
        direction = scales * residual
        first = size = dot(residual, direction)
        for _ in range(2 * len(b) + 20):
            if not size > accuracy**2 * first:
                break
            product = self.times(direction)
            if not (bend := dot(direction, product)) > 1e-14 * size:
                break
            x += size / bend * direction
            residual -= size / bend * product
            size, before = dot(residual, scales * residual), size
            direction = scales * residual + size / before * direction
        return x

    def covariance(self, groups: Array) -> Array:
        """With each group's ratings measured from their mean."""
        P, n, size = self.n_players, len(self.players), len(self.diagonal)
        signs = np.tile([1.0, -1.0], n), self.players.ravel(), np.arange(0, 2 * n + 1, 2)
        parts = [
            sparse.csr_array(signs, (n, P)),
            self.design,
            None if self.draws is None else sparse.csr_array((n, 1)),
        ]
        design = sparse.hstack([sparse.csr_array(p) for p in parts if p is not None], "csr")
        matrix = (design.T @ design.multiply(self.curvatures[:, None])).toarray()
        if self.draws is not None:
            matrix[-1] = matrix[:, -1] = self.draws
        matrix[np.diag_indices(size)] += self.precisions
        # The games say nothing of a group's mean. Give it some precision, and take that off after.
        shares, lift = (
            (groups[:, None] == groups) / np.bincount(groups)[groups],
            self.diagonal[:P].mean(),
        )
        matrix[:P, :P] += lift * shares
        units = self.diagonal.clip(min=1e-300) ** -0.5
        factor, failed = linalg.lapack.dpotrf(matrix * units * units[:, None], lower=True)
        if failed or factor.diagonal().min() < 1e-6:
            raise ValueError("Some covariates depend on the others or on the ratings. Raise alpha.")
        inverse = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
        inverse += np.tril(inverse, -1).T
        inverse *= units * units[:, None]
        inverse[:P, :P] -= shares / (lift + self.precisions[0])
        return inverse


class Comparisons(Ascent):
    """x is the ratings, the covariates' weights, and the log odds of a draw if there is one."""

    def __init__(
        self,
        games: tuple[Array, Array],
        weights: Array | None,
        design: Any,
        groups: Array,
        *,
        alpha: float,
        probit: bool,
        has_draws: bool,
        tol: float,
    ) -> None:
        self.games, self.weights, self.design, self.groups = games, weights, design, groups
        self.probit, self.has_draws, self.tol = probit, has_draws, tol
        self.squares: Any = None if design is None else design * design
        self.P, self.end = len(groups), len(groups) + (0 if design is None else design.shape[1])
        self.precisions, self.sizes = (
            np.full(self.end + has_draws, float(alpha)),
            np.bincount(groups),
        )

    def point_at(self, x: Array) -> Point:
        P, end, design = self.P, self.end, self.design
        games = *self.games, None if design is None else design @ x[P:end]
        draw = x[-1] if self.has_draws else -np.inf
        log_likelihood, by_player, by_game, *of_draws = kernels.pair_terms(
            games, self.weights, x[:P], self.probit, draw
        )
        terms = np.empty((3, len(x)))
        terms[:, :P] = by_player
        if design is not None:
            terms[:, P:end] = (
                design.T @ by_game[1],
                self.squares.T @ by_game[0],
                design.T @ by_game[2],
            )
        if self.has_draws:
            terms[:, -1] = of_draws[0], of_draws[1], of_draws[1]
        pulls, draws = self.precisions * x, terms[2] if self.has_draws else None
        diagonal = terms[1] + self.precisions
        information = Information(games[0], by_game[0], design, draws, self.precisions, diagonal, P)
        return Point(x, log_likelihood - dot(pulls, x) / 2, terms[0] - pulls, information)

    def direction(self, at: Point) -> Array:
        # Newton's step needs to be no more exact than its own error, which is about its square.
        rough = np.abs(at.gradient / np.maximum(at.curvature.diagonal, 1e-300)).max()
        accuracy = min(max(rough, self.tol / 10 / max(rough, 1e-300), 1e-6), 0.03)
        return self.centred(at.curvature.solve(self.centred(at.gradient.copy()), accuracy))

    def centred(self, x: Array) -> Array:
        """Each group's ratings have a mean of 0 at the mode, with a prior or without."""
        x[: self.P] -= (np.bincount(self.groups, x[: self.P]) / self.sizes)[self.groups]
        return x
