"""
Films for a new user
====================

A few ratings by title place a new user among the tastes of 610 others, with no new fit. ::

    python films.py ratings.csv movies.csv

It needs those two files of MovieLens small (Harper and Konstan, 2015), which GroupLens publishes as
ml-latest-small at https://grouplens.org/datasets/.
"""

import sys

import pandas as pd

from latentx import CollaborativeFilter

OPINIONS = {
    "Toy Story (1995)": 5,
    "Lion King, The (1994)": 5,
    "Aladdin (1992)": 5,
    "Finding Nemo (2003)": 5,
    "Sound of Music, The (1965)": 4.5,
    "Pulp Fiction (1994)": 1.5,
    "Fight Club (1999)": 1,
    "Reservoir Dogs (1992)": 1.5,
    "Clockwork Orange, A (1971)": 1,
}


def main(ratings_file: str, films_file: str) -> None:
    ratings = pd.read_csv(ratings_file).merge(pd.read_csv(films_file))
    model = CollaborativeFilter(random_state=0).fit(ratings[["userId", "title"]], ratings["rating"])
    model.fold_in([("me", title) for title in OPINIONS], list(OPINIONS.values()))

    for user in ("me", "a stranger"):
        titles, _ = model.recommend(user, 10, min_ratings=20)
        means, deviations = model.predict([(user, title) for title in titles], return_std=True)
        print(f"For {user}:")
        for title, mean, deviation in zip(titles, means, deviations, strict=True):
            print(f"  {mean:.1f} ± {deviation:.1f}  {title}")
    print("Like Aladdin:", *model.similar_items("Aladdin (1992)", 5)[0], sep="\n  ")


if __name__ == "__main__":
    if len(sys.argv) > 2:
        main(*sys.argv[1:])
    else:
        print(__doc__)
