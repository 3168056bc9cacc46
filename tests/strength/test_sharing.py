"""Threads, forks, joblib, Ctrl-C and long lives, in every family."""

import copy
import ctypes
import gc
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import joblib
import pytest
from threadpoolctl import threadpool_limits

from subjects import SUBJECTS
from support import assert_identical, may_not_converge

pytestmark = may_not_converge


def test_one_model_serves_eight_threads(subject):
    expected, fitted = subject.results(subject.fit()), subject.fit()
    assert expected
    with ThreadPoolExecutor(8) as pool:
        assert_identical(list(pool.map(subject.results, [fitted] * 16)), [expected] * 16)


def test_a_fork_fits_as_its_parent_did(subject, in_child):
    def steps():
        yield "fit"
        assert_identical(subject.fit(3000), parent)

    with threadpool_limits(2, "latentx"):
        parent = subject.fit(3000)
        in_child(steps)


def test_joblibs_workers_fit_as_their_caller_does():
    fits = (joblib.delayed(each.make().fit)(*each.training(300)) for each in SUBJECTS)
    for subject, fitted in zip(SUBJECTS, joblib.Parallel(n_jobs=2)(fits), strict=True):
        assert_identical(subject.results(fitted), subject.results(subject.fit()))


def is_identical(first, second):
    try:
        assert_identical(first, second)
    except AssertionError, ValueError:
        return False
    return True


def test_ctrl_c_in_a_fit_leaves_the_last_one(subject, in_child):
    def steps():
        before, training = subject.fit(), subject.training(3000)
        started = time.perf_counter()
        whole = subject.make().fit(*training)
        wait = time.perf_counter() - started
        signal.signal(signal.SIGALRM, lambda *_: os.kill(os.getpid(), signal.SIGINT))
        signal.signal(signal.SIGINT, signal.default_int_handler)
        # A fit that is whole when the signal comes is tried again, with less time.
        for _ in range(30):
            wait, model = wait / 2, copy.deepcopy(before)
            with suppress(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, wait)
                model.fit(*training)
                time.sleep(5)
            if not is_identical(model, whole):
                break
        yield "after the interrupt"
        assert not is_identical(model, whole)
        assert_identical(model, before)
        assert_identical(model.fit(*training), whole)

    in_child(steps)


class Usage(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def bytes_in_use():
    gc.collect()
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = Usage
    counts = mallinfo2().counts
    return counts[4] + counts[7]


@pytest.mark.long
def test_a_thousand_fits_do_not_grow_the_process(subject, in_child):
    def steps():
        model, training, sizes = subject.make(), subject.training(300), []
        for count in (100, 1000):
            for number in range(count):
                yield f"fit {number}"
                model.fit(*training)
            sizes.append(
                (bytes_in_use(), len(gc.get_objects()), len(os.listdir("/proc/self/task")))
            )
        for first, last, allowed in zip(*sizes, [100_000, 500, 0], strict=True):
            assert last - first <= allowed

    in_child(steps)
