"""Ids that are any hashable values, and come back as they were given."""

from typing import Any

import numpy as np

from .cells import is_missing
from .types import Array


def id_array(values: Any, name: str, length: int | None = None) -> Array:
    """One axis of ids. A list of mixed types keeps each item as it is."""
    if isinstance(values, (list, tuple)):
        kinds = set(map(type, values))
        is_plain = len(kinds) == 1 and issubclass(kinds.pop(), (str, int, float, np.generic))
        ids = np.array(values) if is_plain else np.fromiter(values, object, len(values))
        if ids.dtype.kind == "f" and not isinstance(values[0], (float, np.floating)):
            ids = np.fromiter(values, object, len(values))  # Integers too large for one type.
    else:
        ids = np.asarray(values)
    if ids.ndim != 1 or length not in (None, len(ids)):
        wanted = "have one axis" if length is None else f"hold one id for each of the {length} rows"
        raise ValueError(f"{name} must {wanted}, but has shape {ids.shape}.")
    return ids


def encode(ids: Array, name: str) -> tuple[Array, Array]:
    """The distinct ids, sorted if they can be, and the position of each id among them."""
    if ids.dtype != object:
        distinct, codes = np.unique(ids, return_inverse=True)
    else:
        places: dict[Any, int] = {}
        try:
            codes = np.array([places.setdefault(value, len(places)) for value in ids.tolist()])
        except TypeError as error:
            raise ValueError(f"The ids in {name} must be hashable: {error}.") from None
        distinct = np.fromiter(places, object, len(places))
        try:
            order = distinct.argsort()
        except TypeError:
            order = np.arange(len(distinct))
        distinct, codes = distinct[order], order.argsort()[codes]
    holes = list(map(is_missing, distinct)) if ids.dtype == object else distinct != distinct
    if np.any(holes):
        raise ValueError(f"{name} has a missing id in row {np.asarray(holes)[codes].argmax()}.")
    return distinct, codes.astype(np.int32)


def joined(first: Array, second: Array) -> Array:
    """End to end, with no number turned into text or rounded."""
    kinds = {first.dtype.kind, second.dtype.kind}
    if len(kinds) == 1 or (kinds == {"i", "u"} and np.result_type(first, second).kind == "i"):
        return np.concatenate([first, second])
    return np.concatenate([as_objects(first), as_objects(second)])


def as_objects(ids: Array) -> Array:
    """NumPy's own cast would make integers of fine dates."""
    return (
        np.fromiter(ids, object, len(ids))
        if ids.dtype.kind in "mM"
        else ids.astype(object, copy=False)
    )
