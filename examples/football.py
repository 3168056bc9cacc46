"""Six models forecast ten years of international football, and one draws skills since 1872.

python examples/football.py picture.png results.csv

The file is Mart Jürisoo's "International football results" (CC0). Each year's matches are
forecast from those before that year, so that every model has the same knowledge.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from latentx import BradleyTerry, Elo, Glicko, Glicko2, TrueSkill, TrueSkillThroughTime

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
    figure = Figure(figsize=(9, 4.5), layout="constrained")
    ax = figure.subplots()
    for team in ("England", "Brazil", "Hungary", "Spain", "Japan"):
        dates, skills, deviations = SMOOTHER.history(team).columns.values()
        ax.plot(dates, skills, label=team)
        ax.fill_between(dates, skills - deviations, skills + deviations, alpha=0.2)
    ax.set(ylabel="skill, ± 1 deviation")
    ax.legend(loc="lower right")
    figure.savefig(picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
