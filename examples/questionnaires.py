"""
Classes from yes/no answers with gaps
=====================================

Two groups of people are found from five questions, with three answers in ten missing. The fit
places people nearly as well as the true parameters do (Barber, chapter 20). ::

    python questionnaires.py [picture.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

from latentx import BernoulliMixture, plot

TRUTH = BernoulliMixture.from_parameters(
    weights=[0.4, 0.6], means=[[0.9, 0.8, 0.2, 0.15, 0.7], [0.2, 0.25, 0.8, 0.75, 0.3]]
)


def survey(seed: int) -> tuple[BernoulliMixture, float, float]:
    """The fit to 150 questionnaires, and how many it and the true parameters place rightly."""
    answers, groups = TRUTH.sample(150, random_state=seed)
    answers[np.random.default_rng(seed).random(answers.shape) < 0.3] = np.nan
    # With so few rows, a pseudo-count keeps the probabilities away from 0 and 1.
    mixture = BernoulliMixture(2, alpha=1, random_state=0).fit(answers)
    agreement = np.mean(mixture.predict(answers) == groups)
    # Which class is called 0 is arbitrary.
    return mixture, max(agreement, 1 - agreement), np.mean(TRUTH.predict(answers) == groups)


def main(picture: str | None = None) -> None:
    mixtures, fitted, true = zip(*map(survey, range(20)), strict=True)
    print("The first survey's classes: share, and chance of a yes to each question")
    print(np.c_[mixtures[0].weights_, mixtures[0].means_].round(2))
    print(f"Placed rightly over 20 surveys: {np.mean(fitted):.1%} by the fits,", end=" ")
    print(f"{np.mean(true):.1%} by the true parameters")

    plot.profiles(mixtures[0]).set(xlabel="chance of a yes", ylabel="question")
    if picture:
        plt.savefig(picture)
    else:
        plt.show()


if __name__ == "__main__":
    main(*sys.argv[1:])
