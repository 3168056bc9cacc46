"""Experts follow the head's acceleration in a motorcycle crash, and its changing noise.

python examples/motorcycle.py picture.png mcycle.csv

The file has the columns times and accel (Silverman, 1985), and comes with R's MASS.
"""

import sys

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentx import MixtureOfExpertsRegressor


def main(picture: str, file: str) -> None:
    times, accelerations = pd.read_csv(file)[["times", "accel"]].to_numpy().T
    model = MixtureOfExpertsRegressor(4, random_state=0).fit(times[:, None], accelerations)
    for time, deviation in zip([5, 25, 50], model.predict([[5], [25], [50]], True)[1], strict=True):
        print(f"At {time} ms the noise is {deviation:.1f} g")

    grid = np.linspace(times.min(), times.max(), 500)
    mean, deviation = model.predict(grid[:, None], return_std=True)
    figure = Figure(figsize=(7, 5), layout="constrained")
    top, bottom = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    top.fill_between(grid, mean - 2 * deviation, mean + 2 * deviation, color="0.88")
    top.plot(grid, mean, color="0.3")
    experts = model.responsibilities(times[:, None], accelerations).argmax(axis=1)
    top.scatter(times, accelerations, c=[f"C{k}" for k in experts], s=12)
    top.set(ylabel="acceleration (g), ± 2 deviations")
    bottom.plot(grid, model.gate_weights(grid[:, None]))
    bottom.set(xlabel="time (ms)", ylabel="gate")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
