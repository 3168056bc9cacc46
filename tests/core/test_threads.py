"""The thread pool: its size, forks, several callers, and Ctrl-C."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from latentx import GaussianMixture, KMeans
from support import assert_identical, blobs, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs /proc, fork and affinity")
COUNT = "from latentx._core.threads import thread_count; print(thread_count())"


@pytest.mark.parametrize(("value", "expected"), [("1", 1), ("3", 3), ("5,2", 5)])
def test_omp_num_threads_sets_the_count(value, expected):
    assert int(run_python(COUNT, OMP_NUM_THREADS=value).stdout) == expected


@linux_only
@pytest.mark.parametrize("value", [None, "", "many", "0"])
def test_the_default_count_follows_affinity(value):
    pin = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}]); "
    assert int(run_python(pin + COUNT, OMP_NUM_THREADS=value).stdout) == 1


def test_workers_of_a_parallel_search_share_the_cores():
    code = """
        from joblib import Parallel, cpu_count, delayed
        from latentx._core.threads import thread_count
        counts = Parallel(n_jobs=2)(delayed(thread_count)() for _ in range(2))
        assert counts == [max(cpu_count() // 2, 1)] * 2, counts
    """
    run_python(code, OMP_NUM_THREADS=None)


def test_threadpoolctl_sets_and_restores_the_count():
    def count():
        return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "latentx"]

    before = count()
    with threadpool_limits(7):
        assert count() == [7]
    assert count() == before


@linux_only
@pytest.mark.parametrize("first", ["sklearn.cluster", "latentx"])
def test_every_method_obeys_the_count_whatever_was_imported_first(first):
    run_python(f"""
        import os, {first}, sklearn.cluster
        from threadpoolctl import threadpool_limits
        from latentx import GaussianMixture, KMeans
        from estimators import outputs
        from support import blobs

        X, small = blobs(50_000, 8, 4), blobs(200, 2, 2)
        sklearn.cluster.KMeans(4).fit(X)
        before = len(os.listdir("/proc/self/task"))

        def new_threads(X, count):
            with threadpool_limits(count, "latentx"):
                outputs(KMeans(2).fit(X), X)
                outputs(mixture := GaussianMixture(2).fit(X), X)
                mixture.sample(len(X))
            return len(os.listdir("/proc/self/task")) - before

        assert new_threads(X, 1) == 0
        assert new_threads(small, 3) == 0
        assert new_threads(X, 3) == 2
    """)


def test_several_python_threads_can_fit_at_once():
    X = blobs(40_000, 6, 4)

    def fit(seed):
        return [cls(4, random_state=seed).fit(X) for cls in (KMeans, GaussianMixture)]

    with ThreadPoolExecutor(4) as pool:
        assert_identical(list(pool.map(fit, range(8))), [fit(seed) for seed in range(8)])


@linux_only
def test_a_forked_child_fits_on_threads_of_its_own():
    code = """
        import os, signal, warnings
        from latentx import GaussianMixture
        from support import blobs

        warnings.filterwarnings("ignore", "This process .* is multi-threaded")
        X = blobs(50_000, 8, 4)
        parent = GaussianMixture(4, random_state=0).fit(X)
        if os.fork() == 0:
            signal.alarm(60)
            same = (GaussianMixture(4, random_state=0).fit(X).means_ == parent.means_).all()
            os._exit(0 if same and len(os.listdir("/proc/self/task")) >= 2 else 1)
        assert os.wait()[1] == 0
    """
    run_python(code, OMP_NUM_THREADS="2")


@linux_only
@pytest.mark.parametrize("threads", ["1", "3"])
def test_ctrl_c_stops_a_long_kernel_and_the_estimator_fits_again(threads):
    # Seeding 40,000 centres is one call that would outlast the time allowed to the process.
    code = """
        import os, signal, threading, time
        import numpy as np
        from latentx import KMeans

        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).random((1_000_000, 16))
        model = KMeans(40_000)
        threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
        signal.alarm(15)
        try:
            model.fit(X)
        except KeyboardInterrupt:
            assert not hasattr(model, "n_features_in_")
            busy = time.process_time()
            time.sleep(0.5)
            assert time.process_time() - busy < 0.2, "the workers did not stop"
            print(model.set_params(n_clusters=2).fit(X[:100]).cluster_centers_.shape)
    """
    assert run_python(code, OMP_NUM_THREADS=threads).stdout.strip() == "(2, 16)"


def test_the_interpreter_exits_while_a_daemon_thread_fits():
    run_python("""
        import threading, time
        from latentx import GaussianMixture
        from support import blobs

        model, X = GaussianMixture(8, tol=0, max_iter=10**6), blobs(50_000, 8, 4)
        threading.Thread(target=model.fit, args=[X], daemon=True).start()
        time.sleep(0.3)
    """)
