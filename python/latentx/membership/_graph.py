"""Graphs as people hold them: adjacency matrices, networkx graphs and lists of edges."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from .._core import frames
from .._core.cells import is_missing, is_number
from .._core.ids import factorise
from .._core.inputs import checked_csr
from .._core.types import Array, Lists, Table


class Graph(NamedTuple):
    #: Symmetric, boolean, sorted and free of loops.
    adjacency: Table
    #: None if the vertices are called 0, 1, 2 and so on.
    names: list[Any] | None

    @property
    def lists(self) -> Lists:
        return lists_of(self.adjacency)


def lists_of(matrix: Table) -> Lists:
    """The rows of a CSR matrix, or the columns of a CSC one."""
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int32, copy=False)


def columns_of(lists: tuple[Array, ...], n_vertices: int) -> Table:
    """The vertices × groups matrix, with the chances if there are any, and else ones."""
    values = lists[2] if len(lists) > 2 else np.ones(len(lists[1]), np.int32)
    return sparse.csc_array((values, lists[1], lists[0]), (n_vertices, len(lists[0]) - 1))


def read_graph(graph: Any, edges: Any = None, nodes: Any = None) -> Graph:
    if (graph is None) == (edges is None):
        raise ValueError("Give either a graph or edges=, but not both.")
    if edges is not None:
        return _from_edges(edges, None if nodes is None else _checked_names(nodes))
    if nodes is not None:
        raise ValueError("nodes= goes with edges=. A graph has its own nodes.")
    if not hasattr(graph, "is_directed"):
        return _from_matrix(graph)
    if graph.is_directed():
        raise ValueError("The graph is directed, but cliques are not. Pass graph.to_undirected().")
    weighted = list(graph.edges(data="weight", default=1))
    if unknown := [edge[:2] for edge in weighted if is_missing(edge[2])]:
        raise ValueError(f"The weight of edge {unknown[0]!r} is NaN or None. Give it a number.")
    return _from_edges([(u, v) for u, v, weight in weighted if weight != 0], list(graph))


def items_of(values: Array) -> list[Any]:
    """As Python values, except that `tolist` would turn some times into integers."""
    return list(values) if values.dtype.kind in "mM" else values.tolist()


def _checked_names(nodes: Iterable[Any]) -> list[Any]:
    try:
        names = items_of(nodes) if isinstance(nodes, np.ndarray) else list(nodes)
        n_distinct = len(set(names))
    except TypeError as error:
        raise ValueError(f"nodes must list hashable names: {error}.") from None
    if n_distinct < len(names):
        raise ValueError("A node's name occurs twice. Give each node a name of its own.")
    return names


def _from_matrix(graph: Any) -> Graph:
    names = None
    if frames.is_frame(graph):
        names = _checked_names(graph.columns)
        index = list(getattr(graph, "index", names))
        if index != names and set(index) == set(names):
            graph = graph.loc[names]
        elif len(index) == len(names) and index != names and not _is_unnamed(index, names):
            raise ValueError("The frame's index and columns must name the same nodes.")
    if np.shape(graph) == (0, 0):
        return Graph(sparse.csr_array((0, 0), dtype=bool), names)
    if sparse.issparse(graph) and graph.ndim == 2:
        graph = checked_csr(graph)
    # Large dense matrices tend to be of these small types, which are read without a copy.
    types = [np.float64, np.float32, np.bool_, np.int8, np.uint8, np.int32, np.int64]
    try:
        matrix = check_array(graph, accept_sparse=True, dtype=types, input_name="graph")
    except (TypeError, ValueError) as error:
        hint = "The graph must be an adjacency matrix or a networkx graph; for pairs, use edges=."
        raise type(error)(f"{error}\n{hint}") from error
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"An adjacency matrix must be square, but has shape {matrix.shape}. For a list of "
            "edges, use edges=."
        )
    weights = sparse.csr_array(matrix).astype(np.float64)
    rows, columns = (abs(weights - weights.T) > 1e-6 * abs(weights)).nonzero()
    if len(rows):
        i, j = rows[0], columns[0]
        one, other = (int(i), int(j)) if names is None else (names[i], names[j])
        raise ValueError(
            f"The adjacency matrix is not symmetric: it has {weights[i, j]:g} from {one!r} to "
            f"{other!r}, and {weights[j, i]:g} back. For a directed graph, pass A + A.T."
        )
    return Graph(_adjacency(np.array(weights.nonzero()), matrix.shape[0]), names)


def _is_unnamed(index: list[Any], names: list[Any]) -> bool:
    """Beside columns that are numbers, 0, 1, 2 and so on may be the names of other nodes."""
    return index == list(range(len(index))) and not any(map(is_number, names))


def _adjacency(ends: Array, n_vertices: int) -> Table:
    if max(n_vertices, ends.size) >= 2**31:
        raise ValueError("A graph must have under 2**31 nodes, and under 2**30 edges.")
    first, second = ends[:, ends[0] != ends[1]].astype(np.int32)
    half = sparse.csr_array((np.ones(len(first), bool), (first, second)), (n_vertices, n_vertices))
    return (half + half.T).tocsr().sorted_indices()


def ends_of(pairs: Any, name: str) -> Array | list[Any]:
    """The nodes of each pair in turn, as an array if they come as one of integers."""
    if frames.is_frame(pairs) and pairs.shape[1] == 2:
        pairs = zip(*(series.to_list() for series in frames.series_of(pairs)), strict=True)
    elif frames.is_frame(pairs) or (
        isinstance(pairs, np.ndarray) and pairs.size and pairs.shape[1:] != (2,)
    ):
        raise ValueError(f"{name} must have two columns of nodes, but has shape {pairs.shape}.")
    elif isinstance(pairs, np.ndarray):
        return pairs.ravel() if pairs.dtype.kind in "iu" else items_of(pairs.ravel())
    elif hasattr(pairs, "is_directed") or not isinstance(pairs, Iterable):
        raise ValueError(f"{name} must list pairs of nodes, but is a {type(pairs).__name__}.")
    ends: list[Any] = []
    for pair in pairs:
        try:
            one, other = [] if isinstance(pair, str) else pair
            hash((one, other))
        except TypeError, ValueError:
            raise ValueError(
                f"{name} must list pairs of hashable nodes, but item {len(ends) // 2} is {pair!r}."
            ) from None
        ends += one, other
    return ends


def positions_of(ends: Array | list[Any], names: list[Any], source: str) -> Array:
    """Of shape (2, n_pairs)."""
    places = {name: place for place, name in enumerate(names)}
    distinct, inverse = (
        factorise(ends, "the pairs") if isinstance(ends, np.ndarray) else (ends, ...)
    )
    try:
        found = np.fromiter(
            map(places.__getitem__, distinct if isinstance(distinct, list) else distinct.tolist()),
            np.intp,
        )
    except KeyError as error:
        raise ValueError(f"{error.args[0]!r} is not one of {source}.") from None
    return found[inverse].reshape(-1, 2).T


def _from_edges(edges: Any, names: list[Any] | None) -> Graph:
    ends = ends_of(edges, "edges")
    if names is None:
        names = (
            np.unique(ends).tolist() if isinstance(ends, np.ndarray) else list(dict.fromkeys(ends))
        )
        if any(map(is_missing, names)):
            raise ValueError("edges has a missing value in place of a node. Drop those rows.")
        with suppress(TypeError):
            names = sorted(names)
    return Graph(_adjacency(positions_of(ends, names, "the nodes"), len(names)), names)
