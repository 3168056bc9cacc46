"""
A foetus's heartbeat
====================

Electrodes on a mother's skin pick up her heart, her child's far weaker one, and noise. ICA pulls
the two hearts apart. ::

    python foetal_heartbeat.py [picture.png [foetal_ecg.csv]]

The recording is simulated, unless a CSV file with a header has the time and then the electrodes.
De Lathauwer's recording, in KU Leuven's DaISy database, has those columns.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.signal import correlate

from latentx import ICA, plot


def beats(signal: np.ndarray) -> tuple[float, float]:
    """The number of beats, from 10 to 26, at which its changes repeat best; and how well."""
    power = np.square(np.diff(signal))
    power -= power.mean()
    repeats = correlate(power, power)[len(power) - 1 :] / (power @ power)
    lags = np.arange(len(signal) // 26, len(signal) // 10)
    best = lags[repeats[lags].argmax()]
    return len(signal) / best, repeats[best]


def simulated() -> np.ndarray:
    rng, times = np.random.default_rng(0), np.linspace(0, 10, 2500)
    phases = (times[:, None] * [1.3, 2.1] % 1 - 0.5) * [40, 30]
    hearts = (1 - 2 * phases**2) * np.exp(-(phases**2)) * [10, 2]
    sources = np.c_[hearts, 0.3 * rng.laplace(size=(len(times), 2))]
    return np.c_[times, sources @ rng.normal(1, 1, (4, 4))]


def main(picture: str | None = None, source: str | None = None) -> None:
    table = pd.read_csv(source).to_numpy() if source else simulated()
    times, electrodes = table[:, 0], table[:, 1:]
    model = ICA(random_state=0).fit(electrodes)
    sources = model.transform(electrodes)
    counts, clarity = np.transpose([beats(signal) for signal in sources.T])
    # The strongest source comes first, and is the mother's heart.
    foetus = np.argmax(clarity * (counts > 1.25 * counts[0]))
    print(f"the mother's heart beats {counts[0]:.0f} times, and the foetus's {counts[foetus]:.0f}")

    _, (top, bottom) = plt.subplots(
        2, figsize=(9, 4), sharex=True, height_ratios=[1, 2], layout="constrained"
    )
    top.plot(times, electrodes[:, 0], color="0.3", linewidth=0.8)
    top.set(ylabel="electrode 1", yticks=[])
    plot.sources(model, electrodes, times=times, which=[0, foetus], ax=bottom)
    bottom.set(xlabel="seconds", yticklabels=["mother", "foetus"])
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
