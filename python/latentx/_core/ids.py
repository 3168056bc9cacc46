"""Ids that are any hashable values, and come back as they were given."""

from collections import defaultdict
from itertools import count
from typing import Any

import numpy as np

from .backend import kernels
from .cells import is_missing
from .frames import is_frame, series_of
from .types import Array

#: What finds an id's place: a dict for objects, and otherwise the sorted ids with their places.
Lookup = dict[Any, int] | tuple[Array, Array]
_SAMPLE = 4096


def id_array(values: Any, name: str, length: int | None = None) -> Array:
    """One axis of ids. A list of mixed types keeps each item as it is."""
    if isinstance(values, np.ndarray) or hasattr(values, "__array__") or not np.iterable(values):
        ids = np.asarray(values)
        ids = ids.astype(object) if ids.dtype.kind == "T" else ids
    else:
        values = list(values)
        kinds = set(map(type, values))
        is_plain = len(kinds) == 1 and issubclass(kinds.pop(), (str, int, float, np.generic))
        ids = np.array(values) if is_plain else np.fromiter(values, object, len(values))
        if ids.dtype.kind == "f" and not isinstance(values[0], (float, np.floating)):
            ids = np.fromiter(values, object, len(values))  # Integers too large for one type.
    if ids.ndim != 1 or length not in (None, len(ids)):
        wanted = "have one axis" if length is None else f"hold one id for each of the {length} rows"
        raise ValueError(f"{name} must {wanted}, but has shape {ids.shape}.")
    return ids


def id_pairs(X: Any, name: str, meaning: str) -> list[Array]:
    """The two columns of a table of ids."""
    if np.ma.is_masked(X):
        raise ValueError(f"{name} has a missing id in row {np.nonzero(X.mask)[0][0]}.")
    if isinstance(X, (list, tuple)) and X and all(isinstance(row, (list, tuple)) for row in X):
        shape: tuple[int, ...] = len(X), next((len(row) for row in X if len(row) != 2), 2)
        columns = list(zip(*X, strict=False))
    elif is_frame(X):
        shape, columns = X.shape, series_of(X)
    else:
        shape = (X := np.asarray(X)).shape
        columns = list(X.T) if shape[1:] == (2,) else []
    if len(shape) != 2 or shape[1] != 2 or shape[0] == 0:
        raise ValueError(f"{name} must have rows of two ids, {meaning}, but has shape {shape}.")
    return [id_array(column, name) for column in columns]


def factorise(ids: Array, name: str, rows: Array | None = None) -> tuple[Array, Array]:
    """The distinct ids in the order in which they appear, and the place of each id among them.

    A message names an id's place, or its entry in `rows`.
    """
    if ids.dtype != object and len(ids):
        codes, firsts = kernels.number_ids(ids)
        distinct = ids[firsts]
        holes = distinct != distinct
    else:
        places: dict[Any, int] = defaultdict(count().__next__)
        objects, copies = _distinct_objects(ids)
        try:
            codes = np.fromiter(map(places.__getitem__, objects.tolist()), np.int32, len(objects))
        except TypeError as error:
            raise ValueError(f"The ids in {name} must be hashable: {error}.") from None
        if copies is not None:
            codes = copies if len(places) == len(objects) else codes.take(copies)
        distinct = np.fromiter(places, object, len(places))
        holes = np.fromiter(map(is_missing, places), bool, len(places))
    if holes.any():
        at = holes[codes].argmax()
        raise ValueError(f"{name} has a missing id in row {at if rows is None else rows[at]}.")
    return distinct, codes


def _distinct_objects(ids: Array) -> tuple[Array, Array | None]:
    """A long column often holds the same few objects, whose addresses are quicker to tell apart."""
    if len(ids) > 4 * _SAMPLE:
        addresses = np.frombuffer(ids.tobytes(), np.intp)
        if len(kernels.number_ids(addresses[:_SAMPLE])[1]) < 0.75 * _SAMPLE:
            copies, firsts = kernels.number_ids(addresses)
            return ids[firsts], copies
    return ids, None


def encode(ids: Array, name: str, rows: Array | None = None) -> tuple[Array, Array]:
    """As `factorise`, with the distinct ids sorted if they can be."""
    distinct, codes = factorise(ids, name, rows)
    if distinct.dtype != object:
        distinct, ranks = np.unique(distinct, return_inverse=True)  # This also joins 0.0 and −0.0.
    else:
        try:
            order = distinct.argsort()
        except TypeError:
            return distinct, codes
        distinct, ranks = distinct[order], order.argsort()
    return distinct, ranks.astype(np.int32).take(codes)


def joined(first: Array, second: Array) -> Array:
    """End to end, with no number turned into text or rounded."""
    if not (len(first) and len(second)):
        return first if len(first) else second
    if _are_alike(first, second):
        return np.concatenate([first, second])
    return np.concatenate([as_objects(first), as_objects(second)])


def as_objects(ids: Array) -> Array:
    """Dates become Python's if those can hold them. NumPy's cast makes integers of fine ones."""
    if ids.dtype.kind in "mM" and np.datetime_data(ids.dtype)[0] in ("ns", "ps", "fs", "as"):
        coarse = ids.astype(f"{ids.dtype.kind}8[us]")
        return (
            coarse.astype(object) if (coarse == ids).all() else np.fromiter(ids, object, len(ids))
        )
    return ids.astype(object, copy=False)


def lookup_of(known: Array) -> Lookup:
    if known.dtype == object or not len(known):
        return _places(known)
    order = known.argsort(kind="stable").astype(np.int32)
    return known[order], order


def locate(known: Array, lookup: Lookup, ids: Array, name: str) -> Array:
    """The place of each id among the `known`, or len(known) if it is not there."""
    codes = None
    if len(ids) != 1 or ids.dtype.kind not in "iuU":
        ids, codes = factorise(ids, name)
    if ids.dtype == object and not isinstance(lookup, dict):
        ids = id_array(ids.tolist(), name)
    if not isinstance(lookup, dict) and _are_alike(known, ids):
        at = lookup[0][:-1].searchsorted(ids)
        found = np.where(lookup[0][at] == ids, lookup[1][at], len(known))
    else:
        places = lookup if isinstance(lookup, dict) else _places(known)
        found = np.array([places.get(v, len(known)) for v in as_objects(ids).tolist()], np.int32)
        _refuse_lookalikes(places, ids[found == len(known)][:100], name)
    return found if codes is None else found[codes]


def _places(known: Array) -> dict[Any, int]:
    return {value: place for place, value in enumerate(as_objects(known).tolist())}


def _are_alike(first: Array, second: Array) -> bool:
    kinds = {first.dtype.kind, second.dtype.kind}
    return len(kinds) == 1 or (kinds == {"i", "u"} and np.result_type(first, second).kind == "i")


def _refuse_lookalikes(places: dict[Any, int], unknown: Array, name: str) -> None:
    """ "7" where 7 is known, or the reverse, is a slip in reading the data and not a new id."""
    for value in unknown.tolist():
        twin: Any = None
        if isinstance(value, str) and value.removeprefix("-").isdecimal() and len(value) < 100:
            twin = int(value)
        elif isinstance(value, (int, np.integer)) or (
            isinstance(value, float) and value.is_integer()
        ):
            twin = str(int(value))
        if twin in places:
            raise ValueError(
                f"{name} has the id {value!r}, which is unknown, but {twin!r} is known. Give ids "
                "the type that they had in the fit."
            )
