"""The split of labelled rows for building an anomaly detector."""

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing

from .._core.randomness import RandomStream
from ._thresholds import anomaly_flags


def anomaly_split(X: Any, y: Any, *, random_state: Any = None) -> tuple[Any, Any, Any, Any, Any]:
    """Normal rows go 60/20/20 to training, validation and test, and anomalies go 0/50/50.

    Parameters
    ----------
    X : table of shape (n_samples, n_features)
        The rows. Each part keeps their type and their order.
    y : array of shape (n_samples,)
        0 and 1, or booleans, with 1 for an anomaly; or 1 and −1, with −1 for one.
    random_state : int, RandomState, Generator or None, default=None
        Draws the split.

    Returns
    -------
    X_train, X_validation, y_validation, X_test, y_test

    Examples
    --------
    >>> import numpy as np
    >>> from latentx import anomaly_split
    >>> [len(part) for part in anomaly_split(np.ones((104, 2)), np.arange(104) < 4)]
    [60, 22, 22, 22, 22]
    """
    flags = anomaly_flags(y, X.shape[0] if hasattr(X, "shape") else len(X))
    with RandomStream(random_state) as stream:
        normal, anomalous = (stream.permutation(np.flatnonzero(kind)) for kind in (~flags, flags))
    if len(normal) < 4 or len(anomalous) < 2:
        raise ValueError(
            f"The split needs at least 4 normal rows and 2 anomalies, but y has {len(normal)} and "
            f"{len(anomalous)}."
        )
    train, held = np.split(normal, [round(0.6 * len(normal))])
    halves = zip(np.array_split(held, 2), np.array_split(anomalous, 2), strict=True)
    validation, test = (np.sort(np.concatenate(half)) for half in halves)
    return (
        _safe_indexing(X, np.sort(train)),
        _safe_indexing(X, validation),
        _safe_indexing(y, validation),
        _safe_indexing(X, test),
        _safe_indexing(y, test),
    )
