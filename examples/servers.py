"""Failing servers, by their latency and throughput, with the threshold that labelled ones choose.

python examples/servers.py servers.png [servers.npz]

The optional file is exercise 8 of Andrew Ng's course: `X`, `Xval` and `yval`. Without it, the
servers are simulated.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from latentx import GaussianAnomalyDetector, anomaly_split


def main(picture: str, source: str | None = None) -> None:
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

    figure = Figure(figsize=(5.5, 5), layout="constrained")
    ax, grid = figure.subplots(), np.meshgrid(*[np.linspace(0, 30, 200)] * 2)
    logs = detector.score_samples(np.reshape(grid, (2, -1)).T).reshape(200, 200)
    ax.contour(
        *grid, logs, [-40, -20, -10, -5, -3], colors="0.75", linestyles="solid", linewidths=0.7
    )
    ax.contour(*grid, logs, [detector.threshold_], colors="tab:red", linestyles="solid")
    ax.plot(*X_val[y_val == 0].T, ".", markersize=3, label="normal")
    ax.plot(*X_val[y_val == 1].T, "x", color="black", label="failing")
    ax.plot([], [], color="tab:red", label="threshold")
    ax.set(xlabel="latency", ylabel="throughput")
    ax.legend()
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:] or ["servers.png"])
