"""Parameters that a fit holds fixed, for all components or for some."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from .._core.types import Array


class Held:
    """`fixed` is None, a name, several names, or a mapping from names to components."""

    def __init__(self, fixed: Any, names: tuple[str, ...], n_components: int) -> None:
        self.n_components = n_components
        self.masks: dict[str, Array] = {}
        self._called: dict[str, str] = {}
        if fixed is None:
            return
        chosen = [fixed] if isinstance(fixed, str) else fixed
        if not isinstance(chosen, Collection) or not all(
            isinstance(name, str) and name in names for name in chosen
        ):
            raise ValueError(f"fixed must name some of {', '.join(names)}; it is {fixed!r}.")
        for name in chosen:
            mask = np.ones(n_components, dtype=bool)
            if isinstance(chosen, Mapping):
                listed = list(chosen[name]) if np.iterable(chosen[name]) else [chosen[name]]
                if not all(_is_index(k, n_components) for k in listed):
                    raise ValueError(
                        f"fixed[{name!r}] must list components from 0 to {n_components - 1}."
                    )
                mask = np.isin(np.arange(n_components), listed)
            if mask.any():
                self.masks[name] = mask

    def __contains__(self, name: str) -> bool:
        return name in self.masks

    def rename(self, names: Mapping[str, str]) -> None:
        """From the names that the caller knows to those that the update uses."""
        self.masks = {names[name]: mask for name, mask in self.masks.items()}
        self._called = {inner: name for name, inner in names.items()}

    def require(self, given: Collection[str], source: str = "") -> None:
        """Each parameter that is held needs a value to be held at."""
        for name in self.masks:
            if name not in given:
                called = self._called.get(name, name)
                init = "precisions" if name == "covariances" else called
                raise ValueError(
                    f"fixed holds the {called}, but nothing gives their values. "
                    f"{source or f'Set {init}_init, or continue a fit'} with warm_start=True."
                )

    def require_whole(self, name: str) -> None:
        if name in self.masks and not self.masks[name].all():
            raise ValueError(f"The components share the {name}, so fixed must hold them for all.")

    def free(self) -> dict[str, Array]:
        """For each parameter that is held, the components for which it is not."""
        return {name: ~mask for name, mask in self.masks.items()}

    def n_free(self, name: str) -> int:
        """How many components are free to change that parameter."""
        return self.n_components - (int(self.masks[name].sum()) if name in self.masks else 0)

    def keep(self, name: str, old: Any, new: Array) -> Array:
        """`new`, but `old` for the components that are held."""
        if name not in self.masks:
            return new
        mask = self.masks[name]
        return np.asarray(old) if mask.all() else np.where(mask, np.transpose(old), new.T).T.copy()

    def weights(self, old: Array, counts: Array) -> Array:
        """The free components share what the others leave, in proportion to their counts."""
        if "weights" not in self.masks:
            return counts / counts.sum()
        free = ~self.masks["weights"]
        total = counts[free].sum()
        return np.where(free, counts * (old[free].sum() / total), old) if total > 0 else old


def _is_index(value: Any, count: int) -> bool:
    is_integer = isinstance(value, (int, np.integer)) and not isinstance(value, bool)
    return is_integer and value in range(count)
