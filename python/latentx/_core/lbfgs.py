"""Limited-memory BFGS directions, on top of a model's own approximate inverse Hessian."""

from collections import deque
from collections.abc import Callable

from .algebra import dot
from .types import Array


class Lbfgs:
    def __init__(self, size: int = 7) -> None:
        self._pairs: deque[tuple[Array, Array, float]] = deque(maxlen=size)

    def remember(self, step: Array, change: Array) -> None:
        """A step, and the change in the gradient of the loss over it."""
        if (curvature := dot(step, change)) > 0:
            self._pairs.append((step, change, 1 / curvature))

    def forget(self) -> bool:
        """Returns whether there was anything to forget."""
        had_any = bool(self._pairs)
        self._pairs.clear()
        return had_any

    def direction(self, gradient: Array, precondition: Callable[[Array], Array]) -> Array:
        """−H⁻¹ gradient, by the two-loop recursion."""
        q, amounts = -gradient, []
        for step, change, rho in reversed(self._pairs):
            amounts.append(rho * dot(step, q))
            q -= amounts[-1] * change
        q = precondition(q)
        for step, change, rho in self._pairs:
            q += (amounts.pop() - rho * dot(change, q)) * step
        return q
