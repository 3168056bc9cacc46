"""Ten groups of books that are bought together, against their politics (Barber, chapter 20).

python examples/political_books.py books.png polbooks.gml

The graph is Valdis Krebs's, in which each book has a `value`: l, n or c. Reading it needs networkx.
"""

import sys

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from latentx import CliqueDecomposition

LEANINGS = {
    "l": ("liberal", "tab:blue"),
    "n": ("neutral", "gray"),
    "c": ("conservative", "tab:red"),
}


def main(picture: str, source: str) -> None:
    graph = nx.read_gml(source)
    cover = CliqueDecomposition(random_state=0).fit(graph)
    model = CliqueDecomposition(max_cliques=10, random_state=0).fit(graph)
    print(f"{len(cover.cliques_)} cliques rebuild the graph exactly")
    print(f"10 groups leave {model.n_errors_} pairs wrong")

    leanings = np.array([list(LEANINGS).index(graph.nodes[book]["value"]) for book in model.nodes_])
    Z = model.membership_.toarray()
    Z = Z[:, np.argsort(leanings @ Z / Z.sum(axis=0))]
    agreeing = sum(np.bincount(leanings[members > 0]).max() for members in Z.T)
    print(f"{agreeing / Z.sum():.0%} of the members have their group's commonest leaning")

    order = np.lexsort((np.where(Z.any(axis=1), Z.argmax(axis=1), 10), leanings))
    figure = Figure(figsize=(11, 3.4), layout="constrained")
    ax = figure.subplots()
    for code, (name, colour) in enumerate(LEANINGS.values()):
        own = leanings[order] == code
        books, groups = np.nonzero(Z[order] * own[:, None])
        ax.axvspan(
            own.argmax() - 0.5, own.argmax() + own.sum() - 0.5, color=colour, alpha=0.1, lw=0
        )
        ax.scatter(books, groups + 1, marker="s", s=30, color=colour, label=name)
    ax.set(
        xlabel="books, by leaning",
        ylabel="group",
        xticks=[],
        yticks=range(1, 11),
        xlim=(-0.5, len(Z) - 0.5),
    )
    ax.legend(loc="upper left")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
