"""The methods that every mixture has."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._core import em, settings
from .._core.inputs import check_labels, column_labels
from .._core.progress import Progress
from .._core.randomness import sampling_seed
from .._core.types import Array, Names
from ._scored import Scored


class Mixture(Scored):
    """p(x) = Σ_k π_k p(x | k). NaN marks a missing value, which every method integrates out."""

    @abstractmethod
    def fit(self, X: Any, y: Any = None, *, sample_weight: Any = None, labels: Any = None) -> Self:
        """Estimate the parameters; `y` is ignored.

        A weight of w counts as w copies of its row. `labels` gives the component of each row for
        which it is known, and −1 for the others.
        """

    def fit_predict(
        self, X: Any, y: Any = None, *, sample_weight: Any = None, labels: Any = None
    ) -> Array:
        """Fit, and return each row's label if it has one, or else its most probable component."""
        found = self.fit(X, sample_weight=sample_weight, labels=labels).predict(X)
        known = None if labels is None else check_labels(labels, len(X), self.n_components)
        return found if known is None else np.where(known < 0, found, known)

    def sample(self, n_samples: int = 1, *, random_state: Any = None) -> tuple[Array, Array]:
        """Independent rows, and the component of each.

        `random_state` replaces the estimator's own for this call.
        """
        return self._draw(sampling_seed(self, n_samples, random_state), int(n_samples))

    @abstractmethod
    def impute(self, X: Any) -> Any:
        """A copy of X whose holes are filled from the rest of their rows."""

    @abstractmethod
    def _draw(self, seed: int, n_samples: int) -> tuple[Array, Array]: ...

    @abstractmethod
    def _for_parts_of(self, X: Any, sample_weight: Array | None) -> Self:
        """An unfitted copy that reads any subset of these rows as it would read them all.

        A bad cell is refused here, where its row still has its number.
        """

    @abstractmethod
    def _background(
        self, X: Any, sample_weight: Array | None, fits: Sequence[Self], scale: float
    ) -> Mixture | None:
        """One component at least `scale` times as broad as X, and broader than all of `fits`."""

    def _for_comparison(self, n_rows: float) -> Self:
        """An unfitted copy that climbs far enough for its total log-likelihood to be compared."""
        return clone(self)

    def _check_settings(self) -> None:
        settings.check_count("n_components", self.n_components, 1)
        settings.check_amount("tol", self.tol)
        settings.check_count("max_iter", self.max_iter, 0)
        settings.check_count("n_init", self.n_init, 1)
        settings.check_flag("warm_start", self.warm_start)
        settings.check_flag("accelerate", self.accelerate)
        settings.check_verbose(self.verbose)

    def _search(self, objective_name: str, interval: int = 1) -> em.Search:
        progress = Progress(objective_name, interval) if self.verbose else None
        return em.Search(self.max_iter, progress, self.accelerate)

    def _check_labels(self, labels: Any, n_rows: int) -> Array | None:
        known = check_labels(labels, n_rows, self.n_components)
        weights: Any = self.weights_ if self._continues() else getattr(self, "weights_init", None)
        if known is None or np.shape(weights) != (self.n_components,):
            return known
        if len(empty := np.intersect1d(known, np.flatnonzero(np.equal(weights, 0)))):
            raise ValueError(f"labels has {empty[0]}, but that component starts with weight 0.")
        return known

    def _check_order(self, before: Names) -> None:
        """Parameters that are carried over must meet the columns that they describe."""
        starts = ("means", "precisions", "probabilities", "variances", "parameters")
        is_carried = self._continues() or any(
            getattr(self, f"{name}_init", None) is not None for name in starts
        )
        now = column_labels(self)
        if before is None or now is None or not is_carried:
            return
        if set(before) == set(now) and list(before) != list(now):
            raise ValueError(
                "The columns of X are not in the order of the starting parameters. Reorder them."
            )

    def _continues(self) -> bool:
        return self.warm_start and hasattr(self, "weights_")

    def _last_objective(self) -> float:
        # lower_bound_ would show no change at all, being that of these very parameters.
        return (getattr(self, "lower_bounds_", None) or [-math.inf])[-1]

    def _name_features(self, n_features: int, feature_names: Any) -> None:
        """For a mixture that is built without a fit."""
        self.n_features_in_ = n_features
        if feature_names is not None:
            names = np.array(list(feature_names), dtype=object)
            if names.shape != (n_features,) or not all(isinstance(name, str) for name in names):
                raise ValueError(
                    f"feature_names must be {n_features} strings, one for each column."
                )
            self.feature_names_in_ = names
