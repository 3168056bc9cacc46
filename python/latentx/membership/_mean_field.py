"""The variational fit of a clique matrix: rounds of membership sweeps, and switch updates."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.backend import kernels
from .._core.em import Problem
from .._core.randomness import draw_seed
from .._core.types import Array, Lists, Memberships, Table
from ._graph import lists_of

#: A column whose switch is no higher than this is dropped.
_OFF = 0.1
_BURN_IN_BETA = 0.01


class Beliefs(NamedTuple):
    #: q(Z = 1), vertices × columns, in CSC form.
    chances: Table
    switches: Array
    #: Whether the round that led here changed no membership's side of ½, and dropped no column.
    is_steady: bool = False
    is_start: bool = False

    @property
    def memberships(self) -> Memberships:
        return *lists_of(self.chances), self.chances.data


@dataclass
class MeanField(Problem[Beliefs, None]):
    graph: Lists
    beta: float
    threshold: float
    n_sweeps: int
    #: The Beta prior of the share of columns that are on; None leaves them all on.
    prior: tuple[float, float] | None
    stream: np.random.RandomState

    def __post_init__(self) -> None:
        # A wrong pair costs about β / 2, so this is one of them for each 1000 edges.
        self.tol = self.beta / 2 * len(self.graph[1]) / 2000

    def start(self, chances: Table, burn_in: int = 0) -> Beliefs:
        beliefs = Beliefs(chances, np.ones(chances.shape[1]), is_start=True)
        return beliefs._replace(chances=self._swept(beliefs, _BURN_IN_BETA, burn_in))

    def statistics(self, parameters: Beliefs) -> tuple[float, None]:
        return kernels.clique_log_likelihood(
            self.graph, parameters.memberships, parameters.switches, self.beta
        ), None

    def update(self, parameters: Beliefs, statistics: None) -> Beliefs:
        chances, switches = parameters[:2]
        if self.prior and not parameters.is_start:
            switches = kernels.clique_switches(
                self.graph, parameters.memberships, switches, self.beta, *self.prior
            )
            chances, switches = chances[:, switches > _OFF], switches[switches > _OFF]
        chances = self._swept(Beliefs(chances, switches), self.beta, self.n_sweeps)
        same_columns = not parameters.is_start and chances.shape == parameters.chances.shape
        return Beliefs(
            chances,
            switches,
            same_columns and ((chances > 0.5) != (parameters.chances > 0.5)).nnz == 0,
        )

    def has_converged(self, parameters: Beliefs, change: float) -> bool:
        return parameters.is_steady or abs(change) < self.tol

    def _swept(self, beliefs: Beliefs, beta: float, n_sweeps: int) -> Table:
        starts, vertices, chances = kernels.clique_sweeps(
            self.graph,
            beliefs.memberships,
            beliefs.switches,
            beta,
            self.threshold,
            n_sweeps,
            draw_seed(self.stream),
        )
        return sparse.csc_array((chances, vertices, starts), beliefs.chances.shape)


def edge_start(adjacency: Table, n_columns: int, stream: np.random.RandomState) -> Table:
    """Each column is a different edge, while the edges last."""
    ends = np.transpose(sparse.triu(adjacency, format="csr").nonzero())
    chosen = ends[stream.permutation(len(ends))[:n_columns]]
    starts = np.arange(0, chosen.size + 1, 2)
    return sparse.csc_array(
        (np.ones(chosen.size), chosen.ravel(), starts), (adjacency.shape[0], len(chosen))
    )
