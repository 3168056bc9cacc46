"""Runs a case on a backend, and compares its result with the reference's."""

import os
from functools import cache

import numpy as np
from joblib import Memory
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from latentx import reference

from .shared import CASES

TOLERANCES = {np.float64: 1e-10, np.float32: 2e-4}
#: The arguments that a kernel writes, and whether they are part of its result.
WRITTEN = {
    "kmeans_assign": {3: True, 4: False},
    "topic_posteriors": {7: True},
    "collapsed_posteriors": {5: True, 8: True},
}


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
