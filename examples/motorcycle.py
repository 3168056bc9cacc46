"""
Experts for a crash test
========================

The head's acceleration in a motorcycle crash is calm, then violent, then noisy. A gate hands each
stretch of time to a linear expert with a noise of its own. ::

    python motorcycle.py [picture.png [mcycle.csv]]

The crash is simulated, unless a file has the columns times and accel. Silverman's measurements
(1985) do, and are ``mcycle`` in R's MASS package.
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from latentx import MixtureOfExpertsRegressor


def simulated() -> pd.DataFrame:
    rng = np.random.default_rng(0)
    times = rng.uniform(2, 58, 250)
    mean = np.interp(times, [14, 21, 31, 40], [0, -125, 40, 0])
    noise = np.interp(times, [13, 16, 35, 50], [1.5, 20, 25, 10])
    return pd.DataFrame({"times": times, "accel": rng.normal(mean, noise)})


def main(picture: str | None = None, file: str | None = None) -> None:
    crash = pd.read_csv(file) if file else simulated()
    times, accelerations = crash[["times", "accel"]].to_numpy().T
    model = MixtureOfExpertsRegressor(4, random_state=0).fit(times[:, None], accelerations)
    for time, deviation in zip([5, 25, 50], model.predict([[5], [25], [50]], True)[1], strict=True):
        print(f"At {time} ms the noise is {deviation:.1f} g")

    grid = np.linspace(times.min(), times.max(), 500)
    mean, deviation = model.predict(grid[:, None], return_std=True)
    figure = plt.figure(figsize=(7, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    top.fill_between(grid, mean - 2 * deviation, mean + 2 * deviation, color="0.88")
    top.plot(grid, mean, color="0.3")
    experts = model.responsibilities(times[:, None], accelerations).argmax(axis=1)
    top.scatter(times, accelerations, c=[f"C{k}" for k in experts], s=12)
    top.set(ylabel="acceleration (g), ± 2 deviations")
    bottom.plot(grid, model.gate_weights(grid[:, None]))
    bottom.set(xlabel="time (ms)", ylabel="gate")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
