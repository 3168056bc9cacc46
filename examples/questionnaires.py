"""Two groups of people, found from yes/no answers of which many are missing (Barber, chapter 20).

python examples/questionnaires.py
"""

import numpy as np

from latentx import BernoulliMixture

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


if __name__ == "__main__":
    mixtures, fitted, true = zip(*map(survey, range(20)), strict=True)
    print("The first survey's classes: share, and chance of a yes to each question")
    print(np.c_[mixtures[0].weights_, mixtures[0].means_].round(2))
    print(f"Placed rightly over 20 surveys: {np.mean(fitted):.1%} by the fits,", end=" ")
    print(f"{np.mean(true):.1%} by the true parameters")
