"""Every CUDA kernel equals its NumPy twin, with rows on the card and streamed from the host."""

import inspect
from importlib import import_module

import numpy as np
import pytest
from scipy import sparse

from kernel_cases import CASES
from kernel_cases.compare import TOLERANCES, assert_same, run, solved_cases
from latentx import reference
from support import assert_identical

#: The arguments that have a line for each row.
BY_ROW = {
    *("X", "tables", "rows", "sample_weight", "labels", "memberships", "margins"),
    *("log_atols", "left_out"),
}
NAMES = [
    *("class_log_likelihood", "class_scores", "class_statistics", "pack_answers"),
    *("gaussian_impute", "gaussian_log_likelihood", "gaussian_moments", "gaussian_scores"),
    *("gaussian_statistics", "column_moments", "hole_patterns", "scatter", "yeo_johnson"),
    *("kmeans_assign", "kmeans_distances", "kmeans_farthest", "kmeans_inertia", "kmeans_predict"),
    *("kmeans_seed", "kmeans_totals", "parzen_log_sums"),
]


@pytest.fixture
def cuda(cupy):
    return import_module("latentx.cuda")


def is_lacking(name, arguments):
    first = arguments[0]
    if name.startswith("class_"):
        return first[2].ndim == 1 or first[3] is not None
    return len(first) > 1 if name == "scatter" else sparse.issparse(first)


def same_layout(cupy, array):
    """On the card, with the gaps and the directions that it has on the host."""
    if array.flags.forc:
        return cupy.asarray(array)
    reverse = tuple(slice(None, None, -2) for _ in array.shape)
    view = cupy.zeros(tuple(2 * n for n in array.shape), array.dtype)[reverse]
    view[...] = cupy.asarray(array)
    return view


def on_card(cuda, cupy, name, arguments):
    def moved(value):
        if isinstance(value, list):
            return [moved(table) for table in value]
        if isinstance(value, tuple):
            return *value[:2], moved(value[2]), *value[3:]
        return value if value is None else cuda.array.CardArray(same_layout(cupy, value))

    names = inspect.signature(getattr(reference, name)).parameters
    return [moved(v) if n in BY_ROW else v for n, v in zip(names, arguments, strict=True)]


def fetched(result):
    if isinstance(result, tuple):
        return tuple(map(fetched, result))
    return result.to_host() if hasattr(result, "to_host") else result


def cases_of(name, dtype):
    cases = [case for case in solved_cases(name, dtype) if not is_lacking(name, case[0])]
    assert cases
    return cases


def test_the_signatures_are_the_twins(cuda):
    assert sorted(NAMES) == cuda.__all__
    for name in NAMES:
        ours, twins = (inspect.signature(getattr(side, name)) for side in (cuda, reference))
        assert list(ours.parameters) == list(twins.parameters)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", NAMES)
def test_on_the_card_it_equals_the_reference_and_repeats_itself(cuda, cupy, name, dtype):
    for index, (arguments, expected) in enumerate(cases_of(name, dtype)):
        moved = on_card(cuda, cupy, name, arguments)
        found = fetched(run(cuda, name, moved))
        assert_same(found, expected, TOLERANCES[dtype], f"case {index}")
        assert_identical(fetched(run(cuda, name, moved)), found)


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", NAMES)
def test_streamed_in_small_chunks_it_equals_the_reference(cuda, monkeypatch, name, dtype):
    monkeypatch.setattr(cuda.transfer, "CHUNK_BYTES", 1e5)
    for index, (arguments, expected) in enumerate(cases_of(name, dtype)):
        assert_same(run(cuda, name, arguments), expected, TOLERANCES[dtype], f"case {index}")


@pytest.mark.parametrize(
    "name",
    [
        *("gaussian_scores", "gaussian_statistics", "parzen_log_sums"),
        *("kmeans_distances", "kmeans_inertia", "kmeans_predict"),
    ],
)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_no_kernel_overlooks_a_value_that_is_not_finite(cuda, name, dtype):
    for X, *others in CASES[name](dtype):
        for bad in [] if sparse.issparse(X) else [np.inf] + [np.nan] * (others[0] is not True):
            X = X.copy()
            X[-1, -1] = bad
            with pytest.raises(OverflowError):
                getattr(cuda, name)(X, *others)
