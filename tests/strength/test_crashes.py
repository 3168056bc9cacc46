"""No public call crashes the process or hangs, and none gives NaN in place of an error."""

import copy
import re
from contextlib import suppress
from numbers import Real
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

from support import fitted_state

#: A large value of these asks for a long fit, and gets it.
EFFORTS = {"n_init", "max_iter", "burn_in", "n_sweeps", "effort", "patience", "max_doc_update_iter"}


def spoilings(value, depth=0):
    """What may stand in place of an array, or of one of those in a tuple or a list.

    Those that lie deeper are the indices of SciPy's matrices, and change only in shape.
    """
    if isinstance(value, (tuple, list)) and len(value) < 12:
        for at, part in enumerate(value):
            for spoiled in spoilings(part, depth + 1):
                parts = [*value[:at], spoiled, *value[at + 1 :]]
                yield getattr(type(value), "_make", type(value))(parts)
    elif isinstance(value, np.ndarray) and value.ndim and value.dtype.kind in "biuf":
        yield from (value[:-1], value[:0], np.concatenate([value, value]), value[None])
        yield from [value[..., :-1], value.ravel()] if value.ndim > 1 else []
        fills = {"f": [np.nan, -1], "i": [-5, 2**30], "u": [255], "b": []}[value.dtype.kind]
        for fill in fills if depth < 2 else []:
            yield np.full(value.shape, fill).astype(value.dtype)
    elif sparse.issparse(value):
        yield from (value[:-1], value[:, :-1])


def test_fitted_attributes_of_any_shape_and_content(subject, in_child):
    def steps():
        fitted = subject.fit()
        calls, training = subject.calls(fitted), subject.training(300)
        if hasattr(fitted, "partial_fit"):
            calls["partial_fit"] = lambda model: copy.deepcopy(model).partial_fit(*training)
        for attribute, value in fitted_state(fitted).items():
            for number, spoiled in enumerate(spoilings(value)):
                broken = copy.copy(fitted)
                vars(broken)[attribute] = spoiled
                for name, call in calls.items():
                    yield f"{name} with spoiling {number} of {attribute}"
                    with suppress(Exception):
                        call(broken)

    in_child(steps)


def corruptions(X):
    for kind in (sparse.csr_array, sparse.csc_array):
        for name, at, value in [
            ("indices", -1, 2**30),
            ("indices", 0, -7),
            ("indptr", 1, 2**30),
            ("indptr", -1, 2**30),
            ("indptr", 2, -1),
        ]:
            corrupt = kind(X, dtype=float, copy=True)
            getattr(corrupt, name)[at] = value
            yield f"{kind.__name__} with {name}[{at}] = {value}", corrupt
    corrupt = sparse.coo_array(X, copy=True)
    corrupt.col[-1] = 2**30
    yield "coo_array with a column out of range", corrupt


def test_corrupt_sparse_indices_are_refused(subject, in_child):
    def steps():
        (X, y), fitted = subject.training(300), subject.fit()
        for what, corrupt in corruptions(X):
            yield f"fit of a {what}"
            with pytest.raises((TypeError, ValueError)):
                subject.make().fit(corrupt, y)
            for name, call in subject.calls(fitted, corrupt).items():
                yield f"{name} of a {what}"
                with suppress(TypeError, ValueError):
                    call(fitted)

    in_child(steps)


def assert_no_nan(subject, fitted, X=None):
    for name in ("predict", "predict_proba", "score_samples", "transform", "win_probability"):
        with suppress(ValueError):
            if call := subject.calls(fitted, X).get(name):
                assert not np.isnan(call(fitted)).any(), name


def test_values_near_the_ends_of_the_range(subject, in_child):
    def steps():
        (X, y), fitted = subject.training(300), subject.fit()
        # Where X holds ids, the numbers are in y.
        is_y = y is not None and X.shape[1] == 2
        for dtype in (np.float32, np.float64):
            limits = np.finfo(dtype)
            for size in (limits.max / 100, limits.max**0.5 / 100, limits.tiny**0.5, limits.tiny):
                values = (y if is_y else X).astype(dtype)
                one = values.toarray() if sparse.issparse(values) else values.copy()
                one.flat[7] = size
                for what, scaled in [("all", values * dtype(size)), ("one", one)]:
                    yield f"{what} at {size:g} in {limits.dtype}"
                    with suppress(ValueError):
                        own = subject.make().fit(*(X, scaled) if is_y else (scaled, y))
                        assert_no_nan(subject, own, X if is_y else scaled)
                    assert_no_nan(subject, fitted, X if is_y else scaled)

    in_child(steps)


def cap_memory():
    import resource

    size = int(re.findall(r"VmSize:\s*(\d+)", Path("/proc/self/status").read_text())[0])
    resource.setrlimit(resource.RLIMIT_AS, (1024 * size + 2**31, -1))


def test_settings_of_zero_and_of_absurd_size_under_a_memory_cap(subject, in_child):
    def steps():
        fitted = subject.fit()
        cap_memory()
        for name, default in subject.make().get_params(deep=False).items():
            if isinstance(default, bool) or not (default is None or isinstance(default, Real)):
                continue
            huge = [] if name in EFFORTS else [2**40, 10**30, 1e300]
            for value in [0, -1, 1e-300, np.nan, np.inf, *huge] * (name != "verbose"):
                yield f"{name}={value}"
                with suppress(
                    ValueError, MemoryError, TypeError if default is None else ValueError
                ):
                    assert_no_nan(
                        subject, subject.make(**{name: value}).fit(*subject.training(300))
                    )
        if hasattr(fitted, "sample") and not hasattr(fitted, "gate_weights"):
            for count in (-1, 2**40, 2**63, 10**30):
                yield f"sample({count})"
                with pytest.raises((ValueError, MemoryError)):
                    fitted.sample(count)

    in_child(steps, 20)
