"""
Books that are bought together
==============================

Ten overlapping groups are found among books on American politics, from who buys them together. The
groups follow the books' leanings, which the model never sees (Barber, chapter 20). ::

    python political_books.py picture.png polbooks.gml

It needs Valdis Krebs's graph, which is published among Mark Newman's network data at
https://websites.umich.edu/~mejn/netdata/. Each book has a ``value``: l, n or c.
"""

import sys

import matplotlib.pyplot as plt
import networkx as nx
import numpy as np

from latentx import CliqueDecomposition, plot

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
    by_leaning = np.argsort(leanings @ Z / Z.sum(axis=0))
    Z = Z[:, by_leaning]
    agreeing = sum(np.bincount(leanings[members > 0]).max() for members in Z.T)
    print(f"{agreeing / Z.sum():.0%} of the members have their group's commonest leaning")

    order = np.lexsort((np.where(Z.any(axis=1), Z.argmax(axis=1), 10), leanings))
    figure = plt.figure(figsize=(11, 8.5), layout="constrained")
    top, ax = figure.subplots(2, height_ratios=[5, 3])
    plot.cliques(model, graph, ax=top)
    for code, (name, colour) in enumerate(LEANINGS.values()):
        own = leanings[order] == code
        books, groups = np.nonzero(Z[order] * own[:, None])
        ax.axvspan(
            own.argmax() - 0.5, own.argmax() + own.sum() - 0.5, color=colour, alpha=0.1, lw=0
        )
        ax.scatter(books, groups + 1, marker="s", s=30, color=colour, label=name)
    ax.set(
        xlabel="books, by leaning",
        ylabel="clique",
        xticks=[],
        yticks=range(1, 11),
        yticklabels=by_leaning,
        xlim=(-0.5, len(Z) - 0.5),
    )
    ax.legend(loc="upper left")
    figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        main(*sys.argv[1:])
    else:
        print(__doc__)
