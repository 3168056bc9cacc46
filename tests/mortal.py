"""In a module of its own, which Dask's workers can import."""

import os

from distributed import WorkerPlugin


class Mortal(WorkerPlugin):
    """The first worker to finish forty tasks of the fit leaves a note, and dies."""

    def __init__(self, note):
        self.note, self.count = note, 0

    def transition(self, key, start, finish, **_):
        self.count += finish == "memory" and str(key).startswith("_run")
        if self.count == 40 and not os.path.exists(self.note):
            os.mkdir(self.note)
            os._exit(1)
