"""A foetus's heartbeat, pulled out of eight electrodes on its mother's skin.

python examples/foetal_heartbeat.py heartbeat.png foetal_ecg.csv

The file is De Lathauwer's recording in the DaISy database: the time, and then the electrodes.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.signal import correlate

from latentx import ICA


def beats(signal: np.ndarray) -> tuple[float, float]:
    """The number of beats, from 10 to 26, at which its changes repeat best; and how well."""
    power = np.square(np.diff(signal))
    power -= power.mean()
    repeats = correlate(power, power)[len(power) - 1 :] / (power @ power)
    lags = np.arange(len(signal) // 26, len(signal) // 10)
    best = lags[repeats[lags].argmax()]
    return len(signal) / best, repeats[best]


def main(picture: str, source: str) -> None:
    table = pd.read_csv(source).to_numpy()
    times, electrodes = table[:, 0], table[:, 1:]
    sources = ICA(random_state=0).fit_transform(electrodes)
    counts, clarity = np.transpose([beats(signal) for signal in sources.T])
    # The strongest source comes first, and is the mother's heart.
    foetus = np.argmax(clarity * (counts > 1.25 * counts[0]))
    print(f"the mother's heart beats {counts[0]:.0f} times, and the foetus's {counts[foetus]:.0f}")

    figure = Figure(figsize=(9, 4), layout="constrained")
    rows = {"electrode 1": electrodes[:, 0], "mother": sources[:, 0], "foetus": sources[:, foetus]}
    for ax, (name, signal) in zip(figure.subplots(3, sharex=True), rows.items(), strict=True):
        ax.plot(times, signal, linewidth=0.7)
        ax.set(ylabel=name, yticks=[])
    ax.set_xlabel("seconds")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
