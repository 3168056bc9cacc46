"""StepMix, from a given start."""

from typing import Any

import numpy as np
from stepmix.stepmix import StepMix


def from_start(measurement: str, start: dict[str, Any], n_iter: int, X: Any) -> StepMix:
    k = len(next(iter(start.values())))
    peer = StepMix(k, measurement=measurement, max_iter=n_iter, abs_tol=0, progress_bar=0)

    def initialize(X: Any, random_state: Any) -> None:
        peer.set_parameters(
            {"weights": np.full(k, 1 / k), "measurement": dict(start), "measurement_in": X.shape[1]}
        )

    peer._initialize_parameters = initialize
    return peer.fit(X)
