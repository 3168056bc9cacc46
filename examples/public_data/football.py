"""
International football since 1872
=================================

Six models forecast ten years of matches, and one draws the teams' skills through time. Each year is
forecast from the matches before it, so that every model has the same knowledge. ::

    python football.py picture.png results.csv

It needs that file of Mart Jürisoo's "International football results" (CC0), which is published at
https://github.com/martj42/international_results.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd

from latentx import BradleyTerry, Elo, Glicko, Glicko2, TrueSkill, TrueSkillThroughTime, plot

SMOOTHER = TrueSkillThroughTime(sigma=2, drift=0.006, tol=1e-2)
MODELS = [
    BradleyTerry(),
    Elo(),
    Glicko(drift=10),
    Glicko2(),
    TrueSkill(tau=0.3, draw_probability=0.25),
    SMOOTHER,
]


def games(matches: pd.DataFrame) -> dict[str, Any]:
    y = (1 + np.sign(matches["home_score"] - matches["away_score"])) / 2
    return {"pairs": matches[["home_team", "away_team"]], "y": y, "home": ~matches["neutral"]}


def main(picture: str, file: str) -> None:
    matches = pd.read_csv(file, parse_dates=["date"]).dropna(subset="home_score")
    years = matches["date"].dt.year
    for model in MODELS:
        losses, sizes = [], []
        for year in range(years.max() - 9, years.max() + 1):
            past, coming = matches[years < year], matches[years == year]
            losses.append(-model.fit(**games(past), times=past["date"]).score(**games(coming)))
            sizes.append(len(coming))
        print(f"{np.average(losses, weights=sizes):.4f}  {type(model).__name__}")

    SMOOTHER.fit(**games(matches), times=matches["date"])
    ax = plot.skills(SMOOTHER, ["England", "Brazil", "Hungary", "Spain", "Japan"])
    ax.figure.savefig(picture)


if __name__ == "__main__":
    if len(sys.argv) > 2:
        main(*sys.argv[1:])
    else:
        print(__doc__)
