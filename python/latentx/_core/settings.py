"""Checks of an estimator's constructor parameters."""

import math
from typing import Any

import numpy as np

from .types import Array


def _refuse(name: str, value: object, wanted: str, words: tuple[str, ...]) -> ValueError:
    alternatives = "".join(f" or {word!r}" for word in words)
    return ValueError(f"{name} must be {wanted}{alternatives}, not {value!r}.")


def check_count(name: str, value: Any, least: int, *words: str) -> None:
    """An integer from `least` up, or one of `words`."""
    if not (value >= least if isinstance(value, (int, np.integer)) else _is_one_of(value, words)):
        raise _refuse(name, value, f"an integer of at least {least}", words)


def _is_number(value: Any) -> bool:
    """NumPy would hold a larger integer as an object."""
    return (
        abs(value) < 2**63
        if isinstance(value, int)
        else isinstance(value, (float, np.floating, np.integer))
    )


def check_amount(name: str, value: Any, *words: str) -> None:
    """A finite number that is not negative, or one of `words`."""
    if not (0 <= value < math.inf if _is_number(value) else _is_one_of(value, words)):
        raise _refuse(name, value, "a finite number of at least 0", words)


def check_positive(name: str, value: Any, *words: str) -> None:
    """A finite number above 0, or one of `words`."""
    if not (0 < value < math.inf if _is_number(value) else _is_one_of(value, words)):
        raise _refuse(name, value, "a finite number above 0", words)


def check_between(name: str, value: Any, least: float, most: float) -> None:
    if not (_is_number(value) and least <= value <= most):
        raise _refuse(name, value, f"a number from {least:g} to {most:g}", ())


def check_deviation(name: str, value: Any, may_be_zero: bool = False) -> None:
    """One whose square, and sums and products of such, stay in range."""
    check_between(name, value, 0 if may_be_zero else 1e-50, 1e50)


def check_choice(name: str, value: Any, *words: str) -> None:
    if not _is_one_of(value, words):
        raise _refuse(name, value, repr(words[0]), words[1:])


def check_flag(name: str, value: Any) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise _refuse(name, value, "True or False", ())


def check_verbose(value: Any) -> None:
    if not isinstance(value, np.bool_):
        check_count("verbose", value, 0)


def check_seed(value: Any) -> None:
    if isinstance(value, (int, np.integer)):
        if not 0 <= value < 2**32:
            raise ValueError(f"random_state must be from 0 to 2**32 - 1, not {value}.")
    elif not (value is None or isinstance(value, (np.random.RandomState, np.random.Generator))):
        raise _refuse("random_state", value, "None, an integer, a RandomState or a Generator", ())


def check_numbers(name: str, value: Any, shape: tuple[int | None, ...]) -> Array:
    """A float64 copy of an array of finite numbers. None in `shape` is any length but 0."""
    try:
        numbers = np.asarray(value)
        if numbers.dtype.kind == "c":
            raise TypeError("it is complex")
        numbers = numbers.astype(np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of real numbers: {error}") from error
    lengths = zip(numbers.shape, shape, strict=False)
    if numbers.ndim != len(shape) or any(n == 0 if m is None else n != m for n, m in lengths):
        wanted = str(shape).replace("None", "any")
        raise ValueError(f"{name} must have shape {wanted}, but has shape {numbers.shape}.")
    if not np.isfinite(numbers).all():
        raise ValueError(f"{name} contains NaN or infinity; give finite numbers.")
    return numbers


def check_above(name: str, value: Any, shape: tuple[int | None, ...], least: float = 0) -> Array:
    numbers = check_numbers(name, value, shape)
    if not (numbers > least).all():
        raise ValueError(f"{name} must be above {least:g}, but {numbers.min():g} is not.")
    return numbers


def check_shares(name: str, value: Any, shape: tuple[int | None, ...]) -> Array:
    """Numbers that are not negative, and sum to 1 along the last axis."""
    shares = check_numbers(name, value, shape)
    sums = np.atleast_1d(shares.sum(axis=-1))
    worst = sums.flat[np.abs(sums - 1).argmax()]
    if shares.min() < 0 or abs(worst - 1) > 1e-6:
        raise ValueError(
            f"{name} must not be negative and must sum to 1, but the least is {shares.min():g} "
            f"and the sum is {worst:.7g}."
        )
    return shares


def check_memory(n_bytes: float, purpose: str, cure: str) -> None:
    """Refuse at once what the system would not grant. Untouched pages cost nothing."""
    if n_bytes < 1e9:
        return
    try:
        np.empty(int(n_bytes), dtype=np.uint8)
    except MemoryError, ValueError:
        raise MemoryError(f"{purpose} would take {n_bytes / 1e9:,.0f} GB. {cure}") from None


def _is_one_of(value: object, words: tuple[str, ...]) -> bool:
    return isinstance(value, str) and value in words
