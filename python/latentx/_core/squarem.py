"""Squared extrapolation of EM (Varadhan and Roland, 2008), with a guard that keeps it monotone."""

import math
from collections.abc import Sequence

import numpy as np

from .types import Array
lazy from .em import Problem


class Squarem[Parameters, Statistics]:
    """From three iterates, with r = θ₁ − θ₀ and v = θ₂ − 2θ₁ + θ₀, tries θ₀ + 2a r + a² v.

    The step a is |r| / |v|; a step of 1 gives θ₂ itself.
    """

    def __init__(self, problem: Problem[Parameters, Statistics]) -> None:
        self._problem = problem
        self._trail: list[Sequence[tuple[Array, Array | float]]] = []
        self._longest = 4.0

    def leap(
        self, parameters: Parameters, to_reach: float
    ) -> tuple[Parameters, float, Statistics] | None:
        """Parameters to use in place of these, with their E-step, if one reaches `to_reach`."""
        self._trail.append(self._problem.coordinates(parameters))
        if len(self._trail) < 3:
            return None
        parts, r_squared, v_squared = [], 0.0, 0.0
        for (first, units), (second, _), (third, _) in zip(*self._trail, strict=True):
            r = np.subtract(second, first, dtype=np.float64)
            v = third - second - r
            parts.append((first, r, v))
            r_squared += np.square(r / units).sum()
            v_squared += np.square(v / units).sum()
        del self._trail[:2]
        step = min(math.sqrt(r_squared / v_squared), self._longest) if v_squared > 0 else 1.0
        while step > 1.1:
            coordinates = [first + 2 * step * r + step**2 * v for first, r, v in parts]
            if (candidate := self._problem.at(coordinates, parameters)) is not None:
                return self._judge(candidate, step, to_reach)
            step = (step + 1) / 2
        return None

    def _judge(
        self, candidate: Parameters, step: float, to_reach: float
    ) -> tuple[Parameters, float, Statistics] | None:
        objective, statistics = self._problem.statistics(candidate)
        if not objective >= to_reach:
            self._longest = max(2.0, step / 2)
            return None
        self._longest = max(self._longest, 4 * step)
        self._trail.clear()
        return candidate, objective, statistics
