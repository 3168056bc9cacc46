import multiprocessing
import signal
import sys
import traceback
import warnings

import pytest

from subjects import SUBJECTS


@pytest.fixture(params=SUBJECTS, ids=str)
def subject(request):
    return request.param


@pytest.fixture
def in_child():
    """Runs a generator in a fork. It yields a name before each step, which has `seconds` to end."""
    if sys.platform != "linux":
        pytest.skip("needs fork")
    context = multiprocessing.get_context("fork")

    def run(steps, seconds=60):
        last = context.RawArray("c", 8000)

        def child():
            warnings.simplefilter("ignore")
            try:
                signal.alarm(seconds)
                for name in steps():
                    last.value = name.encode()[:200]
                    signal.alarm(seconds)
            except BaseException:
                last.value += b"\n" + traceback.format_exc().encode()[-7000:]
                sys.exit(1)

        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This process .* is multi-threaded")
            (process := context.Process(target=child)).start()
        process.join()
        assert process.exitcode == 0, last.value.decode(errors="replace")

    return run
