"""
Skills that change
==================

Four teams play for eight years, while one rises and one declines. TrueSkill Through Time judges
each day by the games after it as well as those before. The dotted lines are the truth. ::

    python league.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from latentx import TrueSkillThroughTime, plot

TEAMS = np.array(["Risers", "Faders", "Stalwarts", "Strugglers"])


def main(picture: str | None = None) -> None:
    rng, n = np.random.default_rng(0), 1500
    dates = np.datetime64("2016-01-01") + np.timedelta64(2, "D") * np.arange(n)
    age = np.linspace(-1, 1, n)
    truth = np.c_[1.5 * np.tanh(3 * age), -1.5 * np.tanh(3 * age), np.ones(n), -np.ones(n)]
    pairs = rng.random((n, 4)).argsort(axis=1)[:, :2]
    performances = np.take_along_axis(truth, pairs, axis=1) + rng.normal(size=(n, 2))
    won = performances[:, 0] > performances[:, 1]

    model = TrueSkillThroughTime(sigma=2, drift=0.025, tol=1e-3).fit(TEAMS[pairs], won, times=dates)
    print(model.leaderboard())

    ax = plot.skills(model, TEAMS)
    for k, skills in enumerate(truth.T):
        ax.plot(dates, skills, ":", color=f"C{k}")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
