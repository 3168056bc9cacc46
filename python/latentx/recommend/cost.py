"""The cost function of collaborative filtering, as Andrew Ng's course states it."""

from typing import Any

import numpy as np

from .._core import settings
from .._core.types import Array
from ._factors import Side
from ._ratings import Grouped
from ._reading import read_ratings
from ._solvers import cost_and_gradients


def collaborative_cost(
    item_factors: Any,
    user_factors: Any,
    ratings: Any,
    alpha: float = 0.0,
    *,
    item_means: Any = None,
) -> tuple[float, Array, Array]:
    """J = ½ Σ over rated pairs (θ_j · x_i + μ_i − y_ji)² + ½ λ (‖X‖² + ‖Θ‖²), and its gradients.

    Parameters
    ----------
    item_factors, user_factors : arrays of shape (n_items, n_factors) and (n_users, n_factors)
        X and Θ.
    ratings : sparse matrix, or array with NaN, of shape (n_users, n_items)
        y. The course's matrix is its transpose.
    alpha : float, default=0
        λ.
    item_means : array of shape (n_items,) or None, default=None
        μ, or 0.

    Returns
    -------
    cost, item_gradient, user_gradient

    Examples
    --------
    >>> from latentx import collaborative_cost
    >>> cost, by_item, by_user = collaborative_cost([[2.0]], [[1.0]], [[5.0]], alpha=1)
    >>> cost, by_item.tolist(), by_user.tolist()
    (7.0, [[-1.0]], [[-5.0]])
    """
    settings.check_amount("alpha", alpha)
    X = settings.check_numbers("item_factors", item_factors, (None, None))
    tastes = settings.check_numbers("user_factors", user_factors, (None, X.shape[1]))
    found = read_ratings(ratings, None, is_matrix=True)
    if (shape := (len(found.user_ids), len(found.item_ids))) != (len(tastes), len(X)):
        raise ValueError(f"ratings must be users × items, {len(tastes), len(X)}, but is {shape}.")
    values = found.values.astype(np.float64)
    if item_means is not None:
        values -= settings.check_numbers("item_means", item_means, (len(X),))[found.items]
    by_item = Grouped.of(found.items, len(X), found.users, values, None)
    sides = [Side(vectors, np.full(X.shape[1], float(alpha))) for vectors in (tastes, X)]
    cost, (by_tastes, by_features) = cost_and_gradients(
        [by_item.transposed(len(tastes)), by_item], sides
    )
    return cost, by_features, by_tastes
