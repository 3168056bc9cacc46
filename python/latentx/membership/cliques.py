"""A graph as overlapping groups."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from .._core import em, settings
from .._core.backend import kernels
from .._core.estimator import Estimator, atomic, public
from .._core.inputs import checked_csr, checked_sparse
from .._core.progress import Progress
from .._core.randomness import RandomStream, draw_seed
from .._core.types import Array, Table
from ._graph import Graph, columns_of, ends_of, lists_of, positions_of, read_graph
from ._mean_field import MeanField, edge_start

#: The most nodes² × columns of a sweep whose memberships are not sparse.
_MOST_DENSE_WORK = 1e10
_ANY = 2**31


@public
class CliqueDecomposition(Estimator):
    """Explains a graph by overlapping groups: two nodes are adjacent if they share one.

    Parameters
    ----------
    max_cliques : int or None, default=None
        With None, the groups are maximal cliques that cover every edge, and as few as the search
        finds. With a number, they are at most that many, with as few wrong pairs as it finds.
    method : {"auto", "variational"}, default="auto"
        "variational" runs only Barber's updates, on up to `max_cliques` columns. With None, it
        has as many as a greedy cover.
    effort : float, default=1
        Multiplies the length of the discrete searches.
    n_init : int or "auto", default="auto"
        The number of variational starts. "auto" is 1 for "variational", and from 2 to 6 otherwise.
    beta : float, default=10
        p(edge) = σ(beta × (shared groups − ½)). A smaller value accepts more missing links.
    threshold : float, default=1e-3
        A membership below this counts as 0, and a column then updates only the nodes near its
        members. With 0, a sweep costs nodes² × columns.
    prior : (float, float), default=(1, 20)
        For "variational": the Beta prior of the share of the columns that are in use.
    init : "cover", "edges", "random" or matrix of shape (n_nodes, n_columns), default="cover"
        For "variational": the columns start as the largest cliques of a greedy cover, as random
        edges, as random halves of the nodes, or as given.
    burn_in : int, default=0
        For "variational": sweeps at beta = 0.01 before the first round.
    n_sweeps, max_iter : int, default=5 and 100
        For "variational": the most membership sweeps in a round, and the most rounds. The columns'
        switches are updated between rounds, until a round changes no group, or the likelihood by
        less than one wrong pair in 1000 edges would.
    random_state : int, RandomState, Generator or None, default=None
        Draws the starts, and guides the searches.
    verbose : int, default=0
        Show a progress bar of the variational rounds.

    Attributes
    ----------
    cliques_ : list of list
        The nodes of each group, the largest group first. Each is needed: more pairs would be
        wrong without it.
    nodes_ : list
        The nodes, in the order of the matrices' rows.
    membership_ : sparse array of shape (n_nodes, n_cliques)
        The clique matrix Z, of zeros and ones.
    membership_probabilities_ : sparse array of shape (n_nodes, n_cliques)
        With "variational", q(Z = 1), of which `membership_` marks those above ½. Otherwise Z.
    n_errors_ : int
        The edges in no group, plus the pairs in a group that are no edges.
    min_cliques_ : int
        With "auto": no exact cover has fewer cliques. One of this size is therefore the least.
    converged_, n_iter_, history_
        With "variational": of the rounds, and the log-likelihood after each.

    Examples
    --------
    >>> from latentx import CliqueDecomposition
    >>> CliqueDecomposition().fit(edges=[(1, 2), (1, 3), (2, 3), (2, 4), (3, 4)]).cliques_
    [[1, 2, 3], [2, 3, 4]]
    """

    def __init__(
        self,
        max_cliques: int | None = None,
        *,
        method: str = "auto",
        effort: float = 1.0,
        n_init: int | str = "auto",
        beta: float = 10.0,
        threshold: float = 1e-3,
        prior: tuple[float, float] = (1.0, 20.0),
        init: Any = "cover",
        burn_in: int = 0,
        n_sweeps: int = 5,
        max_iter: int = 100,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.max_cliques = max_cliques
        self.method = method
        self.effort = effort
        self.n_init = n_init
        self.beta = beta
        self.threshold = threshold
        self.prior = prior
        self.init = init
        self.burn_in = burn_in
        self.n_sweeps = n_sweeps
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose

    @atomic
    def fit(
        self, graph: Any = None, y: Any = None, *, edges: Any = None, nodes: Any = None
    ) -> Self:
        """Find the groups; `y` is ignored.

        `graph` is a dense or sparse adjacency matrix, a square frame, or a networkx graph. Any
        weight but 0 is an edge, and loops are ignored. Or give `edges`, pairs of hashable nodes,
        with `nodes` to set their order and add isolated ones.
        """
        self._check_settings()
        read = read_graph(graph, edges, nodes)
        for stale in ("min_cliques_", "converged_", "n_iter_", "history_"):
            self.__dict__.pop(stale, None)
        with RandomStream(self.random_state) as stream:
            chances, switches = (self._searched if self.method == "auto" else self._inferred)(
                read, stream
            )

        order = _largest_first(chances > 0.5)
        chances = chances[:, order]
        self.n_features_in_ = n = read.adjacency.shape[0]
        self.nodes_ = list(range(n)) if read.names is None else read.names
        starts, vertices = lists_of(chances > 0.5)
        names = np.fromiter(self.nodes_, object, n)[vertices].tolist()
        self.cliques_ = [names[first:end] for first, end in pairwise(starts.tolist())]
        self._chances = *lists_of(chances), chances.data.astype(np.float64)
        self._scales = self.beta * switches[order] ** 2, self.beta
        self.n_errors_ = _n_wrong(read, self.membership_)
        return self

    @property
    def membership_probabilities_(self) -> Table:
        check_is_fitted(self)
        return checked_sparse(columns_of(self._chances, self.n_features_in_)).tocsr()

    @property
    def membership_(self) -> Table:
        return (self.membership_probabilities_ > 0.5).astype(np.int32)

    def reconstruct(self) -> Table:
        """The sparse boolean adjacency matrix that the groups imply, with no diagonal."""
        upper = _pairs_of(self.membership_)
        return (upper + upper.T).tocsr()

    def edge_probability(self, pairs: Any) -> Array:
        """For each pair of nodes, the model's σ(beta × (expected number of shared groups − ½))."""
        chances, (scales, beta) = self.membership_probabilities_, self._scales
        first, second = positions_of(ends_of(pairs, "pairs"), self.nodes_, "the graph's nodes")
        return expit(chances[first].multiply(chances[second]) @ scales - beta / 2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = True
        return tags

    def _check_settings(self) -> None:
        if self.max_cliques is not None:
            settings.check_count("max_cliques", self.max_cliques, 1)
        settings.check_choice("method", self.method, "auto", "variational")
        settings.check_amount("effort", self.effort)
        settings.check_count("n_init", self.n_init, 1, "auto")
        settings.check_positive("beta", self.beta)
        settings.check_amount("threshold", self.threshold)
        if self.threshold >= 0.5 or self.beta > 1e6:
            raise ValueError("threshold must be below 0.5, and beta at most 1e6.")
        settings.check_above("prior", self.prior, (2,))
        if not (sparse.issparse(self.init) or np.ndim(self.init)):
            settings.check_choice("init", self.init, "cover", "edges", "random")
        if self.method == "auto" and (
            self.burn_in != 0 or not (isinstance(self.init, str) and self.init == "cover")
        ):
            raise ValueError("init and burn_in are for method='variational'.")
        settings.check_count("burn_in", self.burn_in, 0)
        settings.check_count("n_sweeps", self.n_sweeps, 1)
        settings.check_count("max_iter", self.max_iter, 0)
        settings.check_verbose(self.verbose)

    def _searched(self, graph: Graph, stream: np.random.RandomState) -> tuple[Table, Array]:
        n, limit, seed = graph.adjacency.shape[0], int(self.max_cliques or _ANY), draw_seed(stream)
        cover, self.min_cliques_ = kernels.clique_cover(
            graph.lists, min(limit, _ANY), self.effort, seed
        )
        best = columns_of(cover, n)
        if best.shape[1] > limit:
            starts = [lists_of(Z) for Z in self._starts_for(graph, best, limit, stream)]
            polished = kernels.clique_polish(graph.lists, starts, limit, self.effort, seed)
            best = min(
                (columns_of(groups, n) for groups in polished), key=lambda Z: _n_wrong(graph, Z)
            )
        return best, np.ones(best.shape[1])

    def _starts_for(
        self, graph: Graph, cover: Table, limit: int, stream: np.random.RandomState
    ) -> Iterator[Table]:
        """The cover, for the polish to cut; no groups, for it to grow; and variational fits."""
        yield cover
        yield cover[:, :0]
        problem = MeanField(graph.lists, self.beta, self.threshold, self.n_sweeps, None, stream)
        automatic = min(max(100_000 // graph.adjacency.nnz, 2), 6)
        for _ in range(automatic if isinstance(self.n_init, str) else self.n_init):
            start = problem.start(edge_start(graph.adjacency, limit, stream))
            yield problem.update(start, None).chances > 0.5

    def _inferred(self, graph: Graph, stream: np.random.RandomState) -> tuple[Table, Array]:
        a, b = map(float, self.prior)
        problem = MeanField(graph.lists, self.beta, self.threshold, self.n_sweeps, (a, b), stream)
        n_init = 1 if isinstance(self.n_init, str) else self.n_init
        starts = (problem.start(self._start(graph, stream), self.burn_in) for _ in range(n_init))
        progress = Progress("log-likelihood") if self.verbose else None
        run = em.best_run(problem, starts, em.Search(self.max_iter, progress))
        em.report(self, run, [*run.objectives, problem.statistics(run.parameters)[0]][1:])
        # A column that explains nothing hovers about ½. The least sure of them go first.
        chances, switches = run.parameters[:2]
        order = np.argsort(chances.power(8).sum(axis=0), kind="stable")
        kept = order[kernels.clique_needed(graph.lists, lists_of(chances[:, order] > 0.5))]
        return chances[:, kept], switches[kept]

    def _start(self, graph: Graph, stream: np.random.RandomState) -> Table:
        n, n_columns = graph.adjacency.shape[0], int(self.max_cliques or _ANY)
        name = self.init if isinstance(self.init, str) else None
        if name is None:
            n_columns = np.shape(self.init)[-1]
        elif name == "cover" or self.max_cliques is None:
            cover = columns_of(kernels.clique_cover(graph.lists, 0, 0.0, draw_seed(stream))[0], n)
            n_columns = min(n_columns, cover.shape[1])
        is_dense = name == "random" or self.burn_in or not self.threshold
        if is_dense and n * n * n_columns > _MOST_DENSE_WORK:
            raise ValueError(
                f"init='random', burn_in and threshold=0 cost nodes² × columns a sweep, here "
                f"{n}² × {n_columns}, and the limit is {_MOST_DENSE_WORK:.0e}. Use their defaults."
            )
        if name == "cover":
            return cover[:, _largest_first(cover)[:n_columns]].astype(np.float64)
        if name == "edges":
            return edge_start(graph.adjacency, n_columns, stream)
        if name == "random":
            return sparse.csc_array(stream.random_sample((n, n_columns)) < 0.5, dtype=np.float64)
        given = checked_csr(self.init) if sparse.issparse(self.init) else self.init
        given = sparse.csc_array(
            check_array(given, accept_sparse=True, dtype=np.float64, input_name="init"), copy=True
        )
        given.eliminate_zeros()
        if (
            given.shape[0] != n
            or n_columns > (self.max_cliques or n_columns)
            or ((given.data < 0) | (given.data > 1)).any()
        ):
            raise ValueError(
                f"init must hold probabilities, with a row for each of the {n} nodes and at most "
                "max_cliques columns."
            )
        return given


def _largest_first(members: Table) -> Array:
    """The columns with at least two members; those of one size by their first two."""
    sizes = np.diff(members.indptr)
    kept = np.flatnonzero(sizes > 1)
    firsts = members.indptr[kept]
    return kept[np.lexsort((members.indices[firsts + 1], members.indices[firsts], -sizes[kept]))]


def _pairs_of(membership: Table) -> Table:
    """The pairs that share a group, above the diagonal."""
    members = membership.astype(bool)
    return sparse.triu(members @ members.T, 1, format="csr")


def _n_wrong(graph: Graph, membership: Table) -> int:
    return int((_pairs_of(membership) != sparse.triu(graph.adjacency, 1, format="csr")).nnz)
