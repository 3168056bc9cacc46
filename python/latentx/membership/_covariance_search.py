"""The climb to a covariance with zeros: clique blocks, conditional fitting, and restarts."""

from dataclasses import dataclass, replace

import numpy as np

from .._core import em
from .._core.backend import kernels
from .._core.types import Array, Lists, Table
from ._chordal import maximal_cliques
from ._graph import lists_of
from ._patterned import BlockFitting, ConditionalFitting, Gaussian, Sample, gaussian_of

#: Where conditional fitting follows, the blocks get this many sweeps at most.
_BLOCK_SWEEPS = 3


@dataclass
class CovarianceSearch:
    sample: Sample
    adjacency: Table
    method: str
    tol: float
    search: em.Search

    def __post_init__(self) -> None:
        cliques = maximal_cliques(self.adjacency.toarray())
        self.is_decomposable = cliques is not None
        self.cliques = [] if self.method == "icf" else cliques or _cover(self.adjacency)

    def best_run(self, n_init: int) -> em.Run[Gaussian]:
        """The orders of the sweeps differ from start to start, and lead to different maxima."""
        d, stream = self.adjacency.shape[0], np.random.RandomState(0)
        best = self._run(np.arange(d))
        score, (_, moments) = self.sample.expected(best.parameters)
        for index in range(1, 1 if self.method == "cliques" else n_init):
            if _is_in_the_concave_region(best.parameters, moments):
                break
            run = self._run(np.arange(d)[::-1] if index == 1 else stream.permutation(d))
            found = self.sample.expected(run.parameters)
            if found[0] > score + 1e-9:
                best, (score, (_, moments)) = run, found
        return best

    def factor(self, fitted: Gaussian) -> Table | None:
        """Z with Z Zᵀ the covariance, if it is sure to have one."""
        if self.method == "icf" or not (self.is_decomposable or self.method == "cliques"):
            return None
        blocks = self._blocks(self.cliques)
        if self.is_decomposable:
            return blocks.factor(_blocks_of(fitted.covariance, self.cliques))
        assert fitted.blocks is not None
        return blocks.factor(fitted.blocks)

    def _blocks(self, cliques: list[Array]) -> BlockFitting:
        starts = np.cumsum([0, *map(len, cliques)], dtype=np.int64)
        lists: Lists = starts, np.concatenate(cliques).astype(np.int32)
        return BlockFitting(self.sample, lists, self.tol)

    def _run(self, order: Array) -> em.Run[Gaussian]:
        run = em.Run(gaussian_of(np.zeros(len(order)), np.eye(len(order))))
        if self.method == "cliques":
            blocks = self._blocks(self.cliques)
            return em.best_run(blocks, [blocks.start()], self.search)
        if self.method == "auto":
            ranks = np.argsort(order)
            blocks = self._blocks(sorted(self.cliques, key=lambda clique: ranks[clique].min()))
            brief = replace(
                self.search, max_iter=min(self.search.max_iter, _BLOCK_SWEEPS), accelerate=False
            )
            run = em.best_run(blocks, [blocks.start()], brief)
            if run.converged and self.is_decomposable:
                return run
        fitting = ConditionalFitting(self.sample, lists_of(self.adjacency), self.tol, order)
        last = em.best_run(fitting, [run.parameters], self.search)
        last.objectives[:0] = run.objectives
        return last


def _is_in_the_concave_region(fitted: Gaussian, moments: Array) -> bool:
    """The likelihood is concave where Σ < 2 S, so a maximum there has no rival nearby."""
    return kernels.precision_factors(2 * moments - fitted.covariance) is not None


def _cover(adjacency: Table) -> list[Array]:
    """Cliques that hold every edge, and every isolated vertex."""
    (starts, vertices), _ = kernels.clique_cover(lists_of(adjacency), 0, 0.0, 0)
    isolated = np.flatnonzero(np.diff(adjacency.indptr) == 0)
    return [*np.split(vertices, starts[1:-1]), *isolated[:, None]]


def _blocks_of(covariance: Array, cliques: list[Array]) -> Array:
    """For a decomposable graph's cliques, in the order of their search.

    With the variables in the order in which those bring them in, Σ = U Uᵀ has no fill: each column
    of the upper triangular U lies within its variable's first clique.
    """
    members = np.concatenate(cliques)
    firsts = np.sort(np.unique(members, return_index=True)[1])
    order, ends = members[firsts], np.searchsorted(firsts, np.cumsum([len(c) for c in cliques]))
    upper = kernels.precision_factors(covariance[np.ix_(order, order)])
    if upper is None:
        raise OverflowError
    by_variable = upper[np.argsort(order)]
    parts = (
        by_variable[c, first:end] for c, first, end in zip(cliques, [0, *ends], ends, strict=False)
    )
    return np.concatenate([part @ part.T for part in parts], axis=None)
