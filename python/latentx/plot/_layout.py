"""Where the nodes of a graph go."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import cdist

from .._core import settings
from .._core.types import Array

_MOST_NODES = 1000


def given_layout(positions: Any, nodes: list[Any]) -> Array:
    if hasattr(positions, "keys") and not hasattr(positions, "columns"):
        if missing := [node for node in nodes if node not in positions]:
            raise ValueError(f"positions has no place for the node {missing[0]!r}.")
        positions = [positions[node] for node in nodes]
    return settings.check_numbers("positions", positions, (len(nodes), 2))


def stress_layout(ends: Array, lengths: Array, n: int) -> Array:
    """Lowers Σ (|x_i − x_j| − d_ij)² / d_ij², where d is the length of the shortest path."""
    if n > _MOST_NODES:
        raise ValueError(
            f"The graph has {n} nodes, and only {_MOST_NODES} can be laid out. Give positions."
        )
    adjacency = sparse.csr_matrix((lengths, tuple(ends)), (n, n))
    paths = shortest_path(adjacency, directed=False)
    # Parts that no path joins go a little further apart than any nodes within a part.
    paths[np.isinf(paths)] = paths[np.isfinite(paths)].max() + 1
    inverses = np.divide(1, paths, out=np.zeros((n, n)), where=paths > 0)

    # The start is classical scaling, with noise to part nodes that have the same neighbours.
    squares = paths**2 - (paths**2).mean(axis=0)
    values, vectors = np.linalg.eigh((squares.mean(axis=1, keepdims=True) - squares) / 2)
    at = 0.05 * np.random.default_rng(0).normal(size=(n, 2))
    at[:, : min(n, 2)] += (vectors * np.sqrt(values.clip(0)))[:, :-3:-1]

    # Each step minimises a quadratic bound on the stress. The 1/n fixes the centre at 0.
    solver = np.linalg.inv(_laplacian(inverses**2) + 1 / n)
    for _ in range(100):
        at = solver @ (_laplacian(inverses / np.maximum(cdist(at, at), 1e-9)) @ at)
    return at


def _laplacian(weights: Array) -> Array:
    return np.diag(weights.sum(axis=1)) - weights
