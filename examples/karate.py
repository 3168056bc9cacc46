"""
Overlapping groups in a karate club
===================================

Zachary recorded who met whom in a club that later split in two; his graph comes with networkx. Six
overlapping groups explain most of its ties, and the dashed ones are left over. ::

    python karate.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import networkx as nx

from latentx import CliqueDecomposition, plot


def main(picture: str | None = None) -> None:
    graph = nx.karate_club_graph()
    model = CliqueDecomposition(max_cliques=6, random_state=0).fit(graph)
    for members in model.cliques_:
        print(members, "joined", " and ".join(sorted({graph.nodes[m]["club"] for m in members})))

    plot.cliques(model, graph)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
