"""The base of every estimator: versioned pickles, and fits that succeed or change nothing."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Concatenate

from sklearn.base import BaseEstimator

#: Raise this whenever the stored attributes change, and upgrade older states in `__setstate__`.
FORMAT_VERSION = 2
_FORMAT_KEY = "_latentx_format"


class Estimator(BaseEstimator):
    """An estimator whose pickles carry a format version."""

    #: The attribute that finds ids, if any. It is stored as None and rebuilt by `_index_ids`, since
    #: it may be a dict, and skops turns a dict's keys into text.
    _ID_INDEX = ""
    #: Whether a fit sets `_stream`, to what `partial_fit` goes on from or else to None.
    _KEEPS_STREAM = False

    def __getstate__(self) -> dict[str, Any]:
        state = {**vars(self), _FORMAT_KEY: FORMAT_VERSION}
        if self._ID_INDEX in state:
            state[self._ID_INDEX] = None
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        stored = state.pop(_FORMAT_KEY)
        if stored > FORMAT_VERSION:
            raise ValueError(
                f"This {type(self).__name__} was stored in format {stored}, but this release of "
                f"latentx reads formats up to {FORMAT_VERSION}. Upgrade latentx to load it."
            )
        if stored < 2 and self._KEEPS_STREAM and "n_features_in_" in state:
            state["_stream"] = None
        self.__dict__.update(state)
        if self._ID_INDEX in state:
            self._index_ids()

    def _index_ids(self) -> None:
        raise NotImplementedError


def public[E: Estimator](cls: type[E]) -> type[E]:
    """Name the class `latentx.Name` in pickles, so that its file is free to move."""
    cls.__module__ = "latentx"
    return cls


def atomic[E: Estimator, **P, R](
    fit: Callable[Concatenate[E, P], R],
) -> Callable[Concatenate[E, P], R]:
    """Restore the estimator's attributes if `fit` fails or is interrupted."""

    @wraps(fit)
    def guarded(self: E, /, *args: P.args, **kwargs: P.kwargs) -> R:
        before = vars(self).copy()
        try:
            return fit(self, *args, **kwargs)
        except BaseException:
            self.__dict__ = before
            raise

    return guarded
