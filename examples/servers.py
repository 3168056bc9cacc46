"""
Failing servers
===============

A Gaussian is fitted to the latency and the throughput of normal servers, and a few labelled ones
choose the threshold. The strangest server is then explained. ::

    python servers.py [picture.png [servers.npz]]

The servers are simulated, unless a file holds ``X``, ``Xval`` and ``yval``, as in exercise 8 of
Andrew Ng's course.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from latentx import GaussianAnomalyDetector, anomaly_split, plot


def main(picture: str | None = None, source: str | None = None) -> None:
    if source:
        with np.load(source) as stored:
            X, X_val, y_val = stored["X"], stored["Xval"], stored["yval"]
    else:
        rng = np.random.default_rng(0)
        servers = np.r_[rng.normal(14, 1.3, (1000, 2)), rng.uniform(2, 26, (30, 2))]
        X, X_val, y_val, _, _ = anomaly_split(servers, np.arange(1030) >= 1000, random_state=0)
    detector = GaussianAnomalyDetector().fit(X)
    found = detector.select_threshold(X_val, y_val)
    print(f"F1 {found.f_score:.3f}: precision {found.precision:.3f}, recall {found.recall:.3f}")
    print(detector.explain(X_val[[detector.score_samples(X_val).argmin()]]))

    ax = plot.anomaly_contours(detector, X_val)
    ax.plot(*X_val[y_val == 1].T, "o", color="tab:orange", fillstyle="none", markersize=10)
    ax.set(xlabel="latency", ylabel="throughput", title="Rings mark the servers that did fail")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
