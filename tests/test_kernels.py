"""Every native kernel equals its NumPy twin, in each dtype and on each instruction set."""

import ast
import inspect
import os
import re
from functools import cache

import numpy as np
import pytest
from joblib import Memory
from numpy.testing import assert_allclose, assert_array_equal, assert_array_max_ulp
from threadpoolctl import threadpool_limits

from kernel_cases import CASES
from latentx import reference
from latentx._core import extension
from support import ROOT, assert_identical

TOLERANCES = {np.float64: 1e-10, np.float32: 2e-4}
#: The arguments that a kernel writes, and whether they are part of its result.
WRITTEN = {
    "kmeans_assign": {3: True, 4: False},
    "topic_posteriors": {7: True},
    "collapsed_posteriors": {5: True, 8: True},
}
#: These work in float32 whatever they are given.
SINGLE = {"collapsed_posteriors"}
WITHOUT_TWINS = {
    "get_num_threads",
    "set_num_threads",
    "work_alone",
    "clique_cover",
    "clique_needed",
    "clique_polish",
    "draw_assignments",
    "draw_topics",
    "flip_features",
    "partition_sweep",
    "summary_partition",
}


@pytest.fixture(params=extension.instruction_sets())
def native(request):
    module = extension.load(request.param)
    before = module.get_num_threads()
    module.set_num_threads(2)
    yield module
    module.set_num_threads(before or 2)


def run(backend, name, arguments):
    written, arguments = WRITTEN.get(name, {}), list(arguments)
    for position in written:
        if arguments[position] is not None:
            arguments[position] = arguments[position].copy()
    result = getattr(backend, name)(*arguments)
    return result, *(arguments[position] for position, counts in written.items() if counts)


def assert_same(ours, theirs, tolerance, where):
    if isinstance(theirs, (tuple, list)):
        for one, other in zip(ours, theirs, strict=True):
            assert_same(one, other, tolerance, where)
    elif theirs is None:
        assert ours is None, where
    elif np.asarray(theirs).dtype.kind == "f":
        assert np.asarray(ours).dtype == np.asarray(theirs).dtype, where
        assert np.shape(ours) == np.shape(theirs), where
        scale = np.abs(theirs, where=np.isfinite(theirs), out=np.zeros(np.shape(theirs)))
        # A result that should be all zeros may hold the square of a rounding error.
        allowed = tolerance * max(scale.max(initial=0), tolerance**2)
        assert_allclose(ours, theirs, rtol=0, atol=allowed, err_msg=where)
    else:
        assert_array_equal(ours, theirs, strict=True, err_msg=where)


# The twins are too slow under an emulator, so it reads their results from an earlier run's folder.
@Memory(os.environ.get("LATENTX_TWIN_RESULTS"), verbose=0).cache
def twin_results(name, dtype):
    return [run(reference, name, arguments) for arguments in CASES[name](dtype)]


@cache
def solved_cases(name, dtype):
    with threadpool_limits(1, "blas"):
        return list(zip(CASES[name](dtype), twin_results(name, dtype), strict=True))


@pytest.mark.parametrize("dtype", TOLERANCES)
@pytest.mark.parametrize("name", reference.__all__)
def test_native_equals_reference(native, name, dtype):
    dtype = np.float32 if name in SINGLE else dtype
    assert solved_cases(name, dtype)
    for index, (arguments, expected) in enumerate(solved_cases(name, dtype)):
        assert_same(run(native, name, arguments), expected, TOLERANCES[dtype], f"case {index}")


@pytest.mark.parametrize("name", reference.__all__)
def test_results_do_not_depend_on_the_thread_count(native, name):
    for arguments in CASES[name](np.float32):
        native.set_num_threads(1)
        alone = run(native, name, arguments)
        native.set_num_threads(3)
        assert_identical(run(native, name, arguments), alone)


def test_backends_and_stub_have_the_same_signatures(native):
    stub = ast.parse((ROOT / "python/latentx/_native_baseline.pyi").read_text())
    declared = {
        node.name: [argument.arg for argument in node.args.args]
        for node in stub.body
        if isinstance(node, ast.FunctionDef)
    }
    bound = {
        name: re.findall(r"(\w+): ", getattr(native, name).__doc__.splitlines()[0])
        for name in dir(native)
        if not name.startswith("_")
    }
    twins = {
        name: list(inspect.signature(getattr(reference, name)).parameters)
        for name in reference.__all__
    }
    assert declared == bound
    assert twins == {name: bound[name] for name in bound.keys() - WITHOUT_TWINS}


@pytest.mark.parametrize("dtype", TOLERANCES)
def test_exp_and_log_are_right_to_the_last_places(native, dtype):
    exponents = np.linspace(np.log(4 * np.finfo(dtype).tiny), 0, 100_003).astype(dtype)
    assert_array_max_ulp(native.exp_nonpositive(exponents), reference.exp_nonpositive(exponents), 3)
    values = np.r_[np.exp(exponents), np.linspace(0.5, 1000, 100_003)].astype(dtype)
    assert_array_max_ulp(native.log(values), reference.log(values), 3)


@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize(
    "name",
    [
        "gaussian_scores",
        "gaussian_statistics",
        "kmeans_distances",
        "kmeans_inertia",
        "kmeans_predict",
        "low_rank_scores",
        "low_rank_statistics",
        "parzen_log_sums",
        "project",
        "source_statistics",
    ],
)
@pytest.mark.parametrize("dtype", TOLERANCES)
def test_no_kernel_overlooks_a_value_that_is_not_finite(native, name, dtype, bad):
    for X, *others in CASES[name](dtype):
        if others[0] is True and np.isnan(bad):
            continue  # There it is a hole.
        X = X.copy()
        (X if isinstance(X, np.ndarray) else X.data[None])[-1, -1] = bad
        with pytest.raises(OverflowError):
            getattr(native, name)(X, *others)
