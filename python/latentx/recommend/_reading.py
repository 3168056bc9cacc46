"""Ratings as people hold them: in long form, or as a sparse or NaN-holed matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from .._core.frames import is_frame
from .._core.ids import encode, id_array, id_pairs
from .._core.inputs import check_weights, checked_sparse, other_rows
from .._core.types import Array

PAIRS = "a user and an item"
#: Items are ranked in float32, and variances are products of four factors.
_LARGEST = 1e14


@dataclass
class Triples:
    user_ids: Array
    item_ids: Array
    #: For each rating, its user's and its item's place among those.
    users: Array
    items: Array
    values: Array
    weights: Array | None = None

    def keep(self, kept: Array) -> None:
        if not kept.all():
            self.users, self.items, self.values = (
                self.users[kept],
                self.items[kept],
                self.values[kept],
            )
            self.weights = None if self.weights is None else self.weights[kept]


def read_ratings(
    X: Any, y: Any, sample_weight: Any = None, *, implicit: bool = False, is_matrix: bool = False
) -> Triples:
    """NaN is no rating. With implicit feedback nor is 0, and a weight multiplies its count."""
    if y is None:
        if sample_weight is not None:
            raise ValueError("sample_weight needs the long form: (user, item) rows in X, and y.")
        if not (is_matrix or sparse.issparse(X)):
            _refuse_long_form(X)
        found, called = _from_sparse(X) if sparse.issparse(X) else _from_dense(X, implicit), "X"
    else:
        found, called = _from_pairs(X, y, sample_weight), "y"
    if found.values.dtype not in (np.float32, np.float64):
        found.values = found.values.astype(np.float64)
    least, most = (f.reduce(found.values, initial=0) for f in (np.fmin, np.fmax))
    if not (least > -_LARGEST and most < _LARGEST) or (implicit and least < 0):
        at = int(((np.abs(found.values) >= _LARGEST) | (implicit & (found.values < 0))).argmax())
        user, item = (
            found.user_ids[found.users[[at]]].tolist()[0],
            found.item_ids[found.items[[at]]].tolist()[0],
        )
        wanted = "Counts must be from 0 to" if implicit else "Ratings must be finite, and within"
        raise ValueError(
            f"{called} has {found.values[at]} for user {user!r} and item {item!r}. {wanted} "
            f"{_LARGEST:.0e}, or NaN for none."
        )
    if implicit and found.weights is not None:
        found.values, found.weights = (
            (found.values * found.weights).astype(found.values.dtype),
            None,
        )
    counted = found.values > 0 if implicit else found.values == found.values
    found.keep(counted if found.weights is None else counted & (found.weights > 0))
    return found


def _from_pairs(X: Any, y: Any, sample_weight: Any) -> Triples:
    if sparse.issparse(X):
        raise ValueError("A sparse X is the users × items matrix of ratings, and takes no y.")
    (user_ids, users), (item_ids, items) = (encode(ids, "X") for ids in id_pairs(X, "X", PAIRS))
    values = other_rows(y, "y", 1, column=True)[:, 0]
    if len(values) != len(users):
        raise ValueError(f"X and y have inconsistent lengths: {len(users)} and {len(values)}.")
    return Triples(
        user_ids, item_ids, users, items, values, check_weights(sample_weight, len(users))
    )


def _from_sparse(X: Any) -> Triples:
    """A stored 0 is a rating, and a cell that is stored twice is two."""
    if X.ndim != 2 or X.dtype.kind not in "biuf" or not 0 < min(X.shape) <= max(X.shape) < 2**31:
        raise ValueError(f"X must be a real matrix with sides from 1 to 2³¹, but it is {X!r}.")
    if X.format == "bsr":
        raise ValueError("X is a BSR matrix, whose padding would count as ratings. Use CSR or COO.")
    cells = checked_sparse(X).tocoo(copy=False)
    users, items = (axis.astype(np.int32, copy=False) for axis in (cells.row, cells.col))
    return Triples(np.arange(X.shape[0]), np.arange(X.shape[1]), users, items, cells.data)


def _refuse_long_form(X: Any) -> None:
    names = [str(name).lower() for name in X.columns] if is_frame(X) else []
    shape = X.shape if is_frame(X) else np.asarray(X, dtype=getattr(X, "dtype", object)).shape
    if shape[1:] == (2,):
        raise ValueError(
            "Two columns and no y are ambiguous. For (user, item) pairs, pass their ratings as y, "
            "or ones for clicks. For the ratings of two items, pass a sparse matrix."
        )
    is_long = any(name.replace("_", "") in ("user", "userid") for name in names)
    if shape[1:] in ((3,), (4,)) and not is_long:
        # Nobody's ratings of so few items are complete, whole numbers of so many values.
        first = other_rows(X, "X")[:10_000, :2]
        is_long = bool((first == np.round(first)).all()) and len(np.unique(first)) > 15
    if is_long:
        raise ValueError(
            "X seems to have a column of users, and to be no users × items matrix. Pass the user "
            "and item columns as X and the ratings as y; or pass the matrix as a sparse one."
        )


def _from_dense(X: Any, implicit: bool) -> Triples:
    matrix = other_rows(X, "X")
    labels = (getattr(X, "index", None), X.columns) if is_frame(X) else (None, None)
    ids = [labels_of(axis, size, "X") for axis, size in zip(labels, matrix.shape, strict=True)]
    users, items = np.nonzero((matrix == matrix) & ((matrix != 0) | (not implicit)))
    return Triples(
        ids[0], ids[1], users.astype(np.int32), items.astype(np.int32), matrix[users, items]
    )


def labels_of(given: Any, size: int, name: str) -> Array:
    """Ids for the rows or columns of a table; by default, their positions."""
    if given is None:
        return np.arange(size)
    ids = id_array(given, name, size).copy()
    distinct, codes = encode(ids, name)
    if len(distinct) < size:
        repeated = distinct[[np.bincount(codes).argmax()]].tolist()[0]
        raise ValueError(f"{name} has the id {repeated!r} more than once.")
    return ids
