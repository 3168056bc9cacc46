"""Generated graphs, as sparse adjacency matrices."""

import numpy as np
from scipy import sparse


def _of_edges(edges: np.ndarray, n: int) -> sparse.csr_array:
    half = sparse.csr_array((np.ones(len(edges), bool), edges.T), (n, n))
    upper = sparse.triu(half + half.T, 1)
    return (upper + upper.T).tocsr()


def planted(n: int, n_cliques: int, tail: float = 0) -> sparse.csr_array:
    """Cliques of 3 to 10 vertices. With a `tail`, vertex i is drawn with a chance of i^−tail."""
    rng = np.random.default_rng(0)
    chances = np.arange(1.0, n + 1) ** -tail
    groups = np.repeat(np.arange(n_cliques), rng.integers(3, 11, n_cliques))
    members = rng.choice(n, len(groups), p=chances / chances.sum())
    Z = sparse.csr_array((np.ones(len(groups), bool), (members, groups)), (n, n_cliques))
    return _of_edges(np.transpose((Z @ Z.T).nonzero()), n)


def communities(n_groups: int, size: int, density: float) -> sparse.csr_array:
    """Dense groups, and about one stray edge for each vertex."""
    rng, n = np.random.default_rng(0), n_groups * size
    inside = (
        size * np.arange(n_groups)[:, None, None] + np.transpose(np.triu_indices(size, 1))
    ).reshape(-1, 2)
    return _of_edges(
        np.r_[inside[rng.random(len(inside)) < density], rng.integers(n, size=(n // 2, 2))], n
    )


def bipartite(n: int, n_edges: int) -> sparse.csr_array:
    """No triangles."""
    return _of_edges(2 * np.random.default_rng(0).integers(n // 2, size=(n_edges, 2)) + [0, 1], n)


def multipartite(n_parts: int, size: int) -> sparse.csr_array:
    """size ** n_parts maximal cliques."""
    parts = np.arange(n_parts * size) // size
    return sparse.csr_array(parts[:, None] != parts)
