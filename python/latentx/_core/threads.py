"""How many threads the kernels use."""

import os

import threadpoolctl
lazy from joblib import cpu_count

from .extension import native


def default_thread_count() -> int:
    """OMP_NUM_THREADS if it is set, else the CPUs that affinity and quotas allow."""
    # A list gives the counts of nested levels, the outermost first.
    requested = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if requested.isdecimal() and int(requested) > 0:
        return min(int(requested), 1024)
    return cpu_count()


def thread_count() -> int:
    """The count in force. The default is found on first use, which keeps the import quick."""
    if native.get_num_threads() == 0:
        native.set_num_threads(default_thread_count())
    return native.get_num_threads()


class Controller(threadpoolctl.LibController):
    """Lets `threadpoolctl.threadpool_limits` set the count."""

    user_api = internal_api = "latentx"
    filename_prefixes = (native.__name__.rpartition(".")[2],)
    check_symbols = ("latentx_set_num_threads",)

    def get_num_threads(self) -> int:
        return thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        native.set_num_threads(num_threads)

    def get_version(self) -> None:
        return None


threadpoolctl.register(Controller)
