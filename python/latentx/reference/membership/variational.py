"""The mean-field updates of a clique matrix, on dense arrays.

p(A_ij = 1) = σ(β (M_ij − ½)), with M = y yᵀ and y = memberships × switches.
"""

import numpy as np
from scipy import sparse
from scipy.special import expit, log_expit

from ..._core.types import Array, Lists, Memberships
from ..core.random import uniform_at

#: Sweeps stop once no membership moves by this much.
_SETTLED = 1e-3
#: In a column with this many members, only clear ones may join, and only they are anchors.
_CROWD, _CLEAR, _SURE = 48, 0.25, 0.9


def _dense(graph: Lists, memberships: Memberships) -> tuple[Array, Array]:
    """The signs (V, V), +1 for an edge or the diagonal and −1 elsewhere; and z (V, C)."""
    n, (starts, vertices, chances) = len(graph[0]) - 1, memberships
    adjacency = sparse.csr_array((np.ones(len(graph[1])), graph[1], graph[0]), (n, n)).toarray()
    z = sparse.csc_array((chances, vertices, starts), (n, len(starts) - 1)).toarray()
    return 2 * (adjacency + np.eye(n)) - 1, z


def _surroundings(signs: Array, chances: Array) -> Array:
    """The members, and the vertices adjacent to about half as many anchors as it has sure members.

    The first anchor of highest degree does not count, unless it is alone.
    """
    near = signs[chances > (0 if np.count_nonzero(chances) < _CROWD else _CLEAR)] > 0
    if len(near) > 1:
        near = np.delete(near, near.sum(axis=1).argmax(), axis=0)
    enough = max(int(np.count_nonzero(chances > _SURE)) // 2 - 1, 1)
    return np.flatnonzero((chances > 0) | (near.sum(axis=0) >= enough))


def clique_sweeps(
    graph: Lists,
    memberships: Memberships,
    switches: Array,
    beta: float,
    threshold: float,
    n_sweeps: int,
    seed: int,
) -> Memberships:
    """z_kc = σ(2 Σ_j log σ(s β (m_j + y_jc)) − log σ(s β m_j)), with m_j = M_jk − y_jc y_kc − ½.

    Columns and vertices go in the order of their random numbers. A y below `threshold` counts as
    0, and with a threshold a column updates only its surroundings.
    """
    signs, z = _dense(graph, memberships)
    n, n_columns = z.shape
    counters = np.arange(n_columns * (n + 1), dtype=np.uint64).reshape(n_columns, n + 1)
    for sweep in range(n_sweeps):
        keys, before, y = uniform_at(seed + sweep, counters), z.copy(), z * switches
        for c in keys[:, 0].argsort():
            vertices = _surroundings(signs, z[:, c]) if threshold else np.arange(n)
            for k in vertices[keys[c, 1 + vertices].argsort()]:
                j = np.flatnonzero(y[:, c])
                m, s = y[j] @ y[k] - y[j, c] * y[k, c] - 0.5, beta * signs[k, j]
                chance = expit(2 * (log_expit(s * (m + y[j, c])) - log_expit(s * m)).sum())
                is_barred = threshold and len(j) >= _CROWD and z[k, c] == 0 and chance <= _CLEAR
                z[k, c] = 0 if is_barred or chance * switches[c] < threshold else chance
                y[k, c] = z[k, c] * switches[c]
        if np.abs(z - before).max(initial=0) < _SETTLED:
            break
    stored = sparse.csc_array(z)
    return stored.indptr.astype(np.int64), stored.indices.astype(np.int32), stored.data


def _total(signs: Array, overlaps: Array, beta: float) -> float:
    return float(np.tril(log_expit(signs * beta * (overlaps - 0.5))).sum())


def clique_switches(
    graph: Lists, memberships: Memberships, switches: Array, beta: float, a: float, b: float
) -> Array:
    """In turn, u_c = σ(L(R + z_c z_cᵀ) − L(R) + log (a + N) / (b + C − N − 1)).

    R is M without column c, and N the sum of the other switches.
    """
    signs, z = _dense(graph, memberships)
    y, u = z * switches, switches.copy()
    for c in range(len(u)):
        j = np.flatnonzero(z[:, c])
        rest, s = y[j] @ y[j].T - np.outer(y[j, c], y[j, c]), signs[np.ix_(j, j)]
        gain = _total(s, rest + np.outer(z[j, c], z[j, c]), beta) - _total(s, rest, beta)
        others = u.sum() - u[c]
        u[c] = expit(gain + np.log((a + others) / (b + len(u) - others - 1)))
    return u


def clique_log_likelihood(
    graph: Lists, memberships: Memberships, switches: Array, beta: float
) -> float:
    """L(M) = Σ_{j ≤ i} log σ(s_ij β (M_ij − ½))"""
    signs, z = _dense(graph, memberships)
    return _total(signs, (z * switches) @ (z * switches).T, beta)
