"""Decomposable graphs."""

import numpy as np

from .._core.types import Array


def maximal_cliques(adjacent: Array) -> list[Array] | None:
    """Those of a decomposable graph, by maximum cardinality search; None for any other graph.

    Such a graph is one in which each vertex's neighbours that were visited before it are a clique.
    """
    n = len(adjacent)
    counts, times = np.zeros(n, np.intp), np.full(n, -1)
    cliques: list[Array] = []
    for time in range(n):
        v = np.where(times < 0, counts, -1).argmax()
        earlier = np.flatnonzero(adjacent[v] & (times >= 0))
        if (
            len(earlier)
            and adjacent[earlier[times[earlier].argmax()], earlier].sum() < len(earlier) - 1
        ):
            return None
        if cliques and len(earlier) == len(cliques[-1]):
            cliques.pop()
        cliques.append(np.sort(np.append(earlier, v)))
        times[v] = time
        counts += adjacent[v]
    return cliques
