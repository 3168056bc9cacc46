"""
Topics in short texts
=====================

Each generated text mixes a few of four themes. Latent Dirichlet allocation finds the themes again,
and lets a word such as "pitch" belong to two of them. ::

    python topics.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from sklearn.feature_extraction.text import CountVectorizer

from latentx import LatentDirichletAllocation, plot

THEMES = [
    "goal match pitch team coach score league season",
    "song band score pitch album chord stage tour",
    "market bank stock price trade fund share profit",
    "soup stock salt oven butter season onion flour",
]


def main(picture: str | None = None) -> None:
    rng, words = np.random.default_rng(0), np.array([theme.split() for theme in THEMES])
    chances = 1 / np.arange(2, 10)
    texts = [
        " ".join(words[rng.choice(4, 40, p=mix), rng.choice(8, 40, p=chances / chances.sum())])
        for mix in rng.dirichlet([0.2] * 4, 300)
    ]
    counts = (vectoriser := CountVectorizer()).fit_transform(texts)
    model = LatentDirichletAllocation(4, learning_method="cvb0", random_state=0).fit(counts)
    for top in model.top_words(8, vectoriser):
        print(*top)

    plot.topic_words(model, vocabulary=vectoriser)
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
